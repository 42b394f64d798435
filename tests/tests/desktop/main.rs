//! `tiller-desktop` as a citizen of the desktop. What is inside its window is tested in `tests/e2e`.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod shell;
mod tray;
mod updates;
