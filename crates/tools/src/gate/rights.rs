//! What an agent's definition leaves out stays closed, whatever the mode, a rule or a person says.

use tiller_protocol::{Action, PatchedFile, Remote, RemoteKind, Rights, Text, text};

use super::{Gate, Verdict, address_of, pattern::covers_host, write_to};
use crate::ApplyPatch;

impl Gate<'_> {
    /// The refusal, if `action` goes beyond `rights`.
    pub fn refusal_by_rights(&self, rights: &Rights, action: &Action) -> Option<Verdict> {
        let list = |names: &[String]| match names {
            [] => text!("gate-none"),
            names => Text::list(names.iter().map(Text::verbatim)),
        };
        let why = match action {
            Action::Write { path, .. } | Action::Delete { path } if self.policy.withholds(path.as_ref()) => {
                text!("gate-only-paths", paths = list(rights.paths.as_ref()?))
            }
            Action::Patch { files } => {
                match files.iter().find_map(|file| ApplyPatch::lacking_tool(rights, file.kind)) {
                    Some(tool) => text!("gate-patch-needs-tool", tool),
                    None => {
                        let mut paths = files.iter().flat_map(PatchedFile::paths);
                        return paths.find_map(|path| self.refusal_by_rights(rights, &write_to(path.as_ref())));
                    }
                }
            }
            Action::Connect { host, port } => {
                let hosts =
                    rights.hosts.as_ref().filter(|all| !all.iter().any(|pattern| covers_host(pattern, host, *port)))?;
                text!("gate-only-hosts", hosts = list(hosts))
            }
            Action::Command { unconfined: Some(_), .. } if rights.paths.is_some() || rights.hosts.is_some() => {
                text!("limited-agent-stays-confined")
            }
            Action::Command { remotes, .. } => {
                let of_remote =
                    |remote: &Remote| self.refusal_by_rights(rights, &Action::Remote { remote: remote.clone() });
                return remotes.iter().find_map(of_remote);
            }
            Action::Remote { remote } => match address_of(remote) {
                Some((host, port)) => return self.refusal_by_rights(rights, &Action::Connect { host, port }),
                None if remote.kind != RemoteKind::Fetch && (rights.paths.is_some() || rights.hosts.is_some()) => {
                    text!("limited-agent-stays-confined")
                }
                None => return None,
            },
            _ => return None,
        };
        Some(Verdict::guard(why))
    }
}
