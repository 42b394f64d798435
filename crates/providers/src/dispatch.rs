//! The one path for every model call: limits, retries, and the move to the next route.

use std::{collections::VecDeque, time::Duration};

use tiller_http::is_local;
use tiller_protocol::{Error, ErrorCode, Origin, Result, Settings, Text, text};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Progress, Providers, Watcher,
    auth::Credential,
    failure::{Failure, FailureKind},
    route::{Route, Routes},
};

/// A failing route is left within this long when another is at hand.
const FAILOVER_DEADLINE: Duration = Duration::from_secs(18);
const FAILOVER_RETRIES: u32 = 2;
/// A longer wait is not worth it when another route is at hand.
const FAILOVER_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const IDLE: Duration = Duration::from_secs(300);

/// How long a request may bring nothing new.
#[derive(Clone, Copy)]
pub(crate) struct Timeouts {
    pub idle: Duration,
    /// While the model has said that it is reasoning, which it may do in silence.
    pub reasoning: Duration,
}

/// A request that can be made on any route.
pub(crate) trait Call: Send {
    type Output;

    fn send(
        &mut self,
        route: &Route,
        credential: &Credential,
        timeouts: Timeouts,
        watcher: &mut impl Watcher,
    ) -> impl Future<Output = Result<Self::Output, Failure>> + Send;

    /// Leaves out what the route has refused, if anything can be left out, and says what.
    fn adapt(&mut self, _: &Route, _: &Failure) -> Option<Text> {
        None
    }
}

enum RouteError {
    /// The watcher said no.
    Denied(Error),
    Failed(Failure),
}

impl Providers {
    /// `previous` is the route that answered last, so that only a change of route is announced.
    pub(crate) async fn dispatch<C: Call>(
        &self,
        settings: &Settings,
        routes: Routes<'_>,
        previous: Option<Origin>,
        call: &mut C,
        watcher: &mut impl Watcher,
    ) -> Result<C::Output> {
        let mut ahead: VecDeque<_> = routes.sound.iter().collect();
        // Routes that were left in a hurry get the usual patience once all others have failed.
        let mut second_chances = VecDeque::new();
        let mut errors: Vec<(&Origin, Error)> = Vec::new();
        while let Some(route) = self.pick(&mut ahead, settings).or_else(|| second_chances.pop_front()) {
            let origin = &route.origin;
            let reason = match errors.last() {
                Some((_, error)) => Some(text!("route-switching", error, origin)),
                None => opening(&routes, origin, previous.as_ref()),
            };
            if let Some(reason) = reason {
                watcher.progress(Progress::Switch { reason });
            }
            let has_fallback = ahead.iter().any(|next| !self.breaker.is_resting(&next.origin));
            let failure = match self.try_route(settings, route, has_fallback, call, watcher).await {
                Ok(output) => {
                    self.refresh_facts_once_online(settings, route);
                    return Ok(output);
                }
                Err(RouteError::Denied(error)) => return Err(error),
                Err(RouteError::Failed(failure)) => failure,
            };
            let error = self.explain(&route.target, &origin.model, &failure);
            if error.code == ErrorCode::ContextFull {
                return Err(error);
            }
            if has_fallback && failure.is_transient() {
                second_chances.push_back(route);
            }
            errors.retain(|(other, _)| *other != origin);
            errors.push((origin, error));
        }
        let errors = errors.into_iter().map(|(_, error)| error).chain(routes.broken.iter().cloned());
        let all = errors.reduce(|all, error| Error::new(all.code, Text::lines([all.message, error.message])));
        Err(all.unwrap_or_else(|| Error::internal(text!("no-route-to-try"))))
    }

    /// The first route that is not resting, or else the first.
    fn pick<'r, 's>(&self, ahead: &mut VecDeque<&'r Route<'s>>, settings: &Settings) -> Option<&'r Route<'s>> {
        let awake = ahead.iter().position(|route| self.breaker.admits(&route.origin, &settings.routing));
        ahead.remove(awake.unwrap_or(0))
    }

    /// Tries one route for as long as that makes sense.
    async fn try_route<C: Call>(
        &self,
        settings: &Settings,
        route: &Route<'_>,
        has_fallback: bool,
        call: &mut C,
        watcher: &mut impl Watcher,
    ) -> Result<C::Output, RouteError> {
        let Route { origin, target, .. } = route;
        let deadline = has_fallback.then(|| Instant::now() + FAILOVER_DEADLINE);
        let mut retries = 0;
        let mut renewed = false;
        loop {
            self.wait_for_turn(route, has_fallback, watcher).await.map_err(RouteError::Failed)?;
            let own_limit = target.own.concurrency.unwrap_or_default();
            let slot = self.limits.slot(&origin.provider, own_limit, settings.routing.concurrency).await;
            // Time spent in Tiller's own queue is not held against a route that has yet to fail.
            let left = deadline.map(|end| if retries == 0 { FAILOVER_DEADLINE } else { end - Instant::now() });
            let chosen = target.own.idle_timeout_ms.map(|ms| Duration::from_millis(ms.into()));
            let timeouts = Timeouts { idle: chosen.or(left).unwrap_or(IDLE), reasoning: chosen.unwrap_or(IDLE) };
            let credential = timeout(left.unwrap_or(IDLE), self.credential(target)).await;
            let credential =
                credential.unwrap_or_else(|_| Err(Failure::new(FailureKind::Outage, text!("credentials-timed-out"))));
            let outcome = match credential {
                Ok(credential) => {
                    watcher.admit(origin).await.map_err(RouteError::Denied)?;
                    watcher.progress(Progress::Attempt(origin));
                    call.send(route, &credential, timeouts, watcher).await
                }
                Err(failure) => Err(failure),
            };
            drop(slot);
            let failure = match outcome {
                Ok(output) => {
                    self.breaker.succeeded(origin);
                    return Ok(output);
                }
                Err(failure) => failure,
            };

            let error = self.explain(target, &origin.model, &failure);
            tracing::warn!(route = %origin, "{error}");
            if let Some(what) = call.adapt(route, &failure) {
                watcher.progress(Progress::Retry { reason: text!("retrying-without", error, what) });
                continue;
            }
            if failure.kind == FailureKind::Key && !renewed && self.renew_credential(target).await {
                renewed = true;
                continue;
            }
            self.breaker.failed(origin, &failure, &settings.routing);
            let wait = failure.retry_after.unwrap_or_else(|| backoff(&failure, retries));
            let worthwhile = match deadline {
                Some(deadline) => {
                    retries < FAILOVER_RETRIES
                        && wait <= FAILOVER_WAIT
                        && Instant::now() + wait + FAILOVER_WAIT < deadline
                }
                None => wait <= LONGEST_WAIT,
            };
            if !(failure.is_transient() && worthwhile && retries < most_retries(settings, route, &failure)) {
                return Err(RouteError::Failed(failure));
            }
            retries += 1;
            watcher.progress(Progress::Retry { reason: text!("retrying", error) });
            sleep(wait).await;
        }
    }

    /// Sits out what the provider asked for, and the person's own limit on requests a minute.
    async fn wait_for_turn(
        &self,
        route: &Route<'_>,
        has_fallback: bool,
        watcher: &mut impl Watcher,
    ) -> Result<(), Failure> {
        let Route { origin, target, .. } = route;
        let per_minute = target.own.requests_per_minute.unwrap_or_default();
        loop {
            let (wait, why) = match self.breaker.hold(origin) {
                Duration::ZERO => match self.limits.pace(target.id.to_string(), per_minute) {
                    Ok(()) => return Ok(()),
                    Err(wait) => (wait, text!("own-rate-limit", per_minute)),
                },
                wait => (wait, text!("provider-asked-for-pause")),
            };
            if wait > if has_fallback { FAILOVER_WAIT } else { LONGEST_WAIT } {
                return Err(Failure { retry_after: Some(wait), ..Failure::new(FailureKind::RateLimit, why) });
            }
            if wait > FAILOVER_WAIT {
                let reason = text!("waiting-for-route", seconds = wait.as_secs(), origin, why);
                watcher.progress(Progress::Retry { reason });
            }
            sleep(wait).await;
        }
    }

    /// A hosted provider's answer shows that the machine is online, and that prices matter.
    fn refresh_facts_once_online(&self, settings: &Settings, Route { target, .. }: &Route) {
        let hosted = || target.base_url().is_ok_and(|url| !is_local(&url));
        if settings.catalog.refresh && target.facts_name().is_some() && hosted() && self.facts.claim_refresh() {
            let facts = self.facts.clone();
            let http = self.http.clone();
            let url = settings.catalog.url.clone();
            tokio::spawn(async move {
                if let Err(error) = facts.refresh(&http, &url).await {
                    tracing::warn!("{error}");
                }
            });
        }
    }
}

/// Why a call does not start on the route that the one before it ended on.
fn opening(routes: &Routes, origin: &Origin, previous: Option<&Origin>) -> Option<Text> {
    let first = &routes.sound.first()?.origin;
    let among = |origin: &Origin| routes.sound.iter().any(|route| route.origin == *origin);
    match previous {
        Some(previous) if previous == origin => None,
        _ if origin != first => Some(text!("route-resting", first, origin)),
        Some(previous) if among(previous) => Some(text!("route-switching-back", origin)),
        _ => routes.broken.first().map(|error| text!("route-going-on", error, origin)),
    }
}

fn most_retries(settings: &Settings, route: &Route, failure: &Failure) -> u32 {
    // A server on this machine that is not listening has not been started.
    let stopped = failure.kind == FailureKind::Unreachable && route.target.base_url().is_ok_and(|url| is_local(&url));
    settings.routing.retries.min(if stopped { FAILOVER_RETRIES } else { u32::MAX })
}

/// Doubles with each retry. Half of it is random, so that waiting calls do not return together.
fn backoff(failure: &Failure, retries: u32) -> Duration {
    let doublings = retries + if failure.kind == FailureKind::RateLimit { 2 } else { 0 };
    let longest = (FIRST_BACKOFF * (1 << doublings.min(8))).min(LONGEST_WAIT);
    longest.mul_f64(0.5 + fastrand::f64() / 2.0)
}
