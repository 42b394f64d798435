use std::num::NonZeroU32;

use clap::{Args, ValueEnum};
use tiller_protocol::{
    Error, ForgeItemKind, ModelComment, ModelComments, ModelReview, ModelReviewOperations, Result, ReviewQuery,
    ReviewScope, SessionId, SessionRef, Text, text,
};

use super::{pr, replay::find_turn};
use crate::{
    Exit,
    context::{self, Flags},
    language::say,
};

#[derive(Args)]
pub struct Review {
    #[arg(required_unless_present = "pr")]
    session: Option<SessionId>,
    /// Check this pull request out in a worktree, and review it
    #[arg(long, value_name = "NUMBER|URL", conflicts_with_all = ["session", "of", "turn", "send", "dismiss"])]
    pr: Option<String>,
    /// What to review
    #[arg(long, value_enum, value_name = "WHAT", default_value = "session")]
    of: Subject,
    /// Review this turn, from 1
    #[arg(long, value_name = "N", conflicts_with = "of")]
    turn: Option<NonZeroU32>,
    /// Send these findings of the last review to the agent
    #[arg(long, value_name = "N", num_args = 1.., conflicts_with_all = ["of", "turn"])]
    send: Vec<u32>,
    /// Dismiss these findings of the last review
    #[arg(long, value_name = "N", num_args = 1.., conflicts_with_all = ["of", "turn"])]
    dismiss: Vec<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    Turn,
    Session,
    Branch,
    Uncommitted,
}

impl Review {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let interruption = context::interruption()?;
        let (session, subject) = match self.session {
            Some(session) => (session, if self.turn.is_some() { Subject::Turn } else { self.of }),
            None => {
                let reference = self.pr.unwrap_or_default();
                let checked_out =
                    pr::start(&service, &flags, reference, ForgeItemKind::PullRequest, None, None).await?;
                (checked_out.id, Subject::Branch)
            }
        };
        let chosen = |comments| ModelComments { session: session.clone(), comments };
        if self.send.is_empty() && self.dismiss.is_empty() {
            let scope = match subject {
                Subject::Turn => ReviewScope::Turn { seq: find_turn(&service, &session, self.turn).await? },
                Subject::Session => ReviewScope::Session,
                Subject::Branch => ReviewScope::Branch,
                Subject::Uncommitted => ReviewScope::Uncommitted,
            };
            service.review_start(ReviewQuery { session: session.clone(), scope }).await?;
        }
        if !self.dismiss.is_empty() {
            service.review_dismiss(chosen(self.dismiss)).await?;
        }
        if !self.send.is_empty() {
            service.review_send(chosen(self.send)).await?;
        }
        if context::finish_unless(&service, interruption).await? == Exit::Interrupted {
            return Ok(Exit::Interrupted);
        }

        let review = service.review_findings(SessionRef { session: session.clone() }).await?;
        if let Some(problem) = review.as_ref().and_then(|review| review.problem.clone()) {
            return Err(Error::conflict(problem));
        }
        flags.show(review, |review| review.as_ref().map(|review| describe(review, &session)).unwrap_or_default())
    }
}

fn describe(ModelReview { summary, comments, .. }: &ModelReview, session: &SessionId) -> String {
    let finding = |ModelComment { id, path, line, text, blocking }: &ModelComment| {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = Text::verbatim(format!("{id}. {path}{line}"));
        let heading = if *blocking { text!("finding-blocks", place) } else { place };
        Text::lines([heading, Text::verbatim(format!("   {}", text.replace('\n', "\n   ")))])
    };
    let next_step = (!comments.is_empty()).then(|| text!("review-next-step", session));
    let opening = text!("review-by-model", summary);
    say(Text::paragraphs([opening].into_iter().chain(comments.iter().map(finding)).chain(next_step)))
}
