//! Takes the credentials out of a git config, and puts them back into one that a confined git has edited.
//!
//! It goes line by line, so comments and layout survive the round trip. Each changed line ends in a numbered comment,
//! which git keeps for as long as it leaves that line alone.

use std::collections::HashMap;

use crate::{
    environment::{Variables, configure_git, take_git_settings},
    is_credential,
};

const MARKER: &str = "# credential hidden by Tiller:";

/// The config as commands see it. It is the same bytes if there is nothing to hide.
pub(super) fn redact(config: &[u8]) -> Vec<u8> {
    versions(config).flat_map(|(line, redacted)| redacted.unwrap_or_else(|| line.into())).collect()
}

/// Takes the credentials out of the settings that git reads from the environment, where CI systems put their tokens.
pub(crate) fn redact_variables(variables: &mut Variables) {
    for (key, value) in take_git_settings(variables) {
        let name = key.rsplit('.').next().unwrap_or_default();
        if !is_secret_setting(&format!("{name}={value}")) {
            configure_git(variables, &without_url_logins(&key), &without_url_logins(&value));
        }
    }
}

/// `edited` with the credentials of `original`. `None` if a line is marked, but is not one that was shown.
pub(super) fn restore(edited: &[u8], original: &[u8]) -> Option<Vec<u8>> {
    let originals: HashMap<_, _> = versions(original).filter_map(|(line, redacted)| Some((redacted?, line))).collect();
    let mut restored = Vec::new();
    for line in logical_lines(edited) {
        match originals.get(line) {
            Some(original) if original.ends_with(b"\n") => restored.extend(*original),
            Some(original) => restored.extend([*original, b"\n"].concat()),
            None if String::from_utf8_lossy(line).contains(MARKER) => return None,
            None => restored.extend(line),
        }
    }
    Some(restored)
}

/// Each line, and what is shown in its place if that differs.
fn versions(config: &[u8]) -> impl Iterator<Item = (&[u8], Option<Vec<u8>>)> {
    let mut numbers = 1..;
    logical_lines(config).map(move |line| {
        let Some(kept) = without_credential(&String::from_utf8_lossy(line)) else { return (line, None) };
        let number = numbers.next().unwrap_or(0);
        (line, Some(format!("{kept} {MARKER} {number}\n").into_bytes()))
    })
}

/// Lines with their ends. Outside a comment, a backslash at a line's end joins the next line to it.
fn logical_lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let is_comment = matches!(rest.iter().find(|byte| !b" \t".contains(byte)), Some(b'#' | b';'));
        let mut length = 0;
        for physical in rest.split_inclusive(|byte| *byte == b'\n') {
            length += physical.len();
            let text = physical.strip_suffix(b"\r\n").or(physical.strip_suffix(b"\n")).unwrap_or(physical);
            let backslashes = text.iter().rev().take_while(|byte| **byte == b'\\').count();
            if is_comment || backslashes % 2 == 0 {
                break;
            }
        }
        rest.split_off(..length).filter(|line| !line.is_empty())
    })
}

/// What is left of a line that holds a credential, in a comment too. `None` if it holds none.
fn without_credential(line: &str) -> Option<String> {
    let line = line.replace("\\\r\n", "").replace("\\\n", "");
    let line = line.trim_end();
    // A setting may follow its section's header on the same line.
    let header_end = if line.trim_start().starts_with('[') { line.find(']').map_or(0, |at| at + 1) } else { 0 };
    let (header, setting) = line.split_at(header_end);
    let kept = without_url_logins(if is_secret_setting(setting) { header } else { line });
    (kept != line).then_some(kept)
}

fn is_secret_setting(setting: &str) -> bool {
    let Some((name, value)) = setting.split_once('=') else { return false };
    let name = name.trim_matches([' ', '\t', '#', ';']).to_ascii_lowercase();
    let value = value.trim_start_matches([' ', '\t', '"']).to_ascii_lowercase();
    match name.as_str() {
        "extraheader" => {
            let header = value.split(':').next().unwrap_or_default();
            header.contains("authorization") || header == "cookie" || is_credential(&header.replace('-', "_"))
        }
        // A shell function that prints the password.
        "helper" => value.contains("password="),
        _ => {
            !name.contains(' ')
                && ["token", "password", "pass", "secret", "apikey"].iter().any(|end| name.ends_with(end))
        }
    }
}

/// Over HTTP a token may stand as the user's name, so that goes too. Other URLs lose only a login with a password.
fn without_url_logins(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("://") {
        kept.extend([before, "://"]);
        let authority = after.split(['/', ' ', '\t', '"', '\'']).next().unwrap_or_default();
        let is_web = ["http", "https"].iter().any(|scheme| before.to_ascii_lowercase().ends_with(scheme));
        let login = authority.rsplit_once('@').map(|(login, _)| login).filter(|login| is_web || login.contains(':'));
        rest = &after[login.map_or(0, |login| login.len() + 1)..];
    }
    kept + rest
}
