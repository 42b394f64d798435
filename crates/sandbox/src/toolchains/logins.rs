//! Takes the logins out of package managers' settings files that Tiller does not otherwise understand.

use toml_edit::{
    DocumentMut, TableLike,
    visit_mut::{VisitMut, visit_table_like_mut},
};

use super::settings::without_logins;

/// Maven keeps repositories' logins in the first, and a proxy's in the second.
const XML_ELEMENTS: &[&str] = &["servers", "password"];
/// In Bundler's settings, any other key with `__` is a host, and its value a login.
const BUNDLER_SECTIONS: &[&str] = &["BUNDLE_BUILD__", "BUNDLE_GEM__", "BUNDLE_LOCAL__", "BUNDLE_MIRROR__"];

/// The text of a settings file without its logins. `None` if it holds none.
pub(super) fn stripped(text: &str) -> Option<String> {
    let clean = if text.trim_start().starts_with('<') {
        without_logins(&XML_ELEMENTS.iter().fold(text.to_owned(), |text, name| without_element(&text, name)), |_| {})
    } else {
        // What can be cut out exactly goes first, so that a mirror on the same line stays.
        let text = without_logins(&without_secret_keys(text), |_| {});
        text.split_inclusive('\n').filter(|line| !is_login(line)).collect()
    };
    (clean != text).then_some(clean)
}

/// Empties each element of this name.
fn without_element(text: &str, name: &str) -> String {
    let open = format!("<{name}>");
    let close = format!("</{name}>");
    let mut kept = String::new();
    let mut rest = text;
    while let Some((before, inside)) = rest.split_once(&open)
        && let Some((content, after)) = inside.split_once(&close)
    {
        let is_commented = |text: &str| text.rfind("<!--") > text.rfind("-->");
        kept += before;
        kept += &open;
        if is_commented(&kept) && content.contains("-->") {
            // Only a comment speaks of the element here.
            rest = inside;
            continue;
        }
        kept += &close;
        rest = after;
    }
    kept + rest
}

/// Removes them from a text in TOML, also from its inline tables. Any other text stays as it is.
fn without_secret_keys(text: &str) -> String {
    let Ok(mut document) = text.parse::<DocumentMut>() else { return text.into() };
    let mut remover = SecretKeyRemover { has_removed: false };
    remover.visit_document_mut(&mut document);
    if remover.has_removed { document.to_string() } else { text.into() }
}

struct SecretKeyRemover {
    has_removed: bool,
}

impl VisitMut for SecretKeyRemover {
    fn visit_table_like_mut(&mut self, table: &mut dyn TableLike) {
        let keys: Vec<_> = table.iter().map(|(key, _)| key.to_owned()).filter(|key| names_secret(key)).collect();
        for key in keys {
            table.remove(&key);
            self.has_removed = true;
        }
        visit_table_like_mut(self, table);
    }
}

fn is_login(line: &str) -> bool {
    let key = line.split([':', '=']).next().unwrap_or_default().trim();
    let is_host = key.starts_with("BUNDLE_") && key.contains("__");
    let is_bundler_login = is_host && !BUNDLER_SECTIONS.iter().any(|section| key.starts_with(section));
    // A mirror may be called `tokenizers.example.com`.
    let mut without_hosts = line.to_ascii_lowercase();
    without_logins(line, |url| without_hosts = without_hosts.replace(&format!("//{}", url.authority()), ""));
    is_bundler_login || names_secret(&without_hosts)
}

fn names_secret(text: &str) -> bool {
    ["token", "password"].iter().any(|word| text.to_ascii_lowercase().contains(word))
}
