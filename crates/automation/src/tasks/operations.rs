//! The operations on boards and tasks.

use tiller_io::blocking;
use tiller_protocol::{
    Board, BoardRef, ChangeTask, ClaimTask, CreateTask, Error, ImportPlans, Letter, Mode, ReleaseTask, Result,
    SendLetter, SharePlans, StartTeam, Task, TaskChange, TaskDetail, TaskDraft, TaskOperations, TaskQuery, TaskRef,
    TaskState, WorkspaceRef, text,
};
use tiller_sessions::{
    Sessions,
    agents::Terms,
    messages::{check_name, check_text, message},
    now,
};
use tiller_store::{Record, RecordView, Records};

use super::{
    Teams, Visits,
    commands::CommandHistory,
    default_terms,
    reports::report_state,
    rules::{self, boards, changes, graph, leases},
    share, teams, visit_sessions,
};

/// How much of a conversation a handoff is given, from its end.
const LONGEST_PAST: usize = 200 << 10;

pub struct Boards {
    sessions: Sessions,
    visits: Visits,
    teams: Teams,
    commands: CommandHistory,
}

impl TaskOperations for Boards {
    async fn board_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Board>> {
        let workspace = self.sessions.workspaces().project(&workspace)?;
        self.sessions.store().view(move |records| boards::all(records, &workspace)).await
    }

    async fn board_save(&self, board: Board) -> Result<Board> {
        let board = Board { workspace: self.sessions.workspaces().project(&board.workspace)?, ..board };
        self.sessions.store().transact(move |records| boards::save(records, &board).map(|()| board)).await
    }

    async fn board_remove(&self, BoardRef { workspace, board }: BoardRef) -> Result<()> {
        let workspace = self.sessions.workspaces().project(&workspace)?;
        let remove = move |records: &Records<'_>| {
            let board = boards::get(records, &workspace, &board)?;
            if !records.tasks(&workspace, Some(&board.name))?.is_empty() {
                return Err(Error::conflict(text!("board-has-tasks")));
            }
            records.within::<Letter>(board.id())?.iter().try_for_each(|letter| records.remove::<Letter>(&letter.id))?;
            records.remove::<Board>(board.id())
        };
        self.sessions.store().transact(remove).await
    }

    async fn task_list(&self, TaskQuery { workspace, board }: TaskQuery) -> Result<Vec<Task>> {
        let workspace = self.sessions.workspaces().project(&workspace)?;
        self.sessions.store().view(move |records| records.tasks(&workspace, board.as_deref())).await
    }

    async fn task_get(&self, TaskRef { task }: TaskRef) -> Result<TaskDetail> {
        let read = move |records: &RecordView<'_>| {
            let task = rules::get(records, &task)?;
            let board = boards::get(records, &task.workspace, &task.board)?;
            let milestones = task.milestones.iter().map(|id| rules::get(records, id)).collect::<Result<Vec<_>>>()?;
            let waitpoints = records.waitpoints(&task.workspace, Some(&task))?;
            Ok((task, board, milestones, waitpoints))
        };
        let (task, board, milestones, waitpoints) = self.sessions.store().view(read).await?;
        let checks = task.checks(&board);
        let stale = self.is_evidence_stale(&task).await;
        let commands = self.commands.read(self.sessions.store(), &task, &milestones).await?;
        Ok(TaskDetail { task, checks, stale, commands, waitpoints })
    }

    async fn task_create(&self, CreateTask { workspace, board, mut draft, from, mode }: CreateTask) -> Result<Task> {
        let workspace = self.sessions.workspaces().project(&workspace)?;
        let board = board.unwrap_or_else(|| boards::DEFAULT.into());
        let mut terms = default_terms(&self.sessions, &workspace)?;
        if let Some(from) = from {
            let session = self.sessions.store().session(&from).await?;
            if board == "handoff" {
                let past = tiller_sessions::transcript_markdown(&session, &self.sessions.masked_line(&session).await?);
                let end = tiller_secrets::cut::tail(&past, LONGEST_PAST);
                draft.description += &format!("\n\nThe conversation to hand over:\n\n{end}");
            }
            terms = Terms { mode: session.mode, model: session.model, trusted: session.trusted || terms.trusted };
        }
        terms.mode = terms.mode.min(mode.unwrap_or(Mode::Full));
        self.redact(&mut draft).await?;
        self.sessions.store().open_workspace(&workspace).await?;
        let add = move |records: &Records<'_>| {
            let board = boards::get(records, &workspace, &board)?;
            let mut task = graph::new(&board, draft, terms);
            teams::skip_plan(&board, &mut task);
            graph::add(records, &board, task)
        };
        self.sessions.store().transact(add).await
    }

    async fn task_change(&self, ChangeTask { task, mut change }: ChangeTask) -> Result<Task> {
        match &mut change {
            TaskChange::Comment { text } => *text = self.sessions.mask_message(check_text(text)?).await?,
            TaskChange::Edit { draft } => self.redact(draft).await?,
            TaskChange::Waive { reason, follow_up } => {
                *reason = self.sessions.mask_message(reason).await?;
                *follow_up = self.sessions.mask_message(follow_up).await?;
            }
            TaskChange::Retarget { branch } => {
                let id = task.clone();
                let project = self.sessions.store().view(move |records| rules::get(records, &id)).await?.workspace;
                let branch = branch.clone();
                blocking(move || tiller_git::require_branch(project.as_ref(), &branch)).await?;
            }
            _ => {}
        }
        let sessions = self.sessions.clone();
        let apply = move |records: &Records<'_>| {
            let mut task = rules::get(records, &task)?;
            let state = task.state;
            let at_work = task.session().filter(|_| state == TaskState::Running).cloned();
            if let (TaskChange::Comment { text }, Some(session)) = (&change, at_work)
                && records.session(&session)?.agent.is_some()
            {
                records.log(&session, vec![message(text.clone())])?;
            }
            let interrupted = changes::apply(records, &mut task, change)?;
            if task.state != state {
                report_state(&sessions, records, &mut task)?;
            }
            visit_sessions::unwatch(records, &interrupted)?;
            Ok((task, interrupted))
        };
        let (task, interrupted) = self.sessions.store().transact(apply).await?;
        visit_sessions::stop(&self.sessions, &interrupted).await?;
        Ok(task)
    }

    async fn task_claim(&self, input: ClaimTask) -> Result<Option<Task>> {
        let input = ClaimTask {
            workspace: self.sessions.workspaces().project(&input.workspace)?,
            owner: check_name(&input.owner)?,
            ..input
        };
        self.sessions.store().transact(move |records| leases::claim(records, &input, now()?)).await
    }

    async fn task_release(&self, input: ReleaseTask) -> Result<Task> {
        let sessions = self.sessions.clone();
        let note = self.sessions.mask_message(&input.note).await?;
        let release = move |records: &Records<'_>| {
            let mut task = leases::release(records, ReleaseTask { note, ..input }, now()?)?;
            report_state(&sessions, records, &mut task)?;
            Ok(task)
        };
        self.sessions.store().transact(release).await
    }

    async fn team_start(&self, input: StartTeam) -> Result<Board> {
        self.teams.start(input).await
    }

    async fn team_letters(&self, input: BoardRef) -> Result<Vec<Letter>> {
        self.teams.letters(input).await
    }

    async fn team_send(&self, input: SendLetter) -> Result<Letter> {
        self.teams.send(input).await
    }

    async fn plan_share(&self, input: SharePlans) -> Result<String> {
        share::export(&self.sessions, input).await
    }

    async fn plan_import(&self, input: ImportPlans) -> Result<Vec<Task>> {
        share::import(&self.sessions, input).await
    }
}

impl Boards {
    pub(crate) fn new(sessions: Sessions, visits: Visits, teams: Teams) -> Self {
        Self { sessions, visits, teams, commands: CommandHistory::default() }
    }

    async fn redact(&self, draft: &mut TaskDraft) -> Result<()> {
        let mut fields = serde_json::json!(draft);
        self.sessions.engine().secrets().await.redact_strings(&mut fields);
        *draft = serde_json::from_value(fields).map_err(Error::internal)?;
        Ok(())
    }

    /// This looks at every file. A running task is asked for at each step, so it is left to its merge, which looks too.
    async fn is_evidence_stale(&self, task: &Task) -> bool {
        match &task.evidence {
            Some(evidence) if !matches!(task.state, TaskState::Done | TaskState::Running) => {
                self.visits.fingerprint(task).await.is_ok_and(|files| files != evidence.checkpoint)
            }
            _ => false,
        }
    }
}
