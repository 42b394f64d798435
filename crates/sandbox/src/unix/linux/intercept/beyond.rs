//! Tells which calls reach beyond a subfolder, into the rest of its checkout.

use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::{
    Interceptor,
    listener::{Notification, Reply},
};
use crate::{Beyond, FileCall, FileOperation, Monitor, Refusal};

impl Interceptor {
    /// Fails for a change there that is not worth a question.
    pub(super) fn beyond(&self, operation: &FileOperation) -> Result<Option<Beyond>, Errno> {
        let layout = self.sandbox.layout();
        let paths = operation.paths();
        if layout.gated.is_empty() || !paths.iter().all(|path| layout.is_gated(path) || self.sandbox.covers(path)) {
            return Ok(None);
        }
        let gated: Vec<_> = paths.into_iter().filter(|path| layout.is_gated(path)).collect();
        let Some(&path) = gated.first() else {
            let locks_index = matches!(operation, FileOperation::Create(lock) if lock.ends_with("index.lock"));
            return Ok(locks_index.then(|| Beyond::IndexLock { workspace: self.sandbox.policy.workspace.clone() }));
        };
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        let has_entries = || !path.is_symlink() && path.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        match operation {
            // These are the answers that the call would get outside. `mkdir -p`, `rm -f` and git count on them.
            FileOperation::Create(_) if exists(path) => Err(Errno::EXIST),
            FileOperation::Remove(_) if !exists(path) => Err(Errno::NOENT),
            FileOperation::Remove(_) if has_entries() => Err(Errno::NOTEMPTY),
            _ if path.iter().any(|part| part == "__pycache__") && !matches!(operation, FileOperation::Remove(_)) => {
                Err(Errno::ROFS)
            }
            _ => Ok(Some(Beyond::Paths(gated.into_iter().map(PathBuf::from).collect()))),
        }
    }

    /// The mounts open only for a change that an observer has let through.
    pub(super) fn pass_gate(&self, call: &Notification, change: &FileCall, monitor: &Monitor) -> Result<Reply, Errno> {
        if monitor.observer.is_none() {
            monitor.note(Refusal::Write(change.operation.paths()[1].into()));
            return Err(Errno::ROFS);
        }
        self.observe(call, change, monitor)?;
        let layout = self.sandbox.layout();
        self.wait(call, self.sandbox.gated.open(&layout.gated, &change.caller))?.map_err(|error| {
            monitor.note(Refusal::Change(format!("Tiller could not make the rest of the checkout writable: {error}.")));
            Errno::ROFS
        })?;
        Ok(Reply::Continue)
    }
}
