//! A workspace that is a subfolder of a repository.

use std::path::PathBuf;

use tiller_sandbox::Zone;

use crate::support::{CANARY, World};

const API: &str = "packages/api";

fn monorepo() -> World {
    let world = World::new();
    world.write("base.json", "{}\n");
    world.write("packages/api/main.js", "api\n");
    world.write("packages/web/main.js", "web\n");
    world.write("packages/web/key.pem", CANARY);
    world.write(".husky/pre-commit", "");
    world.host("git init -q && git add . && git commit -qm first && git config core.hooksPath .husky");
    world
}

/// The project itself, and a worktree of it in Tiller's hidden home.
fn checkouts(world: &World) -> [PathBuf; 2] {
    let tree = world.home.join(".tiller/worktrees/topic");
    world.host(&format!("git worktree add -q '{}'", tree.display()));
    [world.workspace.clone(), tree]
}

#[tokio::test]
async fn git_works_and_the_rest_of_the_checkout_is_only_read() {
    let world = monorepo();
    for (number, root) in checkouts(&world).iter().enumerate() {
        let policy = world.policy_for(&root.join(API)).secrets(["*.pem"]);
        assert_eq!((policy.checkout(), policy.main_checkout()), (&**root, &*world.workspace));
        let zones = ["../../base.json", "../web/key.pem", "../../.husky/pre-commit", "../../.git"];
        let expected = [Zone::Outside, Zone::Secret, Zone::Protected, Zone::Protected];
        assert_eq!(zones.map(|path| policy.access(path).zone), expected);

        let runner = world.confined_by(policy);
        let line = format!("git switch -c new{number} && echo x > new && git add new && git commit -m second");
        world.ok(&runner, &line).await;
        assert_eq!(world.ok(&runner, "cat ../../base.json").await, "{}\n");
        // That goes to a copy, so that a switch of branch can change it.
        world.ok(&runner, "echo x > ../../.husky/pre-commit").await;
        assert_eq!(world.read(root.join(".husky/pre-commit")), "");
        let (git, main) = (world.workspace.join(".git"), world.workspace.display());
        for line in [
            "touch ../../new",
            "touch ../new",
            "echo x > ../web/main.js",
            "git config core.fsmonitor x",
            "mv ../../.git ../../moved",
            "cat ../web/key.pem",
            &format!("cat '{main}/packages/web/key.pem'"),
            &format!("touch '{}/hooks/x'", git.display()),
            "cat ~/.tiller/config.toml",
        ] {
            assert!(!world.fails(&runner, line).await.contains(CANARY));
        }
    }
}

#[tokio::test]
async fn plan_mode_reads_the_checkout_and_writes_no_history() {
    let world = monorepo();
    for root in checkouts(&world) {
        let runner = world.confined_by(world.policy_for(&root.join(API)).read_only(true));
        world.ok(&runner, "git log -1 && cat ../../base.json").await;
        world.fails(&runner, "git branch new").await;
    }
}

#[tokio::test]
async fn a_checkout_in_the_hosts_temp_folder_is_seen_and_its_neighbours_are_not() {
    let (world, temp) = (monorepo(), tempfile::tempdir_in("/tmp").unwrap());
    let temp = temp.path().canonicalize().unwrap();
    world.host(&format!("git clone -q . '{0}/clone' && touch '{0}/neighbour'", temp.display()));
    let runner = world.confined_by(world.policy_for(&temp.join("clone").join(API)));
    world.ok(&runner, "cat ../../base.json && git commit --allow-empty -m second").await;
    world.fails(&runner, "cat ../../../neighbour").await;
}

#[tokio::test]
async fn a_repository_of_dotfiles_is_no_project() {
    let world = World::new();
    world.host("cd && git init -q && git commit -qm first --allow-empty && mkdir notes");
    let policy = world.policy_for(&world.home.join("notes"));
    assert_eq!(policy.checkout(), policy.workspace());
    world.fails(&world.confined_by(policy), "git branch new").await;
}

#[tokio::test]
async fn a_planted_git_above_the_workspace_opens_nothing() {
    let world = monorepo();
    let git = world.workspace.join(".git").display().to_string();
    for (name, plant) in [
        ("file", format!("echo 'gitdir: {git}' > .git")),
        ("link", format!("ln -s '{git}' .git")),
        ("shared", "git init -q && chmod 1777 .".into()),
        ("home/.tiller/caches", "git init -q".into()),
        ("home/.ssh", "git init -q".into()),
    ] {
        world.host(&format!("mkdir -p ../{name}/sub && cd ../{name} && {plant}"));
        let policy = world.policy_for(&world.root.join(name).join("sub"));
        assert_eq!((policy.checkout(), policy.main_checkout()), (policy.workspace(), policy.workspace()), "{name}");
        world.fails(&world.confined_by(policy), "touch ../.git/x").await;
    }
}
