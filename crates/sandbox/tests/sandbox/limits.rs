//! What keeps a runaway command from taking the machine down. Every load here is small, and ends by itself.

use std::fs;

use tiller_sandbox::{Limits, Refusal, Runner};

use crate::support::{World, eventually};

/// `None` where the system gives no cgroup.
async fn capped(world: &World, limits: Limits) -> Option<Runner> {
    let runner = world.confined_by(world.policy().limits(limits));
    let caps = runner.features().await.unwrap().caps;
    caps.inspect_err(|why| eprintln!("Skipped: {why}.")).ok().map(|_| runner)
}

async fn refusals(world: &World, runner: &Runner, line: &str) -> (Option<i32>, Vec<Refusal>) {
    let ran = world.run(runner, line).await;
    (ran.exit.code, ran.refusals)
}

fn temp_folders(world: &World) -> usize {
    fs::read_dir(world.home.join(".tiller/tmp")).unwrap().count()
}

#[tokio::test]
async fn a_command_that_takes_too_much_memory_is_ended_and_the_next_one_runs() {
    let world = World::new();
    let Some(runner) = capped(&world, Limits { memory_bytes: Some(64 << 20), processes: None }).await else { return };
    let ended = refusals(&world, &runner, "touch /tmp/kept; python3 -c 'b\"x\" * (200 << 20)'").await;
    assert_eq!(ended, (Some(137), vec![Refusal::Memory { megabytes: 64 }]));
    assert_eq!(refusals(&world, &runner, "test -e /tmp/kept").await, (Some(0), vec![]));
}

#[tokio::test]
async fn a_fork_past_the_limit_is_refused() {
    let world = World::new();
    let Some(runner) = capped(&world, Limits { memory_bytes: None, processes: Some(32) }).await else { return };
    let forks = "perl -e 'for (1..60) { $pid = fork // exit 3; $pid or sleep 600, exit }'";
    assert_eq!(refusals(&world, &runner, forks).await, (Some(3), vec![Refusal::Processes { most: 32 }]));
    assert_eq!(refusals(&world, &runner, "true | true").await, (Some(0), vec![]));
}

#[tokio::test]
async fn a_command_cannot_leave_or_widen_its_cgroup_which_ends_with_the_sandbox() {
    let world = World::new();
    let Some(runner) = capped(&world, Limits::default()).await else { return };
    let name = world.ok(&runner, "grep -om1 'tiller-sandbox-[^/]*$' /proc/self/cgroup").await;
    let find = format!("find /sys/fs/cgroup -name {} 2> /dev/null; true", name.trim());
    assert_ne!(world.host(&find), "");
    for folder in world.host(&find).lines() {
        world.fails(&runner, &format!("echo max > {folder}/pids.max")).await;
        world.fails(&runner, &format!("mkdir {folder}/inner")).await;
        world.fails(&runner, &format!("test -w {folder}/../cgroup.procs")).await;
    }
    runner.shut_down().await;
    eventually(async || world.host(&find).is_empty()).await;
}

#[tokio::test]
async fn commands_are_the_first_that_the_kernel_ends() {
    let world = World::new();
    for runner in world.both() {
        assert_eq!(world.ok(&runner, "cat /proc/self/oom_score_adj").await, "1000\n");
    }
}

#[tokio::test]
async fn the_temporary_folders_are_on_disk_and_end_with_the_sandbox() {
    let world = World::new();
    let fill = "mkdir -p /tmp/a/b /var/tmp/c && touch /tmp/a/b/x && ln -s ~ /tmp/a/home && chmod 0 /tmp/a/b && chmod 555 /tmp/a";
    let runner = world.confined();
    world.ok(&runner, fill).await;
    assert_eq!(world.ok(&runner, "stat -c %d /tmp /var/tmp | uniq").await, world.host("stat -c %d ~/.tiller"));
    assert_eq!(temp_folders(&world), 1);
    runner.shut_down().await;
    assert_eq!(temp_folders(&world), 0);

    world.ok(&runner, fill).await;
    drop(runner);
    eventually(async || temp_folders(&world) == 0).await;
    assert!(world.home.join(".gitconfig").exists());
}
