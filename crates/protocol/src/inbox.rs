//! What waits for a person.

use crate::{Action, CallId, ItemId, Pattern, SessionId, Time, wire};

wire! {
    pub struct Approval {
        pub approval: ItemId,
        pub call: CallId,
        pub tool: String,
        pub action: Action,
        /// Why the gate asks.
        pub reason: String,
        /// Whether an allowed command would run in the sandbox.
        pub confined: bool,
        /// What "always allow" would save. When empty, it is not on offer.
        pub always: Vec<Pattern>,
    }

    pub struct Question {
        pub question: ItemId,
        pub call: CallId,
        pub text: String,
        /// Suggested answers. The person may write another.
        pub options: Vec<String>,
    }

    /// A call that could reach outside the workspace was cut off. Did it take effect?
    pub struct Doubt {
        pub item: ItemId,
        pub call: CallId,
        pub tool: String,
        /// The command or path.
        pub subject: String,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Request {
        Approval(Approval),
        Question(Question),
        Outcome(Doubt),
    }

    pub struct InboxItem {
        pub id: ItemId,
        pub session: SessionId,
        pub session_title: String,
        pub workspace: String,
        pub time: Time,
        pub request: Request,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Remember {
        Session,
        Workspace,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Answer {
        Allow {
            #[serde(default)]
            always: Option<Remember>,
        },
        /// Refuses an approval, or declines a question. The model is given the reason.
        Deny {
            #[serde(default)]
            reason: Option<String>,
        },
        Reply { text: String },
        /// Says what became of a call whose outcome was unknown.
        Resolved { done: bool },
        /// The turn ended before anyone answered.
        Expired,
    }

    pub struct AnswerItem {
        pub item: ItemId,
        pub answer: Answer,
    }

    pub struct ResolveCall {
        pub call: CallId,
        pub done: bool,
    }
}

impl Request {
    pub fn id(&self) -> &ItemId {
        match self {
            Self::Approval(approval) => &approval.approval,
            Self::Question(question) => &question.question,
            Self::Outcome(doubt) => &doubt.item,
        }
    }

    pub fn call(&self) -> &CallId {
        match self {
            Self::Approval(approval) => &approval.call,
            Self::Question(question) => &question.call,
            Self::Outcome(doubt) => &doubt.call,
        }
    }

    pub fn accepts(&self, answer: &Answer) -> bool {
        matches!(
            (self, answer),
            (_, Answer::Expired)
                | (Self::Approval(_), Answer::Allow { .. } | Answer::Deny { .. })
                | (Self::Question(_), Answer::Reply { .. } | Answer::Deny { .. })
                | (Self::Outcome(_), Answer::Resolved { .. })
        )
    }
}
