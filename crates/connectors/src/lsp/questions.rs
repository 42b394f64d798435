//! What a model may ask a language server, and the answers as text.

use std::path::Path;

use async_lsp::lsp_types::{
    SymbolKind, Url,
    request::{DocumentSymbolRequest, GotoDefinition, HoverRequest, References, WorkspaceSymbolRequest},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{REQUEST_TIMEOUT, Server, read, uri};
use crate::shorten;

const MOST_ANSWERS: usize = 200;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    Definition,
    References,
    Hover,
    /// The symbols of the file or, with a name, those of the whole project that match it.
    Symbols,
    Diagnostics,
}

/// A model knows names and lines, and miscounts columns.
pub struct Spot<'a> {
    pub path: &'a Path,
    pub symbol: Option<&'a str>,
    /// The line, counted from 1.
    pub line: Option<usize>,
}

impl Server {
    /// A line is quoted only from a file that `may_read`.
    pub async fn ask(
        &mut self,
        question: Question,
        spot: Spot<'_>,
        may_read: impl Fn(&Path) -> bool,
    ) -> Result<String, String> {
        self.catch_up();
        self.watch(spot.path, read(spot.path)?).await?;
        tokio::time::timeout(REQUEST_TIMEOUT, self.reported.clone().wait_for(|reported| reported.busy.is_empty()))
            .await
            .ok();
        let document = json!({"uri": uri(spot.path)?});
        let at = || {
            let context = json!({"includeDeclaration": true});
            Ok::<_, String>(json!({"textDocument": document, "position": spot.position()?, "context": context}))
        };
        let mut lines = match (question, spot.symbol) {
            (Question::Definition, _) => self.places(&self.request::<GotoDefinition>(at()?).await?, may_read),
            (Question::References, _) => self.places(&self.request::<References>(at()?).await?, may_read),
            (Question::Hover, _) => {
                let hover = self.request::<HoverRequest>(at()?).await?;
                each(&hover["contents"])
                    .iter()
                    .filter_map(|content| content.get("value").unwrap_or(content).as_str().map(Into::into))
                    .collect()
            }
            (Question::Symbols, Some(name)) => {
                self.symbols(&self.request::<WorkspaceSymbolRequest>(json!({"query": name})).await?, spot.path)
            }
            (Question::Symbols, None) => self
                .symbols(&self.request::<DocumentSymbolRequest>(json!({"textDocument": document})).await?, spot.path),
            (Question::Diagnostics, _) => {
                self.settle(spot.path).await;
                self.take_news_of(spot.path);
                self.problems(spot.path).iter().flatten().map(|problem| self.describe(spot.path, problem)).collect()
            }
        };
        if lines.len() > MOST_ANSWERS {
            let more = format!("[{} more]", lines.len() - MOST_ANSWERS);
            lines.splice(MOST_ANSWERS.., [more]);
        }
        Ok(if lines.is_empty() { "None found.".into() } else { lines.join("\n") })
    }

    fn places(&self, answer: &Value, may_read: impl Fn(&Path) -> bool) -> Vec<String> {
        let place = |place: &Value| {
            let path = file(place.get("uri").unwrap_or(&place["targetUri"]))?;
            let line = place.get("range").unwrap_or(&place["targetSelectionRange"])["start"]["line"].as_u64()? as usize;
            let real = tiller_io::canonicalize(&path).ok().filter(|real| may_read(&path) && may_read(real));
            let text = real.and_then(|real| read(&real).ok()).unwrap_or_default();
            let quote = shorten(text.lines().nth(line).unwrap_or_default().trim(), 200);
            Some(format!("{}:{}: {quote}", self.shown(&path), line + 1))
        };
        each(answer).iter().take(10 * MOST_ANSWERS).filter_map(place).collect()
    }

    fn symbols(&self, answer: &Value, asked: &Path) -> Vec<String> {
        let symbol = |symbol: &Value| {
            let place = symbol.get("location").unwrap_or(symbol);
            let path = self.shown(file(&place["uri"]).as_deref().unwrap_or(asked));
            let line = place["range"]["start"]["line"].as_u64().unwrap_or(0) + 1;
            let kind = SymbolKind::deserialize(&symbol["kind"]).map(|kind| format!("{kind:?}").to_lowercase());
            let own =
                format!("{path}:{line}: {} {}", kind.unwrap_or_default(), symbol["name"].as_str().unwrap_or_default());
            std::iter::once(own).chain(self.symbols(&symbol["children"], asked))
        };
        each(answer).iter().flat_map(symbol).collect()
    }
}

impl Spot<'_> {
    fn position(&self) -> Result<Value, String> {
        let symbol = self.symbol.filter(|name| !name.is_empty()).ok_or("it needs a `symbol`, as the file spells it")?;
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let find = |(number, line): (usize, &str)| {
            let is_whole =
                |at: &usize| !line[..*at].ends_with(is_word) && !line[at + symbol.len()..].starts_with(is_word);
            let start = line.match_indices(symbol).map(|(at, _)| at).find(is_whole)?;
            // Of `module.name`, the name.
            let start = start + symbol.rfind(['.', ':']).map_or(0, |at| at + 1);
            Some(json!({"line": number, "character": line[..start].encode_utf16().count()}))
        };
        let text = read(self.path)?;
        let mut lines = text.lines().enumerate().filter(|(number, _)| self.line.is_none_or(|line| line == number + 1));
        lines.find_map(find).ok_or_else(|| match self.line {
            Some(line) => format!("`{symbol}` is not on line {line}"),
            None => format!("`{symbol}` is not in the file"),
        })
    }
}

/// Answers come as nothing, as one, or as a list.
fn each(answer: &Value) -> &[Value] {
    match answer {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn file(uri: &Value) -> Option<std::path::PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok()
}
