//! Reads from a shell line which remotes its git commands would reach.

use std::path::{Path, PathBuf};

use tiller_protocol::Remote;
use tiller_sandbox::{
    Environment, Policy,
    git::{Direction, Need, RemoteName, Remotes},
};

use super::{git, grants::remote_of, guard::relative_to, syntax::ShellLine, wrappers};

/// Any further ones are asked about as they happen.
const MAX_TRANSFERS: usize = 16;

/// The options of `push`, `fetch`, `pull`, `clone` and `ls-remote` whose value may be the next word.
const WITH_VALUE: &str = "-X -c -j -o --branch --config --deepen --depth --exec --filter --jobs --negotiation-tip \
                          --origin --push-option --receive-pack --reference --refmap --separate-git-dir \
                          --server-option --shallow-exclude --shallow-since --strategy --strategy-option --template \
                          --upload-pack";

struct Transfer {
    folder: PathBuf,
    direction: Direction,
    remote: RemoteName,
    /// The remotes that the line has given a URL by then.
    new_urls: Vec<(String, String)>,
}

/// One entry for each push, and one for each place that is fetched from. `folder` is where the line starts.
pub async fn remotes_of(line: &str, folder: &Path, environment: &Environment, policy: &Policy) -> Vec<Remote> {
    let mut found = Vec::new();
    for Transfer { folder, direction, remote, new_urls } in transfers(line, folder, policy) {
        let Ok(mut remotes) = Remotes::read(environment, policy, &folder).await else { continue };
        new_urls.iter().for_each(|(name, url)| remotes.set_url(name, url));
        for destination in remotes.destinations(direction, &remote).await {
            let remote = remote_of(&Need::Transfer(direction, destination));
            if direction == Direction::Push || !found.contains(&remote) {
                found.push(remote);
            }
        }
    }
    found
}

fn transfers(line: &str, folder: &Path, policy: &Policy) -> Vec<Transfer> {
    if !line.contains("git") && !line.contains("gh ") && !line.contains("glab ") {
        return Vec::new();
    }
    // A folder that only the shell knows is mostly in the same repository, as with `cd "$(git rev-parse --show-toplevel)"`.
    // If not, the transfer asks for its own place as it happens.
    let enter = |folder: &Path, word: &str| {
        if word.contains(['$', '`']) { folder.into() } else { policy.access(relative_to(folder, word)).path }
    };
    let mut current = folder.to_owned();
    let mut new_urls = Vec::new();
    let mut transfers = Vec::new();
    for command in wrappers::unwrap(&ShellLine::parse(line)).commands {
        let all = command.arguments();
        let mut folder = current.clone();
        let found = match (command.program().as_str(), &all[..]) {
            ("cd" | "pushd", [.., target]) => {
                current = enter(&current, target);
                None
            }
            ("gh", ["pr", "checkout", ..]) | ("glab", ["mr", "checkout", ..]) => {
                Some((Direction::Fetch, RemoteName::All))
            }
            // Which of the two it is depends on the person's settings for `gh`.
            ("gh", ["repo", "clone", name, ..]) if name.matches('/').count() == 1 && !name.contains(['$', ':']) => {
                let urls = ["https://github.com/", "git@github.com:"].map(|base| format!("{base}{name}.git"));
                Some((Direction::Fetch, RemoteName::Several(urls.into())))
            }
            ("git", _) => {
                let subcommand = git::subcommand(&all);
                let options = all[..all.len() - subcommand.len()].windows(2);
                folder = options.filter(|pair| pair[0] == "-C").fold(folder, |folder, pair| enter(&folder, pair[1]));
                new_urls.extend(new_url(subcommand));
                transfer(subcommand)
            }
            _ => None,
        };
        transfers.extend(found.map(|(direction, remote)| Transfer {
            folder,
            direction,
            remote,
            new_urls: new_urls.clone(),
        }));
        if transfers.len() >= MAX_TRANSFERS {
            break;
        }
    }
    transfers
}

fn transfer(subcommand: &[&str]) -> Option<(Direction, RemoteName)> {
    let (name, arguments) = subcommand.split_first().filter(|_| !subcommand.contains(&"--help"))?;
    let also_with_value: &[&str] = match *name {
        "clone" => &["-b", "-u"],
        "pull" => &["-s"],
        _ => &[],
    };
    let operands = operands(arguments, also_with_value);
    let (direction, named) = match (*name, &operands[..]) {
        ("fetch" | "pull", _) if arguments.contains(&"--all") => return Some((Direction::Fetch, RemoteName::All)),
        ("remote", ["update", ..]) => return Some((Direction::Fetch, RemoteName::All)),
        ("remote", ["prune" | "show", remote]) if !arguments.contains(&"-n") => (Direction::Fetch, Some(remote)),
        ("fetch" | "pull" | "ls-remote", _) | ("clone", [_, ..]) => (Direction::Fetch, operands.first()),
        ("submodule", ["add", url, ..]) if !url.starts_with('.') => (Direction::Fetch, Some(url)),
        ("push", _) => (Direction::Push, operands.first()),
        _ => return None,
    };
    match named {
        Some(name) if name.contains(['$', '`']) => None,
        Some(name) => Some((direction, RemoteName::Given(name.to_string()))),
        None => Some((direction, RemoteName::Default)),
    }
}

fn new_url(subcommand: &[&str]) -> Option<(String, String)> {
    match operands(subcommand, &["-m", "-t"])[..] {
        ["remote", "add" | "set-url", name, url] if !url.contains(['$', '`']) => Some((name.into(), url.into())),
        _ => None,
    }
}

fn operands<'a>(arguments: &[&'a str], also_with_value: &[&str]) -> Vec<&'a str> {
    let mut operands = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if WITH_VALUE.split(' ').any(|option| option == *word) || also_with_value.contains(word) {
            words.next();
        } else if !word.starts_with('-') {
            operands.push(*word);
        }
    }
    operands
}
