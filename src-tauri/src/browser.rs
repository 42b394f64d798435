//! The window's own workbench in a browser on this machine, for as long as its switch is on.

use std::{net::Ipv4Addr, sync::OnceLock};

use tauri::{AppHandle, Manager, async_runtime::spawn};
use tiller_protocol::{AppOperations, Error, Guarded, Result, SetSetting};
use tiller_servers::http::{self, PageFile, Server};
use tiller_service::Service;
use tokio::{net::TcpListener, sync::Mutex};
use tokio_util::sync::{CancellationToken, DropGuard};

static APP: OnceLock<AppHandle> = OnceLock::new();

/// The page's address, while it is served.
#[derive(Default)]
pub struct Access(Mutex<Option<(String, DropGuard)>>);

#[tauri::command]
pub async fn open_in_browser(app: AppHandle) -> Result<()> {
    let service = app.state::<Service>();
    let access = app.state::<Access>();
    let mut served = access.0.lock().await;
    let path = ["window", "browser_access"].map(String::from).into();
    Guarded(Service::clone(&service)).settings_set(SetSetting { path, value: true.into() }).await?;
    let (url, _) = match &mut *served {
        Some(served) => served,
        None => served.insert(serve(&app).await?),
    };
    crate::links::open_url(url)
}

pub async fn close(app: &AppHandle) {
    // Asked again under the lock: it may have been switched on just now.
    app.state::<Access>().0.lock().await.take_if(|_| !crate::settings(app).window.browser_access);
}

async fn serve(app: &AppHandle) -> Result<(String, DropGuard)> {
    APP.get_or_init(|| app.clone());
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Error::internal)?;
    let address = listener.local_addr().map_err(Error::internal)?;
    let token = http::token()?;
    let url = http::page_url(address, &token);
    let closed = CancellationToken::new();
    let service = Service::clone(&app.state());
    let host = address.ip().to_string();
    spawn(Server { service, token, host, names: Vec::new(), page, closed: closed.clone() }.serve(listener));
    Ok((url, closed.drop_guard()))
}

fn page(path: &str) -> Option<PageFile> {
    let assets = APP.get()?.asset_resolver();
    // It would answer any other path with the page too.
    assets.iter().find(|(known, _)| known.trim_start_matches('/') == path)?;
    assets.get(path.into()).map(|asset| PageFile { media_type: asset.mime_type, bytes: asset.bytes.into() })
}
