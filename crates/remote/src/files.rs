//! The operations that read or write a file which the person names. That file is on this machine, so its bytes travel.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tiller_io::blocking;
use tiller_protocol::{Error, Result, text};
use tiller_workspace::user_file;

use crate::{
    link::Shared,
    wire::{self, Bytes, FileOutput, LARGEST_FRAME, Request},
};

pub(crate) async fn upload(link: &Shared, name: String, input: Value) -> Result<Value> {
    let path = named_file(&input)?;
    let file_name = file_name(&path);
    let content = Some(Bytes(blocking(move || read(&path)).await?));
    let FileOutput { output, .. } = link.request(Request::FileOperation { name, input, file_name, content }).await?;
    Ok(output)
}

pub(crate) async fn download(link: &Shared, name: String, input: Value) -> Result<Value> {
    let path = named_file(&input)?;
    let force = input["force"] == true;
    let request = Request::FileOperation { name, input, file_name: file_name(&path), content: None };
    let FileOutput { output, content, images } = link.request(request).await?;
    let Bytes(content) =
        content.ok_or_else(|| Error::internal(text!("remote-sent-no-file", name = link.target.name)))?;
    let saved = blocking(move || {
        let saved = user_file::save(&path, &content, force)?;
        for (name, Bytes(image)) in images.iter().filter(|(name, _)| is_image_name(name)) {
            user_file::save(&wire::image_folder(&path).join(name), image, true)?;
        }
        Ok(saved)
    });
    let saved = json!(saved.await?);
    let Value::Object(mut fields) = output else { return Ok(saved) };
    fields.insert("path".into(), saved);
    Ok(fields.into())
}

pub(crate) fn named_file(input: &Value) -> Result<PathBuf> {
    user_file::locate(input["path"].as_str().ok_or_else(|| Error::bad_input(text!("name-file-to-write")))?)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |cause| Error::bad_input(text!("upload-unreadable", path = path.display(), cause));
    if path.metadata().map_err(unreadable)?.len() > LARGEST_FRAME as u64 {
        return Err(wire::too_large());
    }
    fs::read(path).map_err(unreadable)
}

/// An image is named by its hash. Any other name could lead out of its folder, or be one that some program runs.
fn is_image_name(name: &str) -> bool {
    name.split_once('.').is_some_and(|(hash, kind)| {
        hash.len() == 64 && hex::decode(hash).is_ok() && ["png", "jpeg", "gif", "webp"].contains(&kind)
    })
}
