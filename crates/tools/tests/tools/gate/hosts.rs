use tiller_protocol::{
    Action, Decider,
    Decision::{self, Allow, Ask, Deny},
    Language, Mode,
    RuleKind::{Host, Port},
    translations,
};
use tiller_sandbox::LocalServer;
use tiller_tools::{Verdict, gate::Endpoint};

use super::{Desk, MODES, patterns};

fn connect(desk: &Desk, host: &str, port: u16) -> Verdict {
    desk.gate().judge(&Action::Connect { host: host.into(), port })
}

fn decisions<const N: usize>(desk: &Desk, hosts: [&str; N]) -> [Decision; N] {
    hosts.map(|host| connect(desk, host, 443).decision)
}

#[test]
fn a_host_that_is_named_like_one_of_tillers_words_keeps_its_name_in_chinese() {
    let reason = connect(&Desk::new(Mode::Auto), "database", 443).reason;
    assert_eq!(Language::new("zh", translations!("zh")).show(&reason), "智能体想要访问 database。");
}

#[test]
fn a_new_host_asks_and_offers_just_that_host() {
    let by_mode = MODES.map(|mode| connect(&Desk::new(mode), "example.com", 443).decision);
    assert_eq!(by_mode, [Deny, Ask, Ask, Allow]);
    for (port, rule) in [(443, "example.com"), (22, "example.com:22")] {
        let offered = connect(&Desk::new(Mode::Auto), "example.com", port).always;
        assert_eq!(offered, patterns(Host, &[rule]));
    }
}

#[test]
fn a_rule_covers_its_host_and_no_look_alike() {
    let desk = Desk::new(Mode::Auto).allow(Host, &["Example.com", "*.example.org", "a.test:8080"]);
    assert_eq!(decisions(&desk, ["example.com", "a.b.example.org"]), [Allow; 2]);
    let others = ["a.example.com", "example.com.test", "badexample.org", "example.org", "a.test"];
    assert_eq!(decisions(&desk, others), [Ask; 5]);
    assert_eq!(connect(&desk, "a.test", 8080).decision, Allow);
}

#[test]
fn the_preset_opens_the_registries_unless_a_rule_denies_one() {
    let desk = Desk { allow_registries: true, ..Desk::new(Mode::Auto) }.deny(Host, &["pypi.org"]);
    assert_eq!(decisions(&desk, ["index.crates.io", "example.com", "pypi.org"]), [Allow, Ask, Deny]);
}

#[test]
fn a_private_address_is_refused_unless_a_rule_or_a_mirror_names_it() {
    for host in ["localhost", "127.0.0.1", "10.0.0.1", "169.254.0.1", "::1"] {
        let desk = Desk::new(Mode::Auto);
        let verdict = connect(&desk, host, 80);
        assert_eq!((verdict.decision, verdict.by), (Deny, Decider::Guard), "{host}");
        assert_eq!(desk.gate().connect(host, 80, &Endpoint::Mirror).decision, Ask);
        assert_eq!(connect(&desk.allow(Host, &[host]), host, 80).decision, Allow);
    }
}

#[test]
fn a_registry_offers_one_rule_for_them_all() {
    assert_eq!(connect(&Desk::new(Mode::Auto), "pypi.org", 443).always, patterns(Host, &["@registries"]));
    let desk = Desk::new(Mode::Auto).allow(Host, &["@registries"]).deny(Host, &["pub.dev"]);
    assert_eq!(decisions(&desk, ["pypi.org", "index.crates.io", "example.com", "pub.dev"]), [Allow, Allow, Ask, Deny]);
    assert_eq!(connect(&desk, "pypi.org", 22).decision, Ask);
    assert_eq!(desk.gate().connect("mirror.example.com", 443, &Endpoint::Mirror).decision, Allow);
}

#[test]
fn a_port_asks_by_its_program_and_its_rule_covers_only_this_machine() {
    let postgres = Endpoint::Local(LocalServer { program: Some("postgres".into()) });
    let by_mode = MODES.map(|mode| Desk::new(mode).gate().connect("127.0.0.1", 5432, &postgres));
    assert_eq!(by_mode.each_ref().map(|verdict| verdict.decision), [Deny, Ask, Ask, Allow]);
    assert!(by_mode[2].reason.contains("port 5432") && by_mode[2].reason.contains("postgres"));
    assert_eq!(by_mode[2].always, patterns(Port, &["5432"]));

    for (kind, rule) in [(Port, "5432"), (Host, "localhost:5432")] {
        let desk = Desk::new(Mode::Auto).allow(kind, &[rule]);
        let reached = [("127.0.0.1", 5432), ("::1", 5432), ("127.0.0.1", 5433), ("example.com", 5432)];
        assert_eq!(reached.map(|(host, port)| connect(&desk, host, port).decision), [Allow, Allow, Deny, Ask]);
    }
}

#[test]
fn the_sessions_own_server_is_open_unless_a_rule_denies_its_port() {
    let desk = Desk::new(Mode::Auto).deny(Port, &["3001"]);
    assert_eq!([3000, 3001].map(|port| desk.gate().connect("localhost", port, &Endpoint::Own).decision), [Allow, Deny]);
}

#[test]
fn a_browsers_own_traffic_is_refused_unasked_unless_a_rule_allows_it() {
    let hosts = ["update.googleapis.com", "storage.googleapis.com"];
    assert_eq!(decisions(&Desk::new(Mode::Auto), hosts), [Deny, Ask]);
    assert_eq!(decisions(&Desk::new(Mode::Auto).allow(Host, &["*.googleapis.com"]), hosts), [Allow; 2]);
}

#[test]
fn only_ports_that_the_gate_would_allow_are_opened_beforehand() {
    let open = |mode, hosts: Option<&str>| {
        let rights = tiller_protocol::Rights { hosts: hosts.map(|host| vec![host.into()]), ..Default::default() };
        Desk::new(mode).allow(Port, &["1", "2", "3"]).deny(Port, &["2"]).gate().open_ports(&rights)
    };
    assert_eq!(open(Mode::Auto, None), [1, 3]);
    assert_eq!(open(Mode::Auto, Some("localhost:3")), [3]);
    assert!(open(Mode::Plan, None).is_empty());
}
