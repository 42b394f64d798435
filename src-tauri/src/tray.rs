//! The tray icon, which shows what waits for the person.

use tauri::{
    AppHandle, Manager,
    image::Image,
    menu::{MenuBuilder, MenuItem},
    tray::TrayIconBuilder,
};
use tiller_protocol::{InboxItem, Language, text};

use crate::menus;

const ID: &str = "tiller";
const MOST_NAMED: usize = 5;
const LONGEST_TITLE: usize = 48;
const AMBER: [u8; 4] = [245, 158, 11, 255];

#[derive(Clone, Default, PartialEq)]
pub struct Waiting {
    count: usize,
    /// The id of each one's item in the menu, with its title.
    sessions: Vec<(String, String)>,
}

impl Waiting {
    /// `remote` is empty for this machine.
    pub fn add(&mut self, remote: &str, inbox: &[InboxItem]) {
        self.count += inbox.len();
        for item in inbox {
            let id = format!("{}{remote}/{}", menus::SESSION, item.root);
            if self.sessions.len() < MOST_NAMED && self.sessions.iter().all(|(known, _)| *known != id) {
                self.sessions.push((id, item.session_title.chars().take(LONGEST_TITLE).collect()));
            }
        }
    }
}

pub fn show(app: &AppHandle, waiting: &Waiting, language: Language) -> tauri::Result<()> {
    let is_due = waiting.count > 0;
    let summary =
        language.show(&if is_due { text!("tray-waiting", count = waiting.count) } else { text!("tray-nothing-waits") });
    let mut menu = MenuBuilder::new(app).item(&MenuItem::with_id(app, "inbox", &summary, is_due, None::<&str>)?);
    for (id, title) in &waiting.sessions {
        // A single one would mark the item's key.
        menu = menu.text(id, title.replace('&', "&&"));
    }
    let items = [
        ("show", text!("menu-show")),
        ("new_session", text!("menu-new-session")),
        ("browser", text!("menu-browser")),
        ("quit", text!("menu-quit")),
    ];
    let menu =
        items.into_iter().fold(menu.separator(), |menu, (id, text)| menu.text(id, language.show(&text))).build()?;

    let icon = tauri::include_image!("../icons/32x32.png");
    let icon = if is_due { with_dot(&icon) } else { icon };
    let tray = match app.tray_by_id(ID) {
        Some(tray) => tray.set_menu(Some(menu)).and(tray.set_icon(Some(icon))).map(|()| tray)?,
        None => TrayIconBuilder::with_id(ID).icon(icon).menu(&menu).build(app)?,
    };
    // Each system has only some of these.
    tray.set_tooltip(Some(summary)).ok();
    tray.set_title(Some(if is_due { waiting.count.to_string() } else { String::new() })).ok();
    for window in app.webview_windows().values() {
        window.set_badge_count(is_due.then_some(waiting.count as i64)).ok();
    }
    Ok(())
}

fn with_dot(icon: &Image) -> Image<'static> {
    let mut pixels = icon.rgba().to_vec();
    let width = icon.width() as usize;
    let radius = width / 4;
    for (index, pixel) in pixels.chunks_exact_mut(4).enumerate() {
        let x = (index % width).abs_diff(width - radius);
        let y = (index / width).abs_diff(radius);
        if x * x + y * y < radius * radius {
            pixel.copy_from_slice(&AMBER);
        }
    }
    Image::new_owned(pixels, icon.width(), icon.height())
}
