//! Ranks connectors' tools by a query, and lists them for a model.

use std::cmp::Reverse;

use tiller_connectors::{mcp::ListedTool, shorten};

use super::schema;

const MOST_WITH_SCHEMA: usize = 5;
const MOST_BY_NAME: usize = 40;
const ROOM_FOR_SCHEMAS: usize = 16_000;
const EXACT_NAME: u32 = u32::MAX;

/// The best matches with their schemas, and then the next best by name.
pub fn list_matches(tools: Vec<&ListedTool>, query: &str) -> String {
    let query_words = words(query);
    let mut ranked: Vec<_> = tools.into_iter().map(|tool| (score(tool, query.trim(), &query_words), tool)).collect();
    ranked.sort_by_key(|(score, tool)| (Reverse(*score), tool.name.len()));
    let with_schema = match ranked.first() {
        Some((EXACT_NAME, _)) => 1,
        _ => ranked.iter().take(MOST_WITH_SCHEMA).take_while(|(score, _)| *score > 0).count(),
    };
    let (best, others) = ranked.split_at(with_schema);
    let mut list = String::new();
    for (_, ListedTool { name, own }) in best {
        let schema = schema::fit(&own.schema, ROOM_FOR_SCHEMAS / best.len());
        list += &format!("{name}\n{}\n{schema}\n\n", shorten(&own.description, 1200));
    }
    list += &format!("{} other tools. Search for a name to get its arguments.", others.len());
    for (_, ListedTool { name, own }) in others.iter().take(MOST_BY_NAME) {
        list += &format!("\n{name}: {}", shorten(own.description.lines().next().unwrap_or_default(), 80));
    }
    list
}

fn score(tool: &ListedTool, query: &str, query_words: &[String]) -> u32 {
    if tool.name == query || tool.own.name == query {
        return EXACT_NAME;
    }
    let name = words(&tool.name);
    let description = words(&tool.own.description);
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
