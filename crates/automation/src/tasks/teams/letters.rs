//! Messages between a team's members, its lead and the person.

use tiller_protocol::{Board, Error, Letter, MessageId, Result, Task, TaskState, Team, Text, Time, Work, text};
use tiller_sessions::messages::message;
use tiller_store::{Record, Records};

use super::{LEAD, PERSON, member};
use crate::{
    tasks::rules::boards,
    watch::{Cause, Watch},
};

/// How many letters agents may send each other before the person writes again.
const MOST_LETTERS: u32 = 100;

pub(crate) fn tell_lead(records: &Records<'_>, board: &Board, text: String) -> Result<()> {
    match board.team.as_ref().filter(|team| records.live_session(&team.lead).is_some()) {
        Some(Team { lead, .. }) => Watch::begin(records, lead, lead.to_string(), Cause::Letter, Some(text)).map(drop),
        None => Ok(()),
    }
}

/// A letter reaches a member who is at work at once, and any other with their next task.
pub(crate) fn post(records: &Records<'_>, board: &Board, from: &str, to: &str, text: String) -> Result<Letter> {
    let members = board.team.iter().flat_map(|team| &team.members).map(|member| member.name.as_str());
    let names: Vec<_> = board.team.iter().map(|_| LEAD).chain(members).collect();
    if !names.contains(&to) || from == to {
        return Err(Error::bad_input(text!("no-such-teammate", to, names)));
    }
    let recent = records.latest::<Letter>(board.id(), MOST_LETTERS)?;
    if from != PERSON && recent.len() == MOST_LETTERS as usize && recent.iter().all(|letter| letter.from != PERSON) {
        return Err(Error::conflict(Text::verbatim(
            "The team has used up its messages until the person writes. Go on without.",
        )));
    }
    let mut letter = Letter {
        id: MessageId::random().to_string(),
        workspace: board.workspace.clone(),
        board: board.name.clone(),
        from: from.into(),
        to: to.into(),
        text,
        time: Time::now(),
        delivered: true,
    };
    let is_theirs = |task: &&Task| {
        task.draft.assignee.as_deref() == Some(to)
            && boards::column(board, &task.column).is_ok_and(|(_, column)| matches!(column.work, Work::Agent { .. }))
    };
    match records.tasks_in_state(board, TaskState::Running)?.iter().find(is_theirs).and_then(Task::session) {
        Some(session) => records.log(session, vec![message(for_model(&letter))])?,
        None if to == LEAD => tell_lead(records, board, for_model(&letter))?,
        None => letter.delivered = false,
    }
    records.put(&letter)?;
    Ok(letter)
}

fn for_model(letter: &Letter) -> String {
    format!("A message from {}:\n{}", letter.from, letter.text)
}

/// The letters that waited for the task's member, who is given them now.
pub(crate) fn take_letters(records: &Records<'_>, board: &Board, task: &Task) -> Result<String> {
    let Some(member) = member(board, task) else { return Ok(String::new()) };
    let mut text = String::new();
    for letter in
        records.within::<Letter>(board.id())?.into_iter().filter(|letter| !letter.delivered && letter.to == member.name)
    {
        text += &format!("\n\n{}", for_model(&letter));
        records.put(&Letter { delivered: true, ..letter })?;
    }
    Ok(text)
}
