//! Ends what a person allowed a connector or an external agent, once its name no longer means the same thing.
//!
//! Rules and settings refer to a name. Only those that allow are revoked; `ask` and `deny` stay with the name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tiller_connectors::mcp;
use tiller_protocol::{Decision, Result, Rule, RuleEffect, RuleKind, RuleScope, SetSetting, Text, Topic, text};
use tiller_store::{Record, Store};

#[derive(Clone, Copy)]
pub enum Grantee<'a> {
    Connector(&'a str),
    ExternalAgent(&'a str),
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
    const TOPIC: Option<Topic> = None;

    fn id(&self) -> String {
        self.prefix.clone()
    }
}

impl Grantee<'_> {
    /// How the names of its tools start.
    pub fn prefix(self) -> String {
        match self {
            Self::Connector(name) => mcp::prefix(name),
            Self::ExternalAgent(name) => format!("agent__{name}__"),
        }
    }

    /// `target` is what the name now runs or reaches in `workspace`. Gives a notice if anything was revoked.
    pub async fn revoke_if_replaced(self, store: &Store, workspace: &str, target: &str) -> Result<Option<Text>> {
        let prefix = self.prefix();
        let hash = blake3::hash(target.as_bytes()).to_string();
        let id = prefix.clone();
        let known = store.view(|records| records.get::<Targets>(id)).await?;
        let known = known.map(|targets| targets.by_workspace).unwrap_or_default();
        if known.get(workspace) == Some(&hash) {
            return Ok(None);
        }
        let is_replaced_here = known.contains_key(workspace);
        let is_new_everywhere = !known.is_empty() && !known.values().any(|known| *known == hash);
        let ends = |scope: &RuleScope| match scope {
            RuleScope::Everywhere => is_new_everywhere,
            RuleScope::Workspace { workspace: own } => is_replaced_here && own == workspace,
            RuleScope::Session { .. } => is_replaced_here,
        };
        let revoked = self.revoke(store, ends).await?;

        // Recorded last, so that a revocation which fails is tried again.
        let workspace = workspace.to_owned();
        store
            .transact(move |records| {
                let known = records.get::<Targets>(&prefix)?;
                let mut targets = known.unwrap_or(Targets { prefix, by_workspace: BTreeMap::new() });
                targets.by_workspace.insert(workspace, hash);
                records.put(&targets)
            })
            .await?;
        let (Self::Connector(name) | Self::ExternalAgent(name)) = self;
        Ok((!revoked.is_empty()).then(|| text!("connector-grants-revoked", name, revoked)))
    }

    pub async fn revoke_all(self, store: &Store) -> Result<()> {
        self.revoke(store, |_| true).await?;
        let id = self.prefix();
        store.transact(|records| records.remove::<Targets>(id)).await
    }

    /// Removes what allows its tools in the scopes that end, and gives those tools. Settings hold everywhere.
    async fn revoke(self, store: &Store, ends: impl Fn(&RuleScope) -> bool) -> Result<Vec<String>> {
        let prefix = self.prefix();
        let mut revoked = Vec::new();
        for Rule { id, effect, pattern, scope, .. } in store.rules().await? {
            let allows = effect == RuleEffect::Allow && pattern.kind == RuleKind::Tool;
            if allows && pattern.text.starts_with(&prefix) && ends(&scope) {
                store.remove_rule(id).await?;
                revoked.push(pattern.text);
            }
        }
        let settings = store.settings().get()?;
        if let Self::Connector(name) = self
            && let Some(own) = settings.connectors.get(name)
            && ends(&RuleScope::Everywhere)
        {
            for (tool, _) in own.tools.iter().filter(|(_, setting)| **setting == Decision::Allow) {
                let path = ["connectors", name, "tools", tool].map(String::from).into();
                store.set_setting(SetSetting { path, value: Value::Null }).await?;
                revoked.push(format!("{prefix}{tool}"));
            }
        }
        revoked.sort();
        revoked.dedup();
        Ok(revoked)
    }
}
