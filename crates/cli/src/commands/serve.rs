use std::{io::ErrorKind, net::Ipv4Addr};

use clap::Args;
use serde_json::json;
use tiller_protocol::{Error, ErrorCode, Guarded, Result, Text, WorkspaceOperations, WorkspaceRef, text};
use tiller_servers::http::{self, PageFile, Server};
use tiller_service::{Host, LaunchOptions};
use tokio::net::TcpListener;

use super::run::Boundary;
use crate::{
    Exit,
    context::{self, Flags},
    output,
};

const USUAL_PORT: u16 = 7420;

#[derive(Args)]
pub struct Serve {
    /// The address to listen on
    #[arg(long, value_name = "H", default_value = "127.0.0.1")]
    host: String,
    /// Answer to this name too, as behind a proxy or in a cluster
    #[arg(long, value_name = "NAME", value_parser = hostname)]
    hostname: Vec<String>,
    /// 0 takes any free one [default: 7420, if it is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Declare that a container around Tiller is the boundary
    #[arg(long, value_enum)]
    sandbox: Option<Boundary>,
}

#[derive(rust_embed::Embed)]
#[folder = "../../ui/dist"]
struct Page;

impl Serve {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let launch = LaunchOptions { external_sandbox: self.sandbox.is_some(), ..LaunchOptions::default() };
        let service =
            context::open_local(Host { attended: true, launch, workspace: Some(flags.workspace()?), ..flags.host()? })?;
        if let Some(folder) = flags.named_workspace()? {
            Guarded(service.clone()).workspace_open(WorkspaceRef { workspace: folder }).await?;
        }
        let listener = self.listen().await?;
        let token = http::token()?;
        let interruption = context::interruption()?;

        let mut address = listener.local_addr().map_err(Error::internal)?;
        if !address.ip().is_loopback() {
            output::note(text!("server-exposed"));
        }
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let url = http::page_url(address, &token);
        flags.show(json!({"url": url}), |_| url.clone())?;

        let host = self.host;
        let names = self.hostname;
        let server = Server { service: service.clone(), token, host, names, page, closed: Default::default() };
        tokio::select! {
            served = server.serve(listener) => served.map_err(Error::internal)?,
            () = interruption => service.shut_down().await,
        }
        Ok(Exit::Done)
    }

    async fn listen(&self) -> Result<TcpListener> {
        let host = self.host.as_str();
        let port = self.port.unwrap_or(USUAL_PORT);
        let bound = match TcpListener::bind((host, port)).await {
            Err(cause) if cause.kind() == ErrorKind::AddrInUse && self.port.is_none() => {
                TcpListener::bind((host, 0)).await
            }
            other => other,
        };

        bound.map_err(|cause| Error::new(ErrorCode::Conflict, text!("cannot-listen", host, port, cause)))
    }
}

/// A debug build serves `TILLER_UI_DIR` if it is set, so that work on the page needs no new binary.
fn page(path: &str) -> Option<PageFile> {
    let file = match std::env::var_os("TILLER_UI_DIR").filter(|_| cfg!(debug_assertions)) {
        Some(_) if path.contains("..") => return None,
        Some(folder) => {
            let path = Some(std::path::Path::new(&folder).join(path)).filter(|path| path.is_file())?;
            rust_embed::utils::read_file_from_fs(&path).ok()?
        }
        None => Page::get(path)?,
    };
    Some(PageFile { media_type: file.metadata.mimetype().into(), bytes: file.data })
}

fn hostname(name: &str) -> Result<String, Text> {
    let is_name =
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    is_name.then(|| name.into()).ok_or_else(|| text!("give-hostname"))
}
