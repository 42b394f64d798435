//! Writes to the terminal. A closed pipe is no failure, and no text can send it a control sequence.

use std::{
    fmt::Display,
    io::{Write, stderr, stdout},
};

use serde::Serialize;
use tiller_protocol::{Text, english_json};

pub fn line(text: impl Display) {
    writeln!(stdout(), "{}", harmless(&text.to_string())).ok();
}

/// Part of a line, shown at once.
pub fn piece(text: &str) {
    exact(&harmless(text));
}

/// Tiller's own words, on standard error and in the person's language.
pub fn note(text: impl Into<Text>) {
    aside(crate::language::say(text));
}

/// An indented line under a [`note`].
pub fn item(text: Text) {
    aside(format_args!("  {}", crate::language::say(text)));
}

/// On standard error, and not translated: it may quote a model or a program.
pub fn aside(text: impl Display) {
    writeln!(stderr(), "{}", harmless(&text.to_string())).ok();
}

pub fn json(value: &impl Serialize) {
    exact(&(english_json(value).to_string() + "\n"));
}

/// For what a program reads, byte for byte.
pub fn exact(text: &str) {
    let mut out = stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).ok();
}

/// An enum's name as it is in JSON.
pub fn name(value: &impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|name| name.as_str().map(String::from)).unwrap_or_default()
}

/// Columns under a heading, or `empty` when there is no row.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>, empty: &str) -> String {
    let one_line = |row: [String; N]| row.map(|cell| cell.replace('\n', " ⏎ "));
    let rows: Vec<_> = std::iter::once(heading.map(str::to_uppercase)).chain(rows.into_iter().map(one_line)).collect();
    if rows.len() == 1 {
        return empty.into();
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(60);
    let widths: [usize; N] = std::array::from_fn(width);
    let line =
        |row: &[String; N]| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn harmless(text: &str) -> String {
    let turns_text_around = |letter: char| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            _ if character.is_control() || turns_text_around(character) => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}
