//! What a model is told after a compaction that does not rest on its own notes.

use std::{collections::HashSet, path::Path};

use tiller_io::blocking;
use tiller_protocol::{ChecklistItem, Goal, ItemStatus, ScriptTool, ToolSpec};

use super::Turn;
use crate::{compact::shorten, state::Recipient};

/// For each list. More would fill the room that the summary has just made.
const MAX_LIST_BYTES: usize = 4_000;
const MAX_ITEM_BYTES: usize = 1_000;

const RECALL: &str = "Nothing is lost: the tool `recall` searches all the earlier messages, calls and results. Give it \
    {\"query\": \"words\"}, and then {\"entry\": NUMBER} to read a hit in full. If it is not among your tools, use \
    `tool_call` with the name `recall`. Look there before you guess, ask again, or repeat slow work.";

impl Turn {
    pub(super) async fn restate(&self) -> String {
        let changed_files = self.changed_files().await;
        let state = &self.journal.state;
        let work = &state.work;
        let background = state.calls.iter().filter(|open| open.recipient == Recipient::ModelLater);
        let files = match work.has_rewound_files {
            true => "Files changed in this session, of which a rewind has put some back",
            false => "Files changed in this session",
        };
        let is_searchable = |name: &str| self.engine.tools.info(name).is_some_and(|info| info.on_demand.is_some());
        let sections = [
            section("Your goal", state.goal_state.open().into_iter().flat_map(goal_lines)),
            section("Your checklist", work.checklist.iter().map(checklist_line)),
            section("What the person answered, the latest first", work.answers.iter().rev().cloned()),
            section(
                "Jobs that are running",
                state.jobs.running().iter().map(|(job, line)| format!("job {job}: {line}")),
            ),
            section(files, changed_files),
            section(
                "Background calls whose answers are still to come",
                background.map(|open| format!("{} {} {}", open.call.wire_id, open.call.tool, open.call.arguments)),
            ),
            section("Tools that you have defined", state.defined.values().map(defined_line)),
            section(
                "Tools that you found and used, whose arguments `tool_search` gives again",
                work.found_tools.iter().rev().filter(|name| is_searchable(name)).cloned(),
            ),
            (!state.conversation.tools().is_empty()).then(|| RECALL.into()),
        ];
        sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }

    /// What commands changed is known only from the records of this machine.
    async fn changed_files(&self) -> Vec<String> {
        let state = &self.journal.state;
        let checkpoints = self.engine.checkpoints.clone();
        let records = state.work.records.clone();
        // A parent's record holds its own changes too, and those of its other children.
        let recorder = (!self.records_for_parent).then(|| self.recorder.clone());
        let recorded = blocking(move || {
            let earlier = if records.is_empty() { Vec::new() } else { checkpoints.changed_paths(&records)? };
            let latest = recorder.map(|recorder| recorder.changed_paths()).transpose()?.unwrap_or_default();
            Ok(latest.into_iter().chain(earlier.into_iter().rev()).collect())
        });
        let recorded: Vec<String> =
            recorded.await.unwrap_or_else(|_| vec!["(what commands changed could not be read)".into()]);

        let folders = state.work.folders.iter().rev().map(Path::new);
        let folders: Vec<_> = [self.config.tool_context.policy.workspace()].into_iter().chain(folders).collect();
        let relative = |path: &String| {
            let inner = folders.iter().find_map(|folder| Path::new(path).strip_prefix(folder).ok());
            inner.map_or_else(|| path.clone(), tiller_io::with_slashes)
        };
        // A command may have changed thousands, which must not crowd out the model's own edits.
        let mut seen = HashSet::new();
        state.written.iter().map(relative).chain(recorded).filter(|path| seen.insert(path.clone())).collect()
    }
}

/// `None` for an empty list. One that is too long says how much of it is left out.
fn section(title: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let mut items = items.into_iter().peekable();
    items.peek()?;
    let mut text = format!("{title}:");
    while let Some(item) = items.next_if(|_| text.len() < MAX_LIST_BYTES) {
        text += &format!("\n- {}", shorten(&item, MAX_ITEM_BYTES).replace('\n', "\n  "));
    }
    Some(match items.count() {
        0 => text,
        more => format!("{text}\n- and {more} more"),
    })
}

fn goal_lines(Goal { objective, checks, criteria, constraints, .. }: &Goal) -> Vec<String> {
    let mut lines = Vec::from_iter((!objective.is_empty()).then(|| objective.clone()));
    lines.extend(constraints.iter().map(|constraint| format!("Keep to this: {constraint}")));
    lines.extend(checks.iter().map(|check| format!("This must pass: `{check}`")));
    lines.extend(criteria.iter().map(|criterion| format!("This must hold: {criterion}")));
    lines
}

fn checklist_line(ChecklistItem { text, status }: &ChecklistItem) -> String {
    let status = match status {
        ItemStatus::Todo => "todo",
        ItemStatus::Doing => "doing",
        ItemStatus::Done => "done",
    };
    format!("[{status}] {text}")
}

fn defined_line(ScriptTool { spec: ToolSpec { name, description, parameters }, .. }: &ScriptTool) -> String {
    format!("{name}: {description} {parameters}")
}
