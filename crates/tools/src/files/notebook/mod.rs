//! Jupyter's notebooks, which a model reads and edits by cell. A file that is no valid notebook of format 4, such as one
//! with a merge conflict, is plain text to every tool.

mod document;
mod editor;
mod view;

use std::path::Path;

pub use editor::{CellAction, CellEditor};
use serde::de::IgnoredAny;
use tiller_secrets::Masker;

use self::{document::Notebook, view::View};
use super::{BOM, target::Target};
use crate::ToolError;

/// What `read` shows in place of the file's text, if it is a notebook.
pub fn view(path: &Path, text: &str, masker: &Masker) -> Option<String> {
    Some(View::of(&Notebook::parse(path, text)?, &|text| masker.mask_file(path, text).text).text)
}

/// Two versions of a notebook as the sources of their cells, if nothing else differs between them than a change to
/// cells brings with it. A diff of the files would hide the change among escapes and images.
pub fn comparable_cells(path: &Path, old: &str, new: &str) -> Option<(String, String)> {
    let (old, new) = (Notebook::parse(path, old)?, Notebook::parse(path, new)?);
    let sources = |notebook: &Notebook| -> String {
        notebook.cells.iter().map(|cell| format!("--- {} cell ---\n{}\n", cell.kind, cell.source)).collect()
    };
    new.differs_only_in_sources_from(&old).then(|| (sources(&old), sources(&new)))
}

/// Refuses to save what `read` showed, or any other text that Jupyter cannot open, as a notebook.
pub fn check_stays_json(file: &Target, new: &str) -> Result<(), ToolError> {
    let is_json = |text: &str| serde_json::from_str::<IgnoredAny>(text.trim_start_matches(BOM)).is_ok();
    if has_extension(&file.path) && !is_json(new) && file.old.as_deref().is_none_or(is_json) {
        return Err(format!(
            "{} was left alone: a notebook is JSON, and this is not. Change its cells with `edit`.",
            file.name
        ));
    }
    Ok(())
}

fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb"))
}
