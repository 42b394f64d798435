//! Recognises the secrets that another process has found, in a file that may be gone by now.
//!
//! No secret is stored. A fingerprint is its salted hash, and where in it its longest word lies, so that only words of
//! that length have to be tried.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::Write,
    path::PathBuf,
    sync::OnceLock,
};

use parking_lot::RwLock;

use crate::{
    detect::{Span, runs},
    salt::Salt,
};

/// How many are read, newest first.
const MOST: usize = 10_000;

type Hash = u128;

#[derive(Default)]
pub struct Fingerprints {
    file: Option<PathBuf>,
    known: OnceLock<RwLock<Known>>,
}

#[derive(Default)]
struct Known {
    /// The secrets' shapes, by the length of the longest word: how far into a secret that word starts, and how long the
    /// secret is.
    shapes: HashMap<usize, HashSet<(usize, usize)>>,
    hashes: HashSet<Hash>,
}

impl Fingerprints {
    pub fn kept_in(file: PathBuf) -> Self {
        Self { file: Some(file), known: OnceLock::new() }
    }

    /// Stores a secret's fingerprint. If the file cannot be written, the secret is still masked for as long as this
    /// process lives.
    pub fn add(&self, secret: &str, salt: &Salt) {
        let (Some(file), Some(word)) = (&self.file, words(secret).max_by_key(Span::len)) else { return };
        let hash = hash(secret, salt);
        if self.known().write().insert(word.len(), word.start, secret.len(), hash) {
            let line = format!("{} {} {} {hash:x}\n", word.len(), word.start, secret.len());
            File::options()
                .append(true)
                .create(true)
                .open(file)
                .and_then(|mut file| file.write_all(line.as_bytes()))
                .ok();
        }
    }

    pub fn find(&self, text: &str, salt: &Salt) -> Vec<Span> {
        let known = self.known().read();
        let mut spans = Vec::new();
        for word in words(text).take_while(|_| !known.hashes.is_empty()) {
            for (offset, length) in known.shapes.get(&word.len()).into_iter().flatten() {
                let span = word.start.checked_sub(*offset).map(|start| start..start + length);
                let is_secret =
                    |span: &Span| text.get(span.clone()).is_some_and(|value| known.hashes.contains(&hash(value, salt)));
                spans.extend(span.filter(is_secret));
            }
        }
        spans
    }

    fn known(&self) -> &RwLock<Known> {
        self.known.get_or_init(|| {
            let text = self.file.as_ref().and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
            let mut known = Known::default();
            for (word, offset, length, hash) in text.lines().rev().take(MOST).filter_map(parse) {
                known.insert(word, offset, length, hash);
            }
            RwLock::new(known)
        })
    }
}

impl Known {
    /// Adds a fingerprint, and tells whether it is new.
    fn insert(&mut self, word: usize, offset: usize, length: usize, hash: Hash) -> bool {
        self.shapes.entry(word).or_default().insert((offset, length));
        self.hashes.insert(hash)
    }
}

fn parse(line: &str) -> Option<(usize, usize, usize, Hash)> {
    let mut fields = line.split(' ');
    let mut number = || fields.next()?.parse::<u32>().ok().map(|number| number as usize);
    Some((number()?, number()?, number()?, Hash::from_str_radix(fields.next()?, 16).ok()?))
}

fn words(text: &str) -> impl Iterator<Item = Span> {
    runs(text, |byte| byte.is_ascii_alphanumeric())
}

fn hash(value: &str, salt: &Salt) -> Hash {
    salt.hash(value).as_bytes().first_chunk().copied().map_or(0, Hash::from_le_bytes)
}
