//! `write`, `edit` and `delete`.

use std::{collections::HashSet, io, path::Path};

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Action, Detail, Diff, Effect, ToolKind};
use tiller_sandbox::{Zone, folder::kind_of};
use tiller_secrets::{MaskedFile, UnknownMask};

use super::{
    BOM, MAX_LINE_BYTES, describe_failure, path_text,
    replace::replace,
    save::{Saved, load, save},
    shown,
    trash::move_to_trash,
    version,
};
use crate::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo, marks::check_no_new_cut, prepared::blocking};

const DIFF_CONTEXT: u32 = 3;
const DIFF_LINES: u32 = 2000;

pub struct Write;

#[derive(Deserialize, JsonSchema)]
pub struct WriteInput {
    path: String,
    content: String,
}

impl Tool for Write {
    const INFO: ToolInfo = ToolInfo::new("write", Effect::Workspace, ToolKind::Edit).general();
    const DESCRIPTION: &str =
        "Create a file, with any missing folders, or replace all of one. To change part of a file, use edit.";
    type Input = WriteInput;

    async fn prepare(
        &self,
        WriteInput { path, content }: WriteInput,
        context: ToolContext,
    ) -> Result<Prepared, ToolError> {
        let write = move |file: &Target| {
            if file.is_stale {
                return Err(changed_since_read(file.name));
            }
            check_no_shortened_line(file, &content)?;
            let report = format!("Wrote {}: {} lines.", file.name, content.lines().count());
            Ok((keeping_bom_and_line_endings(&file.masked.text, &content), report))
        };
        blocking(move || rewrite(context, &path, write)).await
    }
}

pub struct Edit;

#[derive(Deserialize, JsonSchema)]
pub struct EditInput {
    path: String,
    old: String,
    new: String,
    all: Option<bool>,
}

impl Tool for Edit {
    const INFO: ToolInfo = ToolInfo::new("edit", Effect::Workspace, ToolKind::Edit).aliases(&["multiedit"]).general();
    const DESCRIPTION: &str =
        "Replace `old` by `new` in a file. `old` must match exactly, and only once unless `all` is set.";
    type Input = EditInput;

    async fn prepare(
        &self,
        EditInput { path, old, new, all }: EditInput,
        context: ToolContext,
    ) -> Result<Prepared, ToolError> {
        let masker = context.masker.clone();
        let edit = move |file: &Target| {
            if !file.exists {
                return Err(describe_failure(file.name, &io::ErrorKind::NotFound.into()));
            }
            let whole = &file.masked.text;
            let (bom, body) = whole.split_at(if whole.starts_with(BOM) { BOM.len() } else { 0 });
            let old = old.trim_start_matches(BOM);
            let replace = |old: &str| replace(body, old, new.trim_start_matches(BOM), all.unwrap_or(false));
            // The model knows a secret that it wrote itself, and may quote that and not its mask.
            let (body, count) =
                replace(old).or_else(|why| replace(&masker.mask_file(file.path, old).text).or(Err(why)))?;
            let places = if count == 1 { String::new() } else { format!(" in {count} places") };
            Ok((bom.to_owned() + &body, format!("Edited {}{places}.", file.name)))
        };
        blocking(move || rewrite(context, &path, edit)).await
    }
}

pub struct Delete;

#[derive(Deserialize, JsonSchema)]
pub struct DeleteInput {
    path: String,
}

impl Tool for Delete {
    const INFO: ToolInfo = ToolInfo::new("delete", Effect::Workspace, ToolKind::Delete).general();
    const DESCRIPTION: &str = "Move a file or folder to the trash.";
    type Input = DeleteInput;

    async fn prepare(&self, input: DeleteInput, context: ToolContext) -> Result<Prepared, ToolError> {
        blocking(move || {
            let path = context.policy.access_entry(input.path).path;
            let name = shown(&context.policy, &path);
            kind_of(&path).map_err(|cause| describe_failure(&name, &cause))?;
            Ok(Prepared::blocking(Action::Delete { path: path_text(&path) }, move |_| {
                move_to_trash(&path)
                    .map_err(|cause| format!("{name} could not be moved to the trash, and is still there: {cause}"))?;
                Ok(Output::new(format!("Moved {name} to the trash."), Detail::Deleted { path: path_text(&path) }))
            }))
        })
        .await
    }
}

/// A file as the model sees it before a change.
struct Target<'a> {
    path: &'a Path,
    name: &'a str,
    exists: bool,
    /// Empty if there is no such file.
    masked: &'a MaskedFile,
    /// The version that the model knows is no longer the one on disk.
    is_stale: bool,
}

/// `change` gives the new text, with the masks still in it, and the words for the model.
fn rewrite(
    context: ToolContext,
    path: &str,
    change: impl FnOnce(&Target) -> Result<(String, String), ToolError>,
) -> Result<Prepared, ToolError> {
    let access = context.policy.access(path);
    let path = access.path.clone();
    let name = shown(&context.policy, &access.path);
    if access.zone == Zone::Secret {
        // The gate refuses this. Neither a diff nor a failed match may tell what is in the file.
        let action = Action::Write { path: path_text(&path), diff: Diff::default() };
        return Ok(Prepared::blocking(action, move |_| Err(format!("{name} is secret."))));
    }
    let old = load(&path).map_err(|cause| describe_failure(&name, &cause))?;
    let on_disk = old.as_deref().map(|old| version(old.as_bytes()));
    let known = context.versions.lock().get(&path_text(&path)).cloned();
    let stale_version = known.filter(|known| on_disk.as_ref().is_some_and(|now| now != known));
    let masked = context.masker.mask_file(&path, old.as_deref().unwrap_or_default());

    let exists = old.is_some();
    let is_stale = stale_version.is_some();
    let (new, report) = change(&Target { path: &path, name: &name, exists, masked: &masked, is_stale })?;
    check_no_new_cut(&name, &masked.text, &new)?;
    let new = context.masker.restore(&masked, &new).map_err(|mask| unknown_mask(&name, mask))?;
    let diff =
        tiller_git::diff_text(&masked.text, &context.masker.mask_file(&path, &new).text, DIFF_CONTEXT, DIFF_LINES);
    Ok(Prepared::blocking(Action::Write { path: path_text(&path), diff: diff.clone() }, move |_| {
        match save(&path, old.as_deref(), &new).map_err(|cause| describe_failure(&name, &cause))? {
            Saved::Outdated => Err(changed_since_read(&name)),
            Saved::Replaced => {
                // An edit does not show the model what someone else changed, so its knowledge stays stale.
                let version = stale_version.unwrap_or_else(|| version(new.as_bytes()));
                Ok(Output::new(report, Detail::Wrote { path: path_text(&path), version, created: !exists, diff }))
            }
        }
    }))
}

/// Refuses a line that ends where `read` cut it: the model has dropped the mark, and the rest of the line with it.
fn check_no_shortened_line(file: &Target, new: &str) -> Result<(), ToolError> {
    let long = file.masked.text.lines().filter(|line| line.len() > MAX_LINE_BYTES);
    let mut starts: HashSet<_> =
        long.map(|line| line[..line.floor_char_boundary(MAX_LINE_BYTES)].trim_start_matches(BOM)).collect();
    for whole in file.masked.text.lines() {
        starts.remove(whole);
    }
    match new.lines().position(|line| starts.contains(line)) {
        Some(index) => Err(format!(
            "{} was left alone: line {} is only the start of a longer line, which `read` cut. Use `edit` on the parts \
             that you have seen, or change the file with a program.",
            file.name,
            index + 1
        )),
        None => Ok(()),
    }
}

fn unknown_mask(name: &str, UnknownMask(mask): UnknownMask) -> String {
    format!(
        "{name} was left alone: `{mask}` stands for a secret that cannot be put there. Keep the masks that `read` \
         shows for this file. Code should take a secret from the environment; the person can add one to `.env`."
    )
}

fn changed_since_read(name: &str) -> String {
    format!("{name} has changed since read, and was left alone. Read it again first.")
}

/// `read` shows neither a byte order mark nor carriage returns, so a rewrite keeps them.
fn keeping_bom_and_line_endings(old: &str, new: &str) -> String {
    let bom = if old.starts_with(BOM) || new.starts_with(BOM) { BOM } else { "" };
    let new = new.trim_start_matches(BOM);
    let is_crlf = old.contains('\n') && old.matches("\r\n").count() == old.matches('\n').count();
    if is_crlf && !new.contains('\r') { format!("{bom}{}", new.replace('\n', "\r\n")) } else { format!("{bom}{new}") }
}
