//! Translates the tree of commands before clap lays out its help.
//!
//! The English help is in the commands' doc comments. `locales/zh/help.ftl` names each line by its place: the command
//! `tiller-session-fork`, its option `tiller-session-fork--at`, and a choice such as `tiller-run--on-ask--stop`.

use clap::{Arg, ArgAction, Command, builder::PossibleValue};
use tiller_protocol::{Text, text};

use super::{LANGUAGE, is_english, say};

pub fn translate(root: Command) -> Command {
    if is_english() {
        return root;
    }
    let version = flag("version", 'V', ArgAction::Version, text!("help-version-flag"));
    let root = translate_command(root, "tiller").disable_version_flag(true).arg(version);
    match LANGUAGE.message("after-tiller") {
        Some(epilogue) => root.after_help(epilogue),
        None => root,
    }
}

/// The part of a help template that shows how a command is called.
pub fn usage_template() -> String {
    if is_english() { "{usage-heading} {usage}".into() } else { say(text!("help-usage", usage = "{usage}")) }
}

fn translate_command(mut command: Command, id: &str) -> Command {
    if let Some(about) = LANGUAGE.message(id) {
        command = command.about(about).long_about(None);
    }
    let usage = usage_template();
    let mut place = 0;
    command
        .help_template(format!("{{about-with-newline}}\n{usage}\n\n{{all-args}}{{after-help}}"))
        .subcommand_help_heading(heading(text!("help-commands")))
        .mut_args(|argument| {
            // Under a heading, clap would sort the positional arguments by name.
            place += 1;
            translate_argument(argument.display_order(place), id)
        })
        .disable_help_flag(true)
        .arg(flag("help", 'h', ArgAction::Help, text!("help-help-flag")))
        .mut_subcommands(|subcommand| {
            let id = format!("{id}-{}", subcommand.get_name());
            translate_command(subcommand, &id)
        })
}

fn translate_argument(argument: Arg, command_id: &str) -> Arg {
    let name = argument.get_long().unwrap_or(argument.get_id().as_str());
    let id = format!("{command_id}--{}", name.replace('_', "-"));
    let summary = LANGUAGE.message(&id).or_else(|| argument.get_help().map(ToString::to_string));
    let mut parts = Vec::from_iter(summary.map(Text::verbatim));
    let section = match argument.is_positional() {
        true => text!("help-arguments"),
        false if argument.is_global_set() => text!("help-common-options"),
        false => text!("help-options"),
    };
    let mut argument = argument.help_heading(heading(section));
    if argument.get_action().takes_values() {
        let default = argument.get_default_values().first().map(|value| value.to_string_lossy());
        parts.extend(default.filter(|value| !value.is_empty()).map(|value| text!("help-default", value)));
        let choices: Vec<_> =
            argument.get_possible_values().iter().map(|choice| describe_choice(choice, &id)).collect();
        parts.extend((!choices.is_empty()).then(|| text!("help-choices", choices)));
        argument = argument.hide_default_value(true).hide_possible_values(true);
    }
    argument.help(say(Text::join(Text::verbatim(" "), parts))).long_help(None)
}

fn describe_choice(choice: &PossibleValue, argument_id: &str) -> Text {
    let name = choice.get_name();
    let meaning = LANGUAGE.message(&format!("{argument_id}--{name}"));
    match meaning.or_else(|| choice.get_help().map(ToString::to_string)) {
        Some(meaning) => text!("help-choice", name, meaning),
        None => Text::verbatim(name),
    }
}

/// Stands in for one of clap's own flags, whose help cannot be changed.
fn flag(name: &'static str, short: char, action: ArgAction, help: Text) -> Arg {
    Arg::new(name).short(short).long(name).action(action).help(say(help)).help_heading(heading(text!("help-options")))
}

/// Clap takes only static headings. The process ends once the help is shown.
fn heading(text: Text) -> &'static str {
    say(text).leak()
}
