//! Opens a file in the person's editor.

use std::{path::Path, process::Stdio};

use tiller_agent::Engine;
use tiller_protocol::{Error, ErrorCode, Result, Text, text};

/// Without the `editor` setting, the first of these that is installed. The system's own opener is
/// not among them: it might run a file instead of showing it.
const EDITORS: &[&str] = &[
    "code --goto {file}:{line}",
    "cursor --goto {file}:{line}",
    "codium --goto {file}:{line}",
    "zed {file}:{line}",
    "subl {file}:{line}",
    "idea --line {line} {file}",
    "kate --line {line} {file}",
    "gnome-text-editor +{line} {file}",
    "gedit +{line} {file}",
    "xed --line {line} {file}",
    "notepad {file}",
];

/// `path` must lie in `folder`.
pub async fn open_in_editor(engine: &Engine, folder: &Path, path: &str, line: Option<u32>) -> Result<()> {
    let settings = engine.store.settings().get()?;
    let file = tiller_io::canonicalize(folder.join(path)).ok().filter(|file| file.starts_with(folder));
    let file = file.ok_or_else(|| Error::not_found(text!("no-such-file-to-edit", path, folder = folder.display())))?;

    let environment = engine.environment(&settings).await;
    let locate = |template: &str| {
        let mut words = tiller_io::split_command(template)?.into_iter();
        let program = which::which_in(words.next()?, environment.get("PATH"), engine.store.home()).ok()?;
        Some((program, words.collect::<Vec<_>>()))
    };
    let (found, trouble) = match settings.editor.as_deref().filter(|editor| !editor.trim().is_empty()) {
        Some(editor) => (locate(editor), text!("editor-not-found", editor)),
        None => (EDITORS.iter().copied().find_map(locate), text!("no-editor")),
    };
    let advice = text!("set-editor");
    let (program, mut arguments) =
        found.ok_or_else(|| Error::new(ErrorCode::BadSettings, Text::sentences([trouble, advice.clone()])))?;
    if !arguments.iter().any(|word| word.contains("{file}")) {
        arguments.push("{file}".into());
    }

    let fill = |word: &String| {
        word.replace("{line}", &line.unwrap_or(1).to_string()).replace("{file}", &file.to_string_lossy())
    };
    let mut command = tokio::process::Command::new(&program);
    command.args(arguments.iter().map(fill)).current_dir(folder).env_clear().envs(environment.iter());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    command.process_group(0);
    command.spawn().map(drop).map_err(|cause| {
        Error::new(ErrorCode::BadSettings, text!("editor-did-not-start", program = program.display(), cause, advice))
    })
}
