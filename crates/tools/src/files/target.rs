//! A text file that a call is about to change, and the checks that every change to one passes.

use std::{collections::HashSet, io, path::PathBuf};

use tiller_protocol::{Action, Detail, Diff};
use tiller_sandbox::{Access, Policy, Zone};
use tiller_secrets::{Masker, UnknownMask};

use super::{
    BOM, MAX_LINE_BYTES, describe_failure, notebook, path_text,
    sandbox_view::{note_on_changing, with_note},
    save::{Change, Step, changed_since_read, load, save},
    shown, version,
};
use crate::{Output, Prepared, ToolContext, ToolError, gate::write_to, marks::check_no_new_cut, prepared::blocking};

const DIFF_CONTEXT: u32 = 3;
const DIFF_LINES: u32 = 2000;

pub struct Target {
    pub path: PathBuf,
    pub name: String,
    /// The file's text on disk, with its secrets. `None` if there is no such file.
    pub old: Option<String>,
    /// The version that the model knows, if that is no longer the one on disk.
    stale_version: Option<String>,
    masker: Masker,
}

/// Prepares a call that changes one file. `change` gives its new text, and the words for the model.
pub async fn rewrite(
    context: ToolContext,
    path: String,
    change: impl FnOnce(&Target) -> Result<(String, String), ToolError> + Send + 'static,
) -> Result<Prepared, ToolError> {
    let access = context.policy.access(path);
    if let Some(refused) = refusal_of_secret(&context.policy, &access) {
        return Ok(refused);
    }
    let note = note_on_changing(&context, &access.path).await;
    let prepared = blocking(move || {
        let file = Target::open(&context, access.path)?;
        let (new, report) = change(&file)?;
        Ok(prepare_save(file, new, report))
    });
    with_note(prepared.await, note)
}

fn prepare_save(file: Target, new: String, report: String) -> Prepared {
    let diff = file.diff(&new);
    let path = path_text(&file.path);
    Prepared::blocking(Action::Write { path: path.clone(), diff: diff.clone() }, move |_| {
        save(&[file.change(Step::Write { new: &new, mode_from: &file.path })])?;
        let version = file.version_after(&new);
        Ok(Output::new(report, Detail::Wrote { path, version, created: file.old.is_none(), diff }))
    })
}

/// A call for the gate to refuse, if the path is secret. Neither a diff nor a failed match may tell what is in the file.
pub fn refusal_of_secret(policy: &Policy, access: &Access) -> Option<Prepared> {
    let why = format!("{} is secret.", shown(policy, &access.path));
    (access.zone == Zone::Secret).then(|| Prepared::blocking(write_to(&access.path), move |_| Err(why)))
}

impl Target {
    /// `path` has every link resolved, and is not secret.
    pub fn open(context: &ToolContext, path: PathBuf) -> Result<Self, ToolError> {
        let name = shown(&context.policy, &path);
        let old = load(&path).map_err(|cause| describe_failure(&name, &cause))?;
        let known = context.versions.lock().get(&path_text(&path)).cloned();
        let stale_version = known.filter(|known| old.as_ref().is_some_and(|old| version(old.as_bytes()) != *known));
        Ok(Self { path, name, old, stale_version, masker: context.masker.clone() })
    }

    pub fn existing(&self) -> Result<&str, ToolError> {
        self.old.as_deref().ok_or_else(|| describe_failure(&self.name, &io::ErrorKind::NotFound.into()))
    }

    /// Fails if someone else has changed the file since the model read it.
    pub fn check_fresh(&self) -> Result<(), ToolError> {
        if self.stale_version.is_some() { Err(changed_since_read(&self.name)) } else { Ok(()) }
    }

    /// Text of this file as the model sees it.
    pub fn mask(&self, text: &str) -> String {
        self.masker.mask_file(&self.path, text).text
    }

    /// Hands `change` the text as the model sees it, with masks and no byte order mark, and puts both back in its result.
    pub fn revise(
        &self,
        text: &str,
        change: impl FnOnce(&str) -> Result<String, ToolError>,
    ) -> Result<String, ToolError> {
        let masked = self.masker.mask_file(&self.path, text);
        let new = match masked.text.strip_prefix(BOM) {
            Some(body) => BOM.to_owned() + change(body)?.trim_start_matches(BOM),
            None => change(&masked.text)?,
        };
        check_no_new_cut(&self.name, &masked.text, &new)?;
        self.masker.restore(&masked, &new).map_err(|UnknownMask(mask)| {
            format!(
                "{} was left alone: `{mask}` stands for a secret that cannot be put there. Keep the masks that `read` \
                 shows for this file. Code should take a secret from the environment; the person can add one to `.env`.",
                self.name
            )
        })
    }

    /// What takes the place of all of `text` when the model gives `content` for it.
    pub fn substitute(&self, text: &str, content: &str) -> Result<String, ToolError> {
        self.revise(text, |old| {
            self.check_no_shortened_line(old, content)?;
            Ok(keeping_line_endings(old, content))
        })
    }

    /// The file's new text when the model gives all of it.
    pub fn overwrite(&self, content: &str) -> Result<String, ToolError> {
        self.check_fresh()?;
        let new = self.substitute(self.old.as_deref().unwrap_or_default(), content)?;
        notebook::check_stays_json(self, &new)?;
        Ok(new)
    }

    /// What the person is shown of a change to `new`.
    pub fn diff(&self, new: &str) -> Diff {
        let old = self.old.as_deref().unwrap_or_default();
        let cells = notebook::comparable_cells(&self.path, old, new);
        let (old, new) = cells.as_ref().map_or((old, new), |(old, new)| (old, new));
        tiller_git::diff_text(&self.mask(old), &self.mask(new), DIFF_CONTEXT, DIFF_LINES)
    }

    pub fn change<'a>(&'a self, step: Step<'a>) -> Change<'a> {
        Change { path: &self.path, name: &self.name, old: self.old.as_deref(), step }
    }

    /// An edit does not show the model what someone else changed, so its knowledge stays stale.
    pub fn version_after(&self, new: &str) -> String {
        self.stale_version.clone().unwrap_or_else(|| version(new.as_bytes()))
    }

    /// Refuses a line that ends where `read` cut it: the model has dropped the mark, and the rest of the line with it.
    fn check_no_shortened_line(&self, old: &str, new: &str) -> Result<(), ToolError> {
        let long = old.lines().filter(|line| line.len() > MAX_LINE_BYTES);
        let mut starts: HashSet<_> = long.map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]).collect();
        // `read` may have counted a byte order mark towards the first line.
        let first = old.lines().next().filter(|line| line.len() + BOM.len() > MAX_LINE_BYTES);
        starts.extend(first.map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES - BOM.len())]));
        for whole in old.lines() {
            starts.remove(whole);
        }
        match new.lines().position(|line| starts.contains(line)) {
            Some(index) => Err(format!(
                "{} was left alone: line {} is only the start of a longer line, which `read` cut. Use `edit` on the \
                 parts that you have seen, or change the file with a program.",
                self.name,
                index + 1
            )),
            None => Ok(()),
        }
    }
}

/// `read` shows no carriage returns, so a rewrite keeps them.
fn keeping_line_endings(old: &str, new: &str) -> String {
    let is_crlf = old.contains('\n') && old.matches("\r\n").count() == old.matches('\n').count();
    if is_crlf && !new.contains('\r') { new.replace('\n', "\r\n") } else { new.into() }
}
