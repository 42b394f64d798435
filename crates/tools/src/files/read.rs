//! `read`: a range of a text file's lines or of a PDF's pages, a picture, or a folder's names.

use std::{
    io::{self, Read as _},
    path::Path,
};

use encoding_rs::UTF_8;
use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Action, Detail, Effect, Part, Text, ToolKind, text};
use tiller_sandbox::{
    Policy, Zone,
    folder::{EntryKind, Folder, kind_of, open_file},
};
use tiller_secrets::Masker;
use tiller_store::Blobs;
use tokio_util::sync::CancellationToken;

use super::{
    MAX_TEXT_BYTES,
    content::{Content, TextFile, encoding_name},
    describe_failure,
    lines::{Range, numbered, read_on},
    path_text, pdf,
    sandbox_view::{SandboxView, with_note},
    shown, version,
};
use crate::{Output, Permit, Prepared, Tool, ToolContext, ToolError, ToolInfo};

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
        "Read a text file, with a number and a tab before each line; or a PDF; or see an image; or list a folder.";
    type Input = Input;

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let path = context.policy.access(&input.path).path;
        let view = SandboxView::at(&context, &path).await;
        let note = view.note_on_reading(&path);
        let prepared = Prepared::blocking(Action::Read { path: path_text(&path) }, move |Permit { stop, .. }| {
            let range = Range::new(input.offset, input.limit);
            read(&path, view.stored_file().unwrap_or(&path), range, &context.blobs, &context.masker, &stop)
                .map_err(|cause| describe_failure(&shown(&context.policy, &path), &cause))
        });
        with_note(Ok(prepared), note)
    }
}

/// A file that a person named in a message, as `read` would give it.
pub fn attach(policy: &Policy, blobs: &Blobs, masker: &Masker, name: &str) -> Result<Part, Text> {
    let access = policy.access(name);
    if access.zone == Zone::Secret {
        return Err(text!("attach-secret-path", name));
    }
    let output = read(&access.path, &access.path, Range::new(None, None), blobs, masker, &CancellationToken::new());
    let mut output = output.map_err(|cause| text!("attach-failed", name, cause))?;
    Ok(match output.images.pop() {
        Some(image) => Part::Image { image },
        None => Part::File { path: name.into(), text: output.text },
    })
}

/// `stored` is where the content lies, which is not at `path` for what only commands see there.
fn read(
    path: &Path,
    stored: &Path,
    range: Range,
    blobs: &Blobs,
    masker: &Masker,
    stop: &CancellationToken,
) -> io::Result<Output> {
    if kind_of(stored)? == EntryKind::Folder {
        return list(stored, range);
    }
    let file = open_file(stored)?;
    if path.extension().is_some_and(|extension| PICTURES.iter().any(|known| extension.eq_ignore_ascii_case(known))) {
        let mut bytes = Vec::new();
        file.take(8 * MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
        let image = tiller_providers::admit_image(blobs, &bytes).map_err(io::Error::other)?;
        let words = format!("An image of {} by {} pixels.", image.width, image.height);
        return Ok(Output { images: vec![image], ..Output::new(words, None) });
    }
    match Content::of(file)? {
        Content::Text(text) => read_text(path, &text, range, masker),
        Content::Pdf(file) => Ok(Output::new(pdf::read(file, range, masker, stop)?, None)),
        Content::Binary => Err(io::Error::other(
            "this is binary, or text that is not UTF-8 and has zero bytes, as UTF-16 with no byte order mark does. \
             Inspect it with a command",
        )),
    }
}

fn read_text(path: &Path, file: &TextFile, range: Range, masker: &Masker) -> io::Result<Output> {
    // A file that is too large to hold is too large to edit, so its version is of no use.
    let whole = file.whole().unwrap_or_default();
    masker.learn_file(path, whole);
    let mask = |text: &str| masker.mask_file(path, text).text;
    let lines = match super::notebook::view(path, whole, masker) {
        Some(cells) => numbered(cells.as_bytes(), range, mask)?,
        None => numbered(file.reader(), range, mask)?,
    };
    let has_late_strays = file.whole().is_none() && lines.contains('\u{fffd}');
    let text = match file.encoding.or(has_late_strays.then_some(UTF_8)) {
        Some(encoding) => format!(
            "[This file is not valid UTF-8, and is shown decoded: it is {}. The file tools leave it alone, so change it \
             with a command that keeps its encoding.]\n{lines}",
            encoding_name(encoding)
        ),
        None => lines,
    };
    Ok(Output::new(text, Detail::Read { path: path_text(path), version: version(whole.as_bytes()) }))
}

fn list(path: &Path, range: Range) -> io::Result<Output> {
    let folder = Folder::open(path)?;
    let mut names = folder.names()?;
    names.sort();
    let mut text = match names.len() {
        0 => "[This is an empty folder.]".into(),
        1 => "[This is a folder, with 1 entry.]".into(),
        count => format!("[This is a folder, with {count} entries.]"),
    };
    for (number, name) in (1..).zip(&names).skip(range.first - 1) {
        if range.ends_before(number, text.len()) {
            text += &format!("\n{}", read_on(number));
            break;
        }
        let kind = folder.kind_of(name).ok();
        let is_folder = kind == Some(EntryKind::Folder) || (kind == Some(EntryKind::Link) && path.join(name).is_dir());
        text += &format!("\n{}{}", name.display(), if is_folder { "/" } else { "" });
    }
    Ok(Output::new(text, Detail::Found { count: names.len() as u32 }))
}
