//! `tiller-desktop`: a window, a tray icon and menus around the service. It has no logic of its own.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod bridge;
mod browser;
mod command;
mod dialogs;
mod follow;
mod language;
mod launch;
mod links;
mod menus;
mod notification;
mod tray;
mod updates;
mod webkit;
mod window;

use std::process::ExitCode;

use tauri::{AppHandle, Manager, RunEvent, async_runtime::block_on};
use tiller_protocol::{Error, Result, Settings, text};
use tiller_service::Service;

use crate::launch::Launch;

fn main() -> ExitCode {
    tiller_sandbox::run_helper_if_asked();
    tiller_service::parse_pdf_if_asked();
    webkit::avoid_blank_window();
    // `tiller` makes a lighter supervisor than this program, which loads a browser engine to start.
    if let Some(command) = command::beside_this_program() {
        tiller_sandbox::use_helper(command);
    }
    if let Err(error) = run() {
        eprintln!("tiller-desktop: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run() -> Result<()> {
    let launch = Launch::parse(std::env::args_os().skip(1))?;
    if launch.installs_command {
        println!("{}", command::install()?);
        return Ok(());
    }
    #[cfg(target_os = "linux")]
    launch::restart_with_whole_path(&launch)?;
    let mut context = tauri::generate_context!();
    context.config_mut().identifier += &launch::home_suffix().unwrap_or_default();
    let mut builder = tauri::Builder::default();
    if !launch.updates {
        builder = builder.plugin(tauri_plugin_single_instance::init(launch::again));
    }
    let app = window::equip(builder)
        .plugin(tauri_plugin_autostart::Builder::new().arg(launch::HIDDEN).build())
        .plugin(tauri_plugin_dialog::init())
        .plugin(tauri_plugin_updater::Builder::new().build())
        .manage(browser::Access::default())
        .invoke_handler(tauri::generate_handler![
            bridge::call,
            bridge::subscribe,
            browser::open_in_browser,
            links::open_url,
            notification::notify,
            window::ready
        ])
        .on_menu_event(|app, event| menus::choose(app, event.id().as_ref()))
        .setup(move |app| {
            launch.start(app.handle());
            Ok(())
        })
        .build(context)
        .map_err(|cause| Error::internal(text!("window-cannot-open", cause)))?;
    let mut status = 0;
    app.run(move |app, event| match event {
        RunEvent::ExitRequested { code, .. } => status = code.unwrap_or_default(),
        RunEvent::Exit => shut_down(app, status),
        #[cfg(target_os = "macos")]
        RunEvent::Reopen { .. } => window::raise(app),
        _ => {}
    });
    Ok(())
}

fn shut_down(app: &AppHandle, status: i32) {
    stop_service(app);
    if cfg!(target_os = "linux") && status != tauri::RESTART_EXIT_CODE {
        app.cleanup_before_exit();
        #[cfg(target_os = "linux")]
        webkit::exit_at_once(status);
    }
}

/// On a thread of its own, since the caller may be one of the runtime's, which cannot block on it.
fn stop_service(app: &AppHandle) {
    if let Some(service) = app.try_state::<Service>().as_deref().cloned() {
        std::thread::spawn(move || block_on(service.shut_down())).join().ok();
    }
}

/// The defaults while the file is broken, which the page reports.
fn settings(app: &AppHandle) -> std::sync::Arc<Settings> {
    app.try_state::<Service>().and_then(|service| service.settings().ok()).unwrap_or_default()
}
