//! `read`: a range of a text file's lines, a picture, or a folder's names.

use std::{
    fmt::Write,
    io::{self, BufRead, BufReader, Read as _},
    path::Path,
};

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Action, Detail, Effect, Part, Text, ToolKind, text};
use tiller_sandbox::{
    Policy, Zone,
    folder::{EntryKind, Folder, kind_of, open_file},
};
use tiller_secrets::Masker;
use tiller_store::Blobs;

use super::{BOM, MAX_LINE_BYTES, MAX_TEXT_BYTES, describe_failure, path_text, shown, version};
use crate::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo, bounded::MAX_OUTPUT_BYTES, marks::cut_line};

const PICTURES: &[&str] = &["png", "jpg", "jpeg", "gif", "webp"];

pub struct Read;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// How many lines
    limit: Option<usize>,
}

impl Tool for Read {
    const INFO: ToolInfo = ToolInfo::new("read", Effect::None, ToolKind::Read).general();
    const DESCRIPTION: &str =
        "Read a text file, with a number and a tab before each line; or see an image; or list a folder.";
    type Input = Input;

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let path = context.policy.access(&input.path).path;
        let stored = match context.shell.sandbox().filter(|_| !path.starts_with(context.policy.workspace())) {
            Some(sandbox) => sandbox.stored_at(&path).await,
            None => None,
        };
        Ok(Prepared::blocking(Action::Read { path: path_text(&path) }, move |_| {
            read(&path, stored.as_ref().unwrap_or(&path), &input, &context.blobs, &context.masker)
                .map_err(|cause| describe_failure(&shown(&context.policy, &path), &cause))
        }))
    }
}

/// A file that a person named in a message, as `read` would give it.
pub fn attach(policy: &Policy, blobs: &Blobs, masker: &Masker, name: &str) -> Result<Part, Text> {
    let access = policy.access(name);
    if access.zone == Zone::Secret {
        return Err(text!("attach-secret-path", name));
    }
    let input = Input { path: name.into(), offset: None, limit: None };
    let mut output =
        read(&access.path, &access.path, &input, blobs, masker).map_err(|cause| text!("attach-failed", name, cause))?;
    Ok(match output.images.pop() {
        Some(image) => Part::Image { image },
        None => Part::File { path: input.path, text: output.text },
    })
}

/// `stored` is where the content lies, which is not at `path` for what only commands see there.
fn read(path: &Path, stored: &Path, input: &Input, blobs: &Blobs, masker: &Masker) -> io::Result<Output> {
    if kind_of(stored)? == EntryKind::Folder {
        return list(stored);
    }
    let mut file = open_file(stored)?;
    if path.extension().is_some_and(|extension| PICTURES.iter().any(|known| extension.eq_ignore_ascii_case(known))) {
        let mut bytes = Vec::new();
        file.take(8 * MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
        let image = tiller_providers::admit_image(blobs, &bytes).map_err(io::Error::other)?;
        let words = format!("An image of {} by {} pixels.", image.width, image.height);
        return Ok(Output { images: vec![image], ..Output::new(words, None) });
    }
    let mut start = Vec::new();
    (&mut file).take(MAX_TEXT_BYTES).read_to_end(&mut start)?;
    let version = version(&start);
    // Masking comes first, since a secret is not recognised once a range or a cut has split it.
    let start = String::from_utf8_lossy(&start);
    masker.learn_file(path, &start);
    let masked = masker.mask_file(path, &start).text;
    let first = input.offset.unwrap_or(1).max(1);
    let lines = numbered(BufReader::new(masked.as_bytes().chain(file)), first, input.limit.filter(|limit| *limit > 0))?;
    Ok(Output::new(lines, Detail::Read { path: path_text(path), version }))
}

fn numbered(mut file: impl BufRead, first: usize, limit: Option<usize>) -> io::Result<String> {
    if file.fill_buf()?.contains(&0) {
        return Err(io::Error::other("this is binary, or text that is not UTF-8. Inspect it with a command"));
    }
    for passed in 0..first - 1 {
        if file.skip_until(b'\n')? == 0 {
            return Ok(format!("[The file has only {passed} lines.]"));
        }
    }
    let mut lines = String::new();
    let mut bytes = Vec::new();
    for number in first.. {
        if file.fill_buf()?.is_empty() {
            break;
        }
        // A line grows threefold at worst, when none of its bytes is valid.
        if Some(number - first) == limit || lines.len() + 3 * MAX_LINE_BYTES + 200 > MAX_OUTPUT_BYTES {
            return Ok(format!("{lines}[There is more. Read on with offset {number}.]"));
        }
        bytes.clear();
        (&mut file).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes)?;
        let left_out = if bytes.ends_with(b"\n") { 0 } else { file.skip_until(b'\n')? };
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches(BOM).trim_end_matches(['\n', '\r']);
        let line = if left_out == 0 { line } else { line.trim_end_matches('\u{fffd}') };
        writeln!(lines, "{number}\t{}", cut_line(line, line.len(), left_out)).ok();
    }
    Ok(if lines.is_empty() { "[No lines.]".into() } else { lines })
}

fn list(path: &Path) -> io::Result<Output> {
    let folder = Folder::open(path)?;
    let shown = |name: std::ffi::OsString| match folder.kind_of(&name) {
        Ok(EntryKind::Folder) => format!("{}/", name.display()),
        Ok(EntryKind::Link) if path.join(&name).is_dir() => format!("{}/", name.display()),
        _ => name.display().to_string(),
    };
    let mut names: Vec<_> = folder.names()?.into_iter().map(shown).collect();
    names.sort();
    Ok(Output::new(crate::bound(names.join("\n")), Detail::Found { count: names.len() as u32 }))
}
