//! Limits on steps, tokens and money, checked before every request.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tiller_protocol::{
    Allowance, Budget, Budgets, Error, ErrorCode, EventBody, Origin, Reply, Result, SessionId, Time, Usage,
};
use tiller_store::{Spent, SpentOn, Store};

const RESUME: &str = "Resume to go on.";

/// All the limits that some work is under. A child's are its parent's and its own, and clones draw on
/// the same amounts, so a whole tree has one budget.
#[derive(Clone, Default)]
pub struct Limits(Vec<Arc<Limit>>);

#[derive(Clone, Copy, Default)]
pub struct Used {
    pub steps: u32,
    pub tokens: u64,
    pub usd: f64,
    pub time: Duration,
}

pub(crate) struct Limit {
    whose: &'static str,
    /// How to go on once it is reached.
    next: &'static str,
    allowance: Mutex<Allowance>,
    used: Mutex<Used>,
    /// What providers reported.
    usage: Mutex<Usage>,
    since: Instant,
}

impl Limits {
    /// What a command may spend over all its turns.
    pub fn new(steps: Option<u32>, Budget { tokens, usd }: Budget) -> Self {
        let mut limits = Self::default();
        limits.add("This run's", RESUME, Allowance { steps, tokens, usd, seconds: None }, Used::default());
        limits
    }

    pub(crate) fn add(&mut self, whose: &'static str, next: &'static str, most: Allowance, used: Used) -> Arc<Limit> {
        let (allowance, used, since) = (most.into(), used.into(), Instant::now());
        let limit = Arc::new(Limit { whose, next, allowance, used, usage: Mutex::default(), since });
        self.0.push(limit.clone());
        limit
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(|limit| limit.check())
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.0.iter().filter_map(|limit| limit.time_left()).min()
    }
}

impl Limit {
    pub fn adjust(&self, allowance: Allowance) {
        *self.allowance.lock() = allowance;
    }

    fn time_left(&self) -> Option<Duration> {
        let most = Duration::from_secs(self.allowance.lock().seconds?.into());
        Some(most.saturating_sub(self.used.lock().time + self.since.elapsed()))
    }

    fn check(&self) -> Result<()> {
        let (Allowance { steps, tokens, usd, seconds }, used) = (*self.allowance.lock(), *self.used.lock());
        let Self { whose, next, .. } = self;
        if let Some(most) = steps.filter(|most| used.steps >= *most) {
            return Err(over(format!("{whose} limit of {most} steps is reached. {next}")));
        }
        if let Some(most) = seconds.filter(|_| self.time_left() == Some(Duration::ZERO)) {
            return Err(over(format!("{whose} limit of {most} seconds is reached. {next}")));
        }
        check(Budget { tokens, usd }, Spent { tokens: used.tokens, usd: used.usd }, whose, next)
    }
}

/// One turn's spending, its children's included.
pub(crate) struct TurnBudget {
    store: Store,
    pub session: SessionId,
    /// The session whose budget it draws on.
    pub root: SessionId,
    pub limits: Limits,
    turn: Arc<Limit>,
}

impl TurnBudget {
    pub fn new(store: Store, session: SessionId, mut limits: Limits) -> Self {
        let turn = limits.add("The turn's", RESUME, Allowance::default(), Used::default());
        Self { store, root: session.clone(), session, limits, turn }
    }

    /// An agent's own limits, for one turn.
    pub fn limit_to(&mut self, allowance: Allowance) {
        self.limits.add("The agent's", RESUME, allowance, Used::default());
    }

    pub fn usage(&self) -> Usage {
        *self.turn.usage.lock()
    }

    pub fn count_step(&self) {
        self.limits.0.iter().for_each(|limit| limit.used.lock().steps += 1);
    }

    /// An estimate stands in for what the provider did not report: unknown is not free.
    pub fn pay(&mut self, Reply { usage, cost_usd, estimate, .. }: &Reply) {
        let reported = usage.map(|usage| usage.input_tokens + usage.output_tokens);
        let tokens = reported.or(estimate.map(|estimate| estimate.tokens));
        let usd = cost_usd.or(estimate.and_then(|estimate| estimate.usd));
        for limit in &self.limits.0 {
            *limit.usage.lock() += usage.unwrap_or_default();
            let mut used = limit.used.lock();
            used.tokens += tokens.unwrap_or_default();
            used.usd += usd.unwrap_or_default();
        }
    }

    /// Logged at once, so that the budgets count it before the next try.
    pub async fn write_off(&mut self, reply: Reply) {
        self.pay(&reply);
        let abandoned = vec![EventBody::ModelAbandoned { reply }];
        // A log that cannot be written ends the turn at its next event.
        self.store.append(&self.session, abandoned).await.ok();
    }

    /// Whether a budget in money applies to this reply, and has nothing to count.
    pub fn misses_price(&self, budgets: &Budgets, reply: &Reply) -> bool {
        let set = [&budgets.turn, &budgets.session, &budgets.day];
        let set = set.into_iter().chain(budgets.providers.get(&reply.origin.provider)).map(|budget| budget.usd);
        reply.cost_usd.or(reply.estimate.and_then(|estimate| estimate.usd)).is_none()
            && set.chain(self.limits.0.iter().map(|limit| limit.allowance.lock().usd)).any(|usd| usd.is_some())
    }

    pub async fn admit(&self, budgets: &Budgets, origin: &Origin) -> Result<()> {
        let mut others = self.limits.0.iter().filter(|limit| !Arc::ptr_eq(limit, &self.turn));
        let steps = others.all(|limit| limit.allowance.lock().steps.is_none()).then_some(budgets.steps);
        self.turn.adjust(Allowance { steps, tokens: budgets.turn.tokens, usd: budgets.turn.usd, seconds: None });
        self.limits.check()?;

        let raise = "Raise it under [budgets] in the settings, then resume.";
        if budgets.session.is_set() {
            let spent = self.store.spent(SpentOn::Session(self.root.clone())).await?;
            check(budgets.session, spent, "The session's", raise)?;
        }
        let of_provider = budgets.providers.get(&origin.provider).map(|budget| (budget, Some(origin.provider.clone())));
        for (budget, provider) in [(&budgets.day, None)].into_iter().chain(of_provider).filter(|it| it.0.is_set()) {
            let whose = provider.as_ref().map_or("Today's".into(), |provider| format!("Today's {provider}"));
            let time = Time(jiff::ZonedDateTime::now().start_of_day().map_err(Error::internal)?.timestamp());
            check(*budget, self.store.spent(SpentOn::Since { time, provider }).await?, &whose, raise)?;
        }
        Ok(())
    }
}

fn check(budget: Budget, spent: Spent, whose: &str, next: &str) -> Result<()> {
    if let Some(most) = budget.tokens.filter(|most| spent.tokens >= *most) {
        return Err(over(format!("{whose} budget of {most} tokens is used up ({} spent). {next}", spent.tokens)));
    }
    if let Some(most) = budget.usd.filter(|most| spent.usd >= *most) {
        return Err(over(format!("{whose} budget of ${most} is used up (${:.4} spent). {next}", spent.usd)));
    }
    Ok(())
}

fn over(message: String) -> Error {
    Error::new(ErrorCode::OverBudget, message)
}
