#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod gate;
mod registry;
