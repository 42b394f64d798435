//! What the model is told before the conversation begins.

use std::path::Path;

use tiller_protocol::{Mode, Purpose, Session};

use crate::OnAsk;

const SYSTEM: &str = include_str!("../prompts/system.md");

const SANDBOX: &str = " Commands run in a sandbox with its own /tmp, localhost and processes, so make files in /tmp with the shell. It writes to the \
    workspace; the person's tools and caches work, and what you install there stays in the sandbox. Just connect to a \
    host, or to the person's services by TCP on localhost, and just push or call `gh`: Tiller asks them when it must. Their Unix \
    sockets (Docker) and credentials are out of reach. A result says what was refused; if the task needs that, set \
    `unconfined`.";
const PLAN_SANDBOX: &str = " Commands run in a sandbox with its own /tmp, localhost and processes, a read-only \
    workspace and no network. A result says what was refused.";
/// Seatbelt gives no `/tmp`, network or processes of one's own.
const MACOS_SANDBOX: &str = " Commands run in a sandbox. Make temporary files in $TMPDIR: /tmp is read-only. `ps` and \
    `pgrep` do not work. The person's services on localhost need a port rule, and their Unix sockets (Docker) and \
    credentials are out of reach. Just connect to a host, push or call `gh`: Tiller asks them when it must. A result \
    says what was refused; if the task needs that, set `unconfined`. Bash may be 3.2, which misreads a here-document \
    inside $( ): give a commit message with `git commit -F -`.";
/// Of the withheld variables.
const MAX_NAMES: usize = 12;

pub(crate) fn opening(workspace: &Path) -> String {
    let folder = workspace.display();
    let system = std::env::consts::OS;
    format!("{SYSTEM}\nThe workspace is {folder}, on {system}. Paths are relative to it.\n\n")
}

pub(crate) fn of_agent(agent: &tiller_protocol::Agent) -> String {
    let mut text = format!("{}\n", agent.instructions.trim());
    if let Some(paths) = &agent.rights.paths {
        text += &format!("You may change only these paths: [{}].\n", paths.join(", "));
    }
    if !agent.checks.is_empty() {
        text += &format!("When you stop, Tiller runs these checks: `{}`.\n", agent.checks.join("`, `"));
    }
    if let Some(output) = &agent.output {
        text += &format!("Your final answer is JSON alone, and fits this schema: {}\n", output.0);
    }
    text + "\n"
}

/// The one line that may change during a session. It is the last line of the instructions at first, and a reminder
/// after that, so that the prefix stays as it is.
///
/// `withheld` names the variables that commands do not get. It is `None` where none is confined.
pub(crate) fn situation(session: &Session, on_ask: OnAsk, withheld: Option<&[&str]>) -> String {
    let mode = session.mode;
    // Any other has a task of its own, such as to review, and nobody who would take up a plan.
    let is_persons_coder = matches!(session.purpose, Purpose::Person) && session.agent.is_none();
    let mut text = format!("Today is {}. ", jiff::Timestamp::now().strftime("%F"));
    text += match mode {
        Mode::Plan if is_persons_coder => {
            "Plan mode: you can look, but change nothing. Investigate, then answer with the plan alone, so that \
             someone who reads only that can carry it out."
        }
        Mode::Plan => "Your work is read-only: you can look, but change nothing.",
        Mode::Ask => "Each edit and command needs the person's approval.",
        Mode::Auto => "Edits in the workspace need no approval.",
        Mode::Full => "There is no sandbox and nothing asks for approval, so take care with what cannot be undone.",
    };
    text += match on_ask {
        OnAsk::Wait => "",
        OnAsk::Stop => " Nobody is watching, and a question halts the work: decide, and say what you assumed.",
        OnAsk::Deny => " Nobody is here, so questions and approvals are refused: decide, and say what you assumed.",
    };
    let Some(withheld) = withheld else { return text };
    text += match mode {
        _ if cfg!(target_os = "macos") => MACOS_SANDBOX,
        Mode::Plan => PLAN_SANDBOX,
        _ => SANDBOX,
    };
    if !withheld.is_empty() {
        let more = if withheld.len() > MAX_NAMES { " and more" } else { "" };
        text +=
            &format!(" These variables are withheld: {}{more}.", withheld[..withheld.len().min(MAX_NAMES)].join(", "));
    }
    text
}
