//! Fetches, pushes and calls of `gh`.

use tiller_protocol::{
    Action,
    Decision::{Allow, Ask, Deny},
    Mode, Remote, RemoteKind, RuleEffect, RuleKind,
};
use tiller_sandbox::git::{Destination, Need};
use tiller_tools::{
    Sandbox, Verdict,
    gate::{Grants, check_pattern},
};

use super::{Desk, patterns};

fn command(line: &str, remotes: Vec<Remote>) -> Action {
    Action::Command { line: line.into(), unconfined: None, workdir: None, remotes, typed_into: None }
}

fn fetch(desk: &Desk, url: &str) -> Verdict {
    desk.gate().judge(&command("git fetch", vec![Remote { kind: RemoteKind::Fetch, target: url.into() }]))
}

#[test]
fn a_url_has_one_spelling_which_reads_back_and_holds_no_password() {
    for (url, spelled) in [
        ("https://me:secret@Example.com:443/a/b.git/", "https://example.com/a/b.git"),
        ("git@example.com:a/b.git", "git@example.com:a/b.git"),
        ("ssh://git@example.com/a/b%20c", "git@example.com:/a/b c"),
        ("ssh://example.com:2222/~me/a", "ssh://example.com:2222/~me/a"),
        ("ssh://git@[::1]/a", "ssh://git@[::1]/a"),
        ("file:///srv/a.git", "/srv/a.git"),
    ] {
        let destination = Destination::parse(url).unwrap();
        assert_eq!(destination.to_string(), spelled);
        assert_eq!(Destination::parse(spelled), Some(destination));
    }
    for url in ["ext::sh -c x", "ssh://-oX=y/a", "a@-b:c", "host:-x", "ssh://a$(x)/b", "ssh://a/b%0a", "x://a/b", "-x"]
    {
        assert_eq!(Destination::parse(url), None, "{url}");
    }
}

#[test]
fn a_fetch_asks_unless_it_needs_no_login_or_a_rule_names_it() {
    let desk = Desk::new(Mode::Auto)
        .allow(RuleKind::Host, &["open.test"])
        .allow(RuleKind::Remote, &["fetch git@a.test:team/*", "fetch https://b.test/x/", "push https://c.test/x"])
        .deny(RuleKind::Remote, &["fetch git@a.test:team/secret"]);
    for (url, decision) in [
        ("/srv/a.git", Allow),
        ("https://open.test/x", Allow),
        ("git@open.test:x", Ask),
        ("git@a.test:team/x", Allow),
        ("git@a.test:team/../other/x", Ask),
        ("git@a.test:team/secret.git", Deny),
        ("https://b.test/x.git", Allow),
        ("https://c.test/x", Ask),
    ] {
        assert_eq!(fetch(&desk, url).decision, decision, "{url}");
    }
    let offered = fetch(&desk, "git@d.test:x").always;
    assert_eq!(fetch(&desk.with(RuleEffect::Allow, offered), "git@d.test:x").decision, Allow);
}

#[test]
fn a_rule_with_a_slip_is_refused() {
    for rule in patterns(RuleKind::Remote, &["origin", "push origin", "pull git@a.test:x", "push *.test:x", "*"]) {
        assert!(check_pattern(RuleEffect::Allow, &rule).is_err(), "{}", rule.text);
    }
}

#[test]
fn gh_asks_only_where_it_would_get_the_login() {
    let desk = Desk::new(Mode::Auto).allow(RuleKind::Command, &["gh *", "gh issue *"]);
    desk.expect(Ask, &["gh pr list", "timeout 9 glab mr create", "gh issue list -R other.test/a/b"]);
    desk.expect(Allow, &["gh --version", "gh pr create --help", "gh auth token", "gh issue list -R a/b"]);
    Desk { sandbox: Sandbox::External, ..desk }.expect(Allow, &["gh pr list"]);
}

#[test]
fn what_the_shell_computes_for_gh_may_be_text_but_no_option_or_server() {
    let grants = Grants::of(&command("gh pr comment \"$n\" --body \"$(cat note)\"", Vec::new()), true);
    let covers = |number: &str, body: &str| {
        grants.covers(&Need::Forge(["gh", "pr", "comment", number, "--body", body].map(String::from).into()))
    };
    assert!(covers("7", "- See https://a.test/b") && covers("https://github.com/a/b/pull/7", "x"));
    assert!(!covers("--delete-last", "x") && !covers("https://other.test/a/b/pull/7", "x"));
}
