//! The rules of tasks and of watched work, without running a session.
#![allow(clippy::unwrap_used)]

mod graph;
mod watch;
