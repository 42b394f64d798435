use tiller_protocol::{
    Action, Decider,
    Decision::{Allow, Ask, Deny},
    Diff, Mode,
    RuleKind::Write,
};
use tiller_tools::Verdict;

use super::{Desk, MODES, patterns};

fn write(desk: &Desk, path: &str) -> Verdict {
    desk.gate().judge(&Action::Write { path: path.into(), diff: Diff::default() })
}

#[test]
fn each_mode_treats_each_place_as_its_row_says() {
    for (path, decisions) in [
        ("src/new.rs", [Deny, Ask, Allow, Allow]),
        ("../extra/a", [Deny, Ask, Allow, Allow]),
        ("../outside/a", [Deny, Ask, Ask, Allow]),
        (".git/hooks/pre-commit", [Deny, Ask, Ask, Allow]),
        ("app/.env", [Deny; 4]),
        ("../tiller/config.toml", [Deny; 4]),
    ] {
        let desks = MODES.map(Desk::new);
        assert_eq!(desks.each_ref().map(|desk| write(desk, path).decision), decisions, "{path}");
        let reads = desks.map(|desk| desk.gate().judge(&Action::Read { path: path.into() }).decision);
        assert_eq!(reads, [decisions[3]; 4], "{path}");
    }
}

#[test]
fn a_link_is_judged_and_shown_by_where_it_leads() {
    let desk = Desk::new(Mode::Auto);
    tiller_io::link("../missing".as_ref(), &desk.root.join("project/out")).unwrap();
    let real = desk.root.join("missing/n.txt").display().to_string();
    let verdict = write(&desk, "out/n.txt");
    assert!(verdict.decision == Ask && verdict.reason.contains(&real));
    assert_eq!(verdict.always, patterns(Write, &[&real]));
    assert_eq!(write(&desk.allow(Write, &["out"]), "out/n.txt").decision, Ask);
}

#[test]
fn no_rule_opens_what_would_run_outside() {
    let desk = Desk::new(Mode::Ask).allow(Write, &["."]);
    let verdicts = ["a", ".git/config", ".env"].map(|path| write(&desk, path).decision);
    assert_eq!(verdicts, [Allow, Ask, Deny]);
}

#[test]
fn deleting_minds_what_a_folder_holds() {
    let delete = |desk: &Desk, path: &str| desk.gate().judge(&Action::Delete { path: path.into() });
    let desk = Desk::new(Mode::Auto);
    assert_eq!(["src", "."].map(|path| delete(&desk, path).decision), [Allow, Ask]);
    assert_eq!(delete(&desk.deny(Write, &["src/kept"]), "src").decision, Deny);
    assert_eq!(delete(&Desk::new(Mode::Full), "~").by, Decider::Guard);
}
