//! A language server: what it knows of symbols, and the problems that it finds in open files.

mod framing;
mod languages;
mod questions;

use std::{
    collections::{BTreeMap, HashMap},
    ops::ControlFlow,
    path::{Path, PathBuf},
    time::Duration,
};

use async_lsp::{
    MainLoop, ServerSocket,
    lsp_types::{
        Diagnostic, DiagnosticSeverity, NumberOrString, ProgressParamsValue, Url, WorkDoneProgress,
        notification::{
            DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument, Initialized,
            Notification, Progress, PublishDiagnostics,
        },
        request::{HoverRequest, Initialize, RegisterCapability, Request, WorkDoneProgressCreate},
    },
    router::Router,
};
use serde_json::{Value, json};
use tiller_sandbox::Runner;
use tokio::{sync::watch, time::timeout};
use tokio_util::{
    compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt},
    task::AbortOnDropHandle,
};

pub use self::{
    languages::{LANGUAGES, Language},
    questions::{Question, Spot},
};
use crate::{Log, Program};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// A server says nothing when nothing has changed, so each wait for diagnostics has an end.
const FIRST_REPORT_TIMEOUT: Duration = Duration::from_millis(900);
const NEXT_REPORT_TIMEOUT: Duration = Duration::from_millis(250);
const LARGEST_FILE: u64 = 2 << 20;
const MOST_OPEN: usize = 64;

pub struct Server {
    socket: ServerSocket,
    program: Program,
    root: PathBuf,
    reported: watch::Receiver<Reported>,
    open: BTreeMap<PathBuf, OpenFile>,
    main_loop: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Reported {
    problems: HashMap<PathBuf, Vec<Diagnostic>>,
    /// What the server is busy with, such as indexing.
    busy: Vec<NumberOrString>,
}

struct OpenFile {
    text: String,
    version: i32,
    /// The messages of the problems that are not news. `None` until the server has first spoken of the file.
    known: Option<Vec<String>>,
}

impl Server {
    pub async fn start(runner: &Runner, line: String, root: &Path) -> Result<Self, String> {
        let log = Log::default();
        let (program, pipes) = Program::start(runner, line, root, log.clone()).await?;
        let (sender, reported) = watch::channel(Reported::default());
        let (main_loop, socket) = MainLoop::new_client(|_| router(sender));
        let output = framing::limit_messages(pipes.output);
        let main_loop = AbortOnDropHandle::new(tokio::spawn(async move {
            match main_loop.run_buffered(output.compat(), pipes.input.compat_write()).await {
                Ok(()) | Err(async_lsp::Error::Eof) => {}
                // The server exits as its input closes, and its log then says why.
                Err(cause) => log.line(&cause.to_string()),
            }
        }));
        let server = Self { socket, program, root: root.into(), reported, open: BTreeMap::new(), main_loop };
        let capabilities = json!({
            "textDocument": {
                "publishDiagnostics": {},
                "synchronization": {"didSave": true},
                "hover": {"contentFormat": ["markdown", "plaintext"]},
            },
            "window": {"workDoneProgress": true},
        });
        let folders = json!([{"uri": uri(root)?, "name": "workspace"}]);
        // No process id: a sandbox would not see it, and the server would take its parent for dead.
        let hello = json!({"rootUri": uri(root)?, "workspaceFolders": folders, "capabilities": capabilities});
        server.request::<Initialize>(hello).await?;
        server.notify::<Initialized>(json!({}));
        Ok(server)
    }

    pub fn is_alive(&self) -> bool {
        !self.program.has_exited() && !self.main_loop.is_finished()
    }

    /// Opens a file with this text. Whatever is wrong with that is not news later.
    pub async fn watch(&mut self, path: &Path, text: String) -> Result<(), String> {
        if self.open.contains_key(path) {
            return Ok(());
        }
        self.open(path, text)?;
        self.settle(path).await;
        self.take_news_of(path);
        Ok(())
    }

    /// Tells the server of a change to a file, and waits a moment for its verdict.
    pub async fn changed(&mut self, path: &Path) -> Result<(), String> {
        self.catch_up();
        if !self.open.contains_key(path) {
            self.open(path, read(path)?)?;
        }
        // Where a slow server has not spoken yet, an old problem told as new is better than a new one untold.
        if let Some(open) = self.open.get_mut(path) {
            open.known.get_or_insert_default();
        }
        self.settle(path).await;
        Ok(())
    }

    /// The errors and warnings in open files that have not been told before, one a line.
    pub fn take_news(&mut self) -> Vec<String> {
        let paths: Vec<_> = self.open.keys().cloned().collect();
        paths.iter().flat_map(|path| self.take_news_of(path)).collect()
    }

    fn take_news_of(&mut self, path: &Path) -> Vec<String> {
        let (Some(mut problems), Some(open)) = (self.problems(path), self.open.get_mut(path)) else {
            return Vec::new();
        };
        let messages = problems.iter().map(|problem| problem.message.clone()).collect();
        let Some(known) = open.known.replace(messages) else { return Vec::new() };
        for message in known {
            if let Some(index) = problems.iter().position(|problem| problem.message == message) {
                problems.remove(index);
            }
        }
        problems.iter().map(|problem| self.describe(path, problem)).collect()
    }

    fn problems(&self, path: &Path) -> Option<Vec<Diagnostic>> {
        let matters =
            |problem: &&Diagnostic| problem.severity.is_none_or(|severity| severity <= DiagnosticSeverity::WARNING);
        Some(self.reported.borrow().problems.get(path)?.iter().filter(matters).cloned().collect())
    }

    fn describe(&self, path: &Path, Diagnostic { range, severity, message, .. }: &Diagnostic) -> String {
        let kind = if *severity == Some(DiagnosticSeverity::WARNING) { "warning" } else { "error" };
        format!("{}:{}: {kind}: {}", self.shown(path), range.start.line + 1, crate::shorten(message, 400))
    }

    fn shown(&self, path: &Path) -> String {
        tiller_io::with_slashes(path.strip_prefix(&self.root).unwrap_or(path))
    }

    fn open(&mut self, path: &Path, text: String) -> Result<(), String> {
        let id = Language::of(path).map(|(_, id)| id);
        if let Some(first) = self.open.keys().next().filter(|_| self.open.len() >= MOST_OPEN).cloned() {
            self.close(&first);
        }
        let document = json!({"uri": uri(path)?, "languageId": id, "version": 0, "text": text});
        self.reported.mark_unchanged();
        self.notify::<DidOpenTextDocument>(json!({"textDocument": document}));
        self.open.insert(path.into(), OpenFile { text, version: 0, known: None });
        Ok(())
    }

    fn close(&mut self, path: &Path) {
        self.open.remove(path);
        self.notify::<DidCloseTextDocument>(json!({"textDocument": {"uri": uri(path).ok()}}));
    }

    /// Sends the server each open file that has changed, as a command may have changed it too.
    fn catch_up(&mut self) {
        self.reported.mark_unchanged();
        for path in self.open.keys().cloned().collect::<Vec<_>>() {
            // A link put in the file's place could lead to a file that the gate would not let through.
            let text = read(&path).ok();
            match (text, self.open.get_mut(&path)) {
                (Some(text), Some(open)) if open.text != text => {
                    open.text = text.clone();
                    open.version += 1;
                    let document = json!({"uri": uri(&path).ok(), "version": open.version});
                    self.notify::<DidChangeTextDocument>(
                        json!({"textDocument": document, "contentChanges": [{"text": text}]}),
                    );
                    self.notify::<DidSaveTextDocument>(json!({"textDocument": document}));
                }
                (None, _) => self.close(&path),
                _ => {}
            }
        }
    }

    async fn settle(&mut self, path: &Path) {
        // An answer shows that the server has caught up with the file.
        let start = json!({"textDocument": {"uri": uri(path).ok()}, "position": {"line": 0, "character": 0}});
        self.request::<HoverRequest>(start).await.ok();
        let mut patience = FIRST_REPORT_TIMEOUT;
        while let Ok(Ok(())) = timeout(patience, self.reported.changed()).await {
            let reported = self.reported.borrow();
            let is_final =
                reported.busy.is_empty() && reported.problems.get(path).is_some_and(|found| !found.is_empty());
            patience = if is_final { NEXT_REPORT_TIMEOUT } else { FIRST_REPORT_TIMEOUT.min(2 * NEXT_REPORT_TIMEOUT) };
        }
    }

    async fn request<R: Request>(&self, parameters: Value) -> Result<Value, String> {
        let parameters = serde_json::from_value(parameters).map_err(|cause| cause.to_string())?;
        match timeout(REQUEST_TIMEOUT, self.socket.request::<R>(parameters)).await {
            Ok(Ok(answer)) => Ok(json!(answer)),
            Ok(Err(async_lsp::Error::Response(refusal))) => Err(refusal.message),
            Ok(Err(cause)) => Err(self.program.explain(cause).await.into()),
            Err(_) => Err(format!("it did not answer within {REQUEST_TIMEOUT:?}")),
        }
    }

    fn notify<N: Notification>(&self, parameters: Value) {
        if let Ok(parameters) = serde_json::from_value(parameters) {
            self.socket.notify::<N>(parameters).ok();
        }
    }
}

fn router(sender: watch::Sender<Reported>) -> Router<watch::Sender<Reported>> {
    let mut router = Router::new(sender);
    router
        .notification::<PublishDiagnostics>(|reported, published| {
            if let Ok(path) = published.uri.to_file_path() {
                reported.send_modify(|reported| {
                    reported.problems.insert(path, published.diagnostics);
                });
            }
            ControlFlow::Continue(())
        })
        .notification::<Progress>(|reported, progress| {
            match progress.value {
                ProgressParamsValue::WorkDone(WorkDoneProgress::Begin(_)) => {
                    reported.send_modify(|state| state.busy.push(progress.token))
                }
                ProgressParamsValue::WorkDone(WorkDoneProgress::End(_)) => {
                    reported.send_modify(|reported| reported.busy.retain(|token| *token != progress.token));
                }
                ProgressParamsValue::WorkDone(WorkDoneProgress::Report(_)) => {}
            }
            ControlFlow::Continue(())
        })
        .request::<WorkDoneProgressCreate, _>(|_, _| std::future::ready(Ok(())))
        .request::<RegisterCapability, _>(|_, _| std::future::ready(Ok(())))
        .unhandled_notification(|_, _| ControlFlow::Continue(()));
    router
}

fn uri(path: &Path) -> Result<Url, String> {
    Url::from_file_path(path).map_err(|()| format!("{} is not an absolute path", path.display()))
}

/// `path` is free of links, and none is followed.
pub fn read(path: &Path) -> Result<String, String> {
    let file = tiller_sandbox::folder::open_file(path);
    let text = file.and_then(|file| tiller_io::read_text_limited(file, LARGEST_FILE));
    text.map_err(|cause| format!("{} cannot be read: {cause}", path.display()))
}
