//! Who owns a task. Tiller claims those in columns that it works on, and an outside worker those in plain ones.

use jiff::SignedDuration;
use tiller_protocol::{
    Board, ClaimTask, Error, Lease, MessageId, Release, ReleaseTask, Result, Task, TaskState, Text, Time, Work, text,
};
use tiller_store::{RecordView, Records};

use super::{
    boards, get,
    moves::{self, VisitOutcome},
    save, schedule,
};

const DEFAULT_SECONDS: u32 = 1800;
const LONGEST_SECONDS: u32 = 7 * 24 * 3600;

/// A lease with no end: it lasts until the visit does.
pub(super) fn for_tiller() -> Lease {
    Lease { owner: "tiller".into(), token: MessageId::random().to_string().replace("msg", "lease"), expires: None }
}

pub fn is_tillers(lease: &Lease) -> bool {
    lease.expires.is_none()
}

/// The task, while it is still under the lease that it had as `claimed`.
pub fn still_held(records: &RecordView<'_>, claimed: &Task) -> Result<Option<Task>> {
    Ok(records.get::<Task>(&claimed.id)?.filter(|task| task.lease.is_some() && task.lease == claimed.lease))
}

fn until(now: Time, seconds: u32) -> Result<Time> {
    match seconds {
        1..=LONGEST_SECONDS => Ok(Time(now.0 + SignedDuration::from_secs(seconds.into()))),
        _ => Err(Error::bad_input(text!("lease-length", longest_seconds = LONGEST_SECONDS))),
    }
}

/// `None` when nothing waits.
pub fn claim(records: &Records<'_>, input: &ClaimTask, now: Time) -> Result<Option<Task>> {
    let expires = Some(until(now, input.seconds.unwrap_or(DEFAULT_SECONDS))?);
    expire(records, now)?;
    let named = input.task.as_ref().map(|id| get(records, id)).transpose()?;
    let board = match &named {
        Some(task) => boards::get(records, &task.workspace, &task.board)?,
        None => boards::get(records, &input.workspace, input.board.as_deref().unwrap_or(boards::DEFAULT))?,
    };
    let open = open_columns(records, &board)?;
    let mut found = match named {
        Some(task) if task.state == TaskState::Waiting && open.contains(&&*task.column) => Some(task),
        Some(Task { lease: Some(Lease { owner, .. }), .. }) => {
            return Err(Error::conflict(text!("task-claimed", owner)));
        }
        Some(_) => return Err(Error::conflict(text!("task-not-claimable"))),
        None => None,
    };
    for column in open {
        if found.is_none() {
            found = records.first_tasks(&board, TaskState::Waiting, column, 1)?.pop();
        }
    }
    let lease = Lease { owner: input.owner.clone(), expires, ..for_tiller() };
    let Some(mut task) = found else { return Ok(None) };
    schedule::begin(records, &mut task, lease)?;
    Ok(Some(task))
}

fn open_columns<'a>(records: &Records<'_>, board: &'a Board) -> Result<Vec<&'a str>> {
    let mut open = Vec::new();
    for column in board.columns.iter().filter(|column| column.work == Work::Plain && !board.paused) {
        let taken = records.first_tasks(board, TaskState::Running, &column.name, column.limit.unwrap_or(0))?.len();
        open.extend(column.limit.is_none_or(|limit| (taken as u32) < limit).then_some(&*column.name));
    }
    Ok(open)
}

pub fn release(
    records: &Records<'_>,
    ReleaseTask { task, token, outcome, note }: ReleaseTask,
    now: Time,
) -> Result<Task> {
    let mut task = get(records, &task)?;
    let Some(lease) =
        task.lease.as_mut().filter(|lease| lease.token == token && lease.expires.is_some_and(|end| now < end))
    else {
        return Err(Error::conflict(text!("lease-ended")));
    };
    match outcome {
        Release::Renew { seconds } => {
            lease.expires = Some(until(now, seconds)?);
            save(records, &mut task)?;
        }
        Release::Success => {
            task.void_proof();
            moves::conclude(records, &mut task, VisitOutcome::Success(Text::verbatim(note)))?;
        }
        Release::Failure => moves::conclude(records, &mut task, VisitOutcome::Failure(Text::verbatim(note)))?,
        Release::Return => give_back(records, &mut task, Text::verbatim(note))?,
    }
    Ok(task)
}

pub(super) fn expire(records: &Records<'_>, now: Time) -> Result<()> {
    records.due::<Task>(now)?.iter_mut().try_for_each(|task| give_back(records, task, text!("lease-ran-out")))
}

fn give_back(records: &Records<'_>, task: &mut Task, why: Text) -> Result<()> {
    moves::end_visit(records, task, None, why)?;
    moves::set_state(records, task, TaskState::Waiting)
}
