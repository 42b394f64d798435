//! The words that every part of Tiller shares: ids, events, operations and errors. No I/O.
//!
//! Events are stored as their JSON, so a field added to one needs `#[serde(default)]`.

// `text!` names this crate as its users do.
extern crate self as tiller_protocol;

mod agent;
mod app;
mod attempt;
mod bot;
mod catalog;
mod changes;
mod connector;
mod day;
mod error;
mod event;
mod external;
mod gate;
mod goal;
mod group;
mod history;
mod ids;
mod inbox;
mod knowledge;
mod memory;
mod model;
mod model_review;
mod module;
mod operations;
mod overview;
mod plan;
mod proof;
mod provider;
mod pull_request;
mod remote;
mod routing;
mod session;
mod settings;
mod signal;
pub mod spelling;
mod storage;
mod task;
mod terminal;
pub mod text;
mod tool;
mod trigger;
pub mod typescript;
mod undo;
mod usage;
mod workspace;
mod worktree;

pub use agent::*;
pub use app::*;
pub use attempt::*;
pub use bot::*;
pub use catalog::*;
pub use changes::*;
pub use connector::*;
pub use day::*;
pub use error::*;
pub use event::*;
pub use external::*;
pub use gate::*;
pub use goal::*;
pub use group::*;
pub use history::*;
pub use ids::*;
pub use inbox::*;
pub use knowledge::*;
pub use memory::*;
pub use model::*;
pub use model_review::*;
pub use module::*;
pub use operations::*;
pub use overview::*;
pub use plan::*;
pub use proof::*;
pub use provider::*;
pub use pull_request::*;
pub use remote::*;
pub use routing::*;
pub use session::*;
pub use settings::*;
pub use signal::*;
pub use storage::*;
pub use task::*;
pub use terminal::*;
pub use text::{CatalogMessage, JoinedText, Language, Text, TextArgument, english_json};
pub use tiller_macros::{text, translations};
pub use tool::*;
pub use trigger::*;
pub use undo::*;
pub use usage::*;
pub use workspace::*;
pub use worktree::*;

/// Everything in this crate travels as JSON and has a TypeScript twin.
macro_rules! wire {
    ($($item:item)*) => {
        $(#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize, specta::Type)] $item)*
    };
}
pub(crate) use wire;
