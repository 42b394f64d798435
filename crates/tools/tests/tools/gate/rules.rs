//! What a saved rule lets through, and what "always allow" offers.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use tiller_protocol::{
    Decision::{Allow, Ask, Deny},
    Mode, RuleEffect,
    RuleKind::{Command, Host, Unconfined, Write},
};
use tiller_tools::{Sandbox, gate::check_pattern};

use super::{Desk, MODES, patterns};

/// Ways to run `OTHER` together with `FIRST`.
const JOINS: &[&str] = &[
    "FIRST && OTHER",
    "FIRST || OTHER",
    "FIRST; OTHER",
    "FIRST & OTHER",
    "FIRST | OTHER",
    "FIRST |& OTHER",
    "FIRST\nOTHER",
    "FIRST\r\nOTHER",
    "FIRST # note\nOTHER",
    "FIRST # note \\\nOTHER",
    "FIRST a#b; OTHER",
    "FIRST ''#; OTHER",
    "FIRST \\\\\nOTHER",
    "FIRST \\'; OTHER",
    "FIRST $'\\''; OTHER",
    "FIRST $( OTHER )",
    "FIRST \"a $( OTHER )\"",
    "FIRST `OTHER`",
    "FIRST \"`OTHER`\"",
    "FIRST <( OTHER )",
    "FIRST >( OTHER )",
    "FIRST < <( OTHER )",
    "FIRST <<< $( OTHER )",
    "FIRST ${x:-$( OTHER )}",
    "FIRST ${x/`OTHER`}",
    "FIRST $(( $( OTHER ) ))",
    "FIRST <<EOF\n$( OTHER )\nEOF\n",
    "FIRST <<EOF\n  $( OTHER )\nEOF\n",
    "FIRST <<EOF\n$(git status) `OTHER`\nEOF\n",
    "FIRST <<EOF\n$(git status)\n  $( OTHER )\nEOF\n",
    "FIRST <<'EOF'\ntext\nEOF\nOTHER",
    "FIRST <<-EOF\n\ttext\n\tEOF\nOTHER",
    "FIRST <<EOF | OTHER\ntext\nEOF\n",
    "FIRST <<EOF 2>&1 | OTHER\ntext\nEOF\n",
    "FIRST; ( OTHER )",
    "FIRST; { OTHER; }",
    "FIRST; ! OTHER",
    "A=$( OTHER ) FIRST",
    "cd $( OTHER ) && FIRST",
    "if FIRST; then OTHER; fi",
    "while FIRST; do OTHER; done",
    "for a in $( OTHER ); do FIRST; done",
    "case a in a) OTHER ;; esac; FIRST",
    "git() { OTHER; }; FIRST",
];

fn join(way: &str, first: &str, other: &str) -> String {
    way.replace("FIRST", first).replace("OTHER", other)
}

#[test]
fn a_command_joined_to_an_allowed_one_asks() {
    let desk = Desk::new(Mode::Ask).allow(Command, &["git status *"]);
    desk.expect(Allow, &["git status", "git  'status' -s; git status", "git status 'a; touch x'"]);
    let lines: Vec<_> = JOINS.iter().map(|way| join(way, "git status", "touch x")).collect();
    desk.expect(Ask, &lines.iter().map(String::as_str).collect::<Vec<_>>());
    desk.expect(
        Ask,
        &[
            "git statusx",
            "./git status",
            "PATH=. git status",
            "PATH=.; git status",
            "export PATH=.; git status",
            "for PATH in .; do git status; done",
            "git status ${GIT_DIR:=x}",
            "git status; [[ -v 'a[$(touch x)]' ]]",
            "for a in 'b[$(touch x)]'; do git status $((a)); done",
            "for a in 'b[$(touch x)]'; do ((a)); git status; done",
        ],
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_joined_line_passes_on_the_first_commands_rule(
        ways in prop::collection::vec(select(JOINS), 1..4),
        first in select(&["git status", "git status -s", "git status 'a b' 2>&1"][..]),
        other in select(&["touch x", "\"touch\" x", "./run", "$run", ">x", "A=1"][..]),
    ) {
        // A second line would fall into the here-document, where it is only text.
        let fits = |way: &str, inner: &str| !(way.contains("OTHER\ntext") && inner.contains('\n'));
        let nest = |inner: String, way: &&str| if fits(way, &inner) { join(way, first, &inner) } else { inner };
        let line = ways.iter().fold(other.to_owned(), nest);
        let desk = Desk::new(Mode::Ask)
            .allow(Command, &["git status *"])
            .allow(Unconfined, &["git status *"]);
        prop_assert_eq!((desk.line(&line).decision, desk.unconfined(&line).decision), (Ask, Ask), "{}", line);
    }
}

#[test]
fn a_viewer_that_writes_does_not_pass_on_its_first_word() {
    let desk = Desk::new(Mode::Ask).allow(Command, &["ls *", "env", "find . -name x", "sort y"]);
    desk.expect(Allow, &["ls 2>/dev/null", "ls >&2 < README.md", "find . -name x"]);
    let writers = ["ls > x", "ls &>> x", "ls >| x", "ls >& x", "ls > $x", "(ls) > x", "ls <> x"];
    desk.expect(Ask, &writers);
    let others = ["env touch x", "find . -delete", "sort -o x y"];
    desk.expect(Ask, &others);
    assert_eq!(desk.line("find . -name y").always, patterns(Command, &["find . -name y"]));

    // In plan mode the sandbox is the judge.
    let plan = Desk::new(Mode::Plan);
    assert!(writers.iter().chain(&others).all(|line| plan.line(line).confined));
}

#[test]
fn a_line_passes_when_each_part_has_a_rule_and_always_names_the_part_without() {
    let line = r#"cd lib && make "T=a;b" 2>&1 | tail -3"#;
    Desk::new(Mode::Ask).allow(Command, &["make *", "tail *"]).expect(Allow, &[line]);
    let lacking = Desk::new(Mode::Ask).allow(Command, &["tail *"]).line(line).always;
    assert_eq!(lacking, patterns(Command, &["make 'T=a;b'"]));
}

#[test]
fn what_always_saves_lets_the_same_call_pass() {
    for line in [
        "cargo test -q && rm -rf 'a b' *.o",
        "A=1 ./run \"it's\" '' $HOME > out.txt",
        "echo $(date) | tee log",
        "git push origin main",
    ] {
        for judge in [Desk::line, Desk::unconfined] {
            let desk = Desk::new(Mode::Ask);
            let offered = judge(&desk, line).always;
            offered.iter().for_each(|it| check_pattern(RuleEffect::Allow, it).unwrap());
            assert_eq!(judge(&desk.with(RuleEffect::Allow, offered), line).decision, Allow, "{line}");
        }
    }
}

#[test]
fn a_rule_grants_no_more_than_it_says() {
    let desk = Desk::new(Mode::Auto);
    let offered = desk.line("cargo test && git push origin topic").always;
    assert_eq!(offered, patterns(Command, &["git push origin topic"]));
    let desk = desk.with(RuleEffect::Allow, offered).allow(Command, &["git checkout *", "make *"]);
    desk.expect(Allow, &["git push origin topic"]);
    desk.expect(Ask, &["git push origin topic --force", "git checkout -f main"]);

    assert_eq!(desk.unconfined("make").decision, Ask);
    Desk { sandbox: Sandbox::Missing, ..desk }.expect(Ask, &["make"]);
    let outside = Desk::new(Mode::Auto).allow(Unconfined, &["make"]);
    let lines = ["make", "make install", "cd .. && make"];
    assert_eq!(lines.map(|line| outside.unconfined(line).decision), [Allow, Ask, Ask]);
}

#[test]
fn deny_wins_in_every_mode() {
    for mode in MODES {
        let desk = Desk::new(mode).allow(Command, &["*"]).deny(Command, &["npm publish"]).deny(Write, &["vendor"]);
        desk.expect(
            Deny,
            &[
                "npm publish",
                "npm test && /usr/bin/npm --tag next publish",
                "sh -c 'env npm publish'",
                "echo x > vendor/a",
            ],
        );
        desk.expect(Allow, &["npm test", "echo npm publish"]);
        desk.expect(Ask, &["echo 'open; npm publish"]);
    }
}

#[test]
fn a_pattern_that_cannot_match_is_refused_with_its_form() {
    let bad = [(Command, "a && b"), (Command, ""), (Host, "https://a.org"), (Host, "*"), (Write, "*.rs")];
    for (kind, text) in bad {
        let why = check_pattern(RuleEffect::Allow, &patterns(kind, &[text])[0]).unwrap_err();
        assert!(why.contains("is not"), "{why}");
    }
    check_pattern(RuleEffect::Deny, &patterns(Host, &["*"])[0]).unwrap();
}
