use tiller_git::Scope;
use tiller_protocol::ChangeKind::{self, Added, Deleted, Modified, Renamed};
use tiller_protocol::ErrorCode;

use crate::project::{Project, id};

fn listed(project: &Project, scope: &Scope) -> Vec<(String, ChangeKind)> {
    let changes = project.checkpoints.review(&project.root, scope).unwrap();
    changes.files.into_iter().map(|file| (file.path, file.kind)).collect()
}

fn owned<const N: usize>(files: [(&str, ChangeKind); N]) -> [(String, ChangeKind); N] {
    files.map(|(path, kind)| (path.into(), kind))
}

#[test]
fn renames_images_and_binary_files_are_told_apart() {
    let project = Project::committed("seq 50 > old; echo gone > gone; printf '\\211PNG\\0a' > logo.PNG");
    let turn =
        project.turn("mv old new; echo 51 >> new; rm gone; printf '\\211PNG\\0bc' > logo.PNG; printf '\\0' > blob");

    for scope in [Scope::Records(vec![turn]), Scope::Uncommitted] {
        let expected = [("blob", Added), ("gone", Deleted), ("logo.PNG", Modified), ("new", Renamed)];
        assert_eq!(listed(&project, &scope), owned(expected));
        let diff = |path| project.checkpoints.review_diff(&project.root, &scope, path, 3).unwrap();
        let (renamed, image) = (diff("new"), diff("logo.PNG"));
        assert_eq!((renamed.change.old_path.as_deref(), renamed.diff.added), (Some("old"), 1));
        assert_eq!(image.old.unwrap().image.unwrap(), "data:image/png;base64,iVBORwBh");
        assert!(image.change.binary && diff("blob").new.unwrap().image.is_none());
    }
}

#[test]
fn a_turns_review_leaves_out_the_persons_lines() {
    let project = Project::plain("seq 20 > a");
    let scope = Scope::Records(vec![project.turn("echo agent >> a")]);
    project.sh("(echo person; cat a) > b; mv b a; touch u");
    let files = project.checkpoints.review(&project.root, &scope).unwrap().files;
    assert_eq!(files.iter().map(|it| (&*it.path, it.added, it.removed)).collect::<Vec<_>>(), [("a", 1, 0)]);
}

#[test]
fn the_branch_scope_starts_where_the_branch_left_the_main_line() {
    let project = Project::committed("touch a");
    project.sh("git checkout -qb topic; echo 1 > b; git add b; git commit -qm b; git checkout -q main
        echo 2 > a; git commit -qam a; git checkout -q topic; echo 3 > c");
    assert_eq!(listed(&project, &Scope::Branch), owned([("b", Added), ("c", Added)]));
    assert_eq!(listed(&project, &Scope::Uncommitted), owned([("c", Added)]));
}

#[test]
fn one_hunk_is_reverted_with_its_line_endings_and_can_be_undone() {
    let lines = |first, last| format!("{first}\r\n{}{last}\r\n", "same\r\n".repeat(20));
    let project = Project::plain("git init -q; echo '*.txt text eol=crlf' > .gitattributes");
    std::fs::write(project.root.join("a.txt"), lines("1", "2")).unwrap();
    project.sh("git add -A; git commit -qm Start");
    std::fs::write(project.root.join("a.txt"), lines("one", "two")).unwrap();
    let (checkpoints, root, scope) = (&project.checkpoints, &project.root, &Scope::Uncommitted);

    let hunks = checkpoints.review_diff(root, scope, "a.txt", 3).unwrap().diff.hunks;
    assert_eq!(hunks.len(), 2);
    let applied = checkpoints.revert(root, scope, "a.txt", Some((&hunks[1], 3))).unwrap();
    assert_eq!(project.read("a.txt"), lines("one", "2"));
    let stale = checkpoints.revert(root, scope, "a.txt", Some((&hunks[1], 3))).unwrap_err();
    assert_eq!(stale.code, ErrorCode::Conflict);
    project.rewind(&id(applied.record));
    assert_eq!(project.read("a.txt"), lines("one", "two"));
}

#[test]
fn whole_files_are_reverted_and_the_turn_can_still_be_rewound() {
    let mut project = Project::committed("mkdir app; cd app; seq 9 > old; echo b > b; echo c > c");
    project.root.push("app");
    let before = project.state();
    let turn = project.turn("mv old new; rm b; echo x > c; mkdir d; echo n > d/n");

    for (path, scope) in
        [("new", Scope::Uncommitted), ("b", Scope::Uncommitted), ("d/n", Scope::Records(vec![turn.clone()]))]
    {
        project.checkpoints.revert(&project.root, &scope, path, None).unwrap();
    }
    assert_eq!(listed(&project, &Scope::Uncommitted), owned([("c", Modified)]));
    project.rewind(&turn);
    assert_eq!(project.state(), before);
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_not_deleted() {
    let project = Project::committed("mkdir in out; echo 1 > in/a; echo 2 > out/b");
    project.sh("git sparse-checkout set in; echo 3 > in/a");
    assert_eq!(listed(&project, &Scope::Uncommitted), owned([("in/a", Modified)]));

    project.sh("git sparse-checkout reapply --sparse-index");
    assert_eq!(listed(&project, &Scope::Uncommitted), owned([("in/a", Modified)]));
}
