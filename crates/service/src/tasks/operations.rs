use std::collections::HashMap;

use tiller_orchestration::tasks::{
    self, boards, changes,
    graph::{self, Terms},
    leases,
};
use tiller_protocol::{
    Board, BoardRef, ChangeTask, ClaimTask, CommandRun, CreateTask, Error, EventBody, ImportPlans, Letter, Mode,
    ReleaseTask, Result, SendLetter, SharePlans, StartTeam, Task, TaskChange, TaskDetail, TaskDraft, TaskOperations,
    TaskQuery, TaskRef, TaskState, Time, WorkspaceRef,
};
use tiller_store::{Record, Records, board_key};

use super::{team, unwatch};
use crate::{
    Service, blocking,
    messages::{check_name, check_text, message},
};

/// Of the conversation that a handoff sums up, from its end.
const LONGEST_PAST: usize = 200 << 10;

impl TaskOperations for Service {
    async fn board_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Board>> {
        let workspace = self.project(&workspace)?;
        self.store().view(move |records| boards::all(records, &workspace)).await
    }

    async fn board_save(&self, board: Board) -> Result<Board> {
        let board = Board { workspace: self.project(&board.workspace)?, ..board };
        self.store().transact(move |records| boards::save(records, &board).map(|()| board)).await
    }

    async fn board_remove(&self, BoardRef { workspace, board }: BoardRef) -> Result<()> {
        let workspace = self.project(&workspace)?;
        let remove = move |records: &Records<'_>| {
            let board = boards::get(records, &workspace, &board)?;
            if !records.tasks(&workspace, Some(&board.name))?.is_empty() {
                return Err(Error::conflict("This board still has tasks. Remove those first."));
            }
            records.within::<Letter>(board.id())?.iter().try_for_each(|it| records.remove::<Letter>(&it.id))?;
            records.remove::<Board>(board.id())
        };
        self.store().transact(remove).await
    }

    async fn task_list(&self, TaskQuery { workspace, board }: TaskQuery) -> Result<Vec<Task>> {
        let workspace = self.project(&workspace)?;
        self.store().view(move |records| records.tasks(&workspace, board.as_deref())).await
    }

    async fn task_get(&self, TaskRef { task }: TaskRef) -> Result<TaskDetail> {
        let (board, task) = self.task(task).await?;
        let stale = match task.evidence.as_ref().filter(|_| task.state != TaskState::Done) {
            Some(evidence) => self.fingerprint(&task).await.is_ok_and(|now| now != evidence.checkpoint),
            None => false,
        };
        let mut commands = self.commands(&task).await?;
        for milestone in &task.milestones {
            commands.extend(self.commands(&self.task(milestone.clone()).await?.1).await?);
        }
        commands.sort_by_key(|command| command.time);
        let (checks, own) = (task.checks(&board), task.clone());
        let waitpoints = self.store().view(move |records| records.waitpoints(&own.workspace, Some(&own))).await?;
        Ok(TaskDetail { task, checks, stale, commands, waitpoints })
    }

    async fn task_create(&self, CreateTask { workspace, board, mut draft, from, mode }: CreateTask) -> Result<Task> {
        let (workspace, board) = (self.project(&workspace)?, board.unwrap_or_else(|| boards::DEFAULT.into()));
        let mut terms = self.terms(&workspace)?;
        if let Some(from) = from {
            let session = self.store().session(&from).await?;
            if board == "handoff" {
                let past =
                    tiller_sessions::transcript_markdown(&session, &self.sessions().masked_line(&session).await?);
                let end = tiller_secrets::cut::tail(&past, LONGEST_PAST);
                draft.description += &format!("\n\nThe conversation to hand over:\n\n{end}");
            }
            terms = Terms { mode: session.mode, model: session.model, trusted: session.trusted || terms.trusted };
        }
        terms.mode = terms.mode.min(mode.unwrap_or(Mode::Full));
        self.redact(&mut draft).await?;
        self.store().open_workspace(&workspace).await?;
        let add = move |records: &Records<'_>| {
            let board = boards::get(records, &workspace, &board)?;
            let mut task = graph::new(&board, draft, terms);
            team::skip_plan(&board, &mut task);
            graph::add(records, &board, task)
        };
        self.store().transact(add).await
    }

    async fn task_change(&self, ChangeTask { task, mut change }: ChangeTask) -> Result<Task> {
        match &mut change {
            TaskChange::Comment { text } => *text = self.without_secrets(check_text(text)?).await?,
            TaskChange::Edit { draft } => self.redact(draft).await?,
            TaskChange::Waive { reason, follow_up } => {
                (*reason, *follow_up) = (self.without_secrets(reason).await?, self.without_secrets(follow_up).await?);
            }
            TaskChange::Retarget { branch } => {
                let (project, branch) = (self.task(task.clone()).await?.1.workspace, branch.clone());
                blocking(move || tiller_git::require_branch(project.as_ref(), &branch)).await?;
            }
            _ => {}
        }
        let service = self.clone();
        let apply = move |records: &Records<'_>| {
            let mut task = tasks::get(records, &task)?;
            let (state, at_work) = (task.state, task.session().filter(|_| task.state == TaskState::Running).cloned());
            if let (TaskChange::Comment { text }, Some(session)) = (&change, at_work)
                && records.session(&session)?.agent.is_some()
            {
                records.log(&session, vec![message(text.clone())])?;
            }
            let broken_off = changes::apply(records, &mut task, change)?;
            if task.state != state {
                service.tell_of(records, &mut task)?;
            }
            unwatch(records, &broken_off).map(|()| (task, broken_off))
        };
        let (task, broken_off) = self.store().transact(apply).await?;
        self.stop_visits(broken_off).await.map(|()| task)
    }

    async fn task_claim(&self, input: ClaimTask) -> Result<Option<Task>> {
        let input = ClaimTask { workspace: self.project(&input.workspace)?, owner: check_name(&input.owner)?, ..input };
        self.store().transact(move |records| leases::claim(records, &input, Time::now())).await
    }

    async fn task_release(&self, input: ReleaseTask) -> Result<Task> {
        let (service, note) = (self.clone(), self.without_secrets(&input.note).await?);
        let release = move |records: &Records<'_>| {
            let mut task = leases::release(records, ReleaseTask { note, ..input }, Time::now())?;
            service.tell_of(records, &mut task).map(|()| task)
        };
        self.store().transact(release).await
    }

    async fn team_start(&self, input: StartTeam) -> Result<Board> {
        self.start_team(input).await
    }

    async fn team_letters(&self, BoardRef { workspace, board }: BoardRef) -> Result<Vec<Letter>> {
        let key = board_key(&self.project(&workspace)?, &board);
        self.store().view(move |records| records.within(key)).await
    }

    async fn team_send(&self, SendLetter { workspace, board, to, text }: SendLetter) -> Result<Letter> {
        let (workspace, text) = (self.project(&workspace)?, self.without_secrets(check_text(&text)?).await?);
        let post = move |records: &Records<'_>| {
            team::post(records, &boards::get(records, &workspace, &board)?, team::PERSON, &to, text)
        };
        self.store().transact(post).await
    }

    async fn plan_share(&self, input: SharePlans) -> Result<String> {
        self.share_plans(input).await
    }

    async fn plan_import(&self, input: ImportPlans) -> Result<Vec<Task>> {
        self.import_plans(input).await
    }
}

impl Service {
    async fn redact(&self, draft: &mut TaskDraft) -> Result<()> {
        let mut fields = serde_json::json!(draft);
        self.engine().secrets().await.redact_strings(&mut fields);
        serde_json::from_value(fields).map(|clean| *draft = clean).map_err(Error::internal)
    }

    pub(super) fn terms(&self, workspace: &str) -> Result<Terms> {
        let model = self.usual_model();
        Ok(Terms { mode: self.settings()?.mode, model, trusted: self.host_trusts(workspace) })
    }

    pub(super) async fn stop_visits(&self, broken_off: Vec<Task>) -> Result<()> {
        for session in broken_off.iter().filter_map(Task::session) {
            self.sessions().stop(session).await?;
        }
        Ok(())
    }

    async fn commands(&self, task: &Task) -> Result<Vec<CommandRun>> {
        let (mut commands, mut places) = (Vec::new(), HashMap::new());
        for visit in &task.visits {
            let Some(session) = &visit.session else { continue };
            for event in self.store().events_after(session, 0).await? {
                match event.body {
                    EventBody::ToolStarted { call, tool, input, .. } if tool == "shell" || tool == "check" => {
                        let (task, column) = (task.id.clone(), visit.column.clone());
                        let (command, is_check) =
                            (input["command"].as_str().unwrap_or_default().into(), tool == "check");
                        places.insert(call, commands.len());
                        commands.push(CommandRun { time: event.time, task, column, command, is_check, outcome: None });
                    }
                    EventBody::ToolFinished(result) => {
                        if let Some(place) = places.get(&result.call) {
                            commands[*place].outcome = Some(result.outcome);
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(commands)
    }
}
