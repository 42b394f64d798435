//! The few things that the shell itself asks or tells.

use tauri::{AppHandle, Manager, async_runtime::spawn};
use tauri_plugin_dialog::{DialogExt, MessageDialogButtons, MessageDialogKind};
use tiller_protocol::Error;
use tiller_service::Service;

use crate::words::{self, Language, Phrase};

/// A message in place of a blank window.
pub fn cannot_start(app: &AppHandle, error: &Error) {
    eprintln!("tiller-desktop: {error}");
    let dialog = app.dialog().message(error.to_string()).title(Language::of(app).say(words::CANNOT_START));
    let app = app.clone();
    dialog.kind(MessageDialogKind::Error).show(move |_| app.exit(1));
}

pub fn tell(app: &AppHandle, title: Phrase, text: &str) {
    app.dialog().message(text).title(Language::of(app).say(title)).show(drop);
}

pub async fn confirm(app: &AppHandle, title: Phrase, text: &str, yes: Phrase) -> bool {
    let (language, (sender, answer)) = (Language::of(app), tokio::sync::oneshot::channel());
    let buttons = MessageDialogButtons::OkCancelCustom(language.say(yes).into(), language.say(words::CANCEL).into());
    let dialog = app.dialog().message(text).title(language.say(title)).kind(MessageDialogKind::Warning);
    dialog.buttons(buttons).show(|agrees| _ = sender.send(agrees));
    answer.await.unwrap_or(false)
}

/// Asks first while work is running.
pub fn quit(app: &AppHandle) {
    let app = app.clone();
    spawn(async move {
        let warning = Language::of(&app).say(words::QUITTING_STOPS);
        if !app.state::<Service>().is_working() || confirm(&app, words::AT_WORK, warning, words::QUIT).await {
            app.exit(0);
        }
    });
}
