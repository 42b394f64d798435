//! The commands that a task's sessions ran.
//!
//! An open task is asked for again at each step of its agent. So what was found is kept, and only new events are read.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use tiller_protocol::{CallId, CommandRun, Event, EventBody, Result, Seq, SessionId, Task, TaskId};
use tiller_store::Store;

const MOST_TASKS_KEPT: usize = 16;

#[derive(Default)]
pub(super) struct CommandHistory {
    /// The task that was asked for last comes last.
    recent: Mutex<VecDeque<(TaskId, HashMap<SessionId, SessionCommands>)>>,
}

#[derive(Default)]
struct SessionCommands {
    last_read: Seq,
    commands: Vec<CommandRun>,
    /// The index of each command that has no outcome yet.
    running: HashMap<CallId, usize>,
}

impl CommandHistory {
    /// The commands of a task and of its milestones, oldest first.
    pub async fn read(&self, store: &Store, task: &Task, milestones: &[Task]) -> Result<Vec<CommandRun>> {
        let mut known = self.take(&task.id);
        let mut all = Vec::new();
        for owner in [task].into_iter().chain(milestones) {
            for visit in &owner.visits {
                let Some(session) = &visit.session else { continue };
                let found = known.entry(session.clone()).or_default();
                for event in store.events_after(session, found.last_read).await? {
                    found.apply(event, &owner.id, &visit.column);
                }
                all.extend(found.commands.iter().cloned());
            }
        }
        self.keep(task.id.clone(), known);
        all.sort_by_key(|command| command.time);
        Ok(all)
    }

    fn take(&self, task: &TaskId) -> HashMap<SessionId, SessionCommands> {
        let mut recent = self.recent.lock();
        let index = recent.iter().position(|(id, _)| id == task);
        index.and_then(|index| recent.remove(index)).map(|(_, known)| known).unwrap_or_default()
    }

    fn keep(&self, task: TaskId, known: HashMap<SessionId, SessionCommands>) {
        let mut recent = self.recent.lock();
        recent.retain(|(id, _)| *id != task);
        recent.push_back((task, known));
        if recent.len() > MOST_TASKS_KEPT {
            recent.pop_front();
        }
    }
}

impl SessionCommands {
    fn apply(&mut self, event: Event, task: &TaskId, column: &str) {
        self.last_read = event.seq;
        match event.body {
            EventBody::ToolStarted { call, tool, input, .. } if tool == "shell" || tool == "check" => {
                self.running.insert(call, self.commands.len());
                self.commands.push(CommandRun {
                    time: event.time,
                    task: task.clone(),
                    column: column.into(),
                    command: input["command"].as_str().unwrap_or_default().into(),
                    is_check: tool == "check",
                    outcome: None,
                });
            }
            EventBody::ToolFinished(result) => {
                if let Some(index) = self.running.remove(&result.call) {
                    self.commands[index].outcome = Some(result.outcome);
                }
            }
            _ => {}
        }
    }
}
