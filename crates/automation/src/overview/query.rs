//! The projections that `tiller query` prints.

use std::collections::BTreeMap;

use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};
use tiller_protocol::{
    Day, Error, EventBody, Project, Projection, Query, Request, Result, SessionQuery, SessionStatus, Task, TaskState,
    Time, WaitpointState, text,
};
use tiller_store::RecordView;

use super::{Overviews, count};
use crate::tasks::rules::boards;

pub const PROJECTIONS: &str = "dashboard-state, runs, sessions, tasks, queues, decisions, waitpoints, inbox, activity";
const MOST_ACTIVITY: usize = 10_000;

impl Overviews {
    pub(super) async fn query(&self, Query { workspace, projection, since, until }: Query) -> Result<Projection> {
        let root = self.sessions.workspaces().project(&workspace)?;
        let mut warnings = Vec::new();
        let ends = [("since", &since), ("until", &until)].into_iter();
        let filters: BTreeMap<_, _> = ends.filter_map(|(name, end)| Some((name.to_owned(), end.clone()?))).collect();
        let own = root.clone();
        let (data, counted_by) = match projection.as_str() {
            "activity" => {
                let span = moment(since, false)?.unwrap_or(Time(Timestamp::MIN))
                    ..=moment(until, true)?.unwrap_or(Time(Timestamp::MAX));
                if span.is_empty() {
                    return Err(Error::bad_input(text!("query-span-reversed")));
                }
                let mut activity = self.activity(&root, span).await?;
                if activity.len() > MOST_ACTIVITY {
                    activity.drain(..activity.len() - MOST_ACTIVITY);
                    warnings.push(format!("Only the newest {MOST_ACTIVITY} are here. Ask for a shorter time."));
                }
                (json!(activity), "type")
            }
            _ if !filters.is_empty() && PROJECTIONS.split(", ").any(|name| name == projection) => {
                return Err(Error::bad_input(text!("query-takes-no-span")));
            }
            "dashboard-state" => (json!(self.overview(self.sessions.store().workspace(&root).await?).await?), ""),
            "sessions" => (json!(self.sessions_of(&root, SessionQuery::default()).await?), "status"),
            "runs" => {
                let mut all = self.sessions_of(&root, SessionQuery::all()).await?;
                all.retain(|session| session.purpose.owner().is_some() || session.status == SessionStatus::Running);
                (json!(all), "status")
            }
            "tasks" => (json!(self.sessions.store().view(move |records| records.tasks(&own, None)).await?), "state"),
            "queues" => (json!(self.sessions.store().view(move |records| queues(records, &own)).await?), "status"),
            "waitpoints" => {
                (json!(self.sessions.store().view(move |records| records.waitpoints(&own, None)).await?), "state")
            }
            "decisions" => (json!(self.decisions(&root).await?), "status"),
            "inbox" => {
                let items = self.sessions.store().inbox().await?.into_iter().filter(|item| item.workspace == root);
                (json!(items.collect::<Vec<_>>()), "")
            }
            other => {
                return Err(Error::bad_input(text!("no-such-projection", name = other, names = PROJECTIONS)));
            }
        };
        let summary = match &data {
            Value::Array(rows) => {
                let mut counts = count(rows.iter().filter_map(|row| row.get(counted_by)));
                counts.insert("total".into(), rows.len() as u32);
                counts
            }
            _ => data
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(name, field)| Some((name.clone(), field.as_array()?.len() as u32)))
                .collect(),
        };
        Ok(Projection {
            command: "query".into(),
            projection,
            project: Project { root },
            filters,
            data,
            summary,
            warnings,
        })
    }

    /// What a person was asked to decide at a gate, and whatever else is open now.
    async fn decisions(&self, workspace: &str) -> Result<Vec<Value>> {
        let own = workspace.to_owned();
        let gates = self.sessions.store().view(move |records| records.waitpoints(&own, None)).await?.into_iter().map(|gate| {
            let status = match gate.state {
                WaitpointState::Pending => "open",
                WaitpointState::Released => "approved",
                WaitpointState::Rejected => "rejected",
                WaitpointState::Expired => "expired",
                WaitpointState::Superseded => "superseded",
            };
            let subject = json!({"action": gate.action, "resource": gate.resource, "task": gate.task});
            json!({"id": gate.item, "session": gate.session, "status": status, "time": gate.created, "gate": subject, "rationale": gate.reason, "resolved": gate.resolved})
        });
        let open = self.sessions.store().inbox().await?.into_iter().filter(|item| item.workspace == workspace);
        let open = open.filter(|item| !matches!(item.request, Request::Gate(_) | Request::Report(_)));
        let open = open.map(
            |item| json!({"id": item.id, "session": item.session, "status": "open", "time": item.time, "request": item.request}),
        );
        Ok(gates.chain(open).collect())
    }

    /// Oldest first.
    async fn activity(&self, workspace: &str, span: std::ops::RangeInclusive<Time>) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        let sessions = self.sessions_of(workspace, SessionQuery::all()).await?;
        for session in
            sessions.iter().filter(|session| session.updated >= *span.start() && session.created <= *span.end())
        {
            for event in self.sessions.store().events_after(&session.id, 0).await? {
                let is_news = matches!(
                    event.body,
                    EventBody::TurnStarted { .. }
                        | EventBody::TurnFinished { .. }
                        | EventBody::Checked { .. }
                        | EventBody::Answered { .. }
                );
                if span.contains(&event.time) && (is_news || event.body.request().is_some()) {
                    all.push((event.time, json!(event)));
                }
            }
        }
        let own = workspace.to_owned();
        for Task { id, draft, visits, .. } in
            self.sessions.store().view(move |records| records.tasks(&own, None)).await?
        {
            for (time, visit) in
                visits.into_iter().filter_map(|visit| Some((visit.ended.filter(|time| span.contains(time))?, visit)))
            {
                all.push((time, json!({"type": "column_left", "time": time, "task": id, "title": draft.title, "column": visit.column, "passed": visit.passed})));
            }
        }
        all.sort_by_key(|(time, _)| *time);
        Ok(all.into_iter().map(|(_, entry)| entry).collect())
    }
}

fn queues(records: &RecordView<'_>, workspace: &str) -> Result<Vec<Value>> {
    let mut queues = Vec::new();
    for board in boards::all(records, workspace)? {
        let tasks = records.tasks(workspace, Some(&board.name))?;
        let status = match () {
            () if tasks.is_empty() => continue,
            () if board.paused => "paused",
            () if tasks.iter().all(|task| TaskState::is_over(task.state)) => "drained",
            () => "active",
        };
        let items: Vec<_> =
            tasks.iter().map(|task| json!({"task": task.id, "column": task.column, "state": task.state})).collect();
        queues.push(json!({"board": board.name, "status": status, "concurrency": board.concurrency, "items": items}));
    }
    Ok(queues)
}

/// A day stands for its first moment or, as the end of a span, its last.
fn moment(text: Option<String>, is_end: bool) -> Result<Option<Time>> {
    let read = |text: String| {
        let of_day = || {
            let day = text.trim().parse::<Day>().ok().filter(|_| text.trim().len() <= 10)?.0;
            let time = if is_end { jiff::civil::Time::MAX } else { jiff::civil::Time::MIN };
            TimeZone::system().to_timestamp(day.to_datetime(time)).ok()
        };
        let found = text.trim().parse().ok().or_else(of_day);
        found.map(Time).ok_or_else(|| Error::bad_input(text!("query-time-invalid", text)))
    };
    text.map(read).transpose()
}
