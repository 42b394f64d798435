//! `apply_patch`: changes to several files, in the format that OpenAI's models were trained on.
//!
//! A patch does only what `edit`, `write` and `delete` do, so an agent's rights and a person's hooks that name those
//! hold for it too.

mod hunks;
mod parse;
mod plan;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_protocol::{Action, ChangeKind, Detail, Effect, Rights, ToolKind};

use self::{
    parse::{Operation, Section, Source},
    plan::{Planned, plan},
};
use super::{
    Delete, Edit, Write,
    sandbox_view::{note_on_changing, with_note},
    save::save,
    target::refusal_of_secret,
};
use crate::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo, prepared::blocking};

/// Each file's folder is held open until all are saved.
const MAX_FILES: usize = 100;

pub struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    input: String,
}

impl Tool for ApplyPatch {
    const INFO: ToolInfo = ToolInfo::new("apply_patch", Effect::Workspace, ToolKind::Edit);
    const DESCRIPTION: &str = "Change files with a patch, all or none:\n\
        *** Begin Patch\n\
        *** Update File: a.py\n\
        *** Move to: b.py (optional)\n\
        @@ def enclosing():\n context\n-old\n+new\n\
        *** Add File: c.py\n+line\n\
        *** Delete File: d.py\n\
        *** End Patch\n\
        Lines must match exactly. Give 3 lines of context, and a line after @@ where that is not unique.";
    type Input = Input;

    async fn prepare(&self, Input { input }: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        prepare(Source::of_input(&input), context).await
    }
}

impl ApplyPatch {
    /// Whether a session has this tool at all. The gate looks at each file of a call.
    pub fn is_within(rights: &Rights) -> bool {
        Self::lacking_tool(rights, ChangeKind::Modified).is_none()
    }

    /// Whether a session has no other way to edit.
    pub fn is_only_editor(rights: &Rights) -> bool {
        Self::is_within(rights) && !rights.allows_tool(Edit::INFO.name)
    }

    /// A tool that such a change stands for, and that `rights` leave out.
    pub(crate) fn lacking_tool(rights: &Rights, kind: ChangeKind) -> Option<&'static str> {
        let tools: &[_] = match kind {
            ChangeKind::Added => &[Write::INFO.name],
            ChangeKind::Modified => &[Edit::INFO.name],
            ChangeKind::Deleted => &[Delete::INFO.name],
            ChangeKind::Renamed => &[Edit::INFO.name, Write::INFO.name, Delete::INFO.name],
        };
        tools.iter().copied().find(|tool| !rights.allows_tool_as(Self::INFO.name, tool))
    }
}

/// Takes a call of `shell` whose command is `apply_patch`. Codex has such a program, so its models run it.
pub struct PatchCommand;

#[derive(Deserialize, JsonSchema)]
pub struct CommandInput {
    command: String,
    workdir: Option<String>,
}

impl CommandInput {
    fn source(&self) -> Option<Source> {
        Source::of_command(&self.command, self.workdir.as_deref().unwrap_or_default())
    }
}

impl PatchCommand {
    pub fn takes(tool: &str, input: &Value) -> bool {
        tool == crate::shell::Run::INFO.name && CommandInput::deserialize(input).is_ok_and(|it| it.source().is_some())
    }
}

impl Tool for PatchCommand {
    const INFO: ToolInfo = ApplyPatch::INFO;
    const DESCRIPTION: &str = ApplyPatch::DESCRIPTION;
    type Input = CommandInput;

    async fn prepare(&self, input: CommandInput, context: ToolContext) -> Result<Prepared, ToolError> {
        prepare(input.source().ok_or("The command holds no patch.")?, context).await
    }
}

async fn prepare(source: Source, context: ToolContext) -> Result<Prepared, ToolError> {
    let sections = blocking(move || source.parse()).await.map_err(unchanged)?;
    if sections.len() > MAX_FILES {
        return Err(unchanged(format!("A patch takes at most {MAX_FILES} files. Send several.")));
    }
    let mut note = None;
    for path in sections.iter().flat_map(Section::opened_paths) {
        let access = context.policy.access(path);
        if let Some(refused) = refusal_of_secret(&context.policy, &access) {
            return Ok(refused);
        }
        if note.is_none() {
            note = note_on_changing(&context, &access.path).await;
        }
    }
    let prepared = blocking(move || prepare_save(&sections, &context)).await;
    with_note(prepared, note)
}

fn unchanged(why: ToolError) -> ToolError {
    format!("{why}\nNo file was changed.")
}

fn prepare_save(sections: &[Section], context: &ToolContext) -> Result<Prepared, ToolError> {
    let planned = plan(sections, context).map_err(unchanged)?;
    let (files, report): (Vec<_>, Vec<_>) = planned.iter().map(Planned::describe).unzip();
    Ok(Prepared::blocking(Action::Patch { files: files.clone() }, move |_| {
        save(&planned.iter().flat_map(Planned::changes).collect::<Vec<_>>())?;
        let versions = planned.iter().filter_map(Planned::version).collect();
        Ok(Output::new(report.join("\n"), Detail::Patched { files, versions }))
    }))
}

/// A call of `edit`, `write` or `delete` that a part of a patch stands for.
pub struct PlainCall {
    pub tool: &'static str,
    /// As the patch spells it.
    pub path: String,
    pub input: Value,
}

/// What a call's patch stands for. There is nothing if its input holds no patch, or a broken one.
pub fn plain_calls(input: &Value) -> Vec<PlainCall> {
    let in_command = || CommandInput::deserialize(input).ok()?.source();
    let source = input["input"].as_str().map(Source::of_input).or_else(in_command);
    source.and_then(|source| source.parse().ok()).iter().flatten().flat_map(plain_calls_of).collect()
}

fn plain_calls_of(Section { path, operation }: &Section) -> Vec<PlainCall> {
    let call = |tool, path: &String, mut input: Value| {
        input["path"] = path.as_str().into();
        PlainCall { tool, path: path.clone(), input }
    };
    let delete = || call(Delete::INFO.name, path, json!({}));
    match operation {
        Operation::Add { content } => vec![call(Write::INFO.name, path, json!({"content": content}))],
        Operation::Delete => vec![delete()],
        Operation::Update { move_to, hunks } => {
            let moved = move_to.iter().flat_map(|to| [delete(), call(Write::INFO.name, to, json!({"from": path}))]);
            let edits: Vec<_> = hunks.iter().map(|hunk| json!({"old": hunk.old, "new": hunk.new})).collect();
            let edit = call(Edit::INFO.name, move_to.as_ref().unwrap_or(path), json!({"edits": edits}));
            moved.chain((!hunks.is_empty()).then_some(edit)).collect()
        }
    }
}
