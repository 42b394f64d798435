//! Repositories in the formats that only git itself reads, and config that would make git run a program.

use std::path::Path;

use tiller_git::Scope;
use tiller_protocol::{RepairKind, Resolution};

use crate::project::{Project, sh};
use crate::repairs::{DESCRIBE, busy_in, repairs};

/// Options of `git init`. Reftable needs git 2.45.
fn formats() -> Vec<&'static str> {
    let has_reftable = Project::plain("git init -q --ref-format=reftable || true").has(".git");
    let with_reftable = ["--ref-format=reftable", "--ref-format=reftable --object-format=sha256"];
    ["--object-format=sha256"].into_iter().chain(with_reftable.into_iter().filter(|_| has_reftable)).collect()
}

#[test]
fn a_rewind_mends_a_repository_of_any_format() {
    for format in formats() {
        for wreck in [
            "rm -rf .git",
            "chmod -R u+w .git; find .git -type f -exec sh -c 'echo junk > $0' {} \\;",
            "git branch -qD idea; git tag -d v1; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
            "git reset -q --hard HEAD~",
            "git checkout -qf idea",
            "git stash drop -q; git add -A",
            "git checkout -q --detach; git read-tree --empty",
            "git worktree add -q inner idea",
        ] {
            let project = busy_in(format);
            let before = project.sh(DESCRIBE);
            let turn = project.turn(wreck);
            repairs(&project, &turn);
            assert_eq!(project.sh(DESCRIBE), before, "{format}: {wreck}");
        }
    }
}

#[test]
fn commits_stay_and_lost_refs_come_back_whatever_the_person_did_since() {
    for format in formats() {
        let project = busy_in(format);
        let turn = project.turn("echo agent > a; git commit -qm Agent a; git branch -qD idea; git stash drop -q");
        project.sh("for n in 1 2 3; do git branch mine$n; done; git pack-refs --all");
        let made = repairs(&project, &turn);
        assert!(made.contains(&RepairKind::Ref) && made.contains(&RepairKind::Stash), "{format}: {made:?}");
        let state = "git log -1 --format=%s; git branch --format='%(refname:short)'; git stash list | wc -l; cat a";
        assert_eq!(project.sh(&format!("({state}) | xargs")), "Agent idea main mine1 mine2 mine3 1 2\n", "{format}");
    }
}

#[test]
fn a_bare_repository_is_mended_under_any_name() {
    let mut project = Project::committed("echo 1 > a");
    project.sh("git clone -q --bare . ../.bare; git -C ../.bare worktree add -q ../tree main");
    project.root.set_file_name("tree");
    let turn = project.turn("echo 2 > a; git commit -qam Agent");
    project.rewind(&turn);
    assert_eq!(project.sh("git fsck 2>&1; git log -1 --format=%s; cat a"), "Agent\n1\n");
}

#[test]
fn the_rest_of_a_checkout_goes_back_with_a_subfolders_turn() {
    let mut project = Project::committed("mkdir app; echo 1 > app/a; echo 1 > root");
    project.sh("git switch -qc other; echo 2 > app/a; echo 2 > root; git commit -qam Other; git switch -q main");
    project.root.push("app");
    let turn = project.turn("git switch -q other; touch ../new");
    project.rewind(&turn);
    assert_eq!(project.sh("git status -sb; cat a ../root"), "## main\n1\n1\n");
}

#[test]
fn with_no_sandbox_none_of_the_repositorys_programs_runs() {
    let project = Project::committed(
        "git init -q lib; (cd lib; echo '* filter=x' > .gitattributes; touch f; git add .; git commit -qm Start)
        touch .gitmodules; seq 9 > a; echo '* diff=x merge=x' > .gitattributes; mkdir hooks",
    );
    let place = project.worktree("w", "sed -i.x s/1/one/ a && rm a.x; git commit -qam Work; touch new");
    project.sh("sed -i.x s/9/nine/ a && rm a.x; git commit -qam Later; echo changed > lib/f; touch loose");
    let ran = project.scratch.path().join("ran");
    let program = project.scratch.path().join("program").display().to_string();
    project.sh(&format!(
        "printf '#!/bin/sh\\necho $0 $@ >> {}\\ncat\\n' > {program}; chmod +x {program}
        for hook in reference-transaction post-index-change post-checkout; do cp {program} .git/hooks/$hook; done
        for key in core.fsmonitor diff.external diff.x.textconv merge.x.driver gpg.program filter.x.clean filter.x.smudge
        do git config $key {program}; git -C lib config $key {program}; done
        git config commit.gpgSign true; git config log.showSignature true; echo 'loose filter=x' > .git/info/attributes",
        ran.display()
    ));

    let changes = project.checkpoints.review(&project.root, &Scope::Uncommitted).unwrap().files;
    assert_eq!(Vec::from_iter(changes.iter().map(|file| &*file.path)), ["lib", "loose"]);
    let worktrees = project.worktrees();
    assert!(worktrees.catch_up(&place).unwrap() && place.state().dirty);
    worktrees.merge(&place, &Resolution::default(), None).unwrap();
    sh(&place.path, "touch more");
    assert!(worktrees.remove(&place, true, |_: &Path| Ok(())).unwrap().removed);
    let notes = worktrees.create(&project.root, None, None).unwrap().notes;
    assert!(notes.iter().any(|note| note.contains("post-checkout")), "{notes:?}");
    assert_eq!(tiller_git::recent_commits(&project.root).len(), 2);
    assert_eq!(std::fs::read_to_string(ran).ok(), None);
}

#[test]
fn a_worktree_that_version_0_1_0_made_still_opens() {
    let project = Project::committed("echo old > a");
    let group = project.worktree("other", "").path.with_file_name("");
    // Its git folder was named `tiller-NAME`.
    let [made, path] = ["tiller-fix", "fix"].map(|name| group.join(name).display().to_string());
    project
        .sh(&format!("git worktree add -qb tiller/fix {made}; git worktree move {made} {path}; echo new > {path}/a"));

    let place = project.worktrees().find(&project.root, "fix").unwrap();
    project.worktrees().merge(&place, &Resolution::default(), None).unwrap();
    assert_eq!(project.read("a"), "new\n");
    assert!(project.worktrees().remove(&place, false, |_: &Path| Ok(())).unwrap().removed);
    assert_eq!(project.sh("ls .git/worktrees"), "other\n");
}
