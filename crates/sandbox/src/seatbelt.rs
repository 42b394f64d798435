//! The macOS sandbox's profile, and what the system logs when that denies something. Both are only text, so they are
//! tested on every system.

use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
};

use crate::{
    Policy, Refusal,
    policy::{Layout, Rule},
};

/// Stands for [`Seatbelt::tag`] in the profile.
const TAG: &str = "{tag}";
const NEEDS_PROXY: &str =
    "On macOS a program must use HTTPS_PROXY, unless the person opens a port of this machine with a port rule.";
/// A worktree's files that say where its config and hooks are, and the folders that hold those.
const WORKTREE_CLAUSES: &[(&str, &str)] = &[
    ("file-write*", "/worktrees/[^/]+/(commondir|gitdir|config[.]worktree)$"),
    ("file-write-unlink", "/worktrees(/[^/]+)?$"),
];

/// A profile for `sandbox-exec`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seatbelt {
    pub profile: String,
    /// The value of each parameter `P0`, `P1`, and so on. No path is ever part of the text.
    pub paths: Vec<PathBuf>,
}

impl Seatbelt {
    /// The proxies of all sandboxes listen on these, so that each sandbox can be kept from the others'.
    pub const PROXY_PORTS: Range<u16> = 48_080..48_144;

    /// `temp` is the private temporary folder, `proxy` the port of Tiller's proxy, and `servers` the ports on which
    /// something listens outside.
    pub fn new(policy: &Policy, temp: &Path, proxy: u16, servers: &BTreeSet<u16>) -> Self {
        Self::from_layout(policy, &Layout::of(policy), temp, proxy, servers)
    }

    pub(crate) fn from_layout(
        policy: &Policy,
        layout: &Layout,
        temp: &Path,
        proxy: u16,
        servers: &BTreeSet<u16>,
    ) -> Self {
        let mut seatbelt = Self { profile: include_str!("seatbelt.sbpl").into(), paths: Vec::new() };
        let others = servers.iter().copied().chain(Self::PROXY_PORTS);
        seatbelt.close_ports(others.filter(|port| *port != proxy && !policy.ports.contains(port)).collect());
        for (path, rule) in &layout.rules {
            seatbelt.add(path, clauses(*rule));
        }
        for folder in &layout.worktree_folders {
            seatbelt.protect_worktrees(folder);
        }
        for fixture in &layout.fixtures {
            seatbelt.add(&fixture.path, &[("deny file-write*", "literal")]);
        }
        seatbelt.add(temp, clauses(Rule::Writable));
        seatbelt.add(temp, &[("allow network-bind network-inbound network-outbound", "subpath")]);
        seatbelt.profile = seatbelt.profile.replace(TAG, &Self::tag(proxy));
        seatbelt
    }

    fn close_ports(&mut self, ports: BTreeSet<u16>) {
        let addresses: String = ports.iter().map(|port| format!(" (remote ip \"localhost:{port}\")")).collect();
        self.profile += &format!("(deny network-outbound{addresses} (with message \"{TAG}\"))\n");
    }

    /// A profile cannot be added to, so this covers the worktrees that are made later too.
    fn protect_worktrees(&mut self, folder: &Path) {
        let within = format!("(subpath (param \"P{}\"))", self.paths.len());
        for (operation, pattern) in WORKTREE_CLAUSES {
            let filter = format!("(require-all {within} (regex #\"{pattern}\"))");
            self.profile += &format!("(deny {operation} {filter} (with message \"{TAG}\"))\n");
        }
        self.paths.push(folder.into());
    }

    /// The listening ports in the output of `netstat -an -p tcp`.
    pub fn listening_ports(netstat: &str) -> BTreeSet<u16> {
        let port = |line: &str| line.split_whitespace().nth(3)?.rsplit('.').next()?.parse().ok();
        netstat.lines().filter(|line| line.trim_end().ends_with("LISTEN")).filter_map(port).collect()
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
