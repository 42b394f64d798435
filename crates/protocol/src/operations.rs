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

/// A service as its clients reach it: the operations marked `#[person]` are refused to an agent.
pub struct Guarded<S>(pub S);

impl<S> std::ops::Deref for Guarded<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.0
    }
}

macro_rules! guarded {
    (person $caller:expr => $call:expr) => {
        async move {
            $caller.check_person()?;
            $call.await
        }
    };
    ($caller:expr => $call:expr) => {
        $call
    };
}

/// Each group becomes a trait, which one feature implements.
macro_rules! operations {
    ($($group:ident in $handler:ident {
        $(#[doc = $summary:literal] $(#[$only:ident])? $name:literal $method:ident($input:ty) -> $output:ty;)*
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
                Box::pin(guarded!($($only)? self.0 => self.0.$handler().$method(input)))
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
        "app/info" app_info(Nothing) -> AppInfo;
        /// Checks what Tiller depends on, and says how to mend what fails.
        "app/doctor" app_doctor(Nothing) -> Vec<Check>;
        /// Those checks and the latest routing choices, as text that holds no secret.
        "app/report" app_report(Nothing) -> String;
        /// The settings, with their defaults filled in.
        "settings/get" settings_get(Nothing) -> Settings;
        /// Changes one setting, and keeps the rest of the file as it is.
        #[person]
        "settings/set" settings_set(SetSetting) -> Settings;
    }

    ProviderOperations in providers {
        /// The built-in providers and the person's own.
        "provider/list" provider_list(Nothing) -> Vec<Provider>;
        /// A provider's models: its own list where it has one, else the catalog's.
        "provider/models" provider_models(ProviderRef) -> Vec<ModelInfo>;
        /// Looks for model servers on this machine.
        "provider/discover" provider_discover(Nothing) -> Vec<LocalServer>;
        /// How fresh the models' sizes and prices are.
        "catalog/info" catalog_info(Nothing) -> CatalogInfo;
        /// Fetches today's sizes and prices.
        "catalog/refresh" catalog_refresh(Nothing) -> CatalogInfo;
    }

    AccountOperations in accounts {
        /// Adds an account to a provider, or changes its key or region.
        #[person]
        "account/save" account_save(SaveAccount) -> ();
        /// Removes an account and its stored key.
        #[person]
        "account/remove" account_remove(AccountRef) -> ();
        /// Asks an account for a one-word reply.
        "account/test" account_test(TestAccount) -> AccountTest;
        /// Starts a sign-in, and gives the page that the person must visit.
        #[person]
        "account/sign_in" account_sign_in(AccountRef) -> SignIn;
        /// Waits for a sign-in, ten minutes at most, and stores what it grants.
        "account/finish_sign_in" account_finish_sign_in(AccountRef) -> ();
        /// Gives a sign-in up.
        "account/cancel_sign_in" account_cancel_sign_in(AccountRef) -> ();
    }

    RoleOperations in roles {
        /// The roles, with their routes and what is doubtful about each.
        "role/list" role_list(Nothing) -> Vec<Role>;
        /// Gives a role its routes and its effort.
        #[person]
        "role/set" role_set(SetRole) -> Vec<Role>;
        /// Records that a person has confirmed a route today.
        #[person]
        "role/review" role_review(RouteRef) -> Vec<Role>;
        /// The latest choices of route, newest first.
        "routing/list" routing_list(Nothing) -> Vec<RoutingChoice>;
    }

    UsageOperations in usage {
        /// Tokens, cost and speed, by day, model, workspace or session.
        "usage/report" usage_report(UsageQuery) -> UsageReport;
        /// The same as CSV.
        "usage/export" usage_export(UsageQuery) -> String;
    }

    SecretOperations in secrets {
        /// Puts a secret into the system's keychain.
        #[person]
        "secret/store" secret_store(StoreSecret) -> ();
        /// The names of the stored secrets.
        "secret/list" secret_list(Nothing) -> Vec<String>;
        /// Fails unless the keychain hands this secret over.
        "secret/verify" secret_verify(SecretRef) -> ();
        /// Takes a secret out of the keychain.
        #[person]
        "secret/remove" secret_remove(SecretRef) -> ();
    }

    WorkspaceOperations in workspaces {
        /// The open workspaces.
        "workspace/list" workspace_list(Nothing) -> Vec<Workspace>;
        /// Opens a folder as a workspace.
        "workspace/open" workspace_open(WorkspaceRef) -> Workspace;
        /// Takes a workspace off the list. Its files and sessions stay.
        "workspace/close" workspace_close(WorkspaceRef) -> ();
        /// The folders inside a folder, for choosing a workspace.
        "folder/list" folder_list(FolderQuery) -> Folder;
        /// A workspace's files whose paths match a fuzzy query, best first.
        "file/search" file_search(FileQuery) -> Vec<String>;
    }

    TrustOperations in trust {
        /// What a workspace would load once it is trusted.
        "workspace/inspect" workspace_inspect(WorkspaceRef) -> Vec<Loadable>;
        /// Trusts a workspace, or stops trusting it.
        #[person]
        "workspace/trust" workspace_trust(TrustWorkspace) -> Workspace;
    }
    SessionOperations in sessions {
        /// Makes a session.
        "session/create" session_create(CreateSession) -> Session;
        /// Sessions: the pinned ones first, then by position.
        "session/list" session_list(SessionQuery) -> Vec<Session>;
        /// One session.
        "session/get" session_get(SessionRef) -> Session;
        /// Renames, pins or archives a session, or changes its mode or model.
        #[person]
        "session/update" session_update(UpdateSession) -> Session;
        /// Moves a session within its workspace's list.
        "session/move" session_move(MoveSession) -> ();
        /// A page of a session's log.
        "session/events" session_events(EventQuery) -> EventPage;
        /// Stores an image to send with a message.
        "image/store" image_store(ImageData) -> Image;
        /// A stored image's bytes.
        "image/read" image_read(ImageRef) -> ImageData;
    }

    TurnOperations in turns {
        /// What is streaming into a session right now.
        "session/draft" session_draft(SessionRef) -> Option<Draft>;
        /// Goes on with a turn that did not end.
        "session/resume" session_resume(SessionRef) -> ();
        /// Stops the turn and its command, and hands back the messages that were queued.
        "session/stop" session_stop(SessionRef) -> Vec<QueuedMessage>;
        /// Replaces the older part of the conversation by a summary.
        "session/compact" session_compact(SessionRef) -> ();
        /// Sends a message: it starts a turn, steers the running one, or waits for its end.
        "message/send" message_send(SendMessage) -> MessageId;
        /// The messages that the model has not seen yet.
        "message/list" message_list(SessionRef) -> Vec<QueuedMessage>;
        /// Takes a queued message back.
        "message/withdraw" message_withdraw(MessageRef) -> QueuedMessage;
    }

    InboxOperations in inbox {
        /// All that waits for a person, oldest first.
        "inbox/list" inbox_list(Nothing) -> Vec<InboxItem>;
        /// Answers an approval or a question, and lets its session go on.
        #[person]
        "inbox/answer" inbox_answer(AnswerItem) -> ();
        /// Only records such an answer. The session's owner acts on it, now or once it is resumed.
        #[person]
        "inbox/record" inbox_record(AnswerItem) -> RecordedAnswer;
        /// Says whether an interrupted call took effect.
        #[person]
        "inbox/resolve" inbox_resolve(ResolveCall) -> ();
    }
    HistoryOperations in history {
        /// Goes on from an earlier event. The old line stays.
        "session/branch" session_branch(BranchSession) -> ();
        /// Makes a new session from this one's past.
        "session/fork" session_fork(ForkSession) -> Session;
        /// A session's lines and forks.
        "session/tree" session_tree(SessionRef) -> SessionTree;
        /// The body of a past model request, rebuilt from the log.
        "session/context" session_context(ContextQuery) -> PastRequest;
        /// What fills the model's window.
        "session/meter" session_meter(SessionRef) -> ContextMeter;
        /// Writes a session to a file.
        "session/export" session_export(ExportSession) -> Exported;
        /// Gives what such a file would hold, and writes nothing.
        "session/download" session_download(DownloadSession) -> SessionDownload;
        /// Reads a bundle into a workspace, with its changes to files.
        "session/import" session_import(ImportSession) -> Session;
    }

    JobOperations in jobs {
        /// A session's background commands.
        "job/list" job_list(SessionRef) -> Vec<Job>;
        /// Stops a background command.
        "job/stop" job_stop(JobRef) -> ();
        /// The ports on which something listens in a session's sandbox.
        "port/list" port_list(SessionRef) -> Vec<u16>;
        /// Makes such a port reachable from this machine's browser, and gives its URL.
        "port/open" port_open(PortRef) -> String;
    }

    LayerOperations in layers {
        /// The projects' layers, with their sizes.
        "layer/list" layer_list(Nothing) -> Vec<ProjectLayer>;
        /// Empties a project's layer. Its sandboxes start again before their next commands.
        #[person]
        "layer/reset" layer_reset(WorkspaceRef) -> ();
    }

    StorageOperations in storage {
        /// What Tiller keeps, by project and kind. It reads every folder.
        "storage/list" storage_list(Nothing) -> Vec<StorageUse>;
        /// Frees what nothing needs any more, as Tiller does by itself once a day.
        "storage/clean" storage_clean(Nothing) -> Freed;
        /// Frees a project's deleted sessions, checkpoints, layer or index, or the damaged databases.
        #[person]
        "storage/free" storage_free(FreeStorage) -> Freed;
    }

    ReviewOperations in reviews {
        /// The files that a turn, the session or the branch changed, or that are uncommitted.
        "review/list" review_list(ReviewQuery) -> Changes;
        /// The diff of one such file.
        "review/diff" review_diff(ReviewDiffQuery) -> FileDiff;
        /// Takes back the change to one file, or one hunk of it.
        "review/revert" review_revert(Revert) -> Applied;
        /// Asks a model for a commit message.
        "commit/draft" commit_draft(CommitDraftQuery) -> String;
        /// Commits as the person, with their hooks.
        "commit/create" commit_create(CommitFiles) -> CommitInfo;
        /// Opens a file in the person's editor.
        "file/open" file_open(OpenFile) -> ();
    }
    ChangeOperations in changes {
        /// A project's merges, overwrites and reverts that can be undone, newest first.
        "changes/list" changes_list(WorkspaceRef) -> Vec<Undoable>;
        /// The files that one of them changed.
        "changes/files" changes_files(UndoableRef) -> Vec<FileChange>;
        /// The diff of one such file.
        "changes/diff" changes_diff(UndoableDiffQuery) -> FileDiff;
        /// Takes back a merge, an overwrite or a revert.
        "changes/undo" changes_undo(UndoChange) -> Applied;
        /// Makes one that was undone again.
        "changes/redo" changes_redo(UndoChange) -> Applied;
    }

    RewindOperations in rewinds {
        /// A session's turns, with how many files each changed.
        "turn/list" turn_list(SessionRef) -> TurnList;
        /// What a rewind would change, and what it cannot.
        "rewind/preview" rewind_preview(RewindQuery) -> RewindPreview;
        /// What it would do to one file.
        "rewind/diff" rewind_diff(RewindDiffQuery) -> FileDiff;
        /// Takes back a turn and all later ones: their files, their conversation, or both.
        "rewind/apply" rewind_apply(Rewind) -> RewindOutcome;
        /// Takes back the last rewind.
        "rewind/undo" rewind_undo(UndoRewind) -> Applied;
    }

    WorktreeOperations in worktrees {
        /// A workspace's worktrees, with their state.
        "worktree/list" worktree_list(WorkspaceRef) -> Vec<Worktree>;
        /// Makes a worktree and sets it up. `session/create` takes its folder.
        "worktree/create" worktree_create(CreateWorktree) -> NewWorktree;
        /// The files of a worktree's work, committed or not.
        "worktree/changes" worktree_changes(WorktreeRef) -> Changes;
        /// The diff of one such file.
        "worktree/diff" worktree_diff(WorktreeDiffQuery) -> FileDiff;
        /// Brings that work into the workspace's files, and with a message into a commit.
        "worktree/merge" worktree_merge(MergeWorktree) -> Merged;
        /// Takes a worktree's last merge out of the workspace's files.
        "worktree/unmerge" worktree_unmerge(UndoMerge) -> Applied;
        /// Puts a merge's conflicts into the worktree, for its agent to resolve.
        "worktree/handover" worktree_handover(WorktreeRef) -> Handover;
        /// The worktree that a session works in.
        "session/worktree" session_worktree(SessionRef) -> Option<Worktree>;
    }

    WorktreeRemovalOperations in worktree_removal {
        /// Removes a worktree, or says what would be lost.
        "worktree/remove" worktree_remove(RemoveWorktree) -> Removal;
    }
    AttemptOperations in attempts {
        /// Gives one task to up to four sessions, each in a worktree.
        "attempt/start" attempt_start(StartAttempts) -> Comparison;
        /// The attempts whose worktrees are still there, by task, newest first.
        "attempt/list" attempt_list(WorkspaceRef) -> Vec<Comparison>;
    }

    TerminalOperations in terminals {
        /// Starts the person's shell in a session's folder, unless it runs.
        "terminal/open" terminal_open(TerminalSize) -> ();
        /// Its output from an offset on. It waits for some, twenty seconds at most.
        "terminal/read" terminal_read(TerminalQuery) -> TerminalOutput;
        /// Types into it.
        "terminal/write" terminal_write(TerminalInput) -> ();
        /// Tells it the size of its screen.
        "terminal/resize" terminal_resize(TerminalSize) -> ();
        /// Hangs it up.
        "terminal/close" terminal_close(SessionRef) -> ();
    }

    AgentOperations in agents {
        /// The agents that work in a workspace can name.
        "agent/list" agent_list(WorkspaceRef) -> Vec<AgentEntry>;
        /// Reads an agent file's text, and says what is wrong with it.
        "agent/validate" agent_validate(AgentText) -> Agent;
        /// Has a model write an agent file for a job.
        "agent/draft" agent_draft(DraftAgent) -> AgentText;
    }

    ProposalOperations in proposals {
        /// The scripts that headless runs have proposed as tools.
        "proposal/list" proposal_list(WorkspaceRef) -> Vec<ToolProposal>;
        /// Accepts one for later sessions, or removes it.
        #[person]
        "proposal/decide" proposal_decide(DecideProposal) -> ();
    }
    BotOperations in bots {
        /// The bots, in whatever state.
        "bot/list" bot_list(Nothing) -> Vec<Bot>;
        /// One bot, with its draft.
        "bot/get" bot_get(BotRef) -> Bot;
        /// Drafts to start from.
        "bot/templates" bot_templates(Nothing) -> Vec<Agent>;
        /// Makes a bot that is only a draft.
        "bot/create" bot_create(CreateBot) -> Bot;
        /// Replaces a bot's draft, which voids its test.
        "bot/edit" bot_edit(EditBot) -> Bot;
        /// The session in which a bot's builder writes its draft.
        "bot/builder" bot_builder(BotRef) -> SessionId;
        /// Grants the rights and checks that the draft lists.
        #[person]
        "bot/grant" bot_grant(BotVersion) -> Bot;
        /// Publishes a draft that is granted and tested.
        #[person]
        "bot/publish" bot_publish(BotVersion) -> Bot;
        /// Publishes an agent file's text untested, and grants what it lists.
        #[person]
        "bot/publish_file" bot_publish_file(PublishFile) -> Bot;
        /// A bot's revisions, oldest first.
        "bot/revisions" bot_revisions(BotRef) -> Vec<BotRevision>;
        /// What differs between two revisions, or one and the draft.
        "bot/diff" bot_diff(CompareRevisions) -> Diff;
        /// Makes another revision the current one.
        #[person]
        "bot/roll_back" bot_roll_back(BotVersion) -> Bot;
        /// Pauses, resumes, archives, trashes or restores a bot.
        #[person]
        "bot/set_state" bot_set_state(SetBotState) -> Bot;
        /// Starts a run of a bot, or a test of its draft.
        "bot/run" bot_run(RunBot) -> SessionId;
        /// A bot's runs, newest first.
        "bot/runs" bot_runs(BotRunQuery) -> Vec<BotRun>;
    }

    GroupOperations in groups {
        /// The conversations of bots.
        "group/list" group_list(Nothing) -> Vec<Group>;
        /// Makes or changes one.
        "group/save" group_save(SaveGroup) -> Group;
        /// Removes one, with its posts.
        "group/remove" group_remove(GroupRef) -> ();
        /// Its last 500 posts, oldest first.
        "group/posts" group_posts(GroupRef) -> Vec<GroupPost>;
        /// Writes to the members that the text names, or else to the moderator.
        "group/send" group_send(GroupMessage) -> GroupPost;
        /// Stops the member that is speaking, and calls on no other.
        "group/stop" group_stop(GroupRef) -> ();
    }

    TriggerOperations in triggers {
        /// The triggers.
        "trigger/list" trigger_list(Nothing) -> Vec<Trigger>;
        /// Adds or changes a trigger.
        #[person]
        "trigger/save" trigger_save(SaveTrigger) -> Trigger;
        /// Pauses a trigger, or lets it fire again from now on.
        #[person]
        "trigger/pause" trigger_pause(PauseTrigger) -> Trigger;
        /// Removes a trigger and its history.
        "trigger/remove" trigger_remove(TriggerRef) -> ();
        /// Fires a trigger now.
        "trigger/fire" trigger_fire(TriggerRef) -> Occurrence;
        /// What became of its times, newest first.
        "trigger/history" trigger_history(OccurrenceQuery) -> Vec<Occurrence>;
        /// A schedule in words, and its next times.
        "schedule/next" schedule_next(ScheduleQuery) -> SchedulePreview;
    }

    GoalOperations in goals {
        /// Gives a session a goal and starts on it, adjusts its goal, or drops it.
        #[person]
        "goal/set" goal_set(SetGoal) -> ();
        /// A session's goal, with its evidence. `session/stop` pauses it, and `session/resume` goes on.
        "goal/get" goal_get(SessionRef) -> Option<GoalProgress>;
    }

    TaskOperations in tasks {
        /// A workspace's boards: the built-in ones, the person's own, and teams.
        "board/list" board_list(WorkspaceRef) -> Vec<Board>;
        /// Adds or replaces a board.
        #[person]
        "board/save" board_save(Board) -> Board;
        /// Removes an empty board, or resets a built-in one.
        #[person]
        "board/remove" board_remove(BoardRef) -> ();
        /// Tasks, oldest first.
        "task/list" task_list(TaskQuery) -> Vec<Task>;
        /// One task, with the commands that ran for it and its gates.
        "task/get" task_get(TaskRef) -> TaskDetail;
        /// Puts a task into a board's first column.
        "task/create" task_create(CreateTask) -> Task;
        /// Edits, moves, comments on, retries, waives, cancels or removes a task.
        #[person]
        "task/change" task_change(ChangeTask) -> Task;
        /// Leases a task in a plain column to an outside worker.
        "task/claim" task_claim(ClaimTask) -> Option<Task>;
        /// Ends or renews such a lease.
        "task/release" task_release(ReleaseTask) -> Task;
        /// Makes a team's board, and gives its lead the objective.
        "team/start" team_start(StartTeam) -> Board;
        /// A team's messages, oldest first.
        "team/letters" team_letters(BoardRef) -> Vec<Letter>;
        /// Writes to a member or to the lead.
        "team/send" team_send(SendLetter) -> Letter;
        /// Packs plans into a file with no path of this machine, and gives its path.
        "plan/share" plan_share(SharePlans) -> String;
        /// Makes tasks of such a file. Each waits for a person's approval.
        "plan/import" plan_import(ImportPlans) -> Vec<Task>;
    }

    OverviewOperations in overview {
        /// What runs, waits and was spent in each open workspace.
        "overview/get" overview_get(Nothing) -> Vec<Overview>;
        /// One projection of a workspace, as `tiller query` prints it.
        "query/run" query_run(Query) -> Projection;
    }

    KnowledgeOperations in knowledge {
        /// The files of a workspace's library, and the links between them.
        "knowledge/list" knowledge_list(WorkspaceRef) -> KnowledgeList;
        /// Searches those files and memory, best first.
        "knowledge/search" knowledge_search(KnowledgeQuery) -> Vec<KnowledgeHit>;
        /// One file of the library.
        "knowledge/read" knowledge_read(KnowledgeRef) -> KnowledgeFile;
        /// Writes one, unless it has changed meanwhile.
        "knowledge/save" knowledge_save(SaveKnowledge) -> KnowledgeFile;
        /// Records in a file that the person has checked it.
        #[person]
        "knowledge/verify" knowledge_verify(KnowledgeRef) -> KnowledgeFile;
        /// Checks frontmatter, links, staleness and drift, and gives a score.
        "knowledge/lint" knowledge_lint(WorkspaceRef) -> KnowledgeHealth;
        /// Mends links to moved files and the generated index, and names what it wrote.
        "knowledge/mend" knowledge_mend(WorkspaceRef) -> Vec<String>;
        /// The commands and skills that a message can start with.
        "knowledge/commands" knowledge_commands(WorkspaceRef) -> Vec<SlashTemplate>;
        /// Previews or writes the templates and other tools' files.
        "knowledge/set_up" knowledge_set_up(SetUpKnowledge) -> Vec<SetupStep>;
        /// Previews or takes back the last set-up.
        "knowledge/roll_back" knowledge_roll_back(RollBackKnowledge) -> Vec<SetupStep>;
        /// Searches what was said in all sessions.
        "session/search" session_search(SessionSearch) -> Vec<SessionHit>;
    }

    MemoryOperations in memory {
        /// The project's records, the person's and the bots', newest first.
        "memory/list" memory_list(WorkspaceRef) -> Vec<Memory>;
        /// A record's revisions, newest first.
        "memory/history" memory_history(MemoryRef) -> Vec<Memory>;
        /// Adds a record, or a revision of one, in the person's words.
        #[person]
        "memory/save" memory_save(SaveMemory) -> Memory;
        /// Accepts, renews or deprecates a record.
        #[person]
        "memory/review" memory_review(ReviewMemory) -> Memory;
        /// Erases a record and all that derives from it.
        "memory/forget" memory_forget(MemoryRef) -> Forgotten;
        /// Has a model propose candidates from a session.
        "memory/distill" memory_distill(SessionRef) -> Vec<Memory>;
    }

    ModuleOperations in modules {
        /// The Cognitive Modules of the search paths.
        "module/list" module_list(ModuleQuery) -> ModuleList;
        /// Runs one, and waits for its envelope.
        "module/run" module_run(RunModule) -> ModuleRun;
    }

    ConnectorOperations in connectors {
        /// The MCP servers and OpenAPI services, and a workspace's servers and hooks that wait for approval.
        "connector/list" connector_list(ConnectorQuery) -> Connectors;
        /// Adds an entry to the person's own `mcp.json`.
        #[person]
        "connector/add" connector_add(AddConnector) -> ();
        /// Removes one from it.
        #[person]
        "connector/remove" connector_remove(ConnectorRef) -> ();
        /// Starts a connector afresh, and tells how that went.
        "connector/test" connector_test(ConnectorRef) -> Connector;
        /// The end of what a connector has written to standard error.
        "connector/log" connector_log(ConnectorRef) -> String;
        /// Lets a workspace's new or changed server or hook run.
        #[person]
        "connector/approve" connector_approve(ApproveConnector) -> ();
        /// Starts an OAuth sign-in, and gives the page that the person must visit.
        "connector/sign_in" connector_sign_in(ConnectorRef) -> String;
        /// Waits for that sign-in, ten minutes at most, and stores its tokens in the keychain.
        "connector/finish_sign_in" connector_finish_sign_in(ConnectorRef) -> ();
        /// Forgets a server's tokens.
        "connector/sign_out" connector_sign_out(ConnectorRef) -> ();
    }

    VoiceOperations in voice {
        /// Turns speech into text, with the engine that the person chose.
        "voice/transcribe" voice_transcribe(Speech) -> String;
    }

    NotifyOperations in notify {
        /// How far each target under `[notify]` has come.
        "notify/status" notify_status(Nothing) -> NotifyStatus;
    }
    RuleOperations in rules {
        /// The saved rules.
        "rule/list" rule_list(Nothing) -> Vec<Rule>;
        /// Adds or changes a rule.
        #[person]
        "rule/save" rule_save(SaveRule) -> Rule;
        /// Revokes a rule.
        #[person]
        "rule/remove" rule_remove(RuleRef) -> ();
        /// The gate's decisions, newest first.
        "audit/list" audit_list(AuditQuery) -> Vec<AuditEntry>;
    }
}
