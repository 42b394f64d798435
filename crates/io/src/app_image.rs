//! An AppImage points many variables into itself, and its libraries break the other programs that Tiller starts.

use std::ffi::OsString;

/// What its runtime sets to say where it is.
const OWN_VARIABLES: &[&str] = &["APPIMAGE", "ARGV0", "OWD"];

/// These variables without the paths into the AppImage that they tell of, if any.
pub fn outside_app_image(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Vec<(OsString, OsString)> {
    let variables: Vec<_> = variables.into_iter().collect();
    let value_of = |wanted: &str| variables.iter().find(|(name, _)| name == wanted)?.1.to_str();
    let Some(image) = value_of("APPIMAGE").and(value_of("APPDIR")).filter(|folder| folder.len() > 1) else {
        return variables;
    };
    let outside = |(name, value): &(OsString, OsString)| {
        let Some(text) = value.to_str().filter(|text| text.contains(image)) else {
            return Some((name.clone(), value.clone()));
        };
        let kept: Vec<_> = text.split(':').filter(|part| !part.starts_with(image)).collect();
        kept.iter().any(|part| !part.is_empty()).then(|| (name.clone(), kept.join(":").into()))
    };
    variables.iter().filter(|(name, _)| OWN_VARIABLES.iter().all(|own| name != own)).filter_map(outside).collect()
}
