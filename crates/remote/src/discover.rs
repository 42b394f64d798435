//! The machines that the person has set up already.

use std::time::Duration;

use tiller_protocol::RemoteCandidates;
use tiller_sandbox::Environment;

use crate::route::{self, is_destination};

const WSL_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) async fn candidates(environment: &Environment) -> RemoteCandidates {
    let config = std::env::home_dir().and_then(|home| tiller_io::read_text(home.join(".ssh/config")).ok());
    RemoteCandidates { ssh: ssh_hosts(&config.unwrap_or_default()), wsl: distributions(environment).await }
}

/// The names on `Host` lines, without the patterns.
fn ssh_hosts(config: &str) -> Vec<String> {
    let mut hosts = Vec::new();
    for line in config.lines() {
        let mut words = line.split([' ', '\t', '=', '"']).filter(|word| !word.is_empty());
        if words.next().is_some_and(|keyword| keyword.eq_ignore_ascii_case("host")) {
            hosts.extend(words.take_while(|word| !word.starts_with('#')).filter(|word| is_destination(word)));
        }
    }
    hosts.sort_unstable();
    hosts.dedup();
    hosts.into_iter().map(String::from).collect()
}

async fn distributions(environment: &Environment) -> Option<Vec<String>> {
    let wsl = route::start(&["wsl.exe", "--list", "--quiet"].map(String::from), environment).ok()?;
    let listed = tokio::time::timeout(WSL_TIMEOUT, wsl.wait_with_output()).await.ok()?.ok()?;
    // Windows has the program even where WSL is not installed, and it then fails.
    let names = if listed.status.success() { tiller_io::decode_text_lossy(&listed.stdout) } else { String::new() };
    let is_for_work = |name: &&str| !name.starts_with("docker-desktop") && !name.starts_with("rancher-desktop");
    Some(names.split_whitespace().filter(is_for_work).map(String::from).collect())
}
