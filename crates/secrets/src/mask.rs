//! Puts masks in the place of secrets, and the secrets back when a model saves a file.
//!
//! A mask is `[redacted:` and twelve hexadecimal digits and `]`. One secret always has the same mask.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use serde_json::Value;

use crate::{
    REDACTED, Secrets,
    detect::{self, Span, is_secret_file},
    known::Sighting,
};

const OPENING: &str = "[redacted:";
const DIGITS: usize = 12;
/// Secrets are remembered only from this much of a text, since each stays in memory.
const LONGEST_LEARNED: usize = 1 << 20;

/// Masks text for one session, which may have been allowed to see some secrets.
#[derive(Clone)]
pub struct Masker {
    secrets: Arc<Secrets>,
    revealed: Arc<HashSet<String>>,
}

/// A file as a model sees it.
pub struct MaskedFile {
    pub text: String,
    /// What each mask in `text` stands for. A mask that the file itself holds stands for itself.
    originals: HashMap<String, String>,
    is_secret_file: bool,
}

/// A mask whose secret cannot be put back.
#[derive(Debug, PartialEq)]
pub struct UnknownMask(pub String);

impl Masker {
    pub fn new(secrets: Arc<Secrets>) -> Self {
        Self { secrets, revealed: Arc::default() }
    }

    /// Leaves the secrets of this file unmasked, wherever they occur. Tiller's own keys stay masked.
    pub fn reveal(&mut self, path: &Path, text: &str) {
        let mut spans = detect::in_file(path, text);
        spans.extend(self.secrets.found.read().find(text));
        spans.extend(self.secrets.fingerprints.find(text, &self.secrets.salt));
        Arc::make_mut(&mut self.revealed).extend(spans.into_iter().map(|span| text[span].to_owned()));
    }

    /// From now on, the secrets in this file are masked in any text.
    pub fn learn_file(&self, path: &Path, text: &str) {
        if is_secret_file(path) {
            self.learn(text, detect::in_file(path, text));
        }
    }

    /// From now on, the secrets in a person's message are masked in any text.
    pub fn learn_message(&self, text: &str) {
        self.learn(text, detect::in_text(text));
    }

    fn learn(&self, text: &str, mut spans: Vec<Span>) {
        spans.retain(|span| span.end <= LONGEST_LEARNED && !is_masked(text, span));
        for secret in Sighting::all_in(text, spans) {
            self.secrets.fingerprints.add(&secret, &self.secrets.salt);
            self.secrets.found.write().add(&secret);
        }
    }

    /// Masks the secrets that are known, and whatever has the shape of one.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_spans(text, detect::in_text(text))
    }

    /// Masks only the secrets that are known. It is for a model's own words, whose examples are no secrets.
    pub fn mask_known<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_spans(text, Vec::new())
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    /// Masks every string, but not a provider's `opaque` data, which must stay as it is.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask_embedded_json(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                for (_, field) in fields.iter_mut().filter(|(name, _)| *name != "opaque") {
                    self.mask_json(field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Masks text that may be JSON, such as a call's arguments, where escapes hide the lines of a file.
    pub fn mask_embedded_json(&self, text: &mut String) {
        if let Some(inner) = text.starts_with('{').then(|| serde_json::from_str::<Value>(text).ok()).flatten() {
            let mut masked = inner.clone();
            self.mask_json(&mut masked);
            if masked != inner {
                *text = masked.to_string();
            }
        }
        self.mask_in_place(text);
    }

    pub fn mask_file(&self, path: &Path, text: &str) -> MaskedFile {
        let own = masks(text).map(|span| (text[span.clone()].to_owned(), text[span].to_owned()));
        let mut originals: HashMap<_, _> = own.collect();
        let spans = self.hidden(text, detect::in_file(path, text));
        let masked = replace(text, spans, |secret| {
            let mask = self.mask_of(secret);
            originals.insert(mask.clone(), secret.into());
            mask
        });
        MaskedFile { text: masked.into_owned(), originals, is_secret_file: is_secret_file(path) }
    }

    /// Turns the masks in `new`, a model's version of `old`, back into their secrets. A secret may move
    /// from elsewhere into a file that is meant for secrets, but never into another.
    pub fn restore(&self, old: &MaskedFile, new: &str) -> Result<String, UnknownMask> {
        let is_at_risk = old.is_secret_file || old.originals.values().any(|secret| self.secrets.is_key(secret));
        if is_at_risk && new.matches(REDACTED).count() > old.text.matches(REDACTED).count() {
            return Err(UnknownMask(REDACTED.into()));
        }
        let mut originals = Cow::Borrowed(&old.originals);
        if old.is_secret_file && masks(new).any(|span| !originals.contains_key(&new[span])) {
            let found = self.secrets.found.read();
            originals.to_mut().extend(found.values().map(|secret| (self.mask_of(secret), secret.into())));
        }
        match masks(new).find(|span| !originals.contains_key(&new[span.clone()])) {
            Some(unknown) => Err(UnknownMask(new[unknown].into())),
            None => Ok(replace(new, masks(new), |mask| originals[mask].clone()).into_owned()),
        }
    }

    fn mask_spans<'a>(&self, text: &'a str, detected: Vec<Span>) -> Cow<'a, str> {
        replace(text, self.hidden(text, detected), |secret| {
            // A key that no file holds will never be put back, so it needs no mask of its own.
            let is_only_a_key = self.secrets.is_key(secret) && !self.secrets.found.read().contains(secret);
            if is_only_a_key { REDACTED.into() } else { self.mask_of(secret) }
        })
    }

    /// The spans of a text to hide, in order and without overlaps.
    fn hidden(&self, text: &str, mut spans: Vec<Span>) -> Vec<Span> {
        spans.extend(self.secrets.found.read().find(text));
        spans.extend(self.secrets.fingerprints.find(text, &self.secrets.salt));
        spans.retain(|span| !is_masked(text, span) && !self.revealed.contains(&text[span.clone()]));
        for key in self.secrets.keys.read().iter() {
            spans.extend(text.match_indices(key.expose()).map(|(start, key)| start..start + key.len()));
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        spans
    }

    fn mask_of(&self, secret: &str) -> String {
        format!("{OPENING}{}]", &self.secrets.salt.hash(secret).to_hex()[..DIGITS])
    }
}

/// Where the masks are in a text.
pub fn masks(text: &str) -> impl Iterator<Item = Span> {
    text.match_indices(OPENING).filter_map(|(start, _)| {
        let end = start + OPENING.len() + DIGITS + 1;
        let digits = text.get(start + OPENING.len()..end)?.strip_suffix(']')?;
        digits.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(start..end)
    })
}

/// A text may be masked more than once, and a mask must not be taken for a secret.
fn is_masked(text: &str, span: &Span) -> bool {
    text[span.clone()].contains(&OPENING[..OPENING.len() - 1])
}

fn replace<'a>(
    text: &'a str,
    spans: impl IntoIterator<Item = Span>,
    mut with: impl FnMut(&str) -> String,
) -> Cow<'a, str> {
    let mut result = String::new();
    let mut copied = 0;
    for span in spans {
        result += &text[copied..span.start];
        copied = span.end;
        result += &with(&text[span]);
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(result + &text[copied..]) }
}
