//! Keeps the tray, the menus, the theme and the switches in step with the inbox and the settings.

use std::time::Duration;

use tauri::{AppHandle, Manager};
use tauri_plugin_autostart::ManagerExt;
use tiller_protocol::Signal;
use tiller_service::Service;

use crate::{
    browser, language, launch, menus,
    tray::{self, Waiting},
    updates, window,
};

const PAUSE: Duration = Duration::from_millis(300);
/// The tray would slow the window's start.
const HEAD_START: Duration = Duration::from_secs(1);

pub async fn run(app: AppHandle) -> Option<()> {
    let service = app.state::<Service>();
    let mut signals = service.signals();
    let bar_of = |app| (language::current(app), updates::source(app).is_some());
    let (mut bar, mut in_tray, mut starts) = (bar_of(&app), None, None);
    let mut theme = crate::settings(&app).window.theme;
    tokio::time::sleep(HEAD_START).await;
    loop {
        if std::mem::replace(&mut bar, bar_of(&app)) != bar {
            report("the menus", menus::show_bar(&app));
        }
        let now = (Waiting::of(&service.store().inbox().await.unwrap_or_default()), bar.0);
        if in_tray.replace(now.clone()).as_ref() != Some(&now) {
            report("the tray", tray::show(&app, &now.0, now.1));
        }
        if let Ok(settings) = service.settings() {
            if std::mem::replace(&mut theme, settings.window.theme) != theme {
                report("the theme", window::set_theme(&app, theme));
            }
            if starts.replace(settings.window.start_at_login) != starts {
                report("starting at login", start_at_login(&app, settings.window.start_at_login));
            }
            if !settings.window.browser_access {
                browser::close(&app).await;
            }
        }
        tokio::time::sleep(PAUSE).await;
        while signals.next().await?.iter().all(|signal| matches!(signal, Signal::Draft { .. })) {}
    }
}

fn start_at_login(app: &AppHandle, is_wanted: bool) -> Result<(), tauri_plugin_autostart::Error> {
    let entry = app.autolaunch();
    match is_wanted {
        // The entry starts Tiller in the usual home, so it is that home's to keep.
        _ if launch::home_suffix().is_some() => Ok(()),
        // Every time, since the program may have moved.
        true => entry.enable(),
        false if entry.is_enabled()? => entry.disable(),
        false => Ok(()),
    }
}

fn report(what: &str, outcome: Result<(), impl std::fmt::Display>) {
    outcome.unwrap_or_else(|cause| tracing::warn!("{what}: {cause}"));
}
