//! `write` and `delete`.

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Action, Detail, Effect, ToolKind};
use tiller_sandbox::folder::kind_of;

use super::{
    describe_failure, path_text,
    sandbox_view::{note_on_changing, with_note},
    save::{Change, Step, save},
    shown,
    target::{Target, rewrite},
};
use crate::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo, prepared::blocking};

pub struct Write;

#[derive(Deserialize, JsonSchema)]
pub struct WriteInput {
    path: String,
    content: String,
}

impl Tool for Write {
    const INFO: ToolInfo = ToolInfo::new("write", Effect::Workspace, ToolKind::Edit).general();
    const DESCRIPTION: &str =
        "Create a file, with any missing folders, or replace all of one. To change part of a file, use edit.";
    type Input = WriteInput;

    async fn prepare(
        &self,
        WriteInput { path, content }: WriteInput,
        context: ToolContext,
    ) -> Result<Prepared, ToolError> {
        let write = move |file: &Target| {
            Ok((file.overwrite(&content)?, format!("Wrote {}: {} lines.", file.name, content.lines().count())))
        };
        rewrite(context, path, write).await
    }
}

pub struct Delete;

#[derive(Deserialize, JsonSchema)]
pub struct DeleteInput {
    path: String,
}

impl Tool for Delete {
    const INFO: ToolInfo = ToolInfo::new("delete", Effect::Workspace, ToolKind::Delete).general();
    const DESCRIPTION: &str = "Move a file or folder to the trash.";
    type Input = DeleteInput;

    async fn prepare(&self, input: DeleteInput, context: ToolContext) -> Result<Prepared, ToolError> {
        let path = context.policy.access_entry(input.path).path;
        let note = note_on_changing(&context, &path).await;
        let prepared = blocking(move || {
            let name = shown(&context.policy, &path);
            kind_of(&path).map_err(|cause| describe_failure(&name, &cause))?;
            Ok(Prepared::blocking(Action::Delete { path: path_text(&path) }, move |_| {
                save(&[Change { path: &path, name: &name, old: None, step: Step::Trash }])?;
                Ok(Output::new(format!("Moved {name} to the trash."), Detail::Deleted { path: path_text(&path) }))
            }))
        });
        with_note(prepared.await, note)
    }
}
