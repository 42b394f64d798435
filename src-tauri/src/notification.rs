//! The system's notifications. A click leads to the session.

use notify_rust::{Notification, NotificationResponse};
use tauri::AppHandle;
use tiller_protocol::text;

use crate::{
    bridge::{Shell, send},
    language::say,
};

/// The installer registers Tiller under it.
#[cfg(any(windows, target_os = "macos"))]
const IDENTIFIER: &str = "dev.tiller.workbench";

#[tauri::command]
pub fn notify(app: AppHandle, title: String, mut body: String, session: String, remote: Option<String>) {
    // There a body is markup.
    if cfg!(target_os = "linux") {
        body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    }
    let mut notification = Notification::new();
    notification.appname("Tiller").summary(&title).body(&body).action("default", &say(&app, &text!("button-open")));
    #[cfg(target_os = "linux")]
    notification.icon("tiller-desktop");
    #[cfg(windows)]
    notification.app_id(IDENTIFIER);
    #[cfg(target_os = "macos")]
    notify_rust::set_application(IDENTIFIER).ok();
    let follow = move |response: &NotificationResponse| {
        if !matches!(response, NotificationResponse::Closed(_)) {
            send(&app, Shell::Session { session, remote });
        }
    };
    // It waits for as long as the notification is shown.
    std::thread::spawn(move || {
        let shown = notification.show().and_then(|shown| shown.wait_for_response(follow));
        shown.unwrap_or_else(|cause| tracing::warn!("a notification: {cause}"));
    });
}
