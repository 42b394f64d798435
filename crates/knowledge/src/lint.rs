//! Checks a library: frontmatter, links, staleness, and drift from the code.

use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tiller_protocol::{Handling, KnowledgeHealth, LintFinding, Severity, Standing, Text, text};

use crate::{
    Entry, Library, contents,
    entry::{file_name, is_reserved, matcher, stem},
    fields::Fields,
    frontmatter::Document,
    graphify::{self, CodeGraph},
    library::is_skill,
    links,
    location::{Layout, root_of},
};

/// Each rule, and how much of a file's health it takes.
const PENALTIES: &[(&str, u32)] = &[
    ("frontmatter", 100),
    ("skipped", 50),
    ("drift", 40),
    ("dead-link", 30),
    ("stale", 30),
    ("skill", 20),
    ("glob", 20),
];
const SMALLEST_PENALTY: u32 = 10;
const MOST_FILES_CHECKED_FOR_DRIFT: usize = 5_000;

impl Library {
    pub fn lint(&self) -> KnowledgeHealth {
        let paths = self.paths();
        let mut findings: Vec<_> = paths.par_iter().flat_map_iter(|path| self.lint_file(path)).collect();
        findings.extend(self.skipped.iter().map(|(path, why)| skipped(path, why)));
        findings.extend(self.name_clashes());
        let graph = self.location.is_trusted.then(|| CodeGraph::read(&self.location).err()).flatten();
        findings.extend(graph.map(|why| skipped(&graphify::path(&self.location).unwrap_or_default(), &why)));
        if contents::renewed(self).is_some() {
            let message = text!("lint-index-stale");
            findings.push(LintFinding { mendable: true, ..warning(contents::PATH, "index", message) });
        }
        findings.sort_by(|a, b| (a.severity, &a.path).cmp(&(b.severity, &b.path)));

        let mut lost: FxHashMap<&str, u32> = FxHashMap::default();
        for finding in &findings {
            let penalty =
                PENALTIES.iter().find(|(rule, _)| *rule == finding.rule).map_or(SMALLEST_PENALTY, |penalty| penalty.1);
            *lost.entry(&finding.path).or_default() += penalty;
        }
        let average = lost.values().map(|lost| lost.min(&100)).sum::<u32>().div_ceil(paths.len().max(1) as u32);
        KnowledgeHealth { score: 100_u32.saturating_sub(average), files: paths.len() as u32, findings }
    }

    fn lint_file(&self, path: &str) -> Vec<LintFinding> {
        let text = match self.location.read(path) {
            Ok(text) => text,
            Err(why) => return vec![skipped(path, &why)],
        };
        let (entry, document) = self.parse(path, &text);
        if let Some(why) = document.error.as_ref().filter(|_| entry.handling != Handling::Instructions) {
            let message = text!("lint-frontmatter", why);
            return vec![LintFinding { severity: Severity::Error, ..warning(path, "frontmatter", message) }];
        }
        let mut findings: Vec<_> =
            faults(&entry, &document).into_iter().map(|(rule, message)| warning(path, rule, message)).collect();
        if text.contains(char::REPLACEMENT_CHARACTER) {
            findings.push(warning(path, "encoding", text!("lint-encoding")));
        }
        for link in self.dead_links(&entry) {
            let moved = self.moved_to(link);
            let mend = moved.map_or_else(|| text!("lint-correct-link"), |to| text!("lint-link-moved", to));
            let message = text!("lint-dead-link", link, mend);
            findings.push(LintFinding { mendable: moved.is_some(), ..warning(path, "dead-link", message) });
        }
        findings
            .extend(self.drift(&entry, Fields(Some(&document.fields))).map(|message| warning(path, "drift", message)));
        findings
    }

    pub(crate) fn dead_links<'a>(&self, entry: &'a Entry) -> Vec<&'a String> {
        let leaves = |link: &str| links::targets(&self.location, &entry.path, link).next().is_none();
        let lives = |link: &str| {
            links::targets(&self.location, &entry.path, link).any(|target| self.location.locate(&target).exists())
        };
        entry.links.iter().filter(|link| !leaves(link) && !lives(link)).collect()
    }

    /// The one file of the project that has the name which a dead link ends in.
    pub(crate) fn moved_to(&self, link: &str) -> Option<&str> {
        let name = file_name(link.split('#').next()?);
        let paths = self.files.values().map(|(path, _)| path.as_str());
        let mut same = paths.filter(|path| path.ends_with(name) && file_name(path) == name && !path.starts_with('~'));
        same.next().filter(|path| same.next().is_none() && !is_reserved(name) && !is_skill(path))
    }

    /// Whether the code that a note is about has changed since the note was verified.
    fn drift(&self, entry: &Entry, fields: Fields) -> Option<Text> {
        let checks = fields.items("verified").iter().filter_map(|check| Fields::of(check).time("at"));
        let is_day = fields.word("last_verified").len() <= "2026-01-31".len();
        let last = fields
            .time("last_verified")
            .and_then(|time| time.checked_add(SignedDuration::from_hours(24 * i64::from(is_day))).ok());
        let verified = checks.chain(last).max().filter(|_| !entry.path.starts_with('~'))?;
        let locate = |link: &str| {
            links::targets(&self.location, &entry.path, link).find(|target| self.location.locate(target).exists())
        };
        if let Some(gone) = fields.text("module_path").filter(|path| locate(path).is_none()) {
            return Some(text!("lint-source-gone", gone));
        }
        let named = links::resources(fields).chain(entry.links.iter().cloned()).filter(|link| links::is_local(link));
        let code: Vec<_> = named
            .filter_map(|link| locate(&link))
            .filter(|target| root_of(&format!("{target}/")).0.is_empty())
            .collect();
        if code.is_empty() {
            return None;
        }
        let folder = &self.location.workspace;
        let changed =
            tiller_git::changed_since(folder, &entry.path, &code, verified.as_second()).unwrap_or_else(|| {
                let list = |path: &String| {
                    let start = folder.join(path);
                    let is_shown = |entry: &tiller_git::WalkEntry| entry.path == start || !entry.is_hidden();
                    tiller_git::list_files(folder, &start, MOST_FILES_CHECKED_FOR_DRIFT, is_shown)
                };
                let all = code.iter().flat_map(list).take(MOST_FILES_CHECKED_FOR_DRIFT);
                all.map(|entry| entry.path).filter(|path| path.is_file()).collect()
            });
        let modified =
            |file: &std::path::Path| Timestamp::try_from(folder.join(file).metadata().ok()?.modified().ok()?).ok();
        let file =
            changed.iter().find(|file| modified(file).is_none_or(|time| time.as_second() > verified.as_second()))?;
        let file = tiller_io::with_slashes(file.strip_prefix(folder).unwrap_or(file));
        Some(text!("lint-source-changed", file))
    }

    fn name_clashes(&self) -> Vec<LintFinding> {
        let winners = self.callables();
        let all = self.index.all(crate::library::CALLABLE).filter_map(crate::Page::of);
        let clash = |Entry { path, invocation, .. }| {
            let name = invocation?.name;
            let winner = &winners
                .iter()
                .find(|page| page.entry.invocation.as_ref().is_some_and(|invocation| invocation.name == name))?
                .entry;
            let message = text!("lint-name-taken", path = winner.path, name);
            (winner.path != path).then(|| warning(&path, "name-clash", message))
        };
        all.filter_map(|page| clash(page.entry)).collect()
    }
}

/// What is wrong with the frontmatter, each with its rule.
fn faults(entry: &Entry, document: &Document) -> Vec<(&'static str, Text)> {
    let fields = Fields(Some(&document.fields));
    let mut faults = Vec::new();
    let mut check = |is_wrong: bool, rule, message: &dyn Fn() -> Text| {
        if is_wrong {
            faults.push((rule, message()));
        }
    };
    let is_concept = root_of(&entry.path).1 == Layout::Okf && entry.handling == Handling::Note;
    check(is_concept && fields.text("type").is_none(), "type", &|| text!("lint-no-type"));
    if let Some(why) = fields.misspelt(&["alwaysApply", "disable-model-invocation", "stale_after", "user-invocable"]) {
        check(true, "key", &|| text!("lint-key-without-effect", why));
    }
    let status = fields.word("status");
    let is_known = matches!(status.as_str(), "" | "draft" | "stable" | "deprecated" | "active");
    check(!is_known, "status", &|| text!("lint-unknown-status", status));
    for key in ["stale_after", "last_verified"] {
        check(fields.get(key).is_some() && fields.time(key).is_none(), "date", &|| text!("lint-bad-date", key));
    }
    check(entry.standing() == Standing::Stale, "stale", &|| text!("lint-stale"));
    for glob in entry.globs.iter().filter(|glob| matcher(glob).is_err()) {
        check(true, "glob", &|| text!("lint-bad-glob", glob));
    }
    if is_skill(&entry.path) || fields.word("type") == "skill" {
        let length = fields.text("description").map_or(0, |description| description.chars().count());
        check(entry.description.is_empty(), "skill", &|| text!("lint-no-description"));
        check(length > 1024, "skill", &|| text!("lint-long-description", length));
    }
    if is_skill(&entry.path) {
        let name = fields.text("name").unwrap_or_default();
        let folder = stem(&entry.path);
        let is_part = |part: &str| {
            !part.is_empty() && part.chars().all(|letter| letter.is_lowercase() || letter.is_ascii_digit())
        };
        check(name != folder, "skill", &|| text!("lint-name-differs", folder));
        let is_odd = name == folder && (name.len() > 64 || !name.split('-').all(is_part));
        check(is_odd, "skill", &|| text!("lint-bad-name"));
    }
    faults
}

fn skipped(path: &str, why: &Text) -> LintFinding {
    warning(path, "skipped", text!("lint-skipped", why))
}

fn warning(path: &str, rule: &str, message: Text) -> LintFinding {
    LintFinding { path: path.into(), rule: rule.into(), severity: Severity::Warning, message, mendable: false }
}
