//! A session's current line in the Agent Trajectory Interchange Format, which Harbor reads.

mod format;
mod steps;

use std::collections::HashSet;

use tiller_io::blocking;
use tiller_protocol::{Error, Event, EventBody, Image, Purpose, Result, Session, SessionId, text};

use self::steps::{Images, StepBuilder};
use super::{History, export::Document};

/// A session's masked events, and those of the children that they started.
struct Family {
    session: Session,
    line: Vec<Event>,
    children: Vec<Family>,
}

impl History {
    pub(super) async fn write_trajectory(&self, session: Session, image_folder: Option<&str>) -> Result<Document> {
        let mut lost_children = Vec::new();
        let family = self.family(session, &mut lost_children).await?;
        let mut images = Images::new(self.sessions.store().blobs().clone(), image_folder.map(Into::into));
        blocking(move || {
            let trajectory = StepBuilder::trajectory(family, &mut images);
            let text = serde_json::to_string_pretty(&trajectory).map_err(Error::internal)? + "\n";
            let mut omissions =
                Vec::from_iter(lost_children.iter().map(|child| text!("trajectory-lacks-child", child)));
            omissions.extend((images.left_out > 0).then(|| match images.folder {
                Some(_) => text!("trajectory-images-gone", count = images.left_out),
                None => text!("trajectory-images-need-folder"),
            }));
            Ok(Document { text, images: images.named.into_values().collect(), omissions })
        })
        .await
    }

    /// `lost` collects the children that are not in this home, as after an import.
    async fn family(&self, session: Session, lost: &mut Vec<SessionId>) -> Result<Family> {
        let line = self.sessions.masked_line(&session).await?;
        let mut children = Vec::new();
        let mut seen = HashSet::new();
        for event in &line {
            let EventBody::ChildStarted { call, child, .. } = &event.body else { continue };
            if !seen.insert(child) {
                continue;
            }
            // An imported log can name any session, so the child must agree that it belongs to this call.
            let is_of_call = |child: &Session| matches!(&child.purpose, Purpose::Child(link) if link.call == *call);
            match self.sessions.store().session(child).await.ok().filter(is_of_call) {
                Some(child) => children.push(Box::pin(self.family(child, lost)).await?),
                None => lost.push(child.clone()),
            }
        }
        Ok(Family { session, line, children })
    }
}

/// The name under which an image lies beside a trajectory.
pub(super) fn file_name(image: &Image) -> String {
    format!("{}.{}", image.hash, image.media_type.trim_start_matches("image/"))
}
