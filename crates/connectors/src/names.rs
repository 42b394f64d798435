//! Names that every provider takes for a tool: `[A-Za-z0-9_-]{1,64}`.

use std::collections::{HashMap, HashSet};

pub const LONGEST_NAME: usize = 64;
const HASH: usize = 6;

pub fn is_valid_name(name: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len()) && name.chars().all(is_allowed)
}

fn is_allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// A name for each `(wish, identity)`. A wish that is valid and unique is kept. Any other is cleaned,
/// and where that is not enough it ends in a hash of its identity, so the order changes nothing.
pub fn unique_names(wishes: &[(String, String)], longest: usize) -> Vec<String> {
    let clean = |wish: &str| match is_valid_name(wish, longest) {
        true => wish.to_owned(),
        false => wish.split(|letter| !is_allowed(letter)).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_"),
    };
    let cleaned: Vec<_> = wishes.iter().map(|(wish, _)| clean(wish)).collect();
    let as_wished = count(wishes.iter().map(|(wish, _)| wish));
    let as_cleaned = count(&cleaned);
    let mut taken: HashSet<String> = cleaned.iter().cloned().collect();
    let name = |((wish, identity), name): (&(String, String), &String)| {
        let rivals = if wish == name { as_wished[wish] } else { as_cleaned[name] };
        if rivals == 1 && is_valid_name(name, longest) {
            return name.clone();
        }
        let stem = &name[..name.len().min(longest - HASH - 1)];
        let mut hash = blake3::hash(identity.as_bytes());
        loop {
            let name = format!("{stem}_{}", &hash.to_hex()[..HASH]);
            if taken.insert(name.clone()) {
                return name;
            }
            hash = blake3::hash(hash.as_bytes());
        }
    };
    wishes.iter().zip(&cleaned).map(name).collect()
}

fn count<'a>(names: impl IntoIterator<Item = &'a String>) -> HashMap<&'a String, usize> {
    let mut counts = HashMap::new();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_unique_and_do_not_depend_on_order() {
        let long = "x".repeat(90);
        let mut wishes =
            ["doc.get", "doc/get", "doc_get", "find pet", "数据", &long].map(|wish| (wish.into(), wish.into()));
        let mut names = unique_names(&wishes, LONGEST_NAME);
        assert_eq!(names[2..4], ["doc_get", "find_pet"]);
        assert!(names.iter().all(|name| is_valid_name(name, LONGEST_NAME)));
        assert_eq!(names.iter().collect::<HashSet<_>>().len(), names.len());
        wishes.reverse();
        names.reverse();
        assert_eq!(unique_names(&wishes, LONGEST_NAME), names);
    }
}
