//! What an open session keeps between its turns, none of which is in the log.

use std::sync::Arc;

use tiller_git::Recorder;
use tiller_protocol::{Draft, Seq, SessionId};
use tiller_store::Change;
use tiller_tools::Shell;
use tokio::sync::watch;

use crate::{Engine, command_gate::CommandGate, off_thread::DropOffThread};

/// How much of the end of a running command's output is shown.
const MAX_OUTPUT_BYTES: usize = 64 << 10;

pub struct SessionRuntime {
    pub shell: Arc<Shell>,
    pub(crate) gate: Arc<CommandGate>,
    pub(crate) recorder: DropOffThread<Recorder>,
    /// The reply or the output that is under way. Its text only grows until `revision` changes.
    pub(crate) draft: watch::Sender<Draft>,
}

impl SessionRuntime {
    pub fn new(engine: &Arc<Engine>, session: SessionId) -> Self {
        let recorder = engine.checkpoints.recorder();
        let store = engine.store.clone();
        let shell = Arc::new(Shell::new(move || store.announce(Change::Topic(tiller_protocol::Topic::Jobs))));
        let gate = Arc::new(CommandGate::new(engine.clone(), session, Arc::downgrade(&shell), recorder.clone()));
        Self { shell, gate, recorder: DropOffThread::new(recorder), draft: watch::Sender::default() }
    }

    pub fn watch_draft(&self) -> watch::Receiver<Draft> {
        self.draft.subscribe()
    }

    pub(crate) fn restart_draft(&self, after: Seq, paused: Option<tiller_protocol::Text>) {
        self.draft
            .send_modify(|draft| *draft = Draft { revision: draft.revision + 1, after, paused, ..Draft::default() });
    }

    pub(crate) fn replace_output(&self, text: &str) {
        self.draft.send_modify(|draft| {
            if !text.starts_with(&draft.output) {
                draft.revision += 1;
            }
            text.clone_into(&mut draft.output);
        });
    }

    pub(crate) fn show_output(&self, text: &str) {
        self.draft.send_modify(|draft| {
            draft.output += text;
            if draft.output.len() > MAX_OUTPUT_BYTES {
                draft.output = tiller_secrets::cut::tail(&draft.output, MAX_OUTPUT_BYTES / 4).into();
                draft.revision += 1;
            }
        });
    }
}
