use tiller_protocol::{ChangeOperations, Changes, ChangesQuery, Diff, DiffQuery, Result};

use crate::{Service, blocking};

impl ChangeOperations for Service {
    async fn changes_list(&self, ChangesQuery { session }: ChangesQuery) -> Result<Changes> {
        let session = self.store().session(&session).await?;
        blocking(move || tiller_git::uncommitted(session.folder())).await
    }

    async fn changes_diff(&self, DiffQuery { session, path, context }: DiffQuery) -> Result<Diff> {
        let session = self.store().session(&session).await?;
        blocking(move || tiller_git::uncommitted_diff(session.folder(), &path, context.unwrap_or(3))).await
    }
}
