//! The model's own way into the library.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::{Value, json};
use tiller_knowledge::{Page, budget::render, commands};
use tiller_protocol::{Detail, Extent, KnowledgeHit, Standing, ToolSpec};
use tiller_tools::{Attempt, Output, Prepared, Scope, Tool, arguments, spec};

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

impl Tool for Knowledge {
    fn name(&self) -> &str {
        "knowledge"
    }

    fn spec(&self) -> ToolSpec {
        let text = json!({"type": "string"});
        let description =
            "Search the project's notes and memories with `query`, or `load` a skill by name or a result by path.";
        spec(self.name(), description, json!({"query": text, "load": text, "arguments": text}), &[])
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn prepare(&self, input: Value, _: Scope) -> BoxFuture<'_, Attempt<Prepared>> {
        async {
            let (input, tool): (Input, _) = (arguments(input)?, self.clone());
            Ok(Prepared::new(None, |_| async move {
                let answer = tool.reader.clone().visit(move |stock| tool.answer(stock, input)).await;
                answer.map_err(|error| error.message)?
            }))
        }
        .boxed()
    }
}

impl Knowledge {
    fn answer(&self, stock: &mut Stock, Input { query, load, arguments }: Input) -> Attempt<Output> {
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

    fn load(&self, stock: &Stock, name: &str, arguments: &str) -> Attempt<Output> {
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
