//! The person's uncommitted edits survive every merge, and enter no commit.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;
use tiller_git::{Scope, WorktreeDir};
use tiller_protocol::ConflictReason::Overlap;
use tiller_protocol::{CommitInfo, Merged, Resolution, Result, UndoableKind};

use crate::project::{Project, conflicts, force, id, sh};

const SEEDS: u64 = 40;

/// A script that changes these lines of `a`, as `seq` wrote them.
fn edit(word: &str, lines: &[u32]) -> String {
    let edits: String = lines.iter().map(|line| format!("s/^{line}$/{word}{line}/;")).collect();
    format!("sed -i.bak '{edits}' a; rm a.bak")
}

/// The edited lines of `a`: in the last commit, in the index, and on disk.
fn edited(project: &Project) -> [String; 3] {
    ["git show HEAD:a", "git show :a", "cat a"]
        .map(|show| project.sh(&format!("{show} | grep '[a-z]' | xargs")).trim().into())
}

fn git_commit(project: &Project, index: &Path) {
    project.sh(&format!("GIT_INDEX_FILE={} git commit -qm Work", index.display()));
}

fn try_commit(project: &Project, place: &WorktreeDir, resolution: &Resolution) -> Result<Merged> {
    let mut committer = |index: &Path| {
        git_commit(project, index);
        Ok(())
    };
    project.worktrees().merge(place, resolution, Some(&mut committer))
}

fn commit(project: &Project, place: &WorktreeDir) -> Merged {
    try_commit(project, place, &Resolution::default()).unwrap()
}

fn apply(project: &Project, place: &WorktreeDir, resolution: &Resolution) -> Merged {
    project.worktrees().merge(place, resolution, None).unwrap()
}

/// The worktree has changed line 20, and the person these.
fn clash(lines: &[u32]) -> (Project, WorktreeDir) {
    let project = Project::committed("seq 60 > a");
    let place = project.worktree("w", &edit("agent", &[20]));
    project.sh(&edit("mine", lines));
    (project, place)
}

const RESOLVE: &str = "sed -i.bak '/^<<</,/^===/d; /^>>>/d; s/^agent/both/' a; rm a.bak";

#[test]
fn a_hand_over_takes_only_the_lines_that_clash() {
    let (project, place) = clash(&[20, 21, 50]);
    assert_eq!(conflicts(&commit(&project, &place).applied), [("a", Overlap)]);
    project.worktrees().hand_over(&place).unwrap();
    assert_eq!(sh(&place.path, "grep mine a"), "mine20\n");

    sh(&place.path, RESOLVE);
    let merged = commit(&project, &place);
    assert_eq!(edited(&project), ["both20", "both20", "both20 mine21 mine50"]);
    project.checkpoints.undo(&merged.overwrite.unwrap(), &Resolution::default()).unwrap();
    assert_eq!(edited(&project), ["both20", "both20", "mine20 mine21 mine50"]);
}

#[test]
fn a_conflict_with_a_commit_is_handed_over_without_the_edits_on_top_of_it() {
    let (project, place) = clash(&[20]);
    project.sh(&format!("git commit -qam Mine; {}", edit("dirty", &[21, 50])));
    project.worktrees().hand_over(&place).unwrap();
    sh(&place.path, &format!("! grep dirty a; {RESOLVE}"));
    commit(&project, &place);
    assert_eq!(edited(&project), ["both20", "both20", "both20 dirty21 dirty50"]);
}

#[test]
fn a_conflict_that_only_the_commit_has_is_handed_over_too() {
    let (project, place) = clash(&[20]);
    project.sh("git commit -qam Mine; seq 60 > a");
    assert_eq!(conflicts(&commit(&project, &place).applied), [("a", Overlap)]);
    project.worktrees().hand_over(&place).unwrap();
    assert_eq!(sh(&place.path, "grep '^[am]' a"), "mine20\nagent20\n");
}

#[test]
fn edits_to_a_file_that_the_worktree_deleted_and_then_kept_stay_uncommitted() {
    let project = Project::committed("seq 60 > a");
    let place = project.worktree("w", "rm a");
    project.sh(&edit("mine", &[50]));
    project.worktrees().hand_over(&place).unwrap();
    sh(&place.path, &edit("agent", &[20]));
    commit(&project, &place);
    assert_eq!(edited(&project), ["agent20", "agent20", "agent20 mine50"]);
}

#[test]
fn overwriting_replaces_only_the_lines_that_clash_and_outlasts_its_worktree() {
    let (project, place) = clash(&[19, 20, 21, 50]);
    let overwrite = try_commit(&project, &place, &force()).unwrap().overwrite.unwrap();
    assert_eq!(edited(&project), ["agent20", "agent20", "mine19 agent20 mine21 mine50"]);
    assert!(project.worktrees().remove(&place, false, |_| Ok(())).unwrap().removed);
    project.sh(&edit("later", &[5]));

    let listed = || project.checkpoints.undoable(&project.root).unwrap();
    let summary = || listed().into_iter().map(|it| (it.kind, it.paths.concat(), it.undone)).collect::<Vec<_>>();
    assert_eq!(summary(), [(UndoableKind::Overwrite, "a".into(), false)]);
    for _ in 0..2 {
        project.checkpoints.undo(&overwrite, &Resolution::default()).unwrap();
        assert_eq!(edited(&project)[2], "later5 mine19 mine20 mine21 mine50");
        assert_eq!(summary(), [(UndoableKind::Overwrite, "a".into(), true)]);
    }
    project.checkpoints.redo(&overwrite, &Resolution::default()).unwrap();
    assert_eq!(edited(&project)[2], "later5 mine19 agent20 mine21 mine50");
}

#[test]
fn overwriting_keeps_lines_added_beside_a_clash_and_joins_no_lines() {
    let cases = [
        [
            "let a = 1;\r\nend\r\n",
            "let a = 2;\r\nmore\r\nend\r\n",
            "let a = 3;\r\nend\r\n",
            "let a = 3;\r\nmore\r\nend\r\n",
        ],
        ["one\ntwo\n", "one\ntwo\nthree\n", "one\nlast", "one\nlast"],
        ["one\ntwo", "first\ntwo\nmine", "one\ntwo\nagent", "first\ntwo\nagent"],
    ];
    for [base, mine, agent, expected] in cases {
        let project = Project::committed(&format!("printf '{base}' > a"));
        let place = project.worktree("w", &format!("printf '{agent}' > a"));
        project.sh(&format!("printf '{mine}' > a"));
        assert_eq!(conflicts(&apply(&project, &place, &Resolution::default()).applied), [("a", Overlap)]);
        apply(&project, &place, &force());
        assert_eq!(project.read("a"), expected);
    }
}

#[test]
fn a_forced_rewind_replaces_only_the_lines_that_clash() {
    let project = Project::committed("seq 60 > a");
    let turn = project.turn(&edit("agent", &[20]));
    project.sh(&format!("sed -i.bak s/agent/mine/ a; {}", edit("mine", &[21, 50])));
    project.try_rewind(&[&turn], &force());
    assert_eq!(edited(&project)[2], "mine21 mine50");
}

#[test]
fn a_file_that_was_left_as_it_is_conflicts_again_after_an_undo() {
    let (project, place) = clash(&[20]);
    let keep = Resolution { keep: vec!["a".into()], ..Resolution::default() };
    let merge = id(apply(&project, &place, &keep).applied.record);
    assert_eq!(apply(&project, &place, &Resolution::default()).applied.conflicts, []);
    project.checkpoints.undo(&merge, &Resolution::default()).unwrap();
    assert_eq!(conflicts(&apply(&project, &place, &Resolution::default()).applied), [("a", Overlap)]);

    sh(&place.path, "touch n");
    apply(&project, &place, &keep);
    project.worktrees().undo_merge(&place, &Resolution::default()).unwrap();
    assert_eq!(conflicts(&apply(&project, &place, &Resolution::default()).applied), [("a", Overlap)]);
}

#[test]
fn work_that_overwrote_a_commit_in_the_files_is_not_left_out_of_a_later_commit() {
    let (project, place) = clash(&[20]);
    project.sh("git commit -qam Mine");
    apply(&project, &place, &force());
    assert_eq!(conflicts(&commit(&project, &place).applied), [("a", Overlap)]);
    try_commit(&project, &place, &force()).unwrap();
    assert_eq!(edited(&project), ["agent20"; 3]);
}

#[test]
fn what_is_staged_stays_staged_and_is_never_lost() {
    let (project, place) = clash(&[40]);
    project.sh(&format!("git add a; seq 60 > a; {}", edit("mine", &[50])));
    commit(&project, &place);
    assert_eq!(edited(&project), ["agent20", "agent20 mine40", "agent20 mine50"]);

    let (project, place) = clash(&[20]);
    project.sh("git add a; seq 60 > a");
    assert!(try_commit(&project, &place, &force()).unwrap_err().message.contains("Commit or unstage"));
    assert_eq!(edited(&project), ["", "mine20", ""]);
}

#[test]
fn a_staged_rename_or_removal_and_a_hidden_edit_stay_as_they_are() {
    let project = Project::committed("seq 60 > a; seq 100 160 > b; seq 200 260 > c");
    let place = project.worktree("w", "for file in a b c; do echo agent >> $file; done");
    project.sh("git mv a moved; git rm -q --cached b; git update-index --skip-worktree c; sed -i.bak 1d c; rm c.bak");
    commit(&project, &place);
    assert_eq!(project.sh("git show --format= --numstat"), "1\t0\ta\n1\t0\tb\n1\t0\tc\n");
    assert_eq!(project.sh("git status -s; tail -qn1 moved b c"), "D  b\nR  a -> moved\n?? b\nagent\nagent\nagent\n");
}

#[test]
fn a_hook_may_format_the_work_and_may_not_add_the_persons_edits() {
    let (project, place) = clash(&[50]);
    project.sh("printf '#!/bin/sh\\nsed -i.bak s/agent/tidy/ a; rm a.bak; git add a' > .git/hooks/pre-commit");
    project.sh("chmod +x .git/hooks/pre-commit");
    let refusal = try_commit(&project, &place, &Resolution::default()).unwrap_err();
    assert!(refusal.message.contains("a hook added your uncommitted changes to a"), "{refusal}");
    assert_eq!(edited(&project)[..2], ["", ""]);
    assert!(project.read("a").contains("mine50"));

    project.sh("git checkout -q a");
    commit(&project, &place);
    assert_eq!(edited(&project), ["tidy20"; 3]);
}

#[test]
fn a_commit_that_the_person_makes_meanwhile_is_not_reversed() {
    let (project, place) = clash(&[]);
    let mut committer = |index: &Path| {
        project.sh("touch b; git add b; git commit -qm Mine b");
        git_commit(&project, index);
        Ok(())
    };
    let refusal = project.worktrees().merge(&place, &Resolution::default(), Some(&mut committer)).unwrap_err();
    assert!(refusal.message.contains("changed meanwhile"), "{refusal}");
    assert_eq!(project.sh("git log --format=%s; git status -s"), "Mine\nStart\n");
}

#[test]
fn what_the_person_does_while_a_post_commit_hook_runs_stays() {
    for meanwhile in ["git commit -qam Mine", "git commit -qa --amend -m Mine", "git switch -qc topic"] {
        let (project, place) = clash(&[50]);
        let mut tip = String::new();
        let mut committer = |index: &Path| {
            git_commit(&project, index);
            tip = project.sh(&format!("{meanwhile}; git rev-parse HEAD"));
            Ok(())
        };
        project.worktrees().merge(&place, &Resolution::default(), Some(&mut committer)).unwrap();
        assert_eq!(project.sh("git rev-parse HEAD; git diff --cached"), tip, "{meanwhile}");
        assert_eq!(edited(&project)[2], "agent20 mine50");
    }
}

#[test]
fn commit_index_and_files_agree_whenever_a_merge_is_cut_short() {
    for is_committed in [true, false] {
        let (project, place) = clash(&[40]);
        project.sh(&format!("git add a; {}", edit("mine", &[50])));
        let mut die = |index: &Path| {
            if is_committed {
                git_commit(&project, index);
            }
            panic!("cut short")
        };
        let merge = || project.worktrees().merge(&place, &Resolution::default(), Some(&mut die));
        assert!(catch_unwind(AssertUnwindSafe(merge)).is_err());
        let merged = ["agent20", "agent20 mine40", "agent20 mine40 mine50"];
        assert_eq!(edited(&project)[1..], merged[1..]);

        project.checkpoints.recover();
        assert_eq!(edited(&project), if is_committed { merged } else { ["", "mine40", "mine40 mine50"] });
        assert_eq!(commit(&project, &place).commit.is_none(), is_committed);
        assert_eq!(edited(&project), merged);
    }
}

#[test]
fn commits_that_the_project_has_left_behind_are_no_part_of_the_work() {
    for leave in ["git switch -qc older HEAD^", "git reset -q HEAD^"] {
        let project = Project::committed("seq 60 > a");
        project.sh("touch later; git add later; git commit -qm Later");
        let place = project.worktree("w", &edit("agent", &[20]));
        project.sh(leave);
        assert_eq!(project.checkpoints.review(&place.path, &Scope::Branch).unwrap().files.len(), 1);
        assert!(project.worktrees().catch_up(&place).unwrap());
        commit(&project, &place);
        assert_eq!(project.sh("git show --format= --name-only"), "a\n", "{leave}");
    }
}

#[test]
fn what_an_earlier_version_settled_still_counts_and_can_be_undone() {
    let (project, place) = clash(&[20]);
    sh(&place.path, "touch n");
    let merge =
        id(apply(&project, &place, &Resolution { keep: vec!["a".into()], ..Resolution::default() }).applied.record);
    let db = rusqlite::Connection::open(project.scratch.path().join("home/checkpoints/objects.db")).unwrap();
    let as_before = "UPDATE records SET state = json_object('settled', json_object('merge', ?1,
        'files', json_remove(state -> '$.settled.merges[0].files', '$.a.head', '$.n.head'))) WHERE id GLOB 'worktree-*'";
    assert_eq!(db.execute(as_before, [&merge]).unwrap(), 1);
    db.execute("UPDATE records SET note = '' WHERE id = ?", [&merge]).unwrap();
    fs::remove_file(place.path.with_file_name(".w.start")).unwrap();

    assert_eq!(apply(&project, &place, &Resolution::default()).applied.conflicts, []);
    assert_eq!(project.checkpoints.undoable(&project.root).unwrap()[0].record, merge);
    project.worktrees().undo_merge(&place, &Resolution::default()).unwrap();
    assert!(!project.has("n"));
    assert_eq!(conflicts(&apply(&project, &place, &Resolution::default()).applied), [("a", Overlap)]);
}

fn commit_chosen(project: &Project, folder: &str, paths: &[&str]) -> Result<CommitInfo> {
    let add = |index: &Path, list: &Path| {
        let (index, list) = (index.display(), list.display());
        project.sh(&format!("GIT_INDEX_FILE={index} git update-index --add --remove --replace -z --stdin < {list}"));
        Ok(())
    };
    let mut committer = |index: &Path| {
        git_commit(project, index);
        Ok(())
    };
    let paths: Vec<_> = paths.iter().map(|path| path.to_string()).collect();
    project.checkpoints.commit_files(&project.root.join(folder), &paths, add, &mut committer)
}

#[test]
fn chosen_files_are_committed_from_a_subfolder_and_as_the_first_commit() {
    let project = Project::plain("git init -qb main; mkdir app; touch app/a app/b staged; git add staged");
    commit_chosen(&project, "app", &["a"]).unwrap();
    assert_eq!(project.sh("git ls-tree -r --name-only HEAD; git status -s"), "app/a\nA  staged\n?? app/b\n");
    assert!(commit_chosen(&project, "app", &["a"]).unwrap_err().message.contains("nothing to commit"));
}

#[test]
fn chosen_files_never_conclude_the_persons_own_merge() {
    let project = Project::committed("touch a");
    project.sh("git switch -qc other; touch b; git add b; git commit -qm b; git switch -q main
        git merge -q --no-ff --no-commit other; echo new > a");
    assert!(commit_chosen(&project, "", &["a"]).unwrap_err().message.contains("middle of a merge"));
}

/// Who has changed one line of the file, and how.
#[derive(Clone, Copy)]
struct Line {
    number: usize,
    agent: bool,
    person: bool,
    staged: bool,
    /// The person has added a line after it.
    followed: bool,
}

impl Line {
    fn text(&self, author: Option<&str>, followed: bool) -> String {
        let number = self.number;
        let added = if followed { format!("+{number}+\n") } else { String::new() };
        let name = (number * 7919).to_string().repeat(3);
        format!("{name} {}\n{added}", author.unwrap_or_default())
    }
}

#[test]
fn the_persons_edits_survive_any_merge_and_never_enter_its_commit() {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let mut lines: Vec<_> = (1..=24)
            .map(|number| {
                let [agent, person, staged, followed] = [5, 3, 2, 6].map(|odds| random.u8(..odds) == 0);
                Line { number, agent: agent || number == 1, person, staged: person && staged, followed }
            })
            .collect();
        // A line added amid lines that the agent rewrote is a clash of its own.
        for place in 1..lines.len() {
            lines[place - 1].followed &= !(lines[place - 1].agent && lines[place].agent);
        }
        let ending = if random.bool() { "\r\n" } else { "\n" };
        let file = |line: &dyn Fn(&Line) -> String| lines.iter().map(line).collect::<String>().replace('\n', ending);
        let mine = file(&|it| it.text(it.person.then_some("me"), it.followed));
        let work = file(&|it| it.text(it.agent.then_some("ai"), false));

        let project = Project::plain("git init -qb main");
        let write = |root: &Path, text: &str| fs::write(root.join("a"), text).unwrap();
        write(&project.root, &file(&|it| it.text(None, false)));
        project.sh("git add a; git commit -qm Start");
        let place = project.worktree("w", "");
        write(&place.path, &work);
        write(&project.root, &file(&|it| it.text(it.staged.then_some("me"), false)));
        project.sh("git add a; echo mine > untracked");
        write(&project.root, &mine);

        let clashes = lines.iter().any(|it| it.agent && it.person);
        let mut resolution = force();
        if clashes && random.bool() {
            assert_eq!(conflicts(&commit(&project, &place).applied), [("a", Overlap)], "seed {seed}");
            project.worktrees().hand_over(&place).unwrap();
            let handed = fs::read_to_string(place.path.join("a")).unwrap();
            for line in lines.iter().filter(|it| it.person) {
                assert_eq!(handed.contains(line.text(Some("me"), false).trim_end()), line.agent, "seed {seed}");
            }
            assert!(!handed.contains('+'), "seed {seed}");
            write(&place.path, &work);
            resolution = Resolution::default();
        }
        // Staged lines that an earlier merge took out of the file would stop the commit.
        let may_apply_first = !lines.iter().any(|it| it.agent && it.staged);
        let applied = (may_apply_first && random.bool()).then(|| apply(&project, &place, &resolution));
        let committed = try_commit(&project, &place, &resolution).unwrap();
        assert_eq!(committed.applied.conflicts, [], "seed {seed}");

        let on_top = |it: &Line, mine: bool| if it.agent { Some("ai") } else { mine.then_some("me") };
        assert_eq!(project.sh("git ls-tree --name-only HEAD; git show HEAD:a"), format!("a\n{work}"), "seed {seed}");
        assert_eq!(project.sh("git show :a"), file(&|it| it.text(on_top(it, it.staged), false)), "seed {seed}");
        assert_eq!(project.read("a"), file(&|it| it.text(on_top(it, it.person), it.followed)), "seed {seed}");

        let overwrite = applied.unwrap_or(committed).overwrite;
        assert_eq!(overwrite.is_some(), clashes, "seed {seed}");
        if let Some(overwrite) = overwrite {
            project.checkpoints.undo(&overwrite, &Resolution::default()).unwrap();
            let restored = project.read("a");
            assert!(mine.lines().filter(|it| it.contains(['m', '+'])).all(|it| restored.contains(it)), "seed {seed}");
        }
    }
}
