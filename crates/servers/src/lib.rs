//! The ways into a running service: HTTP for the page and for scripts, the chat API, ACP for editors, MCP, and
//! standard I/O for a Tiller on another machine.
//!
//! Each translates a protocol to operations and runs of sessions. None decides anything that another way in could
//! decide differently, and none knows which binary it is in.

pub mod acp;
pub mod chat;
pub mod http;
pub mod mcp;
#[cfg(unix)]
pub mod remote;
