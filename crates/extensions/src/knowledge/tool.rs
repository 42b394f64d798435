//! `knowledge`: the model's own way into the library.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_knowledge::{Page, budget::render, commands};
use tiller_protocol::{Detail, Effect, Extent, KnowledgeHit, Standing, ToolKind};
use tiller_tools::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo};

use super::{Reader, reader::OpenLibrary};

const MOST_HITS: usize = 8;

#[derive(Clone)]
pub struct KnowledgeTool {
    pub reader: Reader,
    pub callables: Arc<Vec<Page>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    query: Option<String>,
    load: Option<String>,
    arguments: Option<String>,
}

impl Tool for KnowledgeTool {
    const INFO: ToolInfo = ToolInfo::new("knowledge", Effect::None, ToolKind::Search).aliases(&["skill"]).general();
    const DESCRIPTION: &str =
        "Search the project's notes and memories with `query`, or `load` a skill by name or a result by path.";
    type Input = Input;

    async fn prepare(&self, input: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        let tool = self.clone();
        let reader = self.reader.clone();
        Ok(Prepared::ungated(async move |_| {
            reader.with_open(move |open| tool.answer(open, input)).await.map_err(|error| error.message)?
        }))
    }
}

impl KnowledgeTool {
    fn answer(&self, open: &mut OpenLibrary, Input { query, load, arguments }: Input) -> Result<Output, ToolError> {
        open.library.refresh();
        if let Some(name) = load.filter(|name| !name.is_empty()) {
            return self.load(open, name.trim(), &arguments.unwrap_or_default());
        }
        let query = query.ok_or("Give a `query` to search for, or something to `load`.")?;
        let hits = open.search(&query, |search| search.hits(&query, MOST_HITS, true));
        let text: String = if hits.is_empty() {
            "Nothing matches. Try other words.".into()
        } else {
            hits.iter().map(list_hit).collect()
        };
        Ok(Output::new(text, Detail::Found { count: hits.len() as u32 }))
    }

    fn load(&self, open: &OpenLibrary, name: &str, arguments: &str) -> Result<Output, ToolError> {
        let skill = commands::find(&self.callables, name).cloned();
        let page = skill.or_else(|| open.library.page(name)).or_else(|| self.reader.memory_page(name));
        let page = page.ok_or_else(|| format!("There is no skill or note `{name}`. Search with `query`."))?;
        match &page.entry.invocation {
            None => Ok(Output::new(render(&page, "Reference", Extent::Full), None)),
            Some(skill) if skill.by_model => {
                let pages = commands::load(&self.callables, &page, arguments);
                let text: String = pages.iter().map(|page| render(page, "Skill", Extent::Full)).collect();
                Ok(Output::new(text, Detail::Skill { path: page.entry.path }))
            }
            Some(skill) => Err(format!("Only the person can run /{}.", skill.name)),
        }
    }
}

fn list_hit(KnowledgeHit { path, title, r#type, snippet, status, .. }: &KnowledgeHit) -> String {
    let label = if *status == Standing::Stable { String::new() } else { format!(", {status:?}").to_lowercase() };
    format!("{path} ({type}{label}): {title}\n  {snippet}\n")
}
