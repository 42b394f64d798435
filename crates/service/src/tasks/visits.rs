//! One stay of a task in a column. Whatever runs does so in a session, on the one loop and behind the one gate.

use serde_json::json;
use tiller_orchestration::tasks::{
    self, boards, briefs, leases,
    moves::{self, Outcome},
};
use tiller_protocol::{
    Agent, Allowance, Board, CallId, Column, Error, EventBody, Evidence, Goal, Mode, Result, SessionId, Task, TaskId,
    TaskState, ToolCall, TurnStatus, Work, WorktreeOperations, WorktreeRef, Yield,
};
use tiller_store::SpentOn;

use super::{merging, team, watch};
use crate::{Service, blocking, unattended::Ending};

const DEFAULT_MINUTES: u32 = 30;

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
            task.worktree = Some(worktree_name(&task));
        }
        if task.worktree.is_some() && task.branch.is_none() {
            let project = task.workspace.clone();
            task.branch = blocking(move || Ok(tiller_git::branch(project.as_ref()))).await?;
        }
        if (&task.worktree, &task.branch) != (&then.worktree, &then.branch) {
            let (worktree, branch) = (task.worktree.clone(), task.branch.clone());
            let note = self.while_held(then, |records, _, task| {
                task.worktree = worktree;
                task.branch = branch;
                records.put(task)
            });
            note.await?;
        }
        // These put a session into its worktree, which is made if need be.
        let mut events = match &task.worktree {
            Some(name) => {
                self.sessions().checkouts().enter(task.workspace.clone(), name, task.mode, task.trusted).await?
            }
            None => Vec::new(),
        };
        match &column.work {
            Work::Agent { agent, instructions, yields } => {
                let brief = briefs::brief(&board, &task, instructions, *yields, &self.changed_by(&task).await?);
                let agent = self.worker(&board, column, &task, agent.as_deref(), *yields).await?;
                self.start_session(&task, agent, events, Some(self.without_secrets(&brief).await?)).await
            }
            Work::Checks => {
                let (checks, criteria) = (task.checks(&board), task.draft.criteria.clone());
                if checks.is_empty() && criteria.is_empty() {
                    return Err(Error::conflict("Done means checked, and it has no check. Add one, or waive this."));
                }
                let objective = format!("{}\n\n{}", task.draft.title, task.draft.description);
                let check_seconds = column.minutes.map(|minutes| minutes.saturating_mul(60));
                let goal = Goal { objective, checks, criteria, check_seconds, once: true, ..Goal::default() };
                events.push(EventBody::GoalSet { goal: Some(goal) });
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
                events.push(EventBody::CallMade { call, within: None });
                self.start_session(&task, Agent { limits: allowance(column, &task)?, ..Agent::default() }, events, None)
                    .await
            }
            Work::Gate { action } => self.open_gate(&board, column, &task, action, events).await,
            Work::Lead => self.while_held(&task, team::ask_lead).await,
            Work::Milestones => self.while_held(&task, |records, _, task| moves::open_milestones(records, task)).await,
            Work::Merge => self.merge(&board, column, &task, events).await,
            Work::Plain | Work::End => Err(Error::conflict("Its column was changed meanwhile. Retry it.")),
        }
    }

    /// The files that its worktree has changed.
    pub(super) async fn changed_by(&self, task: &Task) -> Result<Vec<String>> {
        let Some(name) = task.worktree.clone() else { return Ok(Vec::new()) };
        let changes =
            self.worktrees().worktree_changes(WorktreeRef { workspace: task.workspace.clone(), name }).await?;
        Ok(changes.files.into_iter().flat_map(|file| file.old_path.into_iter().chain([file.path])).collect())
    }

    /// Of its files as they are now. It fails if its worktree is gone.
    pub(super) async fn fingerprint(&self, task: &Task) -> Result<String> {
        let folder = match &task.worktree {
            Some(name) => self.worktrees().checkout(&task.workspace, name).await?.folder,
            None => task.workspace.clone(),
        };
        blocking(move || Ok(tiller_git::fingerprint(folder.as_ref()))).await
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
        self.sessions().stop_commands(session).await;
        self.while_held(&task, move |records, board, task| {
            tasks::charge(records, task, spent.tokens, spent.usd)?;
            let outcome = match (&boards::column(board, &task.column)?.1.work, ending.status) {
                (Work::Agent { yields, .. }, TurnStatus::Done) => briefs::hear(board, task, *yields, ending.text),
                (Work::Checks, TurnStatus::Done) => {
                    (task.evidence, task.waived) = (evidence, false);
                    match task.is_proven() {
                        true => Outcome::Success(String::new()),
                        false => {
                            Outcome::Failure(task.evidence.as_ref().map(Evidence::failures).unwrap_or_default().into())
                        }
                    }
                }
                (Work::Script { .. }, TurnStatus::Done) => match last_result {
                    Some(result) if result.outcome == tiller_protocol::Outcome::Ok => Outcome::Success(result.output),
                    other => Outcome::Failure(other.map(|result| result.output).unwrap_or_default()),
                },
                (Work::Merge, TurnStatus::Done) if let Some(evidence) = evidence => {
                    return merging::hear_checks(records, task, evidence);
                }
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
