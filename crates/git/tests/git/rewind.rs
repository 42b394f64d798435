use std::fs;

use tiller_git::{Label, Limits, turn_id};
use tiller_protocol::ConflictReason::{Blocked, Overlap, Shared};
use tiller_protocol::{ErrorCode, Resolution, SessionId, SkipReason};

use crate::project::{Project, command, conflicts, file_tool, force, id};

/// Longer than file times are coarse, for when they are all that tells changes apart.
const PAUSE: &str = "sleep 0.05";

#[test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
fn what_a_command_did_comes_back_byte_for_byte() {
    let project =
        Project::committed("printf '1\\r\\n' > a; echo '* text=auto' > .gitattributes; echo .env > .gitignore");
    project.sh("printf 'caf\\351\\0' > draft.txt; chmod 750 draft.txt; ln -s a link; echo key > .env; chmod 600 .env; mkdir -m 700 empty");
    let before = project.state();
    let turn = project.turn(
        "rm -r draft.txt .env empty; echo 2 > a; chmod +x a; ln -sf gone link; mkdir -p new/deep; touch n new/deep/m",
    );
    let after = project.state();

    let rewind = project.rewind(&turn);
    assert_eq!(project.state(), before);
    project.rewind(&rewind);
    assert_eq!(project.state(), after);
}

#[test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
fn files_folders_and_links_can_take_each_others_place() {
    let project =
        Project::plain("echo a > file; mkdir folder linked ../elsewhere; echo b > folder/b; echo c > linked/c");
    let before = project.state();
    let turn = project
        .turn("rm -r file folder linked; mkdir file; echo x > file/x; echo y > folder; ln -s ../elsewhere linked");
    let after = project.state();

    let rewind = project.rewind(&turn);
    assert_eq!(project.state(), before);
    assert_eq!(project.sh("ls ../elsewhere"), "");
    project.rewind(&rewind);
    assert_eq!(project.state(), after);
}

#[test]
fn later_edits_by_the_person_and_by_other_turns_stay() {
    let project = Project::plain("printf '1\\n2\\n3\\n' > a; echo b > b");
    let turn = project.turn("printf 'agent\\n2\\n3\\n' > a; mkdir new; touch new/n");
    project.sh("printf 'agent\\nperson\\n3\\n' > a; echo u > new/u");
    project.turn("echo other > b");

    project.rewind(&turn);
    assert_eq!(project.sh("cat a b new/*; ls new"), "1\nperson\n3\nother\nu\nu\n");
}

#[test]
fn a_conflict_changes_nothing_until_the_person_chooses() {
    let project = Project::plain("for f in a b c; do echo old > $f; done");
    let turn = project.turn("for f in a b c; do echo agent > $f; done");
    project.sh("echo person > a; echo person > b");
    let before = project.state();

    let applied = project.try_rewind(&[&turn], &Resolution::default());
    assert_eq!(conflicts(&applied), [("a", Overlap), ("b", Overlap)]);
    assert_eq!(project.state(), before);

    let choice = Resolution { keep: vec!["a".into()], overwrite: vec!["b".into()], force: false };
    let applied = project.try_rewind(&[&turn], &choice);
    assert_eq!(project.sh("cat a b c"), "person\nold\nold\n");
    project.rewind(&id(applied.record));
    assert_eq!(project.state(), before);
}

#[test]
fn several_turns_go_back_together() {
    let project = Project::plain("seq 5 > a");
    let first = project.turn("seq 6 > a; echo x > b");
    project.sh("echo 0 > a; seq 6 >> a");
    let second = project.turn("echo 7 >> a; mv b c");

    assert_eq!(project.try_rewind(&[&first, &second], &Resolution::default()).conflicts, []);
    assert_eq!(project.sh("ls; cat a"), "a\n0\n1\n2\n3\n4\n5\n");
}

#[test]
fn what_the_person_saves_between_calls_is_not_the_turns() {
    for watches in [Limits::default().watches, 0] {
        let project = Project::plain("echo old > a; echo old > b").limited(Limits { watches, ..Limits::default() });
        let recorder = project.begin();
        project.call(&recorder, "echo agent > a");
        project.sh(&format!("{PAUSE}; echo person > b; echo u > u; {PAUSE}"));
        project.call(&recorder, "touch n");

        project.rewind(&id(recorder.finish()));
        assert_eq!(project.sh("cat a b; ls"), "old\nperson\na\nb\nu\n");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the watcher")]
fn a_save_between_commands_is_kept_from_the_next_and_one_on_top_of_a_change_is_a_conflict() {
    let project = Project::plain("seq 9 > a; seq 9 > b; seq 9 > early; touch theirs");
    let recorder = project.begin();
    project.sh("echo person >> early");
    project.call(&recorder, "echo agent >> a; echo agent >> early");
    project.sh("echo new > mine; rm theirs");
    project.call(&recorder, "echo agent >> b; rm mine");
    project.sh("echo person >> b");
    let turn = id(recorder.finish());

    let applied = project.try_rewind(&[&turn], &Resolution::default());
    assert_eq!(conflicts(&applied), [("b", Shared)]);
    project.try_rewind(&[&turn], &force());
    assert_eq!(project.sh("cat mine; tail -qn1 a b early; ls"), "new\n9\n9\nperson\na\nb\nearly\nmine\n");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the watcher")]
fn a_folders_mode_goes_back_though_the_person_has_saved_a_file_in_it() {
    let project = Project::plain("mkdir -m 755 notes");
    let recorder = project.begin();
    project.call(&recorder, "chmod 700 notes");
    project.sh(&format!("{PAUSE}; touch notes/mine"));
    project.rewind(&id(recorder.finish()));
    assert_eq!(project.sh("stat -c %a notes; ls notes"), "755\nmine\n");
}

#[test]
fn keeping_a_file_gives_the_persons_version_though_the_agent_deleted_it_later() {
    let project = Project::plain("echo old > a");
    let first = project.turn("echo agent > a");
    project.sh("echo person > a");
    let second = project.turn("rm a");

    assert_eq!(conflicts(&project.try_rewind(&[&first, &second], &Resolution::default())), [("a", Overlap)]);
    project.try_rewind(&[&first, &second], &Resolution { keep: vec!["a".into()], ..Resolution::default() });
    assert_eq!(project.read("a"), "person\n");
}

#[test]
fn what_changes_while_only_a_job_runs_is_listed_and_only_deletions_are_taken_back() {
    let project = Project::plain("echo old > a; echo old > b; echo old > c");
    let recorder = project.begin();
    let start = command(&recorder);
    let job = recorder.unobserved_job();
    drop(start);
    let turn = id(recorder.finish());
    project.sh(&format!("{PAUSE}; rm a; echo new > b; echo new > c"));

    let preview = project.checkpoints.preview(std::slice::from_ref(&turn)).unwrap();
    let uncertain: Vec<_> = preview.uncertain.iter().map(|it| (&*it.path, it.rewound)).collect();
    assert_eq!(uncertain, [("a", true), ("b", false), ("c", false)]);
    project.try_rewind(&[&turn], &Resolution { overwrite: vec!["c".into()], ..Resolution::default() });
    assert_eq!(project.sh("cat a b c"), "old\nnew\nold\n");
    drop(job);
}

#[test]
fn another_sessions_edit_during_a_long_command_stays() {
    let project = Project::plain("echo old > a; echo old > b");
    let (recorder, other) = (project.begin(), project.begin_in(&project.root, &SessionId::random()));
    let command = command(&recorder);
    project.sh("echo agent > a");
    let edit = file_tool(&other, &project.root.join("b"));
    project.sh("echo other > b");
    drop((edit, command));
    let (turn, other) = (id(recorder.finish()), id(other.finish()));

    project.rewind(&turn);
    assert_eq!(project.sh("cat a b"), "old\nother\n");
    project.rewind(&other);
    assert_eq!(project.read("b"), "old\n");
}

#[test]
fn two_commands_at_once_cannot_be_told_apart() {
    let project = Project::plain("echo old > a");
    let (recorder, other) = (project.begin(), project.begin_in(&project.root, &SessionId::random()));
    let calls = (command(&recorder), command(&other));
    project.sh("echo new > a");
    drop(calls);

    let applied = project.try_rewind(&[&id(recorder.finish())], &Resolution::default());
    assert_eq!(conflicts(&applied), [("a", Shared)]);
}

#[test]
fn a_file_ignored_only_by_a_rewound_line_survives() {
    let project = Project::committed("echo '*.log' > .gitignore");
    project.sh("echo data > local.db; mkdir cache; echo kept > cache/x");
    let turn = project.turn("printf 'local.db\\ncache/\\n' >> .gitignore; echo changed > cache/x");

    project.rewind(&turn);
    assert_eq!(project.sh("cat .gitignore local.db cache/x"), "*.log\ndata\nkept\n");
}

#[test]
fn a_folder_that_the_turn_stopped_ignoring_or_renamed_survives() {
    let project = Project::committed(
        "printf 'data/\\ncache/\\n' > .gitignore; mkdir data cache; echo 1 > data/x; echo 2 > cache/y",
    );
    let turn = project.turn(": > .gitignore; mv cache moved");

    project.rewind(&turn);
    assert_eq!(project.sh("cat data/x cache/y; ls"), "1\n2\ncache\ndata\n");
}

#[test]
fn a_turn_that_was_cut_off_can_be_rewound() {
    let project = Project::plain("echo old > a; echo old > b");
    let recorder = project.begin();
    project.call(&recorder, "rm a; touch n");
    let turn = turn_id(&project.session, 1);
    let running = project.checkpoints.preview(std::slice::from_ref(&turn)).unwrap_err();
    assert_eq!(running.code, ErrorCode::Conflict);
    drop(recorder);
    project.sh(&format!("{PAUSE}; echo person > b; touch u"));

    project.rewind(&turn);
    assert_eq!(project.sh("cat a b; ls"), "old\nperson\na\nb\nu\n");
}

#[test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
fn nothing_is_written_through_a_link_or_over_a_folder_even_by_force() {
    let project = Project::plain("mkdir src ../elsewhere; echo a > src/a; echo b > b");
    let turn = project.turn("rm src/a b");
    project.sh("rmdir src; ln -s ../elsewhere src; mkdir b; touch b/mine");

    assert_eq!(conflicts(&project.try_rewind(&[&turn], &force())), [("b", Blocked), ("src/a", Blocked)]);
    assert_eq!(project.sh("ls ../elsewhere"), "");
}

#[test]
fn the_preview_tells_what_would_change_and_what_cannot() {
    let project = Project::committed("echo target > .gitignore; echo old > a; mkdir target");
    let turn = [project.turn("echo new > a; git commit -qam 'Change a'; touch target/out")];
    let before = project.state();

    let preview = project.checkpoints.preview(&turn).unwrap();
    assert_eq!(preview.files.iter().map(|file| &*file.path).collect::<Vec<_>>(), ["a"]);
    assert_eq!((&*preview.skipped[0].path, preview.skipped[0].changed), ("target", true));
    assert_eq!(preview.commits.iter().map(|it| &*it.summary).collect::<Vec<_>>(), ["Change a"]);
    let diff = project.checkpoints.preview_diff(&turn, "a", 3).unwrap().diff;
    assert_eq!(diff.hunks[0].lines.iter().map(|line| &*line.text).collect::<Vec<_>>(), ["new", "old"]);
    assert_eq!(project.state(), before);
}

#[test]
fn a_file_whose_copy_is_gone_is_named_and_the_others_come_back() {
    let project = Project::plain("echo one > a; echo two > b; echo three > c");
    let turn = project.turn("echo new > a; rm b c; touch n");
    let store = project.scratch.path().join("home/checkpoints");
    let db = rusqlite::Connection::open(store.join("objects.db")).unwrap();
    db.execute("DELETE FROM objects WHERE id = ?", [blake3::hash(b"one\n").as_bytes()]).unwrap();
    db.execute("UPDATE objects SET data = x'00' WHERE id = ?", [blake3::hash(b"two\n").as_bytes()]).unwrap();

    let lost = project.try_rewind(&[&turn], &force()).lost;
    let lost: Vec<_> = lost.iter().map(|it| (&*it.path, it.reason)).collect();
    assert_eq!(lost, [("a", SkipReason::Missing), ("b", SkipReason::Missing)]);
    assert_eq!(project.sh("ls; cat a c"), "a\nc\nnew\nthree\n");
    assert!(project.checkpoints.check().unwrap().damage.is_some());

    fs::remove_dir_all(store).unwrap();
    let error = project.checkpoints.rewind(&[turn], &force(), None).unwrap_err();
    assert!(error.message.contains("checkpoint is gone"), "{error}");
}

#[test]
fn a_rewind_is_found_again_by_its_label() {
    let project = Project::plain("");
    let turn = [project.turn("touch n")];
    let label = Label { id: "mine".into(), note: "for the log".into() };
    let applied = project.checkpoints.rewind(&turn, &Resolution::default(), Some(label)).unwrap();
    assert_eq!(project.checkpoints.find("mine").unwrap(), applied.record.zip(Some("for the log".into())));
}

#[test]
fn a_path_is_kept_however_it_is_named() {
    let project = Project::plain("mkdir docs; for f in a b docs/c renamed; do echo $f > $f; done");
    let turn = project.turn("for f in a b docs/c; do echo agent > $f; done; mv renamed moved");
    let keep = |paths: &[&str]| Resolution { keep: paths.iter().map(ToString::to_string).collect(), ..force() };

    let before = project.state();
    let refused = project.checkpoints.rewind(std::slice::from_ref(&turn), &keep(&["mistyped"]), None);
    assert!(refused.unwrap_err().to_string().contains("no mistyped to keep"));
    assert_eq!(project.state(), before);

    project.try_rewind(&[&turn], &keep(&["./a", "docs/", "renamed"]));
    assert_eq!(project.sh("cat a b docs/c moved"), "agent\nb\nagent\nrenamed\n");
}
