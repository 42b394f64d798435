//! Translates a message by finding the format string that it was made from, as `ui/src/engine/translate.ts` does.

use std::collections::BTreeMap;

const DEEPEST: usize = 6;
const LONGEST_TEXT: usize = 20_000;

/// The most exact pattern comes first.
pub struct Catalog(Vec<Pattern>);

struct Pattern {
    original: Template,
    translation: Template,
}

/// There is one word more than there are holes. The unnamed holes are `#1`, `#2` and so on.
struct Template {
    words: Vec<String>,
    holes: Vec<String>,
}

impl Template {
    fn parse(text: &str) -> Self {
        let mut pieces = text.split('{');
        let (mut word, mut unnamed) = (pieces.next().unwrap_or_default().to_owned(), 0);
        let (mut words, mut holes) = (Vec::new(), Vec::new());
        for piece in pieces {
            let hole = piece.split_once('}').map(|(hole, after)| (hole.split(':').next().unwrap_or(hole), after));
            match hole.filter(|(name, _)| name.chars().all(|it| it.is_ascii_alphanumeric() || "#_".contains(it))) {
                Some((name, after)) => {
                    unnamed += usize::from(name.is_empty());
                    holes.push(if name.is_empty() { format!("#{unnamed}") } else { name.into() });
                    words.push(std::mem::replace(&mut word, after.into()));
                }
                None => word.extend(["{", piece]),
            }
        }
        words.push(word);
        Self { words, holes }
    }

    /// What is in each hole. Unless `lax`, only a hole at either end may hold whole sentences.
    fn fill<'a>(&self, text: &'a str, lax: bool) -> Option<Vec<&'a str>> {
        let (first, later) = self.words.split_first()?;
        let rest = text.strip_prefix(sought(first, later))?;
        let is_likely = later.iter().all(|word| rest.contains(word.trim_end()));
        is_likely.then(|| pieces(later, rest, first.is_empty(), lax))?
    }
}

/// A last hole may be empty, and the space before it is then gone.
fn sought<'a>(word: &'a str, later: &[String]) -> &'a str {
    if later == [""] { word.trim_end() } else { word }
}

/// `text` begins in the hole before the first of `words`.
fn pieces<'a>(words: &[String], text: &'a str, opens: bool, lax: bool) -> Option<Vec<&'a str>> {
    let starts_sentence = |after: &str| after.starts_with(|it: char| it.is_ascii_uppercase());
    let fits = |piece: &str| opens || lax || !piece.contains('\n') && !piece.split(". ").skip(1).any(starts_sentence);
    match words {
        [] => text.is_empty().then(Vec::new),
        [last] if last.is_empty() => Some(vec![text.trim_start()]),
        [last] => text.strip_suffix(last.as_str()).filter(|piece| fits(piece)).map(|piece| vec![piece]),
        // With only a space between the last two holes, the first holds one word.
        [space, last] if space == " " && last.is_empty() => {
            let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
            Some(vec![word, rest])
        }
        [word, later @ ..] => {
            let mut places = text.match_indices(sought(word, later)).take_while(|(place, _)| fits(&text[..*place]));
            places.find_map(|(place, word)| {
                Some([vec![&text[..place]], pieces(later, &text[place + word.len()..], false, lax)?].concat())
            })
        }
    }
}

impl Catalog {
    /// Each file maps format strings to their translations, or to `null`.
    pub fn new(files: &[&str]) -> Self {
        let read = |file: &&str| serde_json::from_str::<BTreeMap<String, serde_json::Value>>(file).unwrap_or_default();
        let patterns = files.iter().flat_map(read).filter_map(|(original, translation)| {
            Some(Pattern { original: Template::parse(&original), translation: Template::parse(translation.as_str()?) })
        });
        let mut patterns: Vec<_> = patterns.collect();
        patterns.sort_by_key(|it| std::cmp::Reverse(it.original.words.iter().map(String::len).sum::<usize>()));
        Self(patterns)
    }

    /// What it does not know stays as it is.
    pub fn translate(&self, text: &str) -> String {
        self.within(text, 0)
    }

    fn within(&self, text: &str, depth: usize) -> String {
        let bare = text.trim();
        if bare.is_empty() || depth > DEEPEST || text.len() > LONGEST_TEXT {
            return text.into();
        }
        let known = self.whole(bare, depth, false).or_else(|| self.sentence_by_sentence(bare, depth));
        match known.or_else(|| self.whole(bare, depth, true)) {
            Some(known) => text.replacen(bare, &known, 1),
            None if !bare.contains('\n') => text.into(),
            None => {
                // A line that starts in lower case is a program's output, though it may look like a phrase.
                let is_ours = |line: &str| line.starts_with(|it: char| it.is_ascii_uppercase() || it == '-');
                let line = |line: &str| if is_ours(line) { self.within(line, depth + 1) } else { line.into() };
                text.split_inclusive('\n').map(line).collect()
            }
        }
    }

    fn whole(&self, text: &str, depth: usize, lax: bool) -> Option<String> {
        let (Pattern { original, translation }, pieces) =
            self.0.iter().find_map(|pattern| Some((pattern, pattern.original.fill(text, lax)?)))?;
        let mut whole = translation.words[0].clone();
        for (hole, word) in translation.holes.iter().zip(&translation.words[1..]) {
            let place = original.holes.iter().position(|name| name == hole)?;
            // What stands in quotes is a name, whatever it says.
            match original.words[place].ends_with(['`', '"', '\'', '“']) {
                true => whole += pieces[place],
                false => whole += &self.within(pieces[place], depth + 1),
            }
            whole += word;
        }
        Some(whole)
    }

    fn sentence_by_sentence(&self, text: &str, depth: usize) -> Option<String> {
        let ends = text.match_indices(' ').filter(|(place, _)| text[..*place].ends_with(['.', '?']));
        ends.take(DEEPEST).find_map(|(place, _)| {
            Some(self.whole(&text[..place], depth, false)? + &self.within(&text[place + 1..], depth + 1))
        })
    }
}
