use std::fs;
use std::time::Duration;

use tiller_git::{Checkpoints, Limits};
use tiller_protocol::{Resolution, SkipReason, TurnRecord};

use crate::project::{Project, file_tool, id};

fn skipped(project: &Project, turn: &str) -> Vec<(String, SkipReason)> {
    let preview = project.checkpoints.preview(&[turn.into()]).unwrap();
    preview.skipped.into_iter().map(|it| (it.path, it.reason)).collect()
}

/// Where files can be cloned, no size keeps one out of a checkpoint.
fn can_clone(project: &Project) -> bool {
    let [original, clone] = ["original", "clone"].map(|name| project.scratch.path().join(name));
    fs::write(&original, "x").unwrap();
    reflink_copy::reflink(original, clone).is_ok()
}

#[test]
fn a_turn_that_never_writes_leaves_no_record() {
    assert_eq!(Project::plain("touch a").begin().finish(), None);
}

#[test]
fn nested_repositories_are_rewound_and_their_git_is_never_touched() {
    let project = Project::plain(
        "for r in api web; do git init -q $r; (cd $r; echo old > f; git add f; git commit -qm Start); done",
    );
    let before = project.state();
    project.rewind(&project.turn("echo new > api/f; rm web/f"));
    assert_eq!(project.state(), before);
}

#[test]
fn the_projects_git_is_neither_used_nor_touched() {
    let project = Project::committed("echo 1 > a; echo 1 > b");
    project.sh("echo 2 > a; git stash -q; echo 3 > b; git add b; git checkout -q --detach
        git config commit.gpgsign true; git config user.useConfigOnly true
        printf '#!/bin/sh\\nexit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    let before = project.state();
    project.rewind(&project.turn("echo 4 > a; rm b"));
    assert_eq!(project.state(), before);
}

#[test]
fn a_repository_with_no_commit_works() {
    let project = Project::plain("git init -q; echo old > a");
    let turn = project.turn("echo new > a; git add a; git commit -qm First");
    assert_eq!(project.checkpoints.preview(std::slice::from_ref(&turn)).unwrap().commits.len(), 1);
    project.rewind(&turn);
    assert_eq!(project.read("a"), "old\n");
}

#[test]
fn a_change_that_keeps_size_and_time_is_seen() {
    let project = Project::plain("echo 1 > a; touch -t 202001010000 a; sleep 0.05");
    project.rewind(&project.turn("echo 2 > a; touch -t 202001010000 a"));
    assert_eq!(project.read("a"), "1\n");
}

#[test]
fn only_what_tools_rebuild_is_left_out() {
    let folders = "node_modules web/node_modules target docs/target .venv venv env cache out build data data/target";
    let project = Project::committed(&format!(
        "printf 'data\nbuild\nout\n' > .gitignore; touch Cargo.toml; mkdir -p {folders}; echo old > web/node_modules/a"
    ));
    project.sh(&format!("touch venv/pyvenv.cfg cache/CACHEDIR.TAG; for f in {folders}; do echo old > $f/a; done"));
    let turn = project.turn(&format!("touch data/CACHEDIR.TAG; for f in {folders}; do rm $f/a; done"));

    let left_out: Vec<_> = skipped(&project, &turn).into_iter().map(|(path, _)| path).collect();
    assert_eq!(left_out, [".venv", "cache", "node_modules", "target", "venv"]);
    assert_eq!(project.try_rewind(&[&turn], &Resolution::default()).lost, []);
    assert_eq!(
        project.sh("cat web/node_modules/a docs/target/a env/a out/a build/a data/a data/target/a"),
        "old\n".repeat(7)
    );
}

#[test]
fn a_file_tool_can_be_rewound_inside_an_ignored_folder() {
    let project = Project::committed("echo out > .gitignore; mkdir out; echo old > out/a");
    let recorder = project.begin();
    for name in ["out/a", "out/n"] {
        let _call = file_tool(&recorder, &project.root.join(name));
        fs::write(project.root.join(name), "new").unwrap();
    }
    project.rewind(&id(recorder.finish()));
    assert_eq!(project.sh("ls out; cat out/a"), "a\nold\n");
}

#[test]
fn a_workspace_inside_a_repository_follows_its_ignore_rules() {
    let mut project = Project::committed("echo target > .gitignore; mkdir -p app/target; touch app/a");
    project.root.push("app");
    let turn = project.turn("touch n target/out");
    assert_eq!(skipped(&project, &turn), [("target".into(), SkipReason::Rebuildable)]);
}

#[test]
#[cfg_attr(windows, ignore = "needs a named pipe")]
fn a_huge_file_is_named_and_pipes_and_tillers_own_home_are_left_alone() {
    let mut project = Project::plain("mkfifo pipe");
    project.checkpoints = Checkpoints::new(&project.root.join("home"));
    if can_clone(&project) {
        return;
    }
    fs::File::create(project.root.join("video")).unwrap().set_len(5 << 30).unwrap();
    let turn = project.turn("cp pipe pipe2 & echo > pipe; wait; echo more >> video");

    assert_eq!(skipped(&project, &turn), [("video".into(), SkipReason::TooLarge)]);
    project.rewind(&turn);
    assert_eq!(project.sh("ls"), "home\npipe\nvideo\n");
}

#[test]
fn what_a_limit_cuts_off_is_named_and_never_deleted() {
    let fill = "mkdir many; for n in $(seq 30); do echo some words > many/$n; done; echo old > a";
    let default = Limits::default();
    for limits in
        [Limits { entries: 10, ..default }, Limits { bytes: 50, ..default }, Limits { time: Duration::ZERO, ..default }]
    {
        let project = Project::plain(fill).limited(limits);
        let recorder = project.begin();
        assert!(recorder.checkpoint().iter().any(|it| it.reason == SkipReason::OverLimit) || can_clone(&project));
        project.call(&recorder, "echo new > a");
        let turn = id(recorder.finish());
        project.rewind(&turn);
        assert_eq!(fs::read_dir(project.root.join("many")).unwrap().count(), 30);
        assert!(project.has("a"));
    }
}

#[test]
fn small_and_changed_files_come_first_and_gits_objects_are_linked() {
    let videos = "mkdir a; for n in 1 2 3 4; do head -c 1500000 /dev/urandom > a/$n; done";
    let project = Project::committed("mkdir src; echo old > src/main.py; head -c 3000000 /dev/urandom > b")
        .limited(Limits { bytes: 4 << 20, file: 2 << 20, ..Limits::default() });
    project.sh(&format!("git gc -q; git rm -q b; echo edit > src/main.py; {videos}"));
    let turn = project.turn("rm -r src .git");

    assert_eq!(project.try_rewind(&[&turn], &Resolution::default()).lost, []);
    assert_eq!(project.sh("cat src/main.py; git fsck; git cat-file -s HEAD:b"), "edit\n3000000\n");
}

#[test]
fn a_store_that_cannot_be_written_says_so_before_a_call_and_fails_the_record() {
    let project = Project::plain("mkdir ../home; touch ../home/checkpoints a");
    let recorder = project.begin();
    assert_eq!(recorder.checkpoint()[0].reason, SkipReason::StoreFailed);
    let refusal = recorder.file_tool(&project.root.join("a"), &|_| false).err().unwrap();
    assert_eq!(refusal.reason, SkipReason::StoreFailed);
    drop(file_tool(&recorder, &project.root.join("new")));
    assert!(matches!(recorder.finish(), Some(TurnRecord::Failed { .. })));
}

#[test]
fn a_damaged_database_heals_and_keeps_what_can_be_read() {
    const PAGE: usize = 16384;
    // Its header, the root of the objects, their index, the records, and a part of one large object.
    for page in [0, 2, 3, 6, 20] {
        let project = Project::plain("echo old > a; head -c 900000 /dev/urandom > noise");
        let earlier = project.turn("rm a");
        let path = project.scratch.path().join("home/checkpoints/objects.db");
        let mut bytes = fs::read(&path).unwrap();
        bytes[page * PAGE..][..PAGE].fill(0xee);
        fs::write(&path, bytes).unwrap();

        project.sh("echo old > b");
        assert!(page != 20 || project.checkpoints.check().unwrap().damage.is_some());
        let before = project.state();
        project.rewind(&project.turn("rm b noise"));
        assert!(project.state() == before, "page {page}");
        assert!(project.checkpoints.check().unwrap().damage.is_some(), "page {page}");
        if matches!(page, 3 | 20) {
            project.rewind(&earlier);
            assert_eq!(project.read("a"), "old\n");
        }
    }
}

#[test]
fn a_turn_that_is_larger_than_the_store_pushes_no_other_out() {
    let small = Project::plain("echo old > a");
    let large =
        Project { checkpoints: small.checkpoints.clone(), ..Project::plain("head -c 3000000 /dev/urandom > noise") };
    let turns = [small.turn("rm a"), large.turn("rm noise")];
    small.checkpoints.prune(1 << 20).unwrap();

    small.rewind(&turns[0]);
    large.rewind(&turns[1]);
    assert!(small.has("a") && large.has("noise"));
}

#[test]
fn pruning_drops_the_oldest_turns_and_spares_a_running_one() {
    const MEGABYTE: u64 = 1 << 20;
    let project = Project::plain("echo old > a");
    let turns: Vec<_> = (0..8).map(|_| project.turn("head -c 500000 /dev/urandom > noise")).collect();
    let recorder = project.begin();
    project.call(&recorder, "rm a");
    assert!(project.checkpoints.size() > 3 * MEGABYTE);

    project.checkpoints.prune(2 * MEGABYTE).unwrap();
    assert!(project.checkpoints.size() <= 2 * MEGABYTE);
    project.rewind(&id(recorder.finish()));
    assert_eq!(project.read("a"), "old\n");
    project.rewind(&turns[7]);
    let error = project.checkpoints.rewind(&turns[..1], &Resolution::default(), None).unwrap_err();
    assert!(error.message.contains("pruned"), "{error}");
}

#[test]
fn pruning_drops_what_a_checkpoint_that_was_cut_off_wrote_before_any_turn() {
    let project = Project::plain("echo old > a");
    let turn = project.turn("rm a");
    let db = rusqlite::Connection::open(project.scratch.path().join("home/checkpoints/objects.db")).unwrap();
    db.execute("INSERT INTO objects VALUES (randomblob(32), randomblob(3000000))", ()).unwrap();
    drop(db);

    project.checkpoints.prune(1 << 20).unwrap();
    assert!(project.checkpoints.size() < 1 << 20);
    project.rewind(&turn);
    assert_eq!(project.read("a"), "old\n");
}

#[test]
fn many_turns_share_one_new_store() {
    let first = Project::plain("");
    std::thread::scope(|scope| {
        for _ in 0..8 {
            let checkpoints = first.checkpoints.clone();
            scope.spawn(|| {
                let project = Project { checkpoints, ..Project::plain("echo old > a") };
                project.rewind(&project.turn("rm a"));
                assert_eq!(project.read("a"), "old\n");
            });
        }
    });
}
