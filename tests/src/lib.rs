//! End-to-end tests of the real binaries, and the scripted model they talk to.

mod app;
mod clock;
mod display;
mod forge;
pub mod gauntlet;
mod issuer;
pub mod model;
mod peer;
mod port;
mod process;
pub mod scratch;
mod server;
mod site;
pub mod wreck;

pub use app::{App, binary, peer, source};
pub use forge::{FORGE_TOKEN, Forge};
pub use issuer::Issuer;
pub use peer::Peer;
pub use port::free_port;
pub use process::{PATIENCE, Ran, Running, eventually, is_running, text};
pub use server::{Server, TOKEN};
pub use site::{Site, Visit};
