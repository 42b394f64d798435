//! The model's own way into the library.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_knowledge::{Page, budget::render, commands};
use tiller_protocol::{Detail, Effect, Extent, KnowledgeHit, Standing, ToolKind, ToolSpec};
use tiller_tools::{DynTool, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, spec};

use super::{Reader, Stock};

const MOST_HITS: usize = 8;

#[derive(Clone)]
pub struct Knowledge {
    pub reader: Reader,
    pub callables: Arc<Vec<Page>>,
}

#[derive(Deserialize)]
struct Input {
    query: Option<String>,
    load: Option<String>,
    arguments: Option<String>,
}

pub(crate) const KNOWLEDGE: ToolInfo =
    ToolInfo::new("knowledge", Effect::None, ToolKind::Search).aliases(&["skill"]).general();

impl DynTool for Knowledge {
    fn info(&self) -> ToolInfo {
        KNOWLEDGE
    }

    fn spec(&self) -> ToolSpec {
        let text = json!({"type": "string"});
        let description =
            "Search the project's notes and memories with `query`, or `load` a skill by name or a result by path.";
        spec(self.name(), description, json!({"query": text, "load": text, "arguments": text}), &[])
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        async {
            let (input, tool): (Input, _) = (arguments(input)?, self.clone());
            Ok(Prepared::new(|_| async move {
                let answer = tool.reader.clone().visit(move |stock| tool.answer(stock, input)).await;
                answer.map_err(|error| error.message)?
            }))
        }
        .boxed()
    }
}

impl Knowledge {
    fn answer(&self, stock: &mut Stock, Input { query, load, arguments }: Input) -> Result<Output, ToolError> {
        stock.library.refresh();
        if let Some(name) = load.filter(|name| !name.is_empty()) {
            return self.load(stock, name.trim(), &arguments.unwrap_or_default());
        }
        let query = query.ok_or("Give a `query` to search for, or something to `load`.")?;
        let hits = stock.search(&query, |search| search.hits(&query, MOST_HITS, true));
        let line = |KnowledgeHit { path, title, r#type, snippet, status, .. }: &KnowledgeHit| {
            let label =
                if *status == Standing::Stable { String::new() } else { format!(", {status:?}").to_lowercase() };
            format!("{path} ({type}{label}): {title}\n  {snippet}\n")
        };
        let text = if hits.is_empty() {
            "Nothing matches. Try other words.".into()
        } else {
            hits.iter().map(line).collect::<String>()
        };
        Ok(Output::new(text, Detail::Found { count: hits.len() as u32 }))
    }

    fn load(&self, stock: &Stock, name: &str, arguments: &str) -> Result<Output, ToolError> {
        let memory = || self.reader.memories.iter().find(|memory| memory.path() == name).map(Page::of_memory);
        let page = commands::find(&self.callables, name).cloned().or_else(|| stock.library.page(name)).or_else(memory);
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
