use std::path::{Component, Path, PathBuf};

/// Linux gives up after as many.
pub(crate) const MOST_LINKS: usize = 40;

/// Where an absolute path leads: through every link, dangling ones too, and on into parts that do
/// not exist yet. `None` when its links go round in a circle.
pub(crate) fn resolve(path: &Path) -> Option<PathBuf> {
    resolve_from(PathBuf::new(), path)
}

/// Like [`resolve`], for a path in a folder that is resolved already.
pub(super) fn resolve_from(mut resolved: PathBuf, path: &Path) -> Option<PathBuf> {
    follow(&mut resolved, dunce::simplified(path), &mut 0)?;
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
                    if *links > MOST_LINKS {
                        return None;
                    }
                    resolved.pop();
                    follow(resolved, dunce::simplified(&target), links)?;
                } else if !cfg!(target_os = "linux")
                    && let Ok(spelled_as_stored) = dunce::canonicalize(&resolved)
                {
                    *resolved = spelled_as_stored;
                }
            }
        }
    }
    Some(())
}
