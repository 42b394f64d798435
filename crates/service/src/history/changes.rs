//! The uncommitted changes that travel in a bundle.

use tiller_git::Pack;
use tiller_protocol::{Error, EventBody, Mode, NoticeKind, Result, Session};
use tiller_sandbox::{Policy, Zone};

use crate::{Service, blocking};

impl Service {
    /// Without any file that holds a known secret, or is the kind that does.
    pub(super) async fn pack_changes(&self, session: &Session) -> Result<Pack> {
        let policy = self.engine().policy(&*self.settings()?, session.folder(), Mode::Auto);
        let masker = self.engine().masker();
        let withhold = move |policy: &Policy, path: &str, bytes: &[u8]| {
            let text = String::from_utf8_lossy(bytes);
            looks_secret(policy, path)
                || policy.access_entry(path).zone != Zone::Workspace
                || masker.mask(&text) != text
        };
        blocking(move || tiller_git::pack(policy.workspace(), |path, bytes| withhold(&policy, path, bytes))).await
    }

    /// Applies all of them or none, and gives a notice of what the export left out.
    pub(super) async fn unpack_changes(&self, workspace: &str, pack: Pack) -> Result<Option<EventBody>> {
        let left_out = (!pack.left_out.is_empty()).then(|| {
            EventBody::notice(
                NoticeKind::Checkpoint,
                format!("The bundle leaves out the changes to {}.", pack.left_out.join(", ")),
            )
        });
        if pack.files.is_empty() {
            return Ok(left_out);
        }
        let policy = self.engine().policy(&*self.settings()?, workspace.as_ref(), Mode::Auto);
        self.changing_files(move |checkpoints| {
            // It may change what an agent may change without asking, and no more.
            match pack.files.iter().find(|file| policy.access_entry(&file.path).zone != Zone::Workspace) {
                Some(file) => Err(Error::bad_input(format!(
                    "It changes {}, which is outside the workspace or protected.",
                    file.path
                ))),
                None => checkpoints.unpack(policy.workspace(), &pack),
            }
        })
        .await
        .map_err(|error| Error::bad_input(format!("The bundle was not imported. {error}")))?;
        Ok(left_out)
    }
}

/// Whether the settings call it secret, or its name does.
pub(crate) fn looks_secret(policy: &Policy, path: &str) -> bool {
    tiller_secrets::is_secret_file(path.as_ref()) || policy.access_entry(path).zone == Zone::Secret
}
