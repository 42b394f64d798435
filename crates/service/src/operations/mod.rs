//! One file for each group in the table of operations.

mod app;
mod changes;
mod jobs;
mod providers;
mod rules;
mod secrets;
mod sessions;
mod turns;
mod workspaces;

pub(crate) use turns::check_message;
