//! Keeps the tray, the menus, the theme and the switches in step with the inbox and the settings.

use std::time::Duration;

use serde_json::Value;
use tauri::{AppHandle, Manager};
use tauri_plugin_autostart::ManagerExt;
use tiller_protocol::{
    AnyOutput, Guarded, InboxOperations, LinkState, Nothing, RemoteCall, RemoteHost, RemoteOperations, Signal, Topic,
};
use tiller_service::Service;

use crate::{
    browser, language, launch, menus,
    tray::{self, Waiting},
    updates, window,
};

/// Changes that come within this time are taken together.
const PAUSE: Duration = Duration::from_millis(300);
/// A link that is failing must not hold up the tray.
const REMOTE_TIMEOUT: Duration = Duration::from_secs(2);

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
        let tray = (waiting(&service).await, language);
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

/// What waits here, and on each remote that is connected.
async fn waiting(service: &Guarded<Service>) -> Waiting {
    let mut waiting = Waiting::default();
    waiting.add("", &service.inbox_list(Nothing {}).await.unwrap_or_default());
    let remotes = service.remote_list(Nothing {}).await.unwrap_or_default();
    for RemoteHost { name, .. } in remotes.into_iter().filter(|remote| remote.state == LinkState::Connected) {
        let call = RemoteCall { remote: name.clone(), operation: "inbox/list".into(), input: Value::Null };
        if let Ok(Ok(AnyOutput(inbox))) = tokio::time::timeout(REMOTE_TIMEOUT, service.remote_call(call)).await {
            waiting.add(&name, &serde_json::from_value::<Vec<_>>(inbox).unwrap_or_default());
        }
    }
    waiting
}

fn concerns_the_desktop(signal: &Signal) -> bool {
    let is_shown = |topic: &Topic| matches!(topic, Topic::Inbox | Topic::Sessions | Topic::Settings | Topic::Remotes);
    match signal {
        Signal::Changed { topics } => topics.iter().any(is_shown),
        Signal::Remote { signals, .. } => signals.iter().any(concerns_the_desktop),
        Signal::Session { .. } | Signal::Draft { .. } => false,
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
