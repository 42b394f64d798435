//! Pages of an output that was too long for the model, for a person.

use tiller_protocol::{OutputLine, OutputPage, OutputQuery, Result};
use tiller_secrets::{Masker, cut};
use tiller_store::Outputs;

const PAGE_LINES: usize = 500;
const MAX_LINE_BYTES: usize = 2000;
/// How much of a long line is shown before the text that was looked for.
const LEAD_BYTES: usize = 200;

/// The file was masked when it was written. `masker` hides what has become known since, or was revealed then.
pub(crate) fn page(outputs: &Outputs, masker: &Masker, query: &OutputQuery) -> Result<OutputPage> {
    let text = outputs.read(&query.name)?;
    let wanted = query.containing.to_ascii_lowercase();
    let numbered = (1..).zip(text.lines()).skip_while(|(number, _)| *number < query.from);
    let mut found =
        numbered.filter_map(|(number, line)| Some((number, line, line.to_ascii_lowercase().find(&wanted)?)));
    let line = |(number, line, at)| OutputLine { number, text: masker.mask(&around(line, at)).into_owned() };
    Ok(OutputPage {
        path: outputs.path(&query.name)?.display().to_string(),
        lines: found.by_ref().take(PAGE_LINES).map(line).collect(),
        next: found.next().map(|(number, ..)| number),
        total_lines: text.lines().count() as u32,
    })
}

/// A line or, of a long one, the part around byte `at`.
fn around(line: &str, at: usize) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return line.into();
    }
    let start = at - cut::tail(&line[..at], LEAD_BYTES).len();
    let part = cut::head(&line[start..], MAX_LINE_BYTES);
    let before = if start > 0 { "… " } else { "" };
    let after = if start + part.len() < line.len() { " …" } else { "" };
    format!("{before}{part}{after}")
}
