//! The bundle's format. Serde refuses an unknown field and a repeated one.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

macro_rules! records {
    ($($item:item)*) => { $(#[derive(Deserialize)] #[serde(deny_unknown_fields)] $item)* };
}

macro_rules! words {
    ($($item:item)*) => { $(#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)] #[serde(rename_all = "snake_case")] $item)* };
}

records! {
    pub struct Bundle {
        pub schema_version: String,
        pub bundle_id: String,
        pub created_on: Date,
        pub objective: String,
        pub materials: Vec<Material>,
        pub changes: Vec<Change>,
    }

    pub struct Material {
        pub id: String,
        pub kind: Kind,
        pub source_url: String,
        pub catalog_source_id: Option<u32>,
        pub version: String,
        pub reviewed_on: Option<Date>,
        pub review_after: Option<Date>,
        pub review_status: Review,
        pub read_depth: Depth,
        pub attribution: String,
        pub license: String,
        pub allowed_uses: Vec<Use>,
        pub scope: Vec<String>,
        pub summary: String,
        pub limitations: Vec<String>,
        pub depends_on: Vec<String>,
        pub artifact: Option<Artifact>,
        pub dataset: Option<Dataset>,
    }

    pub struct Artifact {
        pub path: String,
        pub sha256: String,
    }

    pub struct Dataset {
        pub split: Split,
        pub record_count: Option<usize>,
        pub label_origin: Labels,
        pub overlap_checked: bool,
    }

    pub struct Change {
        pub id: String,
        pub target: Target,
        pub material_ids: Vec<String>,
        pub claim_ids: Vec<String>,
        pub evaluation_ids: Vec<String>,
        pub hypothesis: String,
        pub falsifier: String,
        pub model: Option<Model>,
    }

    pub struct Model {
        pub slot: String,
        pub model_id: String,
        pub provider: String,
        pub adapter: String,
        pub supported_efforts: Vec<String>,
        pub selected_effort: String,
        pub capabilities: Vec<String>,
        pub host_verified: bool,
        pub host_evidence_id: Option<String>,
    }
}

words! {
    pub enum Kind { Paper, ModelCard, Dataset, ToolDoc, Example, Evaluation, HostObservation }
    pub enum Review { Candidate, Reviewed, Deprecated, Retracted }
    pub enum Depth { Metadata, RelevantSections, FullText }
    pub enum Use { Research, Evaluation, Training, Distribution }
    pub enum Split { Train, Calibration, Holdout, Partitioned, Mixed, Unknown }
    pub enum Labels { Human, Model, Mixed, Unknown }
    pub enum Target { Research, ModelBinding, Routing, Memory, Skill, Evaluation }
}

/// A data set's artifact.
#[derive(Deserialize)]
pub struct Manifest {
    pub examples: Vec<Example>,
}

#[derive(Deserialize)]
pub struct Example {
    pub example_id: String,
    pub split: Split,
    pub content_sha256: String,
    pub group_id: String,
}
