//! Finds secrets in text, by their shape and by the names that they are assigned to.
//!
//! Every search takes time linear in the text. None uses a regular expression, since all text on its way
//! to the log passes here, and compiling one would slow every launch.

mod files;
mod headers;
mod names;
mod private_keys;
mod settings;
mod tokens;
mod urls;
mod values;

use std::{ops::Range, path::Path};

use self::files::FileKind;
pub use self::{files::is_secret_file, values::is_distinctive};

/// Where a secret is in a text. It never holds a line break, so that masking keeps every line's number.
pub type Span = Range<usize>;

/// The secrets in a text of any kind, which may be source code. Spans may overlap.
pub fn in_text(text: &str) -> Vec<Span> {
    let mut spans = tokens::find(text);
    spans.extend(private_keys::find(text));
    spans.extend(headers::find(text));
    spans.extend(urls::passwords(text).filter(|password| !password.is_example()).map(|password| password.span));
    spans.extend(settings::in_text(text));
    spans
}

/// The secrets in a file. In one that is meant for secrets, even `postgres` counts as a password.
pub fn in_file(path: &Path, text: &str) -> Vec<Span> {
    let mut spans = in_text(text);
    match FileKind::of(path) {
        Some(FileKind::Settings) => {
            spans.extend(urls::passwords(text).map(|password| password.span));
            spans.extend(settings::in_secret_file(text));
        }
        Some(FileKind::Netrc) => spans.extend(settings::in_netrc(text)),
        Some(FileKind::Pgpass) => spans.extend(settings::in_pgpass(text)),
        Some(FileKind::PrivateKey) | None => {}
    }
    spans
}

/// The longest stretches of bytes that all pass `test`, which must pass ASCII only or everything else too.
pub fn runs(text: &str, test: impl Fn(u8) -> bool) -> impl Iterator<Item = Span> {
    let bytes = text.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| test(*byte))?;
        end = start + prefix_length(&text[start..], &test);
        Some(start..end)
    })
}

/// How many bytes at the start of a text pass `test`.
fn prefix_length(text: &str, test: impl Fn(u8) -> bool) -> usize {
    text.bytes().position(|byte| !test(byte)).unwrap_or(text.len())
}

/// The place of `part`, which is a slice of `text`.
fn span_of(text: &str, part: &str) -> Span {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
