//! What a rewind does to a repository.

use tiller_protocol::{RepairKind, Resolution};

use crate::project::{Project, id, sh};

/// Two commits, an unpushed branch, a tag, a stash, a staged change and an unstaged one.
fn busy() -> Project {
    busy_in("")
}

/// The same, with these options of `git init`.
pub fn busy_in(format: &str) -> Project {
    let project = Project::plain(&format!("git init -qb main {format}; echo 1 > a; echo 1 > b"));
    project.sh("git add -A; git commit -qm Start");
    project.sh("echo 2 > a; git commit -qam Second; git tag -am Release v1
        git checkout -qb idea; echo idea > c; git add c; git commit -qm Idea; git checkout -q main
        echo stashed > a; git stash -q; echo staged > b; git add b; echo unstaged > b");
    project
}

pub const DESCRIBE: &str = "git fsck --no-dangling 2>&1; git for-each-ref; git symbolic-ref HEAD; git stash list
    git worktree list; git ls-files -s; git status --short; git diff";

pub fn repairs(project: &Project, turn: &str) -> Vec<RepairKind> {
    let applied = project.try_rewind(&[turn], &Resolution::default());
    assert_eq!((applied.conflicts, applied.lost), (vec![], vec![]));
    applied.repairs.iter().map(|repair| repair.kind).collect()
}

#[test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
fn whatever_is_done_to_it_the_repository_is_as_it_was() {
    let wrecks = [
        "rm -rf .git",
        "rm -rf .git; git init -q; git add -A",
        "find . -type f -delete",
        "chmod -R u+w .git; find .git -type f -exec sh -c 'echo junk > $0' {} \\;",
        "chmod -R u+w .git; find .git -type f -exec sh -c ': > $0' {} \\;",
        "git gc -q; find .git -name '*.pack' -delete",
        "git branch -qD idea; git tag -d v1; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
        "git pack-refs --all; git update-ref -d refs/heads/idea",
        "git reset -q --hard HEAD~",
        "git checkout -qf idea",
        "git stash drop -q; git add -A",
        "git checkout -q --detach; git read-tree --empty",
        "mv .git moved",
        "ln -sf nowhere .git/refs/heads/main",
        "echo 0123456789abcdef0123456789abcdef01234567 > .git/refs/heads/main; git checkout -qf idea || true",
        "git worktree add -q inner idea",
        "git pack-refs --all; sed -i.x 1s/pack/junk/ .git/packed-refs && rm .git/packed-refs.x",
        "echo new > a; git checkout -qb new; git commit -qam New; rm -rf .git/objects/*",
    ];
    for (wreck, packed) in wrecks.iter().flat_map(|wreck| [(wreck, false), (wreck, true)]) {
        let project = busy();
        project.sh(if packed { "git gc -q" } else { "" });
        let before = project.sh(DESCRIBE);
        let turn = project.turn(wreck);
        repairs(&project, &turn);
        assert_eq!(project.sh(DESCRIBE), before, "{wreck}, packed: {packed}");
    }
}

#[test]
fn commits_that_the_turn_made_stay_and_what_the_person_had_staged_comes_back() {
    let project = busy();
    let turn = project.turn("git checkout -qb work; echo agent > a; git commit -qam Agent");
    assert_eq!(repairs(&project, &turn), [RepairKind::Index]);
    assert_eq!(
        project.sh("git log -1 --format=%s%d; cat a b; git show :b"),
        "Agent (HEAD -> work)\n2\nunstaged\nstaged\n"
    );
}

#[test]
fn an_operation_that_the_turn_left_unfinished_is_given_up() {
    let operations =
        ["git rebase other", "git merge other", "git cherry-pick other", "git switch -q other; git rebase main"];
    for (operation, commits) in operations.iter().flat_map(|operation| [(operation, false), (operation, true)]) {
        let project = Project::committed("echo 1 > a; echo 1 > b");
        project.sh("git switch -qc other; touch c; git add c; git commit -qm C; echo other > a; git commit -qam Other
            git switch -q main; touch d; git add d; git commit -qm D; echo main > a; git commit -qam Main");
        let commit = if commits { "echo 2 > b; git commit -qam Agent" } else { "" };
        let turn = project.turn(&format!("{commit}\n{operation} || true"));
        assert!(repairs(&project, &turn).contains(&RepairKind::Abandoned), "{operation}");

        let status = project.sh("git status --short --branch; ls .git | grep -c 'rebase\\|MERGE_HEAD\\|PICK' || true");
        assert_eq!(status, if commits { "## main\n M b\n0\n" } else { "## main\n0\n" }, "{operation}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the watcher")]
fn a_commit_outlasts_a_later_command_that_destroys_the_objects() {
    let project = Project::committed("echo 1 > a");
    let recorder = project.begin();
    project.call(&recorder, "echo 2 > a; git commit -qam Agent");
    project.call(&recorder, "rm -rf .git/objects");
    project.rewind(&id(recorder.finish()));
    assert_eq!(project.sh("git fsck --no-dangling 2>&1; git log --format=%s"), "Agent\nStart\n");
}

#[test]
fn a_rewritten_branch_goes_back_and_its_new_commits_get_another() {
    let project = busy();
    let turn = project.turn("git commit -q --amend -m Amended");
    assert!(repairs(&project, &turn).contains(&RepairKind::SideBranch));
    let branches = project.sh("git for-each-ref --format='%(subject)' refs/heads/main refs/heads/tiller-rewound");
    assert_eq!(branches, "Second\nAmended\n");
}

#[test]
fn what_the_person_did_in_the_repository_since_stays() {
    let project = busy();
    let turn = project.turn("git branch -qD idea; git stash clear; echo agent > n; git add n");
    project.sh("git commit -qm Mine b; echo more > a; git stash -q -m Mine -- a; echo new > p; git add p");
    repairs(&project, &turn);

    assert_eq!(
        project.sh("git log -1 --format=%s; git log -1 --format=%s idea; git status --short"),
        "Mine\nIdea\nA  p\n"
    );
    assert_eq!(project.sh("git show stash@{0}:a stash@{1}:a; git fsck --no-dangling 2>&1"), "more\nstashed\n");
}

#[test]
fn what_may_be_the_persons_use_of_git_is_listed_and_can_be_kept() {
    let project = Project::committed("echo 1 > a");
    project.sh("echo mine > a");
    let turn = project.turn("git stash -q; git switch -qc mine");
    let uncertain = project.checkpoints.preview(std::slice::from_ref(&turn)).unwrap().uncertain;
    assert_eq!(uncertain.iter().map(|it| &*it.path).collect::<Vec<_>>(), [".git", "a"]);

    project.try_rewind(&[&turn], &Resolution { keep: vec![".git".into()], ..Resolution::default() });
    assert_eq!(project.sh("git branch --show-current; git show stash:a"), "mine\nmine\n");
}

#[test]
fn looking_at_a_repository_needs_no_repair() {
    let project = busy();
    let turn = project.turn("touch a; git status; git log; git diff");
    assert_eq!(repairs(&project, &turn), []);
}

#[test]
fn nested_repositories_come_back_and_a_new_one_goes_unless_the_person_has_used_it() {
    let project = Project::plain("git init -q api; cd api; echo old > f; git add f; git commit -qm Start");
    let before = project.state();
    let rewind = project.rewind(&project.turn("mv api moved"));
    assert_eq!(project.state(), before);
    project.rewind(&rewind);
    assert_eq!(project.sh("git -C moved log --format=%s; git -C moved status --short"), "Start\n");

    let turn = project.turn("git clone -q moved used");
    project.sh("git -C used commit -q --allow-empty -m Mine");
    project.rewind(&turn);
    assert_eq!(project.sh("git -C used log --format=%s"), "Mine\nStart\n");
}

#[test]
fn a_submodule_and_a_worktrees_project_are_mended_too() {
    let project = busy();
    project.sh("git init -q ../lib; git -C ../lib commit -q --allow-empty -m Lib
        git -c protocol.file.allow=always submodule -q add ../lib vendor/objects");
    project.rewind(&project.turn("rm -rf .git/modules"));
    assert_eq!(project.sh("git -C vendor/objects log --format=%s"), "Lib\n");

    let worktree = project.worktree("fix", "").path;
    let recorder = project.begin_in(&worktree, &tiller_protocol::SessionId::random());
    let call = crate::project::command(&recorder);
    sh(&worktree, "git branch -qD idea; git reflog expire --expire=now --all; git gc -q --prune=now");
    drop(call);
    project.rewind(&id(recorder.finish()));
    assert_eq!(
        project.sh("git show idea:c; git stash list | wc -l").split_whitespace().collect::<Vec<_>>(),
        ["idea", "1"]
    );
}

#[test]
fn the_branch_of_a_subfolder_or_a_worktree_goes_back() {
    let project = busy();
    project.sh("mkdir sub");
    for folder in [project.root.join("sub"), project.worktree("fix", "").path] {
        let recorder = project.begin_in(&folder, &tiller_protocol::SessionId::random());
        let call = crate::project::command(&recorder);
        sh(&folder, "git reset -q HEAD~");
        drop(call);
        project.rewind(&id(recorder.finish()));
        assert_eq!(sh(&folder, "git log -1 --format=%s"), "Second\n");
    }
}

#[test]
fn a_workspace_that_was_deleted_whole_comes_back() {
    let project = busy();
    let before = project.sh(DESCRIBE);
    project.rewind(&project.turn("rm -rf \"$PWD\""));
    assert_eq!(project.sh(DESCRIBE), before);
}
