//! A session as a file in one of the formats, saved here or handed to the client.

use std::{fs, path::Path};

use tiller_io::blocking;
use tiller_protocol::{
    DownloadSession, Error, ExportFormat, ExportSession, Exported, Image, Result, SessionDownload, SessionId, Text,
    text,
};
use tiller_store::Blobs;
use tiller_workspace::user_file;

use super::{History, atif, markdown};

#[derive(Default)]
pub(super) struct Document {
    pub text: String,
    /// The images that the text refers to as files.
    pub images: Vec<Image>,
    pub omissions: Vec<Text>,
}

impl History {
    pub(super) async fn export(&self, input: ExportSession) -> Result<Exported> {
        let ExportSession { session, format, path, force } = input;
        let extension = match format {
            ExportFormat::Bundle => "tiller",
            ExportFormat::Markdown => "md",
            ExportFormat::Atif => "json",
        };
        let path = match path {
            Some(path) => user_file::locate(&path)?,
            None => user_file::in_downloads(&format!("{session}.{extension}"))?,
        };
        let image_folder = format!("{}-images", path.file_stem().unwrap_or_default().display());
        let Document { text, images, omissions } = self.document(&session, format, Some(&image_folder)).await?;
        let blobs = self.sessions.store().blobs().clone();
        let save = move || {
            let saved = user_file::save(&path, text.as_bytes(), force)?;
            save_images(&blobs, &images, &path.with_file_name(image_folder))?;
            Ok(saved)
        };
        Ok(Exported { path: blocking(save).await?, omissions })
    }

    pub(super) async fn download(&self, input: DownloadSession) -> Result<SessionDownload> {
        let Document { text, omissions, .. } = self.document(&input.session, input.format, None).await?;
        Ok(SessionDownload { text, omissions })
    }

    /// `image_folder` lies beside the file. Without it, the text can refer to no other file.
    async fn document(&self, id: &SessionId, format: ExportFormat, image_folder: Option<&str>) -> Result<Document> {
        let session = self.sessions.store().session(id).await?;
        self.learn_every_secret().await?;
        match format {
            ExportFormat::Bundle => {
                let (text, omissions) = self.write_bundle(&session).await?;
                Ok(Document { text, omissions, ..Document::default() })
            }
            ExportFormat::Markdown => {
                let line = self.sessions.masked_line(&session).await?;
                let text = self.sessions.engine().masker().await.mask(&markdown::render(&session, &line)).into_owned();
                Ok(Document { text, ..Document::default() })
            }
            ExportFormat::Atif => self.write_trajectory(session, image_folder).await,
        }
    }

    async fn learn_every_secret(&self) -> Result<()> {
        for name in self.sessions.store().secret_names().await? {
            if self.sessions.engine().secrets().await.from_keychain(&name).await.is_err() {
                break;
            }
        }
        Ok(())
    }
}

/// A file is named by its content, so one that is there already is the same.
fn save_images(blobs: &Blobs, images: &[Image], folder: &Path) -> Result<()> {
    for image in images {
        fs::create_dir_all(folder)
            .map_err(|cause| Error::bad_input(text!("file-unwritable", shown = folder.display(), cause)))?;
        user_file::save(&folder.join(atif::file_name(image)), &blobs.read(&image.hash)?, true)?;
    }
    Ok(())
}
