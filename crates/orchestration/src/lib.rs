//! The rules of work that is handed on: what may be delegated, and how a script runs.

pub mod ledger;
pub mod script;
