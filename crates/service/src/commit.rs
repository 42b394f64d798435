//! Committing for the person: git's own `commit`, so with their identity, hooks and signature.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
};

use tiller_agent::Consultation;
use tiller_git::{Checkpoints, Committing, Scope, recent_commits};
use tiller_protocol::{CommitDraftQuery, CommitFiles, CommitInfo, Error, FileChange, LineKind, Mode, Result};
use tiller_providers::role_or;
use tiller_sandbox::Policy;
use tokio::runtime::Handle;

use crate::{Service, blocking, chore::Chore};

const LONGEST_MESSAGE: usize = 64 << 10;
/// How much of the diff the model gets, in bytes.
const LONGEST_PROMPT: usize = 24 << 10;
const DRAFT: &str = "Write the commit message for these changes, in the style and language of the recent ones: a short \
                     subject and, only if it adds something, a body that says why. Reply with the message alone.";

const COMMIT: &str = r#"git commit --quiet --cleanup=whitespace --message "$TILLER_MESSAGE""#;
const ADD: &str = r#"git update-index --add --remove --replace -z --stdin <"$TILLER_PATHS""#;

pub(crate) struct Commit {
    pub workspace: String,
    pub folder: PathBuf,
    pub message: String,
    pub mode: Mode,
}

impl Commit {
    pub fn check(&self) -> Result<()> {
        match self.message.trim().len() {
            1..=LONGEST_MESSAGE if !self.message.contains('\0') => Ok(()),
            _ => {
                Err(Error::bad_input(format!("A commit needs a message: text of up to {} KB.", LONGEST_MESSAGE >> 10)))
            }
        }
    }

    async fn checkout(&self) -> Result<Committing> {
        let folder = self.folder.clone();
        blocking(move || Committing::at(&folder)).await
    }
}

impl Service {
    pub(crate) async fn commit_files(
        &self,
        CommitFiles { session, message, paths, branch }: CommitFiles,
    ) -> Result<CommitInfo> {
        let session = self.store().session(&session).await?;
        let folder = session.folder().to_owned();
        let commit = Commit { workspace: session.workspace, folder, message, mode: session.mode };
        commit.check()?;
        self.copy_hooks(&commit.folder).await;
        let (service, runtime) = (self.clone(), Handle::current());
        self.changing_files(move |checkpoints| {
            branch.iter().try_for_each(|branch| tiller_git::require_branch(&commit.folder, branch))?;
            let files = chosen(checkpoints, &commit.folder, paths.as_deref())?;
            let paths: Vec<_> =
                files.into_iter().flat_map(|file| file.old_path.into_iter().chain([file.path])).collect();
            let add = |index: &Path, list: &Path| {
                runtime.block_on(service.run_git(&commit, ADD, index, ("TILLER_PATHS", list.display().to_string())))
            };
            let mut committer = |index: &Path| runtime.block_on(service.commit_index(&commit, index));
            checkpoints.commit_files(&commit.folder, &paths, add, &mut committer)
        })
        .await
    }

    /// Commits what the file `index` holds.
    pub(crate) async fn commit_index(&self, commit: &Commit, index: &Path) -> Result<()> {
        self.run_git(commit, COMMIT, index, ("TILLER_MESSAGE", commit.message.replace("\r\n", "\n"))).await
    }

    /// Runs `line` at the checkout's root, on the index in the file `index`.
    async fn run_git(&self, commit: &Commit, line: &str, index: &Path, input: (&'static str, String)) -> Result<()> {
        let top = commit.checkout().await?.top;
        let variables = vec![("GIT_INDEX_FILE", index.display().to_string()), input];
        // Where there is no sandbox, the window has said so, and the person asked for this command.
        let confined = self.confines(commit.mode) && tiller_sandbox::probe().await.is_ok();
        let chore = Chore { workspace: &commit.workspace, folder: &top, line: line.into(), variables, confined };
        self.run_chore(chore, "Nothing was committed.").await
    }

    pub(crate) async fn draft_commit(&self, CommitDraftQuery { session, paths }: CommitDraftQuery) -> Result<String> {
        let (session, settings) = (self.store().session(&session).await?, self.settings()?);
        let policy = self.engine().policy(&settings, session.folder(), Mode::Plan);
        let describe =
            move |it: &Checkpoints| describe(it, &policy, &chosen(it, policy.workspace(), paths.as_deref())?);
        let changes = self.with_checkpoints(describe).await?;
        let model = &role_or(&settings, "fast", &session.model);
        let prompt = format!("The task: {}\n\n{changes}", session.title);
        let draft = self
            .engine()
            .consult(&session.id, Consultation { purpose: "commit", model, instructions: DRAFT, prompt })
            .await?;
        let unfenced = draft.strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
        Ok(unfenced.unwrap_or(&draft).trim().into())
    }
}

/// The uncommitted changes to `paths`, or all of them.
fn chosen(checkpoints: &Checkpoints, folder: &Path, paths: Option<&[String]>) -> Result<Vec<FileChange>> {
    let mut files = checkpoints.review(folder, &Scope::Uncommitted)?.files;
    files.retain(|file| paths.is_none_or(|paths| paths.contains(&file.path)));
    if files.is_empty() { Err(Error::conflict("There is nothing to commit.")) } else { Ok(files) }
}

/// Every file by name, then as many of their diffs as fit. What agents may not read stays out.
fn describe(checkpoints: &Checkpoints, policy: &Policy, files: &[FileChange]) -> Result<String> {
    const MOST_DIFFS: usize = 30;
    let (folder, mut text) = (policy.workspace(), String::from("Recent commits:\n"));
    for commit in recent_commits(folder).iter().take(10) {
        writeln!(text, "{}", commit.summary).ok();
    }
    text += "\nChanges:\n";
    for FileChange { path, kind, added, removed, .. } in files {
        writeln!(text, "{kind:?} {path} +{added} -{removed}").ok();
    }
    let is_secret = |file: &FileChange| {
        file.old_path.iter().chain([&file.path]).any(|path| crate::history::looks_secret(policy, path))
    };
    let readable: Vec<_> = files.iter().filter(|file| !file.binary && !is_secret(file)).take(MOST_DIFFS).collect();
    for file in &readable {
        let mut patch = format!("\n{}:\n", file.path);
        let diff = checkpoints.review_diff(folder, &Scope::Uncommitted, &file.path, 2)?.diff;
        for line in diff.hunks.iter().flat_map(|hunk| &hunk.lines) {
            let sign = match line.kind {
                LineKind::Context => ' ',
                LineKind::Added => '+',
                LineKind::Removed => '-',
            };
            writeln!(patch, "{sign}{}", line.text).ok();
        }
        // Whole lines only, since half a secret is not recognised.
        let fitting = &patch[..patch.floor_char_boundary(LONGEST_PROMPT / readable.len())];
        text += fitting.trim_end_matches(|it| it != '\n');
    }
    text.truncate(tiller_secrets::cut::head(&text, 2 * LONGEST_PROMPT).len());
    Ok(text)
}
