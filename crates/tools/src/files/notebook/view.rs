//! A notebook as the text that a model reads.

use serde_json::Value;
use tiller_sandbox::{Ends, plain_text};

use super::document::{Notebook, multiline};

/// How much is shown of each end of a cell's outputs.
const OUTPUT_END_BYTES: usize = 1500;

const GUIDE: &str = "[A notebook. `edit` replaces text in any cell's source, or only in `cell`. With `cell_action` it \
                     replaces `cell` by `new`, deletes it, or adds `new` after it (0 is the top).]\n";

pub struct View {
    pub text: String,
    /// For each cell, how many lines come before its source.
    pub offsets: Vec<usize>,
}

impl View {
    /// Masking comes first, since a secret is not recognised once a cut has split it.
    pub fn of(notebook: &Notebook, mask: &dyn Fn(&str) -> String) -> Self {
        let mut text = GUIDE.to_owned();
        let mut offsets = Vec::new();
        let mut lines = 1;
        for (cell, number) in notebook.cells.iter().zip(1_usize..) {
            let mut shown = format!("--- cell {number}: {} ---\n{}", cell.kind, ended(mask(&cell.source)));
            shown.extend(
                cell.attachments.iter().map(|(name, json)| left_out(&format!("attachment:{name}"), json.get())),
            );
            if !cell.outputs.is_empty() {
                let outputs: String = cell.outputs.iter().map(output_text).collect();
                shown += &format!("--- output ---\n{}", ended(bounded(mask(&outputs))));
            }
            offsets.push(lines + 1);
            lines += shown.matches('\n').count();
            text += &shown;
        }
        Self { text, offsets }
    }
}

fn output_text(output: &Value) -> String {
    let text = match output["output_type"].as_str() {
        Some("stream") => multiline(&output["text"]).unwrap_or_default(),
        Some("error") => {
            let frames = output["traceback"].as_array().into_iter().flatten();
            let traceback = frames.filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
            let [name, value] = ["ename", "evalue"].map(|field| output[field].as_str().unwrap_or_default());
            if traceback.is_empty() { format!("{name}: {value}") } else { traceback }
        }
        _ => rich_text(output),
    };
    ended(plain_text(&text))
}

/// The plainest form of an output, and the names of the others.
fn rich_text(output: &Value) -> String {
    let has = |kind: &&str| !output["data"][*kind].is_null();
    let shown = ["text/markdown", "text/plain", "text/latex", "application/json", "text/html"].into_iter().find(has);
    let mut text = String::new();
    let mut others = String::new();
    for (kind, content) in output["data"].as_object().into_iter().flatten() {
        if shown == Some(kind.as_str()) {
            text = ended(multiline(content).unwrap_or_else(|| content.to_string()));
        } else if kind != "text/plain" {
            others += &left_out(kind, &content.to_string());
        }
    }
    text + &others
}

fn left_out(what: &str, json: &str) -> String {
    format!("{what} [{} bytes left out]\n", json.len())
}

fn bounded(outputs: String) -> String {
    if outputs.len() <= 2 * OUTPUT_END_BYTES { outputs } else { Ends::<OUTPUT_END_BYTES>::cut(&outputs).join("") }
}

fn ended(text: String) -> String {
    if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
}
