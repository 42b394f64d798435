//! The rules of work that is handed on: what an agent is, what may be delegated, how a script runs,
//! which task is next and when a trigger fires. The service acts on them.

pub mod floor;
pub mod ledger;
pub mod script;
pub mod tasks;
pub mod timetable;
