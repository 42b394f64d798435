//! The table of where tools keep their things, and how caches are moved where there are no overlays.

use std::{collections::BTreeMap, path::PathBuf, sync::LazyLock};

use serde::Deserialize;

use crate::{Environment, Policy, environment::Variables};

pub(crate) static TOOL_FOLDERS: LazyLock<ToolFolders> =
    LazyLock::new(|| toml_edit::de::from_str(include_str!("folders.toml")).expect("the table of folders is valid"));

/// `folders.toml` says what each field means.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolFolders {
    pub home_folders: Vec<String>,
    folder_variables: Vec<String>,
    pub mirror_files: BTreeMap<String, String>,
    caches: BTreeMap<String, String>,
    cache_options: BTreeMap<String, CacheOption>,
    installed: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct CacheOption {
    option: String,
    folder: String,
}

impl ToolFolders {
    /// The folders that the person's variables name as caches or tools' homes.
    pub fn named_by(&self, environment: &Environment) -> Vec<PathBuf> {
        let names_folder = |name: &str| {
            let name = name.to_ascii_uppercase();
            name.ends_with("_HOME") || name.contains("CACHE") || self.folder_variables.contains(&name)
        };
        let values = environment.iter().filter(|(name, _)| names_folder(name));
        values.flat_map(|(_, value)| std::env::split_paths(value)).filter(|path| path.is_absolute()).collect()
    }

    /// The variables that send tools to the project's cache.
    pub fn moved_caches(&self, environment: &Environment, policy: &Policy) -> Variables {
        let cached = |folder: &str| policy.cache.join(folder).display().to_string();
        let mut variables: Variables =
            self.caches.iter().map(|(name, folder)| (name.clone(), cached(folder))).collect();
        for (name, CacheOption { option, folder }) in &self.cache_options {
            // Tools split such a variable at spaces, whatever the quotes.
            if !cached(folder).contains(char::is_whitespace) {
                let options = format!("{} {option}{}", environment.get(name).unwrap_or(""), cached(folder));
                variables.insert(name.clone(), options.trim().into());
            }
        }
        let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
        let own_caches = environment.get("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| policy.in_home(usual));
        for (name, folder) in self.installed.iter().filter(|(name, _)| environment.get(name).is_none()) {
            if let Some(folder) = own_caches.as_ref().map(|caches| caches.join(folder)).filter(|path| path.is_dir()) {
                variables.insert(name.clone(), folder.display().to_string());
            }
        }
        variables
    }
}
