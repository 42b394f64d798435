//! One request to the model, and its reply.

use std::time::Instant;

use tiller_protocol::{
    Budgets, ErrorCode, Estimate, EventBody, ModelChoice, NoticeKind, Origin, Reply, ReplyPart, Result, Seq, SessionId,
    StopReason,
};
use tiller_providers::{Progress, Watcher, session_model};
use tokio::sync::mpsc;

use super::{Flow, Halt, Turn, summary::STILL_TOO_LONG};
use crate::{Engine, SessionRuntime, budget::TurnBudget};

/// A smaller window cannot hold the instructions, the tools and one long result.
const CRAMPED: u32 = 10_000;
/// The share of the window at which the conversation is compacted unasked.
const NEARLY_FULL: f64 = 0.85;
/// The share of the conversation that such a compaction must free to be worth its price.
const LEAST_GAIN: f64 = 0.15;
/// What stays word for word at the first "too long", and at the second.
const KEPT_SHARES: [f64; 2] = [0.2, 0.0];

impl Turn {
    pub(super) async fn ask_model(&mut self) -> Flow {
        self.warm_up();
        self.goal_limit.adjust(self.journal.state.goal_state.open().map(|goal| goal.budget).unwrap_or_default());
        for hook in self.setup.hooks.clone() {
            let bodies = hook.before_request(&self.journal.state).await;
            self.append(bodies).await?;
        }
        if let Some(reply) = self.setup.hooks.iter().find_map(|hook| hook.reply_instead(&self.journal.state)) {
            let seen = self.journal.session.last_seq;
            self.budget.limits.check()?;
            self.budget.count_step();
            return Ok(self.append(vec![EventBody::ModelReplied { reply: reply?, seen }]).await?);
        }
        if let Some(window) = self.engine.providers.window(&self.around.settings, &self.model()) {
            self.make_room(window).await?;
        }
        let mut shares = KEPT_SHARES.into_iter();
        loop {
            match self.request().await {
                Err(Halt::Failed(mut error)) if error.code == ErrorCode::ContextFull => match shares.next() {
                    Some(share) => self.summarize(share).await?,
                    None => {
                        error.message = format!("{STILL_TOO_LONG} {error}").into();
                        return Err(error.into());
                    }
                },
                other => return other,
            }
        }
    }

    pub(super) fn model(&self) -> ModelChoice {
        session_model(&self.around.settings, &self.journal.session)
    }

    async fn make_room(&mut self, window: u32) -> Flow {
        if window < CRAMPED {
            let text = format!(
                "The model's window is only {window} tokens, so it will soon forget what it read. Raise it on its \
                 server, in Ollama with OLLAMA_CONTEXT_LENGTH, or choose another model."
            );
            self.mention(NoticeKind::Limit, text).await?;
        }
        if self.is_due_for_a_summary(window) {
            self.summarize(KEPT_SHARES[0]).await?;
        }
        Ok(())
    }

    fn is_due_for_a_summary(&self, window: u32) -> bool {
        let size = self.journal.state.conversation.size();
        let (total, said) = (size.total() as f64, (size.messages + size.results) as f64);
        // No summary shrinks the instructions, the tools or the person's requests.
        total > f64::from(window) * NEARLY_FULL
            && said * self.journal.state.compactable(KEPT_SHARES[0]) > total * LEAST_GAIN
    }

    async fn request(&mut self) -> Flow {
        let model = self.model();
        let (session, state) = (&self.journal.session, &mut self.journal.state);
        let (settings, seen, start) = (self.around.settings.clone(), session.last_seq, Instant::now());
        state.take_asides(seen);
        let (notices, mut noticed) = mpsc::unbounded_channel();
        let mut watcher = Relay {
            runtime: &self.runtime,
            budget: &mut self.budget,
            budgets: &settings.budgets,
            seen,
            notices,
            origin: None,
        };
        let asking = async {
            let reply = self.engine.providers.reply(&settings, &model, &mut state.conversation, &mut watcher);
            let reply = self.stop.run_until_cancelled(reply).await;
            let Relay { origin, notices, .. } = watcher;
            drop(notices);
            (reply, origin)
        };
        let ((reply, origin), ()) = tokio::join!(asking, log_each(&self.engine, &session.id, &mut noticed));

        let Some(reply) = reply else {
            let text = self.runtime.draft.borrow().text.clone();
            let tokens = self.journal.state.conversation.size().total();
            let origin = origin.filter(|_| !text.is_empty());
            let reply = origin.map(|origin| interrupted(origin, text, start, tokens));
            self.append(Vec::from_iter(reply.map(|reply| EventBody::ModelReplied { reply, seen }))).await?;
            return Err(Halt::Stopped);
        };
        self.record(reply?, seen).await
    }

    async fn record(&mut self, reply: Reply, seen: Seq) -> Flow {
        self.budget.count_step();
        self.budget.pay(&reply);
        let is_unpriced = self.budget.misses_price(&self.around.settings.budgets, &reply);
        let unpriced = is_unpriced.then(|| {
            format!(
                "The cost of {} is unknown, so no budget in money can stop it. Set its price, or a budget in tokens.",
                reply.origin
            )
        });
        let cut_short = match reply.stop {
            StopReason::Length if reply.calls().next().is_none() => {
                Some("The model's output limit cut this reply. Ask it to go on.")
            }
            StopReason::Refused => Some("The provider declined to go on with this reply."),
            _ => None,
        };
        let mut bodies = vec![EventBody::ModelReplied { reply, seen }];
        bodies.extend(cut_short.map(|why| EventBody::notice(NoticeKind::Limit, why)));
        self.append(bodies).await?;
        if let Some(unpriced) = unpriced {
            self.mention(NoticeKind::Limit, unpriced).await?;
        }
        Ok(())
    }
}

/// A retry is shown while it waits, not after.
async fn log_each(engine: &Engine, session: &SessionId, notices: &mut mpsc::UnboundedReceiver<EventBody>) {
    while let Some(notice) = notices.recv().await {
        engine.log(session, vec![notice]).await.ok();
    }
}

/// What the person had read when they stopped it.
fn interrupted(origin: Origin, text: String, start: Instant, tokens: u64) -> Reply {
    Reply {
        origin,
        parts: vec![ReplyPart::Text { text, opaque: None }],
        stop: StopReason::Interrupted,
        usage: None,
        request: None,
        first_token_ms: None,
        duration_ms: start.elapsed().as_millis() as u32,
        cost_usd: None,
        estimate: Some(Estimate { tokens, usd: None }),
        shape: None,
    }
}

/// Passes a reply on to whoever watches, as it streams.
struct Relay<'a> {
    runtime: &'a SessionRuntime,
    budget: &'a mut TurnBudget,
    budgets: &'a Budgets,
    seen: Seq,
    notices: mpsc::UnboundedSender<EventBody>,
    origin: Option<Origin>,
}

impl Watcher for Relay<'_> {
    fn progress(&mut self, progress: Progress<'_>) {
        let (kind, reason) = match progress {
            Progress::Text(text) => return self.runtime.draft.send_modify(|draft| draft.text += text),
            Progress::Reasoning(text) => {
                return self.runtime.draft.send_modify(|draft| draft.reasoning += text);
            }
            Progress::Attempt(origin) => {
                self.origin = Some(origin.clone());
                return self.runtime.restart_draft(self.seen, None);
            }
            Progress::Retry { reason } => (NoticeKind::Retry, reason),
            Progress::Switch { reason } => (NoticeKind::Switch, reason),
        };
        self.notices.send(EventBody::notice(kind, reason)).ok();
    }

    async fn admit(&mut self, origin: &Origin) -> Result<()> {
        self.budget.admit(self.budgets, origin).await
    }

    async fn wasted(&mut self, reply: Reply) {
        self.budget.write_off(reply).await;
    }
}
