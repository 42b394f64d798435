//! Opens a file in the person's editor.

use std::process::Stdio;

use tiller_protocol::{Error, ErrorCode, OpenFile, Result};

use crate::Service;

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

impl Service {
    pub(crate) async fn open_in_editor(&self, OpenFile { session, path, line }: OpenFile) -> Result<()> {
        let (session, settings) = (self.store().session(&session).await?, self.settings()?);
        let folder = session.folder();
        let file = dunce::canonicalize(folder.join(&path)).ok().filter(|file| file.starts_with(folder));
        let file = file.ok_or_else(|| Error::not_found(format!("{path} is not a file in {}.", folder.display())))?;

        let environment = self.engine().environment(&settings).await;
        let locate = |template: &str| {
            let mut words = shlex::split(template)?.into_iter();
            let program = which::which_in(words.next()?, environment.get("PATH"), self.store().home()).ok()?;
            Some((program, words.collect::<Vec<_>>()))
        };
        let (found, trouble) = match settings.editor.as_deref().filter(|editor| !editor.trim().is_empty()) {
            Some(editor) => (locate(editor), format!("The editor `{editor}` was not found.")),
            None => (EDITORS.iter().copied().find_map(locate), "No editor was found.".into()),
        };
        let advice = "Set `editor` to a command such as `zed {file}:{line}`.";
        let (program, mut arguments) =
            found.ok_or_else(|| Error::new(ErrorCode::BadSettings, format!("{trouble} {advice}")))?;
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
            Error::new(ErrorCode::BadSettings, format!("{} did not start: {cause}. {advice}", program.display()))
        })
    }
}
