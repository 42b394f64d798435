//! The `merge` column. What reaches the project is what was checked, together with all that reached it before.

use tiller_git::Worktrees;
use tiller_orchestration::tasks::{
    moves::{self, Outcome},
    schedule,
};
use tiller_protocol::{
    Agent, Board, Column, EventBody, Evidence, FindingKind, Goal, MergeWorktree, Result, Task, Work,
    WorktreeOperations, WorktreeRef,
};
use tiller_store::Records;

use super::{
    gates::{MERGE, resource},
    watch,
};
use crate::{Service, blocking};

impl Service {
    /// Merges only the very files that were checked and, where the board has that gate, approved.
    pub(super) async fn merge(
        &self,
        board: &Board,
        column: &Column,
        task: &Task,
        events: Vec<EventBody>,
    ) -> Result<()> {
        let Some(name) = task.worktree.clone() else {
            return self.end_visit(task, |_, _| Outcome::Success(String::new())).await;
        };
        // While another board merges into this project, the next look at the boards comes back here.
        let lane = format!("merge_{}", &blake3::hash(task.workspace.as_bytes()).to_hex()[..16]);
        let Some(_alone) = self.own_lane(&lane)? else { return Ok(()) };

        let files = self.fingerprint(task).await?;
        let is_checked =
            task.waived || (task.is_proven() && task.evidence.as_ref().is_some_and(|it| it.checkpoint == files));
        let has_gate = board.columns.iter().any(|it| matches!(&it.work, Work::Gate { action } if action == MERGE));
        if !is_checked || (has_gate && task.approved != Some(resource(MERGE, task, Some(&files)))) {
            let why = "Its files are not those that were checked and approved.";
            return self.end_visit(task, |_, _| Outcome::Stale(why.into())).await;
        }
        if let Some(branch) = task.branch.clone() {
            let project = task.workspace.clone();
            blocking(move || tiller_git::require_branch(project.as_ref(), &branch)).await?;
        }
        if !task.waived && !task.checks(board).is_empty() {
            let place = self.place(&task.workspace, name.clone()).await?;
            if self
                .sessions()
                .workspaces()
                .change_files(move |checkpoints| Worktrees::new(checkpoints).catch_up(&place))
                .await?
            {
                return self.check_again(board, column, task, events).await;
            }
        }

        let changed = self.changed_by(task).await?;
        let merge = MergeWorktree {
            workspace: task.workspace.clone(),
            name: name.clone(),
            resolution: Default::default(),
            message: Some(task.draft.title.clone()),
            branch: task.branch.clone(),
        };
        let merged = self.worktrees().worktree_merge(merge).await?;
        if !merged.applied.conflicts.is_empty() {
            let outcome = self.send_back(task, name, has_gate).await?;
            return self.end_visit(task, |_, _| outcome).await;
        }
        let told = merged.overwrite.map(|record| {
            format!("It replaced some of your uncommitted lines. Undo history or `tiller changes undo {record}` brings them back.")
        });
        self.end_visit(task, |_, task| {
            task.artifacts = changed;
            task.commit = merged.commit.map(|commit| commit.id);
            Outcome::Success(told.unwrap_or_default())
        })
        .await
    }

    /// Hands a merge's conflicts to the task's agent. The person's uncommitted lines go there only
    /// if a gate will show the person what became of them, and a whole file of theirs never does.
    async fn send_back(&self, task: &Task, name: String, has_gate: bool) -> Result<Outcome> {
        let place = self.place(&task.workspace, name.clone()).await?;
        let clashes = self.with_checkpoints(move |it| Worktrees::new(it).uncommitted_clashes(&place)).await?;
        let held: Vec<_> = clashes.into_iter().filter(|it| it.is_whole_file || !has_gate).map(|it| it.path).collect();
        if !held.is_empty() {
            return Ok(Outcome::Blocked(format!(
                "It clashes with your uncommitted edits to {}. Commit or stash them, and retry.",
                held.join(", ")
            )));
        }
        let handover =
            self.worktrees().worktree_handover(WorktreeRef { workspace: task.workspace.clone(), name }).await?;
        Ok(Outcome::Failure(handover.message))
    }

    /// The task's own changes are the same as before it caught up, so an approval of them holds.
    async fn check_again(&self, board: &Board, column: &Column, task: &Task, events: Vec<EventBody>) -> Result<()> {
        let testing = board.columns.iter().rfind(|it| it.work == Work::Checks).and_then(|it| it.minutes);
        let check_seconds = column.minutes.or(testing).map(|minutes| minutes.saturating_mul(60));
        let (objective, checks) = (task.draft.title.clone(), task.checks(board));
        let goal = Some(Goal { objective, checks, check_seconds, once: true, ..Goal::default() });
        let (service, files) = (self.clone(), self.fingerprint(task).await?);
        let events = events.into_iter().chain([EventBody::GoalSet { goal }]).collect();
        self.while_held(task, move |records, _, task| {
            task.approved = task.approved.as_ref().map(|_| resource(MERGE, task, Some(&files)));
            let session = service.seat_task(records, task, Agent::default(), events)?;
            watch(records, task, &session, None)
        })
        .await
    }
}

/// Takes in the checks of the merge's result. A model's judgements are not asked for again.
pub(super) fn hear_checks(records: &Records<'_>, task: &mut Task, evidence: Evidence) -> Result<()> {
    let earlier = task.evidence.take().into_iter().flat_map(|earlier| earlier.findings);
    let evidence = task.evidence.insert(evidence);
    evidence.findings.extend(earlier.filter(|finding| finding.kind == FindingKind::Judgement));
    if evidence.passed() {
        return schedule::go_on(records, task);
    }
    let why = "Its checks fail together with the project's later commits, which are now in its worktree.";
    let outcome = Outcome::Failure(format!("{why}\n\n{}", evidence.failures()));
    moves::conclude(records, task, outcome)
}
