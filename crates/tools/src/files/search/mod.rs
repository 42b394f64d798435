//! `glob` and `grep`. Both skip what git ignores and what is secret, and say what they skipped.

mod glob;
mod grep;
mod notes;
mod results;
mod scope;

use std::{io, ops::ControlFlow, path::Path};

use parking_lot::Mutex;
use rayon::prelude::*;
use tiller_git::{Listing, WalkEntry};
use tiller_protocol::{Action, Detail};
use tiller_sandbox::{
    Policy,
    folder::{Folder, kind_of, split},
};
use tokio_util::sync::CancellationToken;

pub use self::{glob::Glob, grep::Grep};
use self::{
    notes::{Notes, Reason, may_hold_text},
    results::{Found, Results},
    scope::Scope,
};
use super::{
    describe_failure, path_text,
    sandbox_view::{SandboxView, with_note},
    shown,
};
use crate::{Output, Permit, Prepared, ToolContext, ToolError};

/// What a search does with each file.
trait Finder: Send + Sync + 'static {
    fn find(&self, file: &Candidate) -> Found;

    /// Whether it looks at what files hold, and not only at their names.
    fn reads_files(&self) -> bool;
}

/// A file or a link that the walk came upon. The walk goes by paths, so it may have been led astray by a folder that
/// was swapped for a link. What it found counts only if it is really in `folder`.
struct Candidate<'a> {
    folder: &'a Folder,
    entry: &'a WalkEntry,
    search: &'a Search<'a>,
}

impl Candidate<'_> {
    /// The file's name as the model is shown it.
    fn name(&self) -> String {
        shown(self.search.policy, &self.entry.path)
    }

    fn note(&self, reason: Reason) {
        self.search.notes.add(reason, self.entry);
    }
}

struct Search<'a> {
    scope: &'a Scope,
    finder: &'a dyn Finder,
    policy: &'a Policy,
    stop: CancellationToken,
    results: Mutex<Results>,
    notes: Notes,
}

async fn search(
    context: ToolContext,
    scope: Scope,
    finder: impl Finder,
    results: Results,
) -> Result<Prepared, ToolError> {
    let view = SandboxView::at(&context, &scope.root).await;
    let note = view.note_on_reading(&scope.root);
    let prepared = Prepared::blocking(Action::Read { path: path_text(&scope.root) }, move |Permit { stop, .. }| {
        let policy = &*context.policy;
        let search =
            Search { scope: &scope, finder: &finder, policy, stop, results: results.into(), notes: Notes::default() };
        let searched = match view.stored_file() {
            Some(stored) => search.look_at_stored(stored),
            None => search.walk(),
        };
        if let Err(cause) = searched {
            let name = shown(policy, &scope.root);
            if scope.is_narrowed && cause.kind() == io::ErrorKind::NotFound {
                return Ok(Output::new(format!("No matches.\n[{name} does not exist.]"), Detail::Found { count: 0 }));
            }
            return Err(describe_failure(&name, &cause));
        }

        let results = search.results.into_inner();
        let count = results.count();
        let is_filter_to_blame = results.is_untried() && scope.has_filter() && finder.reads_files();
        let mut lines = results.into_lines();
        lines.extend(is_filter_to_blame.then(|| "[No file fits `glob`.]".into()));
        lines.extend(search.stop.is_cancelled().then(|| "[The search was stopped before its end.]".into()));
        if count == 0 || !context.is_for_script {
            lines.extend(search.notes.into_lines(policy, count > 0));
        }
        Ok(Output::new(lines.join("\n"), Detail::Found { count: count as u32 }))
    });
    with_note(Ok(prepared), note)
}

impl Search<'_> {
    fn walk(&self) -> io::Result<()> {
        let Self { policy, scope: Scope { root, .. }, .. } = self;
        kind_of(root)?;
        let project = if root.starts_with(policy.workspace()) { policy.workspace() } else { policy.checkout() };
        tiller_git::walk(project, root, |folder, listing| self.visit(folder, listing));
        Ok(())
    }

    /// For a root that is a file which only the sandbox has, and which lies at `stored`.
    fn look_at_stored(&self, stored: &Path) -> io::Result<()> {
        let (folder, name) = split(stored)?;
        let folder = Folder::open(folder)?;
        let kind = folder.open_file(name)?.metadata()?.file_type();
        let entry = WalkEntry { path: self.scope.root.clone(), kind, is_ignored: false };
        let found = self.finder.find(&Candidate { folder: &folder, entry: &entry, search: self });
        self.results.lock().add(&entry.path, found);
        Ok(())
    }

    fn visit(&self, path: &Path, listing: Listing) -> ControlFlow<()> {
        match (listing, Folder::open(path)) {
            (Ok(entries), Ok(folder)) => {
                entries.retain(|entry| self.admits(entry));
                let files = entries.par_iter().filter(|entry| !entry.kind.is_dir());
                files.try_for_each(|entry| self.look_at(&Candidate { folder: &folder, entry, search: self }))
            }
            (listing, _) => {
                listing.into_iter().for_each(Vec::clear);
                self.notes.add_folder(Reason::Unreadable, path);
                ControlFlow::Continue(())
            }
        }
    }

    /// Whether the search goes on to a file or a folder. If not, and it could have held a match, that is noted.
    fn admits(&self, entry: &WalkEntry) -> bool {
        let WalkEntry { path, kind, is_ignored } = entry;
        let is_folder = kind.is_dir() || (kind.is_symlink() && path.is_dir());
        if is_folder && self.scope.names_folder(path) {
            self.notes.add(Reason::FolderNamedSo, entry);
        }
        let is_wanted = if is_folder { self.scope.reaches_into(path) } else { self.scope.includes(path) };
        if !is_wanted {
            return false;
        }
        let reason = if self.policy.is_secret(path) {
            Reason::Secret
        } else if *is_ignored {
            Reason::Ignored { is_made_by_tools: is_folder && tiller_git::is_made_by_tools(path) }
        } else if is_folder && kind.is_symlink() {
            Reason::Link
        } else {
            return kind.is_dir() || kind.is_file() || kind.is_symlink();
        };
        let is_searched_anyway = reason == Reason::Link
            && tiller_io::canonicalize(path).is_ok_and(|target| target.starts_with(&self.scope.root));
        if !is_searched_anyway && (is_folder || !self.finder.reads_files() || may_hold_text(path)) {
            self.notes.add(reason, entry);
        }
        false
    }

    fn look_at(&self, file: &Candidate) -> ControlFlow<()> {
        let found = self.finder.find(file);
        let mut results = self.results.lock();
        results.add(&file.entry.path, found);
        if results.is_full() || self.stop.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
