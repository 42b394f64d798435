//! What the command line asks for, at the first start and at every later one.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use tauri::{
    AppHandle, Manager,
    async_runtime::{block_on, spawn},
};
use tiller_protocol::{Error, Guarded, Result, WorkspaceOperations, WorkspaceRef, text};
use tiller_service::{Host, LaunchOptions, Service, default_home, workspace_path};

use crate::{
    bridge::{Feed, Shell, send},
    command, dialogs, follow, menus, updates, window,
};

pub const HIDDEN: &str = "--hidden";

#[derive(Clone, Default)]
pub struct Launch {
    folder: Option<PathBuf>,
    /// Start in the tray.
    hides: bool,
    /// Install a newer version, if there is one, and exit.
    pub updates: bool,
    /// Put `tiller` on the PATH, and exit.
    pub installs_command: bool,
}

impl Launch {
    pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Self> {
        let mut launch = Self::default();
        for argument in arguments {
            match argument.to_string_lossy().as_ref() {
                HIDDEN => launch.hides = true,
                "--update" => launch.updates = true,
                "--install-command" => launch.installs_command = true,
                other if other.starts_with("--") || launch.folder.is_some() => {
                    return Err(Error::bad_input(text!("desktop-usage")));
                }
                _ => launch.folder = Some(argument.into()),
            }
        }
        Ok(launch)
    }

    pub fn start(self, app: &AppHandle) {
        match self.open(app) {
            Err(error) if self.updates => updates::finish(app, Err(error)),
            Err(error) => dialogs::cannot_start(app, &error),
            Ok(()) => {}
        }
    }

    fn open(&self, app: &AppHandle) -> Result<()> {
        if self.updates {
            app.manage(block_on(self.clone().service())?);
            spawn(updates::install_and_exit(app.clone()));
            return Ok(());
        }
        // The browser engine's processes take longest to start, so all else is done while they do.
        let starting = spawn(self.clone().service());
        let window = window::create(app).map_err(Error::internal)?;
        let service = block_on(starting).map_err(Error::internal)??;
        app.manage(Feed::new(&service));
        app.manage(service.clone());
        menus::show_bar(app).and_then(|()| window::present(&window, self.hides)).map_err(Error::internal)?;
        spawn(follow::run(app.clone()));
        spawn(updates::watch(app.clone()));
        if !self.hides {
            spawn(command::offer_once(app.clone()));
        }
        Ok(())
    }

    async fn service(self) -> Result<Service> {
        let workspace = self.folder.as_ref().map(workspace_path).transpose()?;
        let launch = LaunchOptions { from_desktop: true, ..LaunchOptions::default() };
        let host = Host { attended: !self.updates, launch, workspace: workspace.clone(), ..Host::default() };
        let service = Service::open(&default_home()?, host)?;
        if let Some(folder) = workspace {
            Guarded(service.clone()).workspace_open(WorkspaceRef { workspace: folder }).await?;
        }
        Ok(service)
    }
}

/// A second start has handed its command line over, and ended.
pub fn again(app: &AppHandle, arguments: Vec<String>, folder: String) {
    match Launch::parse(arguments.into_iter().skip(1).map(Into::into)).unwrap_or_default() {
        Launch { folder: Some(path), .. } => send(app, Shell::Folder { path: Path::new(&folder).join(path) }),
        Launch { hides: false, .. } => window::raise(app),
        _ => {}
    }
}

/// An AppImage starts its program in a folder of its own, where a relative path would mean the wrong one. Its
/// libraries need that folder, so the program starts again with the path made whole. A second start hands that over.
#[cfg(target_os = "linux")]
pub fn restart_with_whole_path(launch: &Launch) -> Result<()> {
    use std::os::unix::process::CommandExt;

    let started_in = std::env::var_os("APPIMAGE").and(std::env::var_os("OWD")).map(PathBuf::from);
    let relative = launch.folder.as_ref().filter(|folder| folder.is_relative() && !folder.starts_with("~"));
    let Some((started_in, folder)) = started_in.filter(|folder| folder.is_absolute()).zip(relative) else {
        return Ok(());
    };
    let whole = |argument: OsString| if folder == &argument { started_in.join(folder).into() } else { argument };
    let mut again = std::process::Command::new(std::env::current_exe().map_err(Error::internal)?);
    Err(Error::internal(again.args(std::env::args_os().skip(1).map(whole)).exec()))
}

/// Tells a `TILLER_HOME` from the usual home, so that each has one instance and one remembered window.
pub fn home_suffix() -> Option<String> {
    let home = std::path::absolute(std::env::var_os("TILLER_HOME").filter(|home| !home.is_empty())?).ok()?;
    Some(format!(".h{}", &blake3::hash(home.as_os_str().as_encoded_bytes()).to_hex()[..12]))
}
