//! `gh`, for which a script stands in.

use serde_json::json;
use tiller_tests::App;

use super::{CANARY, assert_told, project, script, turn_with, works};
use crate::calls;

const GH: &str = r#"
test -n "$GH_TOKEN$GITHUB_TOKEN" && test -s ~/.config/gh/hosts.yml || { echo "not logged in"; exit 4; }
echo "$*" >> ~/../outside/calls
case "$1 $2" in
    "pr create") git branch --show-current; for last; do :; done; if test -f "$last"; then cat "$last"; fi ;;
    "pr checkout") git fetch -q origin && git switch -q mate ;;
    "issue comment") cat ;;
    *) echo "$GH_TOKEN$GITHUB_TOKEN" ;;
esac"#;

async fn with_gh(variable: &str) -> App {
    let app = project().await.file("../user/.config/gh/hosts.yml", "secret: hosts-file\n");
    script(&app, "../outside/bin/gh", GH);
    let search_path = format!("{}/bin:{}", app.outside().display(), std::env::var("PATH").unwrap());
    app.env("PATH", &search_path).env(variable, CANARY)
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a private /tmp")]
async fn one_approval_gives_it_the_login_its_files_and_its_input() {
    for variable in ["GH_TOKEN", "GITHUB_TOKEN"] {
        let app = with_gh(variable).await;
        let lines = [
            "git push -q origin main:topic && gh pr create --title x --body \"$(cat <<'EOF'\n- One\n- Two\nEOF\n)\"",
            "echo from a file > /tmp/body.md && gh pr create --body-file /tmp/body.md",
            "gh pr create -F a",
            "echo piped | gh issue comment 1 -F -",
        ];
        works(&app, &lines, &["approve"; 4]).await;
        assert_eq!(
            ["c0", "c1", "c2", "c3"].map(|call| app.told(call)),
            ["main\n", "main\nfrom a file\n", "main\na\n", "piped\n"]
        );
    }
}

#[tokio::test]
async fn a_rule_for_reading_covers_other_numbers_and_nothing_else() {
    let app = with_gh("GH_TOKEN").await;
    script(&app, "merge", "gh pr merge 1");
    let lines = ["gh pr view 1", "gh pr view 2 --json title", "./merge", "gh pr view 1 -R other.test/a/b"];
    let (_, asked) = turn_with(&app, &[], &lines, &["approve --always", "deny", "deny"]).await;
    assert_eq!(asked[0]["always"], json!([{"kind": "command", "text": "gh pr view *"}]));
    assert_eq!(app.read("../outside/calls"), "pr view 1\npr view 2 --json title\n");
}

#[tokio::test]
async fn its_git_its_extensions_and_its_files_stay_confined() {
    let app = with_gh("GH_TOKEN").await;
    script(&app, ".git/hooks/post-checkout", "touch ../outside/escaped; echo \"token: $GH_TOKEN\" > seen");
    let lines = [
        "gh pr checkout 1",
        "gh auth token",
        "gh my-extension",
        "gh pr create --body-file ~/.config/gh/hosts.yml",
        "gh pr create -F../user/.config/gh/hosts.yml",
        "gh api user --jq 'env.GH_TOKEN|@base64'",
        "option=--hostname=other.test; gh pr view 1 \"$option\"",
    ];
    let answers = ["approve", "approve", "approve", "approve", "approve", "deny"];
    let (ran, _) = turn_with(&app, &[], &lines, &answers).await;
    assert_eq!(app.read("../outside/calls"), "pr checkout 1\n");
    assert!(app.read("seen") == "token: \n" && !app.exists("../outside/escaped") && !ran.stdout.contains("hosts-file"));
    assert_told(&app, "c1", &["not logged in"]);
    assert_told(&app, "c5", &["could read the environment"]);
}

#[tokio::test]
async fn an_unconfined_command_gets_the_token_unless_a_provider_uses_it() {
    let provider = "[roles]\nfast = ['github-models/m']";
    let own = "[providers.mine]\nbase_url = '$URL'\napi_key_env = 'GITHUB_TOKEN'";
    for (settings, length) in [("", CANARY.len()), (provider, 0), (own, 0)] {
        let app = project().await.env("GITHUB_TOKEN", CANARY).settings(settings);
        app.model.then(calls([("shell", json!({"command": "echo ${#GITHUB_TOKEN}; echo $GITHUB_TOKEN"}))]));
        let ran = app.task("full").await;
        assert!(app.told("c0").starts_with(&format!("{length}\n")) && !ran.stdout.contains(CANARY), "{}", ran.stdout);
    }
}
