//! Limits on steps, tokens and money, checked before every request.

use std::sync::Arc;

use parking_lot::Mutex;
use tiller_protocol::{Budget, Budgets, Error, ErrorCode, EventBody, Origin, Reply, Result, SessionId, Time, Usage};
use tiller_store::{Spent, SpentOn, Store};

/// What a command may spend over all its turns. Clones draw on the same amount.
#[derive(Clone, Default)]
pub struct Limits {
    pub max_steps: Option<u32>,
    pub budget: Budget,
    used: Arc<Mutex<(u32, Spent)>>,
}

impl Limits {
    pub fn new(max_steps: Option<u32>, budget: Budget) -> Self {
        Self { max_steps, budget, used: Arc::default() }
    }
}

/// One turn's spending.
pub(crate) struct Purse {
    store: Store,
    pub session: SessionId,
    limits: Limits,
    spent: Spent,
    /// What providers reported.
    pub usage: Usage,
}

impl Purse {
    pub fn new(store: Store, session: SessionId, limits: Limits) -> Self {
        Self { store, session, limits, spent: Spent::default(), usage: Usage::default() }
    }

    pub fn count_step(&self) {
        self.limits.used.lock().0 += 1;
    }

    /// An estimate stands in for what the provider did not report: unknown is not free.
    pub fn pay(&mut self, Reply { usage, cost_usd, estimate, .. }: &Reply) {
        self.usage += usage.unwrap_or_default();
        let reported = usage.map(|usage| usage.input_tokens + usage.output_tokens);
        let tokens = reported.or(estimate.map(|estimate| estimate.tokens));
        let usd = cost_usd.or(estimate.and_then(|estimate| estimate.usd));
        for spent in [&mut self.spent, &mut self.limits.used.lock().1] {
            spent.tokens += tokens.unwrap_or_default();
            spent.usd += usd.unwrap_or_default();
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
        let all = [&self.limits.budget, &budgets.turn, &budgets.session, &budgets.day];
        let mut all = all.into_iter().chain(budgets.providers.get(&reply.origin.provider));
        reply.cost_usd.or(reply.estimate.and_then(|estimate| estimate.usd)).is_none()
            && all.any(|budget| budget.usd.is_some())
    }

    pub async fn admit(&self, budgets: &Budgets, origin: &Origin) -> Result<()> {
        let (steps, used) = *self.limits.used.lock();
        if self.limits.max_steps.is_some_and(|most| steps >= most) {
            return Err(over(format!("The limit of {steps} steps is reached. Resume to go on.")));
        }
        check(self.limits.budget, used, "This run's", "Resume to go on.")?;
        check(budgets.turn, self.spent, "The turn's", "Resume to go on.")?;

        let raise = "Raise it under [budgets] in the settings, then resume.";
        if budgets.session.is_set() {
            let spent = self.store.spent(SpentOn::Session(self.session.clone())).await?;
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
