//! BM25 over several layers at once, read from the postings: tantivy's own scorer has a fixed `k1`.

use std::{cmp::Reverse, collections::BinaryHeap};

use tantivy::{Term, fieldnorm::FieldNormReader, postings::TermInfo, schema::IndexRecordOption};

use super::{
    Class, Index, Stored,
    layer::{Segment, TEXTS},
    terms::{is_unspaced, terms},
};
use crate::entry::one_line;

const K1: f32 = 1.5;
const B: f32 = 0.75;
/// Each field is scored by itself, and the scores add up.
const FIELD_WEIGHTS: [f32; 3] = [1.0, 0.6, 0.5];
/// The index counts as having at least this many documents, since in a handful of notes every word would seem common.
const FEWEST_DOCS: f32 = 20.0;
const MOST_TERMS: usize = 256;
const SNIPPET: usize = 200;
/// Words that say what to do, and not what the task is about.
const TASK_WORDS: &str = "add answer change check code create do explain file find fix get give go good hello help hi \
    implement know let like look make need new ok read run say see show tell thanks thing think try update use want work write";

/// Plain text: nothing in it is syntax.
pub struct Query {
    /// The query's terms, each with its weight. After a search: those that were found, rarest first.
    terms: Vec<(String, f32)>,
}

pub struct Ranked {
    /// One mention of a word that no other document has scores about 0.4, in an index of any size.
    pub score: f32,
    pub stored: Stored,
}

impl Query {
    pub fn new(text: &str) -> Self {
        Self::weighted(text, [1.0, 0.3])
    }

    /// A query that tells whether a note is relevant at all. One shared character is no evidence of that.
    pub fn of_task(text: &str) -> Self {
        let mut query = Self::weighted(text, [0.1, 0.8]);
        let common = terms(TASK_WORDS);
        query.terms.retain(|(term, _)| !common.split(' ').any(|word| word == term));
        query
    }

    fn weighted(text: &str, grams: [f32; 2]) -> Self {
        let mut found: Vec<(String, f32)> = Vec::new();
        for term in terms(text).split_terminator(' ') {
            if found.len() < MOST_TERMS && !found.iter().any(|(known, _)| known == term) {
                let weight =
                    if term.starts_with(is_unspaced) { grams[usize::from(term.chars().count() > 1)] } else { 1.0 };
                found.push((term.into(), weight));
            }
        }
        Self { terms: found }
    }

    pub(crate) fn weight(&self) -> f32 {
        self.terms.iter().map(|(_, weight)| weight).sum()
    }

    /// The best documents of these classes, best first.
    pub fn search(&mut self, indexes: &[&Index], classes: Class, limit: usize) -> Vec<Ranked> {
        let segments: Vec<_> = indexes.iter().flat_map(|index| index.segments()).collect();
        let count = segments.iter().map(|segment| segment.keys.len()).sum::<usize>() as f32;
        let rarity = |docs: f32| (1.0 + (count.max(FEWEST_DOCS) - docs + 0.5) / (docs + 0.5)).ln();
        let mut scores: Vec<_> = segments.iter().map(|segment| vec![0.0_f32; segment.keys.len()]).collect();
        let mut frequencies = vec![0; self.terms.len()];
        for (position, field) in TEXTS.into_iter().enumerate() {
            let length =
                segments.iter().map(|segment| segment.texts[position].postings.total_num_tokens()).sum::<u64>() as f32;
            let average = (length / count).max(1.0);
            let damping: [f32; 256] = std::array::from_fn(|id| {
                K1 * (1.0 - B + B * FieldNormReader::id_to_fieldnorm(id as u8) as f32 / average)
            });
            for ((text, weight), frequency) in self.terms.iter().zip(&mut frequencies) {
                let term = Term::from_field_text(field, text);
                let lists: Vec<_> = segments
                    .iter()
                    .map(|segment| segment.texts[position].postings.get_term_info(&term).ok()?)
                    .collect();
                let docs: u32 = lists.iter().flatten().map(|list| list.doc_freq).sum();
                *frequency += docs;
                let weight = weight * FIELD_WEIGHTS[position] * rarity(docs as f32) / rarity(1.0);
                for ((segment, list), scores) in segments.iter().zip(&lists).zip(&mut scores) {
                    if let Some(list) = list {
                        add(segment, position, list, weight, &damping, scores);
                    }
                }
            }
        }
        let mut found: Vec<_> = self.terms.drain(..).zip(frequencies).filter(|(_, docs)| *docs > 0).collect();
        found.sort_by_key(|(_, docs)| *docs);
        self.terms = found.into_iter().map(|(term, _)| term).collect();
        best(&segments, &scores, classes, limit)
    }

    /// The passage around the rarest word that it has.
    pub fn snippet(&self, body: &str) -> String {
        let lower = body.to_lowercase();
        let position = self.terms.iter().find_map(|(term, _)| locate(&lower, term)).unwrap_or(0);
        let position = body.floor_char_boundary(position);
        let earliest = body.floor_char_boundary(position.saturating_sub(SNIPPET / 4));
        let lead = &body[earliest..position];
        match lead.rfind('\n') {
            Some(line) => one_line(&body[earliest + line..], SNIPPET),
            None if earliest == 0 => one_line(body, SNIPPET),
            None => format!("…{}", one_line(&body[earliest + lead.find(' ').unwrap_or(0)..], SNIPPET)),
        }
    }

    /// Up to four of the words by which a text matched, as they are written there.
    pub(crate) fn words(&self, text: &str) -> Vec<String> {
        let lower = text.to_lowercase();
        let word = |term: &String| match locate(&lower, term)? {
            _ if term.starts_with(is_unspaced) => Some(term.clone()),
            position => lower[position..]
                .split(|letter: char| !letter.is_alphanumeric() || is_unspaced(letter))
                .next()
                .map(String::from),
        };
        self.terms.iter().filter(|(_, weight)| *weight > 0.5).filter_map(|(term, _)| word(term)).take(4).collect()
    }
}

/// A stem is the start of its word, but for an ending such as that of `retri`.
fn locate(lower: &str, term: &str) -> Option<usize> {
    lower.find(term.strip_suffix(['i', 'e']).filter(|start| start.len() > 3).unwrap_or(term))
}

fn add(segment: &Segment, field: usize, list: &TermInfo, weight: f32, damping: &[f32; 256], scores: &mut [f32]) {
    let text = &segment.texts[field];
    let Ok(mut block) = text.postings.read_block_postings_from_terminfo(list, IndexRecordOption::WithFreqs) else {
        return;
    };
    while !block.docs().is_empty() {
        for (doc, times) in block.docs().iter().zip(block.freqs()) {
            let doc = *doc as usize;
            let times = *times as f32;
            scores[doc] += weight * times / (times + damping[usize::from(text.lengths[doc])]);
        }
        block.advance();
    }
}

/// Ties go by key, so that the order does not depend on how the index was built.
fn best(segments: &[&Segment], scores: &[Vec<f32>], classes: Class, limit: usize) -> Vec<Ranked> {
    let mut kept = BinaryHeap::new();
    let mut floor = f32::MIN_POSITIVE;
    for (position, (segment, scores)) in segments.iter().zip(scores).enumerate() {
        for (doc, score) in scores.iter().enumerate() {
            if *score >= floor && segment.classes[doc] & classes != 0 {
                // The bits of positive floats sort as the floats do.
                kept.push(Reverse((score.to_bits(), segment.keys[doc], position, doc)));
                if kept.len() > limit {
                    floor = kept.pop().map_or(floor, |Reverse((bits, ..))| f32::from_bits(bits));
                }
            }
        }
    }
    let ranked = |Reverse((bits, _, position, doc)): Reverse<(u32, u64, usize, usize)>| {
        Some(Ranked { score: f32::from_bits(bits), stored: segments[position].stored(doc as u32)? })
    };
    kept.into_sorted_vec().into_iter().filter_map(ranked).collect()
}
