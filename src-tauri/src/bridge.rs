//! The page's way to the service, and the shell's way to the page.

use std::path::PathBuf;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tauri::{
    AppHandle, Emitter, State,
    async_runtime::{JoinHandle, spawn},
    ipc::Channel,
};
use tiller_protocol::{Result, Signal};
use tiller_service::{Service, Signals};

/// The signals on their way to the page.
pub struct Feed {
    /// Kept from the start for the first page, which so misses none.
    kept: Mutex<Option<Signals>>,
    /// A reload replaces it.
    task: Mutex<Option<JoinHandle<()>>>,
}

impl Feed {
    pub fn new(service: &Service) -> Self {
        Self { kept: Some(service.signals()).into(), task: None.into() }
    }
}

#[tauri::command]
pub async fn call(service: State<'_, Service>, operation: String, input: Option<Value>) -> Result<Value> {
    service.call(operation, input.unwrap_or_default()).await
}

#[tauri::command]
pub fn subscribe(service: State<'_, Service>, feed: State<'_, Feed>, channel: Channel<Vec<Signal>>) {
    let mut signals = feed.kept.lock().take().unwrap_or_else(|| {
        let signals = service.signals();
        channel.send(vec![Signal::everything_changed()]).ok();
        signals
    });
    let task = spawn(async move {
        while let Some(batch) = signals.next().await
            && channel.send(batch).is_ok()
        {}
    });
    if let Some(earlier) = feed.task.lock().replace(task) {
        earlier.abort();
    }
}

/// What the person asked for outside the page.
#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Shell {
    Session { session: String, remote: Option<String> },
    Folder { path: PathBuf },
    Files { files: Vec<DroppedFile> },
    Action { action: String },
}

#[derive(Clone, Serialize)]
pub struct DroppedFile {
    pub name: String,
    pub base64: String,
}

/// Brings the window forward, and has the page do it.
pub fn send(app: &AppHandle, request: Shell) {
    crate::window::raise(app);
    app.emit("shell", request).unwrap_or_else(|cause| tracing::warn!("to the page: {cause}"));
}
