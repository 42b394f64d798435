//! What macOS, Windows and WSL are like, on Linux.

use std::process::Stdio;

use serde_json::{Value, json};
use tiller_tests::{App, Ran, Running, model::Script, peer, source};

use crate::{calls, commands};

/// Neither has inotify, nor lets a program watch another's system calls.
const NO_INOTIFY: &str = r#"echo 0 > /proc/sys/user/max_inotify_instances; exec "$@""#;
const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// Makes a folder ignore case, until it is dropped.
struct IgnoringCase(std::process::Child);

impl IgnoringCase {
    fn mount(app: &App, folder: &str) -> Self {
        let store = app.path("../store");
        std::fs::create_dir(&store).unwrap();
        let mut server = app.program("/usr/bin/python3");
        server.arg(peer("folder_ignoring_case")).arg(store).arg(app.path(folder)).current_dir("/");
        let mut server = server.as_std_mut().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mounted = std::io::Read::read(server.stdout.as_mut().unwrap(), &mut [0; 8]).unwrap();
        assert!(mounted > 0, "A folder that ignores case needs /dev/fuse, and Debian's python3-fusepy and fuse3.");
        Self(server)
    }
}

impl Drop for IgnoringCase {
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}

/// With only checkpoints and file times to tell what a command did.
async fn run_unobserved(app: &App, arguments: &[&str]) -> Ran {
    let wrapper = ["unshare", "-Ur", "sh", "-ec", NO_INOTIFY, "sh", "python3", &peer("take_listener")];
    Running::start(&mut app.wrapped(&wrapper, &app.run_command(arguments))).wait().await
}

fn listing(app: &App) -> String {
    app.sh("find . -name .git -prune -o -type f -exec grep -H '' {} + -o -print | LC_ALL=C sort")
}

/// Whether or not Tiller sees the command's calls, the rewind and its undoing each give the files exactly.
async fn is_rewound(line: &str, ignores_case: bool) {
    for is_observed in [true, false] {
        let app = App::new(commands(&[line])).await;
        let _folder = ignores_case.then(|| IgnoringCase::mount(&app, ""));
        app.sh("mkdir -p src/deep empty; echo words > readme.md; echo a > src/a; echo b > src/deep/b; sleep .1");
        let before = listing(&app);
        let ran = if is_observed { app.task("auto").await } else { run_unobserved(&app, &["--task", "Go"]).await };
        assert_eq!(ran.outcomes(), ["ok"], "{line}: {}", ran.stdout);
        let after = listing(&app);
        assert_ne!(after, before);

        app.tiller(&["rewind", &ran.session()]).await.expect(0);
        assert_eq!(listing(&app), before, "{line}, observed: {is_observed}");
        app.tiller(&["rewind", &ran.session(), "--undo"]).await.expect(0);
        assert_eq!(listing(&app), after, "{line}, observed: {is_observed}");
    }
}

#[tokio::test]
async fn a_change_of_case_is_rewound_where_case_is_ignored() {
    // GNU's `mv` takes two such names for one file, and refuses.
    let rename = |from, to| format!("python3 -c \"import os; os.rename('{from}', '{to}')\"");
    let lines = [
        rename("readme.md", "README.md"),
        format!("{}; echo more >> readme.MD", rename("readme.md", "README.md")),
        format!("{}; {}", rename("src", "SRC"), rename("empty", "Empty")),
        "rm readme.md; mkdir README.md; echo new > README.md/a".into(),
        "rm README.MD; echo new > Readme.md; echo c >> SRC/A".into(),
    ];
    for line in lines {
        is_rewound(&line, true).await;
    }
}

#[tokio::test]
async fn a_kept_file_is_found_in_any_case() {
    let app = App::new(commands(&["echo new | tee Notes other"])).await;
    let _folder = IgnoringCase::mount(&app, "");
    let session = app.task("auto").await.session();
    app.tiller(&["rewind", &session, "--keep", "NOTES"]).await.expect(0);
    assert_eq!(listing(&app), ".\n./Notes:new\n");
}

#[tokio::test]
async fn a_patch_that_spells_one_file_in_two_ways_is_refused() {
    let patches = [
        "*** Update File: src/a\n*** Move to: src/A\n@@\n-old\n+new",
        "*** Delete File: src/a\n*** Add File: src/A\n+new",
        "*** Add File: src/n\n+one\n*** Add File: src/N\n+two",
    ];
    let apply = |patch| ("apply_patch", json!({"input": format!("*** Begin Patch\n{patch}\n*** End Patch")}));
    let app = App::new(calls(patches.map(apply))).await;
    let _folder = IgnoringCase::mount(&app, "");
    app.write("src/a", "old\n");
    assert_eq!(app.task("auto").await.outcomes(), ["error"; 3]);
    assert!(["c0", "c1", "c2"].iter().all(|call| app.told(call).contains("git mv")));
    assert_eq!(listing(&app), ".\n./src\n./src/a:old\n");
}

#[tokio::test]
async fn with_no_watcher_and_no_interception_a_move_is_rewound() {
    is_rewound("mv src lib; mv readme.md lib/a", false).await;
}

#[tokio::test]
async fn a_worktrees_change_of_case_is_merged_where_case_is_ignored() {
    let app = App::new(commands(&["git mv readme.md README.md"])).await;
    let _folder = IgnoringCase::mount(&app, "");
    let app = app.file("readme.md", "words\n").committed();
    let outcomes = app.run(&["--task", "Go", "--worktree", "w"]).await.expect(0).outcomes();
    assert_eq!(outcomes, ["ok"], "{}", app.told("c0"));
    app.tiller(&["worktree", "merge", "w"]).await.expect(0);
    assert_eq!(listing(&app), ".\n./README.md:words\n");
}

#[tokio::test]
async fn a_secret_is_refused_under_another_case_mount_or_link() {
    let app = App::new(Script::new()).await;
    app.sh("rm ~/.gitconfig");
    let _folder = IgnoringCase::mount(&app, "../user");
    let app = app.file("../user/.ssh/id", "private").file("../tiller/own", "private");
    app.sh("mkdir ../outside/mounted");
    let reads = ["~/.SSH/ID", "../outside/mounted/own"].map(|path| ("read", json!({"path": path})));
    app.model.then(calls(reads.into_iter().chain([("grep", json!({"pattern": "priv", "path": "~/.Ssh"}))])));
    let wrapper = ["unshare", "-Urm", "sh", "-ec", r#"mount --bind ../tiller ../outside/mounted; exec "$@""#, "sh"];
    let ran = Running::start(&mut app.wrapped(&wrapper, &app.run_command(&["--task", "Go"]))).wait().await;
    assert_eq!(ran.expect(0).outcomes(), ["denied"; 3]);
}

#[tokio::test]
async fn under_wsl_the_windows_profiles_credentials_are_hidden() {
    let secrets = [".ssh/id_rsa", "AppData/Local/tiller-home/tiller.db", "_netrc"];
    let profile = "/mnt/c/Users/Ada";
    let look = ("shell", json!({"command": format!("grep -r '' {profile} 2>&1; true")}));
    let reads = secrets.map(|name| ("read", json!({"path": format!("{profile}/{name}")})));
    let app = App::new(calls([look].into_iter().chain(reads))).await.file("../outside/Users/Ada/notes", "public");
    secrets.iter().for_each(|name| app.write(&format!("../outside/Users/Ada/{name}"), "private"));
    let mount = r#"mount -t tmpfs none /mnt; mkdir /mnt/c; mount --bind ../outside /mnt/c; exec "$@""#;
    let mut run = app.wrapped(&["unshare", "-Urm", "sh", "-ec", mount, "sh"], &app.run_command(&["--task", "Go"]));
    assert_eq!(Running::start(&mut run).wait().await.expect(0).outcomes(), ["ok", "denied", "denied", "denied"]);
    assert!(app.told("c0").contains("public") && !app.told("c0").contains(":private"), "{}", app.told("c0"));
}

#[tokio::test]
async fn with_autocrlf_a_merge_has_no_false_conflict() {
    let app = App::new(commands(&["sed -i.x s/9/nine/ a b; rm a.x b.x gone"])).await;
    app.sh("git config --global core.autocrlf true");
    let app = app.file("a", LINES).file("b", LINES).file("gone", LINES).committed();
    app.write("b", LINES.replace('1', "mine"));
    app.run(&["--task", "Go", "--worktree", "w"]).await.expect(0);
    app.tiller(&["worktree", "merge", "w", "--commit", "Nine"]).await.expect(0);
    assert_eq!(
        [app.read("a"), app.read("b")],
        [LINES.replace('9', "nine"), LINES.replace('9', "nine").replace('1', "mine")]
    );
    assert_eq!(
        app.sh("git status --short 2> /dev/null; git show HEAD:b"),
        format!(" M b\n{}", LINES.replace('9', "nine"))
    );
    assert!(!app.exists("gone"));
}

#[tokio::test]
async fn with_autocrlf_a_file_that_mixes_endings_merges_and_keeps_them() {
    let app = App::new(commands(&["sed -i.x s/2/two/ a; rm a.x gone"])).await;
    app.sh("git config --global core.autocrlf true");
    let mixed = "1\r\n2\n3\n4\r\n5\n";
    let app = app.file("a", mixed).file("gone", mixed).committed();
    app.run(&["--task", "Go", "--worktree", "w"]).await.expect(0);
    app.tiller(&["worktree", "merge", "w"]).await.expect(0);
    assert_eq!((app.read("a"), app.exists("gone")), (mixed.replace('2', "two"), false));
}

#[tokio::test]
async fn a_review_shows_changed_line_endings_only_if_git_sees_them() {
    let changed = LINES.replace('9', "nine");
    let crlf = changed.replace('\n', "\r\n");
    for (autocrlf, now, added) in [("true", &changed, 1), ("input", &crlf, 1), ("false", &crlf, 9)] {
        let app = App::new(Script::new().say("Done")).await;
        app.sh(&format!("git config --global core.autocrlf {autocrlf}"));
        let app = app.file("a", LINES).committed().file("a", now);
        let file = json!({"session": app.task("auto").await.session(), "scope": {"kind": "uncommitted"}, "path": "a"});
        assert_eq!(app.api("review/diff", file.clone()).await["diff"]["added"], added, "{autocrlf}");
        app.api("review/revert", file).await;
        assert_eq!(app.sh("git diff 2> /dev/null"), "");
    }
}

#[tokio::test]
async fn where_files_have_no_modes_a_commit_keeps_a_script_executable() {
    let app = App::new(commands(&["chmod 644 run; echo more >> run"])).await.file("run", "#!/bin/sh\n");
    app.sh("chmod +x run");
    let app = app.committed();
    app.sh("git config core.filemode false; chmod 644 run");
    app.run(&["--task", "Go", "--worktree", "w"]).await.expect(0);
    app.tiller(&["worktree", "merge", "w", "--commit", "More"]).await.expect(0);
    assert!(app.sh("git ls-tree HEAD").starts_with("100755") && app.sh("git show HEAD:run").contains("more"));
}

#[tokio::test]
async fn a_small_stack_and_few_open_files_are_enough() {
    let app = App::new(commands(&["ulimit -n; for n in $(seq 600); do echo $n > $n; done"])).await.committed();
    let limits = ["bash", "-ec", r#"ulimit -s 1024; ulimit -Sn 256; exec "$@""#, "bash"];
    let ran = Running::start(&mut app.wrapped(&limits, &app.run_command(&["--task", "Go"]))).wait().await.expect(0);
    assert!(app.told("c0").trim().parse::<u32>().unwrap() > 256);

    let limits = ["bash", "-ec", r#"ulimit -s 1024; ulimit -n 256; exec "$@""#, "bash"];
    Running::start(&mut app.wrapped(&limits, &app.command(&["rewind", &ran.session()]))).wait().await.expect(0);
    assert_eq!(listing(&app), ".\n");
}

#[tokio::test]
async fn with_no_inotify_a_server_still_hears_of_another_processs_answer() {
    let app = App::new(commands(&["touch made"])).await;
    let server =
        app.serve_through(app.wrapped(&["unshare", "-Ur", "sh", "-ec", NO_INOTIFY, "sh"], &app.command(&[]))).await;
    let session = server.begin("ask", "Go").await;
    server.until(&session, "waiting").await;
    let inbox = app.api("inbox/list", Value::Null).await;
    app.tiller(&["approve", inbox[0]["id"].as_str().unwrap()]).await.expect(0);
    server.until(&session, "done").await;
    assert!(app.exists("made"));
}

/// Windows has none.
fn without_sandbox(app: &App, command: &tokio::process::Command) -> Running {
    let no_namespaces = r#"echo 0 > /proc/sys/user/max_user_namespaces; exec "$@""#;
    Running::start(&mut app.wrapped(&["unshare", "-Ur", "sh", "-ec", no_namespaces, "sh"], command))
}

#[tokio::test]
async fn with_no_sandbox_only_a_committed_set_up_script_runs() {
    let app = App::new(Script::new().say("Done").forever())
        .await
        .file(".agents/worktree-setup.sh", "touch ready")
        .committed();
    let set_up = async |name| {
        let ran =
            without_sandbox(&app, &app.run_command(&["--task", "Go", "--trust", "--worktree", name])).wait().await;
        ran.expect(0).each("notice", "text").join("\n")
    };
    assert!(set_up("one").await.contains("runs without a sandbox"));
    app.write(".agents/worktree-setup.sh", "touch ready planted");
    assert!(set_up("two").await.contains("was not run"));
    assert_eq!(app.sh("find ../tiller/worktrees -name ready -o -name planted").lines().count(), 1);
}

#[tokio::test]
async fn with_no_sandbox_a_language_server_starts_once_the_person_agrees() {
    let question = ("lsp", json!({"action": "symbols", "path": "a.py"}));
    let app = App::new(calls([question.clone(), question])).await.file("a.py", "def tide(): pass\n");
    let app = app.settings(&format!("[language_servers]\npython = \"python3 {}\"", peer("language_server")));
    let mut run = without_sandbox(&app, &app.run_command(&["--task", "Go", "--on-ask", "wait"]));
    let asked = run.until("approval_requested").await;
    app.tiller(&["approve", asked["approval"].as_str().unwrap()]).await.expect(0);
    let ran = run.wait().await.expect(0);
    assert_eq!((ran.outcomes(), ran.all("approval_requested").len()), (vec!["ok".to_owned(); 2], 1));
}

#[tokio::test]
async fn the_job_that_tries_each_package_passes() {
    let app = App::new(Script::new()).await;
    let mut job = app.program(source("packaging/main-job.sh"));
    job.args(["tiller", "scripted-model"].map(tiller_tests::binary));
    Running::start(&mut job).wait().await.expect(0).prints(&["The main job works."]);
}
