//! Reads a bundle, and refuses one that is malformed or contradicts itself.

use std::path::Path;

use jiff::civil::Date;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::DeserializeOwned;
use tiller_protocol::{Error, text};

use super::bundle::{Artifact, Bundle, Change, Dataset, Kind, Manifest, Material, Review, Split, Target};
use crate::location::read_bytes;

const MOST_ITEMS: usize = 100;
const LONGEST_TEXT: usize = 2_000;

type Checked<T = ()> = Result<T, String>;

pub fn read(file: &Path, as_of: Date, with_artifacts: bool) -> Result<Bundle, Error> {
    let file = if file.is_dir() { file.join("bundle.json") } else { file.into() };
    let checked = || {
        let bundle: Bundle = parse(&read_bytes(&file)?)?;
        whole(&bundle, as_of)?;
        for it in &bundle.materials {
            let artifact = it.artifact.as_ref().filter(|_| with_artifacts);
            let done =
                material(&bundle, it, as_of).and_then(|()| artifact.map_or(Ok(()), |named| snapshot(&file, named, it)));
            done.map_err(|why| format!("material {}: {why}", it.id))?;
        }
        bundle.changes.iter().try_for_each(|proposal| {
            change(&bundle, proposal).map_err(|why| format!("change {}: {why}", proposal.id))
        })?;
        Ok(bundle)
    };
    checked().map_err(|why: String| Error::bad_input(text!("material-refused", file = file.display(), why)))
}

pub fn sha256(bytes: &[u8]) -> String {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Checked<T> {
    let text = tiller_io::decode_text(bytes).map_err(|cause| cause.to_string())?;
    serde_json::from_str(&text).map_err(|cause| cause.to_string())
}

fn need(holds: bool, otherwise: &str) -> Checked {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn ids<'a>(ids: impl IntoIterator<Item = &'a String>) -> Checked {
    let mut seen = FxHashSet::default();
    ids.into_iter().try_for_each(|id| {
        let is_word = id.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
        let is_id = is_word && id.len() <= 80 && id.starts_with(char::is_alphabetic);
        need(is_id, &format!("`{id}` is no id: a letter, then up to 79 letters, digits, `_` or `-`"))?;
        need(seen.insert(id), &format!("the id `{id}` is a duplicate"))
    })
}

fn texts(named: &[(&str, &[String])]) -> Checked {
    named.iter().try_for_each(|(name, texts)| {
        let fits = |text: &String| (1..=LONGEST_TEXT).contains(&text.chars().count());
        need(
            !texts.is_empty() && texts.iter().all(fits),
            &format!("`{name}` is empty, or over {LONGEST_TEXT} characters"),
        )
    })
}

fn known(bundle: &Bundle, named: &[String]) -> Checked {
    ids(named)?;
    named.iter().try_for_each(|id| need(bundle.material(id).is_some(), &format!("there is no material `{id}`")))
}

fn whole(bundle: &Bundle, as_of: Date) -> Checked {
    need(bundle.schema_version == "1.0", "`schema_version` must be \"1.0\"")?;
    need(bundle.created_on <= as_of, "`created_on` is in the future")?;
    let sizes = [bundle.materials.len(), bundle.changes.len()];
    need(sizes.iter().all(|size| (1..=MOST_ITEMS).contains(size)), "it needs 1 to 100 materials, and as many changes")?;
    texts(&[("objective", std::slice::from_ref(&bundle.objective))])?;
    ids([&bundle.bundle_id])?;
    ids(bundle.materials.iter().map(|material| &material.id))?;
    ids(bundle.changes.iter().map(|proposal| &proposal.id))
}

fn material(bundle: &Bundle, it: &Material, as_of: Date) -> Checked {
    let one = std::slice::from_ref;
    texts(&[("version", one(&it.version)), ("attribution", one(&it.attribution)), ("license", one(&it.license))])?;
    texts(&[("summary", one(&it.summary)), ("scope", &it.scope), ("limitations", &it.limitations)])?;
    let is_public = |url: url::Url| url.scheme() == "https" && url.username().is_empty() && url.password().is_none();
    need(it.source_url.parse().is_ok_and(is_public), "`source_url` must be HTTPS, without credentials")?;
    need(it.catalog_source_id != Some(0), "`catalog_source_id` counts from 1")?;
    known(bundle, &it.depends_on)?;
    need(!bundle.closure(&it.depends_on).contains(&it.id), "its dependencies form a cycle")?;
    need(it.reviewed_on.is_none_or(|day| day <= as_of), "`reviewed_on` is in the future")?;
    need(it.review_after.is_none() || it.reviewed_on <= it.review_after, "`review_after` is before `reviewed_on`")?;
    need(it.review_status != Review::Reviewed || it.reviewed_on.is_some(), "it is reviewed, but has no `reviewed_on`")?;
    need((it.kind == Kind::Dataset) == it.dataset.is_some(), "`dataset` goes with the kind `dataset`, and no other")
}

fn change(bundle: &Bundle, it: &Change) -> Checked {
    let one = std::slice::from_ref;
    texts(&[
        ("hypothesis", one(&it.hypothesis)),
        ("falsifier", one(&it.falsifier)),
        ("material_ids", &it.material_ids),
    ])?;
    known(bundle, &it.material_ids)?;
    ids(&it.claim_ids).and(ids(&it.evaluation_ids))?;
    need(
        (it.target == Target::ModelBinding) == it.model.is_some(),
        "`model` goes with the target `model_binding`, and no other",
    )?;
    let Some(model) = &it.model else { return Ok(()) };
    texts(&[("model_id", one(&model.model_id)), ("provider", one(&model.provider)), ("adapter", one(&model.adapter))])?;
    let is_evidence = |id: &String| {
        bundle.closure(&it.material_ids).contains(id)
            && bundle.material(id).is_some_and(|material| material.kind == Kind::HostObservation)
    };
    need(
        model.host_evidence_id.iter().all(is_evidence),
        "`host_evidence_id` is no host observation among its materials",
    )
}

fn snapshot(bundle_file: &Path, Artifact { path, sha256: expected }: &Artifact, material: &Material) -> Checked {
    let real = |path: &Path| tiller_io::canonicalize(path).map_err(|cause| format!("{}: {cause}", path.display()));
    let mut folder = real(bundle_file)?;
    folder.pop();
    let is_plain = !path.contains(['\\', ':']) && !path.starts_with('/') && path.split('/').all(|part| part != "..");
    need(is_plain && real(&folder.join(path))?.starts_with(&folder), &format!("{path} escapes the bundle's folder"))?;
    let bytes = read_bytes(&folder.join(path)).map_err(|why| format!("{path}: {why}"))?;
    need(sha256(&bytes) == *expected, &format!("the hash of {path} does not match"))?;
    material.dataset.as_ref().map_or(Ok(()), |dataset| splits(&parse(&bytes)?, dataset))
}

fn splits(Manifest { examples }: &Manifest, declared: &Dataset) -> Checked {
    let names: FxHashSet<_> = examples.iter().map(|example| &example.example_id).collect();
    need(names.len() == examples.len(), "an `example_id` is a duplicate")?;
    need(
        declared.record_count.is_none_or(|count| count == examples.len()),
        "`record_count` differs from its manifest",
    )?;
    let agrees = match declared.split {
        Split::Mixed | Split::Unknown => true,
        Split::Partitioned => examples.iter().any(|example| example.split != examples[0].split),
        split => examples.iter().all(|example| example.split == split),
    };
    need(agrees, "`split` differs from its manifest")?;
    let mut first = FxHashMap::default();
    let mut marks = examples.iter().flat_map(|example| {
        [("hash", &example.content_sha256), ("group", &example.group_id)].map(|mark| (mark, example.split))
    });
    marks.try_for_each(|(mark, split)| {
        need(*first.entry(mark).or_insert(split) == split, &format!("two splits share the {} {}", mark.0, mark.1))
    })
}
