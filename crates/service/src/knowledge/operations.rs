use std::sync::Arc;

use tiller_knowledge::{Page, commands, setup::Setup};
use tiller_protocol::{
    KnowledgeFile, KnowledgeHealth, KnowledgeHit, KnowledgeList, KnowledgeOperations, KnowledgeQuery, KnowledgeRef,
    Result, RollBackKnowledge, SaveKnowledge, SessionHit, SessionSearch, SetUpKnowledge, SetupStep, SlashTemplate,
    Topic, WorkspaceRef,
};

use crate::{Service, blocking, workspace_path};

const DEFAULT_LIMIT: u32 = 10;

impl KnowledgeOperations for Service {
    async fn knowledge_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<KnowledgeList> {
        self.reader(&workspace, false).await?.with(|library| Ok(library.list())).await
    }

    async fn knowledge_search(
        &self,
        KnowledgeQuery { workspace, query, limit }: KnowledgeQuery,
    ) -> Result<Vec<KnowledgeHit>> {
        let reader = self.reader(&workspace, false).await?;
        self.embed_soon(&reader, &query, Arc::default());
        blocking(move || Ok(reader.search(&query, limit.unwrap_or(DEFAULT_LIMIT) as usize))).await
    }

    async fn knowledge_read(&self, KnowledgeRef { workspace, path }: KnowledgeRef) -> Result<KnowledgeFile> {
        self.reader(&workspace, false).await?.with(move |library| library.file(&path)).await
    }

    async fn knowledge_save(
        &self,
        SaveKnowledge { workspace, path, text, version }: SaveKnowledge,
    ) -> Result<KnowledgeFile> {
        let reader = self.reader(&workspace, false).await?;
        self.announced(reader.with(move |library| library.save(&path, &text, version.as_deref())).await)
    }

    async fn knowledge_verify(&self, KnowledgeRef { workspace, path }: KnowledgeRef) -> Result<KnowledgeFile> {
        let person = ["USER", "USERNAME"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok())
            .unwrap_or_else(|| "local".into());
        let reader = self.reader(&workspace, false).await?;
        self.announced(reader.with(move |library| library.verify(&path, &person)).await)
    }

    async fn knowledge_lint(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<KnowledgeHealth> {
        self.reader(&workspace, false).await?.with(|library| Ok(library.lint())).await
    }

    async fn knowledge_mend(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<String>> {
        self.announced(self.reader(&workspace, false).await?.with(|library| library.mend()).await)
    }

    async fn knowledge_commands(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<SlashTemplate>> {
        let workspace = workspace_path(workspace)?;
        let reader =
            self.reader_at(self.library_place(&workspace, self.trusts(&workspace).await?).await?, Vec::new())?;
        let template = |Page { entry, .. }| {
            let invocation = entry.invocation.filter(|it| it.by_person)?;
            Some(SlashTemplate { name: invocation.name, description: entry.description, hint: invocation.hint })
        };
        reader
            .with(move |library| {
                Ok(commands::with_built_in(library.callables()).into_iter().filter_map(template).collect())
            })
            .await
    }

    async fn knowledge_set_up(
        &self,
        SetUpKnowledge { workspace, language, hosts, apply }: SetUpKnowledge,
    ) -> Result<Vec<SetupStep>> {
        self.set_up(workspace, apply, move |setup| setup.install(language, &hosts, apply)).await
    }

    async fn knowledge_roll_back(
        &self,
        RollBackKnowledge { workspace, apply }: RollBackKnowledge,
    ) -> Result<Vec<SetupStep>> {
        self.set_up(workspace, apply, move |setup| setup.roll_back(apply)).await
    }

    async fn session_search(&self, SessionSearch { query }: SessionSearch) -> Result<Vec<SessionHit>> {
        self.search_sessions(query).await
    }
}

impl Service {
    async fn set_up(
        &self,
        workspace: String,
        writes: bool,
        work: impl FnOnce(&mut Setup) -> Result<Vec<SetupStep>> + Send + 'static,
    ) -> Result<Vec<SetupStep>> {
        let (workspace, home) = (workspace_path(workspace)?, self.store().home().to_owned());
        let steps = blocking(move || work(&mut Setup::open(workspace.as_ref(), &home)?)).await;
        if writes { self.announced(steps) } else { steps }
    }

    fn announced<T>(&self, change: Result<T>) -> Result<T> {
        self.store().announce(tiller_store::Change::Topic(Topic::Knowledge));
        change
    }
}
