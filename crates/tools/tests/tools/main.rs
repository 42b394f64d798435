#![allow(clippy::unwrap_used)]

mod arguments;
mod gate;
mod registry;
