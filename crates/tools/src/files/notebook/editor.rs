//! What `edit` does to a notebook. A cell's outputs stay until it is run again, as they do in Jupyter.

use std::{collections::BTreeMap, ops::Range};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{document::Notebook, view::View};
use crate::{
    ToolError,
    files::{replace::Replacement, target::Target},
};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CellAction {
    #[default]
    Edit,
    Replace,
    Delete,
    AddCode,
    AddMarkdown,
}

pub struct CellEditor<'a> {
    file: &'a Target,
    notebook: Notebook<'a>,
}

impl<'a> CellEditor<'a> {
    /// `None` unless `text`, a version of the file, is a notebook.
    pub fn of(file: &'a Target, text: &'a str) -> Option<Self> {
        Some(Self { file, notebook: Notebook::parse(&file.path, text)? })
    }

    /// Replaces text in the cell with this number, or in any. Gives the file's new text, and how many places changed.
    pub fn replace(&self, cell: Option<usize>, replacement: &Replacement) -> Result<(String, usize), ToolError> {
        let scope = match cell {
            Some(number) => self.index_of(number)?..number,
            None => 0..self.notebook.cells.len(),
        };
        let mask = |text: &str| self.file.mask(text);
        // Trying it on all the cells at once finds what is ambiguous across them, with the line numbers of `read`.
        let sources = self.sources_as_read(scope.clone());
        replacement.apply(&sources, &mask).map_err(|mismatch| replacement.explain(mismatch, &sources))?;

        let mut changed = BTreeMap::new();
        let mut places = 0;
        for index in scope {
            let source = &self.notebook.cells[index].source;
            // `read` shows a last line like any other, so the model may give it an ending that it lacks.
            let ending = if source.ends_with('\n') { "" } else { "\n" };
            if let Ok((new, count)) = replacement.apply(&(mask(source) + ending), &mask) {
                let new = new.strip_suffix(ending).unwrap_or(&new);
                changed.insert(index, self.file.revise(source, |_| Ok(new.into()))?);
                places += count;
            }
        }
        if changed.is_empty() {
            return Err("`old` reaches beyond a cell. Make one edit for each cell.".into());
        }
        Ok((self.notebook.with_sources(&changed), places))
    }

    /// Replaces, deletes or adds a whole cell. Gives the file's new text, and the words for the model.
    pub fn act(
        &self,
        action: CellAction,
        cell: Option<usize>,
        new: Option<&str>,
    ) -> Result<(String, String), ToolError> {
        // Someone else's change may have given the number to another cell.
        self.file.check_fresh()?;
        let name = &self.file.name;
        let number = || cell.ok_or("`cell` is missing: the number of the cell.");
        let source_for = |old: &str| self.file.substitute(old, new.ok_or("`new` is missing: the cell's source.")?);
        let add = |kind: &str| -> Result<_, ToolError> {
            let index = match cell {
                Some(0) => 0,
                Some(number) => self.index_of(number)? + 1,
                None => self.notebook.cells.len(),
            };
            let report = format!("Added cell {} to {name}. Any cells after it have new numbers.", index + 1);
            Ok((self.notebook.with_cell(index, kind, &source_for("")?), report))
        };
        match action {
            CellAction::AddCode => add("code"),
            CellAction::AddMarkdown => add("markdown"),
            CellAction::Delete => {
                let index = self.index_of(number()?)?;
                let report = format!("Deleted cell {} of {name}. Any cells after it have new numbers.", index + 1);
                Ok((self.notebook.without_cell(index), report))
            }
            CellAction::Replace | CellAction::Edit => {
                let index = self.index_of(number()?)?;
                let source = source_for(&self.notebook.cells[index].source)?;
                let report = format!("Replaced cell {} of {name}.", index + 1);
                Ok((self.notebook.with_sources(&BTreeMap::from([(index, source)])), report))
            }
        }
    }

    fn index_of(&self, number: usize) -> Result<usize, ToolError> {
        let count = self.notebook.cells.len();
        let index = number.checked_sub(1).filter(|index| *index < count);
        index.ok_or_else(|| format!("There is no cell {number}. {} has {count}, counted from 1.", self.file.name))
    }

    /// The view, with every line blank that is not in the source of one of these cells.
    fn sources_as_read(&self, scope: Range<usize>) -> String {
        let view = View::of(&self.notebook, &|text| self.file.mask(text));
        let mut lines = Vec::new();
        for index in scope {
            lines.resize(view.offsets[index], String::new());
            lines.extend(self.file.mask(&self.notebook.cells[index].source).lines().map(String::from));
        }
        lines.join("\n") + "\n"
    }
}
