//! The macOS sandbox's profile. It is only text, so it is built and tested on every system.

use std::path::{Path, PathBuf};

use crate::{
    Policy,
    policy::{Layout, Rule},
};

/// A profile for `sandbox-exec`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seatbelt {
    pub profile: String,
    /// The value of each parameter `P0`, `P1`, and so on. No path is ever part of the text.
    pub paths: Vec<PathBuf>,
}

impl Seatbelt {
    /// `temp` is the private temporary folder, and `proxy` the one loopback port that is open.
    pub fn new(policy: &Policy, temp: &Path, proxy: u16) -> Self {
        Self::from_layout(&Layout::of(policy), temp, proxy)
    }

    pub(crate) fn from_layout(layout: &Layout, temp: &Path, proxy: u16) -> Self {
        let mut seatbelt = Self { profile: include_str!("seatbelt.sbpl").into(), paths: Vec::new() };
        seatbelt.profile += &format!("(allow network-outbound (remote ip \"localhost:{proxy}\"))\n\n");
        for (path, rule) in &layout.rules {
            seatbelt.add(path, clauses(*rule));
        }
        for fixture in &layout.fixtures {
            seatbelt.add(&fixture.path, &[("deny file-write*", "literal")]);
        }
        seatbelt.add(temp, clauses(Rule::Writable));
        seatbelt.add(temp, &[("allow network-bind network-inbound network-outbound", "subpath")]);
        seatbelt
    }

    fn add(&mut self, path: &Path, clauses: &[(&str, &str)]) {
        for (verdict, reach) in clauses {
            self.profile += &format!("({verdict} ({reach} (param \"P{}\")))\n", self.paths.len());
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
