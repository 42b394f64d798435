//! Shortens text that is masked later. Part of a token is not recognised, so a cut never splits a word.

/// How much of a word a cut may take away. What is longer is data, and is cut anywhere.
const LONGEST_WORD: usize = 1000;

/// The start of a text, in at most `longest` bytes.
pub fn head(text: &str, longest: usize) -> &str {
    let (kept, rest) = text.split_at(text.floor_char_boundary(longest));
    let whole_words = kept.trim_end_matches(is_in_word);
    let splits_word = rest.starts_with(is_in_word) && kept.len() - whole_words.len() <= LONGEST_WORD;
    if splits_word { whole_words } else { kept }
}

/// The end of a text, in at most `longest` bytes.
pub fn tail(text: &str, longest: usize) -> &str {
    let (rest, kept) = text.split_at(text.ceil_char_boundary(text.len().saturating_sub(longest)));
    let whole_words = kept.trim_start_matches(is_in_word);
    let splits_word = rest.ends_with(is_in_word) && kept.len() - whole_words.len() <= LONGEST_WORD;
    if splits_word { whole_words } else { kept }
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_graphic() && !matches!(character, '"' | '\'' | ',')
}
