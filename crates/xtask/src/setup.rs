//! Installs what is missing, and says so first.

use std::{ffi::OsString, fs, path::Path, process::Command};

use anyhow::{Result, ensure};

use crate::shell::{cargo, npm, read, root, run};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    Test,
}

const TO_RUN: &[&str] = &[
    "build-essential",
    "pkg-config",
    "libwebkit2gtk-4.1-dev",
    "libgtk-3-dev",
    "librsvg2-dev",
    "libayatana-appindicator3-dev",
    "libxdo-dev",
    "bubblewrap",
    "git",
];
const TO_TEST: &[&str] = &[
    "chromium",
    "webkit2gtk-driver",
    "xvfb",
    "xauth",
    "xdotool",
    "gnome-keyring",
    "dbus-x11",
    "libglib2.0-bin",
    "fonts-dejavu-core",
    "python3-venv",
    "procps",
    "redis-tools",
    "tmux",
    "openssh-client",
    "openssh-server",
    "gnupg",
    "curl",
    "openssl",
    "python3",
    "python3-fusepy",
    "fuse3",
    "maven",
    "busybox-static",
];

pub fn install(purpose: Purpose) -> Result<()> {
    ensure!(which::which("npm").is_ok(), "Tiller's page needs Node 20 or later, with npm: https://nodejs.org");
    if cfg!(target_os = "macos") {
        eprintln!("On macOS, Tiller needs Apple's command line tools: xcode-select --install");
    } else if cfg!(windows) {
        eprintln!(
            "On Windows, Tiller needs the Visual Studio C++ build tools, the WebView2 runtime and Git for Windows."
        );
    } else if purpose == Purpose::Test {
        debian_packages(&[TO_RUN, TO_TEST].concat())?;
    } else {
        debian_packages(TO_RUN)?;
    }
    let has = |tool: &&str| cargo(&[tool, "--version"]).output().is_ok_and(|it| it.status.success());
    if purpose == Purpose::Test && !["fmt", "clippy"].iter().all(has) {
        eprintln!("Installing rustfmt and clippy.");
        run(Command::new("rustup").args(["component", "add", "rustfmt", "clippy"]))?;
    }
    let changed = |path: &str| root().join(path).metadata().and_then(|file| file.modified()).ok();
    if changed("ui/node_modules/.package-lock.json") < changed("ui/package-lock.json") {
        eprintln!("Installing the page's npm packages into ui/node_modules.");
        run(&mut npm(&["ci", "--include=dev", "--no-audit", "--no-fund"]))?;
    }
    if purpose == Purpose::Test && changed("tests/toolchains/node_modules") < changed("tests/toolchains/package.json") {
        eprintln!("Installing the tools that tests run into tests/toolchains/node_modules.");
        let options = ["--no-package-lock", "--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund"];
        run(npm(&["install"]).args(options).current_dir(root().join("tests/toolchains")))?;
    }
    Ok(())
}

/// A PATH with these programs. Those that are missing come from conda-forge into `folder`, if micromamba is here.
pub fn test_tools(programs: &[&str], folder: &Path) -> Result<OsString> {
    let usual = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(std::env::split_paths(&usual).chain([folder.join("bin")]))?;
    if programs.iter().any(|it| which::which_in(it, Some(&path), root()).is_err()) && which::which("micromamba").is_ok()
    {
        conda_packages(programs, folder)?;
    }
    Ok(path)
}

/// Makes `folder` hold these packages of conda-forge, unless it does already.
pub fn conda_packages(packages: &[impl AsRef<str>], folder: &Path) -> Result<()> {
    let packages: Vec<_> = packages.iter().map(AsRef::as_ref).collect();
    let record = folder.join("installed");
    let wanted = packages.join(" ");
    if fs::read_to_string(&record).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    eprintln!("Installing {wanted} into {}.", folder.display());
    fs::remove_dir_all(folder).ok();
    let create = ["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"];
    run(Command::new("micromamba").args(create).arg(folder).args(packages))?;
    Ok(fs::write(record, wanted)?)
}

/// Installs those that are missing. Without apt, it only names them.
pub fn debian_packages(wanted: &[&str]) -> Result<()> {
    if which::which("apt-get").is_err() {
        eprintln!("Tiller needs what Debian calls: {}", wanted.join(" "));
        return Ok(());
    }
    apt(wanted.iter().copied().filter(|package| !is_installed(package)).collect())
}

fn is_installed(package: &str) -> bool {
    // On Ubuntu, Chromium is a snap.
    (package == "chromium" && which::which("chromium").is_ok())
        || read("dpkg-query", &["--show", "--showformat=${db:Status-Status}", package]).starts_with("installed")
}

fn apt(missing: Vec<&str>) -> Result<()> {
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing these system packages with apt-get: {}", missing.join(" "));
    let apt_get = || {
        let mut command = Command::new(if read("id", &["-u"]) == "0" { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=300"]);
        command
    };
    // One unreachable source fails the update, though the others may have all that is needed.
    run(apt_get().arg("update")).unwrap_or_else(|error| eprintln!("{error}"));
    run(apt_get().args(["install", "--yes", "--no-install-recommends"]).args(missing))
}
