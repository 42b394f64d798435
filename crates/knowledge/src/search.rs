//! Searches a library and the memories beside it: by words, then by meaning, then along links.

use rustc_hash::FxHashMap;
use tiller_protocol::{GivenReason, KnowledgeHit, Memory};

use crate::{
    entry::{Entry, file_name, is_reserved},
    index::{ANY, Class, Index, Query, key},
    library::{DEPRECATED, Library, NOTE, Page},
};

const MOST_FOUND: usize = 1_000;
/// Links are followed from this many of the best hits, which pass on this much of their score.
const LEADERS: usize = 3;
const LINK_SHARE: f32 = 0.3;
const MOST_RELEVANT: usize = 12;
/// A note with less than this share of the best score is padding.
const LEAST_SHARE: f32 = 0.35;

/// The index of the memories that a model may see. It never reaches the disk.
#[derive(Default)]
pub struct Memories(Index);

impl Memories {
    pub fn sync(&mut self, memories: &[Memory]) {
        let stamp = |memory: &Memory| u64::from(memory.revision) << 1 | u64::from(memory.stale.is_some());
        let wanted: FxHashMap<_, _> =
            memories.iter().map(|memory| (key(&memory.path()), (memory, stamp(memory)))).collect();
        self.0.sync(&wanted, None, |memory, stamp| Some(Page::of_memory(memory).into_doc(stamp)));
    }
}

impl Page {
    pub fn of_memory(memory: &Memory) -> Self {
        Self { entry: Entry::of_memory(memory), body: memory.content.clone() }
    }
}

pub struct Search<'a> {
    pub library: &'a Library,
    pub memories: &'a Memories,
    /// Paths that are close in meaning, each with a score from 0 to 1.
    pub similar: &'a [(String, f32)],
}

pub struct Found {
    pub page: Page,
    pub score: f32,
    /// Unless it was found by the query itself.
    pub reason: Option<GivenReason>,
}

impl Search<'_> {
    /// A person finds deprecated knowledge too.
    pub fn hits(&self, text: &str, limit: usize, for_model: bool) -> Vec<KnowledgeHit> {
        let mut query = Query::new(text);
        let mut found = self.find(&mut query, if for_model { !DEPRECATED } else { ANY }, limit.min(MOST_FOUND), 0.0);
        found.retain(|hit| !for_model || self.library.may_give(&hit.page));
        // More secrets may be known now than when a page was indexed.
        let snippet = |text: &str| query.snippet(&self.library.location.masker.mask(text));
        let hit = |Found { page: Page { entry, body }, score, .. }| KnowledgeHit {
            snippet: snippet(if body.trim().is_empty() { &entry.description } else { &body }),
            status: entry.standing(),
            path: entry.path,
            title: entry.title,
            r#type: entry.kind,
            score,
        };
        found.into_iter().map(hit).collect()
    }

    /// The notes that bear on a task, and no others. A long task must share more words with them.
    pub fn relevant(&self, query: &mut Query) -> Vec<Found> {
        let least = (0.18 * query.weight().sqrt()).max(0.22);
        let mut found = self.find(query, NOTE, MOST_RELEVANT, least);
        let best = found.first().map_or(0.0, |hit| hit.score);
        found.retain(|hit| {
            (hit.reason.is_some() || hit.score >= best * LEAST_SHARE) && self.library.may_give(&hit.page)
        });
        found
    }

    /// The notes that name a file, or whose globs or sources cover it. Sharing a word with its path is not enough.
    pub fn about(&self, file: &str) -> Vec<Found> {
        let files = [file.to_owned()];
        let ranked = Query::new(file).search(&[&self.library.index, &self.memories.0], NOTE, 2 * MOST_RELEVANT);
        let names_it =
            |page: &Page| page.body.contains(file) || page.entry.first_match(&self.library.location, &files).is_some();
        let found = ranked.into_iter().filter_map(|ranked| {
            let page = Page::of(ranked.stored).filter(|page| names_it(page) && self.library.may_give(page))?;
            Some(Found { page, score: ranked.score, reason: Some(GivenReason::Touched { file: file.into() }) })
        });
        found.take(LEADERS).collect()
    }

    fn find(&self, query: &mut Query, classes: Class, limit: usize, least: f32) -> Vec<Found> {
        let ranked = query.search(&[&self.library.index, &self.memories.0], classes, limit);
        let of = |stored, score, reason| Some(Found { page: Page::of(stored)?, score, reason });
        let mut found: Vec<_> = ranked
            .into_iter()
            .filter(|ranked| ranked.score >= least)
            .filter_map(|ranked| of(ranked.stored, ranked.score, None))
            .collect();
        let best = found.first().map_or(1.0, |hit| hit.score);
        let fetch = |path: &str, score, reason| of(self.library.index.get(key(path), classes)?, score, reason);
        for (path, closeness) in self.similar {
            match found.iter_mut().find(|hit| hit.page.entry.path == *path) {
                Some(both) => both.score += best * closeness,
                None => found.extend(fetch(path, best * closeness, None)),
            }
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));

        let leaders = found.iter().take(LEADERS).filter(|hit| !is_reserved(file_name(&hit.page.entry.path)));
        let hops = leaders.flat_map(|hit| self.library.linked(&hit.page.entry).map(move |path| (path, hit)));
        let hops: Vec<_> =
            hops.take(limit).map(|(path, hit)| (path, hit.score * LINK_SHARE, hit.page.entry.path.clone())).collect();
        for (path, score, from) in hops {
            match found.iter_mut().find(|hit| hit.page.entry.path == path) {
                Some(known) => known.score = known.score.max(score),
                None => found.extend(fetch(&path, score, Some(GivenReason::Linked { from }))),
            }
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.truncate(limit);
        found
    }
}
