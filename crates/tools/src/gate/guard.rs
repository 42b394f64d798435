//! What is refused in every mode: wiping a disk or the home folder, and shutting the machine down.

use std::path::{Path, PathBuf};

use tiller_io::windows;
use tiller_protocol::{Text, text};
use tiller_sandbox::Policy;

use super::syntax::{ShellLine, SimpleCommand};

const DISKS: &[&str] = &["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "md", "dm-"];
const SYSTEM: &[&str] = &["/bin", "/boot", "/etc", "/home", "/lib", "/usr", "/var", "/System", "/Users"];
/// How the shells of each system spell the home folder.
const HOME: &[&str] = &["${HOME}", "$HOME", "${USERPROFILE}", "$USERPROFILE", "%USERPROFILE%", "$env:USERPROFILE"];
const POWER: &[&str] = &["shutdown", "reboot", "halt", "poweroff", "kexec"];

pub fn wipes_home() -> Text {
    text!("never-wipes-home")
}

fn wipes_disk() -> Text {
    text!("never-wipes-disk")
}

fn shuts_down() -> Text {
    text!("never-shuts-down")
}

/// Why the line is refused, if it is.
pub fn forbids(run: &ShellLine, folder: &Path, policy: &Policy) -> Option<Text> {
    if run.writes.iter().any(|target| is_disk(&target.text)) {
        return Some(wipes_disk());
    }
    let mut folder = folder.to_owned();
    run.commands.iter().find_map(|command| {
        let place = |word: &str| locate(word, &folder, policy);
        if command.program() == "cd" {
            folder = place(command.arguments().last().unwrap_or(&"~"));
            return None;
        }
        wipes_folder(command, place).or_else(|| harms_machine(command))
    })
}

/// The home folder, one that holds it, or a part of the system.
pub fn is_vital(path: &Path) -> bool {
    let home = std::env::home_dir().map(|home| tiller_io::canonicalize(&home).unwrap_or(home));
    path.parent().is_none()
        || home.is_some_and(|home| home.starts_with(path))
        || SYSTEM.iter().any(|folder| path == Path::new(folder))
        || windows::is_system_folder(&path.to_string_lossy())
}

fn wipes_folder(command: &SimpleCommand, place: impl Fn(&str) -> PathBuf) -> Option<Text> {
    let arguments = command.arguments();
    if matches!(command.program().as_str(), "cmd" | "powershell" | "pwsh") {
        let words = windows::split_command(&arguments.join(" ")).unwrap_or_default();
        return windows_shell_removes(&words).any(|path| is_vital(&place(path))).then(wipes_home);
    }
    let (options, paths): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|word| word.starts_with('-'));
    let wipes = match command.program().as_str() {
        "rm" => options
            .iter()
            .any(|option| *option == "--recursive" || (!option.starts_with("--") && option.contains(['r', 'R']))),
        // With a test such as `-name`, it deletes only some files.
        "find" => {
            options.contains(&"-delete")
                && options.iter().all(|option| ["-delete", "-mindepth", "-type", "-xdev"].contains(option))
        }
        _ => false,
    };
    (wipes && paths.iter().any(|path| is_vital(&place(path)))).then(wipes_home)
}

/// The folders that a line of `cmd` or PowerShell removes with all that they hold.
fn windows_shell_removes(words: &[String]) -> impl Iterator<Item = &str> {
    let is_one_of = |word: &str, names: &[&str]| names.iter().any(|name| word.eq_ignore_ascii_case(name));
    let removes = |word: &String| is_one_of(word, &["rd", "rmdir", "del", "erase", "remove-item", "ri", "rm"]);
    let arguments = words.iter().position(removes).map_or(&[][..], |at| &words[at + 1..]);
    let is_recursive =
        arguments.iter().any(|word| is_one_of(word.trim_start_matches(['/', '-']), &["s", "s/q", "r", "recurse"]));
    let is_path =
        move |word: &&str| is_recursive && !word.starts_with('-') && !(word.starts_with('/') && word.len() <= 4);
    arguments.iter().map(String::as_str).filter(is_path)
}

fn harms_machine(command: &SimpleCommand) -> Option<Text> {
    let program = command.program();
    let arguments = command.arguments();
    let any = |test: &dyn Fn(&str) -> bool| arguments.iter().any(|word| test(word));
    let (harms, why): (bool, fn() -> Text) = match program.as_str() {
        // The project's own `bin/shutdown` is not the system's.
        _ if command.texts().next().is_some_and(|program| program.contains('/') && !program.starts_with('/')) => {
            return None;
        }
        "stop-computer" | "restart-computer" => (true, shuts_down),
        power if POWER.contains(&power) => (true, shuts_down),
        "systemctl" | "loginctl" | "launchctl" => (any(&|word| POWER.contains(&word)), shuts_down),
        "init" | "telinit" => (any(&|word| matches!(word, "0" | "6")), shuts_down),
        "dd" => (any(&|word| word.strip_prefix("of=").is_some_and(is_disk)), wipes_disk),
        "wipefs" | "shred" | "blkdiscard" | "mkswap" | "mke2fs" | "sgdisk" | "tee" => (any(&is_disk), wipes_disk),
        "cp" => (arguments.last().is_some_and(|word| is_disk(word)), wipes_disk),
        "diskutil" => (any(&|word| word.to_lowercase().contains("erase") || word == "zeroDisk"), wipes_disk),
        "format" | "format.com" => (any(&|word| word.len() == 2 && word.ends_with(':')), wipes_disk),
        other => ((other.starts_with("mkfs") || other.starts_with("newfs")) && any(&is_disk), wipes_disk),
    };
    harms.then(why)
}

fn is_disk(path: &str) -> bool {
    path.strip_prefix("/dev/").is_some_and(|name| DISKS.iter().any(|kind| name.starts_with(kind)))
}

/// Where a word leads. `folder/*` counts as the folder.
fn locate(word: &str, from: &Path, policy: &Policy) -> PathBuf {
    let word = HOME.iter().fold(word.to_owned(), |word, home| word.replace(home, "~"));
    let word = word.strip_suffix('*').filter(|rest| rest.is_empty() || rest.ends_with(['/', '\\'])).unwrap_or(&word);
    if windows::is_system_folder(word) {
        return word.into();
    }
    policy.access_entry(relative_to(from, word)).path
}

/// The path that a word names in `folder`. A `~` is left for the policy to expand.
pub fn relative_to(folder: &Path, word: &str) -> PathBuf {
    if word.starts_with('~') { word.into() } else { folder.join(tiller_io::usual_spelling(word.as_ref())) }
}
