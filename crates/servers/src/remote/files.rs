//! Runs an operation on a file of the client's, by way of a private folder.

use std::{collections::BTreeMap, fs, io, path::Path};

use serde_json::Value;
use tiller_io::blocking;
use tiller_protocol::{Error, Result, text};
use tiller_remote::wire::{Bytes, FileOutput, image_folder};
use tiller_service::Service;

/// With `content` the operation reads the file, and without it writes it.
pub(super) async fn call(
    service: &Service,
    name: String,
    mut input: Value,
    file_name: &str,
    content: Option<Bytes>,
) -> Result<FileOutput> {
    let folder =
        tempfile::tempdir_in(super::socket_folder(service.sessions().store().home())).map_err(Error::internal)?;
    let file = Path::new(file_name).file_name().map(|name| folder.path().join(name));
    let (Some(file), Some(fields)) = (file, input.as_object_mut()) else {
        return Err(Error::bad_input(text!("not-a-file-path", shown = file_name)));
    };
    fields.insert("path".into(), file.display().to_string().into());
    if let Some(Bytes(content)) = content {
        tokio::fs::write(&file, content).await.map_err(Error::internal)?;
        return Ok(FileOutput { output: service.call(name, input).await?, content: None, images: BTreeMap::new() });
    }
    let output = service.call(name, input).await?;
    blocking(move || written(&file, output).map_err(Error::internal)).await
}

fn written(file: &Path, output: Value) -> io::Result<FileOutput> {
    let mut images = BTreeMap::new();
    for image in fs::read_dir(image_folder(file)).into_iter().flatten() {
        let image = image?;
        images.insert(image.file_name().display().to_string(), Bytes(fs::read(image.path())?));
    }
    Ok(FileOutput { output, content: Some(Bytes(fs::read(file)?)), images })
}
