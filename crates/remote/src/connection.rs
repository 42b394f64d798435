//! One run of the transport, from its start to the engine's greeting.

use std::time::Duration;

use tiller_sandbox::Environment;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    sync::watch,
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    VERSION,
    failure::{Failure, Target, asks_for_password},
    wire::GREETING,
};

/// Enough for a distribution of WSL to boot.
const GREETING_TIMEOUT: Duration = Duration::from_secs(30);
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
/// How much is kept of the end of each of the transport's outputs.
const KEPT_BYTES: usize = 16 << 10;

pub(crate) struct Connection {
    pub input: ChildStdin,
    pub output: BufReader<ChildStdout>,
    pub transport: Transport,
}

/// The local program that carries a connection. Dropping it kills it.
pub(crate) struct Transport {
    child: Child,
    stderr: watch::Receiver<Vec<u8>>,
    _reading: AbortOnDropHandle<()>,
}

impl Connection {
    /// `engine` names the process over there that is to serve it.
    pub async fn open(target: &Target, engine: &str, environment: &Environment) -> Result<Self, Failure> {
        let mut child = target.route.start_tiller(&["remote", "serve", engine], environment)?;
        let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(target.diagnose("", None));
        };
        let mut output = BufReader::new(output);
        let mut transport = Transport::new(child, errors);

        let mut banner = Vec::new();
        let mut stderr = transport.stderr.clone();
        let prompt = async { stderr.wait_for(|said| asks_for_password(&String::from_utf8_lossy(said))).await.is_ok() };
        let version = tokio::select! {
            version = timeout(GREETING_TIMEOUT, read_greeting(&mut output, &mut banner)) => version.ok().flatten(),
            true = prompt => None,
        };
        match version {
            Some(version) if version == VERSION => Ok(Self { input, output, transport }),
            Some(version) => Err(target.other_version(&version)),
            None => {
                let (said, status) = transport.ending().await;
                Err(target.diagnose(&(String::from_utf8_lossy(&banner).into_owned() + &said), status))
            }
        }
    }
}

impl Transport {
    fn new(child: Child, errors: ChildStderr) -> Self {
        let (said, stderr) = watch::channel(Vec::new());
        Self { child, stderr, _reading: AbortOnDropHandle::new(tokio::spawn(read_errors(errors, said))) }
    }

    /// What it wrote to standard error, and its exit status if it ends in a moment.
    pub async fn ending(&mut self) -> (String, Option<i32>) {
        let ended = async {
            while self.stderr.changed().await.is_ok() {}
            self.child.wait().await.ok()?.code()
        };
        let status = timeout(EXIT_TIMEOUT, ended).await.ok().flatten();
        (String::from_utf8_lossy(&self.stderr.borrow()).into(), status)
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        // A shell's children would outlive it. One that ended by itself may have left ssh's shared connection running.
        if let (Ok(None), Some(id)) = (self.child.try_wait(), self.child.id()) {
            tiller_sandbox::kill_detached(id);
        }
    }
}

async fn read_errors(mut errors: ChildStderr, said: watch::Sender<Vec<u8>>) {
    let mut chunk = [0; 4096];
    while let Ok(length @ 1..) = errors.read(&mut chunk).await {
        said.send_modify(|said| keep_end(said, &chunk[..length]));
    }
}

/// The engine's version. All that a login prints before that goes to `banner`.
async fn read_greeting(output: &mut BufReader<ChildStdout>, banner: &mut Vec<u8>) -> Option<String> {
    loop {
        let ready = output.fill_buf().await.ok().filter(|ready| !ready.is_empty())?;
        let length = ready.iter().position(|byte| *byte == b'\n').map_or(ready.len(), |end| end + 1);
        keep_end(banner, &ready[..length]);
        output.consume(length);

        let printed = String::from_utf8_lossy(banner);
        let whole_line = printed.strip_suffix('\n').and_then(|lines| lines.rsplit('\n').next());
        if let Some(version) = whole_line.and_then(|line| line.strip_prefix(GREETING)) {
            return Some(version.trim().into());
        }
        if asks_for_password(&printed) {
            return None;
        }
    }
}

fn keep_end(kept: &mut Vec<u8>, more: &[u8]) {
    kept.extend_from_slice(more);
    kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
}
