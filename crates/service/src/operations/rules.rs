use std::path::Path;

use tiller_protocol::{
    AuditEntry, AuditQuery, Error, Nothing, Result, Rule, RuleKind, RuleOperations, RuleRef, RuleScope, SaveRule,
};

use crate::{Service, workspace_path};

impl RuleOperations for Service {
    async fn rule_list(&self, _: Nothing) -> Result<Vec<Rule>> {
        self.store().rules().await
    }

    async fn rule_save(&self, mut rule: SaveRule) -> Result<Rule> {
        rule.pattern.text = rule.pattern.text.trim().into();
        tiller_tools::gate::check_pattern(rule.effect, &rule.pattern).map_err(Error::bad_input)?;
        match &mut rule.scope {
            RuleScope::Everywhere => {}
            RuleScope::Workspace { workspace } => *workspace = self.project(&workspace)?,
            RuleScope::Session { session } => drop(self.store().session(session).await?),
        }
        if rule.pattern.kind == RuleKind::Reveal && names_folder(&rule) {
            return Err(Error::bad_input(format!(
                "`{}` is a folder. A rule reveals one file, so name that.",
                rule.pattern.text
            )));
        }
        self.store().save_rule(rule).await
    }

    async fn rule_remove(&self, RuleRef { rule }: RuleRef) -> Result<()> {
        self.store().remove_rule(rule).await
    }

    async fn audit_list(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.store().audit(query).await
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
