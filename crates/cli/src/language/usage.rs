//! Words a usage error from its kind and the names that it holds, since clap's own wording is only English.

use std::{error::Error, num::ParseIntError};

use clap::error::{ContextKind, ErrorKind};
use tiller_protocol::{Text, text};

pub fn describe(error: &clap::Error) -> Text {
    let Some(problem) = problem(error) else { return Text::verbatim(error.to_string().trim_end()) };
    let similar = [ContextKind::SuggestedArg, ContextKind::SuggestedSubcommand, ContextKind::SuggestedValue];
    let tips = similar.into_iter().filter_map(|kind| error.get(kind)).map(|names| text!("usage-similar", names));
    Text::lines([text!("usage-error", problem)].into_iter().chain(tips).chain([text!("usage-try-help")]))
}

fn problem(error: &clap::Error) -> Option<Text> {
    let named = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let argument = named(ContextKind::InvalidArg);
    let value = named(ContextKind::InvalidValue);
    let other = named(ContextKind::PriorArg);
    Some(match error.kind() {
        ErrorKind::MissingRequiredArgument => text!("usage-missing-arguments", argument),
        ErrorKind::UnknownArgument => text!("usage-unknown-argument", argument),
        ErrorKind::InvalidSubcommand => text!("usage-unknown-command", name = named(ContextKind::InvalidSubcommand)),
        ErrorKind::MissingSubcommand => text!("usage-missing-command", choices = named(ContextKind::ValidSubcommand)),
        ErrorKind::InvalidValue if value.is_empty() => text!("usage-missing-value", argument),
        ErrorKind::InvalidValue => {
            let cause = text!("usage-choices", choices = named(ContextKind::ValidValue));
            text!("usage-invalid-value", value, argument, cause)
        }
        ErrorKind::ValueValidation => {
            text!("usage-invalid-value", value, argument, cause = cause_of(error.source()?))
        }
        ErrorKind::TooManyValues => text!("usage-extra-value", value, argument),
        ErrorKind::ArgumentConflict if other == argument => text!("usage-repeated-argument", argument),
        ErrorKind::ArgumentConflict if !other.is_empty() => text!("usage-conflicting-arguments", argument, other),
        _ => return None,
    })
}

/// Tiller's own parsers fail with a text, and clap's parser of numbers with the standard library's error.
fn cause_of(source: &(dyn Error + 'static)) -> Text {
    if source.is::<ParseIntError>() { text!("give-whole-number") } else { Text::of_error(source) }
}
