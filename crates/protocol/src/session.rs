use crate::{Effort, Event, Image, MessageId, Mode, ModelChoice, Part, Purpose, Rights, Seq, SessionId, Time, wire};

wire! {
    pub struct Session {
        pub id: SessionId,
        /// Empty until the first message.
        pub title: String,
        pub workspace: String,
        pub status: SessionStatus,
        pub mode: Mode,
        pub model: ModelChoice,
        /// How hard its model reasons, in place of the role's effort.
        #[serde(default)]
        pub effort: Option<Effort>,
        /// Whether the workspace is trusted for this session alone.
        pub trusted: bool,
        pub pinned: bool,
        pub archived: bool,
        /// When it was deleted. It can be restored for 30 days.
        pub deleted: Option<Time>,
        pub forked_from: Option<ForkPoint>,
        /// Where it works, if not in the workspace itself.
        pub checkout: Option<Checkout>,
        /// Its place among its workspace's sessions: higher comes first.
        pub position: u32,
        pub last_seq: Seq,
        /// How many of its approvals and questions wait.
        pub waiting: u32,
        /// Whether its last turn ended because the process that ran it died.
        pub cut_off: bool,
        /// The name of its agent, unless that is the default one.
        pub agent: Option<String>,
        /// Whether it has a goal, and if so whether that is met.
        pub goal: Option<bool>,
        #[serde(default)]
        pub rights: Rights,
        #[serde(default)]
        pub purpose: Purpose,
        pub created: Time,
        pub updated: Time,
    }

    pub struct ForkPoint {
        pub session: SessionId,
        pub seq: Seq,
    }

    /// A worktree's copy of a workspace.
    pub struct Checkout {
        pub worktree: String,
        pub folder: String,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum SessionStatus {
        /// No turn has run yet.
        New,
        Running,
        /// It needs a person.
        Waiting,
        Done,
        Failed,
        Budget,
        /// Its turn was stopped, or cut off; `session/resume` goes on with it.
        Interrupted,
    }

    pub struct SessionRef {
        pub session: SessionId,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct CreateSession {
        /// Defaults to the folder that Tiller was started with.
        pub workspace: Option<String>,
        pub mode: Option<Mode>,
        pub model: Option<ModelChoice>,
        /// Trust the workspace for this session.
        pub trust: bool,
        /// One of `agent/list`, in place of the default coder.
        pub agent: Option<String>,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct SessionQuery {
        pub workspace: Option<String>,
        /// Only the archived ones, or only the others. Without it, both.
        pub archived: Option<bool>,
        /// The deleted ones, in place of the others.
        pub deleted: bool,
        /// Those of a parent session, a task, or `bot:NAME`, in place of the person's own. `*` is all.
        pub owner: Option<String>,
        pub offset: u32,
        pub limit: Option<u32>,
    }

    /// Each field that is set replaces the session's.
    #[derive(Default)]
    #[serde(default)]
    pub struct SessionChanges {
        pub title: Option<String>,
        pub workspace: Option<String>,
        pub mode: Option<Mode>,
        pub model: Option<ModelChoice>,
        pub effort: Option<Effort>,
        pub trusted: Option<bool>,
        pub pinned: Option<bool>,
        pub archived: Option<bool>,
        pub deleted: Option<bool>,
    }

    pub struct UpdateSession {
        pub session: SessionId,
        pub changes: SessionChanges,
    }

    pub struct MoveSession {
        pub session: SessionId,
        /// The session whose place it takes. Those in between move by one.
        pub to: SessionId,
    }

    /// With `after`, the oldest events past it, on whatever branch. Otherwise the newest of the
    /// current line, or those that lead to `before`.
    pub struct EventQuery {
        pub session: SessionId,
        #[serde(default)]
        pub after: Option<Seq>,
        #[serde(default)]
        pub before: Option<Seq>,
        /// Default 200.
        #[serde(default)]
        pub limit: Option<u32>,
    }

    pub struct EventPage {
        /// Oldest first.
        pub events: Vec<Event>,
        /// Whether more lie in the direction that was asked for.
        pub more: bool,
    }

    /// When a message that arrives during a turn reaches the model.
    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Delivery {
        /// At the next step.
        #[default]
        Steer,
        /// After the turn, as a turn of its own.
        Queue,
    }

    pub struct SendMessage {
        pub session: SessionId,
        pub text: String,
        #[serde(default)]
        pub pastes: Vec<String>,
        /// Files of the workspace to send along.
        #[serde(default)]
        pub files: Vec<String>,
        /// From `image/store`.
        #[serde(default)]
        pub images: Vec<Image>,
        #[serde(default)]
        pub delivery: Delivery,
    }

    pub struct QueuedMessage {
        pub message: MessageId,
        pub parts: Vec<Part>,
        pub delivery: Delivery,
    }

    pub struct MessageRef {
        pub session: SessionId,
        pub message: MessageId,
    }

    /// What the next request would hold.
    pub struct ContextMeter {
        /// The model's window in tokens, if it is known.
        pub window: Option<u32>,
        pub size: crate::ContextSize,
    }

    pub struct ImageData {
        pub base64: String,
    }

    pub struct ImageRef {
        pub hash: String,
    }
}

impl SessionQuery {
    /// Every session, whoever it works for.
    pub fn all() -> Self {
        Self::owned_by("*")
    }

    pub fn owned_by(owner: impl ToString) -> Self {
        Self { owner: Some(owner.to_string()), ..Self::default() }
    }
}

impl Session {
    /// Itself or, for a child, the session at the top of its tree, whose rules and budget it shares.
    pub fn root(&self) -> &SessionId {
        if let Purpose::Child(delegation) = &self.purpose { &delegation.root } else { &self.id }
    }

    /// The folder that its agent works in.
    pub fn folder(&self) -> &std::path::Path {
        self.checkout.as_ref().map_or(&self.workspace, |checkout| &checkout.folder).as_ref()
    }
}
