//! `edit`: one replacement or several in a text file, or a change to a notebook's cells.

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Effect, ToolKind};

use super::{
    notebook::{CellAction, CellEditor},
    replace::Replacement,
    target::{Target, rewrite},
};
use crate::{Prepared, Tool, ToolContext, ToolError, ToolInfo};

pub struct Edit;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    path: String,
    old: Option<String>,
    new: Option<String>,
    all: Option<bool>,
    /// Several in order, all or none, in place of old and new
    edits: Option<Vec<Replacement>>,
    /// For a notebook
    cell: Option<usize>,
    cell_action: Option<CellAction>,
}

impl Tool for Edit {
    const INFO: ToolInfo =
        ToolInfo::new("edit", Effect::Workspace, ToolKind::Edit).aliases(&["multiedit", "notebookedit"]).general();
    const DESCRIPTION: &str =
        "Replace `old` by `new` in a file. `old` must match exactly, and only once unless `all` is set.";
    type Input = Input;

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        rewrite(context, input.path.clone(), move |file| edit(file, &input)).await
    }
}

fn edit(file: &Target, input: &Input) -> Result<(String, String), ToolError> {
    let text = file.existing()?;
    let action = input.cell_action.unwrap_or_default();
    // Some models fill in every optional argument, with 0 or nothing.
    let cell = input.cell.filter(|number| *number > 0);
    let (new, places) = match CellEditor::of(file, text) {
        Some(editor) if action != CellAction::Edit => {
            if input.has_old() || !input.list().is_empty() {
                return Err("This `cell_action` takes a whole cell. Leave out `old` and `edits`.".into());
            }
            return editor.act(action, input.cell, input.new.as_deref());
        }
        Some(_) => in_order(text, &input.replacements()?, |text, replacement| {
            CellEditor::of(file, text).ok_or("The notebook is no longer valid.")?.replace(cell, replacement)
        })?,
        None if cell.is_some() || action != CellAction::Edit => {
            return Err(format!("{} is no valid notebook, so leave out `cell` and `cell_action`.", file.name));
        }
        None => edit_text(file, text, &input.replacements()?)?,
    };
    let places = if places == 1 { String::new() } else { format!(" in {places} places") };
    Ok((new, format!("Edited {}{places}.", file.name)))
}

fn edit_text(file: &Target, text: &str, replacements: &[Replacement]) -> Result<(String, usize), ToolError> {
    let mut places = 0;
    let new = file.revise(text, |masked| {
        let (new, count) = in_order(masked, replacements, |text, replacement| {
            replacement.apply(text, &|old| file.mask(old)).map_err(|mismatch| replacement.explain(mismatch, text))
        })?;
        places = count;
        Ok(new)
    })?;
    Ok((new, places))
}

/// Applies each replacement to what those before it have left, and counts the places that have changed.
fn in_order(
    original: &str,
    replacements: &[Replacement],
    apply: impl Fn(&str, &Replacement) -> Result<(String, usize), ToolError>,
) -> Result<(String, usize), ToolError> {
    let mut text = original.to_owned();
    let mut places = 0;
    for (replacement, number) in replacements.iter().zip(1_usize..) {
        let why = match apply(&text, replacement) {
            Ok((new, count)) => {
                text = new;
                places += count;
                continue;
            }
            Err(why) if replacements.len() == 1 => return Err(why),
            Err(why) => why,
        };
        let note = match apply(original, replacement) {
            Ok(_) => "\nIt fits the file as it is, but each edit works on what those before it leave.",
            Err(alone) if alone != why => "\nThat is of the text as the edits before it would leave it.",
            Err(_) => "",
        };
        return Err(format!("Edit {number} of {} failed, so none was made. {why}{note}", replacements.len()));
    }
    Ok((text, places))
}

impl Input {
    fn has_old(&self) -> bool {
        self.old.as_ref().is_some_and(|old| !old.is_empty())
    }

    fn list(&self) -> &[Replacement] {
        self.edits.as_deref().unwrap_or_default()
    }

    fn replacements(&self) -> Result<Vec<Replacement>, ToolError> {
        let has_new = self.new.as_ref().is_some_and(|new| !new.is_empty());
        match (self.list(), &self.old, &self.new) {
            ([], Some(old), Some(new)) => Ok(vec![Replacement { old: old.clone(), new: new.clone(), all: self.all }]),
            ([], old, _) => {
                let missing = if old.is_none() { "old" } else { "new" };
                Err(format!("`{missing}` is missing. Give `old` and `new`, or a list of them as `edits`."))
            }
            _ if self.has_old() || has_new => Err("Give either `old` and `new`, or `edits`, but not both.".into()),
            (list, ..) => Ok(list.iter().map(|one| Replacement { all: one.all.or(self.all), ..one.clone() }).collect()),
        }
    }
}
