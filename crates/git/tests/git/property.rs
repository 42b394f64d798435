//! After any changes by a turn, mixed with a person's to other files and lines, a rewind leaves
//! exactly the person's, and undoing it brings the rest back.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use fastrand::Rng;

use crate::project::{Project, command, id, state};

const SEEDS: u64 = 40;
/// Both edit `shared`, each in their own half.
const START: &str = "for who in agent person; do
    mkdir $who; for n in 0 1 2; do seq 5 > $who/$n; seq 7 > $who$n; done
    for n in 1 2 3 4 5 6; do echo $who $n; done >> shared
done";

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the watcher, or pauses between changes")]
fn a_rewind_leaves_exactly_the_persons_changes() {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let (project, alone) = (Project::plain(START), Project::plain(START));
        let person = |random: &mut Rng, may_share| {
            let seed = random.u64(..);
            for root in [&project.root, &alone.root] {
                change(root, "person", may_share, &mut Rng::with_seed(seed));
            }
        };

        let mut turns = Vec::new();
        for _ in 0..random.usize(1..4) {
            let recorder = project.begin();
            for _ in 0..random.usize(1..6) {
                let call = command(&recorder);
                (0..random.usize(1..4)).for_each(|_| change(&project.root, "agent", true, &mut random));
                drop(call);
                person(&mut random, false);
            }
            turns.push(id(recorder.finish()));
            (0..random.usize(..4)).for_each(|_| person(&mut random, true));
        }

        let before = project.state();
        let applied = project.checkpoints.rewind(&turns, &Default::default(), None).unwrap();
        assert_eq!(applied.conflicts, [], "seed {seed}");
        assert_eq!(project.state(), state(&alone.root), "seed {seed}");
        project.rewind(&id(applied.record));
        assert_eq!(project.state(), before, "seed {seed}");
    }
}

fn change(root: &Path, who: &str, may_share: bool, random: &mut Rng) {
    if may_share && random.bool() {
        return edit_shared(&root.join("shared"), who, random);
    }
    let mut pick = || {
        let folder = ["", "/", "/deep/", "0/"][random.usize(..4)];
        root.join(format!("{who}{folder}{}", random.usize(..4)))
    };
    let (path, other) = (pick(), pick());
    let bytes: Vec<_> = (0..random.usize(..40)).map(|_| b"ab\r\n\0\xff"[random.usize(..6)]).collect();
    // Many of these fail, on a path of the wrong kind. That is as good a case as any.
    let _ = match random.usize(..8) {
        0..=2 => fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, bytes)),
        3 => fs::remove_file(path),
        4 => fs::remove_dir_all(root.join(who).join("deep")).or_else(|_| fs::remove_dir_all(path)),
        5 => fs::rename(path, other),
        6 => symlink("no/where", path),
        _ if path.is_file() => fs::set_permissions(path, PermissionsExt::from_mode(0o600 | random.u32(..0o200))),
        _ => fs::rename(root.join(who), root.join(format!("{who}3"))),
    };
}

/// Keeps the first and last line of each half, so that the two never meet.
fn edit_shared(path: &Path, who: &str, random: &mut Rng) {
    let text = fs::read_to_string(path).unwrap();
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    let first = lines.iter().position(|line| line.starts_with(who)).unwrap();
    let count = lines.iter().filter(|line| line.starts_with(who)).count();
    let (place, line) = (first + 1 + random.usize(..count - 1), format!("{who} {}", random.u32(..)));
    match random.usize(..3) {
        0 if place < first + count - 1 => drop(lines.remove(place)),
        1 if place < first + count - 1 => lines[place] = line,
        _ => lines.insert(place, line),
    }
    fs::write(path, lines.join("\n") + "\n").unwrap();
}
