//! The `team` tool. A member lists and writes; the lead also makes tasks and decides on them.

use futures_util::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_orchestration::tasks::{
    boards, changes,
    graph::{self, Terms},
    moves::{self, Outcome},
};
use tiller_protocol::{
    Board, Effect, Error, Mode, Result, Session, Task, TaskChange, TaskDraft, TaskId, TaskState, ToolKind, ToolSpec,
    Work,
};
use tiller_store::Records;
use tiller_tools::{DynTool, Intent, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, spec};

use super::{LEAD, post, skip_plan};
use crate::{Service, messages::check_text, tasks::unwatch};

const MOST_TASKS: usize = 100;

#[derive(Clone)]
pub(super) struct Seat {
    pub board: String,
    pub name: String,
    pub session: Session,
}

#[derive(Clone)]
pub(super) struct TeamTool {
    pub service: Service,
    pub seat: Seat,
}

#[derive(Deserialize)]
struct Input {
    action: String,
    to: Option<String>,
    task: Option<TaskId>,
    #[serde(default)]
    text: String,
    #[serde(default)]
    title: String,
    #[serde(default)]
    needs: Vec<TaskId>,
    #[serde(default)]
    checks: Vec<String>,
    #[serde(default)]
    plan_first: bool,
}

pub(crate) const TEAM: ToolInfo = ToolInfo::new("team", Effect::Records, ToolKind::Other);

impl DynTool for TeamTool {
    fn info(&self) -> ToolInfo {
        TEAM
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

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        async {
            let (input, Self { service, seat }): (Input, _) = (arguments(input)?, self.clone());
            let intent = if input.action == "list" { Intent::Look } else { Intent::Declared };
            Ok(Prepared::with_intent(intent, |_| async move {
                let acted = async {
                    let (text, broken_off) = service.store().transact(move |records| seat.act(records, input)).await?;
                    service.stop_visits(broken_off).await.map(|()| Output::new(text, None))
                };
                acted.await.map_err(|error| error.to_string())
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
