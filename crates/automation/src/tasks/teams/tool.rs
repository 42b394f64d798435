//! `team`: a member lists tasks and writes messages; the lead also makes tasks and decides on them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tiller_protocol::{
    Board, Effect, Error, Mode, Result, Session, Task, TaskChange, TaskDraft, TaskId, TaskState, Text, ToolKind,
    ToolSpec, Work,
};
use tiller_sessions::{Sessions, agents::Terms, messages::check_text};
use tiller_store::Records;
use tiller_tools::{Intent, Output, Prepared, Tool, ToolContext, ToolError, ToolInfo};

use super::{LEAD, post, skip_plan};
use crate::tasks::{
    rules::{
        boards, changes, graph,
        moves::{self, VisitOutcome},
    },
    visit_sessions,
};

const MOST_TASKS: usize = 100;
/// A task with this many visits is retried only by the person.
const MOST_VISITS: usize = 50;
const MEMBER_DESCRIPTION: &str = "List the team's tasks, or send `text` `to` a member or `lead`.";
const MEMBER_ARGUMENTS: [&str; 3] = ["action", "to", "text"];

pub(crate) struct TeamTool {
    pub(super) sessions: Sessions,
    pub(super) caller: Teammate,
}

/// The lead or a member.
#[derive(Clone)]
pub(super) struct Teammate {
    pub board: String,
    pub name: String,
    pub session: Session,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    action: Action,
    #[schemars(with = "Option<String>")]
    task: Option<TaskId>,
    #[serde(default)]
    title: String,
    #[serde(default)]
    text: String,
    to: Option<String>,
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    needs: Vec<TaskId>,
    #[serde(default)]
    checks: Vec<String>,
    #[serde(default)]
    plan_first: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Create,
    Message,
    Approve,
    Reject,
    Retry,
    Cancel,
}

struct Reply {
    /// What the model is told.
    text: String,
    /// The tasks whose visit was broken off.
    interrupted: Vec<Task>,
}

impl Tool for TeamTool {
    const INFO: ToolInfo = ToolInfo::new("team", Effect::Records, ToolKind::Other);
    const DESCRIPTION: &str = "list: the tasks. create: a task with `title`, `text`, `checks` (commands that prove it), and \
        optionally `needs` (ids), `to` (else any free member claims it) and `plan_first`. message: `text` `to` a member. \
        approve, reject: the plan of `task`, with `text`. retry, cancel: a `task`; retry may give it `to` another.";
    type Input = Input;

    fn refine(&self, spec: &mut ToolSpec) {
        if self.caller.name == LEAD {
            return;
        }
        spec.description = MEMBER_DESCRIPTION.into();
        let properties = &mut spec.parameters["properties"];
        properties["action"]["enum"] = json!(["list", "message"]);
        if let Some(properties) = properties.as_object_mut() {
            properties.retain(|name, _| MEMBER_ARGUMENTS.contains(&name.as_str()));
        }
    }

    async fn prepare(&self, mut input: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        input.to = input.to.filter(|name| !name.is_empty());
        let intent = if input.action == Action::List { Intent::Look } else { Intent::Declared };
        let work = run(self.sessions.clone(), self.caller.clone(), input);
        Ok(Prepared::with_intent(intent, |_| async { work.await.map_err(|error| error.to_string()) }))
    }
}

async fn run(sessions: Sessions, caller: Teammate, input: Input) -> Result<Output> {
    let Reply { text, interrupted } = sessions.store().transact(move |records| caller.act(records, input)).await?;
    visit_sessions::stop(&sessions, &interrupted).await?;
    Ok(Output::new(text, None))
}

/// Only the model reads these words.
fn refusal(why: impl Into<String>) -> Error {
    Error::bad_input(Text::verbatim(why))
}

impl Teammate {
    fn act(&self, records: &Records<'_>, input: Input) -> Result<Reply> {
        let board = boards::get(records, &self.session.workspace, &self.board)?;
        let text = match input.action {
            Action::List => list(&records.tasks(&board.workspace, Some(&board.name))?),
            Action::Message => {
                post(records, &board, &self.name, &input.to.unwrap_or_default(), check_text(&input.text)?.into())?;
                "Sent.".into()
            }
            _ if self.name != LEAD => return Err(refusal("Only the lead can do that. Write to it.")),
            Action::Create => self.create(records, &board, input)?,
            Action::Approve | Action::Reject | Action::Retry | Action::Cancel => return decide(records, &board, input),
        };
        Ok(Reply { text, interrupted: Vec::new() })
    }

    fn create(&self, records: &Records<'_>, board: &Board, input: Input) -> Result<String> {
        let all = records.tasks(&board.workspace, Some(&board.name))?;
        if let Some(same) = all.iter().find(|task| task.draft.title == input.title && !task.state.is_over()) {
            return Ok(format!("That is on the list already, as {}.", same.id));
        }
        let lead = records.session(&self.session.id)?;
        if all.len() >= MOST_TASKS || lead.mode == Mode::Plan {
            return Err(refusal(format!("A lead makes up to {MOST_TASKS} tasks, and none in plan mode.")));
        }
        if input.checks.is_empty() && board.checks.is_empty() {
            return Err(refusal("Give it `checks`: commands that exit 0 only if the work is right."));
        }
        let Input { title, text: description, needs, checks, to: assignee, plan_first, .. } = input;
        let draft = TaskDraft { title, description, needs, checks, assignee, ..TaskDraft::default() };
        let mut task = graph::new(board, draft, Terms { mode: lead.mode, model: lead.model, trusted: lead.trusted });
        if !plan_first {
            skip_plan(board, &mut task);
        }
        let task = graph::add(records, board, task)?;
        Ok(format!("Created {}. You will be told when it ends.", task.id))
    }
}

fn list(tasks: &[Task]) -> String {
    if tasks.is_empty() {
        return "The list is empty.".into();
    }
    let line = |Task { id, draft, state, column, .. }: &Task| {
        format!(
            "{id} \"{}\": {state:?} in {column}, {}\n",
            draft.title,
            draft.assignee.as_deref().unwrap_or("unclaimed")
        )
    };
    tasks.iter().map(line).collect()
}

/// The lead's actions on one task.
fn decide(records: &Records<'_>, board: &Board, input: Input) -> Result<Reply> {
    let named = input.task.as_ref().map(|id| records.get::<Task>(id)).transpose()?.flatten();
    let on_the_list = named.filter(|task| task.board == board.name && task.workspace == board.workspace);
    let mut task = on_the_list.ok_or_else(|| refusal("`task` must be an id from this team's list."))?;
    let waits_for_lead = task.state == TaskState::Waiting && boards::column(board, &task.column)?.1.work == Work::Lead;
    let comment = Text::verbatim(input.text);
    let mut interrupted = Vec::new();
    match input.action {
        Action::Approve if waits_for_lead => moves::conclude(records, &mut task, VisitOutcome::Success(comment))?,
        Action::Reject if waits_for_lead => moves::conclude(records, &mut task, VisitOutcome::Failure(comment))?,
        Action::Retry if task.visits.len() >= MOST_VISITS => return Err(refusal("Leave this one to the person.")),
        Action::Retry => {
            task.draft.assignee = input.to.or(task.draft.assignee);
            graph::check(board, &task.draft)?;
            changes::apply(records, &mut task, TaskChange::Retry)?;
        }
        Action::Cancel => interrupted = changes::apply(records, &mut task, TaskChange::Cancel)?,
        _ => return Err(refusal("That task has no plan that waits for you.")),
    }
    visit_sessions::unwatch(records, &interrupted)?;
    Ok(Reply { text: format!("It is {:?} in {}.", task.state, task.column), interrupted })
}
