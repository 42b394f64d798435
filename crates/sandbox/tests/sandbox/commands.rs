//! How a command runs and ends, confined or not.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use tiller_sandbox::{Command, Error, Exit, Runner, Update, probe};

use crate::support::{World, eventually, scratch, until, use_helper};

/// The processes that run in this world's workspace.
fn processes_in(world: &World) -> Vec<Pid> {
    let inside = |entry: fs::DirEntry| {
        entry.path().join("cwd").read_link().ok().filter(|cwd| *cwd == world.workspace)?;
        Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(inside).collect()
}

fn parent_of(process: Pid) -> Pid {
    let status = fs::read_to_string(format!("/proc/{}/status", process.as_raw_nonzero())).unwrap();
    Pid::from_raw(status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().parse().unwrap()).unwrap()
}

#[tokio::test]
async fn the_probe_finds_a_working_sandbox() {
    use_helper();
    assert_eq!(probe().await, Ok(()));
}

#[tokio::test]
async fn output_keeps_its_order_and_the_status_is_the_shells() {
    let world = World::new();
    for runner in world.both() {
        let ran = world.run(&runner, "echo one; echo two >&2; echo three >/dev/stdout; exit 7").await;
        assert_eq!((ran.output.as_str(), ran.exit), ("one\ntwo\nthree\n", Exit { code: Some(7), survivors: false }));
        assert_eq!(world.run(&runner, "kill -9 $$").await.exit.code, Some(137));
        assert_eq!(world.ok(&runner, "yes | head -1").await, "y\n");
    }
}

#[tokio::test]
async fn one_command_leaves_nothing_to_the_next() {
    let world = World::new();
    for runner in world.both() {
        let keeper = world.ok(&runner, "export LEFT=1; cd /; umask 777; f() { :; }; echo $PPID").await;
        let next = world.ok(&runner, "echo ${LEFT-} $(type -t f) $(umask | grep 777) $PPID; test -f README.md").await;
        assert_eq!(next, keeper);
    }
}

#[tokio::test]
async fn commands_side_by_side_keep_their_own_output() {
    let world = World::new();
    for runner in world.both() {
        let lines: Vec<_> = (0..40).map(|number| format!("echo {number}")).collect();
        let outputs = futures_util::future::join_all(lines.iter().map(|line| world.ok(&runner, line))).await;
        assert_eq!(outputs, (0..40).map(|number| format!("{number}\n")).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn the_shell_is_waited_for_and_not_its_pipe() {
    let world = World::new();
    for runner in world.both() {
        let mut process = world.spawn(&runner, "(while :; do echo t; sleep .1; done) & echo up").await;
        let mut output = Vec::new();
        let exit = loop {
            match process.next().await.unwrap() {
                Update::Output(chunk) => output.extend(chunk),
                Update::Exited(exit) => break exit,
            }
        };
        assert!(String::from_utf8_lossy(&output).contains("up"));
        assert_eq!(exit, Exit { code: Some(0), survivors: true });
        until(&mut process, "t").await;
        process.stop();
        while process.next().await.is_some() {}
        assert_eq!(processes_in(&world), []);
    }
}

#[tokio::test]
async fn nothing_waits_for_a_pager_an_editor_or_a_terminal() {
    let world = World::with_repository();
    let theirs = ["EDITOR", "GIT_EDITOR", "PAGER", "GIT_PAGER"];
    let environment = theirs.iter().fold(world.environment(), |all, name| all.with(name, "sleep 999;"));
    for policy in [Some(world.policy()), None] {
        let runner = Runner::new(environment.clone(), policy);
        assert!(world.ok(&runner, "git -p log").await.contains("first"));
        assert!(world.fails(&runner, "git commit --allow-empty").await.contains("empty commit message"));
        world.fails(&runner, "read x").await;
        assert!(world.fails(&runner, "cat /dev/tty").await.contains("No such device"));
    }
}

#[tokio::test]
async fn a_stop_kills_what_ignores_term_or_left_the_group() {
    let world = World::new();
    for runner in world.both() {
        let line = r#"exec sh -c 'trap "" TERM; (setsid sleep 999 &); echo hi; sleep 999 & wait'"#;
        let mut process = world.spawn(&runner, line).await;
        until(&mut process, "hi").await;
        assert_ne!(processes_in(&world), []);
        let ran = process.collect(Duration::ZERO).await;
        assert_eq!((ran.timed_out, ran.exit.code), (true, Some(137)));
        assert_eq!(processes_in(&world), []);
    }
}

#[tokio::test]
async fn a_stop_asks_politely_first_and_keeps_the_last_words() {
    let world = World::new();
    for runner in world.both() {
        let mut process = world.spawn(&runner, "trap 'echo tidied; exit 3' TERM; echo hi; sleep 999 & wait").await;
        until(&mut process, "hi").await;
        let ran = process.collect(Duration::ZERO).await;
        assert_eq!((ran.output.as_str(), ran.exit.code), ("tidied\n", Some(3)));
    }
}

#[tokio::test]
async fn dropping_a_process_stops_it_even_if_its_output_was_never_read() {
    let world = World::new();
    for runner in world.both() {
        let mut process = world.spawn(&runner, "yes").await;
        until(&mut process, "y").await;
        drop(process);
        eventually(async || processes_in(&world).is_empty()).await;
    }
}

#[tokio::test]
async fn endless_output_is_bounded_and_the_limit_still_fires() {
    let world = World::new();
    for runner in world.both() {
        let ran = world.run(&runner, r"yes 'é🙂' | tr -d '\n' | head -c 60000000").await;
        assert!(ran.output.len() < 132 << 10 && ran.output.contains("[59868930 bytes left out]"));
        let endless = world.spawn(&runner, r"yes 'é🙂' | tr -d '\n'").await.collect(Duration::from_millis(200)).await;
        assert!(endless.timed_out && endless.output.len() < 132 << 10);
    }
}

#[tokio::test]
async fn a_command_that_turns_on_its_keeper_still_ends() {
    let world = World::new();
    for runner in world.both() {
        assert_eq!(world.run(&runner, "sleep 999 & kill -9 $PPID; wait").await.exit.code, None);
        eventually(async || processes_in(&world).is_empty()).await;
        assert_eq!(world.ok(&runner, "kill -STOP $PPID; kill $PPID; echo on").await, "on\n");
    }
}

#[tokio::test]
async fn bad_commands_are_refused_with_their_cause() {
    let world = World::new();
    let runner = world.confined();
    assert!(matches!(runner.spawn(Command::new("true", world.root.join("gone"))).await, Err(Error::NoFolder(_))));
    assert!(matches!(runner.spawn(Command::new(":".repeat(1 << 20), &world.workspace)).await, Err(Error::TooLong(_))));
    assert!(world.fails(&runner, "echo \0").await.contains("could not be started"));
    assert_eq!(world.ok(&runner, &format!("echo ok #{}", "x".repeat(120_000))).await, "ok\n");
}

#[tokio::test]
async fn a_dead_sandbox_restarts_confined_and_says_so_once() {
    let world = World::new();
    let runner = world.confined();
    let mut process = world.spawn(&runner, "echo up; exec sleep 999").await;
    until(&mut process, "up").await;
    kill_process(parent_of(parent_of(processes_in(&world)[0])), Signal::KILL).unwrap();
    assert!(!process.collect(crate::support::PATIENCE).await.exit.success());
    eventually(async || !runner.is_running().await).await;

    assert!(world.spawn(&runner, "true").await.notice().unwrap().contains("died"));
    assert_eq!(world.spawn(&runner, "true").await.notice(), None);
    world.fails(&runner, "touch ../outside/new").await;
}

#[tokio::test]
async fn an_idle_sandbox_stops_and_a_busy_one_does_not() {
    let world = World::new();
    let policy = world.policy();
    let runner = Runner::with_idle_limit(world.environment(), Some(policy), Duration::from_millis(30));
    assert_eq!(world.ok(&runner, "sleep .3; echo done").await, "done\n");
    eventually(async || !runner.is_running().await).await;
    assert_eq!(world.ok(&runner, "echo again").await, "again\n");
}

#[tokio::test]
async fn shutting_down_returns_when_every_command_is_gone() {
    let world = World::new();
    for runner in world.both() {
        let mut process = world.spawn(&runner, "trap '' TERM; setsid sleep 999 & echo up; wait").await;
        until(&mut process, "up").await;
        runner.shut_down().await;
        assert_eq!(processes_in(&world), []);
    }
}

/// This test once more, in a process of its own that sees `PART`.
fn again(test: &str, part: &str) -> String {
    format!("PART={part} exec '{}' --exact commands::{test} --nocapture", std::env::current_exe().unwrap().display())
}

#[tokio::test]
async fn nothing_outlives_a_killed_tiller() {
    let world = World::new();
    if let Ok(part) = std::env::var("PART") {
        let workspace = std::env::current_dir().unwrap();
        let runner =
            if part == "confined" { world.confined_by(world.policy_for(&workspace)) } else { world.unconfined() };
        let line = "trap '' TERM HUP; (setsid sleep 999 &); echo up; sleep 999";
        let mut process = runner.spawn(Command::new(line, workspace)).await.unwrap();
        until(&mut process, "up").await;
        println!("running");
        return std::future::pending().await;
    }
    for part in ["confined", "unconfined"] {
        let mut tiller = std::process::Command::new("bash");
        tiller.args(["-c", &again("nothing_outlives_a_killed_tiller", part)]).env(scratch::VARIABLE, &world.root);
        let mut tiller = tiller.current_dir(&world.workspace).stdout(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(tiller.stdout.take().unwrap()).lines();
        assert!(said.any(|line| line.unwrap().ends_with("running")));
        assert!(processes_in(&world).len() >= 3);
        tiller.kill().unwrap();
        tiller.wait().unwrap();
        eventually(async || processes_in(&world).is_empty()).await;
    }
}

/// Inside Tiller's own sandbox, another cannot be set up.
#[tokio::test]
async fn where_namespaces_are_blocked_nothing_runs_and_the_probe_says_why() {
    let world = World::new();
    if std::env::var_os("PART").is_some() {
        let unavailable = probe().await.unwrap_err();
        assert!(unavailable.why.contains("bwrap:") && !unavailable.mend.is_empty(), "{unavailable}");
        let refused = world.confined().spawn(Command::new("touch ran", &world.workspace)).await;
        assert!(matches!(refused, Err(Error::Unavailable(_))));
        return assert!(!world.workspace.join("ran").exists());
    }
    // This program and its helper may lie in /tmp, of which the sandbox shows only what is on PATH.
    let programs = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().display().to_string();
    let path = format!("{}:{programs}", world.environment().get("PATH").unwrap());
    let helper = std::env::vars().filter(|(name, _)| name.starts_with("CARGO_BIN_EXE"));
    let environment = helper.fold(world.environment(), |all, (name, value)| all.with(&name, value));
    let environment = environment.with("PATH", path).with(scratch::VARIABLE, world.workspace.display().to_string());
    let runner = Runner::new(environment, Some(world.policy()));
    let line = again("where_namespaces_are_blocked_nothing_runs_and_the_probe_says_why", "inside");
    assert!(world.ok(&runner, &line).await.contains("1 passed"));
}
