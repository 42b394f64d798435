//! Calls to another system's tools.

use tiller_protocol::{Decider, Decision, Effect, Mode, Pattern, RuleEffect, RuleKind, text};

use super::{Gate, Verdict};

impl Gate<'_> {
    pub(super) fn call(&self, tool: &str, only_reads: bool, setting: Option<Decision>) -> Verdict {
        let covers = |text: &str| text == tool || text.strip_suffix('*').is_some_and(|start| tool.starts_with(start));
        let rule = |effect| self.rules(effect, RuleKind::Tool).find(|rule| covers(&rule.pattern.text));
        let by_setting = |decision, setting| Verdict::new(decision, Decider::Rule, text!("gate-tool-setting", setting));
        let verdict = if let Some(rule) = rule(RuleEffect::Deny) {
            Verdict::by_rule(rule)
        } else if setting == Some(Decision::Deny) {
            by_setting(Decision::Deny, "deny")
        } else if self.mode == Mode::Plan && !only_reads {
            Verdict::refuse_in_plan(text!("gate-plan-no-calls"))
        } else if self.mode == Mode::Full {
            Verdict::by_full_mode()
        } else if setting == Some(Decision::Ask) {
            by_setting(Decision::Ask, "ask")
        } else if only_reads {
            Verdict::by_mode(text!("tool-only-reads"))
        } else if setting == Some(Decision::Allow) {
            by_setting(Decision::Allow, "allow")
        } else if let Some(rule) = rule(RuleEffect::Allow) {
            Verdict::by_rule(rule)
        } else {
            Verdict::ask(text!("tool-may-change-system"), Some(Pattern { kind: RuleKind::Tool, text: tool.into() }))
        };
        Verdict { effect: if only_reads { Effect::None } else { Effect::Outside }, ..verdict }
    }
}
