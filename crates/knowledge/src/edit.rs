//! Changes to the files. Each works on the text, so comments and unknown keys stay as they are.

use jiff::Timestamp;
use serde_json::{Value, json};
use tiller_protocol::{Error, KnowledgeFile, Result, text};

use crate::{
    Library, contents,
    entry::parent,
    fields::Fields,
    frontmatter, links,
    location::{LARGEST_FILE, is_markdown, root_of, version},
    scan::is_hidden,
};

impl Library {
    pub fn file(&self, path: &str) -> Result<KnowledgeFile> {
        if !self.has(path) {
            return Err(Error::not_found(text!("not-in-library", path)));
        }
        let text =
            self.location.read(path).map_err(|why| Error::bad_input(text!("knowledge-unreadable", path, why)))?;
        Ok(KnowledgeFile { entry: self.parse(path, &text).0.describe(), version: version(&text), text })
    }

    /// `edited` is the version that the text was made from; without one the file must be new.
    pub fn save(&mut self, path: &str, text: &str, edited: Option<&str>) -> Result<KnowledgeFile> {
        let (root, _, rest) = root_of(path);
        let is_plain = |part: &str| !part.is_empty() && !is_hidden(part) && !part.contains(['\\', ':', '\0']);
        let may_be_new =
            !root.is_empty() && self.location.reaches(path) && is_markdown(path) && rest.split('/').all(is_plain);
        let file = self.location.locate(path);
        if !(self.has(path) || may_be_new) || (self.location.is_secret)(&file) {
            return Err(Error::bad_input(text!("bad-knowledge-path", path)));
        } else if text.len() as u64 > LARGEST_FILE {
            return Err(Error::bad_input(text!("knowledge-too-large", megabytes = LARGEST_FILE >> 20)));
        } else if edited.is_none() && file.symlink_metadata().is_ok() {
            return Err(Error::conflict(text!("knowledge-exists", path)));
        } else if edited.is_some() && self.location.read(path).ok().map(version).as_deref() != edited {
            return Err(Error::conflict(text!("knowledge-changed-meanwhile", path)));
        }
        self.location.rewrite(path, text)?;
        self.take_in(path);
        self.refresh_all();
        self.file(path)
    }

    /// Records that a person has checked a file against the code.
    pub fn verify(&mut self, path: &str, person: &str) -> Result<KnowledgeFile> {
        let KnowledgeFile { text, version, .. } = self.file(path)?;
        let document = frontmatter::parse(&text);
        if let Some(why) = document.error {
            return Err(Error::bad_input(text!("frontmatter-unreadable-mend-first", path, why)));
        }
        let by = format!("human:{person}");
        let mut checks = Fields(Some(&document.fields)).items("verified").to_vec();
        checks.retain(|check| Fields::of(check).text("by").as_ref() != Some(&by));
        checks.push(json!({"by": by, "at": Timestamp::now().strftime("%FT%TZ").to_string()}));
        self.save(path, &with_list(&text, "verified", &checks), Some(&version))
    }

    /// Mends what takes no judgement, and names the files that it wrote.
    pub fn mend(&mut self) -> Result<Vec<String>> {
        let mut written = Vec::new();
        let own: Vec<_> = self
            .paths()
            .into_iter()
            .filter(|path| !path.starts_with(['~']) && !path.starts_with(".."))
            .map(String::from)
            .collect();
        for path in own {
            let Ok(old) = self.location.read(&path) else { continue };
            let mut text = old.clone();
            for link in self.dead_links(&self.parse(&path, &old).0) {
                let Some(target) = self.moved_to(link) else { continue };
                let anchor = link.find('#').map_or("", |start| &link[start..]);
                text = text
                    .replace(&format!("]({link})"), &format!("]({}{anchor})", links::relative(parent(&path), target)));
            }
            if text != old {
                self.location.rewrite(&path, &text)?;
                self.take_in(&path);
                written.push(path);
            }
        }
        self.refresh();
        if let Some(text) = contents::renewed(self).or_else(|| contents::created(self)) {
            self.location.rewrite(contents::PATH, &text)?;
            self.take_in(contents::PATH);
            written.push(contents::PATH.into());
        }
        self.refresh();
        Ok(written)
    }
}

/// The text with one top-level key of its frontmatter set to a list.
fn with_list(text: &str, key: &str, items: &[Value]) -> String {
    let (yaml, body) = frontmatter::split(text).unwrap_or(("\n", text));
    let mut is_inside = false;
    let others = yaml.split_inclusive('\n').filter(|line| {
        if !line.starts_with([' ', '\t', '-', ']', '}']) {
            is_inside = line.split_once(':').is_some_and(|(name, _)| name.trim().eq_ignore_ascii_case(key));
        }
        !is_inside
    });
    let items: String = items.iter().map(|item| format!("  - {item}\n")).collect();
    format!("---{}{key}:\n{items}---\n{body}", others.collect::<String>())
}
