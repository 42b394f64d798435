//! What an agent's definition leaves out stays closed, whatever the mode, a rule or a person says.

use tiller_protocol::{Action, Remote, RemoteKind, Rights};

use super::{Gate, Verdict, address_of, pattern::covers_host};

impl Gate<'_> {
    /// The refusal, if `action` goes beyond `rights`.
    pub fn beyond(&self, rights: &Rights, action: &Action) -> Option<Verdict> {
        let list = |names: &[String]| if names.is_empty() { "none".into() } else { names.join(", ") };
        let why = match action {
            Action::Write { path, .. } | Action::Delete { path } if self.policy.withholds(path.as_ref()) => {
                format!("This agent may change only these paths: {}.", list(rights.paths.as_ref()?))
            }
            Action::Connect { host, port } => {
                let hosts = rights.hosts.as_ref().filter(|all| !all.iter().any(|it| covers_host(it, host, *port)))?;
                format!("This agent may reach only these hosts: {}.", list(hosts))
            }
            Action::Command { unconfined: Some(_), .. } if rights.paths.is_some() || rights.hosts.is_some() => {
                "This agent is limited to certain paths or hosts, so it cannot leave the sandbox.".into()
            }
            Action::Command { remotes, .. } => {
                let of_remote = |remote: &Remote| self.beyond(rights, &Action::Remote { remote: remote.clone() });
                return remotes.iter().find_map(of_remote);
            }
            Action::Remote { remote } => match address_of(remote) {
                Some((host, port)) => return self.beyond(rights, &Action::Connect { host, port }),
                None if remote.kind != RemoteKind::Fetch && (rights.paths.is_some() || rights.hosts.is_some()) => {
                    "This agent is limited to certain paths or hosts, so it cannot leave the sandbox.".into()
                }
                None => return None,
            },
            _ => return None,
        };
        Some(Verdict::guard(why))
    }
}
