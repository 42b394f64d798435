use std::path::{Component, Path, PathBuf};

use tiller_io::{usual_spelling, windows};

/// Linux gives up after as many.
pub(crate) const MOST_LINKS: usize = 40;

/// Where an absolute path leads: through every link, dangling ones too, and on into parts that do
/// not exist yet. `None` when its links go round in a circle, or lead to another machine.
pub(crate) fn resolve(path: &Path) -> Option<PathBuf> {
    resolve_from(PathBuf::new(), path)
}

/// Like [`resolve`], for a path in a folder that is resolved already.
pub(super) fn resolve_from(mut resolved: PathBuf, path: &Path) -> Option<PathBuf> {
    follow(&mut resolved, &usual_spelling(path), &mut 0)?;
    Some(resolved)
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut usize) -> Option<()> {
    for component in path.components() {
        match component {
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::Normal(name) => {
                resolved.push(name);
                if let Ok(target) = resolved.read_link() {
                    *links += 1;
                    // A link in a project could have Windows sign in to any host.
                    if *links > MOST_LINKS || (cfg!(windows) && windows::is_share_or_device(&target.to_string_lossy()))
                    {
                        return None;
                    }
                    resolved.pop();
                    follow(resolved, &usual_spelling(&target), links)?;
                } else {
                    respell(resolved);
                }
            }
        }
    }
    Some(())
}

/// Gives the last name the one spelling that the system has for it, so that paths can be compared as text.
fn respell(path: &mut PathBuf) {
    if cfg!(target_os = "linux") {
        if let Some(name) = tiller_io::name_in_other_case(path) {
            path.set_file_name(name);
        }
    } else if let Ok(stored) = tiller_io::canonicalize(&path) {
        *path = stored;
    } else if let Some(name) = path.file_name().and_then(|name| name.to_str()).filter(|_| cfg!(windows)) {
        *path = path.with_file_name(windows::effective_name(name));
    }
}
