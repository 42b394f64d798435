use base64::{Engine, prelude::BASE64_STANDARD};
use tiller_protocol::{
    CreateSession, Error, Event, EventBody, EventPage, EventQuery, Image, ImageData, ImageRef, MoveSession, Result,
    Session, SessionChanges, SessionId, SessionOperations, SessionQuery, SessionRef, TurnOperations, UpdateSession,
};

use crate::{Assignment, Service, blocking, workspace_path};

const LONGEST_TITLE: usize = 500;

impl SessionOperations for Service {
    async fn session_create(&self, input: CreateSession) -> Result<Session> {
        let Some(name) = &input.agent else { return self.create_session(input, None).await };
        let (definition, purpose) = self.find_agent(name, self.folder_for(&input)?.as_ref(), input.trust).await?;
        let session = self.create_session(input, Some(Assignment { agent: definition.agent.clone(), purpose })).await?;
        self.warn_of_unused_keys(&session.id, &definition).await?;
        Ok(session)
    }

    async fn session_list(&self, query: SessionQuery) -> Result<Vec<Session>> {
        self.store().sessions(query).await
    }

    async fn session_get(&self, SessionRef { session }: SessionRef) -> Result<Session> {
        self.store().session(&session).await
    }

    async fn session_update(&self, UpdateSession { session: id, mut changes }: UpdateSession) -> Result<Session> {
        let session = self.store().session(&id).await?;
        if changes.title.as_ref().is_some_and(|title| title.trim().is_empty() || title.chars().count() > LONGEST_TITLE)
        {
            return Err(Error::bad_input(format!("A title has 1 to {LONGEST_TITLE} characters.")));
        }
        let named = changes.workspace.take().map(workspace_path).transpose()?;
        let mut bodies = Vec::new();
        if let Some((workspace, checkout)) = named.map(|folder| self.home_of(folder)) {
            let moves = workspace != session.workspace;
            // To name its project is not to leave its worktree.
            if checkout != session.checkout && (moves || checkout.is_some()) {
                bodies.push(EventBody::CheckedOut { checkout });
            }
            if moves {
                self.store().open_workspace(&workspace).await?;
                // Trust was given to the old folder.
                changes.trusted.get_or_insert(false);
                changes.workspace = Some(workspace);
            }
        }
        if changes.deleted == Some(true) {
            self.close_terminal(&id);
            self.session_stop(SessionRef { session: id.clone() }).await?;
            self.stop_commands(&id).await;
        }
        // A child never has more rights than its parent.
        let mut below = if changes.mode.is_some() { self.children(&id).await? } else { Vec::new() };
        while let Some(child) = below.pop() {
            below.extend(self.children(&child.id).await?);
            let lowered = SessionChanges { mode: changes.mode.min(Some(child.mode)), ..SessionChanges::default() };
            self.store().append(&child.id, vec![EventBody::SessionUpdated(lowered)]).await?;
        }
        bodies.extend((changes != SessionChanges::default()).then_some(EventBody::SessionUpdated(changes)));
        self.engine().log(&id, bodies).await?;
        self.store().session(&id).await
    }

    async fn session_move(&self, input: MoveSession) -> Result<()> {
        self.store().move_session(input).await
    }

    async fn session_events(&self, query: EventQuery) -> Result<EventPage> {
        self.store().events(query).await
    }

    async fn image_store(&self, ImageData { base64 }: ImageData) -> Result<Image> {
        let blobs = self.store().blobs().clone();
        blocking(move || {
            let bytes = BASE64_STANDARD.decode(base64.trim());
            let bytes = bytes.map_err(|cause| Error::bad_input(format!("The image is not base 64: {cause}")))?;
            tiller_providers::admit_image(&blobs, &bytes)
        })
        .await
    }

    async fn image_read(&self, ImageRef { hash }: ImageRef) -> Result<ImageData> {
        let blobs = self.store().blobs().clone();
        blocking(move || Ok(ImageData { base64: BASE64_STANDARD.encode(blobs.read(&hash)?) })).await
    }
}

impl Service {
    /// A model that `input` names wins over the agent's own.
    pub(crate) async fn create_session(&self, input: CreateSession, assignment: Option<Assignment>) -> Result<Session> {
        let (workspace, checkout) = self.home_of(self.folder_for(&input)?);
        let usual = self.usual_model();
        let of_agent = assignment.as_ref().map(|it| self.model_of(&it.agent, &usual)).transpose()?;
        let mut bodies = vec![EventBody::SessionCreated {
            mode: input.mode.unwrap_or(self.settings()?.mode),
            model: input.model.or(of_agent).unwrap_or(usual),
            trusted: input.trust || self.host_trusts(&workspace),
            workspace: workspace.clone(),
        }];
        bodies.extend(assignment.map(Assignment::event));
        bodies.extend(checkout.is_some().then_some(EventBody::CheckedOut { checkout }));
        self.store().open_workspace(&workspace).await?;
        self.store().create_session(bodies).await
    }

    fn folder_for(&self, input: &CreateSession) -> Result<String> {
        let folder = input.workspace.as_ref().or(self.0.host.workspace.as_ref());
        workspace_path(folder.ok_or_else(|| Error::bad_input("Say which `workspace` the session is for."))?)
    }

    /// Whether Tiller was started with `--trust` in this workspace, or in a worktree of it.
    pub(crate) fn host_trusts(&self, workspace: &str) -> bool {
        let started_in = self.0.host.workspace.clone().filter(|_| self.0.host.trust);
        started_in.is_some_and(|folder| self.home_of(folder).0 == workspace)
    }

    /// The events that lead to the session's last.
    pub(crate) async fn line(&self, session: &Session) -> Result<Vec<Event>> {
        self.store().line(&session.id, session.last_seq).await
    }

    /// The same with every secret masked, for use outside the session.
    pub(crate) async fn masked_line(&self, session: &Session) -> Result<Vec<Event>> {
        self.engine().masked_for_export(session, self.line(session).await?).await
    }

    /// Logs changes that Tiller makes itself, with none of the checks of `session/update`.
    pub(crate) async fn amend(&self, session: &SessionId, changes: SessionChanges) -> Result<()> {
        self.engine().log(session, vec![EventBody::SessionUpdated(changes)]).await.map(drop)
    }

    /// A session that may run, which a deleted one may not.
    pub(crate) async fn live_session(&self, id: &SessionId) -> Result<Session> {
        let session = self.store().session(id).await?;
        match session.deleted {
            None => Ok(session),
            Some(_) => Err(Error::conflict(format!(
                "This session was deleted. Restore it first: `tiller session restore {id}`."
            ))),
        }
    }
}
