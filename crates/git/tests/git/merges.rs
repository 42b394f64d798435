use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use tiller_git::WorktreeDir;
use tiller_protocol::{Applied, Error, Resolution};
use tiller_protocol::{
    ConflictReason::{Markers, Overlap},
    Text,
};

use crate::project::{Project, conflicts, force, sh};

fn merge(project: &Project, place: &WorktreeDir) -> Applied {
    project.worktrees().merge(place, &Resolution::default(), None).unwrap().applied
}

#[test]
fn work_committed_or_not_joins_files_that_moved_on_and_are_dirty() {
    let project = Project::committed("seq 30 > a; mkdir d; echo gone > d/gone; touch run");
    let place = project.worktree("w", "echo committed >> a; git commit -qam Work; rm -r d; echo n > n; chmod +x run");
    project.sh("sed -i.bak 's/^1$/moved on/' a; git commit -qam Later; sed -i.bak 's/^15$/dirty/' a; rm a.bak");
    let git = project.sh("git rev-parse HEAD; git ls-files -s");

    assert_eq!(merge(&project, &place).conflicts, []);
    assert_eq!(project.sh("grep '[a-z]' a; ls; test -x run"), "moved on\ndirty\ncommitted\na\nn\nrun\n");
    assert_eq!(project.sh("git rev-parse HEAD; git ls-files -s"), git);
}

#[test]
fn a_rename_on_either_side_takes_the_others_edit_along() {
    let project = Project::committed("seq 30 > a; seq 100 130 > b");
    let place = project.worktree("w", "mv a a2; echo worktree >> b");
    project.sh("echo project >> a; git mv b b2; git commit -qam Later");
    assert_eq!(merge(&project, &place).conflicts, []);
    assert_eq!(project.sh("ls; tail -qn1 a2 b2"), "a2\nb2\nproject\nworktree\n");
}

#[test]
fn line_endings_that_git_converts_do_not_conflict() {
    let project = Project::committed("echo '*.txt text eol=crlf' > .gitattributes; seq 9 > a.txt");
    project.sh("rm a.txt; git checkout -q a.txt; sed -i.bak s/1/one/ a.txt");
    let place = project.worktree("w", "sed -i.bak s/9/nine/ a.txt; rm a.txt.bak");
    assert_eq!(merge(&project, &place).conflicts, []);
    assert_eq!(project.sh("grep n a.txt"), "one\r\nnine\r\n");
}

#[test]
fn a_conflict_changes_nothing_and_force_can_be_undone() {
    let project = Project::committed("echo old > a");
    let place = project.worktree("w", "echo agent > a; touch n");
    project.sh("echo person > a");
    let before = project.state();

    assert_eq!(conflicts(&merge(&project, &place)), [("a", Overlap)]);
    assert_eq!(project.state(), before);
    project.worktrees().merge(&place, &force(), None).unwrap();
    assert_eq!(project.read("a"), "agent\n");
    project.worktrees().undo_merge(&place, &Resolution::default()).unwrap();
    assert_eq!(project.state(), before);
    assert_eq!(conflicts(&merge(&project, &place)), [("a", Overlap)]);
}

#[test]
fn a_worktree_merges_again_after_more_work_or_a_discard() {
    let project = Project::committed("echo old > a");
    let place = project.worktree("w", "echo first > a; echo n > n");
    merge(&project, &place);
    sh(&place.path, "echo second > a; rm n");
    assert_eq!(merge(&project, &place).conflicts, []);
    assert_eq!(project.sh("ls; cat a"), "a\nsecond\n");

    project.sh("git checkout -q a");
    merge(&project, &place);
    assert_eq!(project.read("a"), "second\n");
}

#[test]
fn a_conflict_handed_over_merges_once_it_is_resolved() {
    let project = Project::committed("echo old > a; echo old > b");
    let place = project.worktree("w", "echo agent > a; rm b");
    project.sh("echo person > a; echo person > b");
    let before = project.state();

    let handover = project.worktrees().hand_over(&place).unwrap();
    assert!(handover.message.contains("- a: it now has conflict markers"), "{}", handover.message);
    let marked = "<<<<<<< project\nperson\n||||||| base\nold\n=======\nagent\n>>>>>>> worktree\n";
    assert_eq!(sh(&place.path, "cat a b"), format!("{marked}person\n"));
    assert_eq!(conflicts(&merge(&project, &place)), [("a", Markers)]);
    assert_eq!(project.state(), before);

    sh(&place.path, "echo both > a; rm b");
    assert_eq!(merge(&project, &place).conflicts, []);
    assert_eq!(project.sh("ls; cat a"), "a\nboth\n");
}

#[test]
fn a_commit_holds_the_work_and_none_of_the_persons_changes() {
    let project = Project::committed("seq 30 > a; touch staged gone");
    let place = project.worktree("w", "echo agent >> a; echo n > n; rm gone");
    project.sh("(echo person; seq 30) > a; echo s > staged; git add staged");

    let mut commit = |index: &Path| {
        project.sh(&format!("GIT_INDEX_FILE={} git commit -qm 'Add the work'", index.display()));
        Ok(())
    };
    let merged = project.worktrees().merge(&place, &Resolution::default(), Some(&mut commit)).unwrap();
    assert_eq!(merged.commit.unwrap().summary, "Add the work");
    assert_eq!(project.sh("git show --format= --numstat"), "1\t0\ta\n0\t0\tgone\n1\t0\tn\n");
    assert_eq!(project.sh("git status -s; grep '[a-z]' a"), " M a\nM  staged\nperson\nagent\n");
}

#[test]
fn a_commit_that_fails_leaves_the_files_as_they_were() {
    let project = Project::committed("echo old > a");
    let place = project.worktree("w", "echo new > a; mkdir d; touch d/n");
    let mut hook = |_: &Path| Err(Error::bad_input(Text::verbatim("the hook says no")));
    assert!(project.worktrees().merge(&place, &Resolution::default(), Some(&mut hook)).is_err());
    assert_eq!(project.sh("git status -s; ls"), "a\n");
}

#[test]
fn a_change_that_was_cut_short_is_taken_back_by_whoever_comes_next() {
    let project = Project::committed("echo old > a; echo old > b; echo old > c");
    let place = project.worktree("w", "echo new > a; echo new > b; rm c; touch n");
    let mut die = |_: &Path| panic!("cut short");
    let merge = || project.worktrees().merge(&place, &Resolution::default(), Some(&mut die));
    assert!(catch_unwind(AssertUnwindSafe(merge)).is_err());
    assert_eq!(project.read("a"), "new\n");
    project.sh("echo person > b");

    project.checkpoints.recover();
    assert_eq!(project.sh("ls; cat a b c"), "a\nb\nc\nold\nperson\nold\n");
}

#[test]
fn catching_up_gives_the_merges_files_and_leaves_only_the_work_to_merge() {
    for commit in ["true", "git add -A; git commit -qm Work"] {
        let project = Project::committed("seq 30 > a; seq 100 130 > b; seq 200 230 > c; mkdir d; echo gone > d/gone");
        let place = project.worktree("w", &format!("echo work >> a; mv b b2; echo work >> c; {commit}"));
        let (worktrees, tip) = (project.worktrees(), sh(&place.path, "git rev-parse HEAD"));
        assert!(!worktrees.catch_up(&place).unwrap());
        project.sh("sed -i.bak 's/^1$/later/' a; rm -r a.bak d; echo later >> b; git mv c c2; echo n > n; git add -A");
        project.sh("git commit -qm Later; echo dirty > n");

        assert!(worktrees.catch_up(&place).unwrap() && !worktrees.catch_up(&place).unwrap());
        let look = "ls; grep '[a-z]' a b2 c2";
        let merged = "a\nb2\nc2\nn\na:later\na:work\nb2:later\nc2:work\n";
        assert_eq!([sh(&place.path, look), sh(&place.path, "cat n")], [merged, "n\n"]);
        sh(&place.path, &format!("git merge-base --is-ancestor {} HEAD", tip.trim()));
        assert_eq!((place.state().behind, merge(&project, &place).conflicts), (0, vec![]));
        assert_eq!([project.sh(look), project.read("n")], [merged, "dirty\n"]);
    }
}

#[test]
fn work_that_conflicts_catches_up_only_once_that_is_resolved() {
    let project = Project::committed("echo start > a");
    let (worktrees, place) = (project.worktrees(), project.worktree("w", "echo work > a; git commit -qam Work"));
    project.sh("echo later > a; touch n; git add -A; git commit -qm Later");
    assert!(!worktrees.catch_up(&place).unwrap());
    assert_eq!(sh(&place.path, "ls; cat a"), "a\nwork\n");

    worktrees.hand_over(&place).unwrap();
    sh(&place.path, "echo both > a");
    assert!(worktrees.catch_up(&place).unwrap());
    assert_eq!(sh(&place.path, "ls; cat a"), "a\nn\nboth\n");
    assert_eq!((merge(&project, &place).conflicts, project.read("a").as_str()), (vec![], "both\n"));
}
