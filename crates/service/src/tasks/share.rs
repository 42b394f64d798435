//! Packs plans and missions for another machine. Only what was written travels: no approval, no evidence, no path.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    fs::File,
    io::Read,
    path::{Component, Path},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use tiller_orchestration::tasks::{self, boards, briefs, graph};
use tiller_protocol::{Error, ImportPlans, Result, SharePlans, Task, TaskDraft, TaskId, Work};
use tiller_store::Records;

use crate::{Service, blocking, expand_home, user_file};

const VERSION: u32 = 1;
const MANIFEST: &str = "MANIFEST.json";
const ROOT: &str = "@ROOT@";
const HOME: &str = "@HOME@";
const LARGEST_UNPACKED: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
struct Manifest {
    schema_version: u32,
    plans: Vec<SharedPlan>,
}

#[derive(Serialize, Deserialize)]
struct SharedPlan {
    id: TaskId,
    board: String,
    #[serde(flatten)]
    draft: TaskDraft,
}

impl Service {
    pub(super) async fn share_plans(
        &self,
        SharePlans { workspace, tasks: chosen, path, force }: SharePlans,
    ) -> Result<String> {
        let workspace = self.project(&workspace)?;
        let (path, own) = (Path::new(&workspace).join(expand_home(path.as_ref())), workspace.clone());
        let gather = self.store().view(move |records| {
            chosen.iter().try_for_each(|id| tasks::get(records, id).map(drop))?;
            let mut all = records.tasks(&own, None)?;
            all.retain(|task| if chosen.is_empty() { task.draft.plan.is_some() } else { chosen.contains(&task.id) });
            let mut readme = "# Plans\n\nImport them with `tiller plan import FILE`.\n".to_owned();
            for task in &all {
                let plan = Task { evidence: None, waivers: Vec::new(), ..task.clone() };
                let case = briefs::case(&boards::get(records, &own, &task.board)?, &plan, &[], &[]);
                readme += &format!("\n## {}\n\n{case}\n", task.draft.title);
            }
            Ok((
                all.into_iter()
                    .map(|Task { id, board, draft, .. }| SharedPlan { id, board, draft })
                    .collect::<Vec<_>>(),
                readme,
            ))
        });
        let (plans, readme) = gather.await?;
        if plans.is_empty() {
            return Err(Error::bad_input(
                "No task here has a plan yet. Start one with /start-task, /ship or /mission.",
            ));
        }
        let masker = self.engine().masker().await;
        let mut manifest = serde_json::json!(Manifest { schema_version: VERSION, plans });
        masker.mask_json(&mut manifest);
        let mut files = Vec::new();
        for (name, mut text) in [(MANIFEST, format!("{manifest:#}")), ("README.md", masker.mask(&readme).into_owned())]
        {
            for (place, token) in places(&workspace) {
                text = text.replace(&in_json(&place), token).replace(&place, token);
            }
            files.push((name, text));
        }
        blocking(move || user_file::save(&path, &pack(&files).map_err(Error::internal)?, force)).await
    }

    pub(super) async fn import_plans(&self, ImportPlans { workspace, path, verify }: ImportPlans) -> Result<Vec<Task>> {
        let workspace = self.project(&workspace)?;
        let (path, places, terms) =
            (Path::new(&workspace).join(expand_home(path.as_ref())), places(&workspace), self.terms(&workspace)?);
        let Manifest { plans, .. } = blocking(move || {
            let refuse =
                |why| Error::bad_input(format!("{} was not imported: {why}. Ask for it again.", path.display()));
            unpack(&path, &places).map_err(refuse)
        })
        .await?;
        let add = move |records: &Records<'_>| {
            let (mut added, mut ids) = (Vec::new(), HashMap::new());
            for SharedPlan { id, board, mut draft } in needs_first(plans) {
                // Its checks are a stranger's commands, so it waits for a person before anything runs.
                let waits = |work: &Work| {
                    matches!(work, Work::Plain) || matches!(work, Work::Gate { action } if action == "plan")
                };
                let candidates = [&*board, boards::DEFAULT, "ship"].map(|name| boards::get(records, &workspace, name));
                let start = candidates.into_iter().flatten().find_map(|board| {
                    let column = board.columns.iter().take(2).find(|column| waits(&column.work))?.name.clone();
                    Some((board, column))
                });
                let (board, column) =
                    start.ok_or_else(|| Error::conflict("No board here starts with your approval."))?;
                draft.needs = draft.needs.iter().filter_map(|need| ids.get(need).cloned()).collect();
                draft.assignee = None;
                graph::check(&board, &draft)?;
                let task = Task { column, ..graph::new(&board, draft, terms.clone()) };
                ids.insert(id, task.id.clone());
                added.push(if verify { task } else { graph::add(records, &board, task)? });
            }
            Ok(added)
        };
        self.store().transact(add).await
    }
}

/// A task may have been edited to need a later one. Needs that go in a circle are cut.
fn needs_first(plans: Vec<SharedPlan>) -> impl Iterator<Item = SharedPlan> {
    let mut left: HashSet<_> = plans.iter().map(|plan| plan.id.clone()).collect();
    let mut plans = VecDeque::from(plans);
    std::iter::from_fn(move || {
        let ready = plans.iter().position(|plan| !plan.draft.needs.iter().any(|need| left.contains(need)));
        let plan = plans.remove(ready.unwrap_or(0))?;
        left.remove(&plan.id);
        Some(plan)
    })
}

/// The longer path comes first.
fn places(workspace: &str) -> Vec<(String, &'static str)> {
    let home =
        std::env::home_dir().filter(|home| home.parent().is_some()).map(|home| (home.display().to_string(), HOME));
    [(workspace.to_owned(), ROOT)].into_iter().chain(home).collect()
}

fn in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

fn pack(files: &[(&str, String)]) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, Path::new("plans").join(name), text.as_bytes())?;
    }
    archive.into_inner()?.finish()
}

/// Nothing of it is ever written to disk. One that would reach outside its folder is refused all the same.
fn unpack(path: &Path, places: &[(String, &str)]) -> Result<Manifest, String> {
    let damaged = |cause: std::io::Error| format!("it is cut off, too large or no .tar.gz ({cause})");
    let file = File::open(path).map_err(|cause| format!("it cannot be opened ({cause})"))?;
    let (mut archive, mut manifest) = (tar::Archive::new(GzDecoder::new(file).take(LARGEST_UNPACKED)), None);
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let (name, kind) = (entry.path().map_err(damaged)?.into_owned(), entry.header().entry_type());
        if !(kind.is_file() || kind.is_dir())
            || !name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
        {
            return Err(format!("`{}` is a link, or leads outside its folder", name.display()));
        }
        if name.file_name().is_some_and(|it| it == MANIFEST) {
            manifest = Some(std::io::read_to_string(entry).map_err(damaged)?);
        }
    }
    // The checksum comes last.
    std::io::copy(&mut archive.into_inner(), &mut std::io::sink()).map_err(damaged)?;
    let text = manifest.ok_or("it holds no MANIFEST.json")?;
    let text = places.iter().fold(text, |text, (place, token)| text.replace(token, &in_json(place)));
    match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(manifest @ Manifest { schema_version: VERSION, .. }) => Ok(manifest),
        Ok(_) => Err("a newer Tiller made it".into()),
        Err(cause) => Err(format!("its MANIFEST.json is not Tiller's ({cause})")),
    }
}
