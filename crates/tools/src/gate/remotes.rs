//! What is done with the person's credentials: a fetch, a push, or a call of `gh` or `glab`.

use tiller_protocol::{Decider, Decision, Mode, Pattern, Remote, RemoteKind, Rule, RuleEffect, RuleKind, Text, text};
use tiller_sandbox::git::Destination;

use super::{Endpoint, Gate, Verdict, forge, syntax::ShellLine};

impl Gate<'_> {
    /// For what a running command asks of the broker.
    pub(super) fn remote(&self, remote: &Remote) -> Verdict {
        if let Some(denial) = self.remote_denial(remote, true) {
            return denial;
        }
        if self.mode == Mode::Plan {
            return Verdict::refuse_in_plan(text!("gate-plan-no-network"));
        }
        match remote.kind {
            RemoteKind::Forge => self.forge_call(&remote.target),
            RemoteKind::Fetch => match self.remote_rule(RuleEffect::Allow, remote) {
                Some(rule) => Verdict::by_rule(rule),
                None => Verdict::ask(describe(remote), [rule_for(remote)]),
            },
            // A rule says where a line's own `git push` may go. Nobody has read what a script or a hook pushes.
            RemoteKind::Push => Verdict::ask(describe(remote), None),
        }
    }

    /// Adds to the verdict on a line the places that its git commands reach.
    pub(super) fn with_remotes(
        &self,
        verdict: Verdict,
        run: &ShellLine,
        remotes: &[Remote],
        confined: bool,
    ) -> Verdict {
        if verdict.decision == Decision::Deny {
            return verdict;
        }
        if let Some(denial) = remotes.iter().find_map(|remote| self.remote_denial(remote, confined)) {
            return denial;
        }
        let is_brokered = confined && self.mode != Mode::Plan;
        let lacking: Vec<_> = remotes.iter().filter(|remote| is_brokered && self.must_ask(remote)).collect();
        let was_asking = verdict.decision == Decision::Ask;
        if lacking.is_empty() && !was_asking {
            return verdict;
        }

        let calls_forge = is_brokered && run.commands.iter().any(forge::needs_login);
        let mut sentences = Vec::from_iter(was_asking.then_some(verdict.reason));
        let more = remotes.iter().filter(|remote| !only_reads_disk(remote)).map(describe);
        for sentence in more.chain(calls_forge.then(forge::uses_login)) {
            if !sentences.contains(&sentence) {
                sentences.push(sentence);
            }
        }
        let mut always = verdict.always;
        if !was_asking || !always.is_empty() {
            always.extend(lacking.into_iter().map(rule_for));
            always.dedup();
        }
        Verdict::ask(Text::sentences(sentences), always)
    }

    /// A fetch from a web server that is open to commands is first tried with no login.
    fn must_ask(&self, remote: &Remote) -> bool {
        let is_web = matches!(Destination::parse(&remote.target), Some(Destination::Http(_)));
        let is_open = || self.host_verdict(remote).is_some_and(|verdict| verdict.decision == Decision::Allow);
        let needs_no_login = only_reads_disk(remote) || (remote.kind == RemoteKind::Fetch && is_web && is_open());
        !needs_no_login && self.remote_rule(RuleEffect::Allow, remote).is_none()
    }

    /// Host rules hold only in the sandbox.
    fn remote_denial(&self, remote: &Remote, confined: bool) -> Option<Verdict> {
        let is_denial =
            |verdict: &Verdict| confined && (verdict.decision, verdict.by) == (Decision::Deny, Decider::Rule);
        let by_rule = self.remote_rule(RuleEffect::Deny, remote).map(Verdict::by_rule);
        by_rule.or_else(|| self.host_verdict(remote).filter(is_denial))
    }

    fn host_verdict(&self, remote: &Remote) -> Option<Verdict> {
        let (host, port) = address_of(remote)?;
        Some(self.connect(&host, port, &Endpoint::Unknown))
    }

    fn remote_rule(&self, effect: RuleEffect, remote: &Remote) -> Option<&Rule> {
        let wanted = rule_for(remote).text;
        let covers = |text: &str| match text.strip_suffix('*') {
            // A server may take `..` in a path for the folder above.
            Some(start) => wanted.starts_with(start) && (effect == RuleEffect::Deny || !wanted.contains("..")),
            None => canonical(text).is_some_and(|text| same_repository(&text, &wanted)),
        };
        self.rules(effect, RuleKind::Remote).find(|rule| covers(&rule.pattern.text))
    }
}

/// The host and port of a fetch or a push.
pub fn address_of(remote: &Remote) -> Option<(String, u16)> {
    Destination::parse(&remote.target).filter(|_| remote.kind != RemoteKind::Forge)?.address()
}

/// Whether a rule's text is `fetch` or `push`, and a URL or the start of one with `*`.
pub(super) fn is_rule(text: &str) -> bool {
    let is_start = |start: &str| ["fetch ", "push "].iter().any(|verb| start.starts_with(verb)) && !start.contains('*');
    text.strip_suffix('*').map_or_else(|| !text.contains('*') && canonical(text).is_some(), is_start)
}

fn canonical(rule: &str) -> Option<String> {
    let (verb, url) = rule.split_once(' ').filter(|(verb, _)| matches!(*verb, "fetch" | "push"))?;
    let is_relative = |url: &Destination| matches!(url, Destination::Local(path) if path.is_relative());
    Some(format!("{verb} {}", Destination::parse(url.trim()).filter(|url| !is_relative(url))?))
}

/// Git and its servers take a name with or without `.git`.
fn same_repository(one: &str, other: &str) -> bool {
    let stem = |url: &str| url.trim_end_matches(".git").trim_end_matches('/').to_owned();
    stem(one) == stem(other)
}

fn rule_for(remote: &Remote) -> Pattern {
    Pattern { kind: RuleKind::Remote, text: remote.to_string() }
}

fn only_reads_disk(remote: &Remote) -> bool {
    remote.kind == RemoteKind::Fetch && address_of(remote).is_none()
}

fn describe(remote: &Remote) -> Text {
    let target = &remote.target;
    match remote.kind {
        RemoteKind::Push if address_of(remote).is_none() => text!("pushes-outside-workspace", target),
        RemoteKind::Push => text!("pushes-with-credentials", target),
        RemoteKind::Fetch => text!("fetches-with-credentials", target),
        RemoteKind::Forge => forge::uses_login(),
    }
}
