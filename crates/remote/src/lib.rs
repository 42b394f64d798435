//! A client of the engine on another machine.
//!
//! The whole engine runs there. A [`Link`] starts `tiller remote serve` through `ssh`, `wsl.exe` or any command, and
//! talks to it over standard I/O. It outlives its connections: each call runs once, however often the link drops.
//!
//! What comes back is data. The engine there can only answer and signal, and nothing that it sends is taken for a
//! local path or a command. Its side of the link is in `tiller-servers`.

mod calls;
mod connection;
mod discover;
mod failure;
mod files;
mod install;
mod link;
mod ports;
mod release;
mod remotes;
mod route;
mod run;
pub mod wire;

pub use link::Link;
pub use remotes::Remotes;

/// Both ends of a link must have the same.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
