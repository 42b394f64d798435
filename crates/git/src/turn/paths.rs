//! The names of the files that turns have changed, also while one runs.

use tiller_protocol::Result;

use super::later_id;
use crate::store::{Checkpoints, State, Store};

impl Checkpoints {
    /// The files that these turns and their jobs changed, the oldest change first. A record that is gone or open adds none.
    pub fn changed_paths(&self, records: &[String]) -> Result<Vec<String>> {
        let store = self.open()?;
        let mut paths = Vec::new();
        for id in records.iter().flat_map(|id| [id.clone(), later_id(id)]) {
            if let Some(State::Done(changes)) = store.record(&id)?.map(|record| record.state) {
                paths.extend(changes.shown().into_iter().map(|change| change.path));
            }
        }
        Ok(paths)
    }
}

impl Store {
    /// The same for a record that this store is writing.
    pub(super) fn paths_so_far(&self, id: &str) -> Result<Vec<String>> {
        let Some(record) = self.record(id)? else { return Ok(Vec::new()) };
        Ok(self.changes_so_far(&record)?.shown().into_iter().map(|change| change.path).collect())
    }
}
