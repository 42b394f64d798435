//! This machine as another's remote.
//!
//! A client's transport starts a *relay*, which lives as long as that connection. It joins its standard I/O to an
//! *engine*: a process in the background, which goes on when the connection ends. They meet at a socket in Tiller's
//! home, so nothing listens on the network, and no other user or sandbox can reach it.

mod clients;
mod engine;
mod files;
mod relay;
mod requests;
mod streams;

use std::path::{Path, PathBuf};

pub use engine::run_engine;
pub use relay::relay;

/// The folder of the engines' sockets.
fn socket_folder(home: &Path) -> PathBuf {
    home.join("engines")
}
