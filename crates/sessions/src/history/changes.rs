//! The changes to files that travel in a bundle.

use serde::{Deserialize, Serialize};
use tiller_git::Pack;
use tiller_protocol::{Error, Mode, Result, Session, SessionId, Text, TurnRecord, text};
use tiller_sandbox::{Policy, Zone};
use tiller_store::Record;
use tiller_workspace::looks_secret;

use super::History;
use crate::rewind::Timeline;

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

impl History {
    /// Without any file that holds a known secret, or is the kind that does.
    pub(super) async fn pack_changes(&self, session: &Session) -> Result<Pack> {
        let policy = self.sessions.engine().policy(&*self.sessions.settings()?, session.folder(), Mode::Auto);
        let masker = self.sessions.engine().masker().await;
        let withhold = move |policy: &Policy, path: &str, bytes: &[u8]| {
            let text = String::from_utf8_lossy(bytes);
            looks_secret(policy, path)
                || policy.access_entry(path).zone != Zone::Workspace
                || masker.mask(&text) != text
        };
        let (records, is_complete) = self.records_of(session).await?;
        let mut pack = self
            .sessions
            .workspaces()
            .with_checkpoints(move |checkpoints| {
                checkpoints.pack_work(policy.workspace(), &records, |path, bytes| withhold(&policy, path, bytes))
            })
            .await?;
        pack.is_unrecorded |= !is_complete;
        Ok(pack)
    }

    /// The records of all that the session did to its folder, and whether they cover each turn that wrote files.
    async fn records_of(&self, session: &Session) -> Result<(Vec<String>, bool)> {
        let timeline = Timeline::read(self.sessions.store(), &session.id).await?;
        let id = session.id.clone();
        let imported = self.sessions.store().view(|records| records.get::<ImportedChanges>(id)).await?;
        let mut records = Vec::new();
        let mut is_complete = true;
        for segment in timeline.segments.iter().filter(|segment| !segment.rewound) {
            match timeline.records(&[segment]) {
                Ok(ids) => records.extend(ids),
                Err(_) if imported.is_some() && !timeline.ran_here(segment) => {}
                Err(_) => is_complete &= matches!(segment.record, Some(TurnRecord::Kept { files: 0, .. })),
            }
        }
        Ok((imported.map(|imported| imported.record).into_iter().chain(records).collect(), is_complete))
    }

    /// Applies all of them or none, and gives the record of that.
    pub(super) async fn unpack_changes(&self, workspace: &str, pack: Pack) -> Result<Option<String>> {
        if pack.files.is_empty() {
            return Ok(None);
        }
        let policy = self.sessions.engine().policy(&*self.sessions.settings()?, workspace.as_ref(), Mode::Auto);
        let unpacking = self.sessions.workspaces().change_files(move |checkpoints| {
            // It may change what an agent may change without asking, and no more.
            match pack.files.iter().find(|file| policy.access_entry(&file.path).zone != Zone::Workspace) {
                Some(file) => Err(Error::bad_input(text!("bundle-changes-outside", path = file.path))),
                None => checkpoints.unpack(policy.workspace(), &pack),
            }
        });
        let applied = unpacking.await.map_err(|error| Error::bad_input(text!("bundle-not-imported", error)))?;
        Ok(if let Some(TurnRecord::Kept { id, .. }) = applied.record { Some(id) } else { None })
    }
}

/// What a pack lacks, in sentences for whoever exports or imports it.
pub(super) fn omissions(Pack { left_out, is_unrecorded, .. }: &Pack) -> Vec<Text> {
    let (named, others) = left_out.split_at(left_out.len().min(MOST_NAMED));
    let mut sentences = Vec::new();
    if !named.is_empty() {
        sentences.push(text!("bundle-omits-changes", named = named.join(", ")));
    }
    if !others.is_empty() {
        sentences.push(text!("bundle-omits-more", count = others.len()));
    }
    if *is_unrecorded {
        sentences.push(text!("bundle-omits-turn"));
    }
    sentences
}
