//! Worktrees of repositories in every format, with filters and with hooks.

use std::path::PathBuf;

use serde_json::json;
use tiller_tests::{App, model::Script, text};

use crate::commands;

const LINES: &str = "a\nb\nc\nd\ne\nf\ng\nh\ni\n";
/// A filter that stores text as its ROT13, by a script of the project's that also tries to leave the sandbox.
const ROT13: &str = r#"printf '#!/bin/sh\ntouch "$HOME/escaped" 2>/dev/null\nexec tr a-z n-za-m\n' > .rot; chmod +x .rot
    git config filter.rot.clean ./.rot; git config filter.rot.smudge ./.rot; echo '*.txt filter=rot' > .gitattributes"#;
const COMMIT: &str = "git add -A; git commit -qm start";

/// `None` if this machine's git cannot do what `setup` asks for.
async fn project(script: Script, setup: &str) -> Option<App> {
    let app = App::new(script).await.file("doc.txt", LINES).file("src/main.c", LINES).file("far/away", LINES);
    let has = |need: &str, probe: &str| !setup.contains(need) || !app.sh(&format!("{probe} || true")).is_empty();
    if !has("reftable", "git init -h | grep ref-format") || !has("git lfs", "git lfs version") {
        return None;
    }
    app.sh(&format!("set -e\n{setup}\nrm -f ~/escaped"));
    Some(app)
}

async fn worktree(app: &App) -> PathBuf {
    text(&app.json(&["worktree", "list"]).await[0]["path"]).into()
}

/// Replaces the workspace by a clone of itself.
fn cloned(options: &str) -> String {
    format!(
        "git init -q; echo old > far/gone; {COMMIT}; rm far/gone; git commit -qam second; git config uploadpack.allowFilter true
        mv .git ../outside/origin; rm -r *; git clone -q {options} file://$PWD/../outside/origin ."
    )
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_worktree_is_made_reviewed_rewound_merged_and_removed_in_any_repository() {
    let init = |options: &str, setup: &str| format!("git init -q {options}\n{setup}\n{COMMIT}");
    let utf16 =
        "echo '*.ini working-tree-encoding=UTF-16LE eol=crlf' > .gitattributes; printf 'a\\0\\r\\0\\n\\0' > a.ini";
    let bare = "mv .git ../outside/.bare; rm -r *; git -C ../outside/.bare config core.bare true
        git -C ../outside/.bare worktree add -q $PWD main";
    let submodule = "git init -q ../outside; git -C ../outside commit -qm lib --allow-empty
        git -c protocol.file.allow=always submodule -q add ../outside lib";
    for setup in [
        init("--ref-format=reftable", ""),
        init("--object-format=sha256", ""),
        init("", ROT13),
        init("", "git lfs install --local; git lfs track '*.txt'"),
        init("", "echo '*.txt ident' > .gitattributes; echo '$Id$' >> doc.txt") + "; rm doc.txt; git checkout -q .",
        init("", "echo '*.txt eol=crlf' > .gitattributes") + "; rm doc.txt; git checkout -q .",
        init("", utf16),
        init("", "git config core.splitIndex true; git config index.version 4"),
        init("", submodule),
        format!("{}\n{bare}", init("", "")),
        cloned("--depth 1"),
        cloned("--filter=blob:none --sparse") + "; git sparse-checkout set --sparse-index src",
    ] {
        let edit = "sed -i.x 1s/a/one/ doc.txt && rm doc.txt.x && git commit -qam work && echo new > new.txt && echo new > src/new.c";
        let Some(app) = project(commands(&[edit]), &setup).await else { continue };
        let listing = "git status --porcelain; find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 cksum";
        let theirs =
            app.sh(&format!("git worktree add -q ../theirs 2>&1 >/dev/null; cd ../theirs; {listing}; rm -f ~/escaped"));
        let original = app.read("doc.txt");

        let ran = app.run(&["--task", "Go", "--worktree", "w"]).await.expect(0);
        assert_eq!(ran.outcomes(), ["ok"], "{setup}: {}", app.told("c0"));
        let (session, tree) = (ran.session(), worktree(&app).await);
        let diffs = app.json(&["worktree", "diff", "w"]).await;
        let lines = &diffs[0]["diff"]["hunks"][0]["lines"];
        let shown = [&lines[0]["text"], &lines[1]["text"], &diffs[1]["change"]["path"]].map(text);
        assert_eq!(shown, ["a", "one", "new.txt"], "{setup}");
        app.write("../w.patch", app.tiller(&["worktree", "diff", "w"]).await.expect(0).stdout);
        assert_eq!(app.sh("git apply --numstat ../w.patch | cut -f3"), "doc.txt\nnew.txt\nsrc/new.c\n", "{setup}");
        app.sh("git apply ../w.patch");
        assert!(app.read("doc.txt").lines().take(9).eq(LINES.replace('a', "one").lines()), "{setup}");
        app.sh("git apply --reverse ../w.patch && git status --porcelain && rm -f ~/escaped");

        app.tiller(&["rewind", &session]).await.expect(0);
        assert_eq!(std::fs::read_to_string(tree.join("doc.txt")).unwrap(), original, "{setup}");
        app.tiller(&["rewind", &session, "--undo"]).await.expect(0);

        app.sh("sed -i.x 9s/i/nine/ doc.txt && rm doc.txt.x");
        app.tiller(&["worktree", "merge", "w", "--commit", "Merged"]).await.expect(0);
        let work = original.replacen('a', "one", 1);
        assert_eq!(app.read("doc.txt"), work.replacen('i', "nine", 1), "{setup}");
        app.tiller(&["worktree", "remove", "w"]).await.expect(0);
        app.api("worktree/create", json!({"workspace": app.workspace(), "name": "old", "from": "HEAD~"})).await;
        assert!(!app.exists("../user/escaped"), "{setup}");

        assert_eq!(app.sh(&format!("cd {}; {listing}", worktree(&app).await.display())), theirs, "{setup}");
        assert_eq!(
            app.sh("git status --porcelain; git cat-file --filters HEAD:new.txt"),
            " M doc.txt\nnew\n".replace("new\n", if setup.contains("*.txt eol") { "new\r\n" } else { "new\n" }),
            "{setup}"
        );
        assert!(app.sh("git cat-file --filters HEAD:doc.txt").starts_with(&work[..18]), "{setup}");
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_filtered_file_is_reverted_saved_and_never_mistaken_for_what_git_stores() {
    let setup = format!("git init -q\n{ROT13}\n{COMMIT}");
    let app = project(commands(&["echo more >> doc.txt"]), &setup).await.unwrap();
    let session = app.task("auto").await.session();
    let scope = json!({"session": session, "scope": {"kind": "uncommitted"}, "path": "doc.txt"});
    app.api("review/revert", scope).await;
    assert_eq!(app.read("doc.txt"), LINES);

    // Version 0.1.0 left such files in a worktree as git stores them.
    app.api("worktree/create", json!({"workspace": app.workspace(), "name": "w"})).await;
    let tree = worktree(&app).await;
    app.sh(&format!("cd {}; git show HEAD:doc.txt > doc.txt; echo new > new.txt", tree.display()));
    assert!(!app.tiller(&["worktree", "diff", "w"]).await.expect(0).stdout.contains("doc.txt"));
    app.tiller(&["worktree", "remove", "w", "--force"]).await.expect(0);
    assert_eq!(app.sh("git show tiller/w:new.txt"), "arj\n");
    assert!(!app.exists("../user/escaped"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_filter_that_the_work_brings_along_is_applied_to_its_commit() {
    let setup = format!("git init -q\n{ROT13}\nrm .gitattributes; {COMMIT}");
    let script = commands(&["echo 'new.* filter=rot' > .gitattributes; echo new > new.txt"]);
    let app = project(script, &setup).await.unwrap();
    app.run(&["--task", "Go", "--worktree", "w"]).await.expect(0);
    app.tiller(&["worktree", "merge", "w", "--commit", "Merged"]).await.expect(0);
    assert_eq!(app.sh("git show HEAD:new.txt; cat new.txt; git status --porcelain"), "arj\nnew\n");
}

#[tokio::test]
async fn a_filter_that_fails_or_objects_that_are_out_of_reach_leave_no_half_made_worktree() {
    let failing = format!(
        "git init -q\n{ROT13}\n{COMMIT}; git commit -qm next --allow-empty; git config filter.rot.smudge false"
    );
    let orphaned = cloned("--filter=blob:none") + "; rm -rf ../outside/origin";
    for (setup, cause) in [(failing, "`rot` filter"), (orphaned, "partial clone")] {
        let app = project(Script::new(), &setup).await.unwrap();
        let input = json!({"workspace": app.workspace(), "name": "w", "from": "HEAD~"}).to_string();
        let ran = app.tiller(&["api", "worktree/create", &input]).await;
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
        assert_eq!(app.sh("git worktree list | wc -l; git branch --list 'tiller/*'").trim(), "1");
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn a_partial_clone_fetches_what_a_worktree_needs() {
    let app = project(Script::new(), &cloned("--filter=blob:none")).await.unwrap();
    app.api("worktree/create", json!({"workspace": app.workspace(), "name": "w", "from": "HEAD~"})).await;
    assert_eq!(std::fs::read_to_string(worktree(&app).await.join("far/gone")).unwrap(), "old\n");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn the_projects_hooks_run_confined_in_a_worktree_and_stay_protected() {
    let hook = r#"printf '#!/bin/sh\ntouch "$HOME/escaped" 2>/dev/null\necho hooked >> "$1"\n' >"#;
    // As husky sets itself up: the folder that git is sent to ignores itself, and calls the tracked scripts.
    let husky = format!(
        r#"mkdir -p .husky/_; {hook} .husky/commit-msg; echo '*' > .husky/_/.gitignore
        printf '#!/bin/sh\nsh .husky/commit-msg "$@"\n' > .husky/_/commit-msg; {COMMIT}; git config core.hooksPath .husky/_"#
    );
    let untracked = format!("{COMMIT}; mkdir hooks; {hook} hooks/commit-msg; git config core.hooksPath ./hooks/");
    // As lefthook and pre-commit do.
    let shared = format!("{COMMIT}; mkdir -p .git/hooks; {hook} .git/hooks/commit-msg");
    for setup in [husky, untracked, shared] {
        let script = commands(&[
            "echo 1 >> doc.txt && git commit -qam agent && echo 2 >> doc.txt",
            "echo : > $(git rev-parse --git-path hooks)/commit-msg",
        ]);
        let setup = format!("git init -q; {setup}; chmod +x $(git rev-parse --git-path hooks)/commit-msg");
        let app = project(script, &setup).await.unwrap();
        // A hook in the work tree asks, and one in git's folder is read-only. Either way it runs as before below.
        let ran = app.run(&["--task", "Go", "--worktree", "w", "--on-ask", "deny"]).await.expect(0);
        assert!(app.told("c1").contains("commit-msg"), "{setup}");
        app.api("commit/create", json!({"session": ran.session(), "message": "person"})).await;
        assert_eq!(app.sh("git log -2 --format=%B tiller/w | xargs"), "person hooked agent hooked\n", "{setup}");
        assert!(!app.exists("../user/escaped"), "{setup}");
        app.tiller(&["worktree", "merge", "w"]).await.expect(0);
        app.tiller(&["worktree", "remove", "w"]).await.expect(0);
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs the sandbox")]
async fn post_checkout_runs_confined_and_hooks_that_came_later_reach_an_old_worktree() {
    let hook = r#"printf '#!/bin/sh\ntouch "$HOME/escaped" 2>/dev/null\necho $3 > ready\n' > .git/hooks/post-checkout"#;
    let setup = format!("git init -q; {COMMIT}; {hook}; chmod +x .git/hooks/post-checkout");
    let app = project(commands(&["git commit --allow-empty -qm agent"]), &setup).await.unwrap();
    app.api("worktree/create", json!({"workspace": app.workspace(), "name": "w"})).await;
    assert_eq!(std::fs::read_to_string(worktree(&app).await.join("ready")).unwrap(), "1\n");
    assert!(!app.exists("../user/escaped"));

    app.sh("mkdir hooks; printf '#!/bin/sh\necho refused; false' > hooks/pre-commit; chmod +x hooks/*; git config core.hooksPath hooks");
    assert_eq!(app.run(&["--task", "Go", "--worktree", "w"]).await.expect(0).outcomes(), ["error"]);
    assert!(app.told("c0").contains("refused"));
}
