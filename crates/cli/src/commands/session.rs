use std::path::PathBuf;

use clap::Subcommand;
use tiller_protocol::{
    BranchSession, ContextQuery, Delivery, Event, ExportFormat, ExportSession, ForkSession, HistoryOperations,
    ImportSession, Result, SendMessage, Seq, Session, SessionChanges, SessionId, SessionOperations, SessionQuery,
    SessionRef, SessionTree, SideQuestion, TreeNode, TurnOperations, UpdateSession, text,
};

use crate::{
    Exit,
    context::{Client, Flags, interruption, named, whole_path},
    events,
    output::{self, name, table},
    transcript,
};

#[derive(Subcommand)]
pub enum Command {
    /// List the sessions of all workspaces, or of --workspace
    List {
        /// Those that were deleted in the last 30 days
        #[arg(long)]
        deleted: bool,
    },
    /// Print a session's transcript; with --json, every event
    Show { session: SessionId },
    /// Print a session's events as they happen, whoever runs it
    Follow { session: SessionId },
    /// Steer a running session, or start its next turn
    Send {
        session: SessionId,
        text: String,
        /// Wait for the running turn to end
        #[arg(long)]
        queue: bool,
    },
    /// Ask a question on the side. It stops no turn, and the agent never sees it
    Ask { session: SessionId, question: String },
    /// Stop a session's turn, whoever runs it
    Stop { session: SessionId },
    /// Replace the older part of the conversation by a summary
    Compact { session: SessionId },
    /// Print the body of a past model request, byte for byte
    Context {
        session: SessionId,
        /// Which request, from 1
        #[arg(long, value_name = "N")]
        step: u32,
    },
    /// Draw a session's lines and forks
    Tree { session: SessionId },
    /// Go on from an earlier event. The old line stays
    Branch {
        session: SessionId,
        #[arg(long, value_name = "SEQ")]
        to: Seq,
    },
    /// Make a new session from this one's past, and print its id
    Fork {
        session: SessionId,
        /// The last event to take along [default: all]
        #[arg(long, value_name = "SEQ")]
        at: Option<Seq>,
        /// Give the fork a worktree of its own
        #[arg(long)]
        worktree: bool,
        /// Give it a worktree with the files as they were at that event
        #[arg(long)]
        earlier_files: bool,
    },
    /// Write a session, its images and its changes to files to one file
    Export {
        session: SessionId,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// bundle, markdown, or atif for a trajectory that Harbor reads [default: markdown for a .md file]
        #[arg(long, value_parser = named::<ExportFormat>)]
        format: Option<ExportFormat>,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
    },
    /// Read a bundle into the workspace, and print the session's id
    Import { file: PathBuf },
    /// Give a session another title
    Rename { session: SessionId, title: String },
    /// Delete a session. It can be restored for 30 days
    Delete { session: SessionId },
    /// Bring a deleted session back
    Restore { session: SessionId },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let id = |session: &Session| session.id.to_string();
        let update = async |session, changes, said: &str| {
            flags.show(service.session_update(UpdateSession { session, changes }).await?, |_| said.into())
        };
        // As with `tiller run --resume`, a model that is named becomes the session's.
        if let (Self::Send { session, .. } | Self::Compact { session }, Some(model)) = (&self, flags.model()?) {
            let changes = SessionChanges { model: Some(model), ..Default::default() };
            service.session_update(UpdateSession { session: session.clone(), changes }).await?;
        }
        match self {
            Self::List { deleted } => {
                let query = SessionQuery { workspace: flags.named_workspace()?, deleted, ..SessionQuery::all() };
                let mut sessions = service.session_list(query).await?;
                // A subagent is reached through its parent, and a task's sessions through `tiller task show`.
                sessions.retain(|session| {
                    *session.root() == session.id && !matches!(session.purpose, tiller_protocol::Purpose::Task { .. })
                });
                flags.show(sessions, |sessions| list(sessions))
            }
            Self::Show { session } => {
                service.session_get(SessionRef { session: session.clone() }).await?;
                let lines =
                    |events: &Vec<Event>| events.iter().filter_map(transcript::describe).collect::<Vec<_>>().join("\n");
                flags.show(events::read(&service, &session, 0).await?, lines)
            }
            Self::Follow { session } => follow(&service, &session, flags.json).await,
            Self::Send { session, text, queue } => {
                let delivery = if queue { Delivery::Queue } else { Delivery::Steer };
                let message =
                    SendMessage { session, text, pastes: Vec::new(), files: Vec::new(), images: Vec::new(), delivery };
                let message = service.message_send(message).await?;
                service.finish().await?;
                flags.show(message, |_| "Sent.".into())
            }
            Self::Ask { session, question } => {
                flags.show(service.session_ask(SideQuestion { session, question }).await?, String::clone)
            }
            Self::Stop { session } => {
                flags.show(service.session_stop(SessionRef { session }).await?, |queued| match queued.len() {
                    0 => "Stopped.".into(),
                    count => format!("Stopped. Queued messages withdrawn: {count}."),
                })
            }
            Self::Compact { session } => {
                let compacted = service.session_compact(SessionRef { session }).await;
                // A message that came meanwhile was left to this process.
                service.finish().await?;
                flags.show(compacted?, |()| "Compacted.".into())
            }
            Self::Context { session, step } => {
                let request = service.session_context(ContextQuery { session, step }).await?;
                output::exact(&request.body);
                if !request.exact {
                    output::aside("");
                    output::note(text!("rebuild-differs"));
                }
                Ok(Exit::Done)
            }
            Self::Tree { session } => flags.show(service.session_tree(SessionRef { session }).await?, draw),
            Self::Branch { session, to } => {
                let branched = service.session_branch(BranchSession { session, to }).await;
                service.finish().await?;
                flags.show(branched?, |()| format!("It goes on from event {to}."))
            }
            Self::Fork { session, at, worktree, earlier_files } => {
                flags.show(service.session_fork(ForkSession { session, at, worktree, earlier_files }).await?, id)
            }
            Self::Export { session, out, format, force } => {
                let is_markdown = out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
                let format = format.unwrap_or(if is_markdown { ExportFormat::Markdown } else { ExportFormat::Bundle });
                let export = ExportSession { session, format, path: Some(whole_path(&out)?), force };
                let exported = service.session_export(export).await?;
                exported.omissions.iter().for_each(output::note);
                flags.show(exported.path, String::clone)
            }
            Self::Import { file } => {
                let import = ImportSession { workspace: flags.workspace()?, path: whole_path(&file)? };
                flags.show(service.session_import(import).await?, id)
            }
            Self::Rename { session, title } => {
                update(session, SessionChanges { title: Some(title), ..Default::default() }, "Renamed.").await
            }
            Self::Delete { session } => {
                let said = format!("Deleted. For 30 days this brings it back: tiller session restore {session}");
                update(session, SessionChanges { deleted: Some(true), ..Default::default() }, &said).await
            }
            Self::Restore { session } => {
                update(session, SessionChanges { deleted: Some(false), ..Default::default() }, "Restored.").await
            }
        }
    }
}

fn list(sessions: &[Session]) -> String {
    let row = |session: &Session| {
        [session.id.to_string(), name(&session.status), session.workspace.clone(), session.title.clone()]
    };
    table(
        ["session", "status", "workspace", "title"],
        sessions.iter().map(row),
        "No sessions. Start one: tiller run --task TEXT",
    )
}

/// Until it is interrupted. With `json`, one event a line.
async fn follow(service: &Client, session: &SessionId, json: bool) -> Result<Exit> {
    service.session_get(SessionRef { session: session.clone() }).await?;
    let mut interrupted = std::pin::pin!(interruption()?);
    let mut signals = service.signals();
    let mut seen = 0;
    loop {
        for event in events::read(service, session, seen).await? {
            seen = event.seq;
            let request = event.body.request().map(|request| transcript::waiting(&request));
            if json {
                output::json(&event);
            } else if let Some(line) = request.or_else(|| transcript::describe(&event)) {
                output::line(line);
            }
        }
        tokio::select! {
            () = events::wait_for_more(&mut signals, session) => {}
            () = &mut interrupted => return Ok(Exit::Interrupted),
        }
    }
}

/// A line is indented only where the tree splits.
fn draw(tree: &SessionTree) -> String {
    let children = |parent: Option<Seq>, depth: usize| {
        let nodes: Vec<_> = tree.nodes.iter().filter(|node| node.parent == parent).collect();
        let depth = depth + usize::from(nodes.len() > 1 || nodes.iter().any(|node| node.retry));
        nodes.into_iter().rev().map(|node| (node, depth)).collect::<Vec<_>>()
    };
    let mut lines = Vec::new();
    let mut stack = children(None, 0);
    while let Some((TreeNode { seq, end, text, retry, current, .. }, depth)) = stack.pop() {
        let mark = if *current { '●' } else { '○' };
        let again = if *retry { "(again) " } else { "" };
        lines.push(format!("{}{mark} {again}{text}  [events {seq} to {end}]", "  ".repeat(depth)));
        stack.extend(children(Some(*seq), depth));
    }
    lines.extend(tree.forked_from.iter().map(|origin| format!("Forked from {} {}", origin.id, origin.title)));
    lines.extend(tree.forks.iter().map(|fork| format!("Fork: {} {}", fork.id, fork.title)));
    lines.join("\n")
}
