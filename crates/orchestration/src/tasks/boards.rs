//! The boards that come with Tiller, and what makes a person's own valid.

use std::sync::LazyLock;

use tiller_protocol::{Board, Column, Error, Result, Work};
use tiller_store::{RecordView, Records, board_key};

use tiller_sessions::agents::definition::is_name;

pub const DEFAULT: &str = "board";
pub const MILESTONE: &str = "milestone";
const TEAM: &str = "team";
const MOST_COLUMNS: usize = 32;
const MOST_AT_ONCE: u32 = 64;

static BUILT_IN: LazyLock<Vec<Board>> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("../../boards.yaml")).expect("the built-in boards"));

fn built_in(workspace: &str) -> impl Iterator<Item = Board> {
    BUILT_IN.iter().map(|board| Board { workspace: workspace.into(), ..board.clone() })
}

pub fn for_a_team(workspace: &str) -> Board {
    built_in(workspace).find(|board| board.name == TEAM).unwrap_or_default()
}

/// The built-in ones first, as this workspace has them.
pub fn all(records: &RecordView<'_>, workspace: &str) -> Result<Vec<Board>> {
    let mut all: Vec<_> = built_in(workspace).filter(|board| board.name != TEAM).collect();
    for own in records.within::<Board>(workspace)? {
        match all.iter_mut().find(|board| board.name == own.name) {
            Some(board) => *board = own,
            None => all.push(own),
        }
    }
    Ok(all)
}

pub fn get(records: &RecordView<'_>, workspace: &str, name: &str) -> Result<Board> {
    let own = records.get(board_key(workspace, name))?;
    let found = own.or_else(|| built_in(workspace).find(|board| board.name == name && name != TEAM));
    found.ok_or_else(|| Error::not_found(format!("There is no board `{name}`. `tiller board list` shows them.")))
}

/// Its place on the board, and the column.
pub fn column<'a>(board: &'a Board, name: &str) -> Result<(usize, &'a Column)> {
    board.columns.iter().enumerate().find(|(_, it)| it.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<_> = board.columns.iter().map(|column| column.name.as_str()).collect();
        Error::bad_input(format!("`{}` has no column `{name}`. Its columns are: {}.", board.name, names.join(", ")))
    })
}

pub(super) fn after_success<'a>(board: &'a Board, name: &str) -> Result<&'a Column> {
    let (place, here) = column(board, name)?;
    match &here.on_success {
        Some(next) => Ok(column(board, next)?.1),
        None => board.columns.get(place + 1).ok_or_else(|| Error::bad_input(format!("No column follows `{name}`."))),
    }
}

pub fn save(records: &Records<'_>, board: &Board) -> Result<()> {
    check(board).map_err(|why| Error::bad_input(format!("The board cannot be saved: {why}.")))?;
    let old = get(records, &board.workspace, &board.name).unwrap_or_default();
    let work = |board: &Board, name: &str| {
        board.columns.iter().find(|column| column.name == name).map(|column| std::mem::discriminant(&column.work))
    };
    let tasks = records.tasks(&board.workspace, Some(&board.name))?;
    if let Some(task) = tasks.iter().find(|task| work(&old, &task.column) != work(board, &task.column)) {
        return Err(Error::conflict(format!(
            "`{}` still holds \"{}\", so it keeps its name and its kind. Move or remove its tasks first.",
            task.column, task.draft.title
        )));
    }
    records.put(board)
}

fn check(board: &Board) -> Result<(), String> {
    let ensure = |holds: bool, why: &str| if holds { Ok(()) } else { Err(why.to_owned()) };
    let has = |work: Work| board.columns.iter().any(|column| column.work == work);
    ensure(is_name(&board.name), "its name takes letters, digits, `-` and `_`")?;
    ensure((2..=MOST_COLUMNS).contains(&board.columns.len()), &format!("it takes 2 to {MOST_COLUMNS} columns"))?;
    ensure(board.columns[board.columns.len() - 1].work == Work::End, "its last column must be an `end`")?;
    ensure(has(Work::Checks), "done means checked, so it needs a `checks` column")?;
    ensure(!has(Work::Lead) || board.team.is_some(), "only a team has a `lead` column")?;
    ensure(board.checks.iter().all(|check| !check.trim().is_empty()), "one of its checks is empty")?;
    let at_once = board.concurrency.unwrap_or(1);
    ensure((1..=MOST_AT_ONCE).contains(&at_once), &format!("1 to {MOST_AT_ONCE} tasks can run at once"))?;
    for (place, Column { name, work, on_success, on_failure, limit, minutes }) in board.columns.iter().enumerate() {
        let find =
            |name: &str| column(board, name).map(|(place, _)| place).map_err(|_| format!("no column is `{name}`"));
        ensure(!name.trim().is_empty() && name.len() <= 64, "a column's name takes 1 to 64 characters")?;
        ensure(find(name)? == place, &format!("two columns are called `{name}`"))?;
        // Only a failure leads back, and failures are counted, so no task circles for ever.
        let success = on_success.as_deref().map_or(Ok(place + 1), find)?;
        ensure(success > place, &format!("success in `{name}` must lead to a later column"))?;
        on_failure.as_deref().map(find).transpose()?;
        ensure(*limit != Some(0) && *minutes != Some(0), &format!("the limit and minutes of `{name}` start at 1"))?;
        if let Work::Agent { agent: Some(agent), .. } = work {
            ensure(is_name(agent), &format!("`{agent}` is no agent's name"))?;
        }
    }
    Ok(())
}
