//! Takes the logins out of package managers' settings files that Tiller does not otherwise understand.

use super::settings::without_logins;

/// Maven keeps repositories' logins in the first, and a proxy's in the second.
const XML_ELEMENTS: &[&str] = &["servers", "password"];
/// In Bundler's settings, any other key with `__` is a host, and its value a login.
const BUNDLER_SECTIONS: &[&str] = &["BUNDLE_BUILD__", "BUNDLE_GEM__", "BUNDLE_LOCAL__", "BUNDLE_MIRROR__"];

/// `None` if the file holds no login.
pub(super) fn stripped(text: &str) -> Option<String> {
    let kept = if text.trim_start().starts_with('<') {
        XML_ELEMENTS.iter().fold(text.to_owned(), |text, name| without_element(&text, name))
    } else {
        text.split_inclusive('\n').filter(|line| !is_login(line)).collect()
    };
    let clean = without_logins(&kept, |_| {});
    (clean != text).then_some(clean)
}

/// Empties each element of this name.
fn without_element(text: &str, name: &str) -> String {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    let (mut kept, mut rest) = (String::new(), text);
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

fn is_login(line: &str) -> bool {
    let key = line.split([':', '=']).next().unwrap_or_default().trim();
    let is_host = key.starts_with("BUNDLE_") && key.contains("__");
    let names_secret = ["token", "password"].iter().any(|word| line.to_ascii_lowercase().contains(word));
    (is_host && !BUNDLER_SECTIONS.iter().any(|section| key.starts_with(section))) || names_secret
}
