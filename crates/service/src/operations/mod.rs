//! One file for each group in the table of operations.

mod accounts;
mod app;
mod changes;
mod jobs;
mod layers;
mod providers;
mod roles;
mod rules;
mod secrets;
mod sessions;
mod turns;
mod usage;
mod workspaces;
