//! The macOS sandbox's profile, and what the system logs when that denies something. Both are only text, so they are
//! tested on every system.

use std::path::{Path, PathBuf};

use crate::{
    Policy, Refusal,
    policy::{Layout, Rule},
};

/// Stands for [`Seatbelt::tag`] in the profile.
const TAG: &str = "{tag}";
const NEEDS_PROXY: &str =
    "On macOS a program must use HTTPS_PROXY, unless the person opens a port of this machine with a port rule.";

/// A profile for `sandbox-exec`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seatbelt {
    pub profile: String,
    /// The value of each parameter `P0`, `P1`, and so on. No path is ever part of the text.
    pub paths: Vec<PathBuf>,
}

impl Seatbelt {
    /// `temp` is the private temporary folder, and `proxy` the loopback port of Tiller's proxy.
    pub fn new(policy: &Policy, temp: &Path, proxy: u16) -> Self {
        Self::from_layout(&Layout::of(policy), temp, proxy).with_ports(&policy.ports)
    }

    pub(crate) fn from_layout(layout: &Layout, temp: &Path, proxy: u16) -> Self {
        let mut seatbelt =
            Self { profile: include_str!("seatbelt.sbpl").into(), paths: Vec::new() }.with_ports(&[proxy]);
        for (path, rule) in &layout.rules {
            seatbelt.add(path, clauses(*rule));
        }
        for fixture in &layout.fixtures {
            seatbelt.add(&fixture.path, &[("deny file-write*", "literal")]);
        }
        seatbelt.add(temp, clauses(Rule::Writable));
        seatbelt.add(temp, &[("allow network-bind network-inbound network-outbound", "subpath")]);
        seatbelt.profile = seatbelt.profile.replace(TAG, &Self::tag(proxy));
        seatbelt
    }

    pub(crate) fn with_ports(mut self, ports: &[u16]) -> Self {
        for port in ports {
            self.profile += &format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n");
        }
        self
    }

    /// What ends each logged denial of the sandbox with this proxy, and of no other.
    pub fn tag(proxy: u16) -> String {
        format!("tiller-sandbox-{proxy}")
    }

    /// Reads a message such as `Sandbox: touch(7) deny(1) file-write-create /path`, with the tag on a second line.
    /// `None` for another sandbox's, and for what programs try as a matter of course.
    pub fn refusal(message: &str, proxy: u16, policy: &Policy) -> Option<Refusal> {
        let (denial, _) = message.rsplit_once('\n').filter(|(_, tag)| *tag == Self::tag(proxy))?;
        let (operation, target) = denial.split_once(" deny(1) ")?.1.split_once(' ')?;
        let path = PathBuf::from(target);
        if operation.starts_with("file-write") && !path.starts_with("/dev") {
            return Some(if policy.commands_write(&path) { Refusal::Protected(path) } else { Refusal::Write(path) });
        }
        if operation != "network-outbound" || path.ends_with("syslog") {
            return None;
        }
        if path.is_absolute() && !path.ends_with("mDNSResponder") {
            return Some(Refusal::Socket(path));
        }
        let target = target.strip_prefix("remote:*:").map_or("a name server".into(), |port| format!("port {port}"));
        Some(Refusal::Connection { target, why: NEEDS_PROXY.into() })
    }

    fn add(&mut self, path: &Path, clauses: &[(&str, &str)]) {
        for (verdict, reach) in clauses {
            let message =
                if verdict.starts_with("deny") { format!(" (with message \"{TAG}\")") } else { String::new() };
            self.profile += &format!("({verdict} ({reach} (param \"P{}\")){message})\n", self.paths.len());
        }
        self.paths.push(path.into());
    }
}

/// The last clause that matches holds, but one that names an operation beats any with a `*`.
fn clauses(rule: Rule) -> &'static [(&'static str, &'static str)] {
    const STAYS: (&str, &str) = ("deny file-write-unlink", "literal");
    match rule {
        Rule::Writable => &[("allow file-read* file-write*", "subpath"), STAYS],
        Rule::Readable | Rule::Layered => &[("allow file-read*", "subpath")],
        Rule::Pinned => &[STAYS],
        Rule::Frozen => &[("deny file-write*", "subpath")],
        Rule::Hidden | Rule::Blank => &[("deny file-read* file-write*", "subpath")],
    }
}
