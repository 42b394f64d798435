use clap::{Arg, Args, Command, CommandFactory};
use serde_json::{Value, json};
use tiller_protocol::{Error, Result, Text, text, typescript::Api};

use crate::{
    Cli, Exit,
    context::Flags,
    language::{self, say},
    output,
};

/// The heading of the part of the list that this command opens.
fn heading_before(command: &str) -> Option<Text> {
    Some(match command {
        "run" => text!("help-work"),
        "agent" => text!("help-agents"),
        "goal" => text!("help-goals"),
        "rule" => text!("help-safety"),
        "knowledge" => text!("help-knowledge"),
        "provider" => text!("help-models"),
        "connector" => text!("help-connections"),
        "doctor" => text!("help-tiller"),
        _ => return None,
    })
}

/// The whole command line in the person's language, with its commands listed under headings, which clap has only for
/// options.
pub fn root() -> Command {
    let root = language::help::translate(Cli::command());
    let header = root.get_styles().get_header();
    let literal = root.get_styles().get_literal();
    let width = root.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or_default();
    let mut page = format!("{{about-with-newline}}\n{}\n", language::help::usage_template());
    for command in root.get_subcommands() {
        let name = command.get_name();
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        if let Some(heading) = heading_before(name) {
            page += &format!("\n{header}{}:{header:#}\n", say(heading));
        }
        page += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
    }
    page += &format!("\n{header}{}:{header:#}\n{{options}}{{after-help}}", say(text!("help-options")));
    root.help_template(page)
}

#[derive(Args)]
pub struct Help {
    /// Such as `session fork`
    command: Vec<String>,
}

impl Help {
    pub fn execute(self, flags: &Flags) -> Result<Exit> {
        let mut root = if flags.json { Cli::command() } else { root() };
        root.build();
        let mut command = &root;
        for name in &self.command {
            let unknown = || Error::bad_input(text!("no-such-command", name));
            command = command.find_subcommand(name).ok_or_else(unknown)?;
        }
        if !flags.json {
            output::line(command.clone().render_long_help().to_string().trim_end());
            return Ok(Exit::Done);
        }
        let (mut described, Api { operations, types }) = (describe(command), Api::describe()?);
        described["version"] = json!(root.get_version());
        described["operations"] = json!(operations);
        described["types"] = json!(types);
        output::json(&described);
        Ok(Exit::Done)
    }
}

fn describe(command: &Command) -> Value {
    let (arguments, flags): (Vec<_>, Vec<_>) = command.get_arguments().partition(|argument| argument.is_positional());
    json!({
        "name": command.get_name(),
        "summary": command.get_about().map(ToString::to_string),
        "arguments": arguments.into_iter().map(argument).collect::<Value>(),
        "flags": flags.into_iter().map(argument).collect::<Value>(),
        "commands": command.get_subcommands().map(describe).collect::<Value>(),
    })
}

fn argument(argument: &Arg) -> Value {
    json!({
        "name": argument.get_long().map_or_else(|| argument.get_id().to_string(), |long| format!("--{long}")),
        "summary": argument.get_help().map(ToString::to_string),
        "required": argument.is_required_set(),
        "takes_value": argument.get_action().takes_values(),
        "value": argument.get_value_names().and_then(<[_]>::first).map(ToString::to_string),
        "choices": argument.get_possible_values().iter().map(|choice| choice.get_name()).collect::<Vec<_>>(),
        "default": argument.get_default_values().first().map(|value| value.to_string_lossy()),
        "common": argument.is_global_set(),
    })
}
