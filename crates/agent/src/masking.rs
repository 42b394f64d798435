//! Keeps the secrets of a person's files out of the log, and so from every model, and out of exports.

use std::{path::Path, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value;
use tiller_protocol::{
    Detail, Error, Event, EventBody, Part, ReplyPart, Result, Rule, RuleEffect, RuleKind, Session, SessionId,
    ToolResult,
};
use tiller_sandbox::{Policy, Zone};
use tiller_secrets::Masker;
use tiller_tools::{SecretFiles, read_secret_file};

use crate::Engine;

impl Engine {
    /// For text that belongs to no session, or leaves it. No rule reveals anything to it.
    pub fn masker(&self) -> Masker {
        Masker::new(self.secrets.clone())
    }

    /// Leaves unmasked the secrets of the files that the person's rules reveal to this session.
    pub async fn masker_for(&self, session: &SessionId) -> Result<Masker> {
        let is_reveal = |rule: &Rule| rule.pattern.kind == RuleKind::Reveal;
        let mut masker = self.masker();
        if !self.store.rules().await?.iter().any(is_reveal) {
            return Ok(masker);
        }
        let session = self.store.session(session).await?;
        let (policy, rules) = (self.reading_policy(&session), self.store.rules_for(&session).await?);
        let named = |effect| {
            let rules = rules.iter().filter(move |rule| is_reveal(rule) && rule.effect == effect);
            // Not through a link: an agent could put one in the revealed file's place.
            rules.map(|rule| policy.access_entry(&rule.pattern.text))
        };
        for file in named(RuleEffect::Allow).filter(|file| file.zone != Zone::Secret) {
            let is_denied = named(RuleEffect::Deny).any(|denied| denied.path == file.path);
            if let Some(text) = read_secret_file(&file.path).filter(|_| !is_denied) {
                masker.reveal(&file.path, &text);
            }
        }
        Ok(masker)
    }

    /// A session's events for an export. They may be from before Tiller masked anything, hold what a rule
    /// revealed, or be the model's own words, so every text in them is masked.
    pub async fn masked_for_export(&self, session: &Session, events: Vec<Event>) -> Result<Vec<Event>> {
        let masker = self.masker();
        events.iter().for_each(|event| learn_from_past(&masker, &event.body));
        let inputs = events.iter().filter_map(|event| match &event.body {
            EventBody::ToolStarted { input, .. } => Some(input.clone()),
            _ => None,
        });
        self.learn_secret_files(session, inputs.collect()).await?;
        let mask = move |event: Event| {
            let mut body = serde_json::to_value(&event.body)?;
            masker.mask_json(&mut body);
            Ok(Event { body: serde_json::from_value(body)?, ..event })
        };
        let masked = tokio::task::spawn_blocking(|| events.into_iter().map(mask).collect::<serde_json::Result<_>>());
        masked.await.map_err(Error::internal)?.map_err(Error::internal)
    }

    /// Outside a turn, learns the secrets of a session's files, and of those near what these calls named.
    pub(crate) async fn learn_secret_files(&self, session: &Session, inputs: Vec<Value>) -> Result<()> {
        let policy = Arc::new(self.reading_policy(session));
        SecretSearch::default().near_calls(policy, self.masker(), inputs).await
    }

    /// Settings that are broken halfway through an edit must not keep anything from being logged.
    fn reading_policy(&self, session: &Session) -> Policy {
        self.policy_for(&self.store.settings().get().unwrap_or_default(), session)
    }
}

/// A turn's search for secret files, which remembers where it has been.
#[derive(Default)]
pub(crate) struct SecretSearch(Arc<Mutex<SecretFiles>>);

impl SecretSearch {
    /// Quick enough for the start of a turn, where the first request waits for it.
    pub fn at_top(&self, policy: &Policy, masker: &Masker) {
        let mut files = self.0.lock();
        files.search_top(policy);
        files.learn(policy, masker);
    }

    /// Covers the whole workspace, and the places that the `inputs` of calls name.
    pub async fn near_calls(&self, policy: Arc<Policy>, masker: Masker, inputs: Vec<Value>) -> Result<()> {
        let files = self.0.clone();
        let search = move || {
            let mut files = files.lock();
            files.search_workspace(&policy);
            files.search_top(&policy);
            inputs.iter().for_each(|input| files.search_named(&policy, input));
            files.learn(&policy, &masker);
        };
        tokio::task::spawn_blocking(search).await.map_err(Error::internal)
    }
}

/// Masks the text that came from outside. What is to be run, such as a call's arguments or a goal's checks,
/// must stay as it is; a model cannot have put a secret there that it was never shown.
pub(crate) fn mask_event(masker: &Masker, body: &mut EventBody) {
    let mask = |text: &mut String| masker.mask_in_place(text);
    match body {
        EventBody::MessageQueued { parts, .. } | EventBody::UserMessage { parts, .. } => {
            for part in parts {
                if let Part::Text { text } | Part::Paste { text } | Part::File { text, .. } = part {
                    masker.learn_message(text);
                    mask(text);
                }
            }
        }
        EventBody::ContextSet { instructions: text, .. }
        | EventBody::Reminder { text }
        | EventBody::KnowledgeGiven { text, .. }
        | EventBody::Notice { text, .. }
        | EventBody::Compacted { summary: text, .. }
        | EventBody::ToolFinished(ToolResult { output: text, .. })
        | EventBody::Progressed { text, .. }
        | EventBody::Backgrounded { text, .. }
        | EventBody::SentBack { text, .. } => mask(text),
        EventBody::SessionUpdated(changes) => changes.title.iter_mut().for_each(mask),
        EventBody::Assigned { agent, .. } => mask(&mut agent.instructions),
        EventBody::GoalSet { goal: Some(goal) } => {
            mask(&mut goal.objective);
            goal.criteria.iter_mut().chain(&mut goal.constraints).for_each(mask);
        }
        EventBody::TurnFinished { error: Some(error), .. } => mask(&mut error.message),
        // Another vendor's agent reads files by itself, and may quote them.
        EventBody::ModelReplied { reply, .. } | EventBody::ModelConsulted { reply, .. } => {
            for part in &mut reply.parts {
                if let ReplyPart::Text { text, .. } = part {
                    *text = masker.mask_known(text).into_owned();
                }
            }
        }
        _ => {}
    }
}

/// An event may hold a secret file that has changed or gone since.
fn learn_from_past(masker: &Masker, body: &EventBody) {
    match body {
        EventBody::ToolFinished(ToolResult { detail: Some(Detail::Read { path, .. }), output, .. }) => {
            masker.learn_file(Path::new(path), output);
        }
        EventBody::ToolFinished(ToolResult { detail: Some(Detail::Wrote { path, diff, .. }), .. }) => {
            let lines: Vec<_> = diff.hunks.iter().flat_map(|hunk| &hunk.lines).map(|line| &*line.text).collect();
            masker.learn_file(Path::new(path), &lines.join("\n"));
        }
        EventBody::MessageQueued { parts, .. } | EventBody::UserMessage { parts, .. } => {
            for part in parts {
                if let Part::File { path, text } = part {
                    masker.learn_file(Path::new(path), text);
                }
            }
        }
        _ => {}
    }
}
