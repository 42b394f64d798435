//! What a tool is.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tiller_protocol::{Action, Effect, ToolKind, ToolSpec};
use tiller_secrets::cut;

use crate::{Prepared, Strictness, ToolContext, arguments, schema::input_schema, wrong_call};

/// How much of a call's input the audit shows.
const SUMMARY_BYTES: usize = 200;

/// Why a call failed, in words for the model, which can correct the call. The turn goes on.
pub type ToolError = String;

pub type Toolbox = Vec<Arc<dyn DynTool>>;

/// A tool whose input is a Rust type.
///
/// To add one, implement this in a file of its own, as `files/read.rs` does, and give it a line in the
/// [`Registry`](crate::Registry): `add` if it needs nothing from a turn, or else `declare`, and have a `ToolProvider`
/// make it for each turn.
pub trait Tool: Send + Sync {
    const INFO: ToolInfo;
    /// For the model. Every request carries it, so keep it short.
    const DESCRIPTION: &str;

    /// The schema that the model is given comes from this type, and a field's doc comment is its description.
    ///
    /// Use a struct, with an enum of plain names where there are several actions: some providers refuse a union. A
    /// field that is an `Option` or has a default is optional. `#[schemars(with = "String")]` advertises a narrower type
    /// than the field takes, which is then given a JSON object as it is.
    type Input: JsonSchema + DeserializeOwned + Send;

    /// Adds to the description or the schema what is known only at run time, such as the agents to choose from.
    fn refine(&self, _spec: &mut ToolSpec) {}

    /// Checks the input and says what the call would do. It changes nothing: the returned work does, once it may.
    ///
    /// A call that touches a file, a command or a host must name that [`Action`], also if it only reads.
    fn prepare(
        &self,
        input: Self::Input,
        context: ToolContext,
    ) -> impl Future<Output = Result<Prepared, ToolError>> + Send;
}

/// The object-safe form of [`Tool`], which every `Tool` has. Implement it directly only where the name or the schema is
/// not known until run time, as for an MCP server's tools.
pub trait DynTool: Send + Sync {
    fn info(&self) -> ToolInfo;

    /// One of a family has a name of its own.
    fn name(&self) -> &str {
        self.info().name
    }

    fn spec(&self) -> ToolSpec;

    /// How far a call must keep to its `spec` to reach `prepare`.
    fn strictness(&self) -> Strictness {
        Strictness::Full
    }

    fn prepare(&self, input: Value, context: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>>;
}

impl<T: Tool> DynTool for T {
    fn info(&self) -> ToolInfo {
        T::INFO
    }

    fn spec(&self) -> ToolSpec {
        let mut spec = ToolSpec {
            name: T::INFO.name.into(),
            description: T::DESCRIPTION.into(),
            parameters: input_schema::<T::Input>(),
        };
        self.refine(&mut spec);
        spec
    }

    fn prepare(&self, input: Value, context: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        async move {
            let input = arguments::read(input).map_err(|fault| wrong_call(&fault, &self.spec().parameters))?;
            Tool::prepare(self, input, context).await
        }
        .boxed()
    }
}

/// What the rest of Tiller knows of a tool, also where no turn has it.
#[derive(Clone, Copy, Debug)]
pub struct ToolInfo {
    /// A name that ends in `*` stands for a family, such as `mcp__*`.
    pub name: &'static str,
    /// What its calls change. The gate knows better for a call that names its [`Action`].
    pub effect: Effect,
    pub kind: ToolKind,
    /// What other products' agent files call it, in lower case.
    pub aliases: &'static [&'static str],
    pub concurrency: Concurrency,
    /// Any job may need it, and it touches nothing of another session's. The chat API's default agent has such tools,
    /// and a model that drafts an agent is told of them.
    pub is_general: bool,
    /// It only leads to other tools and holds those to the session's rights itself, or shows only what the session has
    /// seen. So no list of tools need name it.
    pub checks_rights_itself: bool,
    /// Few turns use it, so a request does not offer it. `tool_search` names it, with these few words on its purpose.
    pub on_demand: Option<&'static str>,
}

/// Which of the calls next to it in one reply a call runs beside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concurrency {
    Alone,
    /// Those of any tool that has this too.
    WithReads,
    WithSameTool,
}

impl ToolInfo {
    pub const fn new(name: &'static str, effect: Effect, kind: ToolKind) -> Self {
        let concurrency = if matches!(effect, Effect::None) { Concurrency::WithReads } else { Concurrency::Alone };
        Self {
            name,
            effect,
            kind,
            aliases: &[],
            concurrency,
            is_general: false,
            checks_rights_itself: false,
            on_demand: None,
        }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn concurrency(self, concurrency: Concurrency) -> Self {
        Self { concurrency, ..self }
    }

    pub const fn general(self) -> Self {
        Self { is_general: true, ..self }
    }

    pub const fn checking_rights_itself(self) -> Self {
        Self { checks_rights_itself: true, ..self }
    }

    pub const fn on_demand(self, purpose: &'static str) -> Self {
        Self { on_demand: Some(purpose), ..self }
    }

    /// Whether a call by this name is to this tool, or to one of its family.
    pub fn covers(&self, name: &str) -> bool {
        self.name.strip_suffix('*').map_or(self.name == name, |prefix| name.starts_with(prefix))
    }

    /// What a call that names no action of its own would do, going by the tool's effect.
    ///
    /// Having no effect says nothing of what a tool reads, so such a tool's call is refused rather than let past the gate.
    pub fn declared_action(&self, input: &Value) -> Result<Action, ToolError> {
        match self.effect {
            Effect::None => Err(format!(
                "`{}` does not say what it reads. Its `prepare` must use `Prepared::action` or `Prepared::ungated`.",
                self.name
            )),
            Effect::Records => Ok(Action::Record { summary: cut::head(&input.to_string(), SUMMARY_BYTES).into() }),
            Effect::Workspace | Effect::Outside | Effect::Nested => Ok(Action::Call {
                tool: self.name.into(),
                request: input.to_string(),
                only_reads: false,
                setting: None,
            }),
        }
    }

    pub fn runs_beside(&self, other: &Self) -> bool {
        match self.concurrency {
            Concurrency::Alone => false,
            Concurrency::WithReads => other.concurrency == Concurrency::WithReads,
            Concurrency::WithSameTool => self.name == other.name,
        }
    }
}
