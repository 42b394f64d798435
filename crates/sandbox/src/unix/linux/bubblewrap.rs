//! A layout as bubblewrap's arguments, and what its failures mean.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    Environment, Error, Policy, Unavailable,
    policy::{Layout, Rule},
    system::{find_program, helper},
};

/// No `--die-with-parent`: that follows the thread that started it. The supervisor is the first
/// process inside, so when it sees Tiller's socket close and ends, the kernel kills the rest.
const ISOLATION: &[&str] = &[
    "--unshare-user",
    "--unshare-pid",
    "--unshare-ipc",
    "--unshare-net",
    "--unshare-uts",
    "--as-pid-1",
    "--new-session",
    "--cap-drop",
    "ALL",
];

/// Each starts empty. The host's hold its sockets and other programs' files.
const PRIVATE: &[&str] = &["/run", "/tmp", "/var/tmp"];

enum Mount {
    Devices,
    Processes,
    Private,
    Link(PathBuf),
    Rule(Rule),
}

pub(super) fn command(environment: &Environment, policy: &Policy, layout: &Layout) -> Result<Command, Error> {
    let folders = ["/usr/bin".into(), "/bin".into()].into_iter().chain(environment.search_path());
    let program = find_program("bwrap", folders, Some(policy)).ok_or_else(|| {
        Unavailable::new(
            "bubblewrap is not installed.",
            "Install the `bubblewrap` package, such as with `sudo apt install bubblewrap`.",
        )
    })?;
    let helper = helper::program()?;
    let mut command = Command::new(program);
    command.args(ISOLATION);
    let mut sealed = Vec::new();
    for (path, mount) in mounts(environment, policy, layout, &helper) {
        match mount {
            Mount::Devices => command.arg("--dev"),
            Mount::Processes => command.arg("--proc"),
            Mount::Private => command.arg("--tmpfs"),
            Mount::Link(target) => command.arg("--symlink").arg(target),
            Mount::Rule(Rule::Writable | Rule::Pinned) => command.arg("--bind").arg(&path),
            Mount::Rule(Rule::Readable | Rule::Frozen | Rule::Layered) => command.arg("--ro-bind").arg(&path),
            Mount::Rule(Rule::Hidden | Rule::Blank) if path.is_dir() => {
                sealed.push(path.clone());
                command.arg("--tmpfs")
            }
            // Without `--dev-bind`, a device cannot be opened.
            Mount::Rule(Rule::Hidden) => command.args(["--ro-bind", "/dev/null"]),
            Mount::Rule(Rule::Blank) => command.args(["--dev-bind", "/dev/null"]),
        }
        .arg(path);
    }
    // Only now, for the workspace and the cache may lie inside.
    for path in sealed {
        command.arg("--remount-ro").arg(path);
    }
    command.arg("--").arg(helper);
    Ok(command)
}

fn mounts(environment: &Environment, policy: &Policy, layout: &Layout, helper: &Path) -> BTreeMap<PathBuf, Mount> {
    let private: Vec<_> = PRIVATE.iter().filter_map(|folder| Path::new(folder).canonicalize().ok()).collect();
    let is_private = |path: &Path| private.iter().any(|folder| path.starts_with(folder) && path != folder);

    let mut mounts = BTreeMap::from([("/".into(), Mount::Rule(Rule::Readable))]);
    mounts.extend(private.iter().map(|folder| (folder.clone(), Mount::Private)));
    // Programs may live there too: Nix's, a version manager's, an AppImage's.
    let bundle = std::env::var_os("APPDIR").map(PathBuf::from);
    let mut wanted: Vec<_> = environment.search_path().chain(bundle).chain(policy.user_home.clone()).collect();
    wanted.push(helper.into());
    wanted.sort();
    let mut shown: Vec<PathBuf> = Vec::new();
    for path in wanted.into_iter().filter(|path| is_private(path) && layout.rule_at(path).is_none()) {
        let Some(real) = path.canonicalize().ok().filter(|_| !shown.iter().any(|folder| path.starts_with(folder)))
        else {
            continue;
        };
        mounts.insert(path.clone(), if real == path { Mount::Rule(Rule::Readable) } else { Mount::Link(real) });
        shown.push(path);
    }
    if matches!(layout.rule_at(helper), Some(Rule::Hidden | Rule::Blank)) {
        mounts.insert(helper.into(), Mount::Rule(Rule::Readable));
    }
    // With no server named, resolvers ask on loopback, where Tiller answers.
    let resolvers = Path::new("/etc/resolv.conf").canonicalize().ok().filter(|path| !is_private(path));
    mounts.extend(resolvers.map(|path| (path, Mount::Rule(Rule::Blank))));
    let existing = layout.rules.iter().filter(|(path, _)| path.exists());
    mounts.extend(existing.map(|(path, rule)| (path.clone(), Mount::Rule(*rule))));
    mounts.extend([("/dev".into(), Mount::Devices), ("/proc".into(), Mount::Processes)]);
    mounts
}

/// Turns what bubblewrap printed into a cause and a cure.
pub(super) fn diagnose(error: &io::Error) -> Unavailable {
    let said = error.to_string();
    let setting_is =
        |name: &str, value| fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|text| text.trim() == value);
    let refused =
        ["namespace", "uid map", "RTM_NEWADDR", "not permitted", "mount proc"].iter().any(|sign| said.contains(sign));
    let (cause, mend) = if !refused {
        ("The sandbox did not start", "Mend what that names, then run `tiller doctor`.")
    } else if setting_is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        (
            "AppArmor keeps bubblewrap from making user namespaces",
            "Install the `apparmor-profiles` package, copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict \
             to /etc/apparmor.d, and run `sudo systemctl reload apparmor`.",
        )
    } else if setting_is("kernel/unprivileged_userns_clone", "0") {
        ("User namespaces are turned off", "An administrator can set `kernel.unprivileged_userns_clone` to 1.")
    } else if setting_is("user/max_user_namespaces", "0") {
        ("User namespaces are turned off", "An administrator can raise `user.max_user_namespaces`.")
    } else {
        (
            "This system does not let bubblewrap set up its namespaces",
            "In a container, allow user namespaces, or pass `--sandbox external` to make the container the boundary. \
             On WSL, use version 2.",
        )
    };
    Unavailable::new(format!("{cause} ({said})."), mend)
}
