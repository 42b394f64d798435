//! Creates, reads and changes sessions. None of this runs a turn.

use base64::{Engine, prelude::BASE64_STANDARD};
use tiller_io::blocking;
use tiller_protocol::{
    CreateSession, Error, Event, EventBody, EventPage, EventQuery, Image, ImageData, ImageRef, Mode, ModelChoice,
    MoveSession, Result, Session, SessionChanges, SessionId, SessionOperations, SessionQuery, SessionRef,
    UpdateSession, text,
};
use tiller_store::Store;
use tiller_workspace::workspace_path;

use crate::{Assignment, Sessions};

const LONGEST_TITLE: usize = 500;

impl SessionOperations for Sessions {
    async fn session_create(&self, input: CreateSession) -> Result<Session> {
        let Some(name) = &input.agent else { return self.create(input, None).await };
        let agents = self.agents();
        let (definition, purpose) = agents.find(name, self.folder_for(&input)?.as_ref(), input.trust).await?;
        let session = self.create(input, Some(Assignment { agent: definition.agent.clone(), purpose })).await?;
        agents.warn_of_unused_keys(&session.id, &definition).await?;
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
        let is_bad_title = |title: &String| title.trim().is_empty() || title.chars().count() > LONGEST_TITLE;
        if changes.title.as_ref().is_some_and(is_bad_title) {
            return Err(Error::bad_input(text!("title-length", longest_title = LONGEST_TITLE)));
        }
        let mut bodies = Vec::new();
        if let Some(folder) = changes.workspace.take() {
            let (workspace, checkout) = self.workspaces().locate(workspace_path(folder)?);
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
            self.terminals().close(&id);
            self.stop(&id).await?;
            self.stop_commands(&id).await;
        }
        if let Some(mode) = changes.mode {
            self.limit_children_to(&id, mode).await?;
        }
        if changes != SessionChanges::default() {
            bodies.push(EventBody::SessionUpdated(changes));
        }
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
            let bytes = bytes.map_err(|cause| Error::bad_input(text!("image-not-base64", cause)))?;
            tiller_providers::admit_image(&blobs, &bytes)
        })
        .await
    }

    async fn image_read(&self, ImageRef { hash }: ImageRef) -> Result<ImageData> {
        let blobs = self.store().blobs().clone();
        blocking(move || Ok(ImageData { base64: BASE64_STANDARD.encode(blobs.read(&hash)?) })).await
    }
}

impl Sessions {
    /// A model that `input` names wins over the agent's own.
    pub async fn create(&self, input: CreateSession, assignment: Option<Assignment>) -> Result<Session> {
        let (workspace, checkout) = self.workspaces().locate(self.folder_for(&input)?);
        let model = match (input.model, &assignment) {
            (Some(model), _) => model,
            (None, Some(assignment)) => self.agents().model_of(&assignment.agent, &self.default_model())?,
            (None, None) => self.default_model(),
        };
        let mut bodies = vec![EventBody::SessionCreated {
            mode: input.mode.unwrap_or(self.settings()?.mode),
            model,
            trusted: input.trust || self.workspaces().is_trusted_at_launch(&workspace),
            workspace: workspace.clone(),
        }];
        bodies.extend(assignment.map(Assignment::event));
        if checkout.is_some() {
            bodies.push(EventBody::CheckedOut { checkout });
        }
        self.store().open_workspace(&workspace).await?;
        self.store().create_session(bodies).await
    }

    /// The model of a new session that names none.
    pub fn default_model(&self) -> ModelChoice {
        self.host().model.clone().unwrap_or_default()
    }

    /// A session that may run, which a deleted one may not.
    pub async fn live(&self, id: &SessionId) -> Result<Session> {
        live_session(self.store(), id).await
    }

    /// The events that lead to the session's last.
    pub async fn line(&self, session: &Session) -> Result<Vec<Event>> {
        self.store().line(&session.id, session.last_seq).await
    }

    /// The same with every secret masked, for use outside the session.
    pub async fn masked_line(&self, session: &Session) -> Result<Vec<Event>> {
        self.engine().masked_for_export(session, self.line(session).await?).await
    }

    /// Logs changes that Tiller makes itself, with none of the checks of `session/update`.
    pub async fn amend(&self, session: &SessionId, changes: SessionChanges) -> Result<()> {
        self.engine().log(session, vec![EventBody::SessionUpdated(changes)]).await?;
        Ok(())
    }

    fn folder_for(&self, input: &CreateSession) -> Result<String> {
        let folder = input.workspace.as_ref().or(self.host().workspace.as_ref());
        workspace_path(folder.ok_or_else(|| Error::bad_input(text!("session-needs-workspace")))?)
    }

    /// A child never has more rights than its parent.
    async fn limit_children_to(&self, parent: &SessionId, mode: Mode) -> Result<()> {
        let mut descendants = self.store().sessions(SessionQuery::owned_by(parent)).await?;
        while let Some(child) = descendants.pop() {
            descendants.extend(self.store().sessions(SessionQuery::owned_by(&child.id)).await?);
            let lowered = SessionChanges { mode: Some(mode.min(child.mode)), ..SessionChanges::default() };
            self.store().append(&child.id, vec![EventBody::SessionUpdated(lowered)]).await?;
        }
        Ok(())
    }
}

pub(crate) async fn live_session(store: &Store, id: &SessionId) -> Result<Session> {
    let session = store.session(id).await?;
    match session.deleted {
        None => Ok(session),
        Some(_) => Err(Error::conflict(text!("session-is-deleted", id))),
    }
}
