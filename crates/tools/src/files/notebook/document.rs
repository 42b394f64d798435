//! A notebook's JSON. A change replaces the bytes of one source or one cell, laid out as the file is, and no others.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
    path::Path,
};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::has_extension;
use crate::files::BOM;

/// From this minor version on each cell has an id, and before it none may.
const FIRST_WITH_IDS: u32 = 5;
/// How deep the list of cells, a cell, and a cell's source are nested.
const LIST_DEPTH: usize = 1;
const CELL_DEPTH: usize = 2;
const SOURCE_DEPTH: usize = 3;

pub struct Notebook<'a> {
    text: &'a str,
    list: &'a str,
    has_ids: bool,
    pub cells: Vec<Cell<'a>>,
}

pub struct Cell<'a> {
    json: &'a str,
    source_json: &'a str,
    pub kind: String,
    pub source: String,
    pub outputs: Vec<Value>,
    /// The JSON of each, by its name.
    pub attachments: BTreeMap<String, &'a RawValue>,
}

impl<'a> Notebook<'a> {
    pub fn parse(path: &Path, text: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Stored<'a> {
            nbformat: u32,
            #[serde(default)]
            nbformat_minor: u32,
            #[serde(borrow)]
            cells: &'a RawValue,
        }
        if !has_extension(path) {
            return None;
        }
        let stored: Stored = serde_json::from_str(text.trim_start_matches(BOM)).ok()?;
        let list = stored.cells.get();
        let cells = items(list)?.into_iter().map(Cell::parse).collect::<Option<_>>()?;
        (stored.nbformat == 4).then_some(Self { text, list, has_ids: stored.nbformat_minor >= FIRST_WITH_IDS, cells })
    }

    /// The file with new sources for some cells, by their indexes.
    pub fn with_sources(&self, sources: &BTreeMap<usize, String>) -> String {
        let mut text = self.text.to_owned();
        for (index, source) in sources.iter().rev() {
            let old = self.cells[*index].source_json;
            let new = match items(old) {
                Some(lines) => self.lines_json(source, &lines),
                None => Value::from(source.as_str()).to_string(),
            };
            text.replace_range(self.span(old), &new);
        }
        text
    }

    /// The file with a new cell, which gets this index.
    pub fn with_cell(&self, index: usize, kind: &str, source: &str) -> String {
        let is_code = kind == "code";
        // Jupyter sorts the keys.
        let fields = [
            ("cell_type", Some(format!("\"{kind}\""))),
            ("execution_count", is_code.then(|| "null".into())),
            ("id", self.has_ids.then(|| format!("\"{:016x}\"", fastrand::u64(..)))),
            ("metadata", Some("{}".into())),
            ("outputs", is_code.then(|| "[]".into())),
            ("source", Some(self.lines_json(source, &[]))),
        ];
        let fields = fields.into_iter().filter_map(|(name, value)| Some(format!("\"{name}\": {}", value?)));
        let cell = self.block(['{', '}'], fields.collect(), CELL_DEPTH);
        let gap = self.line_break(CELL_DEPTH);
        match (self.cells.get(index), self.cells.last()) {
            (Some(next), _) => self.spliced(self.span(next.json), &format!("{cell},{gap}{}", next.json)),
            (None, Some(last)) => self.spliced(self.span(last.json), &format!("{},{gap}{cell}", last.json)),
            (None, None) => self.spliced(self.span(self.list), &self.block(['[', ']'], vec![cell], LIST_DEPTH)),
        }
    }

    pub fn without_cell(&self, index: usize) -> String {
        let own = self.span(self.cells[index].json);
        match (self.cells[..index].last(), self.cells.get(index + 1)) {
            (_, Some(next)) => self.spliced(own.start..self.span(next.json).start, ""),
            (Some(previous), None) => self.spliced(self.span(previous.json).end..own.end, ""),
            (None, None) => self.spliced(self.span(self.list), "[]"),
        }
    }

    /// Whether all that this has and `old` has not is in sources, or is a new cell with nothing but a source.
    pub fn differs_only_in_sources_from(&self, old: &Notebook) -> bool {
        let known: HashSet<_> = old.cells.iter().map(|cell| around(cell.json, cell.source_json)).collect();
        let unknown: Vec<_> =
            self.cells.iter().filter(|cell| !known.contains(&around(cell.json, cell.source_json))).collect();
        around(self.text, self.list) == around(old.text, old.list)
            && unknown.len() <= self.cells.len().saturating_sub(old.cells.len())
            && unknown.iter().all(|cell| cell.outputs.is_empty() && cell.attachments.is_empty())
    }

    /// A source as a list of lines. Those that are among the `old` ones keep their escapes.
    fn lines_json(&self, source: &str, old: &[&str]) -> String {
        let old: HashMap<String, &str> =
            old.iter().filter_map(|json| Some((serde_json::from_str(json).ok()?, *json))).collect();
        let json = |line: &str| old.get(line).map_or_else(|| Value::from(line).to_string(), |json| (*json).to_owned());
        self.block(['[', ']'], source.split_inclusive('\n').map(json).collect(), SOURCE_DEPTH)
    }

    fn block(&self, [open, close]: [char; 2], items: Vec<String>, depth: usize) -> String {
        if items.is_empty() {
            return format!("{open}{close}");
        }
        let inner = self.line_break(depth + 1);
        format!("{open}{inner}{}{}{close}", items.join(&format!(",{inner}")), self.line_break(depth))
    }

    /// What starts a line at this depth, going by the space before the file's first key. It is empty in a compact file.
    fn line_break(&self, depth: usize) -> String {
        let (_, rest) = self.text.split_once('{').unwrap_or_default();
        let space = &rest[..rest.len() - rest.trim_start().len()];
        let Some((_, indent)) = space.rsplit_once('\n') else { return String::new() };
        format!("{}{}", if space.contains('\r') { "\r\n" } else { "\n" }, indent.repeat(depth))
    }

    fn span(&self, part: &str) -> Range<usize> {
        span_in(self.text, part)
    }

    fn spliced(&self, range: Range<usize>, new: &str) -> String {
        [&self.text[..range.start], new, &self.text[range.end..]].concat()
    }
}

impl<'a> Cell<'a> {
    fn parse(json: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Stored<'a> {
            cell_type: String,
            #[serde(borrow)]
            source: &'a RawValue,
            outputs: Option<Vec<Value>>,
            #[serde(borrow)]
            attachments: Option<BTreeMap<String, &'a RawValue>>,
        }
        let stored: Stored = serde_json::from_str(json).ok()?;
        let source_json = stored.source.get();
        Some(Self {
            json,
            source_json,
            kind: stored.cell_type,
            source: multiline(&serde_json::from_str(source_json).ok()?)?,
            outputs: stored.outputs.unwrap_or_default(),
            attachments: stored.attachments.unwrap_or_default(),
        })
    }
}

/// The format stores a text as a string, or as a list of its lines.
pub fn multiline(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(lines) => lines.iter().map(Value::as_str).collect(),
        _ => None,
    }
}

/// The JSON of each item, if this is a list.
fn items(json: &str) -> Option<Vec<&str>> {
    Some(serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(RawValue::get).collect())
}

/// Where `part`, which is a slice of `whole`, lies in it.
fn span_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// What is before and after `part` in `whole`.
fn around<'a>(whole: &'a str, part: &str) -> (&'a str, &'a str) {
    let span = span_in(whole, part);
    (&whole[..span.start], &whole[span.end..])
}
