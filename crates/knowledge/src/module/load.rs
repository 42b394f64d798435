//! Reads a module's folder, in any of the three layouts.

use std::path::Path;

use serde_json::{Value, json};
use tiller_protocol::{Text, text};

use super::{BY_AGENT, BY_PERSON, Layout, Module, schema};
use crate::{Location, fields::Fields, frontmatter};

/// The parts of a manifest that limit a module, each with its keys.
const LIMITS: [(&str, &[&str]); 3] = [
    ("policies", &["network", "filesystem_write", "side_effects", "code_execution"]),
    ("tools", &["policy", "allowed", "denied"]),
    ("invocation", &[BY_PERSON, BY_AGENT]),
];

struct Folder<'a> {
    location: &'a Location,
    path: &'a Path,
    names: Vec<String>,
}

/// Reads a module. `None` if the folder holds none.
pub fn load(location: &Location, name: &str, path: &Path) -> Result<Option<Module>, Text> {
    let entries = path.read_dir().into_iter().flatten().flatten();
    let folder =
        Folder { location, path, names: entries.filter_map(|entry| entry.file_name().into_string().ok()).collect() };
    // `MODULE.md` and `module.md` are one name on some disks, so the files beside it tell v0 from v1.
    let is_v0 = folder.find("prompt.txt").is_some() && !folder.names.iter().any(|name| name == "MODULE.md");
    let layout = match (folder.find("module.yaml"), folder.find("module.md")) {
        (Some(_), _) => Layout::V2,
        (_, Some(_)) if is_v0 => Layout::V0,
        (_, Some(_)) => Layout::V1,
        _ => return Ok(None),
    };
    let (mut manifest, prompt) = match layout {
        Layout::V2 => (folder.yaml("module.yaml")?, folder.text("prompt.md")?),
        Layout::V1 => folder.markdown("MODULE.md")?,
        Layout::V0 => (folder.markdown("module.md")?.0, folder.text("prompt.txt")?),
    };
    if layout == Layout::V0 && folder.find("constraints.yaml").is_some() {
        let mut constraints = manifest["constraints"].as_object().cloned().unwrap_or_default();
        constraints.extend(folder.yaml("constraints.yaml")?.as_object().cloned().unwrap_or_default());
        manifest["constraints"] = constraints.into();
    }
    check_limits(Fields::of(&manifest))?;
    let (input, data, meta) = if layout == Layout::V0 {
        let whole = |name| folder.json(name).and_then(|value| schema::part(&json!({"whole": value}), &["whole"], name));
        (whole("input.schema.json")?, whole("output.schema.json")?, json!({}))
    } else {
        let whole = folder.json("schema.json")?;
        let part = |keys| schema::part(&whole, keys, "schema.json");
        (part(&["input"])?, part(&["data", "output"])?, part(&["meta"])?)
    };
    let mut module = Module { name: name.into(), folder: path.into(), layout, manifest, prompt, input, data, meta };
    if module.fields().part("enums").word("strategy") == "extensible" {
        schema::open_enums(&mut module.data);
    }
    Ok(Some(module))
}

/// The format lets a manifest have any key, so only a near miss of one that sets a limit is refused.
fn check_limits(manifest: Fields) -> Result<(), Text> {
    let within = || LIMITS.iter().find_map(|(part, keys)| manifest.part(part).misspelt(keys));
    match manifest.misspelt(&LIMITS.map(|(part, _)| part)).or_else(within) {
        Some(why) => Err(text!("module-manifest-fault", why)),
        None => Ok(()),
    }
}

impl Folder<'_> {
    fn find(&self, name: &str) -> Option<&String> {
        let exact = self.names.iter().find(|known| *known == name);
        exact.or_else(|| self.names.iter().find(|known| known.eq_ignore_ascii_case(name)))
    }

    fn text(&self, name: &str) -> Result<String, Text> {
        let file = self.path.join(self.find(name).ok_or_else(|| text!("module-file-missing", name))?);
        self.location.read(&file.to_string_lossy()).map_err(|why| text!("module-file-unreadable", name, why))
    }

    fn yaml(&self, name: &str) -> Result<Value, Text> {
        match frontmatter::yaml(&self.text(name)?) {
            Ok(Value::Null) => Ok(json!({})),
            Ok(value) if value.is_object() => Ok(value),
            Ok(_) => Err(text!("module-file-not-a-map", name)),
            Err(why) => Err(text!("module-file-malformed", name, why)),
        }
    }

    fn json(&self, name: &str) -> Result<Value, Text> {
        serde_json::from_str(&self.text(name)?).map_err(|why| text!("module-file-not-json", name, why))
    }

    fn markdown(&self, name: &str) -> Result<(Value, String), Text> {
        let document = frontmatter::parse(&self.text(name)?);
        match document.error {
            Some(why) => Err(text!("module-frontmatter-unreadable", name, why)),
            None => Ok((document.fields.into(), document.body)),
        }
    }
}
