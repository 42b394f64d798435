//! Follows the system's log for what Seatbelt denies one sandbox.

use std::{io, process::Stdio, sync::Arc};

use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{
    Policy, Seatbelt,
    system::{confined::Clients, helper},
};

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "eventMessage")]
    message: String,
}

/// The log names no command, so each denial counts as the latest one's. Only an administrator's account may read it.
pub(super) async fn follow(proxy: u16, policy: Policy, clients: Arc<Clients>) -> io::Result<()> {
    let mut log = tokio::process::Command::new("/usr/bin/log");
    let ours = format!("eventMessage ENDSWITH \"{}\"", Seatbelt::tag(proxy));
    log.args(["stream", "--style", "ndjson", "--predicate", &ours]);
    log.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut log = helper::isolate(&mut log).spawn()?;
    let mut lines = BufReader::new(log.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?).lines();
    while let Some(line) = lines.next_line().await? {
        let entry = serde_json::from_str::<Entry>(&line).ok();
        if let Some(refusal) = entry.and_then(|entry| Seatbelt::refusal(&entry.message, proxy, &policy)) {
            clients.latest().note(refusal);
        }
    }
    Ok(())
}
