use tiller_protocol::{Action, Decision, Mode, RuleKind, RunningJob};
use tiller_tools::Sandbox;

use super::{Desk, MODES};

fn typing(desk: &Desk, command: &str, confined: bool, text: &str) -> Decision {
    let typed_into = Some(RunningJob { job: 1, command: command.into(), confined });
    let action =
        Action::Command { line: text.into(), unconfined: None, workdir: None, remotes: Vec::new(), typed_into };
    desk.gate().judge(&action).decision
}

#[test]
fn routine_input_never_asks_and_a_risky_command_does_in_any_program() {
    let desk = Desk::new(Mode::Auto);
    for text in ["y\n", "\n", "\u{3}", "print(f'{x!r}')\n", "it's fine\n", "def f(x):\n"] {
        assert_eq!(typing(&desk, "python3", true, text), Decision::Allow, "{text:?}");
    }
    for command in ["bash", "nix-shell"] {
        assert_eq!(typing(&desk, command, true, "ls\n"), Decision::Allow);
        assert_eq!(typing(&desk, command, true, "ls\ngit push --force\n"), Decision::Ask);
    }
    assert_eq!(typing(&desk, "env bash -i", true, "if then fi (\n"), Decision::Ask);
}

#[test]
fn input_to_an_unconfined_job_asks_each_time_whatever_commands_are_allowed() {
    let desk = Desk::new(Mode::Auto).allow(RuleKind::Unconfined, &["ls *", "python3"]);
    for text in ["ls\n", "\n"] {
        assert_eq!(typing(&desk, "python3", false, text), Decision::Ask);
    }
    assert_eq!(typing(&Desk { sandbox: Sandbox::External, ..desk }, "python3", false, "1\n"), Decision::Allow);

    let decisions = MODES.map(|mode| [true, false].map(|confined| typing(&Desk::new(mode), "cat", confined, "a\n")));
    let (allow, ask, deny) = (Decision::Allow, Decision::Ask, Decision::Deny);
    assert_eq!(decisions, [[allow, deny], [ask, ask], [allow, ask], [allow, allow]]);
}

#[test]
fn what_is_denied_as_a_command_is_denied_as_input() {
    for mode in MODES {
        let desk = Desk::new(mode).deny(RuleKind::Command, &["npm publish *"]);
        for text in ["npm publish\n", "rm -rf ~\n"] {
            assert_eq!(typing(&desk, "bash", true, text), Decision::Deny, "{text:?} in {mode:?}");
        }
    }
}
