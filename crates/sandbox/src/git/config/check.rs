//! Which changes to a repository's config are kept: those to the keys and values that are listed here, and no others.

use std::{
    collections::HashSet,
    path::{Component, Path},
};

use self::Value::{Any, OneOf, Refspec, Remote, Text, Url};
use super::parse::{Entry, parse};
use crate::{Policy, git::Destination, policy::resolve};

#[derive(Clone, Copy)]
enum Value {
    /// Any one line.
    Any,
    /// Several lines.
    Text,
    OneOf(&'static [&'static str]),
    Url,
    /// A remote's name, or a URL.
    Remote,
    /// A refspec that fetches into remote-tracking branches.
    Refspec,
}

/// A section, with `.*` if it has a subsection; its names, or `*` for all; and their values.
const ALLOWED: &[(&str, &[&str], Value)] = &[
    ("branch.*", &["remote", "pushremote"], Remote),
    ("branch.*", &["merge", "rebase", "gh-merge-base", "vscode-merge-base"], Any),
    ("branch.*", &["description"], Text),
    ("branch", &["autosetupmerge", "autosetuprebase", "sort"], Any),
    ("remote.*", &["url", "pushurl"], Url),
    ("remote.*", &["fetch"], Refspec),
    ("remote.*", &["gh-resolved", "glab-resolved", "prune", "skipdefaultupdate", "skipfetchall"], Any),
    ("remote.*", &["tagopt"], OneOf(&["--tags", "--no-tags"])),
    ("remote", &["pushdefault"], Remote),
    ("submodule.*", &["url"], Url),
    ("submodule.*", &["active", "branch", "fetchrecursesubmodules", "ignore", "shallow"], Any),
    ("submodule.*", &["update"], OneOf(&["checkout", "merge", "none", "rebase"])),
    ("submodule", &["active"], Any),
    ("user", &["email", "name"], Any),
    ("author", &["email", "name"], Any),
    ("committer", &["email", "name"], Any),
    ("core", &["autocrlf", "eol", "filemode", "ignorecase", "longpaths", "quotepath", "safecrlf", "whitespace"], Any),
    ("advice", &["*"], Any),
    ("color", &["*"], Any),
    ("diff", &["algorithm", "renames"], Any),
    ("fetch", &["prune"], Any),
    ("init", &["defaultbranch"], Any),
    ("lfs", &["repositoryformatversion"], Any),
    ("lfs.*", &["access", "locksverify"], Any),
    ("merge", &["conflictstyle", "ff"], Any),
    ("pull", &["ff", "rebase"], Any),
    ("push", &["autosetupremote"], Any),
    ("push", &["default"], OneOf(&["current", "nothing", "simple", "upstream"])),
    ("rebase", &["autosquash", "autostash", "updaterefs"], Any),
    ("rerere", &["autoupdate", "enabled"], Any),
];

const MOST_ADDED: usize = 200;

const RUNS_CODE: &str = "Only keys that cannot run code are kept. `git -c KEY=VALUE` sets one for a single command, and \
                         to keep it takes `unconfined`";
const BAD_VALUE: &str = "With that value it could run code, or change the person's own branches";
const BAD_URL: &str = "A remote must be an http, https, git or ssh URL, or a path that commands cannot write: the \
                       person's git would run the hooks of a repository there";

/// Why a new config is not kept.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    #[error("The change to `{key}` was refused. {why}.")]
    Key { key: String, why: &'static str },
    #[error("It is not in git's syntax.")]
    Syntax,
    #[error("A line whose credential Tiller hides was changed. Set or unset the whole key with `git config`.")]
    Credential,
    #[error("It sets more than {MOST_ADDED} keys at once.")]
    TooMany,
}

/// `work_tree` is what a relative path starts from, if that is known.
pub fn check(old: &[u8], new: &[u8], policy: &Policy, work_tree: Option<&Path>) -> Result<(), Objection> {
    let (old, new) = parse(old).zip(parse(new)).ok_or(Objection::Syntax)?;
    let refuse = |entry: &Entry, why| Err(Objection::Key { key: entry.key(), why });

    let known: HashSet<_> = old.iter().collect();
    let added: Vec<_> = new.iter().filter(|entry| !known.contains(entry)).collect();
    if added.len() > MOST_ADDED {
        return Err(Objection::TooMany);
    }

    // Order counts, since the last value of a key holds.
    let fixed = |entries: &[Entry]| entries.iter().filter(|entry| !is_movable(entry)).cloned().collect::<Vec<_>>();
    let was = fixed(&old);
    let is = fixed(&new);
    if let Some(at) = (0..was.len().max(is.len())).find(|at| was.get(*at) != is.get(*at)) {
        let first_added = added.iter().copied().find(|entry| !is_movable(entry));
        return refuse(first_added.or(was.get(at)).unwrap_or_else(|| &is[at]), RUNS_CODE);
    }

    let checker = Checker { entries: &new, policy, work_tree };
    for entry in added {
        let is_renamed = |before: &Entry| {
            belongs_to_name(entry)
                && belongs_to_name(before)
                && (&before.section, &before.name, &before.value) == (&entry.section, &entry.name, &entry.value)
        };
        match allowed_value(entry) {
            _ if old.iter().any(is_renamed) => {}
            Some(value) if checker.accepts(value, entry) => {}
            Some(Url | Remote) => return refuse(entry, BAD_URL),
            Some(_) => return refuse(entry, BAD_VALUE),
            None => return refuse(entry, RUNS_CODE),
        }
    }
    Ok(())
}

/// Whatever the person has set for a branch or a remote goes along when that is renamed or removed.
fn belongs_to_name(entry: &Entry) -> bool {
    matches!(entry.section.as_str(), "branch" | "remote") && entry.subsection.is_some()
}

fn is_movable(entry: &Entry) -> bool {
    belongs_to_name(entry) || allowed_value(entry).is_some()
}

fn allowed_value(entry: &Entry) -> Option<Value> {
    let section = if entry.subsection.is_some() { format!("{}.*", entry.section) } else { entry.section.clone() };
    let lists = |names: &[&str]| names == ["*"] || names.contains(&entry.name.as_str());
    ALLOWED.iter().find(|(listed, names, _)| *listed == section && lists(names)).map(|(.., value)| *value)
}

struct Checker<'a> {
    entries: &'a [Entry],
    policy: &'a Policy,
    work_tree: Option<&'a Path>,
}

impl Checker<'_> {
    fn accepts(&self, kind: Value, entry: &Entry) -> bool {
        let Ok(value) = str::from_utf8(entry.value.as_deref().unwrap_or(b"true")) else { return false };
        let is_printable = |letter: char| !letter.is_control() || (matches!(kind, Text) && "\n\t".contains(letter));
        value.chars().all(is_printable)
            && !entry.subsection.iter().flatten().any(u8::is_ascii_control)
            && match kind {
                Any | Text => true,
                OneOf(values) => values.contains(&value),
                Url => self.is_safe_url(value),
                // Git takes a name that no remote has for a path.
                Remote => value == "." || self.has_remote(value) || self.is_safe_url(value),
                Refspec => value.split_once(':').is_none_or(|(_, local)| local.starts_with("refs/remotes/")),
            }
    }

    fn has_remote(&self, name: &str) -> bool {
        let key = format!("remote.{name}.url");
        self.entries.iter().any(|entry| entry.key() == key)
    }

    fn is_safe_url(&self, url: &str) -> bool {
        let url = url.strip_prefix("git://").map_or_else(|| url.into(), |rest| format!("ssh://{rest}"));
        match Destination::parse(&url) {
            Some(Destination::Local(path)) => self.is_out_of_reach(&path),
            other => other.is_some(),
        }
    }

    /// No step of the way may be one that a command can redirect later, or that leads elsewhere for another process.
    fn is_out_of_reach(&self, path: &Path) -> bool {
        let mut steps = path.components().peekable();
        let mut place = match self.work_tree {
            _ if path.is_absolute() => Path::new("").to_owned(),
            Some(work_tree) if steps.peek() == Some(&Component::ParentDir) => work_tree.to_owned(),
            _ => return false,
        };
        while steps.next_if_eq(&Component::ParentDir).is_some() {
            place.pop();
        }
        place.extend(steps);
        let is_safe = |step: &Path| {
            resolve(step).is_some_and(|real| !self.policy.agents_write(&real) && !self.policy.is_secret(&real))
        };
        // Git tries these endings too.
        let mut ends = ["/.git", ".git/.git"].iter().map(|ending| format!("{}{ending}", place.display()));
        ends.all(|end| Path::new(&end).ancestors().all(is_safe))
    }
}
