//! Who speaks next in a conversation of bots, and when it has gone on for long enough.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use tiller_protocol::{Error, GroupLimits, GroupPlan, Result};

const HIGHEST: GroupLimits = GroupLimits { hops: 32, depth: 8, tasks: 32 };
const EVERYONE: &str = "everyone";

#[derive(Default, Serialize, Deserialize)]
pub struct Floor {
    waiting: VecDeque<Call>,
    /// Since the person last wrote.
    hops: u32,
    tasks: u32,
}

/// A member is called on to speak.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub bot: String,
    /// The bots whose requests led here, outermost first. The last one gets the answer.
    pub askers: Vec<String>,
    /// It opens a direct conversation, so its answer goes to the other bot unasked.
    opens: bool,
}

pub fn check(GroupPlan { members, moderator, limits, .. }: &GroupPlan) -> Result<()> {
    let is_twice = |(place, member): (usize, &String)| members[..place].contains(member);
    let why = match moderator {
        _ if !(2..=6).contains(&members.len()) => "A group has 2 to 6 bots. Add or remove some.",
        _ if members.iter().enumerate().any(is_twice) => "A bot is listed twice. List each once.",
        _ if members.iter().any(|it| it.eq_ignore_ascii_case(EVERYONE)) => {
            "`everyone` means all members. Leave it out."
        }
        None if members.len() > 2 => "More than two bots need a moderator. Name one of them.",
        Some(moderator) if !members.contains(moderator) => "The moderator is no member. Name one of the members.",
        _ if limits.hops > HIGHEST.hops || limits.depth > HIGHEST.depth || limits.tasks > HIGHEST.tasks => {
            "The limits go up to 32 hops, a depth of 8 and 32 tasks. Lower them."
        }
        _ => return Ok(()),
    };
    Err(Error::bad_input(why))
}

impl Floor {
    pub fn hear_person(&mut self, plan: &GroupPlan, text: &str) {
        (self.hops, self.tasks) = (0, 0);
        let mut named = mentions(plan, text);
        let opens = named.is_empty() && plan.moderator.is_none();
        if named.is_empty() {
            named.extend(plan.moderator.as_ref().or(plan.members.first()));
        }
        for bot in named {
            self.waiting.retain(|waiting| waiting.bot != *bot);
            self.waiting.push_back(Call { bot: bot.clone(), askers: Vec::new(), opens });
        }
    }

    /// An answer that names other members is a request to them. Any other goes back to whoever asked,
    /// and closes that request. Gives the limit that kept it from being passed on.
    pub fn hear_bot(&mut self, plan: &GroupPlan, call: Call, text: &str) -> Option<String> {
        let Call { bot, mut askers, opens } = call;
        let mut named = if opens { plan.members.iter().collect() } else { mentions(plan, text) };
        named.retain(|named| **named != bot && askers.last() != Some(named));
        if named.is_empty() {
            let asker = askers.pop()?;
            return self.pass(plan.limits, Call { bot: asker, askers, opens: false }, 0);
        }
        askers.push(bot);
        let request = |bot: &String| Call { bot: bot.clone(), askers: askers.clone(), opens: false };
        named.into_iter().find_map(|bot| self.pass(plan.limits, request(bot), 1))
    }

    pub fn next_call(&mut self) -> Option<Call> {
        self.waiting.pop_front()
    }

    /// A member that already waits for its turn will read this message with the rest.
    fn pass(&mut self, limits: GroupLimits, call: Call, tasks: u32) -> Option<String> {
        match () {
            () if self.waiting.iter().any(|waiting| waiting.bot == call.bot) => None,
            () if self.hops >= limits.hops => Some(format!("{} hops", limits.hops)),
            () if call.askers.len() > limits.depth as usize => Some(format!("{} on depth", limits.depth)),
            () if self.tasks + tasks > limits.tasks => Some(format!("{} tasks", limits.tasks)),
            () => {
                (self.hops, self.tasks) = (self.hops + 1, self.tasks + tasks);
                self.waiting.push_back(call);
                None
            }
        }
    }
}

/// The members that a text names, in its order. Code and mail addresses name nobody.
fn mentions<'a>(plan: &'a GroupPlan, text: &str) -> Vec<&'a String> {
    let prose = text.split('`').step_by(2);
    let words = prose.flat_map(|prose| prose.split(|it: char| !it.is_alphanumeric() && !"@_-".contains(it)));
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
