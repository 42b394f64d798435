//! Finds an agent by its name, and puts it to work in a session.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use tiller_agent::Consultation;
use tiller_orchestration::{
    definition::{self, Definition, LONGEST_FILE},
    tasks::graph::Terms,
};
use tiller_protocol::{
    Agent, AgentEntry, AgentOperations, AgentSource, AgentText, CreateSession, DecideProposal, DraftAgent, Error,
    ErrorCode, EventBody, ModelChoice, NoticeKind, Purpose, Result, SessionChanges, SessionId, SessionOperations,
    ToolProposal, WorkspaceRef,
};
use tiller_providers::role_or;
use tiller_tools::Registry;

use crate::{Service, blocking, workspace_path};

/// In a workspace, and in the person's home folder. The first of a name wins.
pub(crate) const FOLDERS: &[&str] = &[".agents/agents", ".claude/agents", ".agent/sub-agents"];
const MOST_FILES: usize = 500;
const DRAFTING: &str = include_str!("../prompts/draft-agent.md");

/// An agent, and what its session is for.
#[derive(Clone, Default)]
pub struct Assignment {
    pub agent: Agent,
    pub purpose: Purpose,
}

pub(crate) struct Found {
    pub entry: AgentEntry,
    pub definition: Result<Definition>,
}

impl Assignment {
    pub(crate) fn event(self) -> EventBody {
        let Self { agent, purpose } = self;
        EventBody::Assigned { revision: definition::revision(&agent), agent: agent.into(), purpose }
    }

    /// The events that start a session with this agent.
    pub(crate) fn opening(self, workspace: &str, terms: Terms, title: Option<String>) -> Vec<EventBody> {
        let Terms { mode, model, trusted } = terms;
        let created = EventBody::SessionCreated { workspace: workspace.into(), mode, model, trusted };
        let titled = title.map(|title| SessionChanges { title: Some(title), ..SessionChanges::default() });
        [created, self.event()].into_iter().chain(titled.map(EventBody::SessionUpdated)).collect()
    }
}

impl AgentOperations for Service {
    async fn agent_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<AgentEntry>> {
        let workspace = workspace_path(workspace)?;
        let found = self.agents(workspace.as_ref(), self.trusts(&workspace).await?).await?;
        Ok(found.into_iter().map(|found| found.entry).collect())
    }

    async fn agent_validate(&self, AgentText { text }: AgentText) -> Result<Agent> {
        Ok(definition::parse("The file", &text, &self.engine().tools)?.agent)
    }

    async fn agent_draft(&self, DraftAgent { workspace, task }: DraftAgent) -> Result<AgentText> {
        let create = CreateSession { workspace: Some(workspace), ..CreateSession::default() };
        let session = self.session_create(create).await?;
        let named = SessionChanges { title: Some("Draft an agent".into()), archived: Some(true), ..Default::default() };
        self.amend(&session.id, named).await?;

        let (model, mut prompt) = (&role_or(&*self.settings()?, "planning", &session.model), task.clone());
        let instructions = &DRAFTING.replace("{tools}", &self.engine().tools.general_names().join(", "));
        let mut tries = 0;
        loop {
            let consultation = Consultation { purpose: "draft", model, instructions, prompt };
            let reply = self.engine().consult(&session.id, consultation).await?;
            let text = reply.find("---").map_or(&*reply, |start| &reply[start..]).trim_end_matches('`').trim();
            tries += 1;
            match definition::parse("The draft", text, &self.engine().tools) {
                Ok(_) => return Ok(AgentText { text: format!("{text}\n") }),
                Err(error) if tries == 3 => {
                    return Err(Error::new(ErrorCode::Provider, error.message));
                }
                Err(error) => prompt = format!("{task}\n\nYou wrote:\n{text}\n\n{error}"),
            }
        }
    }

    async fn proposal_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<ToolProposal>> {
        self.proposals(self.project(workspace)?).await
    }

    async fn proposal_decide(&self, input: DecideProposal) -> Result<()> {
        self.decide_proposal(input).await
    }
}

impl Service {
    /// A worktree has its project's trust.
    pub(crate) async fn trusts(&self, folder: impl AsRef<Path>) -> Result<bool> {
        let workspace = self.project(folder)?;
        Ok(self.host_trusts(&workspace) || self.store().workspace(&workspace).await?.trusted == Some(true))
    }

    /// One file that is broken hides no other.
    pub(crate) async fn agents(&self, folder: &Path, is_trusted: bool) -> Result<Vec<Found>> {
        let own = self.enclosing(folder).into_iter().filter(|_| is_trusted).map(|it| (it, AgentSource::Workspace));
        let roots: Vec<_> = own.chain(std::env::home_dir().map(|it| (it, AgentSource::Person))).collect();
        // A bot comes first, so that editing the file it was published from changes nothing.
        let mut all = self.bots_as_agents().await?;
        let external = self.external_agents().await?.into_iter().map(|agent| given(agent, AgentSource::External));
        let others = external.chain(definition::built_in().map(|agent| given(agent, AgentSource::BuiltIn)));
        let engine = self.engine().clone();
        blocking(move || {
            let files = roots.iter().flat_map(|(root, source)| agent_files(root).map(|path| (path, *source)));
            for found in files.map(|(path, source)| read(&path, source, &engine.tools)).chain(others) {
                if all.iter().all(|known| known.entry.name != found.entry.name) {
                    all.push(found);
                }
            }
            Ok(all)
        })
        .await
    }

    /// `name` may be a file's path too.
    pub async fn find_agent(&self, name: &str, folder: &Path, trust: bool) -> Result<(Definition, Purpose)> {
        if !definition::is_name(name) {
            return Ok((read_agent(name.as_ref(), &self.engine().tools)?, Purpose::Person));
        }
        let all = self.agents(folder, self.trusts(folder).await? || trust).await?;
        let found = all.iter().map(|found| &found.entry).find(|entry| entry.name.eq_ignore_ascii_case(name));
        let bot = found.filter(|entry| entry.source == AgentSource::Bot).map(|entry| entry.name.clone());
        Ok((
            pick(all, name, &self.enclosing(folder))?,
            bot.map_or(Purpose::Person, |bot| Purpose::Bot { bot, test: false }),
        ))
    }

    /// Tells a new session of the keys in its agent's file that have no effect.
    pub(crate) async fn warn_of_unused_keys(&self, session: &SessionId, definition: &Definition) -> Result<()> {
        let Some(warning) = definition.warning() else { return Ok(()) };
        self.engine().log(session, vec![EventBody::notice(NoticeKind::Settings, warning)]).await.map(drop)
    }

    /// The model of an agent that works for a session on `inherited`.
    pub(crate) fn model_of(&self, agent: &Agent, inherited: &ModelChoice) -> Result<ModelChoice> {
        Ok(match &agent.model {
            Some(ModelChoice::Role { role }) => role_or(&*self.settings()?, role, inherited),
            Some(model) => model.clone(),
            None => inherited.clone(),
        })
    }
}

pub(crate) fn pick(all: Vec<Found>, name: &str, folders: &[PathBuf]) -> Result<Definition> {
    let names = all.iter().map(|found| found.entry.name.clone()).collect::<Vec<_>>().join(", ");
    if let Some(found) = all.into_iter().find(|found| found.entry.name.eq_ignore_ascii_case(name)) {
        return found.definition;
    }
    let is_withheld = folders
        .iter()
        .flat_map(|folder| agent_files(folder))
        .any(|path| path.file_stem().is_some_and(|stem| stem == name));
    Err(Error::not_found(match is_withheld {
        true => format!("The agent `{name}` is this workspace's own, which is not trusted. Trust it, or pass --trust."),
        false => format!("There is no agent `{name}`. The agents are: {names}."),
    }))
}

pub(crate) fn agent_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = FOLDERS.iter().flat_map(|folder| {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).take(MOST_FILES).collect();
        paths.sort();
        paths
    });
    entries.filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md")) && path.is_file())
}

pub fn read_agent(path: &Path, tools: &Registry) -> Result<Definition> {
    let name = path.display().to_string();
    let text = std::fs::File::open(path).and_then(|file| std::io::read_to_string(file.take(LONGEST_FILE as u64 + 4)));
    let unreadable = |cause| Error::bad_input(format!("{name} cannot be read: {cause}. It must be UTF-8 text."));
    definition::parse(&name, &text.map_err(unreadable)?, tools)
}

fn read(path: &Path, source: AgentSource, tools: &Registry) -> Found {
    let definition = read_agent(path, tools);
    let (name, description) = match &definition {
        Ok(Definition { agent, .. }) => (agent.name.clone(), agent.description.clone()),
        Err(_) => (path.file_stem().unwrap_or_default().to_string_lossy().into(), String::new()),
    };
    let error = definition.as_ref().err().map(|error| error.message.clone());
    let (path, warning) =
        (Some(path.display().to_string()), definition.as_ref().ok().and_then(Definition::warning).map(Into::into));
    Found { entry: AgentEntry { name, description, source, path, error, warning }, definition }
}

/// One that has no file.
fn given(agent: Agent, source: AgentSource) -> Found {
    let (name, description) = (agent.name.clone(), agent.description.clone());
    let entry = AgentEntry { name, description, source, path: None, error: None, warning: None };
    Found { entry, definition: Ok(agent.into()) }
}
