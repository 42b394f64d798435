//! Compaction: has the model summarise its older steps, in pieces that fit.

use tiller_protocol::{Error, ErrorCode, EventBody, Result};

use super::{Flow, Halt, Turn};
use crate::{Consultation, compact};

pub(super) const STILL_TOO_LONG: &str = "The conversation does not fit the model's window, even summarised. Its whole \
                                         history is kept. Choose a model with a larger window, or send a shorter message.";
const INSTRUCTIONS: &str = include_str!("../../prompts/summary.md");
/// Well under what a token holds, so that a piece leaves room for the notes and the reply.
const PIECE_BYTES_PER_TOKEN: usize = 2;
/// Each refusal cuts the pieces to a third.
const MOST_REFUSALS: u32 = 2;

impl Turn {
    /// Compacts now, outside any turn.
    pub async fn compact(mut self) -> Result<()> {
        if self.journal.state.conversation.messages().is_empty() || !self.journal.state.calls.is_empty() {
            return Err(Error::conflict(
                "There is nothing to compact: the session is new, or waits in the middle of a step.",
            ));
        }
        match self.summarize(0.1).await {
            Err(Halt::Failed(error)) => Err(error),
            _ => Ok(()),
        }
    }

    /// `share` of the conversation stays as it is.
    pub(super) async fn summarize(&mut self, share: f64) -> Flow {
        let (settings, model) = (self.around.settings.clone(), self.model());
        let messages = self.journal.state.conversation.messages();
        let replaced = compact::cut(messages, share);
        let transcript = compact::transcript(&messages[..replaced]);
        let window = self.engine.providers.window(&settings, &model);
        let mut piece = window.map_or(usize::MAX, |tokens| tokens as usize * PIECE_BYTES_PER_TOKEN);

        let (mut rest, mut notes, mut refusals) = (transcript.as_str(), String::new(), 0);
        while !rest.is_empty() {
            let (next, later) = rest.split_at(rest.ceil_char_boundary(piece.min(rest.len())));
            let so_far = if notes.is_empty() { "(none yet)" } else { &notes };
            let prompt = format!(
                "The notes so far:\n{so_far}\n\nThe next part of the transcript:\n{next}\n\nNow write the new summary notes."
            );
            let consultation = Consultation { purpose: "summary", model: &model, instructions: INSTRUCTIONS, prompt };
            let made = self.stop.run_until_cancelled(consultation.make(&self.engine, &settings, &mut self.budget));
            match made.await.ok_or(Halt::Stopped)? {
                Ok((text, event)) => {
                    self.append(vec![event]).await?;
                    if text.is_empty() {
                        let why = "The model gave an empty summary, so nothing was compacted. Try again, or choose another model.";
                        return Err(Error::new(ErrorCode::Provider, why).into());
                    }
                    (notes, rest, refusals) = (text, later, 0);
                }
                Err(error) if error.code != ErrorCode::ContextFull => return Err(error.into()),
                Err(_) if refusals < MOST_REFUSALS && next.len() > 1000 => {
                    (piece, refusals) = (next.len() / 3, refusals + 1)
                }
                Err(error) => {
                    return Err(Error::new(error.code, format!("{STILL_TOO_LONG} {error}")).into());
                }
            }
        }
        self.append(vec![EventBody::Compacted { summary: notes, replaced: replaced as u32 }]).await?;
        Ok(self.append(Vec::from_iter(self.situation_reminder())).await?)
    }
}
