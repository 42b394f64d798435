//! The tokens that callers of the chat API lend to their conversations, for the API behind Tiller.
//!
//! A token is never stored. That a message came with one is, so that Tiller's own credentials do not stand in for it
//! when the turn goes on later or in another process.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tiller_protocol::{Result, SessionId, Topic};
use tiller_store::{Record, Store};

/// The session that a conversation of the chat API has.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChatConversation {
    key: String,
    pub session: SessionId,
    /// Whether its latest message came with a token.
    borrowed: bool,
}

impl Record for ChatConversation {
    const KIND: &str = "chat_conversation";
    const TOPIC: Option<Topic> = None;

    fn id(&self) -> String {
        self.key.clone()
    }

    fn scope(&self) -> String {
        self.session.to_string()
    }
}

/// Clones share their tokens.
#[derive(Clone)]
pub struct CallerTokens {
    store: Store,
    lent: Arc<Mutex<HashMap<SessionId, String>>>,
}

/// Takes the token back when it is dropped.
#[must_use]
pub struct TokenLoan {
    tokens: CallerTokens,
    session: SessionId,
}

/// Whose credentials a session's calls to an API carry.
pub(super) enum Credentials {
    Own,
    Caller(String),
    /// The message came with a token that this process does not have.
    Lost,
}

impl CallerTokens {
    pub(super) fn new(store: Store) -> Self {
        Self { store, lent: Arc::default() }
    }

    /// Records that `session` answers the next message of the conversation `key`, and lends it the message's token.
    pub async fn lend(&self, key: String, session: &SessionId, token: Option<String>) -> Result<TokenLoan> {
        let conversation = ChatConversation { key, session: session.clone(), borrowed: token.is_some() };
        self.store.transact(move |records| records.put(&conversation)).await?;
        if let Some(token) = token {
            self.lent.lock().insert(session.clone(), token);
        }
        Ok(TokenLoan { tokens: self.clone(), session: session.clone() })
    }

    pub(super) async fn credentials(&self, session: &SessionId) -> Result<Credentials> {
        if let Some(token) = self.lent.lock().get(session) {
            return Ok(Credentials::Caller(token.clone()));
        }
        let session = session.clone();
        let conversations = self.store.view(|records| records.within::<ChatConversation>(session)).await?;
        let came_with_token = conversations.iter().any(|conversation| conversation.borrowed);
        Ok(if came_with_token { Credentials::Lost } else { Credentials::Own })
    }
}

impl Drop for TokenLoan {
    fn drop(&mut self) {
        self.tokens.lent.lock().remove(&self.session);
    }
}
