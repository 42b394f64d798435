//! Ranks tools by a query, and lists them for a model.

use std::cmp::Reverse;

use super::{Listing, schema, shorten};

const MOST_WITH_SCHEMA: usize = 5;
const MOST_BY_NAME: usize = 40;
const ROOM_FOR_SCHEMAS: usize = 16_000;
const EXACT_NAME: u32 = u32::MAX;

/// The best matches with their schemas, and then the next best by name.
pub fn list_matches(listings: &[Listing], query: &str) -> String {
    let query_words = words(query);
    let mut ranked: Vec<_> = listings.iter().map(|listing| (score(listing, query, &query_words), listing)).collect();
    ranked.sort_by_key(|(score, listing)| (Reverse(*score), listing.tool.name().len()));
    let with_schema = match ranked.first() {
        Some((EXACT_NAME, _)) => 1,
        _ => ranked.iter().take(MOST_WITH_SCHEMA).take_while(|(score, _)| *score > 0).count(),
    };
    let (best, others) = ranked.split_at(with_schema);
    let mut list = String::new();
    for (_, Listing { tool, description, .. }) in best {
        let schema = schema::fit(tool.spec().parameters, ROOM_FOR_SCHEMAS / best.len());
        list += &format!("{}\n{}\n{schema}\n\n", tool.name(), shorten(description, 1200));
    }
    list += &format!("{} other tools. Search for a name to get its arguments.", others.len());
    for (_, Listing { tool, description, .. }) in others.iter().take(MOST_BY_NAME) {
        list += &format!("\n{}: {}", tool.name(), shorten(description.lines().next().unwrap_or_default(), 80));
    }
    list
}

fn score(Listing { own_name, description, tool }: &Listing, query: &str, query_words: &[String]) -> u32 {
    if tool.name() == query || own_name == query {
        return EXACT_NAME;
    }
    let name = words(tool.name());
    let description = words(description);
    let has = |words: &[String], wanted: &String| {
        words.iter().any(|word| word == wanted || (wanted.len() > 3 && word.contains(wanted)))
    };
    query_words.iter().map(|wanted| 3 * u32::from(has(&name, wanted)) + u32::from(has(&description, wanted))).sum()
}

/// In lower case, split inside camelCase too, and without a plural's ending.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in text.chars() {
        if previous.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    let singular = words.map(|word| word.strip_suffix('s').unwrap_or(word));
    singular.filter(|word| word.len() > 1).map(String::from).collect()
}
