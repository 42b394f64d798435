//! End-to-end tests of the real binaries, and the scripted model they talk to.

mod app;
pub mod gauntlet;
pub mod model;
mod process;
mod server;

pub use app::{App, binary};
pub use process::{PATIENCE, Ran, Running, eventually, is_running, text};
pub use server::{Server, TOKEN};
