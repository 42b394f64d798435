//! `write`, `edit` and `delete`.

use std::{
    fs,
    io::{self, Read, Write as _},
    path::{Path, PathBuf},
};

use futures_util::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_protocol::{Action, Detail, Diff, ToolSpec};
use tiller_sandbox::Zone;

use super::{BOM, LARGEST_TEXT, failed, open, replace::replace, shown, still_resolves, text, version};
use crate::{Attempt, Output, Prepared, Scope, Tool, arguments, blocking, spec};

const DIFF_CONTEXT: u32 = 3;
const DIFF_LINES: u32 = 2000;

pub struct Write;

impl Tool for Write {
    fn name(&self) -> &str {
        "write"
    }

    fn spec(&self) -> ToolSpec {
        spec(
            self.name(),
            "Create a file, with any missing folders, or replace all of one. To change part of a file, use edit.",
            json!({"path": {"type": "string"}, "content": {"type": "string"}}),
            &["path", "content"],
        )
    }

    fn prepare(&self, input: Value, scope: Scope) -> BoxFuture<'_, Attempt<Prepared>> {
        #[derive(Deserialize)]
        struct Input {
            path: String,
            content: String,
        }
        blocking(move || {
            let Input { path, content } = arguments(input)?;
            rewrite(scope, &path, |file| {
                if file.stale_version.is_some() {
                    return Err(changed_since_read(&file.name));
                }
                let report = format!("Wrote {}: {} lines.", file.name, content.lines().count());
                Ok((file.old.as_deref().map_or(content.clone(), |old| in_the_manner_of(old, &content)), report))
            })
        })
        .boxed()
    }
}

pub struct Edit;

impl Tool for Edit {
    fn name(&self) -> &str {
        "edit"
    }

    fn spec(&self) -> ToolSpec {
        spec(
            self.name(),
            "Replace `old` by `new` in a file. `old` must match exactly, and only once unless `all` is set.",
            json!({
                "path": {"type": "string"},
                "old": {"type": "string"},
                "new": {"type": "string"},
                "all": {"type": "boolean"},
            }),
            &["path", "old", "new"],
        )
    }

    fn prepare(&self, input: Value, scope: Scope) -> BoxFuture<'_, Attempt<Prepared>> {
        #[derive(Deserialize)]
        struct Input {
            path: String,
            old: String,
            new: String,
            all: Option<bool>,
        }
        blocking(move || {
            let Input { path, old, new, all } = arguments(input)?;
            rewrite(scope, &path, |file| {
                let whole = file.old.as_deref().ok_or_else(|| failed(&file.name, &io::ErrorKind::NotFound.into()))?;
                let (bom, body) = whole.split_at(if whole.starts_with(BOM) { BOM.len() } else { 0 });
                let (old, new) = (old.trim_start_matches(BOM), new.trim_start_matches(BOM));
                let (body, count) = replace(body, old, new, all.unwrap_or(false))?;
                let places = if count == 1 { String::new() } else { format!(" in {count} places") };
                Ok((bom.to_owned() + &body, format!("Edited {}{places}.", file.name)))
            })
        })
        .boxed()
    }
}

pub struct Delete;

impl Tool for Delete {
    fn name(&self) -> &str {
        "delete"
    }

    fn spec(&self) -> ToolSpec {
        spec(self.name(), "Move a file or folder to the trash.", json!({"path": {"type": "string"}}), &["path"])
    }

    fn prepare(&self, input: Value, scope: Scope) -> BoxFuture<'_, Attempt<Prepared>> {
        #[derive(Deserialize)]
        struct Input {
            path: String,
        }
        blocking(move || {
            let path = scope.policy.access_entry(arguments::<Input>(input)?.path).path;
            let name = shown(&scope.policy, &path);
            path.symlink_metadata().map_err(|cause| failed(&name, &cause))?;
            Ok(Prepared::blocking(Action::Delete { path: text(&path) }, move |_| {
                still_resolves(&scope.policy, path.parent().unwrap_or(&path))?;
                trash::delete(&path)
                    .map_err(|cause| format!("{name} could not be moved to the trash, and is still there: {cause}"))?;
                Ok(Output::new(format!("Moved {name} to the trash."), Detail::Deleted { path: text(&path) }))
            }))
        })
        .boxed()
    }
}

/// A file as it is before a change.
struct Target {
    path: PathBuf,
    name: String,
    old: Option<String>,
    /// The version that the model knows, if that is no longer the one on disk.
    stale_version: Option<String>,
}

/// `change` gives the new text, and the words for the model.
fn rewrite(scope: Scope, path: &str, change: impl FnOnce(&Target) -> Attempt<(String, String)>) -> Attempt<Prepared> {
    let access = scope.policy.access(path);
    let (path, name) = (access.path.clone(), shown(&scope.policy, &access.path));
    if access.zone == Zone::Secret {
        // The gate refuses this. Neither a diff nor a failed match may tell what is in the file.
        let action = Action::Write { path: text(&path), diff: Diff::default() };
        return Ok(Prepared::blocking(action, move |_| Err(format!("{name} is secret."))));
    }
    let old = load(&path).map_err(|cause| failed(&name, &cause))?;
    let on_disk = old.as_deref().and_then(|old| version(old.as_bytes()).ok());
    let known = scope.versions.lock().get(&text(&path)).cloned();
    let stale_version = known.filter(|known| on_disk.as_ref().is_some_and(|now| now != known));
    let file = Target { path, name, old, stale_version };

    let (new, report) = change(&file)?;
    let diff = tiller_git::diff_text(file.old.as_deref().unwrap_or_default(), &new, DIFF_CONTEXT, DIFF_LINES);
    Ok(Prepared::blocking(Action::Write { path: text(&file.path), diff: diff.clone() }, move |_| {
        let Target { path, name, old, stale_version } = file;
        still_resolves(&scope.policy, &path)?;
        if load(&path).map_err(|cause| failed(&name, &cause))? != old {
            return Err(changed_since_read(&name));
        }
        save(&path, new.as_bytes()).map_err(|cause| failed(&name, &cause))?;
        // An edit does not show the model what someone else changed, so its knowledge stays stale.
        let version = stale_version.or_else(|| version(new.as_bytes()).ok()).unwrap_or_default();
        Ok(Output::new(report, Detail::Wrote { path: text(&path), version, created: old.is_none(), diff }))
    }))
}

fn changed_since_read(name: &str) -> String {
    format!("{name} has changed since read, and was left alone. Read it again first.")
}

fn load(path: &Path) -> io::Result<Option<String>> {
    let mut file = match open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    if file.metadata()?.len() > LARGEST_TEXT {
        return Err(io::Error::other(format!("it is over {} MiB. Change it with a command", LARGEST_TEXT >> 20)));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let refusal = "it is not UTF-8 text, and was left alone. Change it with a command that keeps its encoding";
    text.map(Some).ok_or_else(|| io::Error::other(refusal))
}

/// `read` shows neither a byte order mark nor carriage returns, so a rewrite keeps them.
fn in_the_manner_of(old: &str, new: &str) -> String {
    let bom = if old.starts_with(BOM) || new.starts_with(BOM) { BOM } else { "" };
    let new = new.trim_start_matches(BOM);
    let is_crlf = old.contains('\n') && old.matches("\r\n").count() == old.matches('\n').count();
    if is_crlf && !new.contains('\r') { format!("{bom}{}", new.replace('\n', "\r\n")) } else { format!("{bom}{new}") }
}

/// Replaces the file in one step, so that a crash or a full disk leaves the old one whole.
fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let mut draft = tempfile::Builder::new().prefix(".tiller-").make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            fchown(draft.as_file(), Some(old.uid()), Some(old.gid())).ok();
        }
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}
