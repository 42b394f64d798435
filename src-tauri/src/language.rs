//! The language of the menus, the tray and the dialogs, which is the page's.

use tauri::AppHandle;
use tiller_protocol::{Language, Text, translations};

static CHINESE: Language = Language::new("zh", translations!("zh"));

pub fn current(app: &AppHandle) -> Language {
    let locale = crate::settings(app).window.language.clone().or_else(sys_locale::get_locale);
    CHINESE.if_named_by(&locale.unwrap_or_default())
}

pub fn say(app: &AppHandle, text: &Text) -> String {
    current(app).show(text)
}
