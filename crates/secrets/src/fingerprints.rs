//! Recognises the secrets that another process has found, in a file that may be gone by now.
//!
//! No secret is stored. A fingerprint is its salted hash, and where in it its longest word lies, so that only words of
//! that length have to be tried. A weak secret is hashed together with the text before it.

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
    known::{Sighting, ends_word},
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
    /// By the length of the longest word.
    shapes: HashMap<usize, HashSet<Shape>>,
    hashes: HashSet<Hash>,
}

/// The measures of a hashed text, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    word_length: usize,
    word_start: usize,
    length: usize,
    /// How much of its start is not the secret.
    context_length: usize,
}

impl Fingerprints {
    pub fn kept_in(file: PathBuf) -> Self {
        Self { file: Some(file), known: OnceLock::new() }
    }

    /// Stores a secret's fingerprint. If the file cannot be written, the secret is still masked for as long as this
    /// process lives.
    pub fn add(&self, secret: &Sighting, salt: &Salt) {
        let Some(file) = self.file.as_ref().filter(|_| secret.is_recognisable()) else { return };
        let text = [secret.context, secret.value].concat();
        let Some(word) = words(&text).max_by_key(Span::len) else { return };
        let (word_length, word_start) = (word.len(), word.start);
        let (length, context_length) = (text.len(), secret.context.len());
        let hash = hash(&text, salt);
        if self.known().write().insert(Shape { word_length, word_start, length, context_length }, hash) {
            let line = format!("{word_length} {word_start} {length} {hash:x} {context_length}\n");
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
            for shape in known.shapes.get(&word.len()).into_iter().flatten() {
                let Some((hashed, secret)) = shape.around(text, &word) else { continue };
                if known.hashes.contains(&hash(hashed, salt)) {
                    spans.push(secret);
                }
            }
        }
        spans
    }

    fn known(&self) -> &RwLock<Known> {
        self.known.get_or_init(|| {
            let text = self.file.as_ref().and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
            let mut known = Known::default();
            for (shape, hash) in text.lines().rev().take(MOST).filter_map(parse) {
                known.insert(shape, hash);
            }
            RwLock::new(known)
        })
    }
}

impl Shape {
    /// The text to hash if `word` is this shape's longest, and where the secret then is.
    fn around<'a>(&self, text: &'a str, word: &Span) -> Option<(&'a str, Span)> {
        let start = word.start.checked_sub(self.word_start)?;
        let hashed = text.get(start..start + self.length)?;
        let value = hashed.get(self.context_length..)?;
        let end = start + self.length;
        let secret = end - value.len()..end;
        (self.context_length == 0 || ends_word(text, &secret)).then_some((hashed, secret))
    }
}

impl Known {
    /// Adds a fingerprint, and tells whether it is new.
    fn insert(&mut self, shape: Shape, hash: Hash) -> bool {
        self.shapes.entry(shape.word_length).or_default().insert(shape);
        self.hashes.insert(hash)
    }
}

/// A line may end after its hash: it then has no context.
fn parse(line: &str) -> Option<(Shape, Hash)> {
    let fields: Vec<_> = line.split(' ').collect();
    let number = |index: usize| fields.get(index)?.parse::<u32>().ok().map(|number| number as usize);
    let shape = Shape {
        word_length: number(0)?,
        word_start: number(1)?,
        length: number(2)?,
        context_length: number(4).unwrap_or(0),
    };
    Some((shape, Hash::from_str_radix(fields.get(3)?, 16).ok()?))
}

fn words(text: &str) -> impl Iterator<Item = Span> {
    runs(text, |byte| byte.is_ascii_alphanumeric())
}

fn hash(value: &str, salt: &Salt) -> Hash {
    salt.hash(value).as_bytes().first_chunk().copied().map_or(0, Hash::from_le_bytes)
}
