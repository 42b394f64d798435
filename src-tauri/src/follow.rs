//! Keeps the tray, the menus, the theme and the switches in step with the inbox and the settings.

use std::time::Duration;

use tauri::{AppHandle, Manager};
use tauri_plugin_autostart::ManagerExt;
use tiller_protocol::{Guarded, InboxOperations, Nothing, Signal, Topic};
use tiller_service::Service;

use crate::{
    browser, language, launch, menus,
    tray::{self, Waiting},
    updates, window,
};

/// Changes that come within this time are taken together.
const PAUSE: Duration = Duration::from_millis(300);

pub async fn run(app: AppHandle) -> Option<()> {
    let service = Guarded(Service::clone(&app.state()));
    let mut signals = service.signals();
    let menu_bar_of = |app| (language::current(app), updates::source(app).is_some());
    let mut shown_bar = menu_bar_of(&app);
    let mut shown_tray = None;
    let mut shown_theme = crate::settings(&app).window.theme;
    let mut starts_at_login = None;
    loop {
        tokio::time::sleep(PAUSE).await;
        let bar = menu_bar_of(&app);
        if bar != shown_bar {
            report("the menus", menus::show_bar(&app));
            shown_bar = bar;
        }
        let (language, _) = bar;
        let tray = (Waiting::of(&service.inbox_list(Nothing {}).await.unwrap_or_default()), language);
        if shown_tray.as_ref() != Some(&tray) {
            report("the tray", tray::show(&app, &tray.0, language));
            shown_tray = Some(tray);
        }
        if let Ok(settings) = service.settings() {
            let window = &settings.window;
            if window.theme != shown_theme {
                report("the theme", window::set_theme(&app, window.theme));
                shown_theme = window.theme;
            }
            if starts_at_login != Some(window.start_at_login) {
                report("starting at login", start_at_login(&app, window.start_at_login));
                starts_at_login = Some(window.start_at_login);
            }
            if !window.browser_access {
                browser::close(&app).await;
            }
        }
        while !signals.next().await?.iter().any(concerns_the_desktop) {}
    }
}

fn concerns_the_desktop(signal: &Signal) -> bool {
    let Signal::Changed { topics } = signal else { return false };
    topics.iter().any(|topic| matches!(topic, Topic::Inbox | Topic::Sessions | Topic::Settings))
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
