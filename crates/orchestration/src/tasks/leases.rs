//! Who owns a task. Tiller claims those in columns that it works on, and an outside worker those in plain ones.

use jiff::SignedDuration;
use tiller_protocol::{
    Board, ClaimTask, Error, Lease, MessageId, Release, ReleaseTask, Result, Task, TaskState, Time, Work,
};
use tiller_store::{RecordView, Records};

use super::{
    boards, get,
    moves::{self, Outcome},
    save, schedule,
};

const DEFAULT_SECONDS: u32 = 1800;
const LONGEST_SECONDS: u32 = 7 * 24 * 3600;

pub(super) fn own() -> Lease {
    Lease { owner: "tiller".into(), token: MessageId::random().to_string().replace("msg", "lease"), expires: None }
}

pub fn is_own(lease: &Lease) -> bool {
    lease.expires.is_none()
}

/// The task, while it is still under the lease that it had as `then`.
pub fn still_held(records: &RecordView<'_>, then: &Task) -> Result<Option<Task>> {
    Ok(records.get::<Task>(&then.id)?.filter(|now| now.lease.is_some() && now.lease == then.lease))
}

fn until(now: Time, seconds: u32) -> Result<Time> {
    match seconds {
        1..=LONGEST_SECONDS => Ok(Time(now.0 + SignedDuration::from_secs(seconds.into()))),
        _ => Err(Error::bad_input(format!("A lease lasts 1 to {LONGEST_SECONDS} seconds. Renew it to go on longer."))),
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
            return Err(Error::conflict(format!("`{owner}` has claimed it. Take another.")));
        }
        Some(_) => return Err(Error::conflict("Only a task that waits in a plain column with room can be claimed.")),
        None => None,
    };
    for column in open {
        if found.is_none() {
            found = records.first_tasks(&board, TaskState::Waiting, column, 1)?.pop();
        }
    }
    let lease = Lease { owner: input.owner.clone(), expires, ..own() };
    found.map(|mut task| schedule::begin(records, &mut task, lease).map(|()| task)).transpose()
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
    let Some(lease) = task.lease.as_mut().filter(|it| it.token == token && it.expires.is_some_and(|end| now < end))
    else {
        return Err(Error::conflict("That lease has ended, and another worker may have the task. Claim it again."));
    };
    match outcome {
        Release::Renew { seconds } => {
            lease.expires = Some(until(now, seconds)?);
            save(records, &mut task)?;
        }
        Release::Success => {
            task.void_proof();
            moves::conclude(records, &mut task, Outcome::Success(note))?;
        }
        Release::Failure => moves::conclude(records, &mut task, Outcome::Failure(note))?,
        Release::Return => give_back(records, &mut task, &note)?,
    }
    Ok(task)
}

pub(super) fn expire(records: &Records<'_>, now: Time) -> Result<()> {
    records.due::<Task>(now)?.iter_mut().try_for_each(|task| give_back(records, task, "Its lease ran out."))
}

fn give_back(records: &Records<'_>, task: &mut Task, why: &str) -> Result<()> {
    moves::leave(records, task, None, why)?;
    moves::halt(records, task, TaskState::Waiting)
}
