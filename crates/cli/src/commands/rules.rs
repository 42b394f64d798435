use clap::{Args, Subcommand};
use tiller_protocol::{
    AuditEntry, AuditQuery, Decision, Nothing, Pattern, Result, Rule, RuleEffect, RuleId, RuleKind, RuleOperations,
    RuleRef, RuleScope, SaveRule, SessionId, TrustOperations, TrustWorkspace, WorkspaceRef,
};

use crate::{
    Exit,
    context::{Flags, named},
    output::{name, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List, add and revoke the rules that allow or deny
    #[command(subcommand)]
    Rule(RuleCommand),
    /// Let the workspace's own instructions load from now on
    Trust {
        /// Stop trusting it
        #[arg(long)]
        revoke: bool,
    },
    /// List the gate's decisions, oldest first
    Audit {
        #[arg(long)]
        session: Option<SessionId>,
        /// allow, ask or deny
        #[arg(long, value_parser = named::<Decision>)]
        decision: Option<Decision>,
        /// Text to find in the tool, subject or reason
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        /// Only the newest N
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
}

#[derive(Subcommand)]
pub enum RuleCommand {
    /// List the saved rules
    List,
    /// Let something run without asking
    Allow(NewRule),
    /// Refuse something in every mode
    Deny(NewRule),
    /// Revoke a rule
    Remove { rule: RuleId },
}

#[derive(Args)]
pub struct NewRule {
    /// command, unconfined, host, port, remote, write, unsaved for changes that no rewind takes back, or reveal for a file's secrets
    #[arg(value_parser = named::<RuleKind>)]
    kind: RuleKind,
    /// Such as 'cargo test *', '*.example.com', 5432 or a path
    pattern: String,
    /// For all workspaces, not only this one
    #[arg(long)]
    everywhere: bool,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let save = async |effect, NewRule { kind, pattern: text, everywhere }| {
            let scope =
                if everywhere { RuleScope::Everywhere } else { RuleScope::Workspace { workspace: flags.workspace()? } };
            let rule = service.rule_save(SaveRule { id: None, effect, pattern: Pattern { kind, text }, scope }).await?;
            flags.show(rule, |rule| rules(std::slice::from_ref(rule)))
        };
        match self {
            Self::Rule(RuleCommand::List) => flags.show(service.rule_list(Nothing {}).await?, |listed| rules(listed)),
            Self::Rule(RuleCommand::Allow(rule)) => save(RuleEffect::Allow, rule).await,
            Self::Rule(RuleCommand::Deny(rule)) => save(RuleEffect::Deny, rule).await,
            Self::Rule(RuleCommand::Remove { rule }) => {
                flags.show(service.rule_remove(RuleRef { rule }).await?, |()| "Revoked.".into())
            }
            Self::Trust { revoke } => {
                let workspace = flags.workspace()?;
                let loaded = service.workspace_inspect(WorkspaceRef { workspace: workspace.clone() }).await?;
                let loaded: String =
                    loaded.iter().map(|loadable| format!("\n  {}: {}", name(&loadable.kind), loadable.path)).collect();
                flags.show(
                    service.workspace_trust(TrustWorkspace { workspace, trusted: !revoke }).await?,
                    |workspace| match revoke {
                        true => format!("{} is not trusted.", workspace.path),
                        false => format!("{} is trusted.{loaded}", workspace.path),
                    },
                )
            }
            Self::Audit { session, decision, search: text, limit } => {
                let query =
                    AuditQuery { workspace: flags.named_workspace()?, session, decision, text, before: None, limit };
                let mut entries = service.audit_list(query).await?;
                entries.reverse();
                flags.show(entries, |entries| audit(entries))
            }
        }
    }
}

fn rules(rules: &[Rule]) -> String {
    let row = |Rule { id, effect, pattern, scope, .. }: &Rule| {
        let scope = match scope {
            RuleScope::Everywhere => "everywhere".into(),
            RuleScope::Workspace { workspace } => workspace.clone(),
            RuleScope::Session { session } => session.to_string(),
        };
        [id.to_string(), name(effect), name(&pattern.kind), pattern.text.clone(), scope]
    };
    table(["rule", "effect", "kind", "pattern", "where"], rules.iter().map(row), "No rules.")
}

fn audit(entries: &[AuditEntry]) -> String {
    let row = |AuditEntry { time, session, ruling, .. }: &AuditEntry| {
        [
            format!("{:.0}", time.0),
            session.as_ref().map_or("-".into(), ToString::to_string),
            name(&ruling.decision),
            name(&ruling.by),
            ruling.tool.clone(),
            ruling.subject.clone(),
            ruling.reason.to_string(),
        ]
    };
    table(
        ["time", "session", "decision", "by", "tool", "subject", "reason"],
        entries.iter().map(row),
        "No decisions yet.",
    )
}
