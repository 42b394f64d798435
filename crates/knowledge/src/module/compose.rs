//! `$ARGUMENTS` and `@call`. Calls are read from the module's own prompt alone, before any text is put into it.

use serde_json::{Value, json};
use tiller_protocol::text;

use super::{
    Module, Modules,
    envelope::{Code, Fault},
    schema,
};
use crate::arguments;

const MARK: &str = "@call:";
const DEEPEST: usize = 5;

#[derive(Clone, PartialEq)]
pub struct Call {
    pub module: String,
    pub input: Value,
}

enum Piece<'a> {
    Text(&'a str),
    Call { module: &'a str, arguments: Option<&'a str> },
}

/// Fails on a missing module, a broken schema, a cycle or too long a chain, before any model is called.
pub fn check_calls<'a>(modules: &'a Modules, module: &'a Module, callers: &mut Vec<&'a str>) -> Result<(), Fault> {
    let chain = || format!("{} → {}", callers.join(" → "), module.name);
    if callers.contains(&module.name.as_str()) {
        return Err(Fault::new(Code::CircularCall, text!("module-cycle", chain = chain())));
    } else if callers.len() > DEEPEST {
        return Err(Fault::new(Code::TooDeep, text!("module-calls-too-deep", deepest = DEEPEST, chain = chain())));
    } else if let Some(flaw) = [&module.input, &module.data, &module.meta].into_iter().find_map(schema::flaw) {
        return Err(Fault::new(
            Code::InternalError,
            text!("module-schema-broken", folder = module.folder.display(), flaw),
        ));
    }
    callers.push(&module.name);
    let mut called: Vec<_> = module.calls(&Value::Null).into_iter().map(|call| call.module).collect();
    called.sort();
    called.dedup();
    called.iter().try_for_each(|name| check_calls(modules, modules.get(name)?, callers))?;
    callers.pop();
    Ok(())
}

impl Module {
    /// Whether its children neither see nor add to the results that other modules of a run share.
    pub fn forks(&self) -> bool {
        self.fields().word("context") == "fork"
    }

    /// The module's `@call`s, in the prompt's order.
    pub fn calls(&self, input: &Value) -> Vec<Call> {
        let is_free_text =
            input.as_object().is_some_and(|object| object.len() == 1 && object.contains_key("$ARGUMENTS"));
        let call = |piece| {
            let Piece::Call { module, arguments } = piece else { return None };
            let text = arguments.or(is_free_text.then_some("$ARGUMENTS")).map(|template| expand(template, input));
            let input = text.map_or_else(|| input.clone(), |text| json!({"$ARGUMENTS": text, "query": text}));
            Some(Call { module: module.into(), input })
        };
        self.pieces().into_iter().filter_map(call).collect()
    }

    /// What the model is asked, with one result for each of the calls.
    pub fn task(&self, input: &Value, results: &[Value]) -> String {
        let mut results = results.iter();
        let text = |piece| match piece {
            Piece::Text(text) => expand(text, input),
            Piece::Call { .. } => results.next().map(Value::to_string).unwrap_or_default(),
        };
        let prompt: String = self.pieces().into_iter().map(text).collect();
        format!("{}\n\n## Input\n{input}", prompt.trim())
    }

    fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        let mut rest = self.prompt.as_str();
        while let Some((before, after)) = rest.split_once(MARK) {
            let end = after
                .find(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter))
                .unwrap_or(after.len());
            let (module, after) = after.split_at(end);
            let arguments = after.strip_prefix('(').and_then(|inside| inside.split_once(')')).filter(|_| end > 0);
            rest = arguments.map_or(after, |(_, after)| after);
            let arguments = arguments.map(|(arguments, _)| arguments).filter(|text| !text.trim().is_empty());
            pieces.extend([
                Piece::Text(before),
                if end > 0 { Piece::Call { module, arguments } } else { Piece::Text(MARK) },
            ]);
        }
        pieces.push(Piece::Text(rest));
        pieces
    }
}

fn expand(template: &str, input: &Value) -> String {
    let text = ["$ARGUMENTS", "query", "code"].iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    arguments::expand(template, text, &text.split_whitespace().map(String::from).collect::<Vec<_>>(), 0)
}
