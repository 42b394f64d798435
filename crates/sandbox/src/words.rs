//! Guesses which paths a command's line names, without parsing it. Good for a hint, and never for a permission.

use std::path::{Path, PathBuf};

/// The line's words, split at blanks, quotes and the shell's operators. Options are left out, but not their values.
pub fn words_of(line: &str) -> impl Iterator<Item = &str> {
    let is_separator = |letter: char| letter.is_whitespace() || "\"'`;&|<>()=,".contains(letter);
    line.split(is_separator).filter(|word| !word.is_empty() && !word.starts_with('-'))
}

/// A word as a path, up to its first part with a wildcard or a variable. `$HOME` becomes `~`, for a policy to expand.
pub fn literal_path(word: &str) -> PathBuf {
    let word = word.replace("${HOME}", "~").replace("$HOME", "~");
    Path::new(&word).iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{', '$'])).collect()
}
