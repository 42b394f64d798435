//! Keeps pnpm on the store that it uses outside the sandbox.
//!
//! pnpm refuses a `node_modules` that was filled from a store at another path, and it picks the store by trying
//! hard links from the project. Inside, the workspace is a mount of its own and every such link fails. So Tiller
//! works out what pnpm would pick, and names it in pnpm's global settings, which any setting of the person's or
//! the project's overrides. A variable would override theirs instead, and makes npm warn.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rustix::fs::Access;

use crate::{Environment, Policy, environment::Variables, policy::real};

/// The store that pnpm picks for this workspace when nothing names one. `None` if that lies in the workspace.
pub(crate) fn store(environment: &Environment, policy: &Policy) -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/pnpm" } else { ".local/share/pnpm" };
    let in_data = || environment.get("XDG_DATA_HOME").map(|data| Path::new(data).join("pnpm"));
    let home = environment.get("PNPM_HOME").map(PathBuf::from).or_else(in_data).or_else(|| policy.in_home(usual))?;
    let own_disk = disk_of(&policy.workspace);
    if own_disk == disk_of(&real(&home)) {
        return Some(home.join("store"));
    }
    let on_own_disk = policy.workspace.ancestors().take_while(|folder| disk_of(folder) == own_disk);
    let top = on_own_disk.filter(|folder| rustix::fs::access(*folder, Access::WRITE_OK).is_ok()).last()?;
    if top == policy.workspace {
        return None;
    }
    let store = top.join(".pnpm-store");
    // Only a folder that exists can have a layer.
    let exists = store.is_dir() || (is_used(policy) && fs::create_dir(&store).is_ok());
    Some(if exists { store } else { home.join("store") })
}

/// Whether the workspace's project has pnpm's lock file.
pub(crate) fn is_used(policy: &Policy) -> bool {
    policy.workspace.ancestors().any(|folder| folder.join("pnpm-lock.yaml").is_file())
}

/// Holds `rc` for pnpm 9 and 10, and `config.yaml` for pnpm 11.
pub(super) fn settings_folder(environment: &Environment, policy: &Policy) -> Option<PathBuf> {
    let config = environment.get("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| policy.in_home(".config"));
    Some(real(config?.join("pnpm")))
}

/// The text of `rc`, with `store` unless it names one.
pub(super) fn rc_with(store: &Path, text: &str) -> String {
    let names_one = text.lines().any(|line| line.trim_start().starts_with("store-dir"));
    if names_one { text.into() } else { format!("store-dir={}\n{text}", quoted(store)) }
}

/// The text of `config.yaml`, with `store` unless it names one.
pub(super) fn yaml_with(store: &Path, text: &str) -> String {
    let names_one = text.lines().any(|line| line.starts_with("storeDir"));
    let text = if text.trim() == "{}" { "" } else { text };
    if names_one { text.into() } else { format!("{text}\nstoreDir: {}\n", quoted(store)) }
}

/// Where there are no overlays, the settings cannot be replaced. `store` is then mounted in place, if at all.
pub(super) fn without_overlays(store: Option<&Path>, policy: &Policy) -> Variables {
    let pairs = match store.map(|store| store.display().to_string()) {
        Some(store) => vec![("npm_config_store_dir", store.clone()), ("pnpm_config_store_dir", store)],
        // `pnpm install` then fills `node_modules` again, where it would wait for a person to agree.
        None => vec![
            ("PNPM_HOME", policy.cache.join("pnpm").display().to_string()),
            ("pnpm_config_store_dir", policy.cache.join("pnpm/store").display().to_string()),
            ("npm_config_confirm_modules_purge", "false".into()),
            ("pnpm_config_confirm_modules_purge", "false".into()),
        ],
    };
    // npm warns of every variable of its own kind that it does not know.
    let wanted = pairs.into_iter().filter(|(name, _)| !name.starts_with("npm_") || is_used(policy));
    wanted.map(|(name, value)| (name.into(), value)).collect()
}

fn quoted(path: &Path) -> serde_json::Value {
    path.to_string_lossy().into()
}

/// Hard links work between paths for which this is the same. The path need not exist.
fn disk_of(path: &Path) -> Option<(u64, u64)> {
    let existing = path.ancestors().find(|above| above.exists())?;
    #[cfg(target_os = "linux")]
    let mount = {
        use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
        statx(CWD, existing, AtFlags::empty(), StatxFlags::MNT_ID).map_or(0, |found| found.stx_mnt_id)
    };
    #[cfg(not(target_os = "linux"))]
    let mount = 0;
    Some((existing.metadata().ok()?.dev(), mount))
}
