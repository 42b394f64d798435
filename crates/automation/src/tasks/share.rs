//! Packs plans and missions for another machine. Only what was written travels: no approval, no evidence, no path.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    fs::File,
    io::Read,
    path::{Component, Path},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use tiller_io::{blocking, decode_text};
use tiller_protocol::{Board, Error, ImportPlans, Result, SharePlans, Task, TaskDraft, TaskId, Text, Work, text};
use tiller_sessions::Sessions;
use tiller_store::{RecordView, Records};
use tiller_workspace::{expand_home, user_file};

use super::{
    default_terms,
    rules::{self, boards, briefs, graph},
};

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

/// Gives the path of the archive.
pub(super) async fn export(
    sessions: &Sessions,
    SharePlans { workspace, tasks, path, force }: SharePlans,
) -> Result<String> {
    let workspace = sessions.workspaces().project(&workspace)?;
    let path = Path::new(&workspace).join(expand_home(path.as_ref()));
    let tokens = path_tokens(&workspace);
    let (plans, readme) = sessions.store().view(move |records| gather(records, &workspace, &tasks)).await?;
    if plans.is_empty() {
        return Err(Error::bad_input(text!("no-plans-to-share")));
    }
    let masker = sessions.engine().masker().await;
    let mut manifest = serde_json::json!(Manifest { schema_version: VERSION, plans });
    masker.mask_json(&mut manifest);
    let mut files = [(MANIFEST, format!("{manifest:#}")), ("README.md", masker.mask(&readme).into_owned())];
    for (_, content) in &mut files {
        for (folder, token) in &tokens {
            *content = content.replace(&in_json(folder), token).replace(folder, token);
        }
    }
    blocking(move || user_file::save(&path, &pack(&files).map_err(Error::internal)?, force)).await
}

/// The chosen tasks, or else all that have a plan, and a README that shows them.
fn gather(records: &RecordView<'_>, workspace: &str, chosen: &[TaskId]) -> Result<(Vec<SharedPlan>, String)> {
    for id in chosen {
        rules::get(records, id)?;
    }
    let mut tasks = records.tasks(workspace, None)?;
    tasks.retain(|task| if chosen.is_empty() { task.draft.plan.is_some() } else { chosen.contains(&task.id) });
    let mut readme = "# Plans\n\nImport them with `tiller plan import FILE`.\n".to_owned();
    let mut plans = Vec::new();
    for task in tasks {
        let task = Task { evidence: None, waivers: Vec::new(), ..task };
        let description = briefs::for_approval(&boards::get(records, workspace, &task.board)?, &task, &[], &[]);
        readme += &format!("\n## {}\n\n{description}\n", task.draft.title);
        plans.push(SharedPlan { id: task.id, board: task.board, draft: task.draft });
    }
    Ok((plans, readme))
}

pub(super) async fn import(
    sessions: &Sessions,
    ImportPlans { workspace, path, verify }: ImportPlans,
) -> Result<Vec<Task>> {
    let workspace = sessions.workspaces().project(&workspace)?;
    let path = Path::new(&workspace).join(expand_home(path.as_ref()));
    let tokens = path_tokens(&workspace);
    let terms = default_terms(sessions, &workspace)?;
    let read = move || {
        unpack(&path, &tokens).map_err(|why| Error::bad_input(text!("plans-not-imported", path = path.display(), why)))
    };
    let Manifest { plans, .. } = blocking(read).await?;
    let add = move |records: &Records<'_>| {
        let mut added = Vec::new();
        let mut new_ids = HashMap::new();
        for SharedPlan { id, board, mut draft } in needs_first(plans) {
            let (board, column) = landing_column(records, &workspace, &board)?;
            draft.needs = draft.needs.iter().filter_map(|need| new_ids.get(need).cloned()).collect();
            draft.assignee = None;
            graph::check(&board, &draft)?;
            let task = Task { column, ..graph::new(&board, draft, terms.clone()) };
            new_ids.insert(id, task.id.clone());
            added.push(if verify { task } else { graph::add(records, &board, task)? });
        }
        Ok(added)
    };
    sessions.store().transact(add).await
}

/// An imported plan's checks are a stranger's commands, so it starts in a column where it waits for a person.
fn landing_column(records: &RecordView<'_>, workspace: &str, preferred: &str) -> Result<(Board, String)> {
    let waits = |work: &Work| matches!(work, Work::Plain) || matches!(work, Work::Gate { action } if action == "plan");
    let candidates = [preferred, boards::DEFAULT, "ship"].map(|name| boards::get(records, workspace, name));
    let found = candidates.into_iter().flatten().find_map(|board| {
        let column = board.columns.iter().take(2).find(|column| waits(&column.work))?.name.clone();
        Some((board, column))
    });
    found.ok_or_else(|| Error::conflict(text!("no-approval-board")))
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

/// The folders that an archive must not name, and what stands for each. The longer path comes first.
fn path_tokens(workspace: &str) -> Vec<(String, &'static str)> {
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

/// Nothing of an archive is ever written to disk. One that would reach outside its folder is refused all the same.
fn unpack(path: &Path, tokens: &[(String, &str)]) -> Result<Manifest, Text> {
    let damaged = |cause: std::io::Error| text!("archive-unreadable", cause);
    let file = File::open(path).map_err(|cause| text!("archive-cannot-be-opened", cause))?;
    let mut archive = tar::Archive::new(GzDecoder::new(file).take(LARGEST_UNPACKED));
    let mut manifest = None;
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path().map_err(damaged)?.into_owned();
        let kind = entry.header().entry_type();
        if !(kind.is_file() || kind.is_dir())
            || !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(text!("archive-entry-escapes", name = name.display()));
        }
        if name.file_name().is_some_and(|file| file == MANIFEST) {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).map_err(damaged)?;
            manifest = Some(decode_text(&bytes).map_err(damaged)?);
        }
    }
    // The checksum comes last.
    std::io::copy(&mut archive.into_inner(), &mut std::io::sink()).map_err(damaged)?;
    let text = manifest.ok_or_else(|| text!("archive-lacks-manifest"))?;
    let text = tokens.iter().fold(text, |text, (folder, token)| text.replace(token, &in_json(folder)));
    match serde_json::from_str(&text) {
        Ok(manifest @ Manifest { schema_version: VERSION, .. }) => Ok(manifest),
        Ok(_) => Err(text!("archive-too-new")),
        Err(cause) => Err(text!("archive-manifest-foreign", cause)),
    }
}
