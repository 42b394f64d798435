//! One file for each group in the table of operations.

mod accounts;
mod app;
mod providers;
mod roles;
mod secrets;
mod usage;
