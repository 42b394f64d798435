//! The menu bar, and what every menu's items do.

use tauri::{
    AppHandle, Wry,
    async_runtime::spawn,
    menu::{Menu, MenuItem, SubmenuBuilder},
};
use tiller_protocol::{Text, text};

use crate::{
    bridge::{Shell, send},
    browser, command, dialogs, language, updates, window,
};

const IS_MAC: bool = cfg!(target_os = "macos");
/// Starts an item that leads to a session: `session:REMOTE/ID`, where the remote is empty for this machine.
pub const SESSION: &str = "session:";

pub fn show_bar(app: &AppHandle) -> tauri::Result<()> {
    let language = language::current(app);
    let item = |id: &str, text: Text, key: Option<&str>| MenuItem::with_id(app, id, language.show(&text), true, key);
    // Elsewhere the page handles these keys itself, and leaves them to its terminal.
    let action = |id, text, key| item(id, text, IS_MAC.then_some(key));
    let menu = |text: Text| SubmenuBuilder::<Wry, _>::new(app, language.show(&text));

    let settings = action("settings", text!("menu-settings"), "Cmd+,")?;
    let quit = item("quit", text!("menu-quit"), Some("CmdOrCtrl+Q"))?;
    let close = item("close", text!("menu-close"), Some(if IS_MAC { "Cmd+W" } else { "Ctrl+Shift+W" }))?;
    let file = menu(text!("menu-file"))
        .item(&action("new_session", text!("menu-new-session"), "Cmd+N")?)
        .item(&item("open_folder", text!("menu-open-folder"), None)?)
        .separator();
    let view = menu(text!("menu-view"))
        .item(&action("inbox", text!("menu-inbox"), "Cmd+I")?)
        .item(&action("palette", text!("menu-palette"), "Cmd+K")?)
        .separator()
        .item(&item("browser", text!("menu-browser"), None)?);
    let mut help = menu(text!("menu-help")).item(&action("shortcuts", text!("menu-shortcuts"), "Cmd+/")?);
    if command::destination().is_some() {
        help = help.item(&item("install_command", text!("menu-install-command"), None)?);
    }
    if updates::source(app).is_some() {
        help = help.item(&item("update", text!("menu-update"), None)?);
    }
    let menus = if IS_MAC {
        let own = SubmenuBuilder::new(app, "Tiller").about(None).separator().item(&settings).separator();
        // Without these items, their keys do nothing on a Mac.
        let edit = menu(text!("menu-edit")).undo().redo().separator().cut().copy().paste().select_all();
        let view = view.separator().minimize().fullscreen();
        vec![own.hide().hide_others().separator().item(&quit), file.item(&close), edit, view, help]
    } else {
        vec![file.item(&settings).separator().item(&close).item(&quit), view, help]
    };
    let bar = Menu::new(app)?;
    for menu in menus {
        bar.append(&menu.build()?)?;
    }
    app.set_menu(bar).map(drop)
}

pub fn choose(app: &AppHandle, id: &str) {
    match (id, id.strip_prefix(SESSION).and_then(|place| place.split_once('/'))) {
        (_, Some((remote, session))) => {
            let remote = Some(remote.into()).filter(|_| !remote.is_empty());
            send(app, Shell::Session { session: session.into(), remote });
        }
        ("install_command", _) => drop(spawn(command::install_and_tell(app.clone()))),
        ("show", _) => window::raise(app),
        ("close", _) => window::close(app),
        ("quit", _) => dialogs::quit(app),
        ("update", _) => drop(spawn(updates::offer(app.clone()))),
        ("browser", _) => {
            let app = app.clone();
            spawn(async move {
                if let Err(error) = browser::open_in_browser(app.clone()).await {
                    dialogs::tell(&app, text!("menu-browser"), error.message);
                }
            });
        }
        (action, _) => send(app, Shell::Action { action: action.into() }),
    }
}
