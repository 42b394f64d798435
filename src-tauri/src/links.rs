//! Opens a link in the person's browser or mail program.

use std::process::Stdio;

use tauri::Url;
use tiller_protocol::{Error, Result, text};

/// Any other could start a program, or open a file.
const SCHEMES: &[&str] = &["https", "http", "mailto"];

#[tauri::command]
pub fn open_url(url: &str) -> Result<()> {
    let link = Url::parse(url).ok().filter(|link| SCHEMES.contains(&link.scheme()));
    let link = link.ok_or_else(|| Error::bad_input(text!("link-not-opened", url)))?;
    let opened =
        if cfg!(target_os = "linux") { open_outside_app_image(&link) } else { open::that_detached(link.as_str()) };
    opened.map_err(|cause| Error::internal(text!("browser-cannot-open", cause)))
}

fn open_outside_app_image(link: &Url) -> std::io::Result<()> {
    let mut openers = open::commands(link.as_str()).into_iter();
    let started = openers.find_map(|mut opener| {
        opener.env_clear().envs(tiller_io::outside_app_image(std::env::vars_os()));
        opener.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        tiller_sandbox::detach(&mut opener);
        opener.spawn().ok()
    });
    let mut opener = started.ok_or(std::io::ErrorKind::NotFound)?;
    std::thread::spawn(move || opener.wait());
    Ok(())
}
