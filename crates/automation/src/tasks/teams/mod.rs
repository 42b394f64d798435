//! A team is a board with a lead and members. The lead writes the list, and members claim from it.

mod letters;
mod tool;

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};
use tiller_agent::{State, ToolProvider, TurnContext, TurnSetup};
use tiller_protocol::{
    Agent, Board, BoardRef, Error, Letter, Member, Mode, Purpose, Result, SendLetter, Session, SessionId, StartTeam,
    Task, TaskDraft, TaskState, Team, Topic, Work, Yield, text,
};
use tiller_providers::role_or;
use tiller_sessions::{Assignment, Sessions, agents::definition::is_name, messages::check_text};
use tiller_store::{Record, RecordView, Records, board_key};
use tiller_tools::Tool;

pub(super) use self::letters::{take_letters, tell_lead};
pub(crate) use self::tool::TeamTool;
use self::{letters::post, tool::Teammate};
use super::{
    default_terms,
    rules::{self, boards, briefs},
};

const PERSON: &str = "person";
const LEAD: &str = "lead";
const LEAD_INSTRUCTIONS: &str = include_str!("../../../prompts/team-lead.md");
const MOST_MEMBERS: usize = 12;

/// Finds a team from its lead's session.
#[derive(Serialize, Deserialize)]
struct Leads {
    session: SessionId,
    board: String,
}

impl Record for Leads {
    const KIND: &str = "lead";
    const TOPIC: Option<Topic> = Some(Topic::Tasks);

    fn id(&self) -> String {
        self.session.to_string()
    }
}

#[derive(Clone)]
pub struct Teams {
    sessions: Sessions,
}

impl Teams {
    pub(crate) fn new(sessions: Sessions) -> Self {
        Self { sessions }
    }

    /// Makes the team's board and its lead's session, and gives the lead the objective.
    pub(super) async fn start(&self, input: StartTeam) -> Result<Board> {
        let StartTeam { workspace, name, objective, members, checks, mode } = input;
        let workspace = self.sessions.workspaces().project(&workspace)?;
        let objective = self.sessions.mask_message(check_text(&objective)?).await?;
        check_members(&members)?;

        let mut terms = default_terms(&self.sessions, &workspace)?;
        terms.mode = terms.mode.min(mode.unwrap_or(Mode::Full));
        terms.model = role_or(&*self.sessions.settings()?, "planning", &terms.model);
        let roster: String = members.iter().map(|member| format!("\n- {}: {}", member.name, member.role)).collect();
        let agent =
            Agent { name: LEAD.into(), instructions: format!("{LEAD_INSTRUCTIONS}{roster}"), ..Agent::default() };
        let assignment = Assignment { agent, purpose: Purpose::Person };
        let opening = assignment.opening(&workspace, terms, Some(format!("Team {name}")));

        let lead = SessionId::random();
        let board = Board {
            name,
            description: objective.clone(),
            checks,
            concurrency: Some(members.len() as u32),
            team: Some(Team { lead: lead.clone(), members }),
            ..boards::for_a_team(&workspace)
        };
        self.sessions.store().open_workspace(&workspace).await?;
        let create = move |records: &Records<'_>| {
            if boards::get(records, &workspace, &board.name).is_ok() {
                return Err(Error::conflict(text!("board-exists", name = board.name)));
            }
            boards::save(records, &board)?;
            records.log(&lead, opening)?;
            records.put(&Leads { session: lead, board: board.name.clone() })?;
            tell_lead(records, &board, objective)?;
            Ok(board)
        };
        self.sessions.store().transact(create).await
    }

    pub(super) async fn letters(&self, BoardRef { workspace, board }: BoardRef) -> Result<Vec<Letter>> {
        let key = board_key(&self.sessions.workspaces().project(&workspace)?, &board);
        self.sessions.store().view(move |records| records.within(key)).await
    }

    /// Sends a letter from the person.
    pub(super) async fn send(&self, SendLetter { workspace, board, to, text }: SendLetter) -> Result<Letter> {
        let workspace = self.sessions.workspaces().project(&workspace)?;
        let text = self.sessions.mask_message(check_text(&text)?).await?;
        let send =
            move |records: &Records<'_>| post(records, &boards::get(records, &workspace, &board)?, PERSON, &to, text);
        self.sessions.store().transact(send).await
    }
}

impl ToolProvider for Teams {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            if turn.session.agent.is_none() {
                return Ok(());
            }
            let session = turn.session.clone();
            if let Some(caller) = self.sessions.store().view(move |records| teammate(records, session)).await? {
                setup.tools.push(Arc::new(TeamTool { sessions: self.sessions.clone(), caller }));
            }
            Ok(())
        }
        .boxed()
    }
}

/// Who calls the tool is known from the session, never from an argument.
fn teammate(records: &RecordView<'_>, session: Session) -> Result<Option<Teammate>> {
    let (board, name) = match (&session.purpose, records.get::<Leads>(&session.id)?) {
        (Purpose::Task { task }, _) => match records.get::<Task>(task)? {
            Some(Task { board, draft: TaskDraft { assignee: Some(name), .. }, .. }) => (board, name),
            _ => return Ok(None),
        },
        (_, Some(leads)) => (leads.board, LEAD.into()),
        _ => return Ok(None),
    };
    let board = boards::get(records, &session.workspace, &board).ok().filter(|board| board.team.is_some());
    Ok(board.map(|board| Teammate { board: board.name, name, session }))
}

fn check_members(members: &[Member]) -> Result<()> {
    let is_valid = |(index, Member { name, agent, .. }): (usize, &Member)| {
        let is_unique = members[..index].iter().all(|earlier| earlier.name != *name);
        is_unique && is_name(name) && ![LEAD, PERSON].contains(&&**name) && agent.as_deref().is_none_or(is_name)
    };
    if !(1..=MOST_MEMBERS).contains(&members.len()) || !members.iter().enumerate().all(is_valid) {
        return Err(Error::bad_input(text!("team-members-invalid", most_members = MOST_MEMBERS)));
    }
    Ok(())
}

/// The member that a task is assigned to.
pub(super) fn member<'a>(board: &'a Board, task: &Task) -> Option<&'a Member> {
    board.team.as_ref()?.members.iter().find(|member| task.draft.assignee.as_ref() == Some(&member.name))
}

/// Gives an agent a member's name, role and model, and the `team` tool.
pub(super) fn make_member(agent: &mut Agent, Member { name, role, model, .. }: &Member) {
    agent.instructions += &format!(
        "\nYou are {name}, in a team. Your role: {role}\nOthers work beside you, each on a copy of the files. Use `team` to see the list and to write to them."
    );
    agent.name.clone_from(name);
    if model.is_some() {
        agent.model.clone_from(model);
    }
    if let Some(tools) = &mut agent.rights.tools {
        tools.push(TeamTool::INFO.name.into());
    }
}

/// A team's task begins with a plan only if its lead asks for one.
pub(super) fn skip_plan(board: &Board, task: &mut Task) {
    let working = board.columns.iter().find(|column| matches!(column.work, Work::Agent { yields: Yield::Changes, .. }));
    if let Some(column) = working.filter(|_| board.team.is_some()) {
        task.column.clone_from(&column.name);
    }
}

pub(super) fn ask_lead(records: &Records<'_>, board: &Board, task: &mut Task) -> Result<()> {
    task.state = TaskState::Waiting;
    task.lease = None;
    rules::save(records, task)?;
    let plan = briefs::for_approval(board, task, &[], &[]);
    tell_lead(records, board, format!("Approve or reject the plan for {} \"{}\":\n\n{plan}", task.id, task.draft.title))
}
