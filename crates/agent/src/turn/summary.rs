//! Compaction: has the model summarise its older steps, in pieces that fit.

use tiller_protocol::{Error, ErrorCode, EventBody, Result, Text, text};

use super::{Flow, Halt, Turn};
use crate::{Consultation, compact, consult::Consulted};

const INSTRUCTIONS: &str = include_str!("../../prompts/summary.md");
/// The share of the conversation that stays word for word when a person asks for a compaction.
const KEPT_ON_REQUEST: f64 = 0.1;
/// Well under what a token holds, so that a piece leaves room for the notes and the reply.
const PIECE_BYTES_PER_TOKEN: usize = 2;
/// Each refusal cuts the pieces to a third.
const MAX_REFUSALS: u32 = 2;
/// A piece of this size was not refused for its length.
const MIN_PIECE_BYTES: usize = 1000;

impl Turn {
    /// Compacts now, outside any turn. The next turn tells the model its situation.
    pub async fn compact(mut self) -> Result<()> {
        if self.journal.state.conversation.messages().is_empty() || !self.journal.state.calls.is_empty() {
            return Err(Error::conflict(text!("nothing-to-compact")));
        }
        match self.replace_by_notes(KEPT_ON_REQUEST).await {
            Err(Halt::Failed(error)) => Err(error),
            _ => Ok(()),
        }
    }

    /// `share` of the conversation stays as it is.
    pub(super) async fn summarize(&mut self, share: f64) -> Flow {
        self.replace_by_notes(share).await?;
        Ok(self.append(Vec::from_iter(self.situation_reminder())).await?)
    }

    async fn replace_by_notes(&mut self, share: f64) -> Flow {
        let settings = self.config.settings.clone();
        let model = self.model();
        let state = &self.journal.state;
        let replaced = compact::cut(state.conversation.messages(), share);
        let transcript = state.transcript(replaced);
        let mut piece_bytes = self.window().map_or(usize::MAX, |tokens| tokens as usize * PIECE_BYTES_PER_TOKEN);

        let mut rest = transcript.as_str();
        let mut notes = String::new();
        let mut refusals = 0;
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(rest.ceil_char_boundary(piece_bytes.min(rest.len())));
            let so_far = if notes.is_empty() { "(none yet)" } else { &notes };
            let prompt = format!(
                "The notes so far:\n{so_far}\n\nThe next part of the transcript:\n{piece}\n\nNow write the new summary notes."
            );
            let consultation = Consultation { purpose: "summary", model: &model, instructions: INSTRUCTIONS, prompt };
            match consultation.make(&self.engine, &settings, &mut self.budget, &self.stop).await {
                Ok(None) => return Err(Halt::Stopped),
                Ok(Some(Consulted { text, event })) => {
                    self.append(vec![event]).await?;
                    if text.is_empty() {
                        let why = text!("empty-summary");
                        return Err(Error::new(ErrorCode::Provider, why).into());
                    }
                    notes = text;
                    rest = later;
                    refusals = 0;
                }
                Err(error) if error.code != ErrorCode::ContextFull => return Err(error.into()),
                Err(_) if refusals < MAX_REFUSALS && piece.len() > MIN_PIECE_BYTES => {
                    piece_bytes = piece.len() / 3;
                    refusals += 1;
                }
                Err(refusal) => return Err(still_too_long(refusal).into()),
            }
        }
        let restated = self.restate().await;
        self.append(vec![EventBody::Compacted { summary: notes, replaced: replaced as u32, restated }]).await?;
        if self.offer_recall() {
            let instructions = self.journal.state.conversation.instructions().into();
            let tools = self.setup.tools.iter().map(|tool| tool.spec()).collect();
            self.append(vec![EventBody::ContextSet { instructions, tools }]).await?;
        }
        Ok(())
    }
}

/// The error for a provider's refusal that no summary has mended.
pub(super) fn still_too_long(refusal: Error) -> Error {
    let advice = text!("conversation-still-too-long");
    Error::new(refusal.code, Text::sentences([advice, refusal.message]))
}
