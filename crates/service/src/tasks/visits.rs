//! One stay of a task in a column. Whatever runs does so in a session, on the one loop and behind the one gate.

use std::path::PathBuf;

use serde_json::json;
use tiller_orchestration::tasks::{
    self, boards, briefs, leases,
    moves::{self, Outcome},
};
use tiller_protocol::{
    Agent, Allowance, Board, CallId, Checkout, Column, Error, EventBody, Evidence, Goal, MergeWorktree, Mode, Result,
    SessionId, Task, TaskId, TaskState, ToolCall, TurnStatus, Work, WorktreeOperations, WorktreeRef, Yield,
};
use tiller_store::SpentOn;

use super::{team, watch};
use crate::{Service, blocking, unattended::Ending};

const DEFAULT_MINUTES: u32 = 30;

/// Where a task's files are.
pub(super) struct Site {
    pub folder: PathBuf,
    /// Put a session there.
    pub events: Vec<EventBody>,
    pub changed: Vec<String>,
}

impl Site {
    pub async fn fingerprint(&self) -> Result<String> {
        let folder = self.folder.clone();
        blocking(move || Ok(tiller_git::fingerprint(&folder))).await
    }
}

impl Service {
    /// Call it with the task's lane held.
    pub(super) async fn begin_visit(&self, then: &Task) -> Result<()> {
        let claimed = then.clone();
        let look = self.store().view(move |records| {
            let task = leases::still_held(records, &claimed)?.filter(|task| task.session().is_none());
            task.map(|task| Ok((boards::get(records, &task.workspace, &task.board)?, task))).transpose()
        });
        let Some((board, mut task)) = look.await? else { return Ok(()) };
        let column = boards::column(&board, &task.column)?.1;
        // A plan needs no files of its own, and a worktree that is made later starts from a later commit.
        let is_early = matches!(column.work, Work::Agent { yields: Yield::Plan, .. } | Work::Gate { .. } | Work::Lead);
        if task.worktree.is_none() && !board.in_place && !is_early {
            let name = task.worktree.insert(worktree_name(&task)).clone();
            let note = self.while_held(then, |records, _, task| {
                task.worktree = Some(name);
                records.put(task)
            });
            note.await?;
        }
        let site = self.site(&task, true).await?;
        match &column.work {
            Work::Agent { agent, instructions, yields } => {
                let brief = briefs::brief(&board, &task, instructions, *yields, &site.changed);
                let agent = self.worker(&board, column, &task, agent.as_deref(), *yields).await?;
                self.start_session(&task, agent, site.events, Some(self.without_secrets(&brief).await?)).await
            }
            Work::Checks => {
                let (checks, criteria) = (task.checks(&board), task.draft.criteria.clone());
                if checks.is_empty() && criteria.is_empty() {
                    return Err(Error::conflict("Done means checked, and it has no check. Add one, or waive this."));
                }
                let objective = format!("{}\n\n{}", task.draft.title, task.draft.description);
                let check_seconds = column.minutes.map(|minutes| minutes.saturating_mul(60));
                let goal = Goal { objective, checks, criteria, check_seconds, once: true, ..Goal::default() };
                let events = site.events.into_iter().chain([EventBody::GoalSet { goal: Some(goal) }]).collect();
                self.start_session(&task, Agent::default(), events, None).await
            }
            Work::Script { source } => {
                let card = json!({"id": task.id, "title": task.draft.title, "description": task.draft.description});
                let arguments = json!({"script": format!("const task = {card}; {source}")}).to_string();
                let call = ToolCall {
                    id: CallId::random(),
                    wire_id: String::new(),
                    tool: "workflow".into(),
                    arguments,
                    opaque: None,
                };
                let events = site.events.into_iter().chain([EventBody::CallMade { call, within: None }]).collect();
                self.start_session(&task, Agent { limits: allowance(column, &task)?, ..Agent::default() }, events, None)
                    .await
            }
            Work::Gate { action } => self.open_gate(&board, column, &task, action, site).await,
            Work::Lead => self.while_held(&task, team::ask_lead).await,
            Work::Milestones => self.while_held(&task, |records, _, task| moves::open_milestones(records, task)).await,
            Work::Merge => self.merge(&board, &task, &site).await,
            Work::Plain | Work::End => Err(Error::conflict("Its column was changed meanwhile. Retry it.")),
        }
    }

    /// With `make`, a worktree that is not there is made.
    pub(super) async fn site(&self, task: &Task, make: bool) -> Result<Site> {
        let workspace = task.workspace.clone();
        let Some(name) = task.worktree.clone() else {
            return Ok(Site { folder: workspace.into(), events: Vec::new(), changed: Vec::new() });
        };
        let place = WorktreeRef { workspace: workspace.clone(), name: name.clone() };
        if !make {
            self.place(&workspace, name.clone()).await?;
        }
        let events = self.enter_named(workspace.clone(), &name, task.mode, task.trusted).await?;
        let folder = events.iter().find_map(|event| match event {
            EventBody::CheckedOut { checkout: Some(Checkout { folder, .. }) } => Some(folder.clone()),
            _ => None,
        });
        let changed = self.worktree_changes(place).await?.files.into_iter().map(|file| file.path).collect();
        Ok(Site { folder: folder.unwrap_or(workspace).into(), events, changed })
    }

    async fn worker(
        &self,
        board: &Board,
        column: &Column,
        task: &Task,
        named: Option<&str>,
        yields: Yield,
    ) -> Result<Agent> {
        let member = team::member(board, task).filter(|_| named.is_none());
        let assignee = member.map_or(task.draft.assignee.as_deref(), |member| member.agent.as_deref());
        let name = named.or(assignee).unwrap_or("implementer");
        let mut agent = self.find_agent(name, task.workspace.as_ref(), task.trusted).await?.0.agent;
        if let Some(member) = member {
            team::enlist(&mut agent, member);
        }
        if yields != Yield::Changes {
            (agent.rights.mode, agent.checks) = (Some(Mode::Plan), Vec::new());
            agent.output = briefs::schema(board, yields);
        }
        Ok(Agent { limits: agent.limits.within(allowance(column, task)?), input: None, ..agent })
    }

    async fn start_session(
        &self,
        task: &Task,
        agent: Agent,
        events: Vec<EventBody>,
        brief: Option<String>,
    ) -> Result<()> {
        let service = self.clone();
        self.while_held(task, move |records, board, task| {
            let session = service.seat_task(records, task, agent, events)?;
            let letters = if brief.is_some() { team::empty_inbox(records, board, task)? } else { String::new() };
            watch(records, task, &session, brief.map(|brief| brief + &letters))
        })
        .await
    }

    /// Merges only the very files that were checked and, where the board has that gate, approved.
    async fn merge(&self, board: &Board, task: &Task, site: &Site) -> Result<()> {
        let Some(name) = task.worktree.clone() else {
            return self.end_visit(task, |_, _| Outcome::Success(String::new())).await;
        };
        let files = site.fingerprint().await?;
        let is_checked =
            task.waived || (task.is_proven() && task.evidence.as_ref().is_some_and(|it| it.checkpoint == files));
        let has_gate =
            board.columns.iter().any(|it| matches!(&it.work, Work::Gate { action } if action == super::gates::MERGE));
        if !is_checked || (has_gate && task.approved != Some(super::gates::resource(super::gates::MERGE, task, &files)))
        {
            let why = "Its files are not those that were checked and approved.";
            return self.end_visit(task, |_, _| Outcome::Stale(why.into())).await;
        }
        let (workspace, message) = (task.workspace.clone(), Some(task.draft.title.clone()));
        let merge =
            MergeWorktree { workspace: workspace.clone(), name: name.clone(), resolution: Default::default(), message };
        let merged = self.worktree_merge(merge).await?;
        if !merged.applied.conflicts.is_empty() {
            let handover = self.worktree_handover(WorktreeRef { workspace, name }).await?;
            return self.end_visit(task, |_, _| Outcome::Failure(handover.message)).await;
        }
        let files = site.changed.clone();
        self.end_visit(task, |_, task| {
            (task.artifacts, task.commit) = (files, merged.commit.map(|commit| commit.id));
            Outcome::Success(String::new())
        })
        .await
    }

    /// Takes in how a visit's session ended. It is safe to repeat.
    pub(crate) async fn conclude_visit(&self, id: &TaskId, session: &SessionId, ending: Ending) -> Result<()> {
        let id = id.clone();
        let task = self.store().view(move |records| records.get::<Task>(id)).await?;
        let Some(task) = task.filter(|it| it.state == TaskState::Running && it.session() == Some(session)) else {
            return Ok(());
        };
        let (mut evidence, mut last_result) = (None, None);
        for event in self.store().events_after(session, 0).await? {
            match event.body {
                EventBody::Checked { evidence: found } => evidence = Some(found),
                EventBody::ToolFinished(result) => last_result = Some(result),
                _ => {}
            }
        }
        let spent = self.store().spent(SpentOn::Session(session.clone())).await?;
        if let Some(open) = self.opened(session) {
            open.seat.shell.shut_down().await;
        }
        self.while_held(&task, move |records, board, task| {
            (task.tokens, task.usd) = (task.tokens + spent.tokens, task.usd + spent.usd);
            let outcome = match (&boards::column(board, &task.column)?.1.work, ending.status) {
                (Work::Agent { yields, .. }, TurnStatus::Done) => briefs::hear(board, task, *yields, ending.text),
                (Work::Checks, TurnStatus::Done) => {
                    (task.evidence, task.waived) = (evidence, false);
                    match task.is_proven() {
                        true => Outcome::Success(String::new()),
                        false => Outcome::Failure(task.evidence.as_ref().map(Evidence::failures).unwrap_or_default()),
                    }
                }
                (Work::Script { .. }, TurnStatus::Done) => match last_result {
                    Some(result) if result.outcome == tiller_protocol::Outcome::Ok => Outcome::Success(result.output),
                    other => Outcome::Failure(other.map(|result| result.output).unwrap_or_default()),
                },
                _ => Outcome::Blocked(ending.text),
            };
            moves::conclude(records, task, outcome)
        })
        .await
    }

    pub(super) async fn task(&self, id: TaskId) -> Result<(Board, Task)> {
        self.store()
            .view(move |records| {
                let task = tasks::get(records, &id)?;
                Ok((boards::get(records, &task.workspace, &task.board)?, task))
            })
            .await
    }
}

/// What is left of the task's budget, within the column's time.
fn allowance(column: &Column, task: &Task) -> Result<Allowance> {
    let budget = task.draft.budget;
    let (tokens, usd) =
        (budget.tokens.map(|all| all.saturating_sub(task.tokens)), budget.usd.map(|all| all - task.usd));
    if tokens == Some(0) || usd.is_some_and(|left| left <= 0.0) {
        return Err(Error::conflict("Its budget is used up. Edit the task to raise it."));
    }
    let seconds = Some(column.minutes.unwrap_or(DEFAULT_MINUTES).saturating_mul(60));
    Ok(Allowance { tokens, usd, ..budget }.within(Allowance { seconds, ..Allowance::default() }))
}

fn worktree_name(task: &Task) -> String {
    let title = task.draft.title.to_lowercase();
    let words = title.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| (1..=12).contains(&word.len()));
    let id = task.id.as_str();
    words.take(3).chain([&id[id.len() - 5..]]).collect::<Vec<_>>().join("-")
}
