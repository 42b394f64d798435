use tiller_protocol::{
    AuditEntry, AuditQuery, Error, Nothing, Result, Rule, RuleOperations, RuleRef, RuleScope, SaveRule,
};

use crate::Service;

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
        self.store().save_rule(rule).await
    }

    async fn rule_remove(&self, RuleRef { rule }: RuleRef) -> Result<()> {
        self.store().remove_rule(rule).await
    }

    async fn audit_list(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.store().audit(query).await
    }
}
