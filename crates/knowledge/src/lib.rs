//! Reads, indexes, searches and lints what a team has written down. All of it blocks.
//!
//! A [`Library`] is a view of files that stay where they lie, in the layouts of other tools. It knows
//! no session and calls no model.

mod arguments;
pub mod budget;
pub mod commands;
mod contents;
mod edit;
mod entry;
mod fields;
pub mod frontmatter;
pub mod graphify;
pub mod index;
pub mod instructions;
mod library;
mod links;
mod lint;
mod location;
pub mod materials;
pub mod module;
mod scan;
mod search;
mod secret;
pub mod setup;
mod vectors;
mod watch;

pub use entry::{Entry, one_line};
pub use library::{Library, Page};
pub use location::{Location, version};
pub use search::{Found, Memories, Search};
pub use secret::looks_secret;
pub use vectors::Vectors;
