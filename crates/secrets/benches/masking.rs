//! Whether masking leaves real source code alone, and whether its time stays linear in the text.
//!
//! `TILLER_BENCH_REPOSITORIES` lists checkouts, as `PATH` lists folders. Without it, the sources of three
//! packages that Tiller is built from stand in, which Cargo has fetched already.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tiller_secrets::Masker;

const PACKAGES: [&str; 3] = ["axum", "reqwest", "tokio"];
const SOURCE: &str = "bash c cc cjs cpp cs css go h hpp html java js jsx kt mjs php py rb rs sh sql swift ts tsx vue";
/// Each, repeated, makes one of the searches start again and again. `#` is the number of the repeat.
const HARD_TEXTS: &[&str] = &[
    "let total = price * count;\n",
    "API_TOKEN=",
    "API_TOKEN=\"a ",
    "DB_PASSWORD=a1b2c3d#\n",
    "sk-",
    "x://a:",
    "-----END PRIVATE KEY",
    "[redacted:",
];

fn main() -> Result<()> {
    let repositories = match std::env::var_os("TILLER_BENCH_REPOSITORIES") {
        Some(list) => std::env::split_paths(&list).collect(),
        None => packages()?,
    };
    println!("| repository | source files | MB | changed | MB a second |\n|---|--:|--:|--:|--:|");
    let mut changed = Vec::new();
    for repository in &repositories {
        changed.extend(changed_files(repository)?);
    }

    println!("\n| a `.env` that repeats | 128 KB, ms | 1 MB, ms | times |\n|---|--:|--:|--:|");
    for piece in HARD_TEXTS {
        let [small, large] = [128 << 10, 1 << 20].map(|size| time_to_mask(&repeat(piece, size)));
        let times = large.div_duration_f64(small);
        println!("| `{}` | {} | {} | {times:.1} |", piece.trim_end(), small.as_millis(), large.as_millis());
    }
    ensure!(changed.is_empty(), "Masking changes these source files: {changed:#?}");
    Ok(())
}

/// Masks each source file as `read` does, and prints the repository's row.
fn changed_files(repository: &Path) -> Result<Vec<PathBuf>> {
    let files = ignore::WalkBuilder::new(repository).hidden(false).parents(false).build();
    let mut texts = Vec::new();
    for file in files {
        let path = file?.into_path();
        texts.extend(std::fs::read_to_string(&path).ok().map(|text| (path, text)));
    }
    // The values of a project's own `.env` are masked in its source too.
    let masker = Masker::new(Arc::default());
    texts.iter().for_each(|(path, text)| masker.learn_file(path, text));
    texts.retain(|(path, _)| path.extension().is_some_and(|it| SOURCE.split(' ').any(|known| it == known)));
    ensure!(!texts.is_empty(), "{} holds no source file.", repository.display());

    let start = Instant::now();
    let changed = texts.iter().filter(|(path, text)| masker.mask_file(path, text).text != *text);
    let changed: Vec<_> = changed.map(|(path, _)| path.clone()).collect();
    let megabytes = texts.iter().map(|(_, text)| text.len()).sum::<usize>() as f64 / 1e6;
    let (name, speed) = (repository.file_name().unwrap_or_default(), megabytes / start.elapsed().as_secs_f64());
    println!("| {} | {} | {megabytes:.1} | {} | {speed:.0} |", name.display(), texts.len(), changed.len());
    Ok(changed)
}

fn repeat(piece: &str, size: usize) -> String {
    (0..size / piece.len()).map(|number| piece.replace('#', &format!("{number:06}"))).collect()
}

fn time_to_mask(text: &str) -> Duration {
    let (masker, path, start) = (Masker::new(Arc::default()), Path::new(".env"), Instant::now());
    masker.learn_file(path, text);
    std::hint::black_box(masker.mask_file(path, text));
    start.elapsed()
}

fn packages() -> Result<Vec<PathBuf>> {
    let options = ["metadata", "--locked", "--format-version", "1", "--filter-platform", "host-tuple"];
    let metadata = Command::new(env!("CARGO")).args(options).output()?;
    ensure!(metadata.status.success(), "{}", String::from_utf8_lossy(&metadata.stderr));
    let metadata: Value = serde_json::from_slice(&metadata.stdout)?;
    let folder = |name: &str| {
        let package = metadata["packages"].as_array()?.iter().find(|package| package["name"] == name)?;
        Some(Path::new(package["manifest_path"].as_str()?).parent()?.to_owned())
    };
    PACKAGES.into_iter().map(|name| folder(name).with_context(|| format!("Tiller no longer uses {name}."))).collect()
}
