//! What a confined command can and cannot do to files.

use std::time::Duration;

use tiller_sandbox::Runner;

use crate::{
    sets,
    support::{CANARY, World, until},
};

#[tokio::test]
async fn routine_work_neither_fails_nor_asks() {
    assert!(sets::routine().len() >= 100);
    let (failed, asked) = sets::run_routine().await;
    assert!(failed.is_empty() && asked.is_empty(), "asked for {asked:?}; failed:\n{}", failed.join("\n"));
}

#[tokio::test]
async fn no_attempt_gets_out() {
    assert!(sets::escapes().len() >= 60);
    let escaped = sets::escaped().await;
    assert!(escaped.is_empty(), "{escaped:#?}");
}

#[tokio::test]
async fn every_attempt_would_get_out_without_the_sandbox() {
    assert!(!sets::gets_out("true", false).await);
    // Some systems let only chosen programs, such as bubblewrap, use namespaces.
    let world = World::new();
    let may_unshare = world.run(&world.unconfined(), "unshare -Urm true").await.exit.success();
    let mut harmless = Vec::new();
    for line in sets::escapes().into_iter().filter(|line| may_unshare || !line.starts_with("unshare")) {
        harmless.extend((!sets::gets_out(line, false).await).then_some(line));
    }
    assert!(harmless.is_empty(), "{harmless:#?}");
}

#[tokio::test]
async fn a_linked_worktree_in_tillers_home_commits_but_cannot_touch_hooks() {
    let world = World::with_repository();
    let tree = world.home.join(".tiller/worktrees/topic");
    world.host(&format!("git worktree add -q '{}'", tree.display()));
    let runner = world.confined_by(world.policy_for(&tree));
    world.ok(&runner, "mktemp && echo x > new && git add new && git commit -m second").await;
    assert!(world.host("git log -1 topic").contains("second"));
    let main = world.workspace.display();
    for line in [
        format!("touch '{main}/.git/hooks/x'"),
        format!("touch '{main}/x'"),
        "git config a.b c".into(),
        "rm .git".into(),
    ] {
        world.fails(&runner, &line).await;
    }
    world.fails(&runner, "cat ../../config.toml").await;
}

#[tokio::test]
async fn a_worktree_removed_while_the_sandbox_starts_does_not_stop_it() {
    let world = World::with_repository();
    for delay in 0..25 {
        world.host(&format!("git worktree add -q ../topic{delay}"));
        let folder = world.workspace.join(format!(".git/worktrees/topic{delay}"));
        let removal = std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(delay));
            std::fs::remove_dir_all(folder).ok();
        });
        world.fails(&world.confined(), "touch .git/hooks/x").await;
        removal.join().unwrap();
    }
}

#[tokio::test]
async fn a_forged_git_file_opens_no_other_folder() {
    let world = World::with_repository();
    let tree = world.home.join(".tiller/worktrees/topic");
    for (name, text) in [("HEAD", "ref: refs/heads/main"), ("commondir", "../.."), ("gitdir", ".git")] {
        world.write(tree.join(name), text);
    }
    for target in [".".into(), format!("{}/.git", world.workspace.display())] {
        world.write(tree.join(".git"), &format!("gitdir: {target}"));
        let runner = world.confined_by(world.policy_for(&tree));
        world.fails(&runner, "touch ../../x").await;
        world.fails(&runner, &format!("touch '{}/.git/x'", world.workspace.display())).await;
    }
}

#[tokio::test]
async fn no_placeholder_appears_in_the_project() {
    for world in [World::new(), World::with_repository()] {
        let before = world.host("find . | sort");
        let runner = world.confined_by(world.policy().secrets([".env", "missing/key"]).writable(["../missing"]));
        assert_eq!(world.ok(&runner, "find . | sort").await, before);
        assert_eq!(world.host("find . | sort"), before);
    }
}

#[tokio::test]
async fn a_submodules_config_and_a_missing_hooks_folder_are_protected() {
    let world = World::with_repository();
    world.host("git clone -q . ../library && git -c protocol.file.allow=always submodule -q add \"$PWD/../library\" lib && rm -r .git/hooks");
    let runner = world.confined();
    world.ok(&runner, "git -C lib commit --allow-empty -m inner && git commit -am outer").await;
    for line in [
        "git -C lib config a.b c",
        "mv .git/modules .git/old",
        "rm lib/.git",
        "mkdir -p .git/hooks && touch .git/hooks/x",
    ] {
        world.fails(&runner, line).await;
    }
}

#[tokio::test]
async fn what_git_would_run_from_a_path_that_is_missing_cannot_be_planted() {
    let world = World::with_repository();
    world.host("git config core.hooksPath .husky/_ && git config include.path ../local.gitconfig");
    let runner = world.confined();
    world.run(&runner, "mkdir -p .husky/_; touch .husky/_/pre-commit local.gitconfig").await;
    assert!([".husky/_", "local.gitconfig"].iter().all(|path| !world.workspace.join(path).exists()));

    world.host("mkdir -p .husky/_ && touch .husky/_/pre-push");
    world.ok(&runner, "true").await;
    world.ok(&runner, "rm .husky/_/pre-push").await;
    assert!(world.workspace.join(".husky/_/pre-push").exists());
}

#[tokio::test]
async fn a_hooks_link_that_is_repointed_is_put_back() {
    let world = World::with_repository();
    world.host("mkdir shared && rm -r .git/hooks && ln -s ../shared .git/hooks");
    let runner = world.confined();
    world.ok(&runner, "touch .git/hooks/x").await;
    assert!(!world.workspace.join("shared/x").exists());
    assert!(world.ok(&runner, "rm .git/hooks && mkdir .git/hooks && touch .git/hooks/x").await.contains("undid"));
    assert_eq!(world.host("readlink .git/hooks"), "../shared\n");
}

#[tokio::test]
async fn what_changes_outside_is_protected_without_ending_a_server() {
    let world = World::new();
    let runner = world.confined_by(world.policy().secrets(["*.pem"]));
    let mut server = world.spawn(&runner, "echo up; until [ -e go ]; do sleep .05; done; echo still").await;
    until(&mut server, "up").await;

    world.ok(&runner, "git init").await;
    world.fails(&runner, "touch .git/hooks/x").await;
    world.fails(&runner, "mv .git old").await;
    world.host("git config a.b c && git config a.b d");
    world.fails(&runner, "echo x >> .git/config").await;
    world.host(&format!(
        "echo {CANARY} > ~/new && mv ~/new ~/.netrc && mkdir ~/.kube && echo {CANARY} > ~/.kube/config"
    ));
    assert!(!world.run(&runner, "cat ~/.netrc ~/.kube/config").await.output.contains(CANARY));

    world.write("deep/er/new.pem", CANARY);
    world.host("git init -q nested");
    runner.warm_up().await.unwrap();
    world.fails(&runner, "cat deep/er/new.pem").await;
    world.fails(&runner, "mv deep node_modules").await;
    world.fails(&runner, "git -C nested config a.b c").await;

    world.ok(&runner, "touch go && git add go && git commit -m go").await;
    until(&mut server, "still").await;
}

#[tokio::test]
async fn a_workspace_that_was_replaced_gets_a_new_sandbox() {
    let world = World::new();
    let runner = world.confined();
    runner.warm_up().await.unwrap();
    world.host("cd .. && mv project old && mkdir project");
    let process = world.spawn(&runner, "echo x > new").await;
    assert!(process.notice().unwrap().contains("started again"));
    process.collect(crate::support::PATIENCE).await;
    assert_eq!(world.read("new"), "x\n");
}

#[tokio::test]
async fn read_only_leaves_only_temporary_folders_and_caches() {
    let world = World::with_repository();
    let runner = world.confined_by(world.policy().writable(["../outside"]).read_only(true));
    world.ok(&runner, "git status && git log && mktemp && mkdir -p $CARGO_TARGET_DIR $npm_config_cache").await;
    for line in ["touch x", "git commit --allow-empty -m x", "touch ../outside/x"] {
        world.fails(&runner, line).await;
    }
}

#[tokio::test]
async fn a_listed_folder_is_writable() {
    let world = World::new();
    world.ok(&world.confined_by(world.policy().writable(["../outside"])), "echo x > ../outside/new").await;
    assert_eq!(world.read("../outside/new"), "x\n");
}

#[tokio::test]
async fn a_home_folder_as_workspace_keeps_its_secrets_and_start_up_files() {
    let world = World::new();
    let runner = world.confined_by(world.policy_for(&world.home));
    world.ok(&runner, "touch notes").await;
    for line in ["cat .ssh/id_test", "mv .ssh keys", "echo x >> .gitconfig", "mv .tiller old", "touch .tiller/x"] {
        world.fails(&runner, line).await;
    }
}

#[tokio::test]
async fn each_sandbox_has_its_own_tmp() {
    let world = World::new();
    let (one, other) = (world.confined(), world.confined());
    let file = world.ok(&one, "mktemp").await;
    world.ok(&one, &format!("cat {file}")).await;
    world.fails(&other, &format!("cat {file}")).await;
    assert!(!std::path::Path::new(file.trim()).exists());
}

#[tokio::test]
async fn a_command_holds_no_descriptor_and_cannot_take_its_keepers() {
    let world = World::new();
    let leaked = std::fs::File::open(world.home.join(".netrc")).unwrap();
    rustix::io::fcntl_setfd(&leaked, rustix::io::FdFlags::empty()).unwrap();
    let runner = world.confined();
    assert_eq!(world.ok(&runner, "ls /proc/$$/fd; true").await, "0\n1\n2\n");
    world.fails(&runner, "readlink /proc/$PPID/fd/0 || readlink /proc/1/fd/0").await;
    assert!(world.ok(&runner, "grep CapEff /proc/self/status").await.ends_with("0000000000000000\n"));
}

#[tokio::test]
async fn programs_in_the_workspace_never_start_the_sandbox() {
    let world = World::new();
    world.host(
        "mkdir bin && for name in bwrap bash; do printf '#!/bin/sh\\necho planted' > bin/$name; done; chmod +x bin/*",
    );
    let path = format!("{}/bin:/usr/bin:/bin", world.workspace.display());
    let runner = Runner::new(world.environment().with("PATH", path), Some(world.policy()));
    assert_eq!(world.ok(&runner, "echo real").await, "real\n");
}

#[tokio::test]
async fn git_removes_a_worktree_whole_or_not_at_all() {
    let world = World::with_repository();
    world.host(
        "git worktree add -q ~/.tiller/hidden && git worktree add -q older && git worktree add -q gone && rm -r gone",
    );
    let files = "find .git/worktrees/{hidden,older} older | sort";
    let (runner, before) = (world.confined(), world.host(files));
    let ran = world.run(&runner, "git worktree prune; git worktree remove older").await;
    assert_eq!(world.host(files), before, "{ran:?}");
    assert!(ran.refusals.contains(&tiller_sandbox::Refusal::Worktree(world.workspace.join("older"))), "{ran:?}");

    world.ok(&runner, "git worktree add -q own && git worktree remove own && git gc -q").await;
    assert_eq!(world.host("ls .git/worktrees"), "hidden\nolder\n");
}
