use serde_json::{Value, json};
use tiller_tests::{
    App,
    model::{Request, Script, Step},
};

use crate::{calls, command};

pub fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({"path": path, "old": old, "new": new}))
}

pub fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write", json!({"path": path, "content": content}))
}

pub fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({"path": path}))
}

/// The text that `read` showed, without the line numbers.
pub fn seen(result: &str) -> String {
    result.lines().flat_map(|line| [line.split_once('\t').map_or(line, |(_, text)| text), "\n"]).collect()
}

#[tokio::test]
async fn an_edit_keeps_line_endings_and_adds_no_final_newline() {
    let app = App::new(calls([edit("a", "a\nb", "a\nx\nb"), edit("mixed", "2", "two")])).await;
    let app = app.file("a", "a\r\nb\r\nc").file("mixed", "1\r\n2\n3\r\n");
    app.task("auto").await;
    assert_eq!(app.read("a"), "a\r\nx\r\nb\r\nc");
    assert_eq!(app.read("mixed"), "1\r\ntwo\n3\r\n");
}

#[tokio::test]
async fn one_byte_order_mark_stays_and_other_encodings_are_left_alone() {
    let others: [(&str, &[u8]); 3] =
        [("latin", b"n=1 # gr\xfcn"), ("utf16", b"\xff\xfen\0=\x001\0"), ("gbk", b"n=1 # \xca\xfd\xbe\xdd")];
    let mut steps = vec![edit("bom", "n=1", "n=2"), write("whole", "n=2"), write("twice", "\u{feff}n=2")];
    steps.extend(others.iter().flat_map(|(name, _)| [edit(name, "1", "2"), write(name, "n=2")]));
    let app = App::new(calls(steps)).await;
    ["bom", "whole", "twice"].iter().for_each(|name| app.write(name, "\u{feff}n=1"));
    others.iter().for_each(|(name, bytes)| app.write(name, bytes));

    let ran = app.task("auto").await;
    assert_eq!(["bom", "whole", "twice"].map(|name| app.read(name)), ["\u{feff}n=2"; 3]);
    assert_eq!(ran.outcomes()[3..], ["error"; 6]);
    assert!(app.told("c3").contains("not UTF-8"));
    others.iter().for_each(|(name, bytes)| assert_eq!(std::fs::read(app.path(name)).unwrap(), *bytes));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
async fn modes_and_links_survive_an_edit() {
    let app = App::new(calls(["go.sh", "key", "cur.txt"].map(|name| edit(name, "1", "2")))).await;
    app.sh("for f in go.sh key v2.txt; do echo 1 > $f; done; chmod 755 go.sh; chmod 600 key; ln -s v2.txt cur.txt");
    app.task("auto").await;
    let modes = app.sh("ls -l cur.txt go.sh key | cut -c1-7; cat go.sh key v2.txt; ls -A | wc -l");
    assert_eq!(modes.split_whitespace().collect::<Vec<_>>()[1..], ["-rwxr-x", "-rw----", "2", "2", "2", "4"]);
    assert!(app.path("cur.txt").is_symlink());
}

#[tokio::test]
async fn five_edits_of_one_file_in_one_reply_all_land() {
    let edits = ["a", "b", "c", "d", "e"].map(|line| (line, "edit", edit("f", line, &line.to_uppercase()).1));
    let app = App::new(Script::new().calls(edits).say("Done")).await.file("f", "a\nb\nc\nd\ne\n");
    app.task("auto").await;
    assert_eq!(app.read("f"), "A\nB\nC\nD\nE\n");
}

#[tokio::test]
async fn a_write_never_replaces_what_the_person_saved_since_the_read() {
    let script = Script::new().call("r", "read", read("a").1).call("e", "edit", edit("a", "one", "1").1).held();
    let app = App::new(script.call("w", "write", write("a", "new").1).say("Done")).await.file("a", "one\n");
    let run = app.start(&["--task", "Go"]);
    app.model.wait_for_request(1).await;
    app.write("a", "one\nmine\n");
    app.model.release();
    run.wait().await.expect(0);
    assert!(app.told("w").contains("changed since read"));
    assert_eq!(app.read("a"), "1\nmine\n");
}

#[tokio::test]
async fn a_write_is_checked_again_after_its_approval() {
    for steps in [vec![read("a"), write("a", "new")], vec![write("a", "new")]] {
        let app = App::new(calls(steps)).await.file("a", "one\n");
        let asked = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
        app.write("a", "one\nmine\n");
        app.tiller(&["approve", &asked.approval()]).await.expect(0);
        let ran = app.run(&["--resume", &asked.session()]).await.expect(0);
        assert!(ran.each("tool_finished", "output")[0].contains("changed since read"));
        assert_eq!(app.read("a"), "one\nmine\n");
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a named pipe")]
async fn a_pipe_is_refused_and_a_huge_line_is_cut() {
    let grep = ("grep", json!({"pattern": "é"}));
    let app = App::new(calls([read("pipe"), edit("pipe", "a", "b"), read("huge"), grep])).await;
    app.write("huge", "é".repeat(25_000_000));
    app.sh("mkfifo pipe");
    assert_eq!(app.task("auto").await.outcomes(), ["error", "error", "ok", "ok"]);
    assert!(app.told("c0").contains("not a regular file"));
    assert!(app.told("c2").len() < 3000 && app.told("c2").contains("line cut"));
    assert!(app.told("c3").len() < 1000);
}

#[tokio::test]
async fn a_long_file_is_read_in_parts() {
    let part = ("read", json!({"path": "n", "offset": 3, "limit": 2}));
    let app = App::new(calls([part, read("n"), ("read", json!({"path": "n", "offset": 99_999}))])).await;
    app.write("n", (1..=20_000).map(|number| format!("line {number}\r\n")).collect::<String>());
    app.task("plan").await;
    assert_eq!(app.told("c0"), "3\tline 3\n4\tline 4\n[There is more. Read on with offset 5.]");
    assert!(app.told("c1").len() < 30_000 && app.told("c1").contains("Read on with offset"));
    assert!(app.told("c2").contains("only 20000 lines"));
}

#[tokio::test]
async fn searches_skip_what_git_ignores() {
    let steps = [
        ("glob", json!({"pattern": "*.rs"})),
        ("grep", json!({"pattern": "needle$"})),
        ("grep", json!({"pattern": "("})),
    ];
    let app = App::new(calls(steps)).await.file(".gitignore", "target\n").file("target/x.rs", "needle\n");
    let app = app.file("src/a.rs", "hay\r\na needle\r\n").file("b.rs", "hay\n").committed();
    app.task("plan").await;
    assert_eq!(app.told("c0"), "b.rs\nsrc/a.rs");
    assert_eq!(app.told("c1"), "src/a.rs:2:a needle");
    assert!(app.told("c2").contains("Bad regular expression"));
}

#[tokio::test]
async fn an_ambiguous_edit_changes_nothing_unless_all_is_set() {
    let all = ("edit", json!({"path": "b", "old": "x", "new": "y", "all": true}));
    let app = App::new(calls([edit("a", "x", "y"), edit("a", "z", "y"), all])).await.file("a", "x x").file("b", "x x");
    assert_eq!(app.task("auto").await.outcomes(), ["error", "error", "ok"]);
    assert_eq!([app.read("a"), app.read("b")], ["x x", "y y"]);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's trash")]
async fn a_deleted_file_is_in_the_trash_and_a_deleted_link_leaves_its_target() {
    let app = App::new(calls(["old.txt", "link"].map(|path| ("delete", json!({"path": path}))))).await;
    let app = app.file("old.txt", "keep me").file("../outside/kept", "kept");
    app.sh("ln -s ../outside/kept link");
    app.task("auto").await;
    assert!(!app.exists("old.txt") && !app.exists("link"));
    assert_eq!(app.read("../user/.local/share/Trash/files/old.txt"), "keep me");
    assert_eq!(app.read("../outside/kept"), "kept");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's trash")]
async fn the_trash_keeps_two_files_of_one_name_and_where_each_came_from() {
    let app = App::new(calls(["a b/x.txt", "c/x.txt"].map(|path| ("delete", json!({"path": path}))))).await;
    let app = app.file("a b/x.txt", "1\n").file("c/x.txt", "2\n");
    app.task("auto").await;
    let trash = app.sh("cd ../user/.local/share/Trash; cat files/*; grep -ho 'project/.*' info/*.trashinfo | sort");
    assert_eq!(trash, "1\n2\nproject/a%20b/x.txt\nproject/c/x.txt\n");
}

#[tokio::test]
async fn a_wide_picture_reaches_the_model_scaled() {
    let app = App::new(calls([read("wide.PNG")])).await;
    image::RgbImage::new(9000, 300).save_with_format(app.path("wide.PNG"), image::ImageFormat::Png).unwrap();
    let ran = app.task("auto").await;
    assert_eq!(app.model.last_request().images(), 1);
    assert!(app.told("c0").contains("2000 by"));
    app.goes_on(&ran.session()).await;
}

#[tokio::test]
async fn a_wrong_call_is_an_error_that_the_model_can_mend() {
    let script = Script::new()
        .call("unknown", "teleport", json!({}))
        .raw_call("broken", "read", "{path: a}")
        .call("lacking", "write", json!({"path": "a.md"}))
        .raw_call("cut", "write", r##"{"path":"a.md","content":"# Ti"##)
        .raw_call("limit", "write", r##"{"path":"a.md","content":"# Ti"##)
        .length();
    let app = App::new(script.say("Done")).await.file("a.md", "old");
    let ran = app.task("full").await;
    assert_eq!(ran.outcomes(), ["error"; 5]);
    assert!(ran.all("tool_started").is_empty());
    assert!(app.told("unknown").contains("The tools are: read"));
    assert!(app.told("broken").contains("not valid JSON") && app.told("lacking").contains("`content`"));
    assert!(app.told("cut").contains("smaller parts") && app.told("limit").contains("cut"));
    assert_eq!(app.read("a.md"), "old");
    app.goes_on(&ran.session()).await;
}

#[tokio::test]
async fn what_was_cut_from_a_result_is_never_saved() {
    let write_back = |request: &Request| {
        let (lines, printed) = (seen(request.tool_result("read")), request.tool_result("cat"));
        let unmarked = format!("{}\n", lines.split("[line cut").next().unwrap());
        Step::calls([
            ("whole", "write", write("book.ipynb", &lines).1),
            ("copy", "write", write("copy.ipynb", &lines).1),
            ("unmarked", "write", write("book.ipynb", &unmarked).1),
            ("added", "edit", edit("book.ipynb", "last", &lines).1),
            ("printed", "write", write("book.ipynb", printed).1),
            ("found", "write", write("book.ipynb", request.tool_result("grep")).1),
            ("shell", "shell", command(&format!("echo '{lines}' > book.ipynb"))),
            ("other", "edit", edit("book.ipynb", "last", "final").1),
        ])
    };
    let look = [
        ("read", "read", read("book.ipynb").1),
        ("grep", "grep", json!({"pattern": "data"})),
        ("cat", "shell", command("cat book.ipynb")),
    ];
    let book = format!("first\n{}\nlast\n", "data".repeat(10_000));
    let app = App::new(Script::new().calls(look).compute(write_back).say("Done")).await.file("book.ipynb", &book);
    assert_eq!(app.task("auto").await.outcomes()[3..10], ["error"; 7]);
    assert!(app.told("whole").contains("Tiller's mark") && app.told("unmarked").contains("line 2 is only the start"));
    assert_eq!((app.read("book.ipynb"), app.exists("copy.ipynb")), (book.replace("last", "final"), false));
}

#[tokio::test]
async fn two_processes_that_edit_one_file_lose_no_edit() {
    let lines = |side: char| (0..100).map(move |number| format!("{side}{number};"));
    let script = |side| calls(lines(side).map(|line| edit("f", &line, &format!("{line} done"))));
    let app = App::new(script('a')).await.file("f", lines('a').chain(lines('b')).collect::<Vec<_>>().join("\n"));
    let other = script('b').serve().await;
    let first = app.start(&["--task", "Go"]);
    let second = app.start(&["--task", "Go", "--base-url", &other.base_url(), "--model", "scripted"]);
    let (first, second) = tokio::join!(first.wait(), second.wait());

    let outcomes = [first.expect(0).outcomes(), second.expect(0).outcomes()].concat();
    let landed =
        app.read("f").lines().map(|line| if line.ends_with("done") { "ok" } else { "error" }).collect::<Vec<_>>();
    assert_eq!(outcomes, landed);
    assert!(landed.contains(&"ok"));
    assert_eq!(app.sh("ls -A"), "f\n");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an atomic exchange of two names")]
async fn no_file_tool_follows_a_folder_that_is_swapped_for_a_link() {
    const ROUNDS: usize = 60;
    let round = |number: usize| {
        [
            write(&format!("d/new{number}"), "mine"),
            edit("d/kept", "text", "text!"),
            ("delete", json!({"path": format!("d/old{number}")})),
            read("d/kept"),
            read("d"),
            ("grep", json!({"pattern": "text"})),
            ("glob", json!({"pattern": "*-only"})),
        ]
    };
    let app = App::new(calls((0..ROUNDS).flat_map(round))).await.settings("[sandbox]\nsecret_paths = ['../outside']");
    for (folder, text) in [("d", "text"), ("../outside", "text of another")] {
        app.write(&format!("{folder}/kept"), text);
        (0..ROUNDS).for_each(|number| app.write(&format!("{folder}/old{number}"), ""));
    }
    app.sh("touch ../outside/another-only; ln -s ../outside link");
    let outside = || app.sh("cd ../outside; ls -A; cat kept");
    let before = outside();

    let (folder, link, parked) = (app.path("d"), app.path("link"), app.path("parked"));
    let (running, stop) = std::sync::mpsc::channel::<()>();
    let swapper = std::thread::spawn(move || {
        while stop.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty) {
            for (from, to) in [(&folder, &parked), (&link, &folder), (&folder, &link), (&parked, &folder)] {
                // A write may have made the folder anew while it was away.
                while std::fs::rename(from, to).is_err() {
                    std::fs::remove_dir_all(to).ok();
                }
                std::thread::sleep(std::time::Duration::from_micros(fastrand::u64(..400)));
            }
        }
    });
    let ran = app.run(&["--task", "Go", "--on-ask", "deny"]).await;
    drop(running);
    swapper.join().unwrap();

    let results = ran.expect(0).each("tool_finished", "output");
    assert_eq!(results.len(), 7 * ROUNDS);
    assert!(results.iter().any(|result| result.starts_with("Wrote")));
    assert!(!results.iter().any(|result| result.contains("another")), "{results:#?}");
    assert_eq!(outside(), before);
}
