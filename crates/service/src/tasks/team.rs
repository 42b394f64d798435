//! A team is a board with a lead and members. The lead writes the list, and members claim from it.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tiller_agent::{Kit, Outset};
use tiller_orchestration::{
    definition::is_name,
    tasks::{
        self, boards, briefs, changes,
        graph::{self, Terms},
        moves::{self, Outcome},
    },
};
use tiller_protocol::{
    Agent, Board, Error, EventBody, Letter, Member, MessageId, Mode, Purpose, Result, Session, SessionChanges,
    SessionId, StartTeam, Task, TaskChange, TaskDraft, TaskId, TaskState, Team, Time, ToolSpec, Work, Yield,
};
use tiller_store::{Record, Records};
use tiller_tools::{Attempt, Output, Prepared, Scope, Tool, arguments, spec};

use super::operations::unwatch;
use crate::{
    Assignment, Service,
    children::message,
    unattended::{Cause, Watch, check_text},
};

pub(super) const PERSON: &str = "person";
const LEAD: &str = "lead";
const LEADING: &str = include_str!("../../prompts/team-lead.md");
const MOST_MEMBERS: usize = 12;
const MOST_TASKS: usize = 100;
/// Between agents, since the person last wrote.
const MOST_LETTERS: u32 = 100;

/// Finds a team from its lead's session.
#[derive(Serialize, Deserialize)]
struct Leads {
    session: SessionId,
    board: String,
}

impl Record for Leads {
    const KIND: &str = "lead";

    fn id(&self) -> String {
        self.session.to_string()
    }
}

impl Service {
    pub(super) async fn start_team(
        &self,
        StartTeam { workspace, name, objective, members, checks }: StartTeam,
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
        let (Terms { mode, model, trusted }, lead) = (self.terms(&workspace)?, SessionId::random());
        let roster: String = members.iter().map(|member| format!("\n- {}: {}", member.name, member.role)).collect();
        let agent = Agent { name: LEAD.into(), instructions: format!("{LEADING}{roster}"), ..Agent::default() };
        let model = tiller_providers::role_or(&*self.settings()?, "planning", &model);
        let opening = vec![
            EventBody::SessionCreated { workspace: workspace.clone(), mode, model, trusted },
            Assignment { agent, purpose: Purpose::Person }.event(),
            EventBody::SessionUpdated(SessionChanges { title: Some(format!("Team {name}")), ..Default::default() }),
        ];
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
    pub(crate) async fn equip_team(&self, outset: &Outset, kit: &mut Kit) -> Result<()> {
        let session = outset.session.clone();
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
    let plan = briefs::case(board, task, &[]);
    tell_lead(records, board, format!("Approve or reject the plan for {} \"{}\":\n\n{plan}", task.id, task.draft.title))
}

pub(super) fn tell_lead(records: &Records<'_>, board: &Board, text: String) -> Result<()> {
    match board.team.as_ref().filter(|team| records.session(&team.lead).is_ok_and(|it| it.deleted.is_none())) {
        Some(Team { lead, .. }) => Watch::begin(records, lead, lead.to_string(), Cause::Letter, Some(text)).map(drop),
        None => Ok(()),
    }
}

/// It reaches a member who is at work at once, and any other with their next task.
pub(super) fn post(records: &Records<'_>, board: &Board, from: &str, to: &str, text: String) -> Result<Letter> {
    let members = board.team.iter().flat_map(|team| &team.members).map(|member| member.name.as_str());
    let names: Vec<_> = board.team.iter().map(|_| LEAD).chain(members).collect();
    if !names.contains(&to) || from == to {
        return Err(Error::bad_input(format!("`{to}` is no other member of this team. It has: {}.", names.join(", "))));
    }
    let recent = records.latest::<Letter>(board.id(), MOST_LETTERS)?;
    if from != PERSON && recent.len() == MOST_LETTERS as usize && recent.iter().all(|letter| letter.from != PERSON) {
        return Err(Error::conflict("The team has used up its messages until the person writes. Go on without."));
    }
    let (id, workspace) = (MessageId::random().to_string(), board.workspace.clone());
    let mut letter = Letter {
        id,
        workspace,
        board: board.name.clone(),
        from: from.into(),
        to: to.into(),
        text,
        time: Time::now(),
        delivered: true,
    };
    let is_theirs = |task: &&Task| {
        task.draft.assignee.as_deref() == Some(to)
            && boards::column(board, &task.column).is_ok_and(|(_, it)| matches!(it.work, Work::Agent { .. }))
    };
    match records.tasks_in_state(board, TaskState::Running)?.iter().find(is_theirs).and_then(Task::session) {
        Some(session) => records.log(session, vec![message(read(&letter))])?,
        None if to == LEAD => tell_lead(records, board, read(&letter))?,
        None => letter.delivered = false,
    }
    records.put(&letter).map(|()| letter)
}

fn read(letter: &Letter) -> String {
    format!("A message from {}:\n{}", letter.from, letter.text)
}

/// What waited for the task's member.
pub(super) fn empty_inbox(records: &Records<'_>, board: &Board, task: &Task) -> Result<String> {
    let Some(member) = member(board, task) else { return Ok(String::new()) };
    let mut text = String::new();
    for letter in records.within::<Letter>(board.id())?.into_iter().filter(|it| !it.delivered && it.to == member.name) {
        text += &format!("\n\n{}", read(&letter));
        records.put(&Letter { delivered: true, ..letter })?;
    }
    Ok(text)
}

#[derive(Clone)]
struct Seat {
    board: String,
    name: String,
    session: Session,
}

#[derive(Clone)]
struct TeamTool {
    service: Service,
    seat: Seat,
}

#[derive(Deserialize)]
struct Input {
    action: String,
    #[serde(default)]
    to: Option<String>,
    #[serde(default)]
    text: String,
    #[serde(default)]
    task: Option<TaskId>,
    #[serde(default)]
    title: String,
    #[serde(default)]
    needs: Vec<TaskId>,
    #[serde(default)]
    checks: Vec<String>,
    #[serde(default)]
    plan_first: bool,
}

impl Tool for TeamTool {
    fn name(&self) -> &str {
        "team"
    }

    fn spec(&self) -> ToolSpec {
        let (text, texts) = (json!({"type": "string"}), json!({"type": "array", "items": {"type": "string"}}));
        if self.seat.name != LEAD {
            let properties =
                json!({"action": {"type": "string", "enum": ["list", "message"]}, "to": text, "text": text});
            return spec(
                "team",
                "List the team's tasks, or send `text` `to` a member or `lead`.",
                properties,
                &["action"],
            );
        }
        spec(
            "team",
            "list: the tasks. create: a task with `title`, `text`, `checks` (commands that prove it), and optionally \
             `needs` (ids), `to` (else any free member claims it) and `plan_first`. message: `text` `to` a member. \
             approve, reject: the plan of `task`, with `text`. retry, cancel: a `task`; retry may give it `to` another.",
            json!({
                "action": {"type": "string", "enum": ["list", "create", "message", "approve", "reject", "retry", "cancel"]},
                "task": text, "title": text, "text": text, "to": text, "needs": texts, "checks": texts,
                "plan_first": {"type": "boolean"},
            }),
            &["action"],
        )
    }

    fn prepare(&self, input: Value, _: Scope) -> BoxFuture<'_, Attempt<Prepared>> {
        async {
            let (input, Self { service, seat }): (Input, _) = (arguments(input)?, self.clone());
            Ok(Prepared::new(None, |_| async move {
                let acted = async {
                    let (text, broken_off) = service.store().transact(move |records| seat.act(records, input)).await?;
                    service.stop_visits(broken_off).await.map(|()| Output::new(text, None))
                };
                acted.await.map_err(|error| error.message)
            }))
        }
        .boxed()
    }
}

impl Seat {
    /// What the model is told, and the tasks whose work was broken off.
    fn act(&self, records: &Records<'_>, input: Input) -> Result<(String, Vec<Task>)> {
        let board = boards::get(records, &self.session.workspace, &self.board)?;
        let all = || records.tasks(&board.workspace, Some(&board.name));
        let to = input.to.clone().filter(|name| !name.is_empty());
        let told = match input.action.as_str() {
            "list" => {
                let line = |Task { id, draft, state, column, .. }: &Task| {
                    format!(
                        "{id} \"{}\": {state:?} in {column}, {}\n",
                        draft.title,
                        draft.assignee.as_deref().unwrap_or("unclaimed")
                    )
                };
                Some(all()?.iter().map(line).collect::<String>())
                    .filter(|it| !it.is_empty())
                    .unwrap_or_else(|| "The list is empty.".into())
            }
            "message" => post(records, &board, &self.name, &to.unwrap_or_default(), check_text(&input.text)?.into())
                .map(|_| "Sent.".into())?,
            _ if self.name != LEAD => return Err(Error::bad_input("Only the lead can do that. Write to it.")),
            "create" => self.create(records, &board, all()?, Input { to, ..input })?,
            _ => return self.decide(records, &board, Input { to, ..input }),
        };
        Ok((told, Vec::new()))
    }

    fn create(&self, records: &Records<'_>, board: &Board, all: Vec<Task>, input: Input) -> Result<String> {
        // A call that a crash cut off may be made again.
        if let Some(same) = all.iter().find(|task| task.draft.title == input.title && !task.state.is_over()) {
            return Ok(format!("That is on the list already, as {}.", same.id));
        }
        let lead = records.session(&self.session.id)?;
        if all.len() >= MOST_TASKS || lead.mode == Mode::Plan {
            return Err(Error::conflict(format!("A lead makes up to {MOST_TASKS} tasks, and none in plan mode.")));
        }
        if input.checks.is_empty() && board.checks.is_empty() {
            return Err(Error::bad_input("Give it `checks`: commands that exit 0 only if the work is right."));
        }
        let Input { title, text: description, needs, checks, to: assignee, plan_first, .. } = input;
        let draft = TaskDraft { title, description, needs, checks, assignee, ..TaskDraft::default() };
        let mut task = graph::new(board, draft, Terms { mode: lead.mode, model: lead.model, trusted: lead.trusted });
        if !plan_first {
            skip_plan(board, &mut task);
        }
        Ok(format!("Created {}. You will be told when it ends.", graph::add(records, board, task)?.id))
    }

    fn decide(&self, records: &Records<'_>, board: &Board, input: Input) -> Result<(String, Vec<Task>)> {
        let named = input.task.as_ref().map(|id| records.get::<Task>(id)).transpose()?.flatten();
        let on_the_list = named.filter(|task| task.board == board.name && task.workspace == board.workspace);
        let mut task = on_the_list.ok_or_else(|| Error::bad_input("`task` must be an id from this team's list."))?;
        let waits_for_lead =
            task.state == TaskState::Waiting && boards::column(board, &task.column)?.1.work == Work::Lead;
        let mut broken_off = Vec::new();
        match input.action.as_str() {
            "approve" if waits_for_lead => moves::conclude(records, &mut task, Outcome::Success(input.text))?,
            "reject" if waits_for_lead => moves::conclude(records, &mut task, Outcome::Failure(input.text))?,
            "approve" | "reject" => return Err(Error::conflict("That task has no plan that waits for you.")),
            "retry" if task.visits.len() >= MOST_TASKS / 2 => {
                return Err(Error::conflict("Leave this one to the person."));
            }
            "retry" => {
                task.draft.assignee = input.to.or(task.draft.assignee);
                graph::check(board, &task.draft)?;
                changes::apply(records, &mut task, TaskChange::Retry)?;
            }
            "cancel" => broken_off = changes::apply(records, &mut task, TaskChange::Cancel)?,
            other => return Err(Error::bad_input(format!("There is no action `{other}`."))),
        }
        unwatch(records, &broken_off).map(|()| (format!("It is {:?} in {}.", task.state, task.column), broken_off))
    }
}
