//! The protocols that Tiller serves on standard input and output.

use clap::Subcommand;
use tiller_protocol::Result;

use crate::{
    Exit,
    context::{self, Flags},
};

#[derive(Subcommand)]
pub enum Command {
    /// Offer the workspace to other tools over MCP
    #[command(subcommand)]
    Mcp(Mcp),
    /// Let an editor drive Tiller over the Agent Client Protocol, on standard I/O
    Acp,
}

#[derive(Subcommand)]
pub enum Mcp {
    /// Serve knowledge search and `query`, read-only, on standard I/O
    Serve,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = context::open_local(flags.host()?)?;
        let quit = context::until_interrupted()?;
        let served = match self {
            Self::Mcp(Mcp::Serve) => {
                quit.run_until_cancelled(tiller_servers::mcp::serve(service.clone(), flags.workspace()?)).await
            }
            Self::Acp => quit.run_until_cancelled(tiller_servers::acp::serve(service.clone())).await,
        };
        service.shut_down().await;
        served.map_or(Ok(Exit::Interrupted), |served| served.and(Ok(Exit::Done)))
    }
}
