//! What the model is told before the conversation begins.

use std::path::Path;

use tiller_protocol::Mode;

/// Starts the one line that may change during a session. It is the last line of the instructions at
/// first, and a reminder after that, so that the prefix stays as it is.
pub(crate) const SITUATION: &str = "Today is ";

const SYSTEM: &str = include_str!("../prompts/system.md");

pub(crate) fn opening(workspace: &Path) -> String {
    let (folder, system) = (workspace.display(), std::env::consts::OS);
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

pub(crate) fn situation(mode: Mode) -> String {
    let sandbox = "Commands run in a sandbox that writes only to the workspace and a private /tmp, and reaches a host \
                   only if the person allows it.";
    let rights = match mode {
        Mode::Plan => {
            "Plan mode: you can read and run commands, but change nothing. Investigate, then propose a plan.".into()
        }
        Mode::Ask => format!("The person approves each edit and command. {sandbox}"),
        Mode::Auto => format!("Edits in the workspace need no approval. {sandbox}"),
        Mode::Full => {
            "There is no sandbox and nothing asks for approval, so take care with what cannot be undone.".into()
        }
    };
    format!("{SITUATION}{}. {rights}", jiff::Timestamp::now().strftime("%F"))
}
