//! A group's stored state. Posting an answer and starting the next member's turn are one transaction, so a crash
//! repeats and drops nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tiller_protocol::{
    Error, Group, GroupId, GroupPost, PostAuthor, Purpose, Result, SessionId, Speaker, Text, Time, Topic, TurnStatus,
    text,
};
use tiller_sessions::Sessions;
use tiller_store::{Record, RecordView, Records};

use super::SpeakerQueue;
use crate::{
    bots,
    watch::{Cause, RunResult, SpeakingTurn, Watch},
};

/// How many posts a member is given to catch up on.
const MOST_UNREAD: u32 = 40;

#[derive(Serialize, Deserialize)]
pub(super) struct Room {
    pub group: Group,
    /// The number of the last post.
    pub posts: u32,
    #[serde(rename = "floor")]
    pub queue: SpeakerQueue,
    /// By the bot's name.
    #[serde(rename = "seats")]
    pub member_sessions: BTreeMap<String, MemberSession>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct MemberSession {
    session: SessionId,
    revision: String,
    /// The last post that the member was given.
    read: u32,
}

impl Record for Room {
    const KIND: &str = "group";
    const TOPIC: Option<Topic> = Some(Topic::Groups);

    fn id(&self) -> String {
        self.group.id.to_string()
    }
}

/// Posts what came of a member's turn, and starts the next.
pub(crate) fn record_answer(
    sessions: &Sessions,
    records: &Records<'_>,
    group: &GroupId,
    turn: SpeakingTurn,
    result: RunResult,
) -> Result<()> {
    let Some(mut room) = records.get::<Room>(group)? else { return Ok(()) };
    let Some(speaker) = room.group.speaker.take() else { return Ok(()) };
    if result.status == TurnStatus::Done {
        let limit = room.queue.after_bot(&room.group.plan, turn, &result.text);
        room.post(records, PostAuthor::Bot(speaker), result.text)?;
        if let Some(limit) = limit {
            room.post(records, PostAuthor::Tiller, text!("group-limit-reached", limit))?;
        }
    } else {
        room.post(records, PostAuthor::Tiller, text!("member-did-not-finish", bot = speaker.bot, text = result.text))?;
    }
    room.start_next_turn(sessions, records)
}

impl Room {
    pub fn new(group: Group) -> Self {
        Self { group, posts: 0, queue: SpeakerQueue::default(), member_sessions: BTreeMap::new() }
    }

    pub fn get(records: &RecordView<'_>, id: &GroupId) -> Result<Self> {
        records.get(id)?.ok_or_else(|| Error::not_found(text!("no-such-group", id)))
    }

    pub fn post(&mut self, records: &Records<'_>, author: PostAuthor, text: Text) -> Result<GroupPost> {
        self.posts += 1;
        let post = GroupPost { group: self.group.id.clone(), number: self.posts, time: Time::now(), author, text };
        records.put(&post)?;
        Ok(post)
    }

    /// Unless a member is speaking, starts the turn of the next that can. Then saves the room.
    pub fn start_next_turn(mut self, sessions: &Sessions, records: &Records<'_>) -> Result<()> {
        while self.group.speaker.is_none()
            && let Some(turn) = self.queue.next_turn()
        {
            match self.start_turn(sessions, records, turn) {
                Ok(speaker) => self.group.speaker = Some(speaker),
                Err(error) => {
                    self.post(records, PostAuthor::Tiller, error.message)?;
                }
            }
        }
        records.put(&self)
    }

    fn start_turn(&mut self, sessions: &Sessions, records: &Records<'_>, turn: SpeakingTurn) -> Result<Speaker> {
        let group = self.group.id.clone();
        let bot = bots::get(records, &turn.bot)?;
        if !self.group.plan.members.contains(&bot.name) {
            return Err(Error::conflict(text!("member-left", name = bot.name)));
        }
        let revision = bots::runnable_revision(records, &bot, None)?;
        // A session keeps its revision, so a newly published one gets a new session.
        let is_current =
            |known: &&MemberSession| known.revision == revision.id && records.live_session(&known.session).is_some();
        let (session, read) = match self.member_sessions.get(&bot.name).filter(is_current) {
            Some(known) => (known.session.clone(), known.read),
            None => {
                let purpose = Purpose::Member { group: group.to_string(), bot: bot.name.clone() };
                let title = format!("{} in {}", bot.name, self.group.plan.name);
                (bots::create_session(sessions, records, &bot, revision.agent, purpose, Some(title))?, 0)
            }
        };
        let unread = records.latest::<GroupPost>(&group, (self.posts - read).min(MOST_UNREAD))?;
        let is_own = |post: &GroupPost| matches!(&post.author, PostAuthor::Bot(author) if author.session == session);
        let mut prompt: String = unread.iter().rev().filter(|post| !is_own(post)).map(quote).collect();
        prompt += &turn.askers.last().map_or("It is your turn.".into(), |asker| format!("Answer {asker}."));
        Watch::begin(records, &session, group.to_string(), Cause::Group { group, turn }, Some(prompt))?;
        let member = MemberSession { session: session.clone(), revision: revision.id, read: self.posts };
        self.member_sessions.insert(bot.name.clone(), member);
        Ok(Speaker { bot: bot.name, session })
    }
}

/// Every line is marked, so that no post can pass for another's.
fn quote(post: &GroupPost) -> String {
    let author = match &post.author {
        PostAuthor::Person => "The person".into(),
        PostAuthor::Bot(speaker) => format!("The bot {}", speaker.bot),
        PostAuthor::Tiller => "Tiller".into(),
    };
    format!("{author} wrote:\n> {}\n\n", post.text.lines().collect::<Vec<_>>().join("\n> "))
}
