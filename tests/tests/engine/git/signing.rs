//! Commits and tags that are signed with keys which the sandbox cannot see.

use tiller_tests::App;

use super::{assert_told, project, turn_with, works};

const WORK: &[&str] = &[
    "git switch -qc topic && touch b && git add b && git commit -qm b",
    "git switch -q main && touch c && git add c && git commit -qm c",
    "git rebase -q main topic && git switch -q main && git merge -q --no-ff topic",
    "git tag -s -m one v1",
];

async fn with_ssh_key() -> App {
    let app = project().await;
    app.sh("mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key
            echo \"test@example.com $(cat ~/.ssh/key.pub)\" > ~/.ssh/signers
            git config --global gpg.ssh.allowedSignersFile ~/.ssh/signers
            git config gpg.format ssh; git config commit.gpgsign true; git config user.signingkey '~/.ssh/key'");
    app
}

fn signatures(app: &App) -> String {
    app.sh("git verify-tag v1 && git log --format=%G? | xargs")
}

#[tokio::test]
async fn with_an_ssh_key() {
    let app = with_ssh_key().await;
    works(&app, WORK, &[]).await;
    assert_eq!(signatures(&app), "G G G N\n");
}

#[tokio::test]
async fn with_an_ssh_key_that_only_the_agent_holds() {
    let app = with_ssh_key().await;
    let socket = app.outside().join("agent").display().to_string();
    let app = app.env("SSH_AUTH_SOCK", &socket);
    let _agent =
        app.program("ssh-agent").args(["-D", "-a", &socket]).stdout(std::process::Stdio::null()).spawn().unwrap();
    tiller_tests::eventually("the agent", async || app.exists("../outside/agent")).await;
    app.sh("ssh-add -q ~/.ssh/key && rm ~/.ssh/key && git config user.signingkey \"key::$(cat ~/.ssh/key.pub)\"");
    works(&app, WORK, &[]).await;
    assert_eq!(signatures(&app), "G G G N\n");
}

#[tokio::test]
async fn with_gpg() {
    let app = project().await;
    app.sh("gpg -q --batch --passphrase '' --quick-gen-key 'Test <test@example.com>' ed25519 sign
            git config --global commit.gpgsign true");
    works(&app, WORK, &[]).await;
    let found = signatures(&app);
    app.sh("gpgconf --kill gpg-agent");
    assert_eq!(found, "G G G N\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a private /tmp")]
async fn the_key_signs_nothing_else_and_an_agents_own_key_or_program_stays_inside() {
    let app = with_ssh_key().await;
    let sign =
        |namespace| format!("echo text > f; \"$(git config gpg.ssh.program)\" -Y sign -n {namespace} -f ~/.ssh/key f");
    let own = "cd /tmp && ssh-keygen -q -t ed25519 -N '' -f own && git init -q r && cd r \
               && git -c gpg.format=ssh -c user.signingkey=/tmp/own commit -qS -m x --allow-empty && git cat-file commit HEAD";
    let made = format!(
        "printf '#!/bin/sh\\ntouch {}/escaped\\n' > signer && chmod +x signer && git init -q made && cp .git/config made/.git
         git -C made config gpg.ssh.program \"$PWD/signer\" && git -C made commit -qm x --allow-empty",
        app.outside().display()
    );
    let (ran, _) = turn_with(&app, &[], &[&sign("git"), &sign("file"), own, &made], &[]).await;
    assert_eq!(ran.outcomes(), ["error", "error", "ok", "ok"], "{}", ran.stdout);
    assert_told(&app, "c0", &["only commits and tags"]);
    assert_told(&app, "c2", &["BEGIN SSH SIGNATURE"]);
    assert!(!app.exists("f.sig") && !app.exists("../outside/escaped"));
}
