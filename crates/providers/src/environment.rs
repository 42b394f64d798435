use std::{collections::HashMap, path::PathBuf};

/// Where keys and cloud settings are looked up.
pub enum Environment {
    Process,
    /// These variables and no others. `HOME` among them is the person's folder.
    Only(HashMap<String, String>),
}

impl Environment {
    /// A blank variable counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        let value = match self {
            Self::Process => std::env::var(name).ok()?,
            Self::Only(variables) => variables.get(name)?.clone(),
        };
        Some(value.trim_start_matches('\u{feff}').trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub(crate) fn first(&self, names: &[String]) -> Option<String> {
        names.iter().find_map(|name| self.get(name))
    }

    /// A path, which may start at `~`.
    pub(crate) fn path(&self, path: &str) -> Option<PathBuf> {
        let Some(rest) = path.strip_prefix("~/") else { return Some(path.into()) };
        let home = match self {
            Self::Process => dirs::home_dir()?,
            Self::Only(_) => self.get("HOME")?.into(),
        };
        Some(home.join(rest))
    }
}
