//! Limits on steps, tokens and money, checked before every request.

use std::sync::Arc;

use parking_lot::Mutex;
use tiller_protocol::{Budget, Budgets, Error, ErrorCode, Origin, Result, SessionId, Time, Usage};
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
    session: SessionId,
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

    /// `estimate` stands in for tokens that the provider did not report: unknown is not free.
    pub fn pay(&mut self, usage: Option<Usage>, usd: Option<f64>, estimate: u64) {
        self.usage += usage.unwrap_or_default();
        for spent in [&mut self.spent, &mut self.limits.used.lock().1] {
            spent.tokens +=
                usage.map_or(estimate, |usage| usage.input_tokens + usage.output_tokens);
            spent.usd += usd.unwrap_or_default();
        }
    }

    pub fn limits_money(&self, budgets: &Budgets) -> bool {
        let all = [&self.limits.budget, &budgets.turn, &budgets.session, &budgets.day];
        all.iter().any(|budget| budget.usd.is_some())
    }

    pub async fn admit(&self, budgets: &Budgets, origin: &Origin) -> Result<()> {
        let (steps, used) = *self.limits.used.lock();
        if self.limits.max_steps.is_some_and(|most| steps >= most) {
            return Err(over(format!("The limit of {steps} steps is reached. Resume to go on.")));
        }
        check(self.limits.budget, used, "This run's", "Resume to go on.")?;
        check(budgets.turn, self.spent, "The turn's", "Resume to go on.")?;

        let raise = "Raise it under [budgets] in the settings, then resume.";
        if is_set(&budgets.session) {
            let spent = self.store.spent(SpentOn::Session(self.session.clone())).await?;
            check(budgets.session, spent, "The session's", raise)?;
        }
        let of_provider = budgets
            .providers
            .get(&origin.provider)
            .map(|budget| (budget, Some(origin.provider.clone())));
        for (budget, provider) in
            [(&budgets.day, None)].into_iter().chain(of_provider).filter(|it| is_set(it.0))
        {
            let whose = provider
                .as_ref()
                .map_or("Today's".into(), |provider| format!("Today's {provider}"));
            let time = Time(
                jiff::ZonedDateTime::now().start_of_day().map_err(Error::internal)?.timestamp(),
            );
            check(
                *budget,
                self.store.spent(SpentOn::Since { time, provider }).await?,
                &whose,
                raise,
            )?;
        }
        Ok(())
    }
}

fn is_set(budget: &Budget) -> bool {
    budget.tokens.is_some() || budget.usd.is_some()
}

fn check(budget: Budget, spent: Spent, whose: &str, next: &str) -> Result<()> {
    if let Some(most) = budget.tokens.filter(|most| spent.tokens >= *most) {
        return Err(over(format!(
            "{whose} budget of {most} tokens is used up ({} spent). {next}",
            spent.tokens
        )));
    }
    if let Some(most) = budget.usd.filter(|most| spent.usd >= *most) {
        return Err(over(format!(
            "{whose} budget of ${most} is used up (${:.4} spent). {next}",
            spent.usd
        )));
    }
    Ok(())
}

fn over(message: String) -> Error {
    Error::new(ErrorCode::OverBudget, message)
}
