//! The changes to files that travel in a bundle.

use serde::{Deserialize, Serialize};
use tiller_git::Pack;
use tiller_protocol::{Error, Mode, Result, Session, SessionId, TurnRecord};
use tiller_sandbox::{Policy, Zone};
use tiller_store::Record;

use crate::Service;

const MOST_NAMED: usize = 50;

/// The checkpoint record of what a session's import did to files. In a folder with no git, nothing else tells
/// that these belong to its work.
#[derive(Serialize, Deserialize)]
pub(super) struct ImportedChanges {
    pub session: SessionId,
    pub record: String,
}

impl Record for ImportedChanges {
    const KIND: &str = "imported_changes";
    const TOPIC: Option<tiller_protocol::Topic> = Some(tiller_protocol::Topic::Files);

    fn id(&self) -> String {
        self.session.to_string()
    }
}

impl Service {
    /// Without any file that holds a known secret, or is the kind that does.
    pub(super) async fn pack_changes(&self, session: &Session) -> Result<Pack> {
        let policy = self.engine().policy(&*self.settings()?, session.folder(), Mode::Auto);
        let masker = self.engine().masker().await;
        let withhold = move |policy: &Policy, path: &str, bytes: &[u8]| {
            let text = String::from_utf8_lossy(bytes);
            looks_secret(policy, path)
                || policy.access_entry(path).zone != Zone::Workspace
                || masker.mask(&text) != text
        };
        let (records, is_complete) = self.records_of(session).await?;
        let mut pack = self
            .with_checkpoints(move |it| {
                it.pack_work(policy.workspace(), &records, |path, bytes| withhold(&policy, path, bytes))
            })
            .await?;
        pack.is_unrecorded |= !is_complete;
        Ok(pack)
    }

    /// The records of all that the session did to its folder, and whether they cover each turn that wrote files.
    async fn records_of(&self, session: &Session) -> Result<(Vec<String>, bool)> {
        let (timeline, id) = (self.timeline(&session.id).await?, session.id.clone());
        let imported = self.store().view(|records| records.get::<ImportedChanges>(id)).await?;
        let (mut records, mut is_complete) = (Vec::new(), true);
        for run in timeline.runs.iter().filter(|run| !run.rewound) {
            match timeline.records(&[run]) {
                Ok(ids) => records.extend(ids),
                Err(_) if imported.is_some() && !timeline.ran_here(run) => {}
                Err(_) => is_complete &= matches!(run.record, Some(TurnRecord::Kept { files: 0, .. })),
            }
        }
        Ok((imported.map(|it| it.record).into_iter().chain(records).collect(), is_complete))
    }

    /// Applies all of them or none, and gives the record of that.
    pub(super) async fn unpack_changes(&self, workspace: &str, pack: Pack) -> Result<Option<String>> {
        if pack.files.is_empty() {
            return Ok(None);
        }
        let policy = self.engine().policy(&*self.settings()?, workspace.as_ref(), Mode::Auto);
        let unpacking = self.changing_files(move |checkpoints| {
            // It may change what an agent may change without asking, and no more.
            match pack.files.iter().find(|file| policy.access_entry(&file.path).zone != Zone::Workspace) {
                Some(file) => Err(Error::bad_input(format!(
                    "It changes {}, which is outside the workspace or protected.",
                    file.path
                ))),
                None => checkpoints.unpack(policy.workspace(), &pack),
            }
        });
        let applied =
            unpacking.await.map_err(|error| Error::bad_input(format!("The bundle was not imported. {error}")))?;
        Ok(if let Some(TurnRecord::Kept { id, .. }) = applied.record { Some(id) } else { None })
    }
}

/// What a pack lacks, in sentences for whoever exports or imports it.
pub(super) fn omissions(Pack { left_out, is_unrecorded, .. }: &Pack) -> Vec<String> {
    let (named, others) = left_out.split_at(left_out.len().min(MOST_NAMED));
    let mut sentences = Vec::new();
    if !named.is_empty() {
        sentences.push(format!("The bundle leaves out the changes to {}.", named.join(", ")));
    }
    if !others.is_empty() {
        sentences.push(format!("It leaves out {} more files.", others.len()));
    }
    if *is_unrecorded {
        let why = "A turn is still running, ran in another folder or has no checkpoint. Of its work, the bundle holds \
                   only what git shows as uncommitted.";
        sentences.push(why.into());
    }
    sentences
}

/// Whether the settings call it secret, or its name does.
pub(crate) fn looks_secret(policy: &Policy, path: &str) -> bool {
    tiller_secrets::is_secret_file(path.as_ref()) || policy.access_entry(path).zone == Zone::Secret
}
