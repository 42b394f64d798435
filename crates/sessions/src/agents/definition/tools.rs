//! The names by which files refer to tools.

use tiller_protocol::{Text, text};
use tiller_tools::Registry;

/// Fails on a misspelt name, which would deny nothing. One that is near no tool is taken for another product's.
pub(super) fn check_denied(names: &[String], registry: &Registry) -> Result<(), Text> {
    for name in names.iter().filter(|name| !registry.is_tool(name)) {
        if let Some(likely) = registry.likely_tool(name) {
            return Err(text!("key-has-unknown-tool", name, likely));
        }
        if !Registry::is_well_formed(name.trim_end_matches('*')) {
            return Err(text!("key-has-bad-tool-name", name));
        }
    }
    Ok(())
}
