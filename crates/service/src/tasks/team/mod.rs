//! A team is a board with a lead and members. The lead writes the list, and members claim from it.

mod letters;
pub(crate) mod tool;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tiller_agent::{TurnContext, TurnSetup};
use tiller_orchestration::tasks::{self, boards, briefs};
use tiller_protocol::{
    Agent, Board, Error, Member, Mode, Purpose, Result, SessionId, StartTeam, Task, TaskDraft, TaskState, Team, Work,
    Yield,
};
use tiller_providers::role_or;
use tiller_sessions::agents::definition::is_name;
use tiller_store::{Record, Records};

pub(super) use self::letters::{empty_inbox, post, tell_lead};
use self::tool::{Seat, TeamTool};
use crate::{Assignment, Service, messages::check_text};

pub(super) const PERSON: &str = "person";
const LEAD: &str = "lead";
const LEADING: &str = include_str!("../../../prompts/team-lead.md");
const MOST_MEMBERS: usize = 12;

/// Finds a team from its lead's session.
#[derive(Serialize, Deserialize)]
struct Leads {
    session: SessionId,
    board: String,
}

impl Record for Leads {
    const KIND: &str = "lead";
    const TOPIC: Option<tiller_protocol::Topic> = Some(tiller_protocol::Topic::Tasks);

    fn id(&self) -> String {
        self.session.to_string()
    }
}

impl Service {
    pub(super) async fn start_team(
        &self,
        StartTeam { workspace, name, objective, members, checks, mode }: StartTeam,
    ) -> Result<Board> {
        let (workspace, objective) = (self.project(&workspace)?, self.without_secrets(check_text(&objective)?).await?);
        let is_fit = |(place, Member { name, agent, .. }): (usize, &Member)| {
            let is_first = members.iter().position(|other| other.name == *name) == Some(place);
            is_first && is_name(name) && ![LEAD, PERSON].contains(&&**name) && agent.as_deref().is_none_or(is_name)
        };
        if !(1..=MOST_MEMBERS).contains(&members.len()) || !members.iter().enumerate().all(is_fit) {
            return Err(Error::bad_input(format!(
                "A team has 1 to {MOST_MEMBERS} members, each with a name of its own: letters, digits, `-` and `_`."
            )));
        }
        let (mut terms, lead) = (self.terms(&workspace)?, SessionId::random());
        let roster: String = members.iter().map(|member| format!("\n- {}: {}", member.name, member.role)).collect();
        let agent = Agent { name: LEAD.into(), instructions: format!("{LEADING}{roster}"), ..Agent::default() };
        terms.mode = terms.mode.min(mode.unwrap_or(Mode::Full));
        terms.model = role_or(&*self.settings()?, "planning", &terms.model);
        let assignment = Assignment { agent, purpose: Purpose::Person };
        let opening = assignment.opening(&workspace, terms, Some(format!("Team {name}")));
        let (concurrency, team) = (Some(members.len() as u32), Some(Team { lead: lead.clone(), members }));
        let board =
            Board { name, description: objective.clone(), checks, concurrency, team, ..boards::for_a_team(&workspace) };
        self.store().open_workspace(&workspace).await?;
        let found = move |records: &Records<'_>| {
            if boards::get(records, &workspace, &board.name).is_ok() {
                return Err(Error::conflict(format!(
                    "There is a board `{}` already. Choose another name.",
                    board.name
                )));
            }
            boards::save(records, &board)?;
            records.log(&lead, opening)?;
            records.put(&Leads { session: lead, board: board.name.clone() })?;
            tell_lead(records, &board, objective).map(|()| board)
        };
        self.store().transact(found).await
    }

    /// Who speaks is known from the session, never from an argument.
    pub(crate) async fn equip_team(&self, turn_context: &TurnContext, kit: &mut TurnSetup) -> Result<()> {
        let session = turn_context.session.clone();
        if session.agent.is_none() {
            return Ok(());
        }
        let seat = self.store().view(move |records| {
            let (board, name) = match (&session.purpose, records.get::<Leads>(&session.id)?) {
                (Purpose::Task { task }, _) => match records.get::<Task>(task)? {
                    Some(Task { board, draft: TaskDraft { assignee: Some(name), .. }, .. }) => (board, name),
                    _ => return Ok(None),
                },
                (_, Some(leads)) => (leads.board, LEAD.into()),
                _ => return Ok(None),
            };
            let board = boards::get(records, &session.workspace, &board).ok().filter(|board| board.team.is_some());
            Ok(board.map(|board| Seat { board: board.name, name, session }))
        });
        kit.tools.extend(seat.await?.map(|seat| Arc::new(TeamTool { service: self.clone(), seat }) as _));
        Ok(())
    }
}

pub(super) fn member<'a>(board: &'a Board, task: &Task) -> Option<&'a Member> {
    board.team.as_ref()?.members.iter().find(|member| task.draft.assignee.as_ref() == Some(&member.name))
}

pub(super) fn enlist(agent: &mut Agent, Member { name, role, model, .. }: &Member) {
    agent.instructions += &format!(
        "\nYou are {name}, in a team. Your role: {role}\nOthers work beside you, each on a copy of the files. Use `team` to see the list and to write to them."
    );
    (agent.name, agent.model) = (name.clone(), model.clone().or(agent.model.take()));
    agent.rights.tools.iter_mut().for_each(|tools| tools.push("team".into()));
}

/// A team's task begins with a plan only if its lead asks for one.
pub(super) fn skip_plan(board: &Board, task: &mut Task) {
    let working = board.columns.iter().find(|it| matches!(it.work, Work::Agent { yields: Yield::Changes, .. }));
    if let Some(column) = working.filter(|_| board.team.is_some()) {
        task.column.clone_from(&column.name);
    }
}

pub(super) fn ask_lead(records: &Records<'_>, board: &Board, task: &mut Task) -> Result<()> {
    (task.state, task.lease) = (TaskState::Waiting, None);
    tasks::save(records, task)?;
    let plan = briefs::case(board, task, &[], &[]);
    tell_lead(records, board, format!("Approve or reject the plan for {} \"{}\":\n\n{plan}", task.id, task.draft.title))
}
