#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
mod commands;
mod support;
