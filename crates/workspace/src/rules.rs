//! The saved rules of the gate, and the record of its decisions.

use std::path::Path;

use tiller_protocol::{
    AuditEntry, AuditQuery, Error, Nothing, Result, Rule, RuleKind, RuleOperations, RuleRef, RuleScope, SaveRule, text,
};

use crate::{Workspaces, workspace_path};

pub struct Rules {
    pub workspaces: Workspaces,
}

impl RuleOperations for Rules {
    async fn rule_list(&self, _: Nothing) -> Result<Vec<Rule>> {
        self.workspaces.engine.store.rules().await
    }

    async fn rule_save(&self, mut rule: SaveRule) -> Result<Rule> {
        rule.pattern.text = rule.pattern.text.trim().into();
        tiller_tools::gate::check_pattern(rule.effect, &rule.pattern).map_err(Error::bad_input)?;
        match &mut rule.scope {
            RuleScope::Everywhere => {}
            RuleScope::Workspace { workspace } => *workspace = self.workspaces.project(&workspace)?,
            RuleScope::Session { session } => {
                self.workspaces.engine.store.session(session).await?;
            }
        }
        if rule.pattern.kind == RuleKind::Reveal && names_folder(&rule) {
            return Err(Error::bad_input(text!("reveal-needs-file", text = rule.pattern.text)));
        }
        self.workspaces.engine.store.save_rule(rule).await
    }

    async fn rule_remove(&self, RuleRef { rule }: RuleRef) -> Result<()> {
        self.workspaces.engine.store.remove_rule(rule).await
    }

    async fn audit_list(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.workspaces.engine.store.audit(query).await
    }
}

fn names_folder(SaveRule { pattern, scope, .. }: &SaveRule) -> bool {
    let path = Path::new(&pattern.text);
    match scope {
        _ if path.is_absolute() || path.starts_with("~") => workspace_path(path).is_ok(),
        RuleScope::Workspace { workspace } => Path::new(workspace).join(path).is_dir(),
        RuleScope::Everywhere | RuleScope::Session { .. } => false,
    }
}
