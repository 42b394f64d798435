//! Puts the `tiller` command on the PATH, where the package cannot: a Mac's app is only dragged into place, and an
//! AppImage is not installed at all.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use tauri::{AppHandle, Manager};
use tiller_protocol::{Error, Result, Text, text};

use crate::dialogs;

/// Every Mac has this folder on its PATH.
const MAC_LINK: &str = "/usr/local/bin/tiller";
/// The two paths come as arguments, so that no character in them is taken for script.
const LINK_AS_ADMINISTRATOR: &str = r#"on run paths
    do shell script "mkdir -p /usr/local/bin && ln -sf " & quoted form of item 1 of paths & " " & quoted form of item 2 of paths with administrator privileges
end run"#;

/// The command that came with this program.
pub fn beside_this_program() -> Option<PathBuf> {
    let command =
        std::env::current_exe().ok()?.with_file_name("tiller").with_extension(std::env::consts::EXE_EXTENSION);
    command.is_file().then_some(command)
}

/// Where the command is to go, unless the package has seen to that.
pub fn destination() -> Option<PathBuf> {
    let command = beside_this_program()?;
    if cfg!(target_os = "macos") {
        // From a disk image or the downloads, the app runs at a path that does not last.
        let is_in_place = command.ancestors().any(|folder| folder.ends_with("Applications"));
        return is_in_place.then(|| MAC_LINK.into());
    }
    std::env::var_os("APPIMAGE").and(std::env::home_dir()).map(|home| home.join(".local/bin/tiller"))
}

pub fn install() -> Result<Text> {
    let (command, place) =
        beside_this_program().zip(destination()).ok_or_else(|| Error::conflict(text!("command-needs-no-install")))?;
    let installed = if cfg!(target_os = "macos") { link(&command, &place) } else { copy(&command, &place) };
    installed.map_err(|cause| Error::conflict(text!("command-not-installed", place = place.display(), cause)))?;
    Ok(text!("command-installed", place = place.display()))
}

/// Asks at the first start, and never again. The menu has it too.
pub async fn offer_once(app: AppHandle) {
    let Some(place) = destination().filter(|place| !place.exists()) else { return };
    let Ok(asked) = app.path().app_config_dir().map(|folder| folder.join("command-offered")) else { return };
    if asked.exists() || tiller_io::write_atomic(&asked, "").is_err() {
        return;
    }
    let question = text!("command-offer", place = place.display());
    if dialogs::confirm(&app, text!("command-title"), question, text!("button-install")).await {
        install_and_tell(app).await;
    }
}

pub async fn install_and_tell(app: AppHandle) {
    let said = tiller_io::blocking(install).await.unwrap_or_else(|error| error.message);
    dialogs::tell(&app, text!("command-title"), said);
}

/// A link follows the app's updates.
fn link(command: &Path, place: &Path) -> io::Result<()> {
    if place.read_link().is_ok_and(|target| target == command) || tiller_io::link(command, place).is_ok() {
        return Ok(());
    }
    let linked =
        Command::new("/usr/bin/osascript").args(["-e", LINK_AS_ADMINISTRATOR]).arg(command).arg(place).output()?;
    if linked.status.success() { Ok(()) } else { Err(io::Error::other(String::from_utf8_lossy(&linked.stderr).trim())) }
}

/// An AppImage's files are there only while it runs.
fn copy(command: &Path, place: &Path) -> io::Result<()> {
    let draft = place.with_file_name(".tiller.new");
    fs::create_dir_all(place.with_file_name(""))?;
    fs::copy(command, &draft)?;
    fs::rename(draft, place)
}
