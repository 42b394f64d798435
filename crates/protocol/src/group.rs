//! Conversations of bots.

use crate::{GroupId, SessionId, Text, Time, wire};

wire! {
    pub struct GroupPlan {
        pub name: String,
        /// 2 to 6 published bots.
        pub members: Vec<String>,
        /// Takes the messages that name nobody. Two bots without one talk directly.
        #[serde(default)]
        pub moderator: Option<String>,
        #[serde(default)]
        pub limits: GroupLimits,
    }

    /// For each message of the person.
    #[derive(Copy)]
    #[serde(default)]
    pub struct GroupLimits {
        /// Messages that one bot passes to another, requests and replies alike.
        pub hops: u32,
        /// Requests inside requests.
        pub depth: u32,
        /// Requests.
        pub tasks: u32,
    }

    pub struct Group {
        pub id: GroupId,
        #[serde(flatten)]
        pub plan: GroupPlan,
        /// Whose turn it is. Members speak one at a time.
        pub speaker: Option<Speaker>,
    }

    pub struct Speaker {
        pub bot: String,
        pub session: SessionId,
    }

    pub struct SaveGroup {
        /// The group to change. Without it, a new one is made.
        #[serde(default)]
        pub id: Option<GroupId>,
        #[serde(flatten)]
        pub plan: GroupPlan,
    }

    pub struct GroupRef {
        pub group: GroupId,
    }

    pub struct GroupMessage {
        pub group: GroupId,
        pub text: String,
    }

    pub struct GroupPost {
        pub group: GroupId,
        /// From 1.
        pub number: u32,
        pub time: Time,
        pub author: PostAuthor,
        pub text: Text,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum PostAuthor {
        Person,
        Bot(Speaker),
        /// A notice, which starts no run.
        Tiller,
    }
}

impl Default for GroupLimits {
    fn default() -> Self {
        Self { hops: 16, depth: 4, tasks: 12 }
    }
}
