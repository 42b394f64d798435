use clap::{Args, Subcommand};
use tiller_protocol::{
    Error, Forgotten, Memory, MemoryDraft, MemoryKind, MemoryOperations, MemoryRef, MemoryRevision, MemoryStatus,
    Result, ReviewMemory, SaveMemory, SessionChanges, SessionOperations, SessionRef, Time, UpdateSession, WorkspaceRef,
};

use crate::{
    Exit,
    context::{Client, Flags, named},
    output::{name, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// The project's records, your own and the bots'
    List,
    /// Remember something
    Add(Add),
    /// Give a record a new text, as its next revision
    Edit { id: String, content: String },
    /// A record with all its revisions, newest first
    Show { id: String },
    /// Accept a candidate, or renew a record that is stale or about to expire
    Accept { id: String },
    /// Keep a record, but give it to no model
    Deprecate { id: String },
    /// Erase a record and all that derives from it, for good
    Forget {
        id: String,
        /// Also delete the sessions whose logs hold it
        #[arg(long)]
        delete_sessions: bool,
    },
    /// Have a model propose candidates from a session
    Distill { session: String },
}

#[derive(Args)]
pub struct Add {
    content: String,
    /// user, project, episodic, failure, procedural, skill_library, evaluation or task
    #[arg(long, default_value = "project", value_parser = named::<MemoryKind>)]
    kind: MemoryKind,
    #[arg(long)]
    title: Option<String>,
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// It goes stale when this file changes
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
    /// A record that it derives from
    #[arg(long = "parent", value_name = "ID")]
    parents: Vec<String>,
    /// How long it lasts [default: by its kind]
    #[arg(long)]
    days: Option<u32>,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let workspace = flags.workspace()?;
        let one = |memory: Memory| flags.show(memory, |memory| memory.id.to_string());
        let review = |id: String, status| {
            service.memory_review(ReviewMemory { workspace: workspace.clone(), id: id.into(), status })
        };
        let save = |draft, replaces| service.memory_save(SaveMemory { workspace: workspace.clone(), replaces, draft });
        match self {
            Self::List => flags
                .show(service.memory_list(WorkspaceRef { workspace: workspace.clone() }).await?, |all| listing(all)),
            Self::Add(Add { content, kind, title, tags, files, parents, days }) => {
                let title = title.unwrap_or_default();
                let parents = parents.into_iter().map(Into::into).collect();
                one(save(MemoryDraft { kind, title, content, tags, files, parents, days }, None).await?)
            }
            Self::Edit { id, content } => {
                let Memory { id, revision, kind, title, content: old, tags, files, parents, .. } =
                    latest_revision(&service, id).await?;
                let title = if old.starts_with(title.trim_end_matches('…')) { String::new() } else { title };
                let files = files.into_iter().map(|file| file.path).collect();
                let parents = parents.into_iter().map(|parent| parent.id).collect();
                one(save(
                    MemoryDraft { kind, title, content, tags, files, parents, days: None },
                    Some(MemoryRevision { id, revision }),
                )
                .await?)
            }
            Self::Show { id } => flags.show(service.memory_history(MemoryRef { id: id.into() }).await?, |revisions| {
                let text = |memory: &Memory| {
                    format!(
                        "Revision {}, {}, {}\n{}\n",
                        memory.revision,
                        name(&memory.status),
                        memory.updated,
                        memory.content
                    )
                };
                revisions.iter().map(text).collect::<Vec<_>>().join("\n")
            }),
            Self::Accept { id } => one(review(id, MemoryStatus::Active).await?),
            Self::Deprecate { id } => one(review(id, MemoryStatus::Deprecated).await?),
            Self::Forget { id, delete_sessions } => {
                let forgotten = service.memory_forget(MemoryRef { id: id.into() }).await?;
                for session in forgotten.sessions.iter().filter(|_| delete_sessions).cloned() {
                    let changes = SessionChanges { deleted: Some(true), ..SessionChanges::default() };
                    service.session_update(UpdateSession { session, changes }).await?;
                }
                flags.show(forgotten, |Forgotten { erased, sessions }| {
                    let list = sessions.iter().map(|session| session.as_str()).collect::<Vec<_>>().join(", ");
                    let rest = match delete_sessions {
                        _ if sessions.is_empty() => String::new(),
                        true => format!("\nDeleted sessions, which are erased after 30 days: {list}."),
                        false => format!(
                            "\nThe logs of these sessions still hold it: {list}. `tiller session delete` removes one."
                        ),
                    };
                    format!("Records erased: {}.{rest}", erased.len())
                })
            }
            Self::Distill { session } => {
                flags.show(service.memory_distill(SessionRef { session: session.into() }).await?, |all| listing(all))
            }
        }
    }
}

fn listing(memories: &[Memory]) -> String {
    let state = |memory: &Memory| match memory.status {
        _ if memory.expires <= Time::now() => "expired".into(),
        MemoryStatus::Active if memory.stale.is_some() => "stale".into(),
        status => name(&status),
    };
    let row = |memory: &Memory| {
        [
            memory.id.to_string(),
            name(&memory.kind),
            state(memory),
            memory.expires.0.strftime("%F").to_string(),
            memory.title.clone(),
        ]
    };
    table(["id", "kind", "state", "expires", "title"], memories.iter().map(row), "No memories.")
}

async fn latest_revision(service: &Client, id: String) -> Result<Memory> {
    let revisions = service.memory_history(MemoryRef { id: id.into() }).await?;
    revisions.into_iter().next().ok_or_else(|| Error::internal("a memory has a revision"))
}
