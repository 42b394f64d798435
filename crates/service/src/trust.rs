//! What trusting a workspace would load, and giving or taking back that trust.

use tiller_io::blocking;
use tiller_protocol::{Loadable, LoadableKind, Result, TrustOperations, TrustWorkspace, Workspace, WorkspaceRef};
use tiller_sessions::agents;

use crate::Service;

/// Beside its knowledge, all by which a folder could steer an agent or start a program.
const LOADABLE: &[(LoadableKind, &[&str])] = &[
    (LoadableKind::Skills, &[".agents/skills"]),
    (LoadableKind::Agents, agents::FOLDERS),
    (LoadableKind::Servers, &[".mcp.json"]),
    (LoadableKind::Hooks, &[".agents/hooks.json", tiller_git::SETUP_SCRIPT]),
];

impl TrustOperations for Service {
    async fn workspace_inspect(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Loadable>> {
        let folder = self.project(workspace)?;
        let place = self.library_place(&folder, true).await?;
        let found =
            LOADABLE.iter().flat_map(|&(kind, paths)| place.find(paths).map(move |path| Loadable { kind, path }));
        let others: Vec<_> = found.collect();
        let mut present = blocking(move || {
            let nested = tiller_knowledge::instructions::nested(&place).into_iter();
            let nested = nested.map(|path| Loadable { kind: LoadableKind::Instructions, path });
            Ok(crate::knowledge::loadable(&place).into_iter().chain(nested).collect::<Vec<_>>())
        })
        .await?;
        present.extend(others);
        present.extend(self.loadable_connectors(&folder));
        Ok(present)
    }

    async fn workspace_trust(&self, TrustWorkspace { workspace, trusted }: TrustWorkspace) -> Result<Workspace> {
        let path = self.project(workspace)?;
        self.pin_connectors(&path, trusted).await?;
        self.store().trust_workspace(&path, trusted).await?;
        self.store().workspace(&path).await
    }
}
