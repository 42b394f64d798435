//! `tiller-desktop`: a window around the service. It has no logic of its own.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

use std::{process::ExitCode, sync::Mutex};

use serde_json::Value;
use tauri::{
    App, Manager, RunEvent, State, Wry,
    async_runtime::{JoinHandle, block_on, spawn},
    ipc::Channel,
    plugin::{self, TauriPlugin},
};
use tauri_plugin_dialog::{DialogExt, MessageDialogKind};
use tiller_protocol::{Error, Result, Signal};
use tiller_service::{Host, Service, Setting, default_home, workspace_path};

/// The task that feeds the page. A reload replaces it.
#[derive(Default)]
struct Feed(Mutex<Option<JoinHandle<()>>>);

#[tauri::command]
async fn call(service: State<'_, Service>, operation: String, input: Option<Value>) -> Result<Value> {
    service.call(operation, input.unwrap_or_default()).await
}

#[tauri::command]
fn subscribe(service: State<'_, Service>, feed: State<'_, Feed>, channel: Channel<Vec<Signal>>) {
    let mut signals = service.signals();
    let task = spawn(async move {
        while let Some(batch) = signals.next().await
            && channel.send(batch).is_ok()
        {}
    });
    if let Some(earlier) = feed.0.lock().ok().and_then(|mut feed| feed.replace(task)) {
        earlier.abort();
    }
}

fn main() -> ExitCode {
    tiller_sandbox::run_helper_if_asked();
    tiller_sandbox::avoid_blank_window();
    if let Some(command) = command_beside() {
        tiller_sandbox::use_helper(command);
    }
    if let Err(error) = run() {
        eprintln!("tiller-desktop: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// `tiller` makes a lighter supervisor than this program, which loads a browser engine to start.
fn command_beside() -> Option<std::path::PathBuf> {
    Some(std::env::current_exe().ok()?.with_file_name("tiller")).filter(|path| path.is_file())
}

fn run() -> Result<()> {
    let mut context = tauri::generate_context!();
    let mut builder = tauri::Builder::default().plugin(tauri_plugin_dialog::init());
    match block_on(open()) {
        Ok(service) => builder = builder.manage(service),
        Err(error) => {
            context.config_mut().app.windows.clear();
            builder = builder.setup(move |app| {
                explain(app, &error);
                Ok(())
            });
        }
    }
    let app = builder
        .manage(Feed::default())
        .plugin(keep_to_own_page())
        .plugin(tauri_plugin_notification::init())
        .plugin(tauri_plugin_opener::init())
        .invoke_handler(tauri::generate_handler![call, subscribe])
        .build(context)
        .map_err(|cause| {
            Error::internal(format!("The window cannot open: {cause}. `tiller serve` works in a browser."))
        })?;
    app.run(|app, event| {
        if let (RunEvent::Exit, Some(service)) = (event, app.try_state::<Service>()) {
            block_on(service.shut_down());
        }
    });
    Ok(())
}

/// A dropped file or a link's context menu would put another page in the window, with no way back.
/// A `blob:` is a download that the page itself made.
fn keep_to_own_page() -> TauriPlugin<Wry> {
    plugin::Builder::new("own-page")
        .on_navigation(|_, url| {
            matches!(url.scheme(), "tauri" | "blob") || (cfg!(windows) && url.host_str() == Some("tauri.localhost"))
        })
        .build()
}

/// A folder on the command line is opened as a workspace.
async fn open() -> Result<Service> {
    let workspace = std::env::args_os().nth(1).map(workspace_path).transpose()?;
    let setting = Setting { from_desktop: true, ..Setting::default() };
    let host = Host { attended: true, setting, workspace: workspace.clone(), ..Host::default() };
    let service = Service::open(&default_home()?, host)?;
    if let Some(folder) = workspace {
        service.store().open_workspace(&folder).await?;
    }
    Ok(service)
}

/// A message in place of a blank window.
fn explain(app: &App, error: &Error) {
    eprintln!("tiller-desktop: {error}");
    let handle = app.handle().clone();
    let dialog = app.dialog().message(&error.message).title("Tiller cannot start");
    dialog.kind(MessageDialogKind::Error).show(move |_| handle.exit(1));
}
