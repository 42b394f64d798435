//! Putting a session into a worktree. It stays its project's, with that one's rules and trust.

use std::path::Path;

use tiller_protocol::{Checkout, CreateWorktree, ErrorCode, EventBody, Mode, NewWorktree, NoticeKind, Result, Session};

use crate::{Service, blocking, workspace_path};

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
        let pack = blocking(move || tiller_git::pack(&folder, |_, _| false)).await?;
        let input = CreateWorktree {
            workspace: source.workspace.clone(),
            name: None,
            from: pack.base.clone(),
            trust: source.trusted,
        };
        let mut new = self.make_worktree(input, source.mode).await?;
        new.notes.retain(|note| note != tiller_git::WITHOUT_UNCOMMITTED);
        new.notes.extend(
            (!pack.left_out.is_empty())
                .then(|| format!("Changes that did not come along: {}.", pack.left_out.join(", "))),
        );
        let folder = new.folder.clone();
        let carried = self.with_checkpoints(move |checkpoints| checkpoints.unpack(folder.as_ref(), &pack)).await;
        new.notes.extend(carried.err().map(|error| error.message));
        Ok(entering(new))
    }
}

pub(super) fn entering(NewWorktree { worktree, folder, notes }: NewWorktree) -> Vec<EventBody> {
    let notices = notes
        .iter()
        .map(|note| EventBody::notice(NoticeKind::Checkpoint, format!("Worktree `{}`: {note}", worktree.name)));
    let checkout = Some(Checkout { worktree: worktree.name.clone(), folder });
    [EventBody::CheckedOut { checkout }].into_iter().chain(notices).collect()
}
