//! What model calls have cost.

use rusqlite::{Connection, params};
use tiller_protocol::{Reply, Result, Session, SessionId, Time};

use crate::{
    Store,
    database::{execute, micros},
    failure::Attempt,
};

/// What providers reported, and estimates where they did not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spent {
    pub tokens: u64,
    pub usd: f64,
}

pub enum SpentOn {
    Session(SessionId),
    Since { time: Time, provider: Option<String> },
}

impl Store {
    pub async fn spent(&self, on: SpentOn) -> Result<Spent> {
        const SUMS: &str = "SELECT total(coalesce(input_tokens + output_tokens, estimated_tokens)),
                                   total(coalesce(cost_usd, estimated_usd)) FROM usage";
        self.read(move |db| {
            let sums = |row: &rusqlite::Row<'_>| Ok(Spent { tokens: row.get::<_, f64>(0)? as u64, usd: row.get(1)? });
            Ok(match on {
                SpentOn::Session(session) => {
                    db.prepare_cached(&format!("{SUMS} WHERE session = ?"))?.query_row([session.as_str()], sums)?
                }
                SpentOn::Since { time, provider } => db
                    .prepare_cached(&format!("{SUMS} WHERE time >= ? AND provider = coalesce(?, provider)"))?
                    .query_row(params![micros(time), provider], sums)?,
            })
        })
        .await
    }
}

pub(crate) fn record(db: &Connection, session: &Session, time: Time, reply: &Reply) -> Attempt<()> {
    let count = |field: fn(tiller_protocol::Usage) -> u64| reply.usage.map(|usage| field(usage) as i64);
    execute(
        db,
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
