use std::fs;
use std::time::Duration;

use tiller_git::{Checkpoints, Limits};
use tiller_protocol::{Resolution, SkipReason, TurnRecord};

use crate::project::{Project, id};

fn skipped(project: &Project, turn: &str) -> Vec<(String, SkipReason)> {
    let preview = project.checkpoints.preview(&[turn.into()]).unwrap();
    preview.skipped.into_iter().map(|it| (it.path, it.reason)).collect()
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
fn a_removed_git_folder_is_named_as_lost() {
    let project = Project::plain("git init -q api; echo old > api/f");
    let turn = project.turn("rm -rf api");
    assert_eq!(skipped(&project, &turn), [("api/.git".into(), SkipReason::Repository)]);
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
fn tracked_files_in_an_ignored_folder_are_kept() {
    let project = Project::committed(
        "echo vendor > .gitignore; mkdir -p vendor/lib vendor/cache; echo old > vendor/lib/a; git add -f vendor",
    );
    let turn = project.turn("echo new > vendor/lib/a");
    assert_eq!(skipped(&project, &turn), [("vendor/cache".into(), SkipReason::Ignored)]);
    project.rewind(&turn);
    assert_eq!(project.read("vendor/lib/a"), "old\n");
}

#[test]
fn a_file_tool_can_be_rewound_inside_an_ignored_folder() {
    let project = Project::committed("echo out > .gitignore; mkdir out; echo old > out/a");
    let recorder = project.begin();
    for name in ["out/a", "out/n"] {
        let _call = recorder.call(Some(&project.root.join(name)));
        fs::write(project.root.join(name), "new").unwrap();
    }
    project.rewind(&id(recorder.finish()));
    assert_eq!(project.sh("ls out; cat out/a"), "a\nold\n");
}

#[test]
fn a_workspace_inside_a_repository_follows_its_ignore_rules() {
    let mut project = Project::committed("echo target > .gitignore; mkdir -p app/target; touch app/a");
    project.root.push("app");
    let turn = project.turn("touch n");
    assert_eq!(skipped(&project, &turn), [("target".into(), SkipReason::Ignored)]);
}

#[test]
fn huge_files_pipes_and_tillers_own_home_are_named_and_left_alone() {
    let mut project = Project::plain("mkfifo pipe");
    project.checkpoints = Checkpoints::new(&project.root.join("home"));
    fs::File::create(project.root.join("video")).unwrap().set_len(5 << 30).unwrap();
    let turn = project.turn("cp pipe pipe2 & echo > pipe; wait; echo more >> video");

    let mut skipped = skipped(&project, &turn);
    skipped.sort_by(|a, b| a.0.cmp(&b.0));
    let expected = [("home", SkipReason::Ignored), ("pipe", SkipReason::Unreadable), ("video", SkipReason::TooLarge)];
    assert_eq!(skipped, expected.map(|(path, reason)| (path.to_owned(), reason)));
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
        let turn = project.turn("echo new > a");
        assert!(skipped(&project, &turn).iter().any(|(_, reason)| *reason == SkipReason::OverLimit));
        project.rewind(&turn);
        assert_eq!(fs::read_dir(project.root.join("many")).unwrap().count(), 30);
        assert!(project.has("a"));
    }
}

#[test]
fn a_store_that_cannot_be_written_fails_the_record_and_not_the_turn() {
    let project = Project::plain("mkdir -p ../home/checkpoints; seq 1000 > ../home/checkpoints/objects.db");
    let recorder = project.begin();
    project.call(&recorder, "touch n");
    let Some(TurnRecord::Failed { reason }) = recorder.finish() else { panic!("it should fail") };
    assert!(reason.contains("Delete the folder `checkpoints`"), "{reason}");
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
