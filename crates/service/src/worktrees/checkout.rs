//! Putting a session into a worktree. It stays its project's, with that one's rules and trust.

use std::path::Path;

use tiller_git::{Scope, Worktrees};
use tiller_protocol::{
    Checkout, CreateWorktree, ErrorCode, EventBody, Mode, NewWorktree, NoticeKind, Result, ReviewScope, Seq, Session,
    SessionId,
};

use crate::{Service, workspace_path};

impl Service {
    /// The workspace that `folder` is, or is a worktree's copy of.
    pub(crate) fn home_of(&self, folder: String) -> (String, Option<Checkout>) {
        match self.worktrees().locate(folder.as_ref()) {
            Some(place) => {
                (place.original(folder.as_ref()).display().to_string(), Some(Checkout { worktree: place.name, folder }))
            }
            None => (folder, None),
        }
    }

    /// A worktree's folder stands for its project.
    pub(crate) fn project(&self, folder: impl AsRef<Path>) -> Result<String> {
        Ok(self.home_of(workspace_path(folder)?).0)
    }

    /// Where the worktree `name` has its copy of the workspace.
    pub(crate) async fn checkout(&self, workspace: &str, name: &str) -> Result<Checkout> {
        let place = self.place(workspace, name.into()).await?;
        let folder = place.copy(Path::new(workspace)).unwrap_or(place.path).display().to_string();
        Ok(Checkout { worktree: place.name, folder })
    }

    /// The events that put a session into the worktree `name`, which is made if need be.
    pub(crate) async fn enter_worktree(&self, session: &Session, name: &str) -> Result<Vec<EventBody>> {
        self.enter_named(session.workspace.clone(), name, session.mode, session.trusted).await
    }

    /// The same for a session that is still to be made.
    pub(crate) async fn enter_named(
        &self,
        workspace: String,
        name: &str,
        mode: Mode,
        trust: bool,
    ) -> Result<Vec<EventBody>> {
        match self.checkout(&workspace, name).await {
            Ok(checkout) => Ok(vec![EventBody::CheckedOut { checkout: Some(checkout) }]),
            Err(error) if error.code == ErrorCode::NotFound => {
                let input = CreateWorktree { workspace, name: Some(name.into()), from: None, trust };
                Ok(entering(self.make_worktree(input, mode).await?))
            }
            Err(error) => Err(error),
        }
    }

    /// The events that give a fork a worktree of its own, with the files as `source` has them now.
    pub(crate) async fn fork_worktree(&self, source: &Session) -> Result<Vec<EventBody>> {
        let folder = source.folder().to_owned();
        let pack = self.with_checkpoints(move |checkpoints| checkpoints.pack(&folder, |_, _| false)).await?;
        let input = CreateWorktree {
            workspace: source.workspace.clone(),
            name: None,
            from: pack.base.clone(),
            trust: source.trusted,
        };
        let mut new = self.make_worktree(input, source.mode).await?;
        new.notes.retain(|note| *note != tiller_git::WITHOUT_UNCOMMITTED);
        new.notes.extend(
            (!pack.left_out.is_empty())
                .then(|| format!("Changes that did not come along: {}.", pack.left_out.join(", ")).into()),
        );
        let folder = new.folder.clone();
        let carried = self.with_checkpoints(move |checkpoints| checkpoints.unpack(folder.as_ref(), &pack)).await;
        new.notes.extend(carried.err().map(|error| error.message));

        let turns = match self.scope(source, ReviewScope::Session).await? {
            Scope::Records(records) => records,
            _ => Vec::new(),
        };
        let place = self.place(&source.workspace, new.worktree.name.clone()).await?;
        let source = source.folder().to_owned();
        self.with_checkpoints(move |checkpoints| Worktrees::new(checkpoints).forked(&place, &source, &turns)).await?;
        Ok(entering(new))
    }

    /// The events to log after a session goes back to the event `to`, so that it works where its
    /// transcript then says. What began in a worktree never goes on in the project itself: if that
    /// worktree was removed, it is made again.
    pub(crate) async fn checkout_after_branching(&self, session: &SessionId, to: Seq) -> Result<Vec<EventBody>> {
        let session = self.store().session(session).await?;
        let shown = self.store().line(&session.id, to).await?.into_iter().rev().find_map(|event| match event.body {
            EventBody::CheckedOut { checkout } => Some(checkout),
            EventBody::Imported => Some(None),
            _ => None,
        });
        let (mut bodies, folder) = match (shown.flatten(), &session.checkout) {
            (shown, now) if shown == *now => return Ok(Vec::new()),
            (Some(Checkout { worktree, .. }), None) => {
                // Another session's worktree may have that name by now.
                let is_free = self.place(&session.workspace, worktree.clone()).await.is_err();
                let (workspace, trust) = (session.workspace.clone(), session.trusted);
                let input = CreateWorktree { workspace, name: is_free.then_some(worktree), from: None, trust };
                let new = self.make_worktree(input, session.mode).await?;
                let folder = new.folder.clone();
                (entering(new), folder)
            }
            (_, now) => (vec![EventBody::CheckedOut { checkout: now.clone() }], session.folder().display().to_string()),
        };
        let text =
            format!("This session now works in the worktree at {folder}. Read a file again before you rely on it.");
        bodies.push(EventBody::reminder(text));
        Ok(bodies)
    }
}

/// The events that take a session out of the worktree `name`, which was removed.
pub(super) fn leaving(name: &str) -> Vec<EventBody> {
    let text = format!("The worktree `{name}` was removed. From here on, this session works in the project itself.");
    let notice = EventBody::notice(NoticeKind::Checkpoint, &text);
    vec![EventBody::CheckedOut { checkout: None }, notice, EventBody::reminder(text)]
}

pub(super) fn entering(NewWorktree { worktree, folder, notes }: NewWorktree) -> Vec<EventBody> {
    let notices = notes
        .iter()
        .map(|note| EventBody::notice(NoticeKind::Checkpoint, format!("Worktree `{}`: {note}", worktree.name)));
    let checkout = Some(Checkout { worktree: worktree.name.clone(), folder });
    [EventBody::CheckedOut { checkout }].into_iter().chain(notices).collect()
}
