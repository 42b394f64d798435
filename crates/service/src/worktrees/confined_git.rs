//! The sandbox in which git runs a project's filters and its `post-checkout` hook for Tiller.

use std::sync::Arc;

use tiller_git::{Checkpoints, Job};
use tiller_protocol::Result;
use tiller_sandbox::Policy;
use tokio::runtime::Handle;

use crate::{Service, chore::Chore};

impl Service {
    /// The host rules of `workspace` hold for what git fetches. Without one, those of the checkout's project do.
    pub(crate) fn checkpoints(&self, workspace: Option<&str>) -> Checkpoints {
        let (service, workspace) = (self.clone(), workspace.map(String::from));
        let sandbox = move |job| Handle::current().block_on(service.run_git_job(job, workspace.clone()));
        self.engine().checkpoints.clone().with_sandbox(Arc::new(sandbox))
    }

    /// It is confined in every mode: an agent of another session may have written the code, and nobody asked for it.
    async fn run_git_job(&self, job: Job, workspace: Option<String>) -> Result<()> {
        let Job { checkout, line, scratch, writes_files, runs_project_code, failure } = job;
        let workspace = workspace.map_or_else(|| self.project(&checkout), Ok)?;
        let confined =
            !self.engine().launch.external_sandbox && (runs_project_code || tiller_sandbox::probe().await.is_ok());
        let chore = Chore { workspace: &workspace, folder: &checkout, line, variables: Vec::new(), confined };
        let bound = |policy: Policy| policy.git_only(!writes_files).writable(scratch);
        self.run_chore_within(chore, bound, &failure).await
    }
}
