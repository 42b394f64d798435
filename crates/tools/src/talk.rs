//! The tools that speak to the person.

use futures_util::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_protocol::{ChecklistItem, Detail, ItemStatus, ToolSpec};

use crate::{Attempt, Output, Prepared, Scope, Tool, arguments, spec};

pub struct Checklist;

impl Tool for Checklist {
    fn name(&self) -> &str {
        "checklist"
    }

    fn spec(&self) -> ToolSpec {
        let item = json!({
            "type": "object",
            "properties": {"text": {"type": "string"}, "status": {"type": "string", "enum": ["todo", "doing", "done"]}},
            "required": ["text", "status"],
        });
        spec(
            self.name(),
            "Show the person your plan for a task of several steps. Send the whole list each time it changes.",
            json!({"items": {"type": "array", "items": item}}),
            &["items"],
        )
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn prepare(&self, input: Value, _: Scope) -> BoxFuture<'_, Attempt<Prepared>> {
        #[derive(Deserialize)]
        struct Input {
            items: Vec<ChecklistItem>,
        }
        async {
            let Input { items } = arguments(input)?;
            let done = items.iter().filter(|item| item.status == ItemStatus::Done).count();
            let text = format!("{done} of {} done.", items.len());
            Ok(Prepared::new(None, |_| async { Ok(Output::new(text, Detail::Checklist { items })) }))
        }
        .boxed()
    }
}

pub struct Ask;

impl Tool for Ask {
    fn name(&self) -> &str {
        "ask"
    }

    fn spec(&self) -> ToolSpec {
        spec(
            self.name(),
            "Ask the person and wait for the answer. Only for what you cannot find out or safely assume.",
            json!({
                "question": {"type": "string"},
                "options": {"type": "array", "items": {"type": "string"}, "description": "Suggested answers"},
            }),
            &["question"],
        )
    }

    fn prepare(&self, input: Value, _: Scope) -> BoxFuture<'_, Attempt<Prepared>> {
        #[derive(Deserialize)]
        struct Input {
            question: String,
            options: Option<Vec<String>>,
        }
        async {
            let Input { question, options } = arguments(input)?;
            if question.trim().is_empty() {
                return Err("`question` is empty.".into());
            }
            Ok(Prepared::Ask { text: question, options: options.unwrap_or_default() })
        }
        .boxed()
    }
}
