use clap::Subcommand;
use tiller_protocol::{
    Group, GroupId, GroupLimits, GroupMessage, GroupOperations, GroupPlan, GroupPost, GroupRef, Nothing, PostAuthor,
    Result, SaveGroup, SessionOperations, SessionRef, text,
};

use crate::{
    Exit,
    context::{Client, Flags},
    output::{self, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the groups
    List,
    /// Bring 2 to 6 bots together, and print the group's id
    Create {
        name: String,
        #[arg(value_name = "BOT", required = true)]
        members: Vec<String>,
        /// Takes the messages that name nobody. Two bots without one talk directly
        #[arg(long, value_name = "BOT")]
        moderator: Option<String>,
        /// The most messages that bots pass on, for each of yours
        #[arg(long, value_name = "N", default_value_t = GroupLimits::default().hops)]
        max_hops: u32,
        /// The most requests inside requests
        #[arg(long, value_name = "N", default_value_t = GroupLimits::default().depth)]
        max_depth: u32,
        /// The most requests of one bot to another
        #[arg(long, value_name = "N", default_value_t = GroupLimits::default().tasks)]
        max_tasks: u32,
    },
    /// Write to a group, with @name or @everyone, and print what follows
    Send {
        /// Its name or its id
        group: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Print a group's conversation
    Show { group: String },
    /// Stop the member that is speaking, and call on no other
    Stop { group: String },
    /// Remove a group and its conversation. Its bots stay
    Remove { group: String },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        match self {
            Self::List => flags.show(service.group_list(Nothing {}).await?, |all| list(all)),
            Self::Create { name, members, moderator, max_hops, max_depth, max_tasks } => {
                let limits = GroupLimits { hops: max_hops, depth: max_depth, tasks: max_tasks };
                let save = SaveGroup { id: None, plan: GroupPlan { name, members, moderator, limits } };
                flags.show(service.group_save(save).await?, |group| group.id.to_string())
            }
            Self::Send { group, text } => send(&flags, &service, find(&service, group).await?.group, text).await,
            Self::Show { group } => {
                flags.show(service.group_posts(find(&service, group).await?).await?, |all| posts(all))
            }
            Self::Stop { group } => {
                service.group_stop(find(&service, group).await?).await?;
                service.finish().await?;
                flags.show((), |()| String::new())
            }
            Self::Remove { group } => {
                flags.show(service.group_remove(find(&service, group).await?).await?, |()| String::new())
            }
        }
    }
}

async fn find(service: &Client, name: String) -> Result<GroupRef> {
    let groups = service.group_list(Nothing {}).await?;
    let named = groups.into_iter().find(|group| group.plan.name.to_lowercase() == name.to_lowercase());
    Ok(GroupRef { group: named.map_or_else(|| name.into(), |group| group.id) })
}

async fn send(flags: &Flags, service: &Client, group: GroupId, text: String) -> Result<Exit> {
    let sent = service.group_send(GroupMessage { group: group.clone(), text }).await?;
    service.finish().await?;
    let mut answers = service.group_posts(GroupRef { group: group.clone() }).await?;
    answers.retain(|post| post.number > sent.number);
    flags.show(answers, |answers| posts(answers))?;
    let groups = service.group_list(Nothing {}).await?;
    let Some(speaker) = groups.into_iter().find(|listed| listed.id == group).and_then(|listed| listed.speaker) else {
        return Ok(Exit::Done);
    };
    if service.session_get(SessionRef { session: speaker.session }).await?.waiting > 0 {
        output::note(text!("member-needs-person", bot = speaker.bot));
        return Ok(Exit::NeedsPerson);
    }
    output::note(text!("group-runs-elsewhere", group));
    Ok(Exit::Done)
}

fn list(groups: &[Group]) -> String {
    let row = |Group { id, plan, .. }: &Group| {
        [id.to_string(), plan.name.clone(), plan.members.join(", "), plan.moderator.clone().unwrap_or_default()]
    };
    table(
        ["id", "name", "members", "moderator"],
        groups.iter().map(row),
        "There is no group. `tiller group create` makes one.",
    )
}

fn posts(posts: &[GroupPost]) -> String {
    let entry = |post: &GroupPost| match &post.author {
        PostAuthor::Person => format!("You: {}", post.text),
        PostAuthor::Bot(speaker) => format!("{}: {}", speaker.bot, post.text),
        PostAuthor::Tiller => format!("({})", post.text),
    };
    posts.iter().map(entry).collect::<Vec<_>>().join("\n\n")
}
