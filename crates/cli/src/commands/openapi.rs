use std::{path::PathBuf, time::Duration};

use clap::{Args, Subcommand};
use tiller_connectors::{
    mcp::{self, ApiTools},
    openapi::{Api, Credentials, Filter},
};
use tiller_protocol::{Error, Result, text};

use crate::{Exit, context::Flags, output};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Subcommand)]
pub enum Command {
    /// List the tools that a spec gives
    Tools(Spec),
    /// Offer them to any MCP client, on standard I/O. --base-url replaces the spec's server and base path
    Serve {
        #[command(flatten)]
        spec: Spec,
        /// The variable that holds the API's credential; as SCHEME=VAR, for that security scheme alone
        #[arg(long, value_name = "VAR")]
        token_env: Vec<String>,
        #[command(flatten)]
        access: Access,
    },
}

#[derive(Args)]
pub struct Access {
    /// Where an OAuth client gets the API's tokens. The credential is then the client's secret
    #[arg(long, value_name = "URL", requires_all = ["client_id", "token_env"])]
    pub token_url: Option<String>,
    /// The OAuth client's ID
    #[arg(long, value_name = "ID")]
    pub client_id: Option<String>,
    /// What its tokens are to allow, with spaces between
    #[arg(long, requires = "token_url")]
    pub scope: Option<String>,
    /// A PEM file with a certificate and its private key, for an API that wants mutual TLS
    #[arg(long, value_name = "FILE")]
    pub certificate: Option<PathBuf>,
}

#[derive(Args)]
pub struct Spec {
    /// A Swagger 2.0 or OpenAPI 3 file or URL
    spec: String,
    /// Only operations with this tag
    #[arg(long = "tag", value_name = "T")]
    tags: Vec<String>,
    /// Only operations with this HTTP method
    #[arg(long = "method", value_name = "M")]
    methods: Vec<String>,
    /// Only operations at or below this path
    #[arg(long = "path", value_name = "P")]
    paths: Vec<String>,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        match self {
            Self::Tools(spec) => {
                let api = spec.load(&flags).await?;
                let rows = api
                    .operations
                    .iter()
                    .map(|operation| [operation.name.clone(), operation.method.to_string(), operation.path.clone()]);
                flags.show(api.tools(), |_| {
                    output::table(["tool", "method", "path"], rows, "The spec has no operations.")
                })
            }
            Self::Serve { spec, token_env, access } => {
                let mut credentials = credentials(&token_env)?;
                let mut api = spec.load(&flags).await?;
                credentials.trade_at(access.token_url, access.client_id, access.scope).map_err(Error::bad_input)?;
                if let Some(file) = access.certificate {
                    api.identify_with(&file).map_err(Error::bad_input)?;
                }
                // Its tools can still be listed.
                api.check_servers().unwrap_or_else(output::note);
                mcp::serve(ApiTools { api, credentials, patience: PATIENCE }).await.map_err(Error::bad_input)?;
                Ok(Exit::Done)
            }
        }
    }
}

impl Spec {
    async fn load(self, flags: &Flags) -> Result<Api> {
        let filter = Filter { tags: self.tags, methods: self.methods, paths: self.paths };
        let api = Api::load(&self.spec, flags.base_url.as_deref(), &filter).await.map_err(Error::bad_input)?;
        api.skipped.iter().for_each(output::note);
        Ok(api)
    }
}

fn credentials(sources: &[String]) -> Result<Credentials> {
    let mut credentials = Credentials::default();
    for source in sources {
        let (scheme, variable) =
            source.split_once('=').map_or((None, source.as_str()), |(scheme, name)| (Some(scheme), name));
        let token = std::env::var(variable).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let token = token.ok_or_else(|| Error::bad_input(text!("credential-variable-unset", variable)))?;
        match scheme {
            Some(scheme) => credentials.by_scheme.insert(scheme.into(), token),
            None => credentials.token.replace(token),
        };
    }
    Ok(credentials)
}
