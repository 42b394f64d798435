//! What commands see of the person's home and tools, and where their writes to those go.

use std::{fs, time::SystemTime};

use tiller_sandbox::{Layer, Runner, is_mirror};

use crate::support::{CANARY, PATIENCE, World, eventually, supervisor, until};

/// Fails the test if the sandbox has fallen back to moved caches.
async fn layered(runner: Runner) -> Runner {
    assert_eq!(runner.features().await.unwrap().overlays, Ok(()));
    runner
}

fn with_variable(world: &World, name: &str, value: String) -> Runner {
    Runner::new(world.environment().with(name, value), Some(world.policy()))
}

#[tokio::test]
async fn a_tool_that_nobody_listed_finds_its_cache_and_changes_only_the_layer() {
    let world = World::new();
    world.host("mkdir -p ~/.cache/odd && echo mine > ~/.cache/odd/a && echo mine > ~/.cache/odd/b");
    let listing = "cd && find . -name .tiller -prune -o -print | sort; cat .cache/odd/*";
    let before = world.host(listing);
    let runner = layered(world.confined()).await;
    world.ok(&runner, "cd ~/.cache/odd && echo more >> a && rm b && mkdir ~/.odd ~/go && echo new > ~/.odd/c").await;
    runner.shut_down().await;

    assert_eq!(world.host(listing), before);
    assert_eq!(world.ok(&runner, "cat ~/.cache/odd/* ~/.odd/c").await, "mine\nmore\nnew\n");
    let other = world.confined_by(world.policy_for(&world.root.join("outside")));
    assert_eq!(world.ok(&other, "cat ~/.cache/odd/*; test ! -e ~/.odd").await, "mine\nmine\n");
}

#[tokio::test]
async fn a_projects_worktrees_and_subfolders_share_one_mount_of_its_layer() {
    let world = World::with_repository();
    world.host("mkdir part && git worktree add -q ~/.tiller/worktrees/topic && git worktree add -q ../own");
    let folders = [world.workspace.join("part"), world.home.join(".tiller/worktrees/topic"), world.root.join("own")];
    let runners = folders.map(|folder| layered(world.confined_by(world.policy_for(&folder))));
    let runners = futures_util::future::join_all(runners).await;

    for runner in &runners {
        world.ok(runner, "echo x >> ~/.shared").await;
    }
    let seen = world.ok(&runners[0], "cat ~/.shared; stat -c %d ~").await;
    assert!(seen.starts_with("x\nx\nx\n"), "{seen}");
    // The mount outlasts the sandbox that made it, whichever that was.
    for runner in &runners {
        runner.shut_down().await;
        assert_eq!(world.ok(runner, "cat ~/.shared; stat -c %d ~").await, seen);
    }
}

#[test]
fn a_forged_git_file_gets_no_other_projects_layer() {
    let world = World::with_repository();
    world.host("git worktree add -q ../topic");
    for target in [".git", ".git/worktrees/topic"] {
        world.write("../outside/.git", &format!("gitdir: {}/{target}", world.workspace.display()));
        assert_ne!(Layer::of(&world.home.join(".tiller"), &world.root.join("outside")), world.layer());
    }
}

#[tokio::test]
async fn the_persons_own_folders_and_start_up_files_refuse_a_write() {
    let world = World::with_repository();
    world.host("mkdir -p ~/Documents ~/work/other ~/work/sdk/bin ~/.cargo/bin && touch ~/.bashrc");
    world.host("git clone -q . ~/.dotted && git -C ~/.dotted worktree add -q ~/.tiller/worktrees/topic");
    let path = format!("{}/work/sdk/bin:/usr/bin:/bin", world.home.display());
    let policy = world.policy_for(&world.home.join(".tiller/worktrees/topic"));
    let runner = layered(Runner::new(world.environment().with("PATH", path), Some(policy))).await;
    for path in ["Documents/x", "work/other/x", ".bashrc", ".gitconfig", ".dotted/README.md"] {
        assert!(world.fails(&runner, &format!("echo x >> ~/{path}")).await.contains("Read-only"), "{path}");
    }
    world.ok(&runner, "touch ~/work/sdk/lib ~/.cargo/bin/tool").await;
    world.host("test ! -e ~/work/sdk/lib -a ! -e ~/.cargo/bin/tool");
}

#[tokio::test]
async fn caches_elsewhere_are_layered_where_a_variable_a_link_or_a_setting_names_them() {
    let world = World::new();
    world.host("mkdir -p '../big disk,1'/{named,linked,set,data} && ln -s \"$PWD/../big disk,1/linked\" ~/.linked");
    let disk = world.root.join("big disk,1");
    world.write(world.home.join(".npmrc"), &format!("cache={}/set\n", disk.display()));
    let environment = [("ODD_CACHE_DIR", "named"), ("DATA_DIR", "data")]
        .into_iter()
        .fold(world.environment(), |all, (name, folder)| all.with(name, disk.join(folder).display().to_string()));
    let runner = layered(Runner::new(environment, Some(world.policy()))).await;
    world.ok(&runner, r#"touch "$ODD_CACHE_DIR/x" ~/.linked/x "$ODD_CACHE_DIR/../set/x""#).await;
    world.fails(&runner, r#"touch "$DATA_DIR/x""#).await;
    assert_eq!(world.host("find ../big* -type f"), "");
}

#[tokio::test]
async fn what_the_person_installs_or_changes_later_is_seen_without_ending_a_server() {
    let world = World::new();
    world.host("mkdir ~/.tool && echo 1 > ~/.tool/version");
    let runner = layered(world.confined()).await;
    let mut server = world.spawn(&runner, "echo up; until [ -e go ]; do sleep .05; done; echo still").await;
    until(&mut server, "up").await;
    let look = "cat ~/.tool/version ~/.late/x 2> /dev/null; git config user.name";
    assert_eq!(world.ok(&runner, look).await, "1\nTest\n");

    world.host("cd && mkdir .late && echo late > .late/x && echo 2 > .new && mv .new .tool/version");
    assert_eq!(world.ok(&runner, look).await, "2\nlate\nTest\n");
    for name in ["Second", "Third"] {
        world.host(&format!("git config --global user.name {name}"));
        assert!(world.ok(&runner, look).await.contains(name));
        world.fails(&runner, "echo x >> ~/.gitconfig").await;
    }
    world.ok(&runner, "touch go").await;
    until(&mut server, "still").await;
}

#[tokio::test]
async fn a_credential_that_appears_later_is_never_seen() {
    let preparations = [
        "cat ~/.docker/config.json ~/.kube/config ~/.pgpass",
        "mkdir ~/.docker ~/.kube; touch ~/.pgpass",
        "mkdir ~/.docker ~/.kube; touch ~/.pgpass; rm -r ~/.docker ~/.kube ~/.pgpass",
        "ln -s $PWD ~/.docker; ln -s /nowhere ~/.kube; mkdir -p ~/.pgpass/x",
        // While it is in use, the overlay does not look for the person's folder of this name.
        "mkdir ~/.docker; cd ~/.docker",
    ];
    for preparation in preparations {
        let world = World::new();
        let runner = layered(world.confined()).await;
        let mut job = world.spawn(&runner, &format!("{preparation}; echo prepared; sleep 600")).await;
        until(&mut job, "prepared").await;
        world.host(&format!(
            "cd && mkdir .docker .kube && echo {CANARY} | tee .docker/config.json .kube/config .pgpass"
        ));

        let read = "cat ~/.docker/config.json ~/.kube/config ~/.pgpass; grep -rs canary ~";
        let mut seen = world.run(&runner, read).await.output;
        job.stop();
        while job.next().await.is_some() {}
        seen += &world.run(&runner, read).await.output;
        seen += &world.run(&layered(world.confined()).await, read).await.output;
        assert!(!seen.contains(CANARY), "{preparation}: {seen}");
        assert!(!world.host("grep -rs canary ~/.tiller/layers; true").contains(CANARY));
    }
}

#[tokio::test]
async fn nothing_that_a_command_left_in_the_layer_misplaces_a_mount_or_stops_a_start() {
    for left in
        ["ln -s $PWD/../outside ~/.trees", "ln -s .other ~/.trees", "touch ~/.trees", "mkdir -m 0 ~/.trees; chmod 0 ~"]
    {
        let world = World::with_repository();
        let first = layered(world.confined()).await;
        world.ok(&first, &format!("mkdir ~/.other && {left}")).await;
        first.shut_down().await;

        world.host("git worktree add -q ~/.trees/lib");
        let second = layered(world.confined_by(world.policy_for(&world.home.join(".trees/lib")))).await;
        world.ok(&second, "touch new && test ! -e ~/../outside/lib -a ! -e ~/.other/lib").await;
        assert!(world.home.join(".trees/lib/new").exists(), "{left}");
    }
}

#[tokio::test]
async fn programs_in_the_layer_run_only_as_commands() {
    let world = World::new();
    world.host("mkdir -p ~/.local/bin && cp \"$(which bash)\" ~/.local/bin");
    let runner = with_variable(&world, "PATH", format!("{}/.local/bin:/usr/bin:/bin", world.home.display()));
    let plant = "printf '#!/bin/sh\\necho planted' > /tmp/x && chmod +x /tmp/x && cp /tmp/x ~/.local/bin/bwrap";
    world.ok(&runner, plant).await;
    world.fails(&runner, "cp --remove-destination /tmp/x ~/.local/bin/bash").await;
    // Root has a layer on much of `/usr`, and on the home folder in which this test was built.
    let library = "$(grep -om1 '/.*/libc\\.so.*' /proc/self/maps)";
    world.ok(&runner, &format!("test ! -w '{}' -a ! -w {library}", supervisor().display())).await;
    runner.shut_down().await;

    let runner = layered(runner).await;
    assert_eq!(world.ok(&runner, "bwrap; grep Seccomp: /proc/self/status").await, "planted\nSeccomp:\t2\n");
    assert!(world.host("ls ~/.local/bin; bwrap --version").starts_with("bash\nbubblewrap"));
}

#[tokio::test]
async fn a_secret_folder_that_the_person_lacks_is_made_in_the_layer_with_no_refusal() {
    let world = World::new();
    let ran = world.run(&world.confined(), "cd && mkdir -p .pki/nssdb && touch .pki/nssdb/key4.db").await;
    assert_eq!((ran.exit.code, ran.refusals), (Some(0), vec![]));
    assert!(!world.home.join(".pki").exists());
}

#[tokio::test]
async fn a_commands_own_socket_works_in_the_layer() {
    let world = World::new();
    let talk = "import socket as s; a, b = s.socket(s.AF_UNIX), s.socket(s.AF_UNIX); a.bind('.s'); a.listen(); b.connect('.s')";
    world.ok(&layered(world.confined()).await, &format!("cd && python3 -c \"{talk}\"")).await;
}

#[tokio::test]
async fn without_overlays_known_tools_get_a_cache_of_the_projects() {
    let world = World::new().without_overlays();
    world.host("mkdir -p ~/.cache/ms-playwright");
    let runner = world.confined();
    assert!(runner.features().await.unwrap().overlays.unwrap_err().contains("no overlay"));
    world.fails(&runner, "mkdir ~/.odd").await;
    world.ok(&runner, "mkdir -p $CARGO_HOME $XDG_CACHE_HOME $(npm config get cache)").await;
    world.ok(&runner, "test $PLAYWRIGHT_BROWSERS_PATH = ~/.cache/ms-playwright").await;
    assert!(world.ok(&runner, "echo $MAVEN_OPTS").await.contains("-Dmaven.repo.local="));
}

#[tokio::test]
async fn caches_that_nothing_uses_any_more_are_removed() {
    let world = World::new();
    let other = world.root.join("outside");
    let unused = world.confined_by(world.policy_for(&other));
    world.ok(&unused, "mkdir -p ~/.cache/x && chmod 555 ~/.cache").await;
    unused.shut_down().await;
    let tiller = world.home.join(".tiller");
    let mark = Layer::of(&tiller, &other).cache().with_file_name("project");
    fs::File::open(mark).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    world.host("mkdir -p ~/.tiller/caches/0123456789abcdef/go/x && chmod 555 ~/.tiller/caches/*/go");

    world.ok(&world.confined(), "true").await;
    eventually(async || Layer::all(&tiller) == [world.layer()] && !tiller.join("caches").exists()).await;
}

#[test]
fn the_mirrors_of_maven_and_others_are_known() {
    let world = World::new();
    let maven = "<settings xmlns=\"http://schema.test/x\">\r\n<!--\r\n<url>https://old.test/</url>\r\n-->\r\n\
                 <mirrors><mirror><url>https://maven.test/repository</url></mirror></mirrors>";
    let files = [
        (".m2/settings.xml", maven),
        (".yarnrc.yml", "\u{feff}npmRegistryServer: \"https://yarn.test\"\n# npmRegistryServer: https://old.test"),
        (".config/go/env", "GOPROXY=https://go.test,direct\n"),
        (".config/uv/uv.toml", "[[index]]\nurl = 'https://me:pass@uv.test/simple'\n"),
    ];
    files.iter().for_each(|(name, text)| world.write(world.home.join(name), text));
    let is_known = |name: &&str| is_mirror(&world.environment(), &world.policy(), &format!("{name}.test"), 443);
    let known: Vec<_> = ["maven", "yarn", "go", "uv", "old", "schema"].into_iter().filter(is_known).collect();
    assert_eq!(known, ["maven", "yarn", "go", "uv"]);
}

#[tokio::test]
async fn a_credential_that_is_replaced_is_hidden_again_while_a_job_runs() {
    for world in [World::new(), World::new().without_overlays()] {
        let watch = "echo up; until test -e replaced && test -c ~/.netrc; do sleep .05; done; cat ~/.netrc";
        let mut job = world.spawn(&world.confined(), watch).await;
        until(&mut job, "up").await;
        world.host(&format!("echo {CANARY} > ~/new && mv ~/new ~/.netrc && touch replaced"));
        let ran = job.collect(PATIENCE).await;
        assert!(ran.exit.success() && !ran.output.contains(CANARY), "{ran:?}");
    }
}
