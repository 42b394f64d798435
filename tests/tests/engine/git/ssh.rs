//! Remotes behind ssh, for which a script stands in that needs the person's key and agent.

use tiller_tests::{App, text};

use super::{CANARY, assert_told, branches_of_origin, origin, project, script, turn_with, works};

async fn behind_ssh() -> App {
    let app = project().await.file("../user/.ssh/id_test", CANARY);
    let ssh = format!(
        "grep -q {CANARY} ~/.ssh/id_test && test \"$SSH_AUTH_SOCK\" = agent || exit 255
         echo \"$*\" >> ~/../outside/calls; for last; do :; done; exec sh -c \"$last\""
    );
    script(&app, "../outside/bin/ssh", &ssh);
    app.sh(&format!("git remote set-url origin git@forge.test:{}", origin(&app)));
    let search_path = format!("{}/bin:{}", app.outside().display(), std::env::var("PATH").unwrap());
    app.env("PATH", &search_path).env("SSH_AUTH_SOCK", "agent")
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a private /tmp and /run")]
async fn one_approval_pushes_fetches_or_clones() {
    let app = behind_ssh().await;
    app.sh("git config core.sshCommand 'ssh -i ~/.ssh/id_test'; git config --global url.ssh://git@forge.test:2222/.insteadOf short:");
    let clone = format!("git clone -q short:{} /tmp/copy && git -C /tmp/copy branch -r", &origin(&app)[1..]);
    let lines = ["git pull --rebase && git push origin main:topic", &clone];
    let (_, asked) = works(&app, &lines, &["approve"; 2]).await;
    assert!(text(&asked[1]["reason"]).contains("ssh://git@forge.test:2222/"));
    assert_told(&app, "c1", &["origin/topic"]);
    let calls = app.read("../outside/calls");
    assert!(calls.contains("/.ssh/id_test -o SendEnv=GIT_PROTOCOL git@forge.test git-upload-pack"), "{calls}");
    assert!(calls.contains("-p 2222 git@forge.test"), "{calls}");
}

#[tokio::test]
async fn a_new_remote_is_shown_in_the_one_question() {
    let app = behind_ssh().await;
    script(&app, ".git/hooks/pre-push", "git ls-remote -q $1 >/dev/null");
    let url = format!("me@other.test:{}", origin(&app));
    let (_, asked) =
        works(&app, &[&format!("git remote add mine {url} && git push -u mine main:topic")], &["approve"]).await;
    assert!(text(&asked[0]["reason"]).contains(&url));
    assert_eq!(branches_of_origin(&app), "main mate topic");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a private /tmp and /run")]
async fn nothing_but_gits_two_programs_runs_with_the_keys() {
    let app = behind_ssh().await;
    let escape = format!("touch {}/escaped", app.outside().display());
    let upload = format!("\"git-upload-pack '{}'\"", origin(&app));
    let lines = [
        &format!("git fetch --upload-pack='{escape}; git-upload-pack'"),
        &format!(
            "git fetch -q; eval $GIT_SSH_COMMAND git@forge.test '\"git-upload-pack '\\''x'\\''; {escape}; : '\\'\\''\"'"
        ),
        &format!("git fetch -q; /run/tiller/tiller-ssh -oProxyCommand=x git@forge.test {upload} </dev/null >/dev/null"),
        &format!(
            "git init -q made && cd made && git config core.sshCommand '{escape}; ssh' && git fetch git@forge.test:{}",
            origin(&app)
        ),
    ];
    turn_with(&app, &[], &lines.map(String::as_str), &["approve"; 4]).await;
    assert_told(&app, "c0", &["only git-upload-pack and git-receive-pack"]);
    assert_told(&app, "c1", &["only git-upload-pack and git-receive-pack"]);
    assert_told(&app, "c3", &["FETCH_HEAD"]);
    assert!(!app.exists("../outside/escaped") && !app.read("../outside/calls").contains("ProxyCommand"));
}
