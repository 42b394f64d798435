//! Tells which files outside a subfolder a git command is about to rewrite.
//!
//! This only decides when the person is asked. A write that was not foreseen is still held when it comes.

use std::path::{Path, PathBuf};

use tiller_protocol::ChangeKind;

use crate::checkout::{Changed, Checkout};
use crate::cli::{Oid, git, no_sandbox};

/// Git's own options that take a value, before the subcommand.
const WITH_VALUE: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];
/// Options of the subcommands whose value is no revision.
const WITH_TEXT: &[&str] = &["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan", "--message", "-X", "-s"];
const REWRITING: &[&str] = &["checkout", "cherry-pick", "merge", "rebase", "reset", "revert", "stash", "switch"];

/// `arguments` are those of a process that is about to make `lock`, with the program first. `git pull` and aliases
/// run one of the commands that are known here.
pub fn rewritten_outside(workspace: &Path, lock: &Path, arguments: &[String]) -> Vec<PathBuf> {
    let foresee = || {
        let command = Command::parse(arguments)?;
        let checkout = Checkout::open(workspace, &no_sandbox()).ok()?.whole();
        if lock.parent()? != checkout.repo.git_dir {
            return None;
        }
        let paths = command.rewrites(&checkout)?.into_iter().flat_map(Changed::into_paths);
        Some(paths.map(|path| checkout.folder.join(path)).filter(|path| !path.starts_with(workspace)).collect())
    };
    foresee().unwrap_or_default()
}

struct Command<'a> {
    name: &'a str,
    options: Vec<&'a str>,
    operands: Vec<&'a str>,
}

impl<'a> Command<'a> {
    /// Reads a git command's arguments. `None` unless the command may rewrite files all over the working tree, which
    /// one that names its paths does not.
    fn parse(arguments: &'a [String]) -> Option<Self> {
        let mut words = arguments.iter().map(String::as_str);
        if Path::new(words.next()?).file_name()? != "git" {
            return None;
        }
        let name = loop {
            match words.next()? {
                option if WITH_VALUE.contains(&option) => drop(words.next()),
                option if option.starts_with('-') => {}
                name => break name,
            }
        };
        let mut command = Self { name, options: Vec::new(), operands: Vec::new() };
        while let Some(word) = words.next() {
            match word {
                "--" if words.next().is_some() => return None,
                "-" => command.operands.push("@{-1}"),
                _ if WITH_TEXT.contains(&word) || (word == "-m" && !matches!(name, "checkout" | "switch")) => {
                    words.next();
                }
                _ if word.starts_with('-') => command.options.push(word),
                _ => command.operands.push(word),
            }
        }
        REWRITING.contains(&name).then_some(command)
    }

    fn has(&self, options: &[&str]) -> bool {
        self.options.iter().any(|option| options.contains(option))
    }

    fn rewrites(&self, checkout: &Checkout) -> Option<Vec<Changed>> {
        let repo = &checkout.repo;
        let head = checkout.base?;
        let between = |old: Option<Oid>, new: Oid| checkout.differences(old, Some(new)).ok();
        let own_changes = |revision: &str| {
            let (old, new) =
                revision.split_once("..").map_or((format!("{revision}^"), revision), |(a, b)| (a.into(), b));
            between(repo.resolve(&old), repo.resolve(new)?)
        };
        let first = self.operands.first().copied();
        match (self.name, first) {
            ("checkout", _) if self.operands.len() > 1 => None,
            ("checkout" | "switch" | "reset", _) => {
                let discards = self.has(&["--hard", "-f", "--force", "--discard-changes"]);
                if self.name == "reset" && !discards && !self.has(&["--merge", "--keep"]) {
                    return None;
                }
                let target =
                    first.map_or(Some(head), |name| repo.resolve(name).or_else(|| remote_branch(checkout, name)))?;
                let discarded = if discards { uncommitted(checkout, false) } else { None };
                Some(between(Some(head), target)?.into_iter().chain(discarded.into_iter().flatten()).collect())
            }
            _ if self.has(&["--continue", "--skip", "--abort", "--quit"]) => None,
            ("merge", _) => {
                let theirs = repo.resolve(first.unwrap_or("@{upstream}"))?;
                between(repo.merge_base(head, theirs), theirs)
            }
            ("rebase", _) => {
                let onto = repo.resolve(first.unwrap_or("@{upstream}"))?;
                let is_up_to_date = repo.contains(head, onto) && self.options.is_empty();
                if is_up_to_date { None } else { between(Some(head), onto) }
            }
            ("stash", Some("pop" | "apply")) => own_changes(self.operands.get(1).unwrap_or(&"refs/stash")),
            ("stash", Some("push")) if self.operands.len() > 1 => None,
            ("stash", None | Some("push" | "save")) => {
                uncommitted(checkout, self.has(&["-u", "--include-untracked", "-a", "--all"]))
            }
            ("stash", _) => None,
            _ => Some(self.operands.iter().filter_map(|revision| own_changes(revision)).flatten().collect()),
        }
    }
}

fn uncommitted(checkout: &Checkout, with_untracked: bool) -> Option<Vec<Changed>> {
    let index = checkout.index().ok()?;
    let mut changed = checkout.changed().ok()?;
    let is_untracked = |change: &Changed| change.kind == ChangeKind::Added && index.get(&change.path).is_none();
    changed.retain(|change| !change.repository && (with_untracked || !is_untracked(change)));
    Some(changed)
}

/// The branch of a remote that `git switch NAME` would start to track.
fn remote_branch(checkout: &Checkout, name: &str) -> Option<Oid> {
    let call = git("for-each-ref --count=1 --format=%(objectname)").arg(format_args!("refs/remotes/*/{name}"));
    checkout.repo.run(&call).and_then(Oid::printed).ok()
}
