use std::fs;

use tiller_git::{WorktreeDir, setup_command};
use tiller_protocol::{ErrorCode, Removal, Resolution};

use crate::project::{Project, sh};

/// The trash is a folder beside the project.
fn remove(project: &Project, place: &WorktreeDir, force: bool) -> Removal {
    let trash = project.scratch.path().join("trash");
    fs::create_dir_all(&trash).unwrap();
    let trash = |path: &std::path::Path| {
        fs::rename(path, trash.join(path.file_name().unwrap())).unwrap();
        Ok(())
    };
    project.worktrees().remove(place, force, trash).unwrap()
}

#[test]
fn a_worktree_starts_from_the_current_branch_with_the_listed_files() {
    let project = Project::committed(
        "printf '.env\\nlocal/\\nnode_modules/\\n*.log\\n' > .gitignore
        printf '\\357\\273\\277.env\\r\\n\\r\\nlocal/keys/*\\r\\nuntracked\\r\\n' > .worktreeinclude",
    );
    project.sh("git remote add origin ../origin; git update-ref refs/remotes/origin/main HEAD
        git checkout -qb topic --track origin/main; for n in 1 2; do git commit -qm $n --allow-empty; done
        mkdir -p local/keys node_modules; touch .env a.log local/keys/k local/other node_modules/.env untracked");
    let status = project.sh("git status --porcelain");

    let place = project.worktree("fix", "");
    assert_eq!(sh(&place.path, "git rev-parse HEAD"), project.sh("git rev-parse topic"));
    assert_eq!(sh(&place.path, "git status -sb"), "## tiller/fix\n");
    assert_eq!(sh(&place.path, "git ls-files -o"), ".env\nlocal/keys/k\n");
    assert_eq!(project.sh("git status --porcelain"), status);

    let other = project.worktrees().create(&project.root, None, Some("origin/main")).unwrap().worktree;
    assert_eq!((&*other.name, other.behind), ("work-1", 2));
    assert_eq!(sh(other.path.as_ref(), "git status -sb"), "## tiller/work-1\n");
}

#[test]
fn many_are_made_at_once_and_listed_with_their_state() {
    let project = Project::committed("mkdir app; touch app/a");
    let (worktrees, app) = (project.worktrees(), project.root.join("app"));
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert!(worktrees.create(&app, None, None).unwrap().folder.ends_with("/app")));
        }
    });
    project.sh("git worktree add -q ../theirs; git commit -qm Later --allow-empty");
    let places = worktrees.list(&project.root).unwrap();
    sh(&places[0].path, "git commit -qm Work --allow-empty; touch n");
    fs::remove_dir_all(&places[1].path).unwrap();

    let states: Vec<_> = worktrees.list(&places[2].path.join("app")).unwrap().iter().map(WorktreeDir::state).collect();
    let states: Vec<_> = states.iter().map(|it| (it.ahead, it.behind, it.dirty, it.missing)).collect();
    assert_eq!(states[..3], [(1, 1, true, false), (0, 0, false, true), (0, 1, false, false)]);
    assert_eq!(states.len(), 6);
    assert!(remove(&project, &places[1], false).removed);
}

#[test]
fn what_cannot_be_made_names_its_cause() {
    let refusal =
        |project: &Project, name, from| project.worktrees().create(&project.root, Some(name), from).unwrap_err();
    assert!(refusal(&Project::plain(""), "a", None).message.contains("git init"));
    assert!(refusal(&Project::plain("git init -q"), "a", None).message.contains("no commit yet"));

    let project = Project::committed("touch a");
    project.worktree("taken", "");
    assert_eq!(refusal(&project, "taken", None).code, ErrorCode::Conflict);
    assert!(refusal(&project, "a", Some("nowhere")).message.contains("`nowhere`"));
    for name in ["", "../up", "a/b", "-f", "a b", "a..b", "a.lock", ".project"] {
        assert_eq!(refusal(&project, name, None).code, ErrorCode::BadInput, "{name}");
    }
}

#[test]
fn a_detached_head_submodules_and_a_sparse_checkout_are_as_git_gives_them() {
    let project = Project::committed(
        "git init -q ../lib; git -C ../lib commit -qm Start --allow-empty
        git -c protocol.file.allow=always submodule -q add ../lib lib
        mkdir in out; touch in/a out/b",
    );
    project.sh("git checkout -q --detach; git sparse-checkout set in");

    let new = project.worktrees().create(&project.root, Some("odd"), None).unwrap();
    let notes = tiller_protocol::Text::sentences(new.notes.clone());
    assert!(notes.contains("submodules"), "{notes}");
    assert!(!new.worktree.dirty);

    let place = project.worktrees().find(&project.root, "odd").unwrap();
    let merge = || project.worktrees().merge(&place, &Resolution::default(), None);
    assert_eq!(sh(&place.path, "echo 1 > in/a; ls"), "in\nlib\n");
    assert_eq!(merge().unwrap().applied.files.len(), 1);
    sh(&place.path, "git sparse-checkout add out; echo 2 > out/b");
    assert!(merge().unwrap_err().message.contains("sparse checkout"));
}

#[test]
fn the_set_up_script_is_read_as_windows_saves_it() {
    let project = Project::plain("mkdir .agents; printf '\\357\\273\\277npm ci\\r\\n' > .agents/worktree-setup.sh");
    assert_eq!(setup_command(&project.root).unwrap(), "npm ci\n");
}

#[test]
fn removal_names_what_would_be_lost_and_force_saves_it() {
    let project = Project::committed(
        "echo old > a; printf '*.db\\ntarget\\n.env\\n' > .gitignore; echo .env > .worktreeinclude; echo k > .env",
    );
    let place = project.worktree("w", "echo data > notes.db; mkdir target; touch target/out");
    assert_eq!(remove(&project, &place, false), Removal { unsaved: vec!["notes.db".into()], ..Removal::default() });

    sh(&place.path, "echo new > a; echo n > n; git init -q nested; touch nested/f");
    let kept = remove(&project, &place, false);
    assert_eq!(
        (kept.removed, kept.unmerged.join(" "), kept.unsaved.join(" ")),
        (false, "a n".into(), "nested notes.db".into())
    );

    let removal = remove(&project, &place, true);
    assert_eq!((removal.removed, removal.branch.as_deref()), (true, Some("tiller/w")));
    assert_eq!(project.sh("git show tiller/w:a tiller/w:n; ls ../trash; cat a"), "new\nn\nnested\nnotes.db\nold\n");
    assert_eq!(project.sh("git worktree list").lines().count(), 1);
    assert_eq!(sh(&project.worktree("w", "").path, "cat n"), "n\n");
}

#[test]
fn a_commit_found_nowhere_else_stays_on_a_branch() {
    let project = Project::committed("touch a");
    for (name, start, branch) in [("on", "", "tiller/on"), ("off", "git checkout -q --detach", "tiller/off-2")] {
        let place = project.worktree(name, &format!("{start}\necho {name} > a; git commit -qam Work"));
        let commit = sh(&place.path, "git rev-parse HEAD");
        let kept = remove(&project, &place, false);
        assert_eq!((kept.removed, kept.commits), (false, 1));
        assert_eq!(remove(&project, &place, true).branch.as_deref(), Some(branch));
        assert_eq!(project.sh(&format!("git rev-parse {branch}")), commit);
    }
}

#[test]
fn a_merged_worktree_goes_with_its_branch() {
    let project = Project::committed("touch a");
    let place = project.worktree("w", "echo new > a");
    project.worktrees().merge(&place, &Resolution::default(), None).unwrap();
    assert_eq!(remove(&project, &place, false), Removal { removed: true, ..Removal::default() });
    assert_eq!(project.sh("git branch"), "* main\n");
}

#[test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
fn a_link_into_the_project_is_only_unlinked() {
    let project = Project::committed("echo node_modules > .gitignore; mkdir node_modules; touch node_modules/lib");
    let place = project.worktree("w", &format!("ln -s {}/node_modules", project.root.display()));
    assert!(remove(&project, &place, false).removed);
    assert!(project.has("node_modules/lib") && !place.path.exists());
}

#[test]
fn a_worktree_whose_status_cannot_be_read_counts_as_dirty() {
    let project = Project::committed("touch a");
    let place = project.worktree("w", "echo work > a; echo broken > .git");
    assert!(place.state().dirty && !remove(&project, &place, false).removed);
    assert!(remove(&project, &place, true).removed);
    assert_eq!(project.read("../trash/w/a"), "work\n");
}

#[test]
fn a_worktree_is_found_while_others_are_made() {
    let project = Project::committed("echo a > a");
    let (worktrees, first) = (project.worktrees(), project.worktree("first", "true"));
    std::thread::scope(|scope| {
        let making = scope.spawn(|| (0..20).for_each(|_| drop(worktrees.create(&first.project, None, None).unwrap())));
        while !making.is_finished() {
            assert_eq!(worktrees.locate(&first.path).unwrap().project, first.project);
        }
    });
}
