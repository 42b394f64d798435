//! Asks a model for its next reply.

use reqwest::Method;
use tiller_protocol::{
    Effort, Error, Estimate, ModelChoice, ModelFacts, Protocol, Reply, Result, Settings, StopReason, Text, Usage, text,
};
use tokio::time::Instant;

use crate::{
    Conversation, Progress, Providers, Watcher,
    auth::Credential,
    dispatch::{Call, Timeouts},
    draft::Draft,
    encoding::Encoding,
    facts::cost,
    failure::{Failure, FailureKind},
    route::Route,
    shape::{Omissions, Shape, Stamp},
    size, stream, wire,
};

/// Providers count the limit against the window and the rate of tokens, used or not.
const GENEROUS_OUTPUT: u32 = 32_000;

/// The body of a past request.
pub struct Rebuilt {
    pub body: String,
    /// The body has the hash that was logged. A later version of Tiller may write a request differently.
    pub exact: bool,
}

impl Providers {
    /// Dropping the future ends the request. `ErrorCode::ContextFull` means "too long".
    pub async fn reply(
        &self,
        settings: &Settings,
        choice: &ModelChoice,
        conversation: &mut Conversation,
        watcher: &mut impl Watcher,
    ) -> Result<Reply> {
        let routes = self.keyed_routes(settings, choice).await?;
        let previous = conversation.last_origin().cloned();
        self.dispatch(settings, routes, previous, &mut ReplyCall { providers: self, conversation }, watcher).await
    }

    /// The request that `reply` answered, from the conversation as it stood just before.
    pub fn rebuild(&self, conversation: &Conversation, reply: &Reply) -> Result<Rebuilt> {
        let Stamp { shape, .. } = Stamp::of(reply).unwrap_or_default();
        let mut encoding = Encoding::new(conversation, &reply.origin, &shape);
        let body = encoding.body(conversation.messages(), self.store.blobs());
        Ok(Rebuilt {
            exact: reply.request == Some(body.hash),
            body: String::from_utf8(body.bytes.into()).map_err(Error::internal)?,
        })
    }
}

/// The effort that was said to the model in the request that `reply` answered.
pub fn effort_of(reply: &Reply) -> Option<Effort> {
    Some(Stamp::of(reply)?.shape.effort()?.1)
}

pub(crate) struct ReplyCall<'a> {
    pub providers: &'a Providers,
    pub conversation: &'a mut Conversation,
}

impl ReplyCall<'_> {
    fn shape(&self, Route { origin, quirks, facts, effort, target }: &Route) -> Shape {
        let mut omit = self.conversation.refused_by(origin);
        // Old images go in batches, so that most requests still extend the one before.
        let most = wire::of(origin.protocol).most_images();
        let excess = self.conversation.images().saturating_sub(most);
        omit.images = omit.images.max(excess.next_multiple_of(most / 2));
        omit.thinking |= facts.reasoning == Some(false);

        let chosen = target.own.models.get(&origin.model).and_then(|facts| facts.output_tokens);
        let limited = quirks.output_limit || matches!(origin.protocol, Protocol::Anthropic | Protocol::Bedrock);
        let known = facts.output_tokens.filter(|_| limited).map(|tokens| tokens.min(GENEROUS_OUTPUT));
        Shape {
            quirks: quirks.clone(),
            max_output: chosen.or(known),
            effort: self.conversation.effort.or(*effort).filter(|_| !omit.thinking),
            reasons: facts.reasoning == Some(true) && !omit.thinking,
            blind: facts.images == Some(false),
            omit,
        }
    }
}

impl Call for ReplyCall<'_> {
    type Output = Reply;

    async fn send(
        &mut self,
        route: &Route<'_>,
        credential: &Credential,
        timeouts: Timeouts,
        watcher: &mut impl Watcher,
    ) -> Result<Reply, Failure> {
        let Route { origin, target, quirks, facts, .. } = route;
        let wire = wire::of(origin.protocol);
        let shape = self.shape(route);
        let body = self.conversation.body(origin, &shape, self.providers.store.blobs());
        let path = wire.path(&origin.model);
        let request = self.providers.request(target, credential, Method::POST, &path, body.bytes.clone())?;

        let input_tokens = self.conversation.size().total();
        let mut output_quarters = 0;
        let mut report = |progress: Progress<'_>| {
            if let Progress::Text(piece) | Progress::Reasoning(piece) | Progress::Arguments(piece) = &progress {
                output_quarters += size::quarter_tokens(piece);
            }
            watcher.progress(progress);
            let output_tokens = u64::div_ceil(output_quarters, 4);
            watcher
                .progress(Progress::Spending { output_tokens, estimate: estimate(input_tokens, output_tokens, facts) });
        };
        let mut draft = Draft::new(&mut report);
        let start = Instant::now();
        let mut read = stream::read(request, wire, timeouts, &mut draft).await;
        let usage = draft.usage;
        let reported = draft.cost_usd.filter(|_| quirks.reports_cost);
        let cost_usd = reported.or_else(|| cost(facts, usage?));
        let has_begun = usage.is_some() || draft.growth > 0;
        let first_content = read.as_ref().ok().copied().flatten();
        let mut reply = Reply {
            origin: origin.clone(),
            stop: draft.stop.unwrap_or(StopReason::Finished),
            parts: draft.into_parts(self.conversation.tools()),
            usage,
            cost_usd,
            estimate: None,
            request: Some(body.hash),
            first_token_ms: first_content.map(|time| (time - start).as_millis() as u32),
            duration_ms: start.elapsed().as_millis() as u32,
            shape: Some(self.conversation.stamp(shape).into()),
        };
        reply.estimate = usage.is_none().then(|| estimate(input_tokens, size::of_reply(&reply), facts));
        if quirks.drops_overflow && read.is_ok() {
            let tokens = self.conversation.uncut_tokens().saturating_sub(size::most_excess(&body.bytes));
            read = self.providers.check_all_was_read(route, credential, tokens).await.and(read);
        }
        let Err(mut failure) = read else { return Ok(reply) };
        if has_begun {
            let parts = Vec::new();
            let stop = StopReason::Interrupted;
            watcher.wasted(Reply { parts, stop, shape: None, ..reply }).await;
        }
        if quirks.silent_overflow && failure.is_wordless {
            failure.kind = FailureKind::TooLong;
        }
        Err(failure)
    }

    fn adapt(&mut self, route: &Route, failure: &Failure) -> Option<Text> {
        let omit = self.shape(route).omit;
        let conversation = &self.conversation;
        let images = (Omissions { images: conversation.images(), ..omit }, text!("omitted-images"));
        let reasoning = (Omissions { reasoning: conversation.messages().len(), ..omit }, text!("omitted-reasoning"));
        let thinking = (Omissions { thinking: true, ..omit }, text!("omitted-reasoning-settings"));
        let remedies = match failure.kind {
            FailureKind::Image | FailureKind::TooLarge => vec![images],
            FailureKind::Reasoning => vec![reasoning, thinking],
            FailureKind::Effort => vec![thinking],
            _ => return None,
        };
        // A remedy that leaves the request as it was is none.
        let mut hash_without = |omit| {
            self.conversation.note_refused(&route.origin, omit);
            let shape = self.shape(route);
            self.conversation.body(&route.origin, &shape, self.providers.store.blobs()).hash
        };
        let refused = hash_without(omit);
        let remedy = remedies.into_iter().find(|(omit, _)| hash_without(*omit) != refused);
        self.conversation.note_refused(&route.origin, remedy.as_ref().map_or(omit, |(omit, _)| *omit));
        remedy.map(|(_, what)| what)
    }
}

fn estimate(input_tokens: u64, output_tokens: u64, facts: &ModelFacts) -> Estimate {
    let usd = cost(facts, Usage { input_tokens, output_tokens, ..Usage::default() });
    Estimate { tokens: input_tokens + output_tokens, usd }
}
