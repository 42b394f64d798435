//! What a person does with a library, on the Knowledge page or with `tiller knowledge`.

use std::sync::Arc;

use tiller_io::blocking;
use tiller_knowledge::{Library, Page, commands, setup::Setup};
use tiller_protocol::{
    KnowledgeFile, KnowledgeHealth, KnowledgeHit, KnowledgeList, KnowledgeOperations, KnowledgeQuery, KnowledgeRef,
    Result, RollBackKnowledge, SaveKnowledge, SessionHit, SessionSearch, SetUpKnowledge, SetupStep, SlashTemplate,
    Topic, WorkspaceRef,
};
use tiller_store::Change;
use tiller_workspace::workspace_path;

use super::{Knowledge, workspace_location};

const DEFAULT_LIMIT: u32 = 10;

impl KnowledgeOperations for Knowledge {
    async fn knowledge_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<KnowledgeList> {
        self.reader(&workspace, false).await?.with(|library| Ok(library.list())).await
    }

    async fn knowledge_search(&self, input: KnowledgeQuery) -> Result<Vec<KnowledgeHit>> {
        let KnowledgeQuery { workspace, query, limit } = input;
        let reader = self.reader(&workspace, false).await?;
        self.embed_in_background(&reader, &query, Arc::default());
        blocking(move || Ok(reader.search(&query, limit.unwrap_or(DEFAULT_LIMIT) as usize))).await
    }

    async fn knowledge_read(&self, KnowledgeRef { workspace, path }: KnowledgeRef) -> Result<KnowledgeFile> {
        self.reader(&workspace, false).await?.with(move |library| library.file(&path)).await
    }

    async fn knowledge_save(&self, input: SaveKnowledge) -> Result<KnowledgeFile> {
        let SaveKnowledge { workspace, path, text, version } = input;
        self.edit(&workspace, move |library| library.save(&path, &text, version.as_deref())).await
    }

    async fn knowledge_verify(&self, KnowledgeRef { workspace, path }: KnowledgeRef) -> Result<KnowledgeFile> {
        let login = ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        self.edit(&workspace, move |library| library.verify(&path, login.as_deref().unwrap_or("local"))).await
    }

    async fn knowledge_lint(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<KnowledgeHealth> {
        self.reader(&workspace, false).await?.with(|library| Ok(library.lint())).await
    }

    async fn knowledge_mend(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<String>> {
        self.edit(&workspace, Library::mend).await
    }

    async fn knowledge_commands(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<SlashTemplate>> {
        let workspace = workspace_path(workspace)?;
        let is_trusted = self.sessions.workspaces().is_trusted(&workspace, false).await?;
        let location = workspace_location(self.sessions.engine(), &workspace, is_trusted).await?;
        let callables = self.reader_at(location, Vec::new())?.with(|library| Ok(library.callables())).await?;
        let template = |Page { entry, .. }| {
            let command = entry.invocation.filter(|command| command.by_person)?;
            Some(SlashTemplate { name: command.name, description: entry.description, hint: command.hint })
        };
        Ok(commands::with_built_in(callables).into_iter().filter_map(template).collect())
    }

    async fn knowledge_set_up(&self, input: SetUpKnowledge) -> Result<Vec<SetupStep>> {
        let SetUpKnowledge { workspace, language, hosts, apply } = input;
        self.run_setup(workspace, apply, move |setup| setup.install(language, &hosts, apply)).await
    }

    async fn knowledge_roll_back(&self, input: RollBackKnowledge) -> Result<Vec<SetupStep>> {
        let RollBackKnowledge { workspace, apply } = input;
        self.run_setup(workspace, apply, move |setup| setup.roll_back(apply)).await
    }

    async fn session_search(&self, SessionSearch { query }: SessionSearch) -> Result<Vec<SessionHit>> {
        self.search_sessions(query).await
    }
}

impl Knowledge {
    /// Clients hear of an edit that fails too, since it may have written a part.
    async fn edit<T: Send + 'static>(
        &self,
        workspace: &str,
        edit: impl FnOnce(&mut Library) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let outcome = self.reader(workspace, false).await?.with(edit).await;
        self.announce_change();
        outcome
    }

    async fn run_setup(
        &self,
        workspace: String,
        writes: bool,
        work: impl FnOnce(&mut Setup) -> Result<Vec<SetupStep>> + Send + 'static,
    ) -> Result<Vec<SetupStep>> {
        let workspace = workspace_path(workspace)?;
        let home = self.sessions.store().home().to_owned();
        let steps = blocking(move || work(&mut Setup::open(workspace.as_ref(), &home)?)).await;
        if writes {
            self.announce_change();
        }
        steps
    }

    pub(super) fn announce_change(&self) {
        self.sessions.store().announce(Change::Topic(Topic::Knowledge));
    }
}
