//! The tray's menu, read and clicked over the bus as a panel would.

use tiller_tests::{App, eventually};

const MENU: &str = "/org/ayatana/NotificationItem/tray_icon_tray_app_tiller/Menu";

/// No panel is here for it to register with, so every program on the bus is asked.
fn call(app: &App, method: &str) -> String {
    let call = "LC_ALL=C.UTF-8 gdbus call --session --timeout 2 --dest";
    let peers = format!(
        "{call} org.freedesktop.DBus --object-path / --method org.freedesktop.DBus.ListNames | grep -o ':1[.0-9]*'"
    );
    let ask = format!("{call} $peer --object-path {MENU} --method com.canonical.dbusmenu.{method}");
    app.sh(&format!("for peer in $({peers}); do {ask} & done; wait"))
}

/// Waits for an item with this label, and gives its number.
pub async fn item(app: &App, label: &str) -> String {
    let mut number = None;
    eventually(&format!("the tray has `{label}`"), async || {
        let layout = call(app, "GetLayout 0 1 '[]'");
        let entry = layout.split("<(").find(|entry| entry.contains(&format!("<'{label}'>")));
        number = entry.and_then(|entry| entry.split(',').next()).map(String::from);
        number.is_some()
    })
    .await;
    number.unwrap()
}

pub async fn click(app: &App, label: &str) {
    call(app, &format!("Event {} clicked '<0>' 0", item(app, label).await));
}
