//! Ends what a person allowed a connector or an external agent, once its name no longer means the same thing.
//!
//! Rules and settings refer to a name. Only those that allow are revoked; `ask` and `deny` stay with the name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tiller_connectors::mcp;
use tiller_protocol::{Decision, Result, Rule, RuleEffect, RuleKind, RuleScope, SetSetting};
use tiller_store::Record;

use super::definitions::Server;
use crate::Service;

#[derive(Clone, Copy)]
pub(super) enum Grantee<'a> {
    Connector(&'a str),
    ExternalAgent(&'a str),
}

impl Grantee<'_> {
    /// How the names of its tools start.
    pub fn prefix(self) -> String {
        match self {
            Self::Connector(name) => mcp::prefix(name),
            Self::ExternalAgent(name) => format!("agent__{name}__"),
        }
    }
}

/// What one name has last meant in each workspace.
#[derive(Serialize, Deserialize)]
struct Targets {
    prefix: String,
    /// Hashes, since a command or an address may hold a key.
    by_workspace: BTreeMap<String, String>,
}

impl Record for Targets {
    const KIND: &str = "grantee_targets";
    const TOPIC: Option<tiller_protocol::Topic> = None;

    fn id(&self) -> String {
        self.prefix.clone()
    }
}

impl Service {
    /// Gives a notice for each server that lost something.
    pub(super) async fn revoke_from_replaced(&self, workspace: &str, servers: &[Server]) -> Result<Vec<String>> {
        let mut notices = Vec::new();
        for Server { name, entry, .. } in servers {
            notices.extend(self.revoke_if_replaced(Grantee::Connector(name), workspace, &entry.target()).await?);
        }
        Ok(notices)
    }

    /// `target` is what the name now runs or reaches in `workspace`. Gives a notice if anything was revoked.
    pub(super) async fn revoke_if_replaced(
        &self,
        grantee: Grantee<'_>,
        workspace: &str,
        target: &str,
    ) -> Result<Option<String>> {
        let (prefix, hash) = (grantee.prefix(), blake3::hash(target.as_bytes()).to_string());
        let id = prefix.clone();
        let known = self.store().view(|records| records.get::<Targets>(id)).await?;
        let known = known.map(|it| it.by_workspace).unwrap_or_default();
        if known.get(workspace) == Some(&hash) {
            return Ok(None);
        }
        let is_replaced_here = known.contains_key(workspace);
        let is_stranger = !known.is_empty() && !known.values().any(|known| *known == hash);
        let ends = |scope: &RuleScope| match scope {
            RuleScope::Everywhere => is_stranger,
            RuleScope::Workspace { workspace: own } => is_replaced_here && own == workspace,
            RuleScope::Session { .. } => is_replaced_here,
        };
        let revoked = self.revoke(grantee, ends).await?.join(", ");

        // Recorded last, so that a revocation which fails is tried again.
        let workspace = workspace.to_owned();
        self.store()
            .transact(move |records| {
                let known = records.get::<Targets>(&prefix)?;
                let mut targets = known.unwrap_or(Targets { prefix, by_workspace: BTreeMap::new() });
                targets.by_workspace.insert(workspace, hash);
                records.put(&targets)
            })
            .await?;
        let (Grantee::Connector(name) | Grantee::ExternalAgent(name)) = grantee;
        Ok((!revoked.is_empty()).then(|| {
            format!("`{name}` now runs or reaches something else, so these are no longer allowed: {revoked}.")
        }))
    }

    pub(super) async fn revoke_all(&self, grantee: Grantee<'_>) -> Result<()> {
        self.revoke(grantee, |_| true).await?;
        let id = grantee.prefix();
        self.store().transact(|records| records.remove::<Targets>(id)).await
    }

    /// Removes what allows its tools in the scopes that end, and gives those tools. Settings hold everywhere.
    async fn revoke(&self, grantee: Grantee<'_>, ends: impl Fn(&RuleScope) -> bool) -> Result<Vec<String>> {
        let (prefix, mut revoked) = (grantee.prefix(), Vec::new());
        for Rule { id, effect, pattern, scope, .. } in self.store().rules().await? {
            let allows = effect == RuleEffect::Allow && pattern.kind == RuleKind::Tool;
            if allows && pattern.text.starts_with(&prefix) && ends(&scope) {
                self.store().remove_rule(id).await?;
                revoked.push(pattern.text);
            }
        }
        let settings = self.settings()?;
        if let Grantee::Connector(name) = grantee
            && let Some(own) = settings.connectors.get(name)
            && ends(&RuleScope::Everywhere)
        {
            for (tool, _) in own.tools.iter().filter(|(_, setting)| **setting == Decision::Allow) {
                let path = ["connectors", name, "tools", tool].map(String::from).into();
                self.store().set_setting(SetSetting { path, value: Value::Null }).await?;
                revoked.push(format!("{prefix}{tool}"));
            }
        }
        revoked.sort();
        revoked.dedup();
        Ok(revoked)
    }
}
