//! Scripts that a headless run would have kept as tools. Each waits until a person has read it.

use serde::{Deserialize, Serialize};
use tiller_protocol::{DecideProposal, Error, ProposalOperations, Result, ToolProposal, Topic, WorkspaceRef, text};
use tiller_store::{Record, Records};

use super::Scripts;

#[derive(Deserialize, Serialize)]
struct Proposal(ToolProposal);

impl Record for Proposal {
    const KIND: &str = "tool_proposal";
    const TOPIC: Option<Topic> = Some(Topic::Proposals);

    fn id(&self) -> String {
        proposal_id(&self.0.tool.spec.name, &self.0.workspace)
    }

    fn scope(&self) -> String {
        self.0.workspace.clone()
    }
}

fn proposal_id(name: &str, workspace: &str) -> String {
    format!("{name} {workspace}")
}

impl Scripts {
    /// A proposal that is known already stays as it is, accepted or not.
    pub(super) async fn propose(&self, proposal: ToolProposal) -> Result<()> {
        let proposal = Proposal(proposal);
        let save = move |records: &Records<'_>| match records.get::<Proposal>(proposal.id())? {
            Some(_) => Ok(()),
            None => records.put(&proposal),
        };
        self.store.transact(save).await
    }

    pub(super) async fn proposals(&self, workspace: String) -> Result<Vec<ToolProposal>> {
        let all = self.store.view(move |records| records.within::<Proposal>(workspace)).await?;
        Ok(all.into_iter().map(|proposal| proposal.0).collect())
    }
}

impl ProposalOperations for Scripts {
    async fn proposal_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<ToolProposal>> {
        self.proposals(self.workspaces.project(workspace)?).await
    }

    async fn proposal_decide(&self, DecideProposal { workspace, name, accept }: DecideProposal) -> Result<()> {
        let id = proposal_id(&name, &self.workspaces.project(workspace)?);
        let decide = move |records: &Records<'_>| match records.get::<Proposal>(&id)? {
            None => Err(Error::not_found(text!("no-such-proposal", name))),
            Some(Proposal(proposal)) if accept => records.put(&Proposal(ToolProposal { accepted: true, ..proposal })),
            Some(_) => records.remove::<Proposal>(id),
        };
        self.store.transact(decide).await
    }
}
