//! The rules that a person saved.

use rusqlite::Connection;
use tiller_protocol::{
    Error, Pattern, Purpose, Result, Rule, RuleEffect, RuleId, RuleKind, RuleScope, SaveRule, Session, Time, Topic,
    text,
};

use crate::{
    Store,
    database::{json, rows},
    error::StoreResult,
    transaction::{Durability, Transaction},
};

impl Store {
    /// Oldest first. A rule that cannot be read is an error, since it may be one that denies.
    pub async fn rules(&self) -> Result<Vec<Rule>> {
        self.read(all).await
    }

    pub async fn rules_for(&self, session: &Session) -> Result<Vec<Rule>> {
        let mut rules = self.rules().await?;
        rules.retain(|rule| match &rule.scope {
            RuleScope::Everywhere => true,
            RuleScope::Workspace { workspace } => *workspace == session.workspace,
            RuleScope::Session { session: id } => *id == session.id || id == session.root(),
        });
        // Only a definition that the person granted runs as a bot, so its hosts need no asking.
        let root = if session.root() == &session.id { session.clone() } else { self.session(session.root()).await? };
        if matches!(root.purpose, Purpose::Bot { .. } | Purpose::Member { .. }) {
            rules.extend(root.rights.hosts.into_iter().flatten().map(|text| Rule {
                id: RuleId::random(),
                effect: RuleEffect::Allow,
                pattern: Pattern { kind: RuleKind::Host, text },
                scope: RuleScope::Session { session: root.id.clone() },
                created: root.created,
            }));
        }
        Ok(rules)
    }

    pub async fn save_rule(&self, rule: SaveRule) -> Result<Rule> {
        self.write(Durability::PowerLoss, |db| save(db, rule)).await
    }

    pub async fn remove_rule(&self, id: RuleId) -> Result<()> {
        self.write(Durability::PowerLoss, move |db| remove(db, &id)).await
    }
}

fn all(db: &Connection) -> StoreResult<Vec<Rule>> {
    let mut rules: Vec<Rule> = rows(db, "SELECT data FROM rules", [], |row| json(row, 0))?;
    rules.sort_by_key(|rule| rule.created);
    Ok(rules)
}

pub(crate) fn save(db: &Transaction<'_>, SaveRule { id, effect, pattern, scope }: SaveRule) -> StoreResult<Rule> {
    if let Some(replaced) = &id {
        remove(db, replaced)?;
    }
    let is_twin = |rule: &Rule| rule.effect == effect && rule.pattern == pattern && rule.scope == scope;
    if let Some(twin) = all(db)?.into_iter().find(is_twin) {
        return Ok(twin);
    }
    let rule = Rule { id: id.unwrap_or_else(RuleId::random), effect, pattern, scope, created: Time::now() };
    db.change(Topic::Rules, "INSERT INTO rules VALUES (?, ?)", [rule.id.as_str(), &serde_json::to_string(&rule)?])?;
    Ok(rule)
}

fn remove(db: &Transaction<'_>, id: &RuleId) -> StoreResult<()> {
    match db.change(Topic::Rules, "DELETE FROM rules WHERE id = ?", [id.as_str()])? {
        0 => Err(Error::not_found(text!("no-such-rule", id)).into()),
        _ => Ok(()),
    }
}
