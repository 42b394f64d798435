//! The person's settings for package managers, copied without their credentials.

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item};
use url::Url;

use super::TOOL_FOLDERS;
use crate::{Environment, Policy, disk::read_text, environment::Variables, policy::real, proxy::Target};

const MIRROR_VARIABLES: &[&str] = &[
    "COREPACK_NPM_REGISTRY",
    "GOPROXY",
    "NPM_CONFIG_REGISTRY",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "YARN_NPM_REGISTRY_SERVER",
    "YARN_REGISTRY",
];

/// The keys by which the settings of npm, pnpm and pip name a folder to write to.
const FOLDER_KEYS: &[&str] = &["cache", "cache-dir", "prefix", "store-dir"];

#[derive(Default)]
pub(crate) struct ToolSettings {
    /// The copies, and where in the cache they belong.
    pub files: Vec<(PathBuf, String)>,
    /// Texts to show at these resolved paths, instead of the person's files.
    pub substitutes: Vec<(PathBuf, String)>,
    /// The folders that the settings send tools to.
    pub folders: Vec<PathBuf>,
    pub pnpm_store: Option<PathBuf>,
    pub variables: Variables,
    pub mirrors: Vec<Target>,
    pub proxy: Option<String>,
    pub cargo_target: Option<PathBuf>,
}

impl ToolSettings {
    pub fn read(environment: &Environment, policy: &Policy) -> Self {
        let mut settings = Self::default();
        for (name, value) in environment.iter() {
            let upper = name.to_ascii_uppercase();
            if MIRROR_VARIABLES.contains(&upper.as_str()) || (upper.starts_with("CARGO_") && upper.ends_with("_INDEX"))
            {
                let value = settings.note_mirrors(value);
                settings.variables.insert(name.into(), value);
            }
        }
        let named = |name: &str| environment.get(name).map(PathBuf::from);
        let in_home = |name: &str| policy.in_home(name);
        let read = |path: Option<PathBuf>| read_own(&path?, policy);

        let npmrc = named("npm_config_userconfig").or(named("NPM_CONFIG_USERCONFIG")).or(in_home(".npmrc"));
        if let Some(text) = read(npmrc.clone()) {
            let copy = settings.copy_ini(&text);
            // Bun and Yarn read the file at its usual path, whatever the variable says.
            settings.substitutes.extend(npmrc.map(|path| (real(path), copy.clone())));
            settings.point_to("npm_config_userconfig", policy.cache.join("npmrc"), copy);
        }
        #[cfg(unix)]
        settings.name_pnpm_store(environment, policy);
        for (name, word) in &TOOL_FOLDERS.mirror_files {
            let Some((path, text)) = in_home(name).map(real).zip(read(in_home(name))) else { continue };
            settings.note_mirrors_in(&text, word);
            let copy = super::logins::stripped(&text).filter(|_| !policy.is_secret(&path));
            settings.substitutes.extend(copy.map(|copy| (path, copy)));
        }
        let pip = [named("PIP_CONFIG_FILE"), in_home(".config/pip/pip.conf"), in_home(".pip/pip.conf")];
        if let Some(text) = pip.into_iter().chain([Some("/etc/pip.conf".into())]).find_map(read) {
            let copy = settings.copy_ini(&text);
            settings.point_to("PIP_CONFIG_FILE", policy.cache.join("pip.conf"), copy);
        }
        let cargo_home = named("CARGO_HOME").or(in_home(".cargo"));
        let above = || policy.workspace.ancestors().map(|folder| folder.join(".cargo"));
        let target = || above().chain(cargo_home.clone()).find_map(|folder| cargo_target(&folder));
        settings.cargo_target = named("CARGO_TARGET_DIR").or(named("CARGO_BUILD_TARGET_DIR")).or_else(target);
        if let Some(home) = cargo_home {
            let with_text = |name| Some((real(home.join(name)), read(Some(home.join(name)))?));
            let (path, text) = with_text("config.toml").or_else(|| with_text("config")).unwrap_or_default();
            let copy = settings.copy_cargo(&text);
            if copy != text {
                settings.substitutes.push((path, copy.clone()));
            }
            // Cargo finds the original above the workspace by itself, and would join the lists of both.
            let found = above().any(|folder| folder == home);
            settings.files.push((policy.cache.join("cargo/config.toml"), if found { String::new() } else { copy }));
        }
        settings
    }

    #[cfg(unix)]
    fn name_pnpm_store(&mut self, environment: &Environment, policy: &Policy) {
        use super::pnpm;

        let Some((store, folder)) = pnpm::store(environment, policy).zip(pnpm::settings_folder(environment, policy))
        else {
            return;
        };
        let rc = real(folder.join("rc"));
        let yaml = real(folder.join("config.yaml"));
        let rc_text = self.copy_ini(&read_own(&rc, policy).unwrap_or_default());
        let yaml_text = read_own(&yaml, policy).unwrap_or_default();
        self.substitutes.push((rc, pnpm::rc_with(&store, &rc_text)));
        self.substitutes.push((yaml, pnpm::yaml_with(&store, &yaml_text)));
        self.folders.push(store.clone());
        self.pnpm_store.get_or_insert(store);
    }

    fn point_to(&mut self, variable: &str, path: PathBuf, text: String) {
        self.variables.insert(variable.into(), path.display().to_string());
        self.files.push((path, text));
    }

    fn copy_ini(&mut self, text: &str) -> String {
        let mut copy = String::new();
        let mut key = String::new();
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
            let continues = line.starts_with([' ', '\t']) && !line.contains(" = ");
            let (name, value) = line.split_once('=').unwrap_or((line, ""));
            if !continues {
                key = name.trim().to_ascii_lowercase().replace('_', "-");
            }
            let folder = Path::new(value.trim().trim_matches('"'));
            if FOLDER_KEYS.contains(&key.as_str()) && folder.is_absolute() {
                self.folders.push(folder.into());
                if key == "store-dir" {
                    self.pnpm_store.get_or_insert_with(|| folder.into());
                }
            }
            let is_credential = ["-auth", "password", "token"].iter().any(|word| name.replace('_', "-").contains(word));
            if matches!(key.as_str(), "proxy" | "https-proxy") && value.contains(':') {
                self.proxy.get_or_insert_with(|| value.trim().trim_matches('"').into());
            } else if ["registry", "index-url", "find-links"].iter().any(|end| key.ends_with(end)) {
                copy += &(self.note_mirrors(line) + "\n");
            } else if !(is_credential || key.starts_with("//") || key == "key") {
                copy += &(without_logins(line, |_| {}) + "\n");
            }
        }
        copy
    }

    fn copy_cargo(&mut self, text: &str) -> String {
        let Ok(mut config) = text.parse::<DocumentMut>() else { return String::new() };
        let mut take = |table: &str, key: &str| config.get_mut(table)?.as_table_like_mut()?.remove(key);
        take("registry", "token");
        if let Some(proxy) = take("http", "proxy").as_ref().and_then(Item::as_str).filter(|proxy| !proxy.is_empty()) {
            self.proxy.get_or_insert_with(|| proxy.into());
        }
        for (table, key) in [("registries", "index"), ("source", "registry")] {
            let entries = config.get_mut(table).and_then(Item::as_table_like_mut).into_iter();
            for entry in
                entries.flat_map(|entries| entries.iter_mut()).filter_map(|(_, entry)| entry.as_table_like_mut())
            {
                entry.remove("token");
                if let Some(address) = entry.get(key).and_then(Item::as_str).map(|text| self.note_mirrors(text)) {
                    entry.insert(key, toml_edit::value(address));
                }
            }
        }
        config.to_string()
    }

    /// Takes the addresses on the lines that hold `word`, outside comments of XML's kind or the shell's.
    fn note_mirrors_in(&mut self, text: &str, word: &str) {
        let mut parts = text.split("<!--");
        let uncommented = parts.next().into_iter().chain(parts.filter_map(|part| Some(part.split_once("-->")?.1)));
        for line in uncommented.flat_map(str::lines).filter(|line| !line.trim_start().starts_with('#')) {
            if line.contains(word) {
                self.note_mirrors(line);
            }
        }
    }

    fn note_mirrors(&mut self, text: &str) -> String {
        without_logins(text, |url| self.mirrors.extend(Target::of(url)))
    }
}

/// What a command could have written names no mirror and no proxy.
fn read_own(path: &Path, policy: &Policy) -> Option<String> {
    read_text(&path.canonicalize().ok().filter(|path| !policy.commands_write(path))?)
}

/// Where the config in a `.cargo` folder sends builds.
fn cargo_target(folder: &Path) -> Option<PathBuf> {
    let config: DocumentMut = read_text(&folder.join("config.toml"))?.parse().ok()?;
    Some(folder.parent()?.join(config.get("build")?.get("target-dir")?.as_str()?))
}

/// Takes the user and password out of each web address in a text.
pub(super) fn without_logins(text: &str, mut found: impl FnMut(&Url)) -> String {
    let mut clean = text.to_owned();
    for word in text.split([' ', '\t', '\r', '\n', ',', '|', '"', '\'', '<', '>']) {
        let Some(address) = word.find("http").map(|start| &word[start..]) else { continue };
        let Ok(mut url) = Url::parse(address) else { continue };
        found(&url);
        if (url.password().is_some() || !url.username().is_empty())
            && url.set_password(None).and(url.set_username("")).is_ok()
        {
            clean = clean.replace(address, url.as_str());
        }
    }
    clean
}
