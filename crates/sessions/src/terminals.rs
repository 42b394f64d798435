//! The person's own shell in a session's folder, on a real terminal. It is not confined, and
//! nothing of it reaches the log or a model.

use std::{
    collections::{HashMap, VecDeque},
    io::{Read, Write},
    path::Path,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use portable_pty::{ChildKiller, CommandBuilder, MasterPty, PtySize, native_pty_system};
use tiller_agent::Engine;
use tiller_io::blocking;
use tiller_protocol::{
    Error, Result, SessionId, SessionRef, TerminalInput, TerminalOperations, TerminalOutput, TerminalQuery,
    TerminalSize, text,
};
use tiller_sandbox::Environment;
use tokio::sync::watch;

use crate::manage::live_session;

/// How much output is kept for a client that comes back, in bytes.
const SCROLLBACK: usize = 1 << 20;
const LONGEST_POLL: Duration = Duration::from_secs(20);
/// How long output is still read after the shell has ended. What it left running can hold the terminal open.
const DRAIN_LIMIT: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Terminals {
    engine: Arc<Engine>,
    open: Arc<Mutex<HashMap<SessionId, Arc<Terminal>>>>,
}

struct Terminal {
    pty: Mutex<Box<dyn MasterPty + Send>>,
    input: Arc<Mutex<Box<dyn Write + Send>>>,
    shell: Mutex<Box<dyn ChildKiller + Send + Sync>>,
    output: watch::Receiver<Output>,
}

#[derive(Default)]
struct Output {
    kept: VecDeque<u8>,
    total: u64,
    ended: bool,
}

impl TerminalOperations for Terminals {
    async fn terminal_open(&self, input: TerminalSize) -> Result<()> {
        let session = live_session(&self.engine.store, &input.session).await?;
        let environment = self.engine.environment(&*self.engine.store.settings().get()?).await;
        let open = self.open.clone();
        blocking(move || {
            let mut terminals = open.lock();
            if let Some(running) = terminals.get(&session.id).filter(|terminal| !terminal.output.borrow().ended) {
                return running.pty.lock().resize(size(&input)).map_err(failed);
            }
            let terminal = Terminal::start(session.folder(), &environment, size(&input))?;
            terminals.insert(session.id, Arc::new(terminal));
            Ok(())
        })
        .await
    }

    async fn terminal_read(&self, TerminalQuery { session, from }: TerminalQuery) -> Result<TerminalOutput> {
        let mut output = self.terminal(&session)?.output.clone();
        tokio::time::timeout(LONGEST_POLL, output.wait_for(|output| output.total != from || output.ended)).await.ok();
        let Output { kept, total, ended } = &*output.borrow();
        let unread = total.checked_sub(from).map_or(kept.len(), |unread| unread.min(kept.len() as u64) as usize);
        let bytes: Vec<_> = kept.range(kept.len() - unread..).copied().collect();
        Ok(TerminalOutput { base64: BASE64_STANDARD.encode(bytes), next: *total, ended: *ended })
    }

    async fn terminal_write(&self, TerminalInput { session, text }: TerminalInput) -> Result<()> {
        let terminal = self.terminal(&session)?;
        blocking(move || terminal.input.lock().write_all(text.as_bytes()).map_err(failed)).await
    }

    async fn terminal_resize(&self, input: TerminalSize) -> Result<()> {
        self.terminal(&input.session)?.pty.lock().resize(size(&input)).map_err(failed)
    }

    async fn terminal_close(&self, SessionRef { session }: SessionRef) -> Result<()> {
        self.close(&session);
        Ok(())
    }
}

impl Terminals {
    pub(crate) fn new(engine: Arc<Engine>) -> Self {
        Self { engine, open: Arc::default() }
    }

    pub(crate) fn close(&self, session: &SessionId) {
        let terminal = self.open.lock().remove(session);
        // Once it has ended, its process id may be another's.
        if let Some(running) = terminal.filter(|terminal| !terminal.output.borrow().ended) {
            running.shell.lock().kill().ok();
        }
    }

    pub(crate) fn close_all(&self) {
        let sessions: Vec<_> = self.open.lock().keys().cloned().collect();
        sessions.iter().for_each(|session| self.close(session));
    }

    fn terminal(&self, session: &SessionId) -> Result<Arc<Terminal>> {
        let terminal = self.open.lock().get(session).cloned();
        terminal.ok_or_else(|| Error::not_found(text!("no-terminal")))
    }
}

impl Terminal {
    fn start(folder: &Path, environment: &Environment, size: PtySize) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::not_found(text!("terminal-folder-gone", folder = folder.display())));
        }
        let mut command = CommandBuilder::new_default_prog();
        command.env_clear();
        environment.iter().for_each(|(name, value)| command.env(name, value));
        command.env("TERM", "xterm-256color");
        command.env("COLORTERM", "truecolor");
        command.cwd(folder);
        let pty = native_pty_system().openpty(size).map_err(failed)?;
        let reader = pty.master.try_clone_reader().map_err(failed)?;
        let input = pty.master.take_writer().map_err(failed)?;
        let mut child = pty.slave.spawn_command(command).map_err(failed)?;
        let shell = child.clone_killer();

        let (sender, output) = watch::channel(Output::default());
        let (reading, drained) = mpsc::channel::<()>();
        let ender = sender.clone();
        thread::spawn(move || {
            read_output(reader, &sender);
            drop(reading);
        });
        let input = Arc::new(Mutex::new(input));
        let held = input.clone();
        thread::spawn(move || {
            child.wait().ok();
            // Dropping the writer types a newline, which would run a half-typed command.
            drop(held);
            drained.recv_timeout(DRAIN_LIMIT).ok();
            ender.send_modify(|output| output.ended = true);
        });
        Ok(Self { pty: Mutex::new(pty.master), input, shell: Mutex::new(shell), output })
    }
}

fn read_output(mut reader: impl Read, output: &watch::Sender<Output>) {
    let mut chunk = [0; 16 << 10];
    while let Ok(length @ 1..) = reader.read(&mut chunk) {
        output.send_modify(|Output { kept, total, .. }| {
            kept.extend(&chunk[..length]);
            kept.drain(..kept.len().saturating_sub(SCROLLBACK));
            *total += length as u64;
        });
    }
}

fn size(TerminalSize { columns, rows, .. }: &TerminalSize) -> PtySize {
    PtySize { cols: (*columns).max(1), rows: (*rows).max(1), ..PtySize::default() }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::conflict(text!("terminal-failed", cause = format!("{cause:#}")))
}
