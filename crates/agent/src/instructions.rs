//! What the model is told before the conversation begins.

use std::{io::Read, path::Path};

use tiller_protocol::{EventBody, Mode, NoticeKind};
use tiller_sandbox::{Policy, Zone};

pub const INSTRUCTION_FILES: &[&str] = &["AGENTS.md"];
/// Starts the one line that may change during a session. It is the last line of the instructions at
/// first, and a reminder after that, so that the prefix stays as it is.
pub(crate) const SITUATION: &str = "Today is ";

const SYSTEM: &str = include_str!("../prompts/system.md");
const LONGEST_FILE: u64 = 128 << 10;

pub(crate) struct Instructions {
    pub text: String,
    pub notices: Vec<EventBody>,
}

pub(crate) fn compose(policy: &Policy, is_trusted: bool) -> Instructions {
    let (folder, system) = (policy.workspace(), std::env::consts::OS);
    let mut text = format!("{SYSTEM}\nThe workspace is {}, on {system}. Paths are relative to it.\n", folder.display());
    let mut notices = Vec::new();
    for name in present(folder) {
        if !is_trusted {
            let why = format!("This workspace is not trusted, so its {name} was left out. Trust it, or pass --trust.");
            notices.push(EventBody::notice(NoticeKind::Untrusted, why));
            continue;
        }
        let mut tell = |why: String| notices.push(EventBody::notice(NoticeKind::Instructions, format!("{name} {why}")));
        match read(policy, &name) {
            Ok((content, is_whole)) => {
                text += &format!("\nThe project's instructions, from {name}:\n{content}\n");
                if !is_whole {
                    tell(format!("is over {} KB. The model was given its start.", LONGEST_FILE >> 10));
                }
            }
            Err(cause) => tell(format!("was left out: {cause}. Save it in the workspace, as UTF-8.")),
        }
    }
    Instructions { text: text + "\n", notices }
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

fn present(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| INSTRUCTION_FILES.iter().any(|known| known.eq_ignore_ascii_case(name)));
    names.sort();
    names
}

fn read(policy: &Policy, name: &str) -> std::io::Result<(String, bool)> {
    let access = policy.access(name);
    if access.zone == Zone::Secret || !access.path.is_file() {
        return Err(std::io::Error::other("it leads to a secret path, or to no file"));
    }
    let mut bytes = Vec::new();
    let length = std::fs::File::open(access.path)?.take(LONGEST_FILE).read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        return Err(std::io::Error::other("it is not UTF-8 text"));
    }
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    Ok((text.trim_start_matches('\u{feff}').trim().into(), (length as u64) < LONGEST_FILE))
}
