//! The one table of operations. The service's trait, the dispatcher, the TypeScript client and
//! `tiller help` all come from it.

use serde_json::Value;
use specta::datatype::DataType;
use specta::{Type, Types};

use crate::*;

/// An operation's name, purpose and types.
pub struct Operation {
    pub name: &'static str,
    pub summary: &'static str,
    pub input: fn(&mut Types) -> DataType,
    pub output: fn(&mut Types) -> DataType,
}

/// Knows who holds it.
pub trait Caller: Sync {
    /// Fails if an agent does.
    fn check_person(&self) -> Result<()>;
}

/// A service as its clients reach it: the operations marked `person` are refused to an agent.
pub struct Guarded<S>(pub S);

impl<S> std::ops::Deref for Guarded<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.0
    }
}

/// Takes operations by name, wherever their engine is. Whatever does so has the typed ones too.
pub trait Transport: Sync {
    fn call(&self, operation: String, input: Value) -> impl Future<Output = Result<Value>> + Send;
}

async fn call_through<O: serde::de::DeserializeOwned>(
    transport: &impl Transport,
    name: &str,
    input: impl serde::Serialize,
) -> Result<O> {
    let input = serde_json::to_value(input).map_err(Error::internal)?;
    let output = transport.call(name.into(), input).await?;
    serde_json::from_value(output).map_err(|cause| Error::internal(text!("bad-operation-output", name, cause)))
}

macro_rules! guarded {
    (person $caller:expr => $call:expr) => {
        async move {
            $caller.check_person()?;
            $call.await
        }
    };
    (anyone $caller:expr => $call:expr) => {
        $call
    };
}

/// Each group becomes a trait, which one feature implements. Each operation says who may call it: `person` or `anyone`.
macro_rules! operations {
    ($($group:ident in $handler:ident {
        $(#[doc = $summary:literal] $who:ident $name:literal $method:ident($input:ty) -> $output:ty;)*
    })*) => {
        $(pub trait $group: Sync {$(
            #[doc = $summary]
            fn $method(&self, input: $input) -> impl Future<Output = Result<$output>> + Send;
        )*})*

        /// Names the feature that implements each group.
        pub trait Handlers: Caller {$(
            fn $handler(&self) -> &impl $group;
        )*}

        $(impl<S: Handlers> $group for Guarded<S> {$(
            fn $method(&self, input: $input) -> impl Future<Output = Result<$output>> + Send {
                // Boxed, so that a caller's future does not grow with each operation that it awaits.
                Box::pin(guarded!($who self.0 => self.0.$handler().$method(input)))
            }
        )*})*

        $(impl<T: Transport> $group for T {$(
            fn $method(&self, input: $input) -> impl Future<Output = Result<$output>> + Send {
                Box::pin(call_through(self, $name, input))
            }
        )*})*

        pub const OPERATIONS: &[Operation] = &[$($(Operation {
            name: $name,
            summary: $summary.trim_ascii(),
            input: <$input as Type>::definition,
            output: <$output as Type>::definition,
        },)*)*];

        /// Runs the operation called `name`. `null` stands for an empty input.
        pub async fn dispatch<S: Handlers>(service: &Guarded<S>, name: &str, input: Value) -> Result<Value> {
            match name {
                $($($name => call(name, input, |input| service.$method(input)).await,)*)*
                _ => Err(no_such_operation(name)),
            }
        }
    };
}

fn no_such_operation(name: &str) -> Error {
    Error::new(ErrorCode::UnknownOperation, text!("no-such-operation", name))
}

/// Boxed, so that the dispatcher is not as large as all operations together.
fn call<'a, I: serde::de::DeserializeOwned, O: serde::Serialize, F: Future<Output = Result<O>> + Send>(
    name: &'a str,
    input: Value,
    operation: impl FnOnce(I) -> F + Send + 'a,
) -> std::pin::Pin<Box<dyn Future<Output = Result<Value>> + Send + 'a>> {
    Box::pin(async move {
        let running = operation(parse(name, input)?);
        serde_json::to_value(running.await?).map_err(Error::internal)
    })
}

fn parse<T: serde::de::DeserializeOwned>(name: &str, input: Value) -> Result<T> {
    let input = if input.is_null() { Value::Object(Default::default()) } else { input };
    serde_json::from_value(input).map_err(|cause| Error::bad_input(text!("bad-operation-input", name, cause)))
}

operations! {
    AppOperations in app {
        /// The version, the defaults of new sessions, and whether the sandbox works.
        anyone "app/info" app_info(Nothing) -> AppInfo;
        /// Checks what Tiller depends on, and says how to mend what fails.
        anyone "app/doctor" app_doctor(Nothing) -> Vec<Check>;
        /// Those checks and the latest routing choices, as text that holds no secret.
        anyone "app/report" app_report(Nothing) -> String;
        /// The settings, with their defaults filled in.
        anyone "settings/get" settings_get(Nothing) -> Settings;
        /// Changes one setting, and keeps the rest of the file as it is.
        person "settings/set" settings_set(SetSetting) -> Settings;
    }

    ProviderOperations in providers {
        /// The built-in providers and the person's own.
        anyone "provider/list" provider_list(Nothing) -> Vec<Provider>;
        /// A provider's models: its own list where it has one, else the catalog's.
        anyone "provider/models" provider_models(ProviderRef) -> Vec<ModelInfo>;
        /// Looks for model servers on this machine.
        anyone "provider/discover" provider_discover(Nothing) -> Vec<LocalServer>;
        /// How fresh the models' sizes and prices are.
        anyone "catalog/info" catalog_info(Nothing) -> CatalogInfo;
        /// Fetches today's sizes and prices.
        anyone "catalog/refresh" catalog_refresh(Nothing) -> CatalogInfo;
    }

    AccountOperations in accounts {
        /// Adds an account to a provider, or changes its key or region.
        person "account/save" account_save(SaveAccount) -> ();
        /// Removes an account and its stored key, or signs out of it.
        person "account/remove" account_remove(AccountRef) -> RemovedAccount;
        /// Asks an account for a one-word reply, or runs the full test.
        anyone "account/test" account_test(TestAccount) -> AccountTest;
        /// Starts a sign-in, and gives the page that the person must visit.
        person "account/sign_in" account_sign_in(AccountRef) -> SignIn;
        /// Waits for a sign-in, ten minutes at most, and stores what it grants.
        anyone "account/finish_sign_in" account_finish_sign_in(AccountRef) -> ();
        /// Gives a sign-in up.
        anyone "account/cancel_sign_in" account_cancel_sign_in(AccountRef) -> ();
    }

    RoleOperations in roles {
        /// The roles, with their routes and what is doubtful about each.
        anyone "role/list" role_list(Nothing) -> Vec<Role>;
        /// Gives a role its routes and its effort.
        person "role/set" role_set(SetRole) -> Vec<Role>;
        /// Records that a person has confirmed a route today.
        person "role/review" role_review(RouteRef) -> Vec<Role>;
        /// The latest choices of route, newest first.
        anyone "routing/list" routing_list(Nothing) -> Vec<RoutingChoice>;
    }

    UsageOperations in usage {
        /// Tokens, cost and speed, by day, model, workspace or session.
        anyone "usage/report" usage_report(UsageQuery) -> UsageReport;
        /// The same as CSV.
        anyone "usage/export" usage_export(UsageQuery) -> String;
    }

    SecretOperations in secrets {
        /// Puts a secret into the system's keychain.
        person "secret/store" secret_store(StoreSecret) -> ();
        /// The names of the stored secrets.
        anyone "secret/list" secret_list(Nothing) -> Vec<String>;
        /// Asks a stored secret's provider or registry who owns it.
        person "secret/verify" secret_verify(VerifySecret) -> VerifiedSecret;
        /// Takes a secret out of the keychain.
        person "secret/remove" secret_remove(SecretRef) -> ();
    }

    WorkspaceOperations in workspaces {
        /// The open workspaces.
        anyone "workspace/list" workspace_list(Nothing) -> Vec<Workspace>;
        /// Opens a folder as a workspace.
        anyone "workspace/open" workspace_open(WorkspaceRef) -> Workspace;
        /// Takes a workspace off the list. Its files and sessions stay.
        anyone "workspace/close" workspace_close(WorkspaceRef) -> ();
        /// The folders inside a folder, for choosing a workspace.
        anyone "folder/list" folder_list(FolderQuery) -> Folder;
        /// A workspace's files whose paths match a fuzzy query, best first.
        anyone "file/search" file_search(FileQuery) -> Vec<String>;
    }

    TrustOperations in trust {
        /// What a workspace would load once it is trusted.
        anyone "workspace/inspect" workspace_inspect(WorkspaceRef) -> Vec<Loadable>;
        /// Trusts a workspace, or stops trusting it.
        person "workspace/trust" workspace_trust(TrustWorkspace) -> Workspace;
    }
    SessionOperations in sessions {
        /// Makes a session.
        anyone "session/create" session_create(CreateSession) -> Session;
        /// Sessions: the pinned ones first, then by position.
        anyone "session/list" session_list(SessionQuery) -> Vec<Session>;
        /// One session.
        anyone "session/get" session_get(SessionRef) -> Session;
        /// Renames, pins or archives a session, or changes its mode or model.
        person "session/update" session_update(UpdateSession) -> Session;
        /// Moves a session within its workspace's list.
        anyone "session/move" session_move(MoveSession) -> ();
        /// A page of a session's log.
        anyone "session/events" session_events(EventQuery) -> EventPage;
        /// Stores an image to send with a message.
        anyone "image/store" image_store(ImageData) -> Image;
        /// A stored image's bytes.
        anyone "image/read" image_read(ImageRef) -> ImageData;
    }

    TurnOperations in turns {
        /// What is streaming into a session right now.
        anyone "session/draft" session_draft(SessionRef) -> Option<Draft>;
        /// Goes on with a turn that did not end.
        anyone "session/resume" session_resume(SessionRef) -> ();
        /// Stops the turn and its command, and hands back the messages that were queued.
        anyone "session/stop" session_stop(SessionRef) -> Vec<QueuedMessage>;
        /// Replaces the older part of the conversation by a summary.
        anyone "session/compact" session_compact(SessionRef) -> ();
        /// Answers a question about the session. It stops no turn, and enters no context.
        anyone "session/ask" session_ask(SideQuestion) -> String;
        /// Sends a message: it starts a turn, steers the running one, or waits for its end.
        anyone "message/send" message_send(SendMessage) -> MessageId;
        /// The messages that the model has not seen yet.
        anyone "message/list" message_list(SessionRef) -> Vec<QueuedMessage>;
        /// Takes a queued message back.
        anyone "message/withdraw" message_withdraw(MessageRef) -> QueuedMessage;
    }

    InboxOperations in inbox {
        /// All that waits for a person, oldest first.
        anyone "inbox/list" inbox_list(Nothing) -> Vec<InboxItem>;
        /// Answers an approval or a question, and lets its session go on.
        person "inbox/answer" inbox_answer(AnswerItem) -> ();
        /// Only records such an answer. The session's owner acts on it, now or once it is resumed.
        person "inbox/record" inbox_record(AnswerItem) -> RecordedAnswer;
        /// Says whether an interrupted call took effect.
        person "inbox/resolve" inbox_resolve(ResolveCall) -> ();
    }
    HistoryOperations in history {
        /// Goes on from an earlier event. The old line stays.
        anyone "session/branch" session_branch(BranchSession) -> ();
        /// Makes a new session from this one's past.
        anyone "session/fork" session_fork(ForkSession) -> Session;
        /// A session's lines and forks.
        anyone "session/tree" session_tree(SessionRef) -> SessionTree;
        /// The body of a past model request, rebuilt from the log.
        anyone "session/context" session_context(ContextQuery) -> PastRequest;
        /// What fills the model's window.
        anyone "session/meter" session_meter(SessionRef) -> ContextMeter;
        /// Writes a session to a file.
        anyone "session/export" session_export(ExportSession) -> Exported;
        /// Gives what such a file would hold, and writes nothing.
        anyone "session/download" session_download(DownloadSession) -> SessionDownload;
        /// Reads a bundle into a workspace, with its changes to files.
        anyone "session/import" session_import(ImportSession) -> Session;
    }

    JobOperations in jobs {
        /// A session's background commands.
        anyone "job/list" job_list(SessionRef) -> Vec<Job>;
        /// Stops a background command.
        anyone "job/stop" job_stop(JobRef) -> ();
        /// A page of an output that was too long for the model.
        anyone "output/read" output_read(OutputQuery) -> OutputPage;
        /// The ports on which something listens in a session's sandbox.
        anyone "port/list" port_list(SessionRef) -> Vec<u16>;
        /// Makes such a port reachable from this machine's browser, and gives its URL.
        anyone "port/open" port_open(PortRef) -> String;
    }

    LayerOperations in layers {
        /// The projects' layers, with their sizes.
        anyone "layer/list" layer_list(Nothing) -> Vec<ProjectLayer>;
        /// Empties a project's layer. Its sandboxes start again before their next commands.
        person "layer/reset" layer_reset(WorkspaceRef) -> ();
    }

    StorageOperations in storage {
        /// What Tiller keeps, by project and kind. It reads every folder.
        anyone "storage/list" storage_list(Nothing) -> Vec<StorageUse>;
        /// Frees what nothing needs any more, as Tiller does by itself once a day.
        anyone "storage/clean" storage_clean(Nothing) -> Freed;
        /// Frees a project's deleted sessions, checkpoints, layer or index, or the damaged databases.
        person "storage/free" storage_free(FreeStorage) -> Freed;
    }

    ReviewOperations in reviews {
        /// The files that a turn, the session or the branch changed, or that are uncommitted.
        anyone "review/list" review_list(ReviewQuery) -> Changes;
        /// The diff of one such file.
        anyone "review/diff" review_diff(ReviewDiffQuery) -> FileDiff;
        /// Takes back the change to one file, or one hunk of it.
        anyone "review/revert" review_revert(Revert) -> Applied;
        /// Asks a model for a commit message.
        anyone "commit/draft" commit_draft(CommitDraftQuery) -> String;
        /// Commits as the person, with their hooks.
        anyone "commit/create" commit_create(CommitFiles) -> CommitInfo;
        /// Opens a file in the person's editor.
        anyone "file/open" file_open(OpenFile) -> ();
    }
    ChangeOperations in changes {
        /// A project's merges, overwrites and reverts that can be undone, newest first.
        anyone "changes/list" changes_list(WorkspaceRef) -> Vec<Undoable>;
        /// The files that one of them changed.
        anyone "changes/files" changes_files(UndoableRef) -> Vec<FileChange>;
        /// The diff of one such file.
        anyone "changes/diff" changes_diff(UndoableDiffQuery) -> FileDiff;
        /// All that it did to files, as a patch.
        anyone "changes/patch" changes_patch(UndoableRef) -> Patch;
        /// Takes back a merge, an overwrite or a revert.
        anyone "changes/undo" changes_undo(UndoChange) -> Applied;
        /// Makes one that was undone again.
        anyone "changes/redo" changes_redo(UndoChange) -> Applied;
    }

    RewindOperations in rewinds {
        /// A session's turns, with how many files each changed.
        anyone "turn/list" turn_list(SessionRef) -> TurnList;
        /// What a rewind would change, and what it cannot.
        anyone "rewind/preview" rewind_preview(RewindQuery) -> RewindPreview;
        /// What it would do to one file.
        anyone "rewind/diff" rewind_diff(RewindDiffQuery) -> FileDiff;
        /// Takes back a turn and all later ones: their files, their conversation, or both.
        anyone "rewind/apply" rewind_apply(Rewind) -> RewindOutcome;
        /// Takes back the last rewind.
        anyone "rewind/undo" rewind_undo(UndoRewind) -> Applied;
    }

    WorktreeOperations in worktrees {
        /// A workspace's worktrees, with their state.
        anyone "worktree/list" worktree_list(WorkspaceRef) -> Vec<Worktree>;
        /// Makes a worktree and sets it up. `session/create` takes its folder.
        anyone "worktree/create" worktree_create(CreateWorktree) -> NewWorktree;
        /// The files of a worktree's work, committed or not.
        anyone "worktree/changes" worktree_changes(WorktreeRef) -> Changes;
        /// The diff of one such file.
        anyone "worktree/diff" worktree_diff(WorktreeDiffQuery) -> FileDiff;
        /// All of that work, as a patch.
        anyone "worktree/patch" worktree_patch(WorktreeRef) -> Patch;
        /// Brings that work into the workspace's files, and with a message into a commit.
        anyone "worktree/merge" worktree_merge(MergeWorktree) -> Merged;
        /// Takes a worktree's last merge out of the workspace's files.
        anyone "worktree/unmerge" worktree_unmerge(UndoMerge) -> Applied;
        /// Puts a merge's conflicts into the worktree, for its agent to resolve.
        anyone "worktree/handover" worktree_handover(WorktreeRef) -> Handover;
        /// The worktree that a session works in.
        anyone "session/worktree" session_worktree(SessionRef) -> Option<Worktree>;
    }

    WorktreeRemovalOperations in worktree_removal {
        /// Removes a worktree, or says what would be lost.
        anyone "worktree/remove" worktree_remove(RemoveWorktree) -> Removal;
    }
    AttemptOperations in attempts {
        /// Gives one task to up to four sessions, each in a worktree.
        anyone "attempt/start" attempt_start(StartAttempts) -> Comparison;
        /// Runs a past turn again up to four ways, from its context and its files, each in a worktree.
        anyone "attempt/replay" attempt_replay(StartReplay) -> Comparison;
        /// The attempts whose worktrees are still there, by task, newest first.
        anyone "attempt/list" attempt_list(WorkspaceRef) -> Vec<Comparison>;
    }

    CheckOperations in checks {
        /// A project's checks or, until the person has saved some, those that Tiller proposes.
        anyone "check/list" check_list(WorkspaceRef) -> ProjectChecks;
        /// Sets a project's checks, and whether they run.
        person "check/save" check_save(SaveProjectChecks) -> ProjectChecks;
    }

    ProofOperations in proofs {
        /// The evidence of a session's last turn that ran checks.
        anyone "proof/get" proof_get(SessionRef) -> Option<Evidence>;
    }

    PlanOperations in plans {
        /// The plan that a session's last turn ended with, if that turn ran in `plan`.
        anyone "plan/get" plan_get(SessionRef) -> Option<String>;
        /// Has that plan carried out, and gives the session that does so.
        person "plan/carry_out" plan_carry_out(CarryOutPlan) -> Session;
    }

    ModelReviewOperations in model_reviews {
        /// Has a fresh reviewer read a session's changes.
        anyone "review/start" review_start(ReviewQuery) -> ModelReview;
        /// The latest such review, with the findings that are still open.
        anyone "review/findings" review_findings(SessionRef) -> Option<ModelReview>;
        /// Sends findings to the session's agent.
        anyone "review/send" review_send(ModelComments) -> ();
        /// Dismisses findings.
        person "review/dismiss" review_dismiss(ModelComments) -> ();
    }

    PullRequestOperations in pull_requests {
        /// What a pull request of a session's work would hold. It asks no forge.
        anyone "pr/draft" pr_draft(DraftPullRequest) -> PullRequestDraft;
        /// Commits a session's work, pushes it, and opens a pull request unless its branch has one.
        person "pr/create" pr_create(CreatePullRequest) -> Published;
        /// A session's pull request, with its CI and its comments.
        anyone "pr/status" pr_status(PullRequestQuery) -> Option<PullRequestStatus>;
        /// Gives the agent the logs of failed jobs, or comments.
        person "pr/hand_over" pr_hand_over(HandToAgent) -> ();
        /// Lets Tiller do that by itself a number of times, and push what the agent then does.
        person "pr/follow" pr_follow(FollowPullRequest) -> ();
        /// Merges a session's pull request on its forge.
        person "pr/merge" pr_merge(MergePullRequest) -> PullRequestStatus;
        /// Starts a session in a worktree, from an issue or a pull request.
        person "pr/start" pr_start(StartFromForge) -> Session;
    }

    TerminalOperations in terminals {
        /// Starts the person's shell in a session's folder, unless it runs.
        anyone "terminal/open" terminal_open(TerminalSize) -> ();
        /// Its output from an offset on. It waits for some, twenty seconds at most.
        anyone "terminal/read" terminal_read(TerminalQuery) -> TerminalOutput;
        /// Types into it.
        anyone "terminal/write" terminal_write(TerminalInput) -> ();
        /// Tells it the size of its screen.
        anyone "terminal/resize" terminal_resize(TerminalSize) -> ();
        /// Hangs it up.
        anyone "terminal/close" terminal_close(SessionRef) -> ();
    }

    AgentOperations in agents {
        /// The agents that work in a workspace can name.
        anyone "agent/list" agent_list(WorkspaceRef) -> Vec<AgentEntry>;
        /// Reads an agent file's text, and says what is wrong with it.
        anyone "agent/validate" agent_validate(AgentText) -> Agent;
        /// Has a model write an agent file for a job.
        anyone "agent/draft" agent_draft(DraftAgent) -> AgentText;
    }

    ProposalOperations in proposals {
        /// The scripts that headless runs have proposed as tools.
        anyone "proposal/list" proposal_list(WorkspaceRef) -> Vec<ToolProposal>;
        /// Accepts one for later sessions, or removes it.
        person "proposal/decide" proposal_decide(DecideProposal) -> ();
    }
    BotOperations in bots {
        /// The bots, in whatever state.
        anyone "bot/list" bot_list(Nothing) -> Vec<Bot>;
        /// One bot, with its draft.
        anyone "bot/get" bot_get(BotRef) -> Bot;
        /// Drafts to start from.
        anyone "bot/templates" bot_templates(Nothing) -> Vec<Agent>;
        /// Makes a bot that is only a draft.
        anyone "bot/create" bot_create(CreateBot) -> Bot;
        /// Replaces a bot's draft, which voids its test.
        anyone "bot/edit" bot_edit(EditBot) -> Bot;
        /// The session in which a bot's builder writes its draft.
        anyone "bot/builder" bot_builder(BotRef) -> SessionId;
        /// Grants the rights and checks that the draft lists.
        person "bot/grant" bot_grant(BotVersion) -> Bot;
        /// Publishes a draft that is granted and tested.
        person "bot/publish" bot_publish(BotVersion) -> Bot;
        /// Publishes an agent file's text untested, and grants what it lists.
        person "bot/publish_file" bot_publish_file(PublishFile) -> Bot;
        /// A bot's revisions, oldest first.
        anyone "bot/revisions" bot_revisions(BotRef) -> Vec<BotRevision>;
        /// What differs between two revisions, or one and the draft.
        anyone "bot/diff" bot_diff(CompareRevisions) -> Diff;
        /// Makes another revision the current one.
        person "bot/roll_back" bot_roll_back(BotVersion) -> Bot;
        /// Pauses, resumes, archives, trashes or restores a bot.
        person "bot/set_state" bot_set_state(SetBotState) -> Bot;
        /// Starts a run of a bot, or a test of its draft.
        anyone "bot/run" bot_run(RunBot) -> SessionId;
        /// A bot's runs, newest first.
        anyone "bot/runs" bot_runs(BotRunQuery) -> Vec<BotRun>;
    }

    GroupOperations in groups {
        /// The conversations of bots.
        anyone "group/list" group_list(Nothing) -> Vec<Group>;
        /// Makes or changes one.
        anyone "group/save" group_save(SaveGroup) -> Group;
        /// Removes one, with its posts.
        anyone "group/remove" group_remove(GroupRef) -> ();
        /// Its last 500 posts, oldest first.
        anyone "group/posts" group_posts(GroupRef) -> Vec<GroupPost>;
        /// Writes to the members that the text names, or else to the moderator.
        anyone "group/send" group_send(GroupMessage) -> GroupPost;
        /// Stops the member that is speaking, and calls on no other.
        anyone "group/stop" group_stop(GroupRef) -> ();
    }

    TriggerOperations in triggers {
        /// The triggers.
        anyone "trigger/list" trigger_list(Nothing) -> Vec<Trigger>;
        /// Adds or changes a trigger.
        person "trigger/save" trigger_save(SaveTrigger) -> Trigger;
        /// Pauses a trigger, or lets it fire again from now on.
        person "trigger/pause" trigger_pause(PauseTrigger) -> Trigger;
        /// Removes a trigger and its history.
        anyone "trigger/remove" trigger_remove(TriggerRef) -> ();
        /// Fires a trigger now.
        anyone "trigger/fire" trigger_fire(TriggerRef) -> Occurrence;
        /// What became of its times, newest first.
        anyone "trigger/history" trigger_history(OccurrenceQuery) -> Vec<Occurrence>;
        /// A schedule in words, and its next times.
        anyone "schedule/next" schedule_next(ScheduleQuery) -> SchedulePreview;
    }

    GoalOperations in goals {
        /// Gives a session a goal and starts on it, adjusts its goal, or drops it.
        person "goal/set" goal_set(SetGoal) -> ();
        /// A session's goal, with its evidence. `session/stop` pauses it, and `session/resume` goes on.
        anyone "goal/get" goal_get(SessionRef) -> Option<GoalProgress>;
    }

    TaskOperations in tasks {
        /// A workspace's boards: the built-in ones, the person's own, and teams.
        anyone "board/list" board_list(WorkspaceRef) -> Vec<Board>;
        /// Adds or replaces a board.
        person "board/save" board_save(Board) -> Board;
        /// Removes an empty board, or resets a built-in one.
        person "board/remove" board_remove(BoardRef) -> ();
        /// Tasks, oldest first.
        anyone "task/list" task_list(TaskQuery) -> Vec<Task>;
        /// One task, with the commands that ran for it and its gates.
        anyone "task/get" task_get(TaskRef) -> TaskDetail;
        /// Puts a task into a board's first column.
        anyone "task/create" task_create(CreateTask) -> Task;
        /// Edits, moves, comments on, retries, waives, cancels or removes a task.
        person "task/change" task_change(ChangeTask) -> Task;
        /// Leases a task in a plain column to an outside worker.
        anyone "task/claim" task_claim(ClaimTask) -> Option<Task>;
        /// Ends or renews such a lease.
        anyone "task/release" task_release(ReleaseTask) -> Task;
        /// Makes a team's board, and gives its lead the objective.
        anyone "team/start" team_start(StartTeam) -> Board;
        /// A team's messages, oldest first.
        anyone "team/letters" team_letters(BoardRef) -> Vec<Letter>;
        /// Writes to a member or to the lead.
        anyone "team/send" team_send(SendLetter) -> Letter;
        /// Packs plans into a file with no path of this machine, and gives its path.
        anyone "plan/share" plan_share(SharePlans) -> String;
        /// Makes tasks of such a file. Each waits for a person's approval.
        anyone "plan/import" plan_import(ImportPlans) -> Vec<Task>;
    }

    OverviewOperations in overview {
        /// What runs, waits and was spent in each open workspace.
        anyone "overview/get" overview_get(Nothing) -> Vec<Overview>;
        /// One projection of a workspace, as `tiller query` prints it.
        anyone "query/run" query_run(Query) -> Projection;
    }

    KnowledgeOperations in knowledge {
        /// The files of a workspace's library, and the links between them.
        anyone "knowledge/list" knowledge_list(WorkspaceRef) -> KnowledgeList;
        /// Searches those files and memory, best first.
        anyone "knowledge/search" knowledge_search(KnowledgeQuery) -> Vec<KnowledgeHit>;
        /// One file of the library.
        anyone "knowledge/read" knowledge_read(KnowledgeRef) -> KnowledgeFile;
        /// Writes one, unless it has changed meanwhile.
        anyone "knowledge/save" knowledge_save(SaveKnowledge) -> KnowledgeFile;
        /// Records in a file that the person has checked it.
        person "knowledge/verify" knowledge_verify(KnowledgeRef) -> KnowledgeFile;
        /// Checks frontmatter, links, staleness and drift, and gives a score.
        anyone "knowledge/lint" knowledge_lint(WorkspaceRef) -> KnowledgeHealth;
        /// Mends links to moved files and the generated index, and names what it wrote.
        anyone "knowledge/mend" knowledge_mend(WorkspaceRef) -> Vec<String>;
        /// The commands and skills that a message can start with.
        anyone "knowledge/commands" knowledge_commands(WorkspaceRef) -> Vec<SlashTemplate>;
        /// Previews or writes the templates and other tools' files.
        anyone "knowledge/set_up" knowledge_set_up(SetUpKnowledge) -> Vec<SetupStep>;
        /// Previews or takes back the last set-up.
        anyone "knowledge/roll_back" knowledge_roll_back(RollBackKnowledge) -> Vec<SetupStep>;
        /// Searches what was said in all sessions.
        anyone "session/search" session_search(SessionSearch) -> Vec<SessionHit>;
    }

    MemoryOperations in memory {
        /// The project's records, the person's and the bots', newest first.
        anyone "memory/list" memory_list(WorkspaceRef) -> Vec<Memory>;
        /// A record's revisions, newest first.
        anyone "memory/history" memory_history(MemoryRef) -> Vec<Memory>;
        /// Adds a record, or a revision of one, in the person's words.
        person "memory/save" memory_save(SaveMemory) -> Memory;
        /// Accepts, renews or deprecates a record.
        person "memory/review" memory_review(ReviewMemory) -> Memory;
        /// Erases a record and all that derives from it.
        anyone "memory/forget" memory_forget(MemoryRef) -> Forgotten;
        /// Has a model propose candidates from a session.
        anyone "memory/distill" memory_distill(SessionRef) -> Vec<Memory>;
    }

    ModuleOperations in modules {
        /// The Cognitive Modules of the search paths.
        anyone "module/list" module_list(ModuleQuery) -> ModuleList;
        /// Runs one, and waits for its envelope.
        anyone "module/run" module_run(RunModule) -> ModuleRun;
    }

    ConnectorOperations in connectors {
        /// The MCP servers and OpenAPI services, and a workspace's servers and hooks that wait for approval.
        anyone "connector/list" connector_list(ConnectorQuery) -> Connectors;
        /// Adds an entry to the person's own `mcp.json`.
        person "connector/add" connector_add(AddConnector) -> ();
        /// Removes one from it.
        person "connector/remove" connector_remove(ConnectorRef) -> ();
        /// Starts a connector afresh, and tells how that went.
        anyone "connector/test" connector_test(ConnectorRef) -> Connector;
        /// The end of what a connector has written to standard error.
        anyone "connector/log" connector_log(ConnectorRef) -> String;
        /// Lets a workspace's new or changed server or hook run.
        person "connector/approve" connector_approve(ApproveConnector) -> ();
        /// Starts an OAuth sign-in, and gives the page that the person must visit.
        anyone "connector/sign_in" connector_sign_in(ConnectorRef) -> String;
        /// Waits for that sign-in, ten minutes at most, and stores its tokens in the keychain.
        anyone "connector/finish_sign_in" connector_finish_sign_in(ConnectorRef) -> ();
        /// Forgets a server's tokens.
        anyone "connector/sign_out" connector_sign_out(ConnectorRef) -> ();
    }

    ExternalAgentOperations in external_agents {
        /// Other vendors' agents that are installed or set up, with their options and commands.
        anyone "external/list" external_list(ExternalAgentQuery) -> Vec<ExternalAgent>;
        /// Sets an option of a session's agent, such as its mode, from its next message on.
        person "external/choose" external_choose(ChooseAgentOption) -> ();
        /// Has an agent sign in, or gives the command that does so in a terminal.
        person "external/sign_in" external_sign_in(SignInToAgent) -> AgentSignIn;
    }

    VoiceOperations in voice {
        /// Turns speech into text, with the engine that the person chose.
        anyone "voice/transcribe" voice_transcribe(Speech) -> String;
    }

    NotifyOperations in notify {
        /// How far each target under `[notify]` has come.
        anyone "notify/status" notify_status(Nothing) -> NotifyStatus;
    }

    RemoteOperations in remotes {
        /// The other machines, each with the state of its link.
        anyone "remote/list" remote_list(Nothing) -> Vec<RemoteHost>;
        /// The hosts of `ssh` and the distributions of WSL that could be added.
        anyone "remote/discover" remote_discover(Nothing) -> RemoteCandidates;
        /// Adds or changes a remote. It connects to nothing.
        person "remote/save" remote_save(SaveRemote) -> ();
        /// Forgets a remote. Its sessions stay on that machine.
        person "remote/remove" remote_remove(RemoteRef) -> ();
        /// Tries a remote's link now, and tells how that went.
        person "remote/connect" remote_connect(RemoteRef) -> LinkState;
        /// Puts this version of `tiller` on a remote, once its checksum holds there.
        person "remote/install" remote_install(InstallRemote) -> ();
        /// Runs any operation on a remote's engine, once, even if the link drops meanwhile.
        person "remote/call" remote_call(RemoteCall) -> AnyOutput;
    }

    RuleOperations in rules {
        /// The saved rules.
        anyone "rule/list" rule_list(Nothing) -> Vec<Rule>;
        /// Adds or changes a rule.
        person "rule/save" rule_save(SaveRule) -> Rule;
        /// Revokes a rule.
        person "rule/remove" rule_remove(RuleRef) -> ();
        /// The gate's decisions, newest first.
        anyone "audit/list" audit_list(AuditQuery) -> Vec<AuditEntry>;
    }
}
