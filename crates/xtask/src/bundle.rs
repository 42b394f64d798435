//! Installers for this system, an archive of the command alone, and its static build.

use std::{
    env::consts::{ARCH, EXE_SUFFIX, OS},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use crate::shell::{cargo, npm, read, root, run};

const BUNDLER: &str = "@tauri-apps/cli@2.13.1";
/// Each shell, with its file in the archive and the folder where Debian looks for that.
const COMPLETIONS: &[(&str, &str, Option<&str>)] = &[
    ("bash", "tiller", Some("/usr/share/bash-completion/completions")),
    ("zsh", "_tiller", Some("/usr/share/zsh/vendor-completions")),
    ("fish", "tiller.fish", Some("/usr/share/fish/vendor_completions.d")),
    ("powershell", "tiller.ps1", None),
];

/// Packs the two programs in `binaries` into `out`. `options` are for Tauri's bundler.
pub fn pack(binaries: &Path, out: &Path, options: &[String]) -> Result<()> {
    fs::remove_dir_all(out).ok();
    let stage = out.join("stage");
    let command = gather(binaries, &stage.join("tiller"))?;
    let machine = machine();
    run(Command::new("tar").args(["-czf", &format!("../tiller-{OS}-{machine}.tar.gz"), "tiller"]).current_dir(&stage))?;

    // The bundler marks the binary that it packs, so it gets a copy, in a target folder of its own.
    let (desktop, host) = (format!("tiller-desktop{EXE_SUFFIX}"), read("rustc", &["--print", "host-tuple"]));
    fs::create_dir_all(stage.join("release"))?;
    fs::copy(binaries.join(&desktop), stage.join("release").join(&desktop))?;
    fs::copy(command, stage.join(format!("tiller-{host}{EXE_SUFFIX}")))?;
    fs::write(stage.join("tauri.json"), settings(&stage).to_string())?;
    let kind = match OS {
        "macos" => "app,dmg",
        "windows" => "nsis",
        _ => "deb",
    };
    let mut bundler = npm(&["exec", "--yes", "--package", BUNDLER, "--", "tauri", "bundle", "--ci", "--bundles", kind]);
    bundler.arg("--config").arg(stage.join("tauri.json")).args(options);
    run(bundler.current_dir(root()).env("CARGO_TARGET_DIR", &stage))?;

    for package in files(&stage.join("release/bundle"))?.iter().flat_map(|folder| files(folder)).flatten() {
        let name = package.file_name().unwrap_or_default().to_string_lossy();
        let ends = [".deb", ".AppImage", ".dmg", ".app.tar.gz", ".exe"];
        if let Some(end) = ends.iter().find(|end| name.trim_end_matches(".sig").ends_with(*end)) {
            let signature = if name.ends_with(".sig") { ".sig" } else { "" };
            fs::rename(&package, out.join(format!("tiller-desktop-{OS}-{machine}{end}{signature}")))?;
        }
    }
    let deb = out.join(format!("tiller-desktop-{OS}-{machine}.deb"));
    if deb.exists() {
        shrink(&deb, &stage)?;
    }
    fs::remove_dir_all(stage)?;
    for package in files(out)? {
        let size = package.metadata()?.len();
        println!("{:6.1} MB  {}", size as f64 / 1e6, package.display());
    }
    Ok(())
}

/// Builds the command with its C libraries inside, and puts it into `out`. `target` is Cargo's target folder.
pub fn link_statically(target: &Path, out: &Path) -> Result<()> {
    // With a target named, the flags leave macros and build scripts alone, which cannot be static.
    let host = read("rustc", &["--print", "host-tuple"]);
    let mut build = cargo(&["build", "--release", "--locked", "--package", "tiller", "--target", &host]);
    run(build.env("RUSTFLAGS", "-C target-feature=+crt-static").env("LIBZ_SYS_STATIC", "1"))?;

    let file = out.join(format!("tiller-linux-{}-static", machine()));
    fs::create_dir_all(out)?;
    fs::copy(target.join(host).join("release/tiller"), &file)?;
    let headers = Command::new("readelf").args(["--program-headers", "--dynamic"]).arg(&file).output()?;
    let needs_others =
        ["INTERP", "(NEEDED)"].iter().any(|mark| String::from_utf8_lossy(&headers.stdout).contains(mark));
    ensure!(headers.status.success() && !needs_others, "{} needs shared libraries.", file.display());
    run(Command::new(&file).arg("--version"))?;
    println!("{}", file.display());
    Ok(())
}

fn machine() -> &'static str {
    if ARCH == "x86_64" { "x64" } else { "arm64" }
}

/// The two programs share most of their code. A dictionary that spans both halves the size that gzip gives.
fn shrink(deb: &Path, scratch: &Path) -> Result<()> {
    let repack = r#"ar x "$0"; gzip -d data.tar.gz
        xz -T1 --x86 --lzma2=dict=128MiB,mode=fast,mf=hc4,nice=32,depth=4 data.tar
        rm "$0"; ar rcD "$0" debian-binary control.tar.gz data.tar.xz"#;
    run(Command::new("sh").args(["-ec", repack]).arg(deb).current_dir(scratch))?;
    if deb.with_added_extension("sig").exists() {
        let sign = ["exec", "--yes", "--package", BUNDLER, "--", "tauri", "signer", "sign", "--app-version"];
        run(npm(&sign).arg(env!("CARGO_PKG_VERSION")).arg(deb))?;
    }
    Ok(())
}

/// The command with its licence, completions and man pages. Gives its path.
fn gather(binaries: &Path, folder: &Path) -> Result<PathBuf> {
    let name = format!("tiller{EXE_SUFFIX}");
    let (source, command) = (binaries.join(&name), folder.join(&name));
    fs::create_dir_all(folder.join("completions"))?;
    fs::copy(&source, &command).with_context(|| format!("{} cannot be read", source.display()))?;
    fs::copy(root().join("LICENSE"), folder.join("LICENSE"))?;
    for (shell, file, _) in COMPLETIONS {
        run(Command::new(&command)
            .args(["completions", shell])
            .stdout(fs::File::create(folder.join("completions").join(file))?))?;
    }
    run(Command::new(&command).arg("man").arg(folder.join("man")))?;
    Ok(command)
}

/// What `tauri.conf.json` cannot say, since these files exist only here.
fn settings(stage: &Path) -> Value {
    let gathered = stage.join("tiller");
    let mut extras = Map::from_iter([("/usr/share/doc/tiller/copyright".into(), json!(gathered.join("LICENSE")))]);
    for (_, file, folder) in COMPLETIONS {
        extras
            .extend(folder.map(|folder| (format!("{folder}/{file}"), json!(gathered.join("completions").join(file)))));
    }
    extras.insert("/usr/share/man/man1".into(), json!(gathered.join("man")));
    extras.insert("/usr/share/tiller/apparmor".into(), json!(root().join("packaging/apparmor/tiller")));
    let variable = |name| std::env::var(name).unwrap_or_default();
    json!({
        "bundle": {
            "active": true,
            "externalBin": [gathered],
            "createUpdaterArtifacts": !variable("TAURI_SIGNING_PRIVATE_KEY").is_empty(),
            "linux": {"deb": {"files": extras}},
        },
        "plugins": {"updater": {"pubkey": variable("TILLER_UPDATE_KEY")}},
    })
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}
