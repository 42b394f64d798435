//! What model calls have cost.

use std::collections::HashMap;

use parking_lot::Mutex;
use rusqlite::{Connection, Row, params};
use tiller_protocol::{Reply, Result, Session, SessionId, Time, Topic};

use crate::{Store, database::micros, error::StoreResult, transaction::Transaction};

/// Past this many running totals, all are dropped, and those still in use are summed afresh.
const MOST_TOTALS: usize = 1024;

/// What providers reported, and estimates where they did not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spent {
    pub tokens: u64,
    pub usd: f64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum SpentOn {
    /// A session and all its children.
    Session(SessionId),
    Since {
        time: Time,
        provider: Option<String>,
    },
}

/// The sums that were asked for before. A budget asks at every step, and then only newer calls are added.
#[derive(Default)]
pub(crate) struct RunningTotals(Mutex<HashMap<SpentOn, Total>>);

#[derive(Clone, Copy)]
struct Total {
    spent: Spent,
    /// The newest row of `usage` when the sum was made. Rows are only ever added.
    last_row: i64,
}

impl Store {
    pub async fn spent(&self, on: SpentOn) -> Result<Spent> {
        self.blocking(move |store| {
            let known = store.0.spending.0.lock().get(&on).copied();
            let total = store.0.database.read(|db| total(db, &on, known))?;
            let mut totals = store.0.spending.0.lock();
            if totals.len() >= MOST_TOTALS {
                totals.clear();
            }
            totals.insert(on, total);
            Ok(total.spent)
        })
        .await
    }
}

fn total(db: &Connection, on: &SpentOn, known: Option<Total>) -> StoreResult<Total> {
    // The first sum goes by the index of sessions or of times, and later ones by row.
    let newer = if known.is_some() { "NOT INDEXED WHERE id > ?1" } else { "WHERE +id > ?1" };
    let sums = format!(
        "SELECT total(coalesce(input_tokens + output_tokens, estimated_tokens)),
                total(coalesce(cost_usd, estimated_usd)) FROM usage {newer}"
    );
    let Total { spent, last_row } = known.unwrap_or(Total { spent: Spent::default(), last_row: 0 });
    let add = |row: &Row<'_>| {
        Ok(Spent { tokens: spent.tokens + row.get::<_, f64>(0)? as u64, usd: spent.usd + row.get::<_, f64>(1)? })
    };
    let spent = match on {
        SpentOn::Session(session) => db
            .prepare_cached(&format!("{sums} AND session = ?2"))?
            .query_row(params![last_row, session.as_str()], add)?,
        SpentOn::Since { time, provider } => db
            .prepare_cached(&format!("{sums} AND time >= ?2 AND provider = coalesce(?3, provider)"))?
            .query_row(params![last_row, micros(*time), provider], add)?,
    };
    let last_row = db.prepare_cached("SELECT coalesce(max(id), 0) FROM usage")?.query_row([], |row| row.get(0))?;
    Ok(Total { spent, last_row })
}

pub(crate) fn record(db: &Transaction<'_>, session: &Session, time: Time, reply: &Reply) -> StoreResult<()> {
    let count = |field: fn(tiller_protocol::Usage) -> u64| reply.usage.map(|usage| field(usage) as i64);
    db.change(
        Topic::Usage,
        "INSERT INTO usage VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            session.root().as_str(),
            session.workspace,
            micros(time),
            reply.origin.provider,
            reply.origin.account,
            reply.origin.model,
            count(|usage| usage.input_tokens),
            count(|usage| usage.output_tokens),
            count(|usage| usage.cache_read_tokens),
            count(|usage| usage.cache_write_tokens),
            reply.cost_usd,
            reply.first_token_ms,
            reply.duration_ms,
            reply.estimate.map(|estimate| estimate.tokens as i64),
            reply.estimate.and_then(|estimate| estimate.usd),
        ],
    )
    .map(drop)
}
