//! Tools that a request does not offer. It offers a way to find them and a way to call them, so its prefix is short,
//! and the same however many there are and whenever their servers start.

mod call;
mod rank;
mod schema;
mod search;

use std::sync::Arc;

pub use call::{CallTool, unwrapped};
use futures_util::future::BoxFuture;
pub use search::SearchTool;

use crate::DynTool;

/// An MCP server or an API, whose tools are known only once it has started.
pub trait ConnectedSystem: Send + Sync {
    fn name(&self) -> &str;

    /// The tools that the session may use. A failure is the end of a sentence whose subject is the system.
    fn list(&self) -> BoxFuture<'_, Result<Vec<Listing>, String>>;
}

/// A tool as a search ranks it. A system may have thousands, so only the best are asked for their schemas.
pub struct Listing {
    /// What its own system calls it.
    pub own_name: String,
    pub description: String,
    pub tool: Arc<dyn DynTool>,
}

fn shorten(text: &str, longest: usize) -> String {
    if text.len() <= longest { text.into() } else { format!("{}…", tiller_secrets::cut::head(text, longest)) }
}
