//! The one function that every side effect passes.
//!
//! A [`Gate`] only judges: it reads no store, logs nothing and asks nobody. The [`Gatekeeper`] puts one together and
//! records its decisions, and the loop asks and acts.

mod call;
mod command;
mod files;
mod forge;
mod git;
mod grants;
mod guard;
mod input;
mod keeper;
mod network;
mod pattern;
mod remotes;
mod rights;
mod syntax;
mod transfers;
mod unsaved;
mod verdict;
mod wrappers;

use std::path::Path;

pub use files::PathRules;
pub use grants::{Grants, remote_of};
pub use keeper::{Gatekeeper, write_to};
pub use network::Endpoint;
pub use pattern::check_pattern;
pub use remotes::address_of;
use tiller_protocol::{Action, Effect, Mode, Rule, RuleEffect, RuleKind, text};
use tiller_sandbox::Policy;
pub use transfers::remotes_of;
pub use verdict::Verdict;

/// What would confine a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sandbox {
    Ready,
    /// A container around Tiller is the boundary.
    External,
    Missing,
}

pub struct Gate<'a> {
    pub mode: Mode,
    /// The rules that apply to this session or workspace.
    pub rules: &'a [Rule],
    pub policy: &'a Policy,
    pub sandbox: Sandbox,
    pub allow_registries: bool,
}

impl Gate<'_> {
    pub fn judge(&self, action: &Action) -> Verdict {
        match action {
            Action::Read { path } => Verdict { effect: Effect::None, ..self.read(&self.policy.access(path)) },
            Action::Write { path, .. } => self.change(&self.policy.access(path)),
            Action::Delete { path } => self.delete(&self.policy.access_entry(path)),
            Action::Patch { files } => self.patch(files),
            Action::Command { line, unconfined, workdir, remotes, typed_into } => {
                let folder = workdir.as_ref().map_or(self.policy.workspace(), Path::new);
                match typed_into {
                    Some(job) => self.input(line, folder, job),
                    None => self.command(line, folder, unconfined.as_deref(), remotes),
                }
            }
            Action::Remote { remote } => self.remote(remote),
            Action::Define { .. } => {
                Verdict { effect: Effect::None, ..Verdict::ask(text!("script-needs-reading"), None) }
            }
            Action::Record { .. } => Verdict { effect: Effect::Records, ..Verdict::by_mode(text!("gate-own-records")) },
            Action::Call { tool, only_reads, setting, .. } => self.call(tool, *only_reads, *setting),
            Action::Connect { host, port } => self.connect(host, *port, &Endpoint::Unknown),
            Action::Unsaved { path, why } => self.unsaved(Path::new(path), *why),
        }
    }

    fn rules(&self, effect: RuleEffect, kind: RuleKind) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.effect == effect && rule.pattern.kind == kind)
    }
}
