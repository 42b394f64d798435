//! The part of the format that Tiller writes. Readers refuse a field that they do not know, outside `extra`.

use serde::Serialize;
use serde_json::{Map, Value};
use tiller_protocol::{CallId, Effort, Reply, SessionId, Time};

/// The first version with subagents inside the file.
const VERSION: &str = "ATIF-v1.7";

#[derive(Serialize)]
pub(super) struct Trajectory {
    schema_version: &'static str,
    session_id: SessionId,
    pub trajectory_id: String,
    agent: Agent,
    steps: Vec<Step>,
    final_metrics: FinalMetrics,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subagent_trajectories: Vec<Trajectory>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

#[derive(Serialize)]
pub(super) struct Agent {
    name: &'static str,
    version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_name: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_definitions: Vec<Value>,
}

#[derive(Serialize)]
pub(super) struct Step {
    step_id: usize,
    timestamp: Time,
    source: Source,
    message: Content,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<Effort>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning_content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Observation::is_empty")]
    pub observation: Observation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Metrics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llm_call_count: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_copied_context: bool,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

/// Only an agent's step may have a model, reasoning, calls or metrics.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    System,
    User,
    Agent,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Content {
    Text(String),
    Parts(Vec<ContentPart>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ContentPart {
    Text { text: String },
    Image { source: ImageSource },
}

#[derive(Serialize)]
pub(super) struct ImageSource {
    pub media_type: String,
    /// From the folder that the trajectory lies in.
    pub path: String,
}

#[derive(Serialize)]
pub(super) struct ToolCall {
    pub tool_call_id: CallId,
    pub function_name: String,
    pub arguments: Map<String, Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

#[derive(Default, Serialize)]
pub(super) struct Observation {
    pub results: Vec<ObservationResult>,
}

#[derive(Default, Serialize)]
pub(super) struct ObservationResult {
    /// One of the same step's calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_call_id: Option<CallId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Content>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subagent_trajectory_ref: Vec<TrajectoryRef>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

#[derive(Serialize)]
pub(super) struct TrajectoryRef {
    pub trajectory_id: String,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Metrics {
    /// Cached ones too.
    prompt_tokens: u64,
    completion_tokens: u64,
    cached_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
    extra: CacheWrites,
}

#[derive(Clone, Copy, Serialize)]
struct CacheWrites {
    cache_creation_input_tokens: u64,
}

/// Sums over a trajectory and all that it holds. A sum that is not known is left out, and never given as zero.
#[derive(Default, Serialize)]
struct FinalMetrics {
    #[serde(skip_serializing_if = "Option::is_none")]
    total_prompt_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_completion_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_cached_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_cost_usd: Option<f64>,
    total_steps: usize,
    extra: Unmeasured,
}

#[derive(Default, Serialize)]
struct Unmeasured {
    /// The requests whose usage the provider did not report, which the sums leave out.
    unmeasured_requests: usize,
}

impl Trajectory {
    pub fn new(
        session_id: SessionId,
        trajectory_id: String,
        mut steps: Vec<Step>,
        tool_definitions: Vec<Value>,
        subagent_trajectories: Vec<Self>,
    ) -> Self {
        for (step, id) in steps.iter_mut().zip(1..) {
            step.step_id = id;
        }
        let model_name = steps.iter().find_map(|step| step.model_name.clone());
        let mut trajectory = Self {
            schema_version: VERSION,
            session_id,
            trajectory_id,
            agent: Agent { name: "tiller", version: env!("CARGO_PKG_VERSION"), model_name, tool_definitions },
            steps,
            final_metrics: FinalMetrics::default(),
            subagent_trajectories,
            extra: Map::new(),
        };
        trajectory.final_metrics = trajectory.sum();
        trajectory
    }

    fn sum(&self) -> FinalMetrics {
        let requests = self.requests();
        let measured = Vec::from_iter(requests.iter().flatten());
        let total =
            |count: fn(&Metrics) -> u64| measured.iter().map(|metrics| count(metrics)).reduce(u64::saturating_add);
        let cost: Option<f64> = measured.iter().map(|metrics| metrics.cost_usd).sum();
        FinalMetrics {
            total_prompt_tokens: total(|metrics| metrics.prompt_tokens),
            total_completion_tokens: total(|metrics| metrics.completion_tokens),
            total_cached_tokens: total(|metrics| metrics.cached_tokens),
            total_cost_usd: cost.filter(|_| !measured.is_empty()),
            total_steps: self.steps.len(),
            extra: Unmeasured { unmeasured_requests: requests.len() - measured.len() },
        }
    }

    /// The metrics of each call of a model, the subagents' too.
    fn requests(&self) -> Vec<Option<Metrics>> {
        let own = self.steps.iter().filter(|step| step.model_name.is_some()).map(|step| step.metrics);
        own.chain(self.subagent_trajectories.iter().flat_map(Self::requests)).collect()
    }
}

impl Step {
    /// [`Trajectory::new`] gives it its number.
    pub fn new(timestamp: Time, source: Source, message: impl Into<Content>) -> Self {
        Self {
            step_id: 0,
            timestamp,
            source,
            message: message.into(),
            model_name: None,
            reasoning_effort: None,
            reasoning_content: String::new(),
            tool_calls: Vec::new(),
            observation: Observation::default(),
            metrics: None,
            llm_call_count: None,
            is_copied_context: false,
            extra: Map::new(),
        }
    }

    pub fn with_extra(mut self, name: &str, value: impl Serialize) -> Self {
        self.extra.insert(name.into(), serde_json::json!(value));
        self
    }

    pub fn with_result(mut self, result: ObservationResult) -> Self {
        self.observation.results.push(result);
        self
    }
}

impl Observation {
    fn is_empty(&self) -> bool {
        self.results.is_empty()
    }
}

impl Metrics {
    pub fn of(reply: &Reply) -> Option<Self> {
        let usage = reply.usage?;
        Some(Self {
            prompt_tokens: usage.input_tokens,
            completion_tokens: usage.output_tokens,
            cached_tokens: usage.cache_read_tokens,
            cost_usd: reply.cost_usd,
            extra: CacheWrites { cache_creation_input_tokens: usage.cache_write_tokens },
        })
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

/// Parts that are all text become one text, which is what most readers expect.
impl FromIterator<ContentPart> for Content {
    fn from_iter<Parts: IntoIterator<Item = ContentPart>>(parts: Parts) -> Self {
        let parts = Vec::from_iter(parts);
        let texts = parts.iter().map(|part| match part {
            ContentPart::Text { text } => Some(text.as_str()),
            ContentPart::Image { .. } => None,
        });
        match texts.collect::<Option<Vec<_>>>() {
            Some(texts) => Self::Text(texts.join("\n\n")),
            None => Self::Parts(parts),
        }
    }
}
