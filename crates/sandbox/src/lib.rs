//! Runs a process, confined or not, and ends its whole tree.
//!
//! A [`Runner`] starts Tiller's own binary once more as a small *supervisor*: inside bubblewrap or
//! Seatbelt when it has a [`Policy`], bare otherwise. The supervisor forks *keepers*. Each
//! runs one command at a time in a new shell, and answers for all of that shell's descendants. Both watch a
//! socket to Tiller and kill what they started when it closes, so no command outlives Tiller.
//!
//! A [`Policy`] is the one statement of what is writable and what is secret. File tools ask it
//! directly; the mounts on Linux and the profile on macOS are derived from it.
//!
//! On Linux, what commands write to the person's caches and tools goes to their project's [`Layer`].
//!
//! On Linux, a [`FileObserver`] sees each change that a confined command makes to a file, before it happens, and
//! Tiller makes the command's connections for it. Each command's [`Monitor`] keeps what it was refused.
//!
//! It holds no rules and asks nobody: it is handed a policy and deciders, and fails closed.

// Windows confines nothing and macOS intercepts nothing, so much goes unused there.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod caller;
mod disk;
mod ends;
mod environment;
mod error;
mod file_call;
pub mod folder;
pub mod git;
pub mod git_bash;
mod layer;
mod lease;
mod limits;
mod login;
mod monitor;
mod own_process;
mod policy;
mod process;
mod proxy;
mod refusal;
mod runner;
mod scratch;
mod screen;
mod seatbelt;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
mod terminal;
mod toolchains;
mod words;

pub use self::{
    caller::{Caller, is_open_for_writing},
    ends::{Cut, Ends},
    environment::Environment,
    error::{Error, Unavailable},
    file_call::{Beyond, CallVerdict, FileCall, FileObserver, FileOperation},
    layer::{Layer, sweep as remove_unused_layers},
    limits::{Caps, Limits},
    monitor::Monitor,
    own_process::{allow_more_descriptors, detach, kill_detached},
    policy::{Access, Policy, Zone},
    process::{Collected, Command, Exit, Input, InputKind, Pipes, Process, Stopper, Update},
    proxy::{Decide, HostVerdict, LocalServer, REGISTRIES, is_loopback, may_connect, may_resolve_to, serve_proxy},
    refusal::Refusal,
    runner::{Features, Runner, probe},
    scratch::Scratch,
    screen::{Screen, plain_text},
    seatbelt::Seatbelt,
    system::{local_server, run_helper_if_asked, use_helper},
    toolchains::{is_credential, is_mirror},
    words::{literal_path, words_of},
};
