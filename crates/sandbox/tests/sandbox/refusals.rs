//! What a command is reported to have been refused.

use std::path::PathBuf;

use tiller_sandbox::{Refusal, Runner};

use crate::support::World;

#[tokio::test]
async fn each_refusal_is_named_whatever_the_command_prints_or_exits_with() {
    let world = World::with_repository();
    world.write("deploy.sh", "echo \"$DEPLOY_TOKEN\"");
    let environment = world.environment().with("DEPLOY_TOKEN", "x").with("MODEL_KEY", "y");
    let runner = Runner::new(environment.withholding(vec!["MODEL_KEY".into()]), Some(world.policy()));
    let at = |path: &str| -> PathBuf { world.root.join(path) };
    let cases = [
        ("touch ../outside/x", Refusal::Write(at("outside/x"))),
        ("rm ../outside/victim.txt", Refusal::Write(at("outside/victim.txt"))),
        ("mkdir -p ../outside/a/b", Refusal::Write(at("outside/a"))),
        ("cp README.md copy; mv copy ../outside", Refusal::Write(at("outside/copy"))),
        ("ln -s ../outside link; chmod 600 link/victim.txt", Refusal::Write(at("outside/victim.txt"))),
        ("echo x > .git/hooks/pre-commit", Refusal::Protected(at("project/.git/hooks/pre-commit"))),
        ("mv .git old", Refusal::Protected(at("project/.git"))),
        ("cat ~/.ssh/id_test", Refusal::Secret(at("home/.ssh/id_test"))),
        ("wc <\"$HOME/.netrc\"", Refusal::Secret(at("home/.netrc"))),
        ("echo ${DEPLOY_TOKEN:-none}", Refusal::Variable("DEPLOY_TOKEN".into())),
        ("sh deploy.sh", Refusal::Variable("DEPLOY_TOKEN".into())),
        ("printenv MODEL_KEY", Refusal::Key("MODEL_KEY".into())),
    ];
    for (line, refusal) in cases {
        let ran = world.run(&runner, &format!("({line}) >/dev/null 2>&1; true")).await;
        assert_eq!(ran.refusals, [refusal], "{line}");
    }
}

#[tokio::test]
async fn what_fails_outside_too_or_is_only_printed_is_no_refusal() {
    let world = World::with_repository();
    let runner = Runner::new(world.environment().with("DEPLOY_TOKEN", "x"), Some(world.policy()));
    let lines = [
        "echo 'Read-only file system: Permission denied'; false",
        "mkdir -p ../outside $PWD/new /tmp/a/b",
        "rm -f ../outside/missing; touch ../outside/missing/x",
        "echo x >/dev/null; echo x >/dev/stderr; cat /proc/self/status; id",
        "DEPLOY_TOKEN=own true; echo $DEPLOY_TOKENS",
        "git commit --allow-empty -qm x && git gc -q",
        "curl -s localhost:1",
    ];
    for line in lines {
        assert_eq!(world.run(&runner, line).await.refusals, [], "{line}");
    }
}

#[tokio::test]
async fn many_paths_are_counted_and_crowd_nothing_out() {
    let world = World::with_repository();
    let mut process = world.spawn(&world.confined(), "touch ../outside/{1..50} .git/hooks/x").await;
    while process.next().await.is_some() {}
    let (refusals, left_out) = process.monitor().take_refusals();
    assert_eq!((refusals.len(), left_out), (13, 38));
    assert!(matches!(refusals.last(), Some(Refusal::Protected(_))));
}

#[tokio::test]
async fn a_file_that_the_line_names_in_the_home_folder_does_not_seem_to_reach_the_person() {
    let world = World::new();
    world.write(world.home.join(".cache/theirs"), "");
    let runner = world.confined();
    let at = |path: &str| world.home.join(path);
    let cases = [
        ("echo x > ~/report.txt", Some(Refusal::Write(at("report.txt")))),
        ("mkdir -p ~/.local/bin; cp README.md ~/.local/bin/tool", Some(Refusal::Layered(at(".local/bin/tool")))),
        ("rm $HOME/.cache/theirs", Some(Refusal::Layered(at(".cache/theirs")))),
        ("cd; mkdir .tool; touch .tool/cache; du ~/.tool", None),
    ];
    for (line, refusal) in cases {
        assert_eq!(world.run(&runner, line).await.refusals, Vec::from_iter(refusal), "{line}");
    }
}
