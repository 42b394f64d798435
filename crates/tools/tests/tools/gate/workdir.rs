//! A line is judged in the folder in which it starts.

use std::fs;

use tiller_protocol::{Action, Decision, Mode, RuleEffect, RuleKind};
use tiller_tools::Verdict;

use super::Desk;

fn judge(desk: &Desk, line: &str, folder: &str, unconfined: Option<&str>) -> Verdict {
    let workdir = Some(desk.policy.access(folder).path.display().to_string());
    desk.gate().judge(&Action::Command {
        line: line.into(),
        unconfined: unconfined.map(Into::into),
        workdir,
        remotes: Vec::new(),
        typed_into: None,
    })
}

#[test]
fn relative_paths_start_from_it() {
    let desk = Desk::new(Mode::Auto).deny(RuleKind::Write, &["web/dist"]);
    fs::create_dir_all(desk.root.join("project/web/src")).unwrap();
    let cases = [
        ("echo x > dist/page", "web", Decision::Deny),
        ("echo x > web/dist/page", "docs", Decision::Allow),
        ("git checkout ..", "web", Decision::Ask),
        ("git checkout .", "web", Decision::Allow),
        ("rm -r objects", ".git", Decision::Ask),
        ("rm -f index.lock", ".git", Decision::Allow),
        ("rm -rf *", "/", Decision::Deny),
    ];
    for (line, folder, decision) in cases {
        assert_eq!(judge(&desk, line, folder, None).decision, decision, "{line} in {folder}");
    }
}

#[test]
fn a_rule_to_leave_the_sandbox_holds_in_another_folder_only_once_that_is_allowed_too() {
    let desk = Desk::new(Mode::Auto).allow(RuleKind::Unconfined, &["make"]);
    assert_eq!(desk.unconfined("make").decision, Decision::Allow);
    let asked = judge(&desk, "make", "vendor", Some("why"));
    assert_eq!(asked.decision, Decision::Ask);

    let desk = desk.with(RuleEffect::Allow, asked.always);
    assert_eq!(judge(&desk, "make", "vendor", Some("why")).decision, Decision::Allow);
    assert_eq!(judge(&desk, "make", "other", Some("why")).decision, Decision::Ask);
}
