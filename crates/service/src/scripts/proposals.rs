//! Scripts that a headless run would have kept as tools. Each waits until a person has read it.

use serde::{Deserialize, Serialize};
use tiller_protocol::{DecideProposal, Error, Result, ToolProposal};
use tiller_store::{Record, Records};

use crate::Service;

#[derive(Deserialize, Serialize)]
struct Proposal(ToolProposal);

impl Record for Proposal {
    const KIND: &str = "tool_proposal";
    const TOPIC: Option<tiller_protocol::Topic> = Some(tiller_protocol::Topic::Proposals);

    fn id(&self) -> String {
        format!("{} {}", self.0.tool.spec.name, self.0.workspace)
    }

    fn scope(&self) -> String {
        self.0.workspace.clone()
    }
}

impl Service {
    /// One that is known already stays as it is, accepted or not.
    pub(super) async fn propose(&self, proposal: ToolProposal) -> Result<()> {
        let proposal = Proposal(proposal);
        let save = move |records: &Records<'_>| match records.get::<Proposal>(proposal.id())? {
            Some(_) => Ok(()),
            None => records.put(&proposal),
        };
        self.store().transact(save).await
    }

    pub(crate) async fn proposals(&self, workspace: String) -> Result<Vec<ToolProposal>> {
        let all = self.store().view(move |records| records.within::<Proposal>(workspace)).await?;
        Ok(all.into_iter().map(|proposal| proposal.0).collect())
    }

    pub(crate) async fn decide_proposal(
        &self,
        DecideProposal { workspace, name, accept }: DecideProposal,
    ) -> Result<()> {
        let id = format!("{name} {}", self.project(workspace)?);
        let missing =
            move || Error::not_found(format!("No script is proposed as `{name}`. `tiller agent tools` lists them."));
        self.store()
            .transact(move |records| {
                let Proposal(proposal) = records.get(&id)?.ok_or_else(missing)?;
                if accept {
                    records.put(&Proposal(ToolProposal { accepted: true, ..proposal }))
                } else {
                    records.remove::<Proposal>(id)
                }
            })
            .await
    }
}

impl tiller_protocol::ProposalOperations for Service {
    async fn proposal_list(&self, input: tiller_protocol::WorkspaceRef) -> Result<Vec<ToolProposal>> {
        self.proposals(self.project(input.workspace)?).await
    }

    async fn proposal_decide(&self, input: DecideProposal) -> Result<()> {
        self.decide_proposal(input).await
    }
}
