//! Reads each test's result from the JUnit reports that a check has written, or else from its output.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use regex::Regex;
use roxmltree::{Document, Node};
use tiller_sandbox::folder;
use walkdir::{DirEntry, WalkDir};

const MAX_REPORT_BYTES: u64 = 32 << 20;
const MAX_ENTRIES: usize = 300_000;
/// A file's time may be behind the clock by this much.
const CLOCK_LAG: Duration = Duration::from_millis(10);
const SKIPPED_FOLDERS: &[&str] = &[".git", ".gradle", ".tox", ".venv", "__pycache__", "node_modules", "venv"];
/// In a build's folder, only these are searched.
const BUILD_FOLDERS: &[&str] = &["build", "target"];
const REPORT_FOLDERS: &[&str] =
    &["failsafe-reports", "nextest", "reports", "surefire-reports", "test-reports", "test-results"];

/// The lines in which Cargo, Go, TAP, pytest and unittest give a test's result. The last two name only failures.
static RESULT_LINES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    let cargo = r"^test (?<name>\S+)(?: - should panic)? \.\.\. (?<result>ok|FAILED)$";
    let go = r"^ *--- (?<result>PASS|FAIL): (?<name>\S+) \(";
    let tap = r"^ *(?<result>ok|not ok) \d+ - (?<name>[^#]+)$";
    let pytest = r"^(?<result>FAILED|ERROR) (?<name>\S+\.py\S*)";
    let unittest = r"^(?<result>FAIL|ERROR): (?<name>\w+ \([\w.]+\))$";
    [cargo, go, tap, pytest, unittest].map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});
/// Tape numbers assertions, under a comment that names their test.
static TAPE_ASSERTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?<result>ok|not ok) \d+ [^#]*$").expect("a valid pattern"));

/// Whether each test passed, by its name. One that was skipped is left out.
pub type TestResults = BTreeMap<String, bool>;

/// The results in the reports that were written `since` a command began, under `root` or at a path that the command
/// `named`, and in its `output`. It blocks.
pub fn collect_results(root: &Path, named: Vec<PathBuf>, since: SystemTime, output: &str) -> TestResults {
    let entries = WalkDir::new(root).into_iter().filter_entry(is_searched).take(MAX_ENTRIES).flatten();
    let found = entries.map(DirEntry::into_path).filter(|path| path.extension().is_some_and(|end| end == "xml"));
    let read = |path: PathBuf| {
        let file = folder::open_file(&path).ok()?;
        let is_new = file.metadata().and_then(|file| file.modified()).ok()? + CLOCK_LAG >= since;
        is_new.then(|| tiller_io::read_text_limited(file, MAX_REPORT_BYTES).ok())?
    };
    let mut results = TestResults::new();
    for report in found.chain(named).filter_map(read) {
        add_report(&report, &mut results);
    }
    if let Some((start, end)) = output.find("<testsuites").zip(output.rfind("</testsuites>")) {
        add_report(&format!("{}</testsuites>", output.get(start..end).unwrap_or_default()), &mut results);
    }
    if results.is_empty() {
        add_printed(output, &mut results);
    }
    results
}

fn is_searched(entry: &DirEntry) -> bool {
    let is_any = |path: &Path, names: &[&str]| names.iter().any(|name| path.ends_with(name));
    let is_in_build = entry.depth() > 1 && entry.path().parent().is_some_and(|parent| is_any(parent, BUILD_FOLDERS));
    let is_skipped = is_any(entry.path(), SKIPPED_FOLDERS) || (is_in_build && !is_any(entry.path(), REPORT_FOLDERS));
    entry.depth() == 0 || !entry.file_type().is_dir() || !is_skipped
}

fn add_printed(output: &str, results: &mut TestResults) {
    let mut comment = None;
    for line in output.lines() {
        comment = line.strip_prefix("# ").or(comment);
        let found = RESULT_LINES.iter().find_map(|pattern| pattern.captures(line));
        let Some(found) = found.or_else(|| TAPE_ASSERTION.captures(line)) else { continue };
        if let Some(name) = found.name("name").map(|name| name.as_str()).or(comment) {
            *results.entry(name.into()).or_insert(true) &= matches!(&found["result"], "ok" | "PASS");
        }
    }
}

/// Any other XML adds nothing. Of tests with the same name, a failure counts.
fn add_report(xml: &str, results: &mut TestResults) {
    let Ok(report) = Document::parse(xml.trim_start()) else { return };
    for case in report.descendants().filter(|node| node.has_tag_name("testcase")) {
        let has = |tag: &str| case.children().any(|child| child.has_tag_name(tag));
        if !has("skipped") {
            *results.entry(name_of(case)).or_insert(true) &= !has("failure") && !has("error");
        }
    }
}

fn name_of(case: Node) -> String {
    let name = case.attribute("name").unwrap_or_default().trim();
    match case.attribute("classname").map(str::trim).filter(|class| !name.starts_with(class)) {
        Some(class) => format!("{class} › {name}"),
        None => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_report_the_results_are_read_from_the_output() {
        let output = "test m::a ... ok\ntest m::b ... FAILED\r\ntest m::c ... ignored\ntest result: ok. 1 passed\n\
                      --- FAIL: TestD (0.00s)\n    --- PASS: TestD/e (0.00s)\nok 1 - f g\n  not ok 2 - h\nok 3 - i # SKIP\n\
                      # j\nnot ok 4 is equal\nok 5 is equal\n# pass 1\nFAILED t.py::k - assert 0\nFAIL: l (m.N)\n";
        let wanted = [
            ("m::a", true),
            ("m::b", false),
            ("TestD", false),
            ("TestD/e", true),
            ("f g", true),
            ("h", false),
            ("j", false),
            ("t.py::k", false),
            ("l (m.N)", false),
        ];
        let wanted: TestResults = wanted.into_iter().map(|(name, passed)| (name.into(), passed)).collect();
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(collect_results(folder.path(), Vec::new(), SystemTime::now(), output), wanted);
    }

    #[test]
    fn a_report_gives_each_test_however_it_was_saved_and_an_old_one_gives_none() {
        let report = "<?xml version=\"1.0\"?>\n<testsuites><testsuite>\n<testcase classname=\"a\" name=\"ok &amp; well\"/>\n\
                      <testcase classname=\"a\" name=\"bad\"><failure/></testcase><testcase name=\"crash\"><error/></testcase>\n\
                      <testcase name=\"later\"><skipped/></testcase></testsuite></testsuites>\n";
        let wanted = [("a › bad", false), ("a › ok & well", true), ("crash", false)];
        let wanted: TestResults = wanted.into_iter().map(|(name, passed)| (name.into(), passed)).collect();
        let folder = tempfile::tempdir().unwrap();
        let root = tiller_io::canonicalize(folder.path()).unwrap();
        std::fs::create_dir_all(root.join("target/surefire-reports")).unwrap();
        std::fs::write(root.join("pom.xml"), "<project>").unwrap();
        let start = SystemTime::now() - Duration::from_secs(5);
        for saved in [report.into(), format!("\u{feff}{}", report.replace('\n', "\r\n")), format!("\n\n{report}")] {
            std::fs::write(root.join("target/surefire-reports/a.xml"), saved).unwrap();
            assert_eq!(collect_results(&root, Vec::new(), start, ""), wanted);
        }
        let later = start + Duration::from_secs(600);
        assert!(collect_results(&root, Vec::new(), later, "").is_empty());
        assert_eq!(collect_results(&root, Vec::new(), later, &format!("ran\n{report}done")), wanted);
    }
}
