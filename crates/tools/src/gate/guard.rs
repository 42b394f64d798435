//! What is refused in every mode: wiping a disk or the home folder, and shutting the machine down.

use std::path::{Path, PathBuf};

use tiller_sandbox::Policy;

use super::syntax::{Line, Simple};

pub const WIPES_HOME: &str = "Tiller never wipes the home folder or the system.";
const WIPES_DISK: &str = "Tiller never wipes a disk.";
const SHUTS_DOWN: &str = "Tiller never shuts the machine down.";

const DISKS: &[&str] = &["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "md", "dm-"];
const SYSTEM: &[&str] = &["/bin", "/boot", "/etc", "/home", "/lib", "/usr", "/var", "/System", "/Users"];
const POWER: &[&str] = &["shutdown", "reboot", "halt", "poweroff", "kexec"];

pub fn forbids(run: &Line, folder: &Path, policy: &Policy) -> Option<&'static str> {
    if run.writes.iter().any(|target| is_disk(&target.text)) {
        return Some(WIPES_DISK);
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
    let home = std::env::home_dir().map(|home| dunce::canonicalize(&home).unwrap_or(home));
    path.parent().is_none()
        || home.is_some_and(|home| home.starts_with(path))
        || SYSTEM.iter().any(|it| path == Path::new(it))
}

fn wipes_folder(command: &Simple, place: impl Fn(&str) -> PathBuf) -> Option<&'static str> {
    let arguments = command.arguments();
    let (options, paths): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|word| word.starts_with('-'));
    let wipes = match command.program() {
        "rm" => options.iter().any(|it| *it == "--recursive" || (!it.starts_with("--") && it.contains(['r', 'R']))),
        // With a test such as `-name`, it deletes only some files.
        "find" => {
            options.contains(&"-delete")
                && options.iter().all(|it| ["-delete", "-mindepth", "-type", "-xdev"].contains(it))
        }
        _ => false,
    };
    (wipes && paths.iter().any(|path| is_vital(&place(path)))).then_some(WIPES_HOME)
}

fn harms_machine(command: &Simple) -> Option<&'static str> {
    let (program, arguments) = (command.program().to_lowercase(), command.arguments());
    let any = |test: &dyn Fn(&str) -> bool| arguments.iter().any(|word| test(word));
    let (harms, why) = match program.as_str() {
        // The project's own `bin/shutdown` is not the system's.
        _ if command.texts().next().is_some_and(|it| it.contains('/') && !it.starts_with('/')) => {
            return None;
        }
        "stop-computer" | "restart-computer" => (true, SHUTS_DOWN),
        power if POWER.contains(&power) => (true, SHUTS_DOWN),
        "systemctl" | "loginctl" | "launchctl" => (any(&|word| POWER.contains(&word)), SHUTS_DOWN),
        "init" | "telinit" => (any(&|word| matches!(word, "0" | "6")), SHUTS_DOWN),
        "dd" => (any(&|word| word.strip_prefix("of=").is_some_and(is_disk)), WIPES_DISK),
        "wipefs" | "shred" | "blkdiscard" | "mkswap" | "mke2fs" | "sgdisk" | "tee" => (any(&is_disk), WIPES_DISK),
        "cp" => (arguments.last().is_some_and(|word| is_disk(word)), WIPES_DISK),
        "diskutil" => (any(&|word| word.to_lowercase().contains("erase") || word == "zeroDisk"), WIPES_DISK),
        "format" | "format.com" => (any(&|word| word.len() == 2 && word.ends_with(':')), WIPES_DISK),
        other => ((other.starts_with("mkfs") || other.starts_with("newfs")) && any(&is_disk), WIPES_DISK),
    };
    harms.then_some(why)
}

fn is_disk(path: &str) -> bool {
    path.strip_prefix("/dev/").is_some_and(|name| DISKS.iter().any(|kind| name.starts_with(kind)))
}

/// Where a word leads. `folder/*` counts as the folder.
fn locate(word: &str, from: &Path, policy: &Policy) -> PathBuf {
    let word = word.replace("${HOME}", "~").replace("$HOME", "~");
    let word = word.strip_suffix('*').filter(|rest| rest.is_empty() || rest.ends_with('/')).unwrap_or(&word);
    policy.access_entry(relative_to(from, word)).path
}

/// The path that a word names in `folder`. A `~` is left for the policy to expand.
pub fn relative_to(folder: &Path, word: &str) -> PathBuf {
    if word.starts_with('~') { word.into() } else { folder.join(word) }
}
