//! Reads an [`Agent`] from the files that people write.

mod dcp;
mod markdown;
mod tools;
mod write;

pub use dcp::Policy;
use tiller_protocol::{Agent, Error, Result, Text, text};
use tiller_tools::Registry;
pub use write::write;

pub const LONGEST_FILE: usize = 256 << 10;

const BUILT_IN: &[&str] = &[
    include_str!("../../../agents/planner.md"),
    include_str!("../../../agents/implementer.md"),
    include_str!("../../../agents/researcher.md"),
    include_str!("../../../agents/reviewer.md"),
    include_str!("../../../agents/documenter.md"),
];

const BOT_TEMPLATES: &[&str] = &[
    include_str!("../../../templates/commit-reviewer.md"),
    include_str!("../../../templates/test-watcher.md"),
    include_str!("../../../templates/docs-keeper.md"),
];

#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub agent: Agent,
    /// The tools without which it refuses to start.
    pub required: Vec<String>,
    /// The keys of its file that are another product's, and have no effect here.
    pub unused: Vec<String>,
}

impl Definition {
    pub fn warning(&self) -> Option<Text> {
        let name = &self.agent.name;
        let keys = self.unused.join(", ");
        (!keys.is_empty()).then(|| text!("agent-keys-without-effect", name, keys))
    }
}

impl From<Agent> for Definition {
    fn from(agent: Agent) -> Self {
        Self { agent, ..Self::default() }
    }
}

/// `name` is the file's, for errors, and its stem names an agent that does not name itself.
pub fn parse(name: &str, text: &str, registry: &Registry) -> Result<Definition> {
    let is_too_long = text.len() > LONGEST_FILE;
    let text = tiller_knowledge::frontmatter::normalize(text);
    let stem = std::path::Path::new(name).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    let parsed = match () {
        () if is_too_long => Err(text!("over-kilobytes", kilobytes = LONGEST_FILE >> 10)),
        () if dcp::is_dcp_file(name, &text) => dcp::parse(&text, registry),
        () => markdown::parse(stem, &text, registry),
    };
    parsed.map_err(|why| Error::bad_input(text!("invalid-agent", name, why)))
}

pub fn built_in() -> impl Iterator<Item = Agent> {
    shipped(BUILT_IN)
}

pub fn bot_templates() -> impl Iterator<Item = Agent> {
    shipped(BOT_TEMPLATES)
}

/// Tiller's own files use its own names for tools, so they need no aliases.
fn shipped(files: &[&str]) -> impl Iterator<Item = Agent> {
    files
        .iter()
        .filter_map(|text| markdown::parse("", text, &Registry::default()).ok())
        .map(|definition| definition.agent)
}

/// A revision is named by its hash.
pub fn revision(agent: &Agent) -> String {
    blake3::hash(&serde_json::to_vec(agent).unwrap_or_default()).to_hex()[..16].into()
}

pub fn is_name(name: &str) -> bool {
    (1..=128).contains(&name.chars().count())
        && name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
}
