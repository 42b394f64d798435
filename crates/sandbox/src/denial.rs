//! Tells from a failed command's output whether the sandbox may have been the cause.

use crate::Exit;

/// Lower-case words that programs print, and the boundary that they point to.
const SIGNS: &[(&[&str], &str)] = &[
    (
        &["tiller refused", "connect tunnel failed", "tunnel connection failed", "403 from proxy"],
        "Tiller's proxy did not let a connection through.",
    ),
    (
        &["could not write config file", "unable to write upstream branch", ".git/hooks", ".git/config"],
        "Git's hooks and config are read-only here; `git -c key=value` sets a value for one command.",
    ),
    (
        &["read-only file system", "erofs"],
        "Only the workspace and the temporary folder can be written, and in plan mode only the latter.",
    ),
    (&["device or resource busy", "ebusy"], "A repository's `.git` and secret paths cannot be moved or removed."),
    (
        &["network is unreachable", "enetunreach", "could not resolve host", "failure in name resolution", "eai_again"],
        "The network is open only to programs that use HTTP_PROXY and HTTPS_PROXY.",
    ),
    (
        &[
            "docker daemon",
            "authentication agent",
            "failed to sign",
            "connect to bus",
            "open display",
            "no new privileges",
        ],
        "The host's services, sockets and keys are out of reach.",
    ),
    (
        &["operation not permitted", "eperm", "permission denied", "eacces"],
        "Secret files, Unix sockets and administrator's rights are withheld.",
    ),
];

const LONGEST_QUOTE: usize = 200;

/// Advice for the model when a confined command's failure looks like a denial. It is a guess from
/// text that anyone can print, so it must never start a retry by itself.
pub fn explain_denial(exit: Exit, output: &str) -> Option<String> {
    exit.code.filter(|code| *code != 0)?;
    let lower = output.to_ascii_lowercase();
    let (at, boundary) = SIGNS
        .iter()
        .find_map(|(words, boundary)| Some((words.iter().find_map(|word| find_word(&lower, word))?, boundary)))?;
    let start = output[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let mut line = output[start..].lines().next()?.trim();
    if line.len() > LONGEST_QUOTE {
        line = crate::ends::without_torn_end(&line[..line.floor_char_boundary(LONGEST_QUOTE)]);
    }
    Some(format!(
        "The sandbox may have blocked this: \"{line}\". {boundary} The command may be half done. \
         Prefer a way that stays inside; if there is none, call `shell` again with `unconfined` set \
         to your reason, and the person will be asked."
    ))
}

/// So that `eperm` is not found in `filePermissions`.
fn find_word(text: &str, word: &str) -> Option<usize> {
    let stands_alone = |at: &usize| {
        let joins = |letter: char| letter.is_ascii_alphabetic();
        !text[at + word.len()..].starts_with(joins) && (word.starts_with('.') || !text[..*at].ends_with(joins))
    };
    text.match_indices(word).map(|(at, _)| at).find(stands_alone)
}
