//! Finds a `tiller` of this version for another machine: in a release, or else this very program.

use std::{
    env::consts::{ARCH, EXE_EXTENSION, OS},
    fs,
    io::{self, Read},
    path::Path,
};

use flate2::read::GzDecoder;
use ring::digest::{SHA256, digest};
use tiller_io::blocking;
use tiller_protocol::{Error, Result, text};
use tiller_workspace::user_file;
use url::Url;

/// The address of this release's files, if it is one.
const OWN_RELEASE: Option<&str> = option_env!("TILLER_RELEASE_URL");
const CHECKSUMS: &str = "SHA256SUMS";
const LARGEST_FILE: usize = 1 << 30;
const MOST_REDIRECTS: usize = 5;

/// In the words of a release's file names.
#[derive(PartialEq)]
pub(crate) struct Platform {
    system: &'static str,
    machine: &'static str,
}

impl Platform {
    /// From the words of `uname`, or of Rust. `None` if no engine is built for it.
    pub fn named(system: &str, machine: &str) -> Option<Self> {
        let system = match system {
            "Linux" | "linux" => "linux",
            "Darwin" | "macos" => "macos",
            _ => return None,
        };
        let machine = match machine {
            "x86_64" | "amd64" => "x64",
            "aarch64" | "arm64" => "arm64",
            _ => return None,
        };
        Some(Self { system, machine })
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// `release` is an address or a folder.
pub(crate) async fn program_for(platform: &Platform, release: Option<&str>) -> Result<Vec<u8>> {
    let Platform { system, machine } = platform;
    match release.or(OWN_RELEASE).filter(|release| !release.is_empty()) {
        // The static build runs whatever the age of the C library there.
        Some(release) if *system == "linux" => checked_file(release, &format!("tiller-linux-{machine}-static")).await,
        Some(release) => {
            let archive = checked_file(release, &format!("tiller-{system}-{machine}.tar.gz")).await?;
            blocking(move || {
                unpack(&archive).map_err(|cause| Error::bad_input(text!("release-archive-damaged", cause)))
            })
            .await
        }
        None if Platform::named(OS, ARCH).as_ref() == Some(platform) => blocking(own_program).await,
        None => Err(Error::bad_input(text!("no-release-for-platform", system, machine))),
    }
}

/// The window has the command beside it.
fn own_program() -> Result<Vec<u8>> {
    let command =
        std::env::current_exe().map_err(Error::internal)?.with_file_name("tiller").with_extension(EXE_EXTENSION);
    fs::read(&command).map_err(|cause| Error::conflict(text!("upload-unreadable", path = command.display(), cause)))
}

async fn checked_file(release: &str, name: &str) -> Result<Vec<u8>> {
    let checksums = tiller_io::decode_text_lossy(&fetch(release, CHECKSUMS).await?);
    let expected = checksums.lines().find_map(|line| {
        let (checksum, file) = line.trim().split_once(' ')?;
        (file.trim_start_matches([' ', '*']) == name).then_some(checksum)
    });
    let expected = expected.ok_or_else(|| Error::bad_input(text!("release-lacks-file", release, name)))?;
    let content = fetch(release, name).await?;
    if !sha256(&content).eq_ignore_ascii_case(expected) {
        return Err(Error::conflict(text!("release-checksum-differs", name)));
    }
    Ok(content)
}

async fn fetch(release: &str, name: &str) -> Result<Vec<u8>> {
    let address = format!("{}/{name}", release.trim_end_matches('/'));
    let unreadable = |cause: String| text!("release-file-unreadable", address, cause);
    let Some(url) = Url::parse(&address).ok().filter(|url| url.scheme().starts_with("http")) else {
        let content = tokio::fs::read(user_file::locate(&address)?).await;
        return content.map_err(|cause| Error::bad_input(unreadable(cause.to_string())));
    };
    // The checksums come the same way as the file, so they are worth no more than that way.
    let is_local = tiller_http::is_local(&url);
    if url.scheme() != "https" && !is_local {
        return Err(Error::bad_input(text!("release-needs-https", release)));
    }
    let download = async {
        let redirects = reqwest::redirect::Policy::limited(MOST_REDIRECTS);
        let client = tiller_http::client_builder(&url).redirect(redirects).https_only(!is_local).build()?;
        let mut response = client.get(url).send().await?.error_for_status()?;
        tiller_http::read_body(&mut response, LARGEST_FILE).await
    };
    Ok(download.await.map_err(|cause| Error::conflict(unreadable(tiller_http::root_cause(&cause))))?.bytes)
}

fn unpack(archive: &[u8]) -> io::Result<Vec<u8>> {
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let entry = entry?;
        if entry.path()? == Path::new("tiller/tiller") {
            let mut program = Vec::new();
            entry.take(LARGEST_FILE as u64).read_to_end(&mut program)?;
            return Ok(program);
        }
    }
    Err(io::ErrorKind::NotFound.into())
}
