//! The invariants of rights and budgets, on seeded random cases.

use std::path::Path;

use fastrand::Rng;
use tiller_protocol::{Allowance, Mode, Rights};

const TOOLS: &[&str] = &["read", "write", "shell", "mcp__*", "mcp__git__*", "mcp__git__log", "mcp__db__drop", "*"];
const PATHS: &[&str] = &[".", "src", "src/a", "src/ab", "docs", "srcs"];
const HOSTS: &[&str] = &["a.example", "*.example", "*.a.example", "b.a.example", "other.test"];

fn some(random: &mut Rng, all: &[&str]) -> Option<Vec<String>> {
    random.bool().then(|| all.iter().filter(|_| random.u8(..3) == 0).map(ToString::to_string).collect())
}

fn wish(random: &mut Rng) -> (Rights, Allowance) {
    let mode = random.choice([None, Some(Mode::Plan), Some(Mode::Ask), Some(Mode::Auto), Some(Mode::Full)]).flatten();
    let denied_tools = some(random, &TOOLS[..7]).unwrap_or_default();
    let rights = Rights {
        tools: some(random, TOOLS),
        denied_tools,
        paths: some(random, PATHS),
        hosts: some(random, HOSTS),
        mode,
    };
    let mut limit = || random.bool().then(|| random.u32(1..100));
    (
        rights,
        Allowance { steps: limit(), tokens: limit().map(Into::into), usd: limit().map(Into::into), seconds: limit() },
    )
}

/// All that these rights let a session do, of a set of probes.
fn deeds(rights: &Rights) -> Vec<&'static str> {
    let any = |list: &Option<Vec<String>>, covers: &dyn Fn(&str) -> bool| {
        list.as_ref().is_none_or(|it| it.iter().any(|entry| covers(entry)))
    };
    let tools = TOOLS.iter().filter(|tool| !tool.contains('*') && rights.allows_tool(tool));
    let paths =
        PATHS.iter().filter(|path| any(&rights.paths, &|folder| folder == "." || Path::new(path).starts_with(folder)));
    let hosts = HOSTS.iter().filter(|host| {
        any(&rights.hosts, &|listed| {
            listed == **host || listed.strip_prefix('*').is_some_and(|end| host.ends_with(end))
        })
    });
    tools.chain(paths).chain(hosts).copied().collect()
}

#[test]
fn no_child_has_a_right_or_a_budget_that_its_parent_lacks() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let mut tree = vec![wish(random)];
        for _ in 0..12 {
            let ((parent, outer), (wished, own)) = (tree[random.usize(..tree.len())].clone(), wish(random));
            let (child, budget) = (wished.within(&parent), own.within(outer));
            let both: Vec<_> = deeds(&parent).into_iter().filter(|deed| deeds(&wished).contains(deed)).collect();
            assert_eq!(deeds(&child), both, "seed {seed}");
            assert!(child.highest_mode() <= parent.highest_mode(), "seed {seed}");
            let amounts = |it: Allowance| {
                [it.steps.map(f64::from), it.tokens.map(|n| n as f64), it.usd, it.seconds.map(f64::from)]
            };
            let is_within =
                |(inner, outer): (Option<f64>, Option<f64>)| inner.unwrap_or(f64::MAX) <= outer.unwrap_or(f64::MAX);
            assert!(amounts(budget).into_iter().zip(amounts(outer)).all(is_within), "seed {seed}");
            tree.push((child, budget));
        }
    }
}
