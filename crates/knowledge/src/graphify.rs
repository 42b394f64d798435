//! A Graphify graph of the code, if the project has one: which files belong with which.

use std::{
    collections::BTreeMap,
    io::{BufReader, Read},
};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use tiller_protocol::{Text, text};

use crate::Location;

pub const PATH: &str = "graphify-out/graph.json";
const LARGEST: u64 = 64 << 20;
const MOST_NEIGHBOURS: usize = 8;

/// For each file, how many edges join it to each other file.
pub struct CodeGraph(FxHashMap<String, BTreeMap<String, usize>>);

/// NetworkX's node-link form.
#[derive(Deserialize)]
struct Written {
    nodes: Vec<Node>,
    #[serde(alias = "edges")]
    links: Vec<Link>,
}

#[derive(Deserialize)]
struct Node {
    id: Value,
    source_file: Option<String>,
}

#[derive(Deserialize)]
struct Link {
    source: Value,
    target: Value,
}

/// The nearest graph: the workspace's own, or one further up in its checkout.
pub fn path(location: &Location) -> Option<String> {
    location.find(&[PATH]).next()
}

impl CodeGraph {
    /// The error says why a graph that is there cannot be used.
    pub fn read(location: &Location) -> Result<Option<Self>, Text> {
        let Some(path) = path(location) else { return Ok(None) };
        match location.locate(&path).metadata() {
            Ok(facts) if facts.len() > LARGEST => return Err(text!("over-megabytes", megabytes = LARGEST >> 20)),
            Ok(facts) if facts.is_file() => {}
            _ => return Ok(None),
        }
        let file = location.open(&path)?.take(LARGEST);
        let Written { nodes, links } =
            serde_json::from_reader(BufReader::new(file)).map_err(|cause| Text::verbatim(cause.to_string()))?;
        let name = |file: &str| {
            let name = crate::links::join("", &location.name(&location.base_of(&path).join(file))?);
            location.reaches(&name).then_some(name)
        };
        let files: FxHashMap<_, _> =
            nodes.iter().filter_map(|node| Some((&node.id, name(node.source_file.as_ref()?)?))).collect();
        let mut graph: FxHashMap<String, BTreeMap<String, usize>> = FxHashMap::default();
        for (a, b) in
            links.iter().filter_map(|link| files.get(&link.source).zip(files.get(&link.target))).filter(|(a, b)| a != b)
        {
            for (from, to) in [(a, b), (b, a)] {
                *graph.entry(from.clone()).or_default().entry(to.clone()).or_default() += 1;
            }
        }
        Ok(Some(Self(graph)))
    }

    /// The most closely joined first.
    pub fn neighbours(&self, file: &str) -> Vec<&str> {
        let mut all: Vec<_> = self.0.get(file).into_iter().flatten().collect();
        all.sort_by_key(|(_, edges)| std::cmp::Reverse(**edges));
        all.into_iter().take(MOST_NEIGHBOURS).map(|(file, _)| file.as_str()).collect()
    }
}
