//! Reads a spec and the files that it refers to into one tree, in which every `$ref` is local.

use std::{collections::HashMap, io::Read, path::PathBuf, time::Duration};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use tiller_protocol::{Text, text};
use url::Url;

use super::syntax::parse;
use crate::http;

/// The size at most of a spec and its files together.
const LARGEST: usize = 32 << 20;
const MOST_FILES: usize = 2000;
const LONGEST_CHAIN: usize = 32;
const FETCHING: Duration = Duration::from_secs(30);
/// The key under which the other files are mounted, each by its number.
const FILES: &str = "x-tiller-files";

pub(super) struct Document {
    pub root: Value,
    pub location: Url,
    /// Each other file's address, and why it could not be read if so.
    files: Vec<(Url, Option<Text>)>,
}

/// Where a spec's files may come from.
enum Source {
    Folder(PathBuf),
    Origin(reqwest::Client, url::Origin),
}

impl Document {
    pub async fn load(spec: &str) -> Result<Self, Text> {
        let (location, source) = Source::of(spec)?;
        let mut room = LARGEST;
        let mut root = source.read(&location, &mut room).await?;
        let mut known = Known { order: vec![location.clone()], numbers: HashMap::from([(location.clone(), 0)]) };
        known.localise(&mut root, 0);

        let mut mounted = Map::new();
        let mut files = Vec::new();
        while let Some(url) = known.order.get(files.len() + 1).cloned() {
            let number = files.len() + 1;
            let read = match number {
                ..MOST_FILES => source.read(&url, &mut room).await,
                _ => Err(text!("spec-too-many-files", most_files = MOST_FILES)),
            };
            let mount = |mut file| {
                known.localise(&mut file, number);
                mounted.insert(number.to_string(), file);
            };
            files.push((url, read.map(mount).err()));
        }
        if let Some(root) = root.as_object_mut() {
            root.insert(FILES.into(), mounted.into());
        }
        Ok(Self { root, location, files })
    }

    pub fn target(&self, reference: &str) -> Result<&Value, Text> {
        let pointer = percent_decode_str(reference.trim_start_matches('#')).decode_utf8_lossy();
        self.root.pointer(&pointer).ok_or_else(|| match self.file_of(reference) {
            Some(((url, Some(why)), _)) => text!("reference-unusable", url, why),
            Some(((url, None), rest)) => text!("reference-target-missing", url, rest),
            None => text!("reference-missing", reference),
        })
    }

    /// What a value stands for, once its references are followed.
    pub fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, Text> {
        for _ in 0..LONGEST_CHAIN {
            match value["$ref"].as_str() {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err(text!("reference-cycle", value = value["$ref"]))
    }

    /// The last word of a reference, or its file's name.
    pub fn label<'a>(&'a self, reference: &'a str) -> &'a str {
        let path = match self.file_of(reference) {
            Some(((url, _), "")) => url.path().rsplit_once('.').map_or(url.path(), |(stem, _)| stem),
            _ => reference,
        };
        path.rsplit('/').next().unwrap_or(path)
    }

    fn file_of<'a>(&self, reference: &'a str) -> Option<(&(Url, Option<Text>), &'a str)> {
        let inside = reference.strip_prefix("#/")?.strip_prefix(FILES)?.strip_prefix('/')?;
        let (number, rest) = inside.split_once('/').unwrap_or((inside, ""));
        Some((self.files.get(number.parse::<usize>().ok()?.checked_sub(1)?)?, rest))
    }
}

struct Known {
    order: Vec<Url>,
    numbers: HashMap<Url, usize>,
}

impl Known {
    fn localise(&mut self, value: &mut Value, file: usize) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.localise(item, file)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    match field {
                        Value::String(reference) if key == "$ref" => self.rewrite(reference, file),
                        _ => self.localise(field, file),
                    }
                }
            }
            _ => {}
        }
    }

    fn rewrite(&mut self, reference: &mut String, file: usize) {
        let (path, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let number = match path {
            "" => file,
            _ => {
                let Ok(url) = self.order[file].join(path) else { return };
                *self.numbers.entry(url.clone()).or_insert_with(|| {
                    self.order.push(url);
                    self.order.len() - 1
                })
            }
        };
        *reference = if number == 0 { format!("#{pointer}") } else { format!("#/{FILES}/{number}{pointer}") };
    }
}

impl Source {
    fn of(spec: &str) -> Result<(Url, Self), Text> {
        if let Ok(url) = http::parse_url(spec) {
            let client = http::builder_within_origin(&url).build().map_err(http::explain)?;
            return Ok((url.clone(), Self::Origin(client, url.origin())));
        }
        let path = tiller_io::canonicalize(spec).map_err(unreadable)?;
        let url = Url::from_file_path(&path).map_err(|()| text!("spec-path-unusable"))?;
        Ok((url, Self::Folder(path.parent().unwrap_or(&path).into())))
    }

    async fn read(&self, url: &Url, room: &mut usize) -> Result<Value, Text> {
        let bytes = match self {
            Self::Folder(folder) => {
                let inside = |path: &PathBuf| path.starts_with(folder);
                let outside = || text!("outside-spec-folder");
                let path = url.to_file_path().ok().filter(|path| url.scheme() == "file" && inside(path));
                let path = tiller_io::canonicalize(path.ok_or_else(outside)?).map_err(unreadable)?;
                let file = std::fs::File::open(Some(path).filter(inside).ok_or_else(outside)?).map_err(unreadable)?;
                let mut bytes = Vec::new();
                file.take(*room as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
                bytes
            }
            Self::Origin(_, origin) if url.origin() != *origin => {
                return Err(text!("outside-spec-origin"));
            }
            Self::Origin(client, _) => {
                let response = client.get(url.clone()).timeout(FETCHING).send().await.map_err(http::explain)?;
                if !response.status().is_success() {
                    return Err(text!("spec-server-status", status = response.status()));
                }
                http::Body::read(response, *room + 1).await?.bytes
            }
        };
        *room = room.checked_sub(bytes.len()).ok_or_else(|| text!("spec-too-large", megabytes = LARGEST >> 20))?;
        tokio::task::spawn_blocking(move || parse(&bytes)).await.map_err(|cause| Text::verbatim(cause.to_string()))?
    }
}

fn unreadable(cause: std::io::Error) -> Text {
    text!("spec-unreadable", cause)
}
