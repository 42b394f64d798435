//! How boards and their tasks are filed.

use tiller_protocol::{Board, Letter, Result, Task, TaskState, Time, Topic, Waitpoint, WaitpointState};

use crate::{Record, RecordView};

/// Sorts before any character of a name, so that a scope's parts can be searched by prefix.
const SEPARATOR: char = '\u{1}';

pub fn board_key(workspace: &str, board: &str) -> String {
    format!("{workspace}{SEPARATOR}{board}{SEPARATOR}")
}

/// The tasks of one column in one state lie together, so a scheduler reads none that it cannot start.
fn column_key(workspace: &str, board: &str, state: TaskState, column: &str) -> String {
    format!("{}{state:?}{SEPARATOR}{column}", board_key(workspace, board))
}

impl Record for Board {
    const KIND: &str = "board";
    const TOPIC: Option<Topic> = Some(Topic::Tasks);

    fn id(&self) -> String {
        board_key(&self.workspace, &self.name)
    }

    fn scope(&self) -> String {
        self.workspace.clone()
    }
}

impl Record for Task {
    const KIND: &str = "task";
    const TOPIC: Option<Topic> = Some(Topic::Tasks);

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn scope(&self) -> String {
        column_key(&self.workspace, &self.board, self.state, &self.column)
    }

    fn due(&self) -> Option<Time> {
        self.lease.as_ref()?.expires
    }
}

impl Record for Waitpoint {
    const KIND: &str = "waitpoint";
    const TOPIC: Option<Topic> = Some(Topic::Tasks);

    fn id(&self) -> String {
        self.item.to_string()
    }

    fn scope(&self) -> String {
        format!("{}{SEPARATOR}{}", self.workspace, self.task)
    }

    fn due(&self) -> Option<Time> {
        (self.state == WaitpointState::Pending).then_some(self.created)
    }
}

impl Record for Letter {
    const KIND: &str = "letter";
    const TOPIC: Option<Topic> = Some(Topic::Tasks);

    fn id(&self) -> String {
        self.id.clone()
    }

    fn scope(&self) -> String {
        board_key(&self.workspace, &self.board)
    }
}

/// Each list has the oldest first.
impl RecordView<'_> {
    pub fn tasks(&self, workspace: &str, board: Option<&str>) -> Result<Vec<Task>> {
        self.under(board.map_or_else(|| format!("{workspace}{SEPARATOR}"), |board| board_key(workspace, board)))
    }

    pub fn tasks_in_state(&self, board: &Board, state: TaskState) -> Result<Vec<Task>> {
        self.under(column_key(&board.workspace, &board.name, state, ""))
    }

    pub fn first_tasks(&self, board: &Board, state: TaskState, column: &str, most: u32) -> Result<Vec<Task>> {
        self.first(column_key(&board.workspace, &board.name, state, column), most)
    }

    pub fn waitpoints(&self, workspace: &str, task: Option<&Task>) -> Result<Vec<Waitpoint>> {
        self.under(format!("{workspace}{SEPARATOR}{}", task.map_or("", |task| task.id.as_str())))
    }
}
