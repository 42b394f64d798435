//! What the gate answers.

use tiller_protocol::{CallId, Decider, Decision, Effect, Pattern, Rule, RuleEffect, Ruling, Text, text};

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub decision: Decision,
    pub by: Decider,
    pub reason: Text,
    /// Whether a command runs in the sandbox, if it runs.
    pub confined: bool,
    /// What the action can change, if it runs.
    pub effect: Effect,
    /// The rules that would let the action pass from now on.
    pub always: Vec<Pattern>,
    /// Once the person has allowed this, the session is not asked the like again.
    pub once_per_session: bool,
}

impl Verdict {
    pub fn new(decision: Decision, by: Decider, reason: Text) -> Self {
        Self {
            decision,
            by,
            reason,
            confined: false,
            effect: Effect::Outside,
            always: Vec::new(),
            once_per_session: false,
        }
    }

    /// The verdict as the log and the audit keep it.
    pub fn ruling(&self, call: &CallId, tool: &str, subject: String) -> Ruling {
        let Self { decision, by, reason, .. } = self;
        Ruling { call: call.clone(), tool: tool.into(), subject, decision: *decision, by: *by, reason: reason.clone() }
    }

    pub fn allowed_by_person(self) -> Self {
        Self { decision: Decision::Allow, by: Decider::Person, reason: text!("allowed-by-person"), ..self }
    }

    /// A refusal that no mode or rule lifts.
    pub fn guard(reason: Text) -> Self {
        Self::new(Decision::Deny, Decider::Guard, reason)
    }

    pub fn by_rule(rule: &Rule) -> Self {
        let pattern = &rule.pattern.text;
        match rule.effect {
            RuleEffect::Allow => Self::new(Decision::Allow, Decider::Rule, text!("gate-rule-allows", pattern)),
            RuleEffect::Deny => Self::new(Decision::Deny, Decider::Rule, text!("gate-rule-denies", pattern)),
        }
    }

    pub(super) fn by_mode(reason: Text) -> Self {
        Self::new(Decision::Allow, Decider::Mode, reason)
    }

    pub(super) fn by_full_mode() -> Self {
        Self::by_mode(text!("full-mode-runs-all"))
    }

    pub(super) fn by_rules_for_every_part() -> Self {
        Self::new(Decision::Allow, Decider::Rule, text!("allowed-by-rules"))
    }

    pub(super) fn ask(reason: Text, always: impl IntoIterator<Item = Pattern>) -> Self {
        Self { always: always.into_iter().collect(), ..Self::new(Decision::Ask, Decider::Mode, reason) }
    }

    /// `limit` says what plan mode does not do.
    pub(super) fn refuse_in_plan(limit: Text) -> Self {
        Self::new(Decision::Deny, Decider::Mode, Text::sentences([limit, text!("gate-plan-describe-instead")]))
    }
}
