//! Signed updates. Nothing is asked of any server until both an address and a key are set.

use std::time::Duration;

use tauri::AppHandle;
use tauri_plugin_updater::{Update, UpdaterExt};
use tiller_protocol::{Error, Result, Text, UpdateSettings, text};

use crate::dialogs;

const FIRST_LOOK: Duration = Duration::from_secs(60);
const BETWEEN_LOOKS: Duration = Duration::from_secs(24 * 3600);
const PATIENCE: Duration = Duration::from_secs(600);

/// The person's, or else the one that this release was built with.
pub fn source(app: &AppHandle) -> Option<UpdateSettings> {
    let built_in = || {
        let (url, public_key) = option_env!("TILLER_UPDATE_URL").zip(option_env!("TILLER_UPDATE_KEY"))?;
        Some(UpdateSettings { url: url.into(), public_key: public_key.into() })
    };
    crate::settings(app)
        .updates
        .clone()
        .or_else(built_in)
        .filter(|source| !source.url.is_empty() && !source.public_key.is_empty())
}

pub async fn watch(app: AppHandle) {
    tokio::time::sleep(FIRST_LOOK).await;
    loop {
        if let Ok(Some(update)) = find(&app).await {
            propose(&app, update).await;
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
}

/// For a person who asked, and so is told of every outcome.
pub async fn offer(app: AppHandle) {
    match find(&app).await {
        Ok(Some(update)) => propose(&app, update).await,
        Ok(None) => dialogs::tell(&app, text!("updates-title"), text!("up-to-date")),
        Err(error) => dialogs::tell(&app, text!("updates-title"), error.message),
    }
}

pub async fn install_and_exit(app: AppHandle) {
    let outcome = match find(&app).await {
        Ok(Some(update)) => install(&update).await.map(|()| text!("update-installed", version = update.version)),
        other => other.map(|_| text!("up-to-date")),
    };
    finish(&app, outcome);
}

pub fn finish(app: &AppHandle, outcome: Result<Text>) {
    match &outcome {
        Ok(said) => println!("{said}"),
        Err(error) => eprintln!("tiller-desktop: {error}"),
    }
    app.exit(outcome.is_err().into());
}

async fn propose(app: &AppHandle, update: Update) {
    let news = text!("update-available", version = update.version);
    if dialogs::confirm(app, text!("updates-title"), news, text!("button-install")).await {
        match install(&update).await {
            Ok(()) => app.request_restart(),
            Err(error) => dialogs::tell(app, text!("updates-title"), error.message),
        }
    }
}

async fn find(app: &AppHandle) -> Result<Option<Update>> {
    let unset = || Error::bad_input(text!("updates-off"));
    let UpdateSettings { url, public_key } = source(app).ok_or_else(unset)?;
    tiller_http::install_crypto();
    let look = async {
        let updater = app.updater_builder().endpoints(vec![url.parse()?])?.pubkey(public_key).timeout(PATIENCE);
        // On Windows the installer ends this process, with no event of the window's.
        let ending = app.clone();
        let updater = updater.on_before_exit(move || crate::stop_service(&ending));
        updater.build()?.check().await
    };
    look.await.map_err(|cause| Error::internal(text!("no-update-at-url", url, cause)))
}

async fn install(update: &Update) -> Result<()> {
    update
        .download_and_install(|_, _| {}, || {})
        .await
        .map_err(|cause| Error::internal(text!("update-not-installed", cause)))
}
