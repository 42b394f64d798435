//! What an open session keeps between its turns, none of which is in the log.

use std::sync::Arc;

use tiller_git::Recorder;
use tiller_protocol::{Draft, Seq, SessionId};
use tiller_store::Change;
use tiller_tools::Shell;
use tokio::sync::watch;

use crate::{Engine, command_gate::CommandGate};

/// A command's output is shown as it comes, but only this much of its end.
const LONGEST_OUTPUT: usize = 64 << 10;

pub struct SessionRuntime {
    pub shell: Arc<Shell>,
    pub(crate) gate: Arc<CommandGate>,
    pub(crate) recorder: Recorder,
    /// Its text only grows until `revision` changes.
    pub(crate) draft: watch::Sender<Draft>,
}

impl SessionRuntime {
    pub fn new(engine: &Arc<Engine>, session: SessionId) -> Self {
        let recorder = engine.checkpoints.recorder();
        let store = engine.store.clone();
        let shell = Arc::new(Shell::new(move || store.announce(Change::Topic(tiller_protocol::Topic::Jobs))));
        let gate = Arc::new(CommandGate::new(engine.clone(), session, Arc::downgrade(&shell), recorder.clone()));
        Self { shell, gate, recorder, draft: watch::Sender::default() }
    }

    pub fn watch_draft(&self) -> watch::Receiver<Draft> {
        self.draft.subscribe()
    }

    pub(crate) fn restart_draft(&self, after: Seq, paused: Option<tiller_protocol::Text>) {
        self.draft
            .send_modify(|draft| *draft = Draft { revision: draft.revision + 1, after, paused, ..Draft::default() });
    }

    pub(crate) fn show_output(&self, text: &str) {
        self.draft.send_modify(|draft| {
            draft.output += text;
            if draft.output.len() > LONGEST_OUTPUT {
                draft.output = tiller_secrets::cut::tail(&draft.output, LONGEST_OUTPUT / 4).into();
                draft.revision += 1;
            }
        });
    }
}
