//! Embeddings, cached by content in one file for each model, so two models' vectors never meet.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use rustc_hash::FxHashMap;

use crate::{
    Library, Page,
    index::{Key, key},
    library::NOTE,
    location::version,
};

/// Past this many notes, the rest are found by their words alone.
const MOST_NOTES: usize = 5_000;
const LONGEST_TEXT: usize = 4_000;
/// Unrelated texts are rarely this close under common models.
const LEAST_COSINE: f32 = 0.55;
const MOST_SIMILAR: usize = 5;

pub struct Vectors {
    pub model: String,
    file: PathBuf,
    /// The vectors, each of length one, by the hash of their text.
    known: FxHashMap<Key, Vec<f32>>,
    /// Each note's path and the hash of its text, as of the last survey.
    notes: Vec<(String, Key)>,
}

impl Vectors {
    /// The file is a run of records: the hash, the count of numbers, and the numbers.
    pub fn open(cache: &Path, model: &str) -> Self {
        let file = cache.join(format!("vectors-{}", version(model)));
        let bytes = std::fs::read(&file).unwrap_or_default();
        let mut rest = bytes.as_slice();
        let records = std::iter::from_fn(|| {
            let (key, tail) = rest.split_first_chunk()?;
            let (count, tail) = tail.split_first_chunk()?;
            let numbers;
            (numbers, rest) = tail.split_at_checked(u32::from_le_bytes(*count) as usize * 4)?;
            Some((Key::from_le_bytes(*key), numbers.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()))
        });
        let known = records.collect();
        if !rest.is_empty() {
            // A crash cut it off, and nothing could be appended after that.
            File::options()
                .write(true)
                .open(&file)
                .and_then(|opened| opened.set_len((bytes.len() - rest.len()) as u64))
                .ok();
        }
        Self { model: model.into(), file, known, notes: Vec::new() }
    }

    /// Takes note of the library as it is, and gives the texts that have no vector yet.
    pub fn survey(&mut self, library: &Library) -> Vec<String> {
        let pages = library.index.all(NOTE).take(MOST_NOTES).filter_map(Page::of);
        let mut missing = Vec::new();
        self.notes.clear();
        for page in pages {
            let text = Self::text(&format!("{}\n{}\n{}", page.entry.title, page.entry.description, page.body));
            let key = key(&text);
            if !self.known.contains_key(&key) && library.may_give(&page) {
                missing.push(text);
            }
            self.notes.push((page.entry.path, key));
        }
        missing
    }

    /// As much of a text as is embedded.
    pub fn text(whole: &str) -> String {
        tiller_secrets::cut::head(whole, LONGEST_TEXT).trim().into()
    }

    pub fn has(&self, text: &str) -> bool {
        self.known.contains_key(&key(text))
    }

    pub fn add(&mut self, texts: &[String], vectors: Vec<Vec<f32>>) -> std::io::Result<()> {
        let mut bytes = Vec::new();
        for (text, mut vector) in texts.iter().zip(vectors) {
            let length = dot(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
            for number in vector.iter_mut() {
                *number /= length;
            }
            bytes.extend(key(text).to_le_bytes());
            bytes.extend((vector.len() as u32).to_le_bytes());
            bytes.extend(vector.iter().flat_map(|number| number.to_le_bytes()));
            self.known.insert(key(text), vector);
        }
        std::fs::create_dir_all(self.file.parent().unwrap_or(&self.file))?;
        File::options().create(true).append(true).open(&self.file)?.write_all(&bytes)
    }

    /// The notes that are close to a text, each with its cosine. Empty until the text has a vector.
    pub fn similar(&self, text: &str) -> Vec<(String, f32)> {
        let Some(query) = self.known.get(&key(text)) else { return Vec::new() };
        let cosine =
            |key| self.known.get(key).filter(|vector| vector.len() == query.len()).map(|vector| dot(vector, query));
        let close = self
            .notes
            .iter()
            .filter_map(|(path, key)| Some((path, cosine(key).filter(|similarity| *similarity >= LEAST_COSINE)?)));
        let mut close: Vec<_> = close.collect();
        close.sort_by(|a, b| b.1.total_cmp(&a.1));
        close.into_iter().take(MOST_SIMILAR).map(|(path, cosine)| (path.clone(), cosine)).collect()
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
