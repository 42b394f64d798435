//! The names by which files refer to tools.

use tiller_tools::Registry;

/// Fails on a misspelt name, which would deny nothing. One that is near no tool is taken for another product's.
pub(super) fn check_denied(names: &[String], registry: &Registry) -> Result<(), String> {
    for name in names.iter().filter(|name| !registry.is_tool(name)) {
        if let Some(likely) = registry.likely_tool(name) {
            return Err(format!("has `{name}`, which is no tool; `{likely}` is likely meant"));
        }
        if !Registry::is_well_formed(name.trim_end_matches('*')) {
            return Err(format!("has `{name}`, but a tool's name has only ASCII letters, digits, `-` and `_`"));
        }
    }
    Ok(())
}
