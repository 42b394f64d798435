//! The git commands that destroy or publish work. The sandbox cannot tell them from the others.

use std::path::{Component, Path};

use tiller_protocol::{Text, text};

use super::syntax::SimpleCommand;

/// Why a command asks in `auto`.
#[derive(Clone, Copy)]
pub enum Risk {
    Discards,
    Forgets,
    Publishes,
    Alias,
    Computed,
}

impl Risk {
    pub fn describe(self) -> Text {
        match self {
            Self::Discards => text!("git-discards-work"),
            Self::Forgets => text!("git-deletes-history"),
            Self::Publishes => text!("git-publishes"),
            Self::Alias => text!("git-alias"),
            Self::Computed => text!("git-command-opaque"),
        }
    }
}

/// Git's own options that take a value, before the subcommand.
const WITH_VALUE: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

/// The subcommand and its arguments.
pub fn subcommand<'a>(mut arguments: &'a [&'a str]) -> &'a [&'a str] {
    loop {
        arguments = match arguments {
            [option, _, rest @ ..] if WITH_VALUE.contains(option) => rest,
            [option, rest @ ..] if option.starts_with('-') => rest,
            _ => return arguments,
        }
    }
}

/// `folder` is where the command runs.
pub fn risk(command: &SimpleCommand, folder: &Path, workspace: &Path) -> Option<Risk> {
    let all = command.arguments();
    match command.program().as_str() {
        "git" => {}
        "rm" => {
            let mut paths = all.iter().filter(|word| !word.starts_with('-'));
            return paths.any(|path| is_history(&folder.join(path))).then_some(Risk::Forgets);
        }
        _ => return None,
    }
    let (name, arguments) = subcommand(&all).split_first()?;
    if all[..all.len() - arguments.len()].iter().any(|setting| setting.starts_with("alias.")) {
        return Some(Risk::Alias);
    }
    if name.contains(['$', '`']) {
        return Some(Risk::Computed);
    }
    let options = || arguments.iter().take_while(|word| **word != "--");
    let short = |letters: &str| {
        options().any(|word| {
            word.starts_with('-') && !word.starts_with("--") && word.contains(|letter| letters.contains(letter))
        })
    };
    // Git takes any unambiguous start of a long option.
    let long = |option: &str| {
        options().any(|word| word.len() > 2 && option.starts_with(word.split('=').next().unwrap_or(word)))
    };
    let first = arguments.first().copied().unwrap_or_default();
    let forced = short("f") || long("--force");
    let operands = || arguments.iter().filter(|word| !word.starts_with('-'));
    // A rewind takes back what a command does to the files that it names. To drop all changes is the person's choice.
    let names_everything =
        || long("--pathspec-from-file") || operands().any(|operand| is_everything(operand, folder, workspace));
    let when = |is_risky: bool, why| is_risky.then_some(why);
    match *name {
        _ if first == "--help" || first == "-h" => None,
        "push" | "send-pack" | "send-email" => Some(Risk::Publishes),
        "reset" => when(long("--hard") || long("--merge"), Risk::Discards),
        "clean" => when((!short("n") || short("e")) && !long("--dry-run"), Risk::Discards),
        "checkout" => {
            let is_routine = short("bB") || ["--orphan", "--ours", "--theirs"].into_iter().any(long);
            when(short("B"), Risk::Forgets).or(when(forced || (names_everything() && !is_routine), Risk::Discards))
        }
        "switch" => when(forced || long("--discard-changes"), Risk::Discards)
            .or(when(short("C") || long("--force-create"), Risk::Forgets)),
        "restore" => {
            let changes_files = !(short("S") || long("--staged")) || short("W") || long("--worktree");
            when(changes_files && names_everything(), Risk::Discards)
        }
        "worktree" => when(first == "remove" && forced, Risk::Discards),
        "stash" => when(matches!(first, "drop" | "clear"), Risk::Discards),
        // Without force, git deletes only a branch that is merged.
        "branch" => when(short("D") || forced, Risk::Forgets),
        "tag" | "update-ref" => when(short("d") || long("--delete"), Risk::Forgets),
        "reflog" => when(matches!(first, "expire" | "delete" | "drop"), Risk::Forgets),
        "gc" => when(long("--prune"), Risk::Forgets),
        "prune" | "filter-branch" | "filter-repo" => Some(Risk::Forgets),
        _ => None,
    }
}

/// Whether a pathspec covers the whole workspace.
fn is_everything(pathspec: &str, folder: &Path, workspace: &Path) -> bool {
    let fixed = pathspec.trim_end_matches('*');
    let mut path = folder.to_owned();
    for part in Path::new(fixed).components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            part => path.push(part),
        }
    }
    pathspec.starts_with(':') || workspace.starts_with(path)
}

fn is_history(path: &Path) -> bool {
    path.extension().is_none_or(|extension| extension != "lock") && path.iter().any(|part| part == ".git")
}
