//! The bearings that come from git.

use std::path::Path;

use tiller_git::{Standing, Uncommitted};

use super::{list, quoted};

const MAX_CHANGES_BYTES: usize = 400;
const SHORT_COMMIT: usize = 8;

/// It blocks.
pub(crate) fn describe(workspace: &Path) -> String {
    match tiller_git::standing(workspace) {
        Ok(Some(standing)) => format!("Git: {}.\nUncommitted: {}", place(&standing, workspace), changes(&standing)),
        Ok(None) => "Git: this is not a repository.".into(),
        Err(_) => "Git: cannot read this repository. `git status` says why.".into(),
    }
}

fn place(standing: &Standing, workspace: &Path) -> String {
    let mut facts = vec![match (&standing.branch, &standing.commit) {
        (Some(branch), Some(_)) => format!("on branch {}", quoted(branch)),
        (Some(branch), None) => format!("on branch {}, with no commit yet", quoted(branch)),
        (None, commit) => format!("detached HEAD at {:.SHORT_COMMIT$}", commit.as_deref().unwrap_or_default()),
    }];
    facts.extend(standing.operation.map(|operation| format!("`git {operation}` is in progress")));
    if standing.is_linked_worktree {
        facts.push("this is a linked worktree, so work here and not in the main checkout".into());
    }
    if let Some(inner) = workspace.strip_prefix(&standing.top).ok().filter(|inner| !inner.as_os_str().is_empty()) {
        facts.push(format!("the workspace is the repository's subfolder {}", quoted(&tiller_io::with_slashes(inner))));
    }
    facts.join("; ")
}

fn changes(standing: &Standing) -> String {
    let Some(all) = &standing.uncommitted else { return "not looked at. Run `git status` if it matters.".into() };
    let mut inside: Vec<_> =
        all.iter().filter_map(|Uncommitted { status, path }| Some((kind(status), path.as_deref()?))).collect();
    inside.sort();
    let groups: Vec<_> = inside.chunk_by(|one, next| one.0 == next.0).collect();
    let name_all = |group: &&[(Kind, &str)]| {
        let names = group.iter().map(|(_, path)| quoted(path)).collect();
        format!("{} ({})", list(names, MAX_CHANGES_BYTES / groups.len()), group[0].0.word())
    };
    let names = groups.iter().map(name_all).collect::<Vec<_>>().join("; ");
    match (inside.len(), all.len() - inside.len()) {
        (0, 0) => "nothing".into(),
        (_, 0) => names,
        (0, outside) => format!("nothing in the workspace, and {outside} outside it"),
        (_, outside) => format!("{names}; and {outside} outside the workspace"),
    }
}

/// In the order in which they are listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Conflict,
    Staged,
    Modified,
    Deleted,
    Untracked,
}

impl Kind {
    fn word(&self) -> &'static str {
        match self {
            Self::Conflict => "conflict",
            Self::Staged => "staged",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
            Self::Untracked => "untracked",
        }
    }
}

fn kind(status: &str) -> Kind {
    match status.as_bytes() {
        b"??" => Kind::Untracked,
        b"AA" | b"DD" | [b'U', _] | [_, b'U'] => Kind::Conflict,
        [b'D', _] | [_, b'D'] => Kind::Deleted,
        [_, b' '] => Kind::Staged,
        _ => Kind::Modified,
    }
}
