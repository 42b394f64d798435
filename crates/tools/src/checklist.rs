//! `checklist`: shows the person the model's plan.

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{ChecklistItem, Detail, Effect, ItemStatus, ToolKind};

use crate::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo};

pub struct Checklist;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    items: Vec<ChecklistItem>,
}

impl Tool for Checklist {
    const INFO: ToolInfo = ToolInfo::new("checklist", Effect::None, ToolKind::Other).aliases(&["todo", "todowrite"]);
    const DESCRIPTION: &str =
        "Show the person your plan for a task of several steps. Send the whole list each time it changes.";
    type Input = Input;

    async fn prepare(&self, Input { items }: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        let done = items.iter().filter(|item| item.status == ItemStatus::Done).count();
        let text = format!("{done} of {} done.", items.len());
        Ok(Prepared::ungated(|_| async { Ok(Output::new(text, Detail::Checklist { items })) }))
    }
}
