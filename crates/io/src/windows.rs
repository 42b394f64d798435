//! Windows' rules for paths and command lines. They are functions of text, so they are tested on every system.

/// Names that mean a device in every folder, with any extension.
const DEVICES: &[&str] = &["aux", "con", "conin$", "conout$", "nul", "prn"];
/// What lies directly in a drive, and belongs to the system or to all its users.
const SYSTEM_FOLDERS: &[&str] = &["", "program files", "program files (x86)", "programdata", "users", "windows"];

/// Without the `\\?\` that the system puts before a resolved path. With it, a path equals none that a person types.
pub fn without_verbatim_prefix(path: &str) -> String {
    match path.strip_prefix(r"\\?\") {
        Some(rest) if split_drive(rest).is_some() => rest.into(),
        Some(rest) if let Some(share) = rest.strip_prefix(r"UNC\") => format!(r"\\{share}"),
        _ => path.into(),
    }
}

/// Whether it names another machine or a device. Just to look at the former signs in there, with the person's password
/// hash.
pub fn is_share_or_device(path: &str) -> bool {
    let path = without_verbatim_prefix(path).replace('/', r"\");
    let name = path.rsplit('\\').next().unwrap_or_default().to_ascii_lowercase();
    let stem = name.split(['.', ':']).next().unwrap_or_default().trim_end();
    let is_port = ["com", "lpt"]
        .iter()
        .filter_map(|kind| stem.strip_prefix(kind))
        .any(|rest| matches!(rest.as_bytes(), [b'1'..=b'9']));
    path.starts_with(r"\\") || path.starts_with(r"\??\") || DEVICES.contains(&stem) || is_port
}

/// What a path of Git Bash's is to Windows: `/c/Users` is `C:\Users`, and `/tmp` is the folder `temp`.
pub fn from_git_bash(path: &str, temp: &str) -> Option<String> {
    let rooted = path.strip_prefix('/')?;
    let (first, rest) = rooted.split_once('/').unwrap_or((rooted, ""));
    let root = match first.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => format!("{}:", first.to_ascii_uppercase()),
        b"tmp" => temp.trim_end_matches('\\').into(),
        _ => return None,
    };
    Some(format!(r"{root}\{}", rest.replace('/', r"\")))
}

/// The name that Windows makes of this one: it drops a stream after a colon, and dots and spaces at the end.
pub fn effective_name(name: &str) -> &str {
    name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' '])
}

/// Whether it is a whole drive, or a folder such as `C:\Windows`.
pub fn is_system_folder(path: &str) -> bool {
    let path = without_verbatim_prefix(path).to_ascii_lowercase();
    split_drive(&path).is_some_and(|rest| SYSTEM_FOLDERS.contains(&rest.trim_matches(['\\', '/', '*'])))
}

/// The words of a command line, in which a backslash separates folders and escapes nothing.
pub fn split_command(line: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    for character in line.chars() {
        match (character, quote) {
            ('"', None) => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            // An apostrophe within a word is part of a name, such as a user's.
            ('\'', None) if word.is_none() => {
                quote = Some(character);
                word = Some(String::new());
            }
            (_, Some(open)) if character == open => quote = None,
            (_, None) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// What follows the drive, if the path starts with one.
fn split_drive(path: &str) -> Option<&str> {
    path.strip_prefix(|letter: char| letter.is_ascii_alphabetic())?.strip_prefix(':')
}
