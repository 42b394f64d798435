//! `ask`: puts a question to the person.

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Effect, ToolKind};

use crate::{Concurrency, Prepared, Tool, ToolContext, ToolError, ToolInfo};

pub struct Ask;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    question: String,
    /// Suggested answers
    options: Option<Vec<String>>,
}

impl Tool for Ask {
    const INFO: ToolInfo = ToolInfo::new("ask", Effect::None, ToolKind::Other)
        .aliases(&["askuserquestion"])
        .concurrency(Concurrency::Alone);
    const DESCRIPTION: &str =
        "Ask the person and wait for the answer. Only for what you cannot find out or safely assume.";
    type Input = Input;

    async fn prepare(&self, Input { question, options }: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        if question.trim().is_empty() {
            return Err("`question` is empty.".into());
        }
        Ok(Prepared::Ask { text: question, options: options.unwrap_or_default() })
    }
}
