//! Who speaks next in a conversation of bots, and when it has gone on for long enough.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use tiller_protocol::{Error, GroupLimits, GroupPlan, Result, Text, text};

use crate::watch::SpeakingTurn;

const HIGHEST: GroupLimits = GroupLimits { hops: 32, depth: 8, tasks: 32 };
const EVERYONE: &str = "everyone";

#[derive(Default, Serialize, Deserialize)]
pub struct SpeakerQueue {
    waiting: VecDeque<SpeakingTurn>,
    /// The messages that bots have passed on since the person last wrote.
    hops: u32,
    /// How many of those were requests.
    tasks: u32,
}

pub fn check(GroupPlan { members, moderator, limits, .. }: &GroupPlan) -> Result<()> {
    let is_twice = |(place, member): (usize, &String)| members[..place].contains(member);
    let why = match moderator {
        _ if !(2..=6).contains(&members.len()) => text!("group-size"),
        _ if members.iter().enumerate().any(is_twice) => text!("group-member-twice"),
        _ if members.iter().any(|member| member.eq_ignore_ascii_case(EVERYONE)) => {
            text!("group-member-everyone")
        }
        None if members.len() > 2 => text!("group-needs-moderator"),
        Some(moderator) if !members.contains(moderator) => text!("moderator-not-member"),
        _ if limits.hops > HIGHEST.hops || limits.depth > HIGHEST.depth || limits.tasks > HIGHEST.tasks => {
            text!("group-limits-too-high")
        }
        _ => return Ok(()),
    };
    Err(Error::bad_input(why))
}

impl SpeakerQueue {
    /// Queues the members that the person names, or else the one that speaks first.
    pub fn after_person(&mut self, plan: &GroupPlan, text: &str) {
        self.hops = 0;
        self.tasks = 0;
        let mut named = mentions(plan, text);
        let opens = named.is_empty() && plan.moderator.is_none();
        if named.is_empty() {
            named.extend(plan.moderator.as_ref().or(plan.members.first()));
        }
        for bot in named {
            self.waiting.retain(|waiting| waiting.bot != *bot);
            self.waiting.push_back(SpeakingTurn { bot: bot.clone(), askers: Vec::new(), opens });
        }
    }

    /// An answer that names other members is a request to them. Any other goes back to whoever asked,
    /// and closes that request. Gives the limit that kept it from being passed on.
    pub fn after_bot(&mut self, plan: &GroupPlan, turn: SpeakingTurn, text: &str) -> Option<Text> {
        let SpeakingTurn { bot, mut askers, opens } = turn;
        let mut named = if opens { plan.members.iter().collect() } else { mentions(plan, text) };
        named.retain(|named| **named != bot && askers.last() != Some(named));
        if named.is_empty() {
            let asker = askers.pop()?;
            return self.enqueue(plan.limits, SpeakingTurn { bot: asker, askers, opens: false }, 0);
        }
        askers.push(bot);
        for bot in named {
            let request = SpeakingTurn { bot: bot.clone(), askers: askers.clone(), opens: false };
            if let Some(limit) = self.enqueue(plan.limits, request, 1) {
                return Some(limit);
            }
        }
        None
    }

    pub fn next_turn(&mut self) -> Option<SpeakingTurn> {
        self.waiting.pop_front()
    }

    /// Gives the limit that is in the way, if any. A member that waits already will read this message with the rest.
    fn enqueue(&mut self, limits: GroupLimits, turn: SpeakingTurn, tasks: u32) -> Option<Text> {
        match () {
            () if self.waiting.iter().any(|waiting| waiting.bot == turn.bot) => None,
            () if self.hops >= limits.hops => Some(text!("group-limit-hops", hops = limits.hops)),
            () if turn.askers.len() > limits.depth as usize => Some(text!("group-limit-depth", depth = limits.depth)),
            () if self.tasks + tasks > limits.tasks => Some(text!("group-limit-tasks", tasks = limits.tasks)),
            () => {
                self.hops += 1;
                self.tasks += tasks;
                self.waiting.push_back(turn);
                None
            }
        }
    }
}

/// The members that a text names, in its order. Code and mail addresses name nobody.
fn mentions<'a>(plan: &'a GroupPlan, text: &str) -> Vec<&'a String> {
    let prose = text.split('`').step_by(2);
    let words =
        prose.flat_map(|prose| prose.split(|letter: char| !letter.is_alphanumeric() && !"@_-".contains(letter)));
    let mut named = Vec::new();
    for name in words.filter_map(|word| word.strip_prefix('@')).map(str::to_lowercase) {
        for member in plan.members.iter().filter(|member| name == EVERYONE || name == member.to_lowercase()) {
            if !named.contains(&member) {
                named.push(member);
            }
        }
    }
    named
}
