//! What the broker may do for one command with no further question.

use tiller_protocol::{Action, Remote, RemoteKind};
use tiller_sandbox::git::{Direction, Need};

use super::{
    forge, pattern,
    syntax::{ShellLine, SimpleCommand, Word},
    wrappers,
};

#[derive(Default)]
pub struct Grants {
    /// A push is taken out as it is used, so that a hook cannot add one of its own.
    remotes: Vec<Remote>,
    forge_calls: Vec<SimpleCommand>,
}

impl Grants {
    /// For a command that the gate has let pass. `is_approved` says that the person was shown it; otherwise rules have
    /// covered its pushes, and are asked again about all else.
    pub fn of(action: &Action, is_approved: bool) -> Self {
        let Action::Command { line, remotes, .. } = action else { return Self::default() };
        let pushes = remotes.iter().filter(|remote| remote.kind == RemoteKind::Push).cloned();
        // A push learns the remote's branches anyway, and hooks such as that of Git LFS list them again.
        let reached = remotes.iter().filter(|_| is_approved);
        let fetches = reached.map(|remote| Remote { kind: RemoteKind::Fetch, target: remote.target.clone() });
        let remotes = pushes.chain(fetches).collect();
        let commands = is_approved.then(|| wrappers::unwrap(&ShellLine::parse(line)).commands);
        Self { remotes, forge_calls: commands.into_iter().flatten().filter(forge::needs_login).collect() }
    }

    pub fn add(&mut self, remote: Remote) {
        self.remotes.push(remote);
    }

    pub fn covers(&self, need: &Need) -> bool {
        let is_spelled = |call| self.forge_calls.iter().any(|command| forge::is_spelled_by(command, call));
        self.remotes.contains(&remote_of(need)) || matches!(need, Need::Forge(call) if is_spelled(call))
    }

    /// Tells whether it was covered.
    pub fn take(&mut self, need: &Need) -> bool {
        let is_covered = self.covers(need);
        let remote = remote_of(need);
        if let Some(at) = self.remotes.iter().position(|granted| *granted == remote && granted.kind == RemoteKind::Push)
        {
            self.remotes.remove(at);
        }
        is_covered
    }
}

pub fn remote_of(need: &Need) -> Remote {
    match need {
        Need::Transfer(Direction::Fetch, url) => Remote { kind: RemoteKind::Fetch, target: url.to_string() },
        Need::Transfer(Direction::Push, url) => Remote { kind: RemoteKind::Push, target: url.to_string() },
        Need::Forge(call) => {
            let command = SimpleCommand(call.iter().map(Word::literal).collect());
            Remote { kind: RemoteKind::Forge, target: pattern::quoted(&command) }
        }
    }
}
