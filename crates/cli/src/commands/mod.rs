//! The commands, one file a family.

mod agent;
mod api;
mod attempt;
mod board;
mod bot;
mod changes;
mod chat;
mod checks;
mod connector;
mod doctor;
mod external;
mod goal;
mod group;
pub mod help;
mod inbox;
mod knowledge;
mod layer;
mod materials;
mod memory;
mod module;
mod notify;
mod openapi;
mod plan;
mod pr;
mod proof;
mod provider;
mod query;
pub mod remote;
mod replay;
mod review;
mod rewind;
mod rules;
mod run;
mod schedule;
mod secrets;
mod serve;
mod session;
mod setup;
mod shell;
mod stdio;
mod storage;
mod task;
mod team;
mod usage;
mod worktree;

use clap::Subcommand;
use tiller_protocol::{Error, ErrorCode, Result, Text, text};
use tiller_service::LaunchOptions;

use crate::{Exit, client::not_remote, context::Flags, output};

#[derive(Subcommand)]
pub enum Command {
    /// Give an agent a task, or go on with a session
    Run(run::Run),
    #[command(flatten)]
    Inbox(inbox::Command),
    /// List, read, steer, fork and move sessions
    #[command(subcommand)]
    Session(session::Command),
    /// Take back a session's last turns, and keep your own edits
    Rewind(rewind::Rewind),
    /// Show a project's checks, or change them
    Checks(checks::Checks),
    /// Show what a session's last checks say about its change
    Proof(proof::Proof),
    /// Have a fresh model review a session's changes, or a pull request
    Review(review::Review),
    /// Pull requests and issues, through `gh` or `glab`
    #[command(subcommand)]
    Pr(pr::Command),
    /// Run a past turn again with other models, each in a worktree
    Replay(replay::Replay),
    /// Checkouts of their own for agents, and merging their work back
    #[command(subcommand)]
    Worktree(worktree::Command),
    /// List merges, overwrites and reverts, and undo any of them
    #[command(subcommand)]
    Changes(changes::Command),
    /// Try one task several ways at once
    #[command(subcommand)]
    Attempt(attempt::Command),
    /// Agent files: list, check and draft them
    #[command(subcommand)]
    Agent(agent::Command),
    /// Publish agents as bots, and keep their revisions
    #[command(subcommand)]
    Bot(bot::Command),
    /// Conversations of bots
    #[command(subcommand)]
    Group(group::Command),
    /// Triggers: run a bot, send a message or keep up knowledge at set times
    #[command(subcommand)]
    Schedule(schedule::Command),
    /// Work that is done only when its checks pass
    #[command(subcommand)]
    Goal(goal::Command),
    /// Cards, plans and missions
    #[command(subcommand)]
    Task(task::Command),
    /// The columns that tasks go through
    #[command(subcommand)]
    Board(board::Command),
    /// A lead and members that work through one list of tasks
    #[command(subcommand)]
    Team(team::Command),
    /// Carry out a plan, or pack plans and missions for another machine
    #[command(subcommand)]
    Plan(plan::Command),
    /// Print a workspace's state as JSON
    Query(query::Query),
    #[command(flatten)]
    Safety(rules::Command),
    /// What confined commands have written to caches and tools' folders
    #[command(subcommand)]
    Layer(layer::Command),
    /// Show what Tiller keeps for each project, and free it
    Storage(storage::Storage),
    /// Search and check what the team has written down
    #[command(subcommand)]
    Knowledge(knowledge::Command),
    /// What is remembered from one session to the next
    #[command(subcommand)]
    Memory(memory::Command),
    /// Cognitive Modules: prompts with schemas for their input and output
    #[command(subcommand)]
    Module(module::Command),
    /// Weigh the evidence in a material bundle
    #[command(subcommand)]
    Materials(materials::Command),
    #[command(flatten)]
    Setup(setup::Command),
    /// Model providers, their accounts, and the roles
    #[command(subcommand)]
    Provider(provider::Command),
    /// Tokens, cost and speed of the models that were used
    Usage(usage::Usage),
    /// Keys in the system's keychain
    #[command(subcommand)]
    Secrets(secrets::Command),
    /// MCP servers and OpenAPI services
    #[command(subcommand)]
    Connector(connector::Command),
    /// Other machines to work on, over SSH, WSL or any command
    #[command(subcommand)]
    Remote(remote::Command),
    /// Turn an OpenAPI spec into tools
    #[command(subcommand)]
    Openapi(openapi::Command),
    /// Talk to the chat API's agent in a terminal
    Chat(chat::Chat),
    /// Send critical events to a command, a webhook or a session
    Notify(notify::Notify),
    #[command(flatten)]
    Stdio(stdio::Command),
    /// Serve the workbench to a browser
    Serve(serve::Serve),
    /// Call any operation of the window
    Api(api::Api),
    /// Check what Tiller depends on
    Doctor(doctor::Doctor),
    #[command(flatten)]
    Shell(shell::Command),
    /// Describe the commands; with --json, the operations too
    Help(help::Help),
}

impl Command {
    pub async fn execute(self, mut flags: Flags) -> Result<Exit> {
        let Some(remote) = flags.remote.clone() else { return self.dispatch(flags).await };
        let launch = match &self {
            Self::Run(run) => run.launch(),
            Self::Remote(_) | Self::Openapi(_) | Self::Stdio(_) | Self::Serve(_) | Self::Shell(_) | Self::Help(_) => {
                return Err(not_remote(&remote));
            }
            _ => LaunchOptions::default(),
        };
        let link = flags.connect(&remote, launch).await?;
        let exit = self.dispatch(flags).await;
        link.close().await;
        remind_of_remote(exit, &remote)
    }

    async fn dispatch(self, flags: Flags) -> Result<Exit> {
        match self {
            Self::Remote(command) => command.execute(flags).await,
            Self::Run(run) => run.execute(flags).await,
            Self::Inbox(command) => command.execute(flags).await,
            Self::Session(command) => command.execute(flags).await,
            Self::Rewind(rewind) => rewind.execute(flags).await,
            Self::Checks(checks) => checks.execute(flags).await,
            Self::Proof(proof) => proof.execute(flags).await,
            Self::Review(review) => review.execute(flags).await,
            Self::Pr(command) => command.execute(flags).await,
            Self::Replay(replay) => replay.execute(flags).await,
            Self::Worktree(command) => command.execute(flags).await,
            Self::Changes(command) => command.execute(flags).await,
            Self::Attempt(command) => command.execute(flags).await,
            Self::Bot(command) => command.execute(flags).await,
            Self::Group(command) => command.execute(flags).await,
            Self::Schedule(command) => command.execute(flags).await,
            Self::Agent(command) => command.execute(flags).await,
            Self::Goal(command) => command.execute(flags).await,
            Self::Task(command) => command.execute(flags).await,
            Self::Board(command) => command.execute(flags).await,
            Self::Team(command) => command.execute(flags).await,
            Self::Plan(command) => command.execute(flags).await,
            Self::Query(query) => query.execute(flags).await,
            Self::Safety(command) => command.execute(flags).await,
            Self::Layer(command) => command.execute(flags).await,
            Self::Storage(storage) => storage.execute(flags).await,
            Self::Knowledge(command) => command.execute(flags).await,
            Self::Memory(command) => command.execute(flags).await,
            Self::Module(command) => command.execute(flags).await,
            Self::Materials(command) => command.execute(flags).await,
            Self::Setup(command) => command.execute(flags).await,
            Self::Provider(command) => command.execute(flags).await,
            Self::Usage(usage) => usage.execute(flags).await,
            Self::Secrets(command) => command.execute(flags).await,
            Self::Connector(command) => command.execute(flags).await,
            Self::Openapi(command) => command.execute(flags).await,
            Self::Chat(chat) => chat.execute(flags).await,
            Self::Notify(notify) => notify.execute(flags).await,
            Self::Stdio(command) => command.execute(flags).await,
            Self::Serve(serve) => serve.execute(flags).await,
            Self::Api(api) => api.execute(flags).await,
            Self::Doctor(options) => doctor::execute(options, flags).await,
            Self::Shell(command) => command.execute(),
            Self::Help(help) => help.execute(&flags),
        }
    }
}

/// The engine there does not know that it is a remote, so the commands that it advises lack the flag.
fn remind_of_remote(exit: Result<Exit>, name: &str) -> Result<Exit> {
    let reminder = text!("add-remote-flag", name);
    match exit {
        Ok(Exit::Done) => {}
        Ok(_) => output::note(reminder),
        Err(error) if error.code != ErrorCode::Unreachable && error.to_string().contains("tiller ") => {
            return Err(Error::new(error.code, Text::sentences([error.message, reminder])));
        }
        Err(_) => {}
    }
    exit
}
