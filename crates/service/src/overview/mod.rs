//! Read-only views across sessions, tasks and the inbox: the overview page, and `tiller query`.

mod query;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use tiller_orchestration::tasks::boards;
use tiller_protocol::{
    Board, Bot, Day, Nothing, Overview, OverviewOperations, Projection, Query, Result, Session, SessionQuery,
    SessionStatus, Task, TaskState, Trigger, TriggerTarget, UsageQuery, Work, Workspace, WorkspaceOperations,
    WorkspaceRef, WorktreeOperations,
};
use tiller_store::RecordView;

pub(crate) use self::query::PROJECTIONS;
use crate::Service;

impl OverviewOperations for Service {
    async fn overview_get(&self, _: Nothing) -> Result<Vec<Overview>> {
        let workspaces = self.0.folders.workspace_list(Nothing {}).await?;
        futures_util::future::try_join_all(workspaces.into_iter().map(|workspace| self.overview(workspace))).await
    }

    async fn query_run(&self, query: Query) -> Result<Projection> {
        self.query(query).await
    }
}

impl Service {
    async fn sessions_of(&self, workspace: &str, query: SessionQuery) -> Result<Vec<Session>> {
        self.store().sessions(SessionQuery { workspace: Some(workspace.into()), ..query }).await
    }

    async fn overview(&self, workspace: Workspace) -> Result<Overview> {
        let path = workspace.path.clone();
        let sessions = self.sessions_of(&path, SessionQuery::all()).await?;
        let only = |keep: fn(&Session) -> bool| sessions.iter().filter(|it| keep(it)).cloned().collect();
        let today = UsageQuery { since: Some(Day::today()), workspace: Some(path.clone()), ..UsageQuery::default() };
        let own = path.clone();
        let read = move |it: &RecordView<'_>| Ok((it.tasks(&own, None)?, boards::all(it, &own)?, routines(it, &own)?));
        let (tasks, boards, routines) = self.store().view(read).await?;
        Ok(Overview {
            running: only(|session| session.status == SessionStatus::Running),
            goals: only(|session| {
                session.goal == Some(false) && !session.archived && session.purpose.owner().is_none()
            }),
            waiting: self.store().inbox().await?.into_iter().filter(|item| item.workspace == path).collect(),
            tasks: count(tasks.iter().map(|task| task.state)),
            parked: tasks.iter().filter(|task| is_parked(task, &boards)).count() as u32,
            // A folder that is gone, or is no repository, has none.
            worktrees: self.worktrees().worktree_list(WorkspaceRef { workspace: path }).await.unwrap_or_default(),
            spent_today: self.store().usage(today).await?.total,
            routines,
            workspace,
        })
    }
}

fn count(names: impl Iterator<Item = impl Serialize>) -> BTreeMap<String, u32> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(json!(name).as_str().unwrap_or_default().to_owned()).or_default() += 1);
    counts
}

fn is_parked(task: &Task, boards: &[Board]) -> bool {
    let board = boards.iter().find(|board| board.name == task.board);
    let column = board.and_then(|board| boards::column(board, &task.column).ok());
    task.state == TaskState::Waiting && column.is_some_and(|(_, column)| column.work == Work::Plain)
}

fn routines(records: &RecordView<'_>, workspace: &str) -> Result<Vec<Trigger>> {
    let home = |trigger: &Trigger| match &trigger.plan.target {
        TriggerTarget::Bot { bot, .. } => {
            records.get::<Bot>(bot.to_lowercase()).ok().flatten().map(|bot| bot.workspace)
        }
        TriggerTarget::Message { session, .. } => records.session(session).ok().map(|session| session.workspace),
        TriggerTarget::Knowledge { workspace } => Some(workspace.clone()),
    };
    Ok(records.all::<Trigger>()?.into_iter().filter(|trigger| home(trigger).as_deref() == Some(workspace)).collect())
}
