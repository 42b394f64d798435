//! The invariants of rights, budgets and the task graph, on seeded random cases.
#![allow(clippy::unwrap_used)]

mod rights;
