use clap::Subcommand;
use tiller_protocol::{Nothing, Provider, ProviderOperations, Result};

use crate::{
    Exit,
    context::Flags,
    output::{name, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the whole catalog, and your own providers
    List,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        match self {
            Self::List => flags.show(service.provider_list(Nothing {}).await?, |providers| {
                let row = |it: &Provider| [it.id.clone(), it.name.clone(), name(&it.protocol), name(&it.key), it.base_url.clone()];
                table(["id", "name", "protocol", "key", "base url"], providers.iter().map(row), "")
            }),
        }
    }
}
