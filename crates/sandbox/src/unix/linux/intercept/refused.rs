//! Tells which changes the mounts are about to refuse. Tiller never sees a call's result.

use std::path::Path;

use rustix::fs::Access;

use super::resolve::Resolver;
use crate::{
    FileOperation, Refusal,
    policy::{Layout, Rule},
};

/// Python and git write these whenever they can, and lose nothing when they cannot.
const OPTIONAL: &[&str] = &["__pycache__", "index.lock"];

/// What an operation does to one of its paths.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Create,
    /// Changes the file, or makes it.
    Write,
    /// Puts another entry in its place, or makes it.
    Replace,
    Remove,
}

pub(super) fn refusal(operation: &FileOperation, layout: &Layout, resolver: &Resolver) -> Option<Refusal> {
    let judge = |path, effect| refusal_at(path, effect, layout, resolver);
    match operation {
        FileOperation::Write(path) | FileOperation::SetMode(path, _) => judge(path, Effect::Write),
        FileOperation::Create(path) | FileOperation::HardLink { to: path, .. } => judge(path, Effect::Create),
        FileOperation::Remove(path) => judge(path, Effect::Remove),
        FileOperation::Rename { from, to } | FileOperation::Exchange(from, to) => {
            judge(from, Effect::Remove).or_else(|| judge(to, Effect::Replace))
        }
    }
}

fn refusal_at(path: &Path, effect: Effect, layout: &Layout, resolver: &Resolver) -> Option<Refusal> {
    let unlinks_mount = matches!(effect, Effect::Remove | Effect::Replace) && layout.rules.contains_key(path);
    let refusal = match layout.rule_at(path) {
        Some(Rule::Hidden | Rule::Blank) => Refusal::Secret,
        Some(Rule::Frozen) => Refusal::Protected,
        Some(Rule::Writable | Rule::Pinned) if unlinks_mount => Refusal::Protected,
        Some(Rule::Writable | Rule::Pinned) => return None,
        _ if path.starts_with("/dev") || path.starts_with("/proc") || !resolver.is_read_only(path) => return None,
        _ => Refusal::Write,
    };
    let is_optional = path.iter().any(|part| OPTIONAL.iter().any(|name| part == *name));
    (!is_optional && works_outside(path, effect)).then(|| refusal(path.into()))
}

/// What fails anyway, such as making a folder that is there, is not the sandbox's doing.
fn works_outside(path: &Path, effect: Effect) -> bool {
    let may_write = |path: &Path| rustix::fs::access(path, Access::WRITE_OK).is_ok();
    match (effect, path.symlink_metadata().is_ok()) {
        (Effect::Create, true) | (Effect::Remove, false) => false,
        // `mv` tries this first, and then moves into the folder.
        (Effect::Replace, true) if path.is_dir() => false,
        (Effect::Write, true) => may_write(path),
        _ => path.parent().is_some_and(may_write),
    }
}
