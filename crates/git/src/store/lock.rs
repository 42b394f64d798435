//! Locks on files of the store. The system releases them when their process dies.

use std::fs::File;

/// A file lock that is released explicitly: a child process that is just starting shares the open file, and closing
/// ours would not be enough.
pub(crate) struct Lock(pub File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
