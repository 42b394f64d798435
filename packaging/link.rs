//! Shared by the build scripts of both binaries: links a release so that little of it is paged in.

use std::{env, fs, path::Path, process::Command};

/// Written by `cargo xtask order`. A name that is gone, or a function that is not listed, only costs some memory.
const HOT_CODE: &str = include_str!("hot-code.txt");

/// Only on Linux, for this machine and with Rust's usual linker, since others may refuse the options.
pub fn page_in_little() {
    let variable = |name| env::var(name).unwrap_or_default();
    let linker = ["RUSTC_LINKER", "MOLD_PATH"].map(variable).concat();
    let is_usual = linker.is_empty() && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    let is_native = variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("linux-gnu");
    if variable("PROFILE") != "release" || !is_native || !is_usual {
        return;
    }
    // The kernel maps 64 KB around each page that is touched, so code that runs should lie together.
    let sections: String = HOT_CODE.lines().map(|name| format!(".text.{name}* .text.unlikely.{name}*\n")).collect();
    let script = Path::new(&variable("OUT_DIR")).join("hot-code.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{ *({sections}) }} }} INSERT BEFORE .text;"))
        .expect("Cargo's output folder can be written");
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    if reads_packed_relocations() {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

/// They are 3 MB smaller, and read in full at every start. glibc knows them from 2.36 on.
fn reads_packed_relocations() -> bool {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|it| it.stdout).unwrap_or_default();
    let minor = String::from_utf8_lossy(&said).trim().split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
    minor >= Some(36)
}
