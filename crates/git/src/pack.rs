//! Uncommitted changes as a value, to carry them to another checkout.

use std::collections::HashSet;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use tiller_protocol::{Applied, Error, Resolution, Result};

use crate::checkout::Checkout;
use crate::error::OrFail;
use crate::file::{self, Found, LINK, Version, git_mode};
use crate::merge::Style;
use crate::plan::{Label, Plan};
use crate::store::{Checkpoints, Limits};

const MOST_BYTES: usize = 64 << 20;

/// Each file comes with what it was before, so it applies three-way, and with no git at all.
#[derive(Default, Serialize, Deserialize)]
pub struct Pack {
    /// The commit that the changes were made on.
    pub base: Option<String>,
    pub files: Vec<PackedFile>,
    /// What changed and is not here: withheld or huge files, and nested repositories.
    pub left_out: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct PackedFile {
    pub path: String,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

#[derive(Serialize, Deserialize)]
pub struct Content {
    pub base64: String,
    pub mode: u32,
}

/// The uncommitted changes under `folder`. Ignored files never go in, nor does a file for which
/// `withhold` says yes to either version. Outside a repository, the pack is empty.
pub fn pack(folder: &Path, withhold: impl Fn(&str, &[u8]) -> bool) -> Result<Pack> {
    if git2::Repository::discover(folder).is_err() {
        return Ok(Pack::default());
    }
    let checkout = Checkout::open(folder)?;
    let mut pack = Pack { base: checkout.base.map(|base| base.to_string()), ..Pack::default() };
    let (nested, changed): (Vec<_>, Vec<_>) = checkout.changed()?.into_iter().partition(|it| it.repository);
    pack.left_out.extend(nested.into_iter().map(|it| it.path));
    let paths: std::collections::BTreeSet<_> =
        changed.into_iter().flat_map(|it| it.old_path.into_iter().chain([it.path])).collect();
    let base = checkout.export(checkout.base, &paths)?;
    let mut size = 0;
    for path in paths {
        let sides = [base.path(), &checkout.folder].map(|root| file::find(root, &path, Limits::default().file));
        let unfit = |side: &Found| match side {
            Found::File { bytes, .. } => withhold(&path, bytes),
            other => matches!(other, Found::Opaque),
        };
        if sides.iter().any(unfit) || checkout.refuse_filtered(&path, "pack").is_err() {
            pack.left_out.push(path);
            continue;
        }
        let [before, after] = sides.map(|side| {
            let Found::File { bytes, mode } = side else { return None };
            size += bytes.len();
            Some(Content { base64: BASE64_STANDARD.encode(bytes), mode: git_mode(mode) })
        });
        if size > MOST_BYTES {
            return Err(Error::bad_input(format!(
                "The uncommitted changes are over {} MiB. Commit or ignore the large files first.",
                MOST_BYTES >> 20
            )));
        }
        pack.files.push(PackedFile { path, before, after });
    }
    Ok(pack)
}

impl Checkpoints {
    /// Applies all of a pack inside `folder`, or refuses it and changes nothing.
    pub fn unpack(&self, folder: &Path, pack: &Pack) -> Result<Applied> {
        let root = dunce::canonicalize(folder).or_fail_at("open", folder)?;
        let _alone = self.lock_root(&root)?;
        let (store, resolution) = (self.open()?, Resolution::default());
        let mut plan = Plan::new(&store, &root, &resolution, Style::Git);
        let mut seen = HashSet::new();
        for PackedFile { path, before, after } in &pack.files {
            let damaged = || Error::bad_input(format!("The change to {path} is damaged."));
            let version = |Content { base64, mode }: &Content| {
                let bytes = BASE64_STANDARD.decode(base64).map_err(|_| damaged())?;
                if !matches!(*mode, 0o644 | 0o755 | LINK) || bytes.len() as u64 > self.limits.file {
                    return Err(damaged());
                }
                Ok(Version { id: store.put(&bytes)?, mode: *mode })
            };
            file::check_path(path)?;
            if !seen.insert(path) {
                return Err(damaged());
            }
            plan.merge(path, before.as_ref().map(version).transpose()?, after.as_ref().map(version).transpose()?)?;
        }
        plan.drop_emptied_folders();
        let applied = plan.apply(Label::random("import"), || Ok(()))?;
        if applied.conflicts.is_empty() {
            return Ok(applied);
        }
        let paths: Vec<_> = applied.conflicts.iter().map(|conflict| &*conflict.path).collect();
        let advice = pack
            .base
            .as_ref()
            .map_or("Use an empty folder.".into(), |base| format!("Check out {base}, which they were made on."));
        Err(Error::conflict(format!(
            "The changes do not apply to {}, so no file was changed. {advice}",
            paths.join(", ")
        )))
    }
}
