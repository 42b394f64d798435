//! Material bundles: proposed changes with the evidence for them. Nothing is fetched or applied.

mod bundle;
mod check;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use jiff::civil::Date;
use serde::Serialize;
use tiller_protocol::{Error, Result, text};

use self::bundle::{Bundle, Change, Depth, Kind, Labels, Material, Review, Split, Target, Use};

#[derive(Serialize)]
pub struct Plan {
    pub bundle_id: String,
    pub as_of: Date,
    pub changes: Vec<Planned>,
}

#[derive(Serialize)]
pub struct Planned {
    pub change_id: String,
    target: Target,
    /// The change's materials, with all that they depend on.
    pub material_ids: BTreeSet<String>,
    pub status: &'static str,
    pub gaps: BTreeSet<String>,
    pub evaluation_ids: Vec<String>,
    pub candidate_files: Vec<String>,
    /// The SHA-256 of each candidate file, to tell later whether it has changed.
    pub baseline_hashes: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct Impact {
    pub changed_materials: BTreeSet<String>,
    pub affected_materials: BTreeSet<String>,
    pub affected_changes: BTreeSet<String>,
}

/// `settings` is Tiller's `config.toml`, and `library` the workspace's knowledge: what a change would touch.
pub fn plan(file: &Path, as_of: Date, settings: &Path, library: &crate::Library) -> Result<Plan> {
    let bundle = check::read(file, as_of, true)?;
    let planned = |change: &Change| {
        let material_ids = bundle.closure(&change.material_ids);
        let materials: Vec<_> =
            bundle.materials.iter().filter(|material| material_ids.contains(&material.id)).collect();
        let of_material = |material: &&Material| {
            material_gaps(material, as_of).into_iter().map(|gap| format!("{}:{gap}", material.id)).collect::<Vec<_>>()
        };
        let gaps: BTreeSet<_> =
            materials.iter().flat_map(of_material).chain(change_gaps(change, &materials).map(String::from)).collect();
        let candidate_files = candidates(change.target, settings, library);
        let hash = |path: &String| Some((path.clone(), check::sha256(&library.location.read_bytes(path).ok()?)));
        Planned {
            change_id: change.id.clone(),
            target: change.target,
            status: match change.target {
                _ if !gaps.is_empty() => "needs_evidence",
                Target::Research => "ready_for_research_review",
                _ => "eligible_for_experiment",
            },
            evaluation_ids: change.evaluation_ids.clone(),
            baseline_hashes: candidate_files.iter().filter_map(hash).collect(),
            material_ids,
            gaps,
            candidate_files,
        }
    };
    Ok(Plan { bundle_id: bundle.bundle_id.clone(), as_of, changes: bundle.changes.iter().map(planned).collect() })
}

/// Artifacts are not checked: that one has changed is the usual reason to ask.
pub fn impact(file: &Path, as_of: Date, changed: &[String]) -> Result<Impact> {
    let bundle = check::read(file, as_of, false)?;
    if let Some(id) = changed.iter().find(|id| bundle.material(id).is_none()) {
        let known: Vec<_> = bundle.materials.iter().map(|material| material.id.as_str()).collect();
        return Err(Error::bad_input(text!("no-such-material", id, known = known.join(", "))));
    }
    let is_affected = |ids: &[String]| bundle.closure(ids).iter().any(|id| changed.contains(id));
    let materials =
        bundle.materials.iter().map(|material| &material.id).filter(|id| is_affected(std::slice::from_ref(id)));
    Ok(Impact {
        changed_materials: changed.iter().cloned().collect(),
        affected_materials: materials.cloned().collect(),
        affected_changes: bundle
            .changes
            .iter()
            .filter(|proposal| is_affected(&proposal.material_ids))
            .map(|proposal| proposal.id.clone())
            .collect(),
    })
}

fn candidates(target: Target, settings: &Path, library: &crate::Library) -> Vec<String> {
    let folder = match target {
        Target::ModelBinding | Target::Routing | Target::Memory => return vec![settings.display().to_string()],
        Target::Skill => ".agents/skills/",
        Target::Research => ".agents/research/",
        Target::Evaluation => ".agents/evaluations/",
    };
    library.paths().into_iter().filter(|path| path.starts_with(folder)).map(String::from).collect()
}

fn material_gaps(material: &Material, as_of: Date) -> Vec<&'static str> {
    let Material { review_status, review_after, allowed_uses, artifact, kind, .. } = material;
    let mut gaps = vec![
        (*review_status == Review::Candidate, "candidate"),
        (*review_status == Review::Deprecated, "deprecated"),
        (*review_status == Review::Retracted, "retracted"),
        (material.read_depth == Depth::Metadata, "needs_content_review"),
        (material.version == "unknown", "version_unknown"),
        (review_after.is_none(), "review_schedule_missing"),
        (review_after.is_some_and(|day| day <= as_of), "review_expired"),
        (!allowed_uses.contains(&Use::Research), "research_use_unresolved"),
        (
            artifact.is_none() && matches!(kind, Kind::Example | Kind::Evaluation | Kind::HostObservation),
            "snapshot_required",
        ),
    ];
    gaps.extend(material.dataset.iter().flat_map(|dataset| {
        [
            (material.license == "unknown", "dataset_rights_unknown"),
            (!allowed_uses.contains(&Use::Evaluation), "evaluation_use_unresolved"),
            (matches!(dataset.split, Split::Mixed | Split::Unknown), "dataset_split_unresolved"),
            (dataset.label_origin != Labels::Human, "independent_labels_required"),
            (!dataset.overlap_checked, "contamination_review_required"),
            (dataset.record_count.is_none(), "dataset_size_unknown"),
            (artifact.is_none(), "dataset_manifest_required"),
        ]
    }));
    gaps.into_iter().filter_map(|(is_open, gap)| is_open.then_some(gap)).collect()
}

fn change_gaps(change: &Change, materials: &[&Material]) -> impl Iterator<Item = &'static str> + use<> {
    let mut gaps = vec![(
        change.target != Target::Research && change.evaluation_ids.is_empty(),
        "change:paired_evaluation_plan_missing",
    )];
    gaps.extend(change.model.iter().flat_map(|model| {
        let efforts: &[_] =
            if model.slot == "economy" { &["xhigh", "max"] } else { &["medium", "high", "xhigh", "max"] };
        [
            (materials.iter().all(|material| material.kind != Kind::ModelCard), "model:model_card_required"),
            (!["economy", "reasoner", "strong", "frontier"].contains(&model.slot.as_str()), "model:unknown_role_slot"),
            (!efforts.contains(&model.selected_effort.as_str()), "model:effort_policy_mismatch"),
            (!model.supported_efforts.contains(&model.selected_effort), "model:effort_unsupported"),
            (!model.capabilities.iter().any(|capability| capability == "tools"), "model:missing_capabilities:tools"),
            (!model.host_verified || model.host_evidence_id.is_none(), "model:host_verification_required"),
        ]
    }));
    gaps.into_iter().filter_map(|(is_open, gap)| is_open.then_some(gap))
}

impl Bundle {
    fn material(&self, id: &str) -> Option<&Material> {
        self.materials.iter().find(|material| material.id == id)
    }

    /// These materials, and all that they depend on.
    fn closure(&self, ids: &[String]) -> BTreeSet<String> {
        let mut all = BTreeSet::new();
        let mut open = Vec::from_iter(ids);
        while let Some(id) = open.pop() {
            if all.insert(id.clone()) {
                open.extend(self.material(id).into_iter().flat_map(|material| &material.depends_on));
            }
        }
        all
    }
}
