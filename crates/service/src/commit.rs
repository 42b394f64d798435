//! Committing for the person: git's own `commit`, so with their identity, hooks and signature.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
};

use tiller_agent::Consultation;
use tiller_git::{Committing, recent_commits, uncommitted, uncommitted_diff};
use tiller_protocol::{CommitDraftQuery, CommitFiles, CommitInfo, Error, FileChange, LineKind, Mode, Result};
use tiller_providers::role_or;
use tiller_sandbox::Policy;

use crate::{Service, blocking, chore::Chore};

const LONGEST_MESSAGE: usize = 64 << 10;
/// How much of the diff the model gets, in bytes.
const LONGEST_PROMPT: usize = 24 << 10;
const DRAFT: &str = "Write the commit message for these changes, in the style and language of the recent ones: a short \
                     subject and, only if it adds something, a body that says why. Reply with the message alone.";

const COMMIT: &str =
    r#"commit() { git commit --quiet --no-gpg-sign --cleanup=whitespace --message "$TILLER_MESSAGE" "$@"; }"#;
/// With paths of its own, a commit leaves the rest of what is staged alone. Git must know of the
/// new files among them, and forgets them again if the commit fails.
const COMMIT_PATHS: &str = r#"new=$(mktemp) || exit
trap 'rm -f "$new"' EXIT
on_new() { [ ! -s "$new" ] || git --literal-pathspecs "$@" --pathspec-from-file="$new" --pathspec-file-nul; }
git ls-files -z --others --exclude-standard -- "$@" >"$new" && on_new add --intent-to-add || exit
commit -- "$@" || { on_new rm --cached --force --quiet; exit 1; }"#;
/// Keys are out of the sandbox's reach, so the commit is signed afterwards, by commands that run
/// none of the project's code. If that fails, the commit is taken back.
const SIGN: &str = r#"git() { command git -c core.hooksPath=/dev/null "$@"; }
parents=$(git rev-parse 'HEAD^@' | sed 's/^/-p /')
if signed=$(git cat-file commit HEAD | sed '1,/^$/d' | git commit-tree -S $parents 'HEAD^{tree}'); then
    git update-ref -m 'commit: signed' HEAD "$signed"
else
    if [ -n "$parents" ]; then git update-ref HEAD 'HEAD^'; else git update-ref -d HEAD; fi
    exit 1
fi"#;

pub(crate) struct Commit {
    pub workspace: String,
    pub folder: PathBuf,
    pub message: String,
    pub mode: Mode,
}

impl Commit {
    pub fn check(&self) -> Result<()> {
        match self.message.trim().len() {
            1..=LONGEST_MESSAGE if !self.message.contains('\0') => Ok(()),
            _ => {
                Err(Error::bad_input(format!("A commit needs a message: text of up to {} KB.", LONGEST_MESSAGE >> 10)))
            }
        }
    }
}

impl Service {
    pub(crate) async fn commit_files(
        &self,
        CommitFiles { session, message, paths }: CommitFiles,
    ) -> Result<CommitInfo> {
        let session = self.store().session(&session).await?;
        let folder = session.folder().to_owned();
        let commit = Commit { workspace: session.workspace, folder: folder.clone(), message, mode: session.mode };
        commit.check()?;
        let (all, here) = (paths.is_none(), folder.clone());
        let files = blocking(move || chosen(&here, paths.as_deref())).await?;

        let script = format!("set -- {}\n{COMMIT_PATHS}", if all { ".".into() } else { pathspecs(&files) });
        let committed = self.git_commit(&commit, &script, None).await;
        self.store().announce(tiller_store::Change::Other);
        committed?;
        blocking(move || {
            recent_commits(&folder).into_iter().next().ok_or_else(|| Error::internal("The commit is gone."))
        })
        .await
    }

    /// Commits what the file `index` holds.
    pub(crate) async fn commit_index(&self, commit: &Commit, index: &Path) -> Result<()> {
        self.git_commit(commit, "commit", Some(index)).await
    }

    async fn git_commit(
        &self,
        Commit { workspace, folder, message, mode }: &Commit,
        script: &str,
        index: Option<&Path>,
    ) -> Result<()> {
        let here = folder.clone();
        let Committing { top, signed } = blocking(move || Committing::at(&here)).await?;
        let mut variables = vec![("TILLER_MESSAGE", message.replace("\r\n", "\n"))];
        variables.extend(index.map(|index| ("GIT_INDEX_FILE", index.display().to_string())));
        let line = format!("cd {} || exit\n{COMMIT}\n{script}", quote(&folder.to_string_lossy()));
        // Where there is no sandbox, the window has said so, and the person asked for this command.
        let confined = self.confines(*mode) && tiller_sandbox::probe().await.is_ok();
        self.run_chore(Chore { workspace, folder: &top, line, variables, confined }, "Nothing was committed.").await?;
        if signed {
            let sign = Chore { workspace, folder: &top, line: SIGN.into(), variables: Vec::new(), confined: false };
            self.run_chore(sign, "Nothing was committed, because the commit could not be signed.").await?;
        }
        Ok(())
    }

    pub(crate) async fn draft_commit(&self, CommitDraftQuery { session, paths }: CommitDraftQuery) -> Result<String> {
        let (session, settings) = (self.store().session(&session).await?, self.settings()?);
        let policy = self.engine().policy(&settings, session.folder(), Mode::Plan);
        let changes = blocking(move || describe(&policy, &chosen(policy.workspace(), paths.as_deref())?)).await?;
        self.engine().learn_keys(&settings).await;
        let model = &role_or(&settings, "fast", &session.model);
        let prompt = format!("The task: {}\n\n{changes}", session.title);
        let draft = self
            .engine()
            .consult(&session.id, Consultation { purpose: "commit", model, instructions: DRAFT, prompt })
            .await?;
        let unfenced = draft.strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
        Ok(unfenced.unwrap_or(&draft).trim().into())
    }
}

fn pathspecs(files: &[FileChange]) -> String {
    let paths = files.iter().flat_map(|file| file.old_path.iter().chain([&file.path]));
    paths.map(|path| quote(&format!(":(literal){path}"))).collect::<Vec<_>>().join(" ")
}

/// No path holds a NUL, which alone cannot be quoted.
fn quote(path: &str) -> String {
    shlex::try_quote(path).unwrap_or_default().into()
}

/// The uncommitted changes to `paths`, or all of them.
fn chosen(folder: &Path, paths: Option<&[String]>) -> Result<Vec<FileChange>> {
    let mut files = uncommitted(folder)?.files;
    files.retain(|file| paths.is_none_or(|paths| paths.contains(&file.path)));
    if files.is_empty() { Err(Error::conflict("There is nothing to commit.")) } else { Ok(files) }
}

/// Every file by name, then as many of their diffs as fit. What agents may not read stays out.
fn describe(policy: &Policy, files: &[FileChange]) -> Result<String> {
    const MOST_DIFFS: usize = 30;
    let (folder, mut text) = (policy.workspace(), String::from("Recent commits:\n"));
    for commit in recent_commits(folder).iter().take(10) {
        writeln!(text, "{}", commit.summary).ok();
    }
    text += "\nChanges:\n";
    for FileChange { path, kind, added, removed, .. } in files {
        writeln!(text, "{kind:?} {path} +{added} -{removed}").ok();
    }
    let is_secret = |file: &FileChange| {
        file.old_path.iter().chain([&file.path]).any(|path| crate::history::looks_secret(policy, path))
    };
    let readable: Vec<_> = files.iter().filter(|file| !file.binary && !is_secret(file)).take(MOST_DIFFS).collect();
    for file in &readable {
        let mut patch = format!("\n{}:\n", file.path);
        for line in uncommitted_diff(folder, &file.path, 2)?.hunks.iter().flat_map(|hunk| &hunk.lines) {
            let sign = match line.kind {
                LineKind::Context => ' ',
                LineKind::Added => '+',
                LineKind::Removed => '-',
            };
            writeln!(patch, "{sign}{}", line.text).ok();
        }
        text += &patch[..patch.floor_char_boundary(LONGEST_PROMPT / readable.len())];
    }
    text.truncate(text.floor_char_boundary(2 * LONGEST_PROMPT));
    Ok(text)
}
