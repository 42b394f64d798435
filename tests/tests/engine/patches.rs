//! The patches that `worktree diff` and `changes show` print, against `git apply`.

use serde_json::json;
use tiller_tests::{App, binary, model::Script, text};

const BEFORE: &str = r#"seq 100 > moved; seq 200 300 > edited-and-moved; seq 3 > gone; : > empty-gone; seq 3 > emptied
    printf 'a\r\nb\r\n' > crlf; printf 'a\nb\n' > to-crlf; printf 'caf\351\n' > latin1; printf 'no end' > open
    printf 'end\n' > closed; printf '\0\1\2' > binary; printf '\0gone' > binary-gone; echo run > script
    ln -s moved link; echo file > to-link; ln -s gone to-file; echo file > to-folder; mkdir folder; echo in > folder/in
    echo secret.log > .gitignore"#;

const WORK: &str = r#"mkdir sub; mv moved sub/here; mv edited-and-moved there; echo more >> there; rm gone empty-gone
    : > emptied; : > empty; printf 'a\r\nc\r\n' > crlf; printf 'a\r\nb\r\n' > to-crlf; printf 'th\351\n' > latin1
    git add -A; git commit -qm half
    printf 'still no end' > open; printf 'end' > closed; printf '\0\3' > binary; rm binary-gone; printf '\0\377' > new.bin
    chmod +x script; ln -sf there link; ln -s nowhere new-link; rm to-link to-file; ln -s crlf to-link; echo x > to-file
    rm to-folder; mkdir to-folder; echo 1 > to-folder/in; rm -r folder; echo 2 > folder
    for name in 'a b' '文档.md' 'quo"te' -dash 'back\slash' '*' ':(top)x' "$(printf 'tab\tline\nend')"; do echo "$name" > "./$name"; done
    printf '\033[31mred \n\n-- \n' > escapes; seq 60000 > long; seq -s ' ' 5000 > wide"#;

/// Each file and link, with its content and whether it can be run.
const LISTING: &str = "find . -name .git -prune -o -type f -exec cksum {} + | LC_ALL=C sort | od -c | cksum
    find . -name .git -prune -o -type f -perm -100 -print -o -type l -print -exec readlink {} ';' | LC_ALL=C sort";

/// A project with the worktree `w`, and the line that enters that.
async fn project(init: &str) -> (App, String) {
    let app = App::new(Script::new()).await;
    app.sh(&format!("set -e; {init}; {BEFORE}; git add -A; git commit -qm start"));
    let made = app.api("worktree/create", json!({"workspace": app.workspace(), "name": "w"})).await;
    (app, format!("cd '{}'", text(&made["folder"])))
}

/// Through a shell, since a patch need not be UTF-8. Gives what the command said beside it.
fn save_patch(app: &App, arguments: &str) -> String {
    app.sh(&format!("'{}' {arguments} 2>&1 > ../work.patch", binary("tiller").display()))
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs file modes")]
async fn a_worktrees_patch_makes_the_main_checkout_the_same_whatever_the_files_are() {
    let settings = "git config diff.noprefix true; git config color.ui always; git config diff.context 0";
    for format in ["sha1", "sha256"] {
        let (app, enter) = project(&format!("git init -q --object-format={format}; {settings}")).await;
        assert_eq!(save_patch(&app, "worktree diff w") + &app.read("../work.patch"), "");
        app.sh(&format!("set -e; {enter}; {WORK}"));
        if cfg!(target_os = "linux") {
            app.sh(&format!(r#"{enter}; echo odd > "$(printf 'not-utf-\377')""#));
        }
        let (worked, status) = (app.sh(&format!("{enter}; {LISTING}")), format!("{enter}; git status --porcelain"));
        app.sh(&format!("{enter}; echo ignored > secret.log"));
        let before = app.sh(&format!("{status}; git count-objects"));

        assert_eq!(save_patch(&app, "worktree diff w"), "");
        assert_eq!(app.sh(&format!("{status}; git count-objects")), before);
        assert!(app.sh("git apply --summary ../work.patch").contains("rename moved => sub/here"));
        app.sh("git apply ../work.patch");
        assert_eq!(app.sh(LISTING), worked);
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs file modes")]
async fn a_merges_patch_makes_the_same_files_as_the_merge() {
    for format in ["sha1", "sha256"] {
        let (app, enter) = project(&format!("git init -q --object-format={format}")).await;
        app.sh(&format!("set -e; {enter}; {WORK}"));
        let before = app.sh(LISTING);
        app.tiller(&["worktree", "merge", "w"]).await.expect(0);
        let merged = app.sh(LISTING);

        let record = text(&app.json(&["changes", "list"]).await[0]["record"]);
        assert_eq!(save_patch(&app, &format!("changes show {record}")), "");
        app.tiller(&["changes", "undo", &record]).await.expect(0);
        assert_eq!(app.sh(LISTING), before);
        app.sh("git apply ../work.patch");
        assert_eq!(app.sh(LISTING), merged);
    }
}

#[tokio::test]
async fn what_no_patch_can_hold_is_named() {
    let (app, enter) = project("git init -q").await;
    app.sh(&format!("{enter}; echo new > new; git init -q inner; git -C inner commit -qm inner --allow-empty"));
    assert!(save_patch(&app, "worktree diff w").contains("leaves out inner"));
    assert_eq!(app.sh("git apply --numstat ../work.patch"), "1\t0\tnew\n");

    app.sh(&format!("{enter}; dd if=/dev/null of=huge bs=1048576 seek=513 2>&1"));
    let refused = app.tiller(&["worktree", "diff", "w"]).await.expect(2).says(&["512 MB"]);
    assert_eq!(refused.stdout, "");
}
