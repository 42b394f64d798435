//! A session in one file: a line of JSON that describes the rest, then the rest, also as JSON.

use std::{
    collections::{BTreeMap, HashSet},
    io::{BufRead, BufReader, Read},
    path::Path,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use tiller_io::blocking;
use tiller_protocol::{
    Error, Event, EventBody, Image, ImportSession, ItemId, MessageId, Mode, ModelChoice, NoticeKind, Part,
    QueuedMessage, Request, Result, Session, SessionChanges, Text, UnknownOutcome, text,
};
use tiller_workspace::{user_file, workspace_path};

use super::{
    History,
    changes::{ImportedChanges, omissions},
};

const FORMAT: &str = "tiller-session";
/// From version 2 on, a notice, a reason or an error may be a message with its id, which version 1 cannot read.
const VERSION: u32 = 2;
const LARGEST: u64 = 512 << 20;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    #[serde(default)]
    bytes: u64,
    #[serde(default)]
    blake3: String,
}

#[derive(Serialize, Deserialize)]
struct Bundle {
    mode: Mode,
    model: ModelChoice,
    #[serde(with = "tiller_protocol::stored_events")]
    events: Vec<Event>,
    queue: Vec<QueuedMessage>,
    doubts: Vec<UnknownOutcome>,
    /// In base 64, by hash.
    images: BTreeMap<String, String>,
    #[serde(default)]
    changes: tiller_git::Pack,
}

impl History {
    /// The file's text, and what it leaves out of the session's work.
    pub(super) async fn write_bundle(&self, session: &Session) -> Result<(String, Vec<Text>)> {
        let bundle = self.bundle(session).await?;
        Ok((encode_bundle(&bundle)?, omissions(&bundle.changes)))
    }

    pub(super) async fn import(&self, ImportSession { workspace, path }: ImportSession) -> Result<Session> {
        let folder = workspace_path(workspace)?;
        let blobs = self.sessions.store().blobs().clone();
        let (workspace, checkout) = self.sessions.workspaces().locate(folder.clone());
        let bundle = blocking(move || {
            let refuse = |why: Text| Error::bad_input(text!("bundle-refused", path, why));
            let bundle = read_bundle(&user_file::locate(&path)?).map_err(refuse)?;
            for image in bundle.images.values() {
                blobs.write(&BASE64_STANDARD.decode(image).map_err(|_| refuse(text!("bundle-image-damaged")))?)?;
            }
            Ok(bundle)
        })
        .await?;

        // A file must not give itself more rights than a new session has, nor say where keys go.
        let mode = bundle.mode.min(self.sessions.settings()?.mode);
        let model = Some(bundle.model).filter(|model| !is_remote_endpoint(model)).unwrap_or_default();
        let changes = SessionChanges {
            workspace: Some(workspace.clone()),
            mode: Some(mode),
            model: Some(model),
            ..SessionChanges::default()
        };
        let mut then = vec![EventBody::Imported, EventBody::SessionUpdated(changes)];
        then.extend(checkout.is_some().then_some(EventBody::CheckedOut { checkout }));
        then.extend(omissions(&bundle.changes).into_iter().map(|text| EventBody::notice(NoticeKind::Checkpoint, text)));
        let record = self.unpack_changes(&folder, bundle.changes).await?;
        then.extend(
            bundle
                .doubts
                .into_iter()
                .map(|doubt| EventBody::OutcomeAsked(UnknownOutcome { item: ItemId::random(), ..doubt })),
        );
        let queued = |QueuedMessage { parts, delivery, .. }| EventBody::MessageQueued {
            message: MessageId::random(),
            parts,
            delivery,
        };
        then.extend(bundle.queue.into_iter().map(queued));
        self.sessions.store().open_workspace(&workspace).await?;
        // An older Tiller made its bundles without masking.
        let events = self.sessions.engine().mask_events(bundle.events).await?;
        let masker = self.sessions.engine().masker().await;
        let then = then.into_iter().map(|body| self.sessions.engine().redacted(&masker, body)).collect();
        let session = self.sessions.store().copy_session(events, then).await?;
        if let Some(record) = record {
            let imported = ImportedChanges { session: session.id.clone(), record };
            self.sessions.store().transact(move |records| records.put(&imported)).await?;
        }
        Ok(session)
    }

    async fn bundle(&self, session: &Session) -> Result<Bundle> {
        let events = self
            .sessions
            .engine()
            .masked_for_export(session, self.sessions.store().events_after(&session.id, 0).await?)
            .await?;
        let mut queue = self.sessions.store().queue(&session.id).await?;
        // As they are in the masked events.
        for queued in &mut queue {
            let masked = events.iter().find_map(|event| match &event.body {
                EventBody::MessageQueued { message, parts, .. } if *message == queued.message => Some(parts.clone()),
                _ => None,
            });
            queued.parts = masked.unwrap_or_default();
        }
        let inbox = self.sessions.store().inbox().await?;
        let open = |event: &Event| match event.body.request()? {
            Request::Outcome(doubt) if inbox.iter().any(|item| item.id == doubt.item) => Some(doubt),
            _ => None,
        };
        let doubts = events.iter().filter_map(open).collect();
        let hashes: HashSet<_> =
            events.iter().flat_map(|event| images(&event.body)).map(|image| image.hash.clone()).collect();
        let blobs = self.sessions.store().blobs().clone();
        let encoded = move |hash: String| Some((hash.clone(), BASE64_STANDARD.encode(blobs.read(&hash).ok()?)));
        let images = blocking(move || Ok(hashes.into_iter().filter_map(encoded).collect())).await?;
        Ok(Bundle {
            mode: session.mode,
            model: session.model.clone(),
            events,
            queue,
            doubts,
            images,
            changes: self.pack_changes(session).await?,
        })
    }
}

fn images(body: &EventBody) -> Vec<&Image> {
    match body {
        EventBody::ToolFinished(result) => result.images.iter().collect(),
        EventBody::MessageQueued { parts, .. } | EventBody::UserMessage { parts, .. } => {
            parts.iter().filter_map(|part| if let Part::Image { image } = part { Some(image) } else { None }).collect()
        }
        _ => Vec::new(),
    }
}

fn is_remote_endpoint(model: &ModelChoice) -> bool {
    let ModelChoice::Endpoint { base_url, .. } = model else { return false };
    !url::Url::parse(base_url).is_ok_and(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")))
}

fn encode_bundle(bundle: &Bundle) -> Result<String> {
    let body = serde_json::to_string(bundle).map_err(Error::internal)?;
    let header = Header {
        format: FORMAT.into(),
        version: VERSION,
        bytes: body.len() as u64,
        blake3: blake3::hash(body.as_bytes()).to_string(),
    };
    if header.bytes > LARGEST {
        return Err(Error::bad_input(text!("bundle-would-be-too-large", megabytes = LARGEST >> 20)));
    }
    Ok([serde_json::to_string(&header).map_err(Error::internal)?, body].join("\n"))
}

fn read_bundle(path: &Path) -> Result<Bundle, Text> {
    let size = path.metadata().map_err(|cause| Text::verbatim(cause.to_string()))?.len();
    if size > LARGEST + 1024 {
        return Err(text!("bundle-too-large", megabytes = LARGEST >> 20));
    }
    let mut file = BufReader::new(std::fs::File::open(path).map_err(|cause| Text::verbatim(cause.to_string()))?);
    let mut first_line = Vec::new();
    let mut body = Vec::new();
    (&mut file).take(1024).read_until(b'\n', &mut first_line).map_err(|cause| Text::verbatim(cause.to_string()))?;
    let header = serde_json::from_slice(&first_line).ok().filter(|header: &Header| header.format == FORMAT);
    let header = header.ok_or(text!("not-a-bundle"))?;
    if header.version > VERSION {
        return Err(text!("bundle-too-new", other_version = header.version, version = VERSION));
    }
    file.take(LARGEST).read_to_end(&mut body).map_err(|cause| Text::verbatim(cause.to_string()))?;
    if (body.len() as u64) < header.bytes {
        return Err(text!("bundle-cut-short", count = body.len(), bytes = header.bytes));
    }
    if blake3::hash(&body).to_string() != header.blake3 || body.len() as u64 != header.bytes {
        return Err(text!("bundle-altered"));
    }
    let bundle: Bundle = serde_json::from_slice(&body).map_err(|cause| text!("bundle-unreadable", cause))?;
    if is_a_log(&bundle.events) { Ok(bundle) } else { Err(text!("bundle-not-a-session")) }
}

fn is_a_log(events: &[Event]) -> bool {
    let mut known = HashSet::from([0]);
    let mut last = 0;
    let starts =
        events.first().is_some_and(|first| first.seq == 1 && matches!(first.body, EventBody::SessionCreated { .. }));
    starts
        && events.iter().all(|event| {
            let follows = event.seq > last && event.seq < u32::MAX / 2 && known.contains(&event.parent);
            last = event.seq;
            known.insert(event.seq) && follows
        })
}
