//! How bots, their conversations and triggers are filed among the records.

use tiller_protocol::{Bot, BotRevision, GroupPost, Occurrence, Time, Topic, Trigger};

use crate::Record;

impl Record for Bot {
    const KIND: &str = "bot";
    const TOPIC: Option<Topic> = Some(Topic::Bots);

    fn id(&self) -> String {
        self.name.to_lowercase()
    }
}

impl Record for BotRevision {
    const KIND: &str = "bot_revision";
    const TOPIC: Option<Topic> = Some(Topic::Bots);

    fn id(&self) -> String {
        self.id.clone()
    }

    fn scope(&self) -> String {
        self.bot.clone()
    }
}

impl Record for GroupPost {
    const KIND: &str = "group_post";
    const TOPIC: Option<Topic> = Some(Topic::Groups);

    fn id(&self) -> String {
        format!("{}/{}", self.group, self.number)
    }

    fn scope(&self) -> String {
        self.group.to_string()
    }
}

impl Record for Trigger {
    const KIND: &str = "trigger";
    const TOPIC: Option<Topic> = Some(Topic::Triggers);

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn due(&self) -> Option<Time> {
        self.next
    }
}

impl Record for Occurrence {
    const KIND: &str = "occurrence";
    const TOPIC: Option<Topic> = Some(Topic::Triggers);

    fn id(&self) -> String {
        self.id.clone()
    }

    fn scope(&self) -> String {
        self.trigger.to_string()
    }
}
