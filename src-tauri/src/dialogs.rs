//! The few things that the shell itself asks or tells.

use tauri::{AppHandle, Manager, async_runtime::spawn};
use tauri_plugin_dialog::{DialogExt, MessageDialogButtons, MessageDialogKind};
use tiller_protocol::{Error, Text, text};
use tiller_service::Service;

use crate::language::say;

/// A message in place of a blank window.
pub fn cannot_start(app: &AppHandle, error: &Error) {
    eprintln!("tiller-desktop: {error}");
    let dialog = app.dialog().message(say(app, &error.message)).title(say(app, &text!("cannot-start")));
    let app = app.clone();
    dialog.kind(MessageDialogKind::Error).show(move |_| app.exit(1));
}

pub fn tell(app: &AppHandle, title: Text, text: Text) {
    app.dialog().message(say(app, &text)).title(say(app, &title)).show(drop);
}

pub async fn confirm(app: &AppHandle, title: Text, text: Text, yes: Text) -> bool {
    let (sender, answer) = tokio::sync::oneshot::channel();
    let buttons = MessageDialogButtons::OkCancelCustom(say(app, &yes), say(app, &text!("button-cancel")));
    let dialog = app.dialog().message(say(app, &text)).title(say(app, &title)).kind(MessageDialogKind::Warning);
    dialog.buttons(buttons).show(|agrees| _ = sender.send(agrees));
    answer.await.unwrap_or(false)
}

/// Asks first while work is running.
pub fn quit(app: &AppHandle) {
    let app = app.clone();
    spawn(async move {
        let ask = || confirm(&app, text!("work-is-running"), text!("quitting-stops-work"), text!("menu-quit"));
        if !app.state::<Service>().is_working() || ask().await {
            app.exit(0);
        }
    });
}
