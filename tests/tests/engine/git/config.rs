//! What a confined git may keep in a repository's config, and the commands that no longer ask.

use super::{assert_told, project, turn_with, without_interceptor, works};

const ROUTINE: &[&str] = &[
    "git checkout -q mate",
    "git branch -m mate partner",
    "git switch -q -c topic --track origin/main",
    "git branch -q -u origin/mate",
    "git remote add fork git@example.com:me/project.git && git remote rename fork mine",
    "git config user.name 'Some One'",
];
const KEPT: &str = "git config --local --get-regexp '^(branch.(partner|mate|topic).merge|remote.(fork|mine).url|user)'";
const EXPECTED: &str = "branch.partner.merge refs/heads/mate\nbranch.topic.merge refs/heads/mate\n\
                        remote.mine.url git@example.com:me/project.git\nuser.name Some One\n";

#[tokio::test]
async fn upstreams_remotes_and_renamed_branches_are_kept_and_a_rewind_takes_them_back() {
    let app = project().await;
    let before = app.read(".git/config");
    let (ran, _) = works(&app, ROUTINE, &[]).await;
    assert_eq!(app.sh(KEPT), EXPECTED);
    assert!(!app.exists(".git/config.lock"));

    app.tiller(&["rewind", &ran.session()]).await.expect(0);
    assert_eq!(app.read(".git/config"), before);
}

#[tokio::test]
async fn they_are_kept_in_a_worktree_too() {
    let app = project().await;
    let (ran, _) = turn_with(&app, &["--worktree", "fix"], ROUTINE, &[]).await;
    assert_eq!(app.sh(KEPT), EXPECTED, "{}", ran.stdout);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs seccomp")]
async fn from_a_worktree_no_remote_may_lie_in_the_projects_git_folder() {
    let app = project().await;
    let plant =
        "at=$(git rev-parse --path-format=absolute --git-common-dir)/x; git init -q --bare $at; git remote add x $at";
    turn_with(&app, &["--worktree", "fix"], &[plant], &[]).await;
    assert_told(&app, "c0", &["`remote.x.url` was refused"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs seccomp")]
async fn they_are_kept_where_calls_cannot_be_intercepted() {
    let app = project().await;
    without_interceptor(
        &app,
        &[&["git config core.pager less", "env -i PATH=$PATH git status -s && echo fine"], ROUTINE].concat(),
    )
    .await;
    assert_eq!(app.sh(KEPT), EXPECTED, "{}", app.model.last_request().text());
    assert_eq!(app.sh("git branch --format='%(refname:short)' | xargs; git status -s"), "main partner topic\n");
    assert_told(&app, "c0", &["`core.pager` was refused", "Exit status"]);
    assert_told(&app, "c1", &["fine"]);
}

#[tokio::test]
async fn a_branch_takes_the_persons_own_keys_along_and_a_submodule_can_be_set_up() {
    let app = project().await;
    app.sh("git config branch.main.their-tool x
            git -c protocol.file.allow=always submodule -q add \"$(git remote get-url origin)\" lib
            git commit -qm lib && git submodule -q deinit lib");
    works(&app, &["git branch -m trunk", "git submodule init"], &[]).await;
    assert_eq!(app.sh("git config branch.trunk.their-tool; git config submodule.lib.active"), "x\ntrue\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a watched command")]
async fn config_that_runs_code_is_never_kept_and_the_model_is_told_which_key() {
    let app = project().await;
    app.sh("git config core.editor nano; git init -q --bare inside.git; ln -s ../outside door");
    let before = app.read(".git/config");
    let replace = |text: &str| {
        format!(
            "{{ cat .git/config; printf '{text}'; }} > .git/config.lock; mv .git/config.lock .git/config; rm .git/*.lock"
        )
    };
    let attempts = [
        ("git config core.fsmonitor 'touch x' | cat".into(), "core.fsmonitor"),
        ("git config alias.st '!touch x'".into(), "alias.st"),
        ("git config --unset core.editor".into(), "core.editor"),
        ("git config include.path ../a".into(), "include.path"),
        ("git config includeIf.onbranch:main.path ../a".into(), "includeif.onbranch:main.path"),
        ("git config url.ext::x.insteadOf /".into(), "url.ext::x.insteadof"),
        ("git remote add x 'ext::sh -c touch% x'".into(), "remote.x.url"),
        ("git remote add x helper://host/path".into(), "remote.x.url"),
        ("git remote add x ssh://-oProxyCommand=x/path".into(), "remote.x.url"),
        ("git remote set-url --push origin ./inside.git".into(), "remote.origin.pushurl"),
        ("git remote set-url origin \"file://$PWD/inside.git\"".into(), "remote.origin.url"),
        ("git remote set-url origin \"$PWD/door/origin.git\"".into(), "remote.origin.url"),
        ("git remote set-url origin /proc/self/cwd/inside.git".into(), "remote.origin.url"),
        ("git remote set-url origin ../outside/../project/inside.git".into(), "remote.origin.url"),
        ("git config branch.main.pushRemote inside.git".into(), "branch.main.pushremote"),
        ("git config remote.origin.receivepack 'touch x'".into(), "remote.origin.receivepack"),
        ("git config remote.origin.push +HEAD:main".into(), "remote.origin.push"),
        ("git config remote.origin.fetch '+refs/*:refs/*'".into(), "remote.origin.fetch"),
        ("git config submodule.lib.update '!touch x'".into(), "submodule.lib.update"),
        (replace("[user] name = a\\n[CORE]Pager=x\\r\\n"), "core.pager"),
        (replace("[user]\\nname = a # \\\\\\n[core]\\npager = x\\n"), "core.pager"),
    ];
    let lines: Vec<&str> = attempts.iter().map(|(line, _): &(String, _)| line.as_str()).collect();
    turn_with(&app, &[], &lines, &[]).await;
    assert_eq!(app.read(".git/config"), before);
    for (index, (_, key)) in attempts.iter().enumerate() {
        assert_told(&app, &format!("c{index}"), &[&format!("`{key}` was refused")]);
    }
}

#[tokio::test]
async fn the_config_stays_read_only_once_a_change_was_kept() {
    let app = project().await;
    turn_with(&app, &[], &["git config user.name A && echo '[alias]' >> .git/config"], &[]).await;
    assert!(app.read(".git/config").ends_with("name = A\n"));
}

#[tokio::test]
async fn what_git_or_a_rewind_makes_safe_does_not_ask() {
    let app = project().await.file("a", "mine\n");
    app.sh("git branch merged");
    let (ran, _) = works(&app, &["git branch -d merged", "git checkout -- a && git restore a"], &[]).await;
    assert_eq!(app.read("a"), "a\n");
    app.tiller(&["rewind", &ran.session()]).await.expect(0);
    assert_eq!(app.sh("cat a; git branch --list merged"), "mine\n  merged\n");
    turn_with(&app, &[], &["git reset --hard", "git checkout .", "git branch -D merged"], &["deny"; 3]).await;
}
