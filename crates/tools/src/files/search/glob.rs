//! `glob`: finds files by name.

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_protocol::{Effect, ToolKind};

use super::{Candidate, Finder, Found, Results, Scope, search};
use crate::{Prepared, Tool, ToolContext, ToolError, ToolInfo};

pub struct Glob;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    pattern: String,
    /// Where to look
    path: Option<String>,
}

impl Tool for Glob {
    const INFO: ToolInfo = ToolInfo::new("glob", Effect::None, ToolKind::Search).aliases(&["ls"]).general();
    const DESCRIPTION: &str =
        "Find files by name, such as `src/**/*.rs`. A pattern with no slash matches at any depth.";
    type Input = Input;

    async fn prepare(&self, Input { pattern, path }: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let scope = Scope::new(&context.policy, path.as_deref(), Some(&pattern))?;
        search(context, scope, Self, Results::default()).await
    }
}

impl Finder for Glob {
    fn find(&self, file: &Candidate) -> Found {
        let exists = file.entry.path.file_name().is_some_and(|name| file.folder.kind_of(name).is_ok());
        if exists { Found::of_name(file.name()) } else { Found::default() }
    }

    fn reads_files(&self) -> bool {
        false
    }
}
