//! Turns text into terms: English stems, the parts of identifiers, and for scripts without spaces
//! each character and each pair.

use std::{borrow::Cow, cell::RefCell};

use frostem::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark, is_nfkc};

const LONGEST_WORD: usize = 64;
const MOST_REMEMBERED: usize = 200_000;
const STOP_WORDS: &str = "a about after again against all also although am among an and any anyone anything are as at \
    be because been before being between both but by can cannot could did do does doing each else even ever few for \
    from further had has have having he her here him his how however i if in into is it its just may me might more \
    most much must my no nor not now of on once only or other our over please s same shall she should since so some \
    still such t than that the their them then there these they this those through thus to too under until upon us \
    very via was we were what when where whether which while who whom why will with within without would yet you your";

thread_local! {
    /// Stemming is the slow part, and words repeat.
    static KNOWN: RefCell<FxHashMap<Box<str>, Box<str>>> = RefCell::default();
}

/// The terms, each followed by a space.
pub fn terms(text: &str) -> String {
    let text: Cow<str> =
        if text.is_ascii() || is_nfkc(text) { text.into() } else { text.nfkc().collect::<String>().into() };
    let mut terms = String::with_capacity(text.len() + 1);
    KNOWN.with_borrow_mut(|known| {
        if known.len() > MOST_REMEMBERED {
            known.clear();
        }
        let mut rest = &*text;
        while let Some(start) = rest.find(char::is_alphanumeric) {
            let is_run = rest[start..].starts_with(is_unspaced);
            let belongs = |letter: char| match letter.is_ascii() {
                true => !is_run && (letter.is_ascii_alphanumeric() || letter == '_'),
                false => is_unspaced(letter) == is_run && (letter.is_alphanumeric() || is_combining_mark(letter)),
            };
            let word;
            (word, rest) =
                rest[start..].split_at(rest[start..].find(|letter| !belongs(letter)).unwrap_or(rest.len() - start));
            if is_run {
                push_grams(word, &mut terms);
            } else if let Some(found) = known.get(word) {
                terms.push_str(found);
            } else if word.len() <= LONGEST_WORD {
                terms.push_str(known.entry(word.into()).or_insert(of_word(word).into()));
            }
        }
    });
    terms
}

/// Thai, kana, Han and Hangul.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{e7f}' | '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{323af}')
}

fn push_grams(run: &str, terms: &mut String) {
    let mut before = None;
    for character in run.chars() {
        terms.extend([character, ' ']);
        if let Some(before) = before.replace(character) {
            terms.extend([before, character, ' ']);
        }
    }
}

/// `parseRetryHeader` gives its three words, and itself.
fn of_word(word: &str) -> String {
    let mut words: Vec<_> = word.split('_').flat_map(humps).map(str::to_lowercase).collect();
    if words.len() > 1 {
        words.push(words.concat());
    }
    let stemmer = Stemmer::new(Algorithm::English);
    let mut terms = String::new();
    for word in words.iter().filter(|word| !STOP_WORDS.split(' ').any(|stop| stop == *word)) {
        let is_latin = word.starts_with(|letter| letter < '\u{250}');
        let plain: String = word.nfd().filter(|letter| !(is_latin && is_combining_mark(*letter))).nfc().collect();
        terms.extend([&*stemmer.stem(&plain), " "]);
    }
    terms
}

fn humps(word: &str) -> Vec<&str> {
    let letters: Vec<_> = word.char_indices().collect();
    let mut starts = vec![0];
    for (position, pair) in letters.windows(2).enumerate() {
        // The `S` of `HTTPServer`, but not the `L` of `URLs`.
        let opens_word = letters.iter().skip(position + 2).take(2).filter(|pair| pair.1.is_lowercase()).count() == 2;
        if pair[1].1.is_uppercase() && (pair[0].1.is_lowercase() || opens_word) {
            starts.push(pair[1].0);
        }
    }
    starts.push(word.len());
    starts.windows(2).map(|span| &word[span[0]..span[1]]).filter(|part| !part.is_empty()).collect()
}
