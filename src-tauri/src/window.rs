//! The one window: where it is, what may be in it, and what is dropped on it.

use std::{
    io::Read,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use tauri::{
    AppHandle, Builder, DragDropEvent, Manager, State, Webview, WebviewWindow, WebviewWindowBuilder, WindowEvent, Wry,
    webview::{Color, PermissionKind, PermissionResponse},
};
use tauri_plugin_window_state::{AppHandleExt, StateFlags};
use tiller_protocol::Theme;

use crate::{
    bridge::{DroppedFile, Shell, send},
    dialogs,
};

const MAIN: &str = "main";
const REMEMBERED: StateFlags = StateFlags::SIZE.union(StateFlags::POSITION).union(StateFlags::MAXIMIZED);
/// Just over what the composer takes, so that it refuses a larger file in its own words.
const LARGEST_DROP: u64 = (20 << 20) + 1;
const MOST_DROPPED: usize = 10;

/// The page's `--color-canvas`, light and dark.
const CANVAS: [Color; 2] = [Color(0xfc, 0xfc, 0xfb, 255), Color(0x14, 0x15, 0x17, 255)];

/// Whether the window is to appear once its page is drawn.
pub struct Awaited(AtomicBool);

pub fn equip(builder: Builder<Wry>) -> Builder<Wry> {
    builder
        .plugin(tauri_plugin_window_state::Builder::new().with_state_flags(REMEMBERED).build())
        .on_permission_request(|_, kind| match kind {
            PermissionKind::Microphone => PermissionResponse::Allow,
            _ => PermissionResponse::Default,
        })
        .on_window_event(|window, event| match event {
            WindowEvent::CloseRequested { api, .. } => {
                api.prevent_close();
                close(window.app_handle());
            }
            WindowEvent::DragDrop(DragDropEvent::Drop { paths, .. }) => {
                let app = window.app_handle().clone();
                let paths = paths.clone();
                tauri::async_runtime::spawn_blocking(move || take_drop(&app, paths));
            }
            _ => {}
        })
}

pub fn create(app: &AppHandle) -> tauri::Result<WebviewWindow> {
    // A link's context menu would put another page in the window, with no way back. A `blob:` is a download
    // that the page itself made.
    let is_own = |url: &tauri::Url| {
        matches!(url.scheme(), "tauri" | "blob") || (cfg!(windows) && url.host_str() == Some("tauri.localhost"))
    };
    WebviewWindowBuilder::from_config(app, &app.config().app.windows[0])?.on_navigation(is_own).build()
}

/// Has the window appear in its theme, unless it `hides`.
pub fn present(window: &WebviewWindow, hides: bool) -> tauri::Result<()> {
    let chosen = crate::settings(window.app_handle()).window.theme;
    if chosen != Theme::System {
        set_theme(window.app_handle(), chosen)?;
    }
    // GTK gives a hidden page no size, so it would be drawn twice.
    let at_once = cfg!(target_os = "linux") && !hides;
    window.manage(Awaited(AtomicBool::new(!hides && !at_once)));
    if !at_once {
        return Ok(());
    }
    // The window's own colour would show through the menu bar.
    let page: &Webview = window.as_ref();
    page.set_background_color(Some(CANVAS[usize::from(window.theme()? == tauri::Theme::Dark)]))?;
    raise(window.app_handle());
    Ok(())
}

/// For what is around the page: the title bar, the menus and the system's dialogs.
pub fn set_theme(app: &AppHandle, theme: Theme) -> tauri::Result<()> {
    let native = match theme {
        Theme::System => None,
        Theme::Light => Some(tauri::Theme::Light),
        Theme::Dark => Some(tauri::Theme::Dark),
    };
    app.get_webview_window(MAIN).map_or(Ok(()), |window| window.set_theme(native))
}

#[tauri::command]
pub fn ready(app: AppHandle, awaited: State<'_, Awaited>) {
    if awaited.0.swap(false, Ordering::Relaxed) {
        raise(&app);
    }
}

pub fn raise(app: &AppHandle) {
    if let Some(window) = app.get_webview_window(MAIN) {
        window.show().and(window.unminimize()).and(window.set_focus()).ok();
    }
}

/// The page lives on unseen, since it is what notifies.
pub fn close(app: &AppHandle) {
    app.save_window_state(REMEMBERED).ok();
    match app.get_webview_window(MAIN).filter(|_| crate::settings(app).window.keep_running) {
        Some(window) => drop(window.hide()),
        None => dialogs::quit(app),
    }
}

fn take_drop(app: &AppHandle, paths: Vec<PathBuf>) {
    if let Some(path) = paths.iter().find(|path| path.is_dir()) {
        return send(app, Shell::Folder { path: path.clone() });
    }
    let read = |path: &Path| {
        let mut bytes = Vec::new();
        std::fs::File::open(path).ok()?.take(LARGEST_DROP).read_to_end(&mut bytes).ok()?;
        Some(DroppedFile { name: path.file_name()?.to_string_lossy().into(), base64: BASE64_STANDARD.encode(bytes) })
    };
    let files = paths.iter().filter(|path| path.is_file()).take(MOST_DROPPED).filter_map(|path| read(path));
    send(app, Shell::Files { files: files.collect() });
}
