//! The words that every part of Tiller shares: ids, events, operations and errors. No I/O.
//!
//! Events are stored as their JSON, so a field added to one needs `#[serde(default)]`.

mod app;
mod budget;
mod changes;
mod error;
mod event;
mod gate;
mod history;
mod ids;
mod inbox;
mod model;
mod operations;
mod provider;
mod session;
mod settings;
mod signal;
mod tool;
pub mod typescript;
mod undo;
mod workspace;
mod worktree;

pub use app::*;
pub use budget::*;
pub use changes::*;
pub use error::*;
pub use event::*;
pub use gate::*;
pub use history::*;
pub use ids::*;
pub use inbox::*;
pub use model::*;
pub use operations::*;
pub use provider::*;
pub use session::*;
pub use settings::*;
pub use signal::*;
pub use tool::*;
pub use undo::*;
pub use workspace::*;
pub use worktree::*;

/// Everything in this crate travels as JSON and has a TypeScript twin.
macro_rules! wire {
    ($($item:item)*) => {
        $(#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize, specta::Type)] $item)*
    };
}
pub(crate) use wire;
