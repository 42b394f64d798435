//! `apply_patch`: its format, its way through the gate, and who is offered it.

use serde_json::{Value, json};
use tiller_tests::{
    App,
    model::{Request, Script, Step},
};

use crate::{
    calls, command,
    editing::{edit, read, seen, write},
};

pub fn patch(body: &str) -> (&'static str, Value) {
    ("apply_patch", json!({"input": whole(body)}))
}

fn whole(body: &str) -> String {
    format!("*** Begin Patch\n{body}\n*** End Patch\n")
}

const EVERY_KIND: &str = "*** Add File: new/c.txt\n+sea\n*** Update File: a.txt\n@@\n-one\n+1\n\
                          *** Update File: go.sh\n*** Move to: bin/run.sh\n@@\n-old\n+new\n*** Delete File: b.txt";

async fn project(script: Script) -> App {
    let app = App::new(script).await.file("a.txt", "one\n").file("b.txt", "bee\n").file("go.sh", "old\r\n");
    app.sh("chmod 750 go.sh");
    app
}

fn files(app: &App) -> String {
    app.sh("find . -type f | sort | while read -r file; do echo $file $(ls -l $file | cut -c4) $(cat $file); done")
}

const BEFORE: &str = "./a.txt - one\n./b.txt - bee\n./go.sh x old\r\n";
const AFTER: &str = "./a.txt - 1\n./bin/run.sh x new\r\n./new/c.txt - sea\n";

#[tokio::test]
#[cfg_attr(windows, ignore = "needs file modes")]
async fn a_patch_adds_edits_moves_and_deletes_and_a_rewind_takes_it_back() {
    let app = project(calls([read("a.txt"), patch(EVERY_KIND), write("a.txt", "1\n")])).await;
    let ran = app.task("auto").await;
    assert_eq!(ran.outcomes(), ["ok"; 3]);
    assert_eq!(files(&app), AFTER);
    assert_eq!(
        app.told("c1"),
        "Added new/c.txt: +1 -0.\nEdited a.txt: +1 -1.\nMoved go.sh to bin/run.sh: +1 -1.\nMoved b.txt to the trash."
    );
    app.tiller(&["session", "show", &ran.session()]).await.expect(0).prints(&["    Edited a.txt: +1 -1."]);
    app.tiller(&["rewind", &ran.session()]).await.expect(0);
    assert_eq!(files(&app), BEFORE);
}

#[tokio::test]
async fn hunks_land_where_the_format_says() {
    let classes = "class A:\n  def f():\n    x\n  def g():\n    x\nclass B:\n  def f():\n    x\n";
    let with_y = |line: usize| -> String {
        let changed = |(text, number): (&str, usize)| format!("{}\n", if number == line { "    y" } else { text });
        classes.lines().zip(1..).map(changed).collect()
    };
    let cases = [
        ("a\nb\n", " a\n-b\n+B", "a\nB\n".to_owned()),
        (classes, "@@ def g():\n-    x\n+    y", with_y(5)),
        (classes, "@@ class B\n@@ \t def f():\n-    x\n+    y", with_y(8)),
        (classes, "@@ def g(): @@\n   def g():\n-    x\n+    y", with_y(5)),
        (classes, "@@\n-    x\n+    y\n*** End of File", with_y(8)),
        (classes, "@@\n class B:\n@@\n-    x\n+    y", with_y(8)),
        ("f()\n{\n x\n x\n}\ng()\n x\n", "@@ f()\n- x\n+ y", "f()\n{\n y\n x\n}\ng()\n x\n".into()),
        ("a\n\nb\nc\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n\n", "a\n\nB\nc\n".into()),
        ("a\nb\n", "@@\n-b\n+B\n ", "a\nB\n".into()),
        ("a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A", "A\nb\nC\n".into()),
        ("a\nb\n", "@@ a\n+x", "a\nx\nb\n".into()),
        ("a\r\nb", "@@\n+c", "a\r\nb\r\nc".into()),
        ("a\nb", "@@\n-b", "a".into()),
        ("", "@@\n+a", "a\n".into()),
        ("ab\nb\n", "@@\r\n-b\r\n+B\r", "ab\nB\n".into()),
        ("a\na\na\nb\n", "@@\n a\n-a\n b", "a\na\nb\n".into()),
        ("*** End Patch\nb\n", "@@\n *** End Patch\n-b\n+B", "*** End Patch\nB\n".into()),
    ];
    let steps = cases.iter().enumerate().map(|(at, (_, hunks, _))| patch(&format!("*** Update File: f{at}\n{hunks}")));
    let app = App::new(calls(steps)).await;
    cases.iter().enumerate().for_each(|(at, (text, ..))| app.write(&format!("f{at}"), text));
    app.task("auto").await;
    for (at, (_, hunks, expected)) in cases.iter().enumerate() {
        assert_eq!(app.read(&format!("f{at}")), *expected, "{hunks}\n{}", app.told(&format!("c{at}")));
    }
}

#[tokio::test]
async fn a_patch_is_taken_in_its_wrappers_and_as_a_command() {
    let add = |name: &str| whole(&format!("*** Add File: {name}\n+$x\n\n+y\n"));
    let input = |text: String| ("apply_patch", json!({"input": text}));
    let steps = [
        input(format!("<<'EOF'\n{}EOF\n", add("a"))),
        input(format!("%%bash\napply_patch <<\"EOF\"\n{}EOF", add("b"))),
        input(format!("\u{feff}\n```diff\n{}```", add("c")).replace('\n', "\r\n")),
        input(add("d").replace("Add File", "add file")),
        ("shell", command(&format!("apply_patch <<'PATCH'\n{}PATCH", add("e")))),
        ("shell", json!({"command": format!("cd 'in here' && apply_patch '{}'", add("f")), "workdir": "sub"})),
        ("shell", command(&format!("cat > g <<'EOF'\n{}EOF", add("not made")))),
        ("shell", command(&format!("apply_patch <<'EOF'\n{}EOF\ntouch later", add("h")))),
        ("shell", command(&format!("apply_patch <<'EOF' && touch later\n{}EOF", add("h")))),
    ];
    let app = App::new(calls(steps)).await.file("sub/in here/kept", "");
    assert_eq!(app.task("auto").await.outcomes(), [["ok"; 7].as_slice(), &["error"; 2]].concat());
    assert_eq!(["a", "b", "c", "d", "e", "sub/in here/f"].map(|name| app.read(name)), ["$x\n\ny\n"; 6]);
    assert_eq!(["g", "not made", "h", "later"].map(|name| app.exists(name)), [true, false, false, false]);
    assert!(app.told("c7").contains("`touch later` is outside the patch"));
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs file modes")]
async fn a_file_may_be_updated_twice_or_deleted_and_added() {
    let body = "*** Update File: a.txt\n-one\n+two\n*** Delete File: go.sh\n*** Add File: go.sh\n+anew\n\
                *** Update File: ./a.txt\n-two\n+three";
    let app = project(calls([patch(body)])).await;
    app.task("auto").await;
    assert_eq!(files(&app), "./a.txt - three\n./b.txt - bee\n./go.sh x anew\r\n");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs file modes")]
async fn a_patch_that_is_cut_anywhere_changes_nothing() {
    let text = whole(EVERY_KIND);
    let ids: Vec<_> = (0..text.trim_end().len()).map(|length| length.to_string()).collect();
    let cuts =
        ids.iter().enumerate().map(|(length, id)| (id.as_str(), "apply_patch", json!({"input": text[..length]})));
    let app = project(Script::new().calls(cuts).say("Done")).await;
    assert_eq!(app.task("auto").await.outcomes(), vec!["error"; ids.len()]);
    assert!(app.told("100").contains("If it was cut off"));
    assert_eq!(files(&app), BEFORE);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs `ln -s`")]
async fn a_patch_that_fails_at_its_last_file_changes_nothing() {
    let many: String = (0..100).map(|number| format!("*** Add File: n{number}\n")).collect();
    let cases = [
        ("*** Update File: z\n@@\n-nothing like it\n+x", "z: Hunk 1 of 1 was not found. No line is like it."),
        ("*** Update File: z\n@@\n-top\n+1\n+2\n@@\n-\tx\n+y", "Hunk 2 of 2 matches 2 times, at lines 2, 4."),
        ("*** Update File: z\n@@\n top\n-  x\n+y", "Line 2 is indented with 1 tab, and yours with 2 spaces."),
        ("*** Update File: z\n@@ nowhere\n-top\n+y", "follows `@@ nowhere`, but no such line"),
        ("*** Update File: z\n@@ mid\n-top\n+y", "matches at line 1, but not after its `@@` line"),
        ("*** Update File: z\n@@\n-top\n+1\n@@\n-top\n+2", "a hunk before it changes"),
        ("*** Update File: z\n@@\ntop\n+y", "Line 16 of the patch, `top`, starts with none of"),
        ("*** Update File: z\n@@\n top", "changes nothing in z"),
        ("*** Update File: z\n*** Move to: latin", "not UTF-8"),
        ("*** Update File: z\n*** Move to: locked", "which exists"),
        ("*** Update File: link\n*** Move to: y", "link is a link"),
        ("*** Update File: gone\n-a\n+b", "gone does not exist"),
        ("*** Update File: b.txt\n-bee\n+b", "already changed b.txt"),
        ("*** Update File: locked\n-a\n+b", "read-only"),
        ("*** Add File: z\n+anew", "z exists. Update it"),
        ("*** Update File: blocks\n@@ def f():\n-  x\n+  y", "matches 2 times, at lines 4, 6."),
        ("*** Update File: .env\n*** Move to: notes", "notes is not a file for them"),
        ("*** Add File: y\nplain", "each line starts with `+`"),
        ("*** Add File: y\n+[12 bytes left out]", "Tiller's mark"),
        ("*** Add File: new\n+a file where a folder is made", "not a regular file"),
        ("*** Delete File: gone", "gone does not exist"),
        ("*** Delete File: .", "is a folder"),
        (&many, "at most 100 files"),
    ];
    let app = project(calls(cases.map(|(last, _)| patch(&format!("{EVERY_KIND}\n{last}"))))).await;
    let app = app.file("z", "top\n\tx\nmid\n\tx\n").file("latin", b"gr\xfcn").file("locked", "a\n");
    let app = app.file("blocks", "def f():\n  w\ndef g():\n  x\ndef h():\n  x\n").file(".env", "DB_PASSWORD=walrus\n");
    app.sh("chmod 444 locked; ln -s z link");
    let before = files(&app);
    app.task("auto").await;
    for (at, (_, words)) in cases.iter().enumerate() {
        let told = app.told(&format!("c{at}"));
        assert!(told.contains(words) && told.ends_with("No file was changed."), "{words}\n{told}");
    }
    assert_eq!(files(&app), before);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's trash")]
async fn a_step_that_fails_takes_back_those_before_it() {
    let app = project(calls([patch(EVERY_KIND)])).await.file("../user/.local/share/Trash", "no folder");
    assert_eq!(app.task("auto").await.outcomes(), ["error"]);
    assert!(app.told("c0").starts_with("b.txt could not be moved to the trash"));
    assert_eq!(files(&app), BEFORE);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs file modes")]
async fn one_approval_shows_every_file_and_holds_only_for_that_change() {
    for (meanwhile, expected) in [("true", "ok"), ("mkdir new; echo mine > new/c.txt", "error")] {
        let app = project(calls([patch(EVERY_KIND)])).await;
        let asked = app.run(&["--task", "Go", "--mode", "ask"]).await.expect(3);
        let approval = &asked.all("approval_requested")[0];
        assert_eq!(approval["always"].as_array().unwrap().len(), 5);
        let shown = ["new/c.txt\n@@", "+sea", "-one\n+1", "go.sh to ", "Move to the trash: "];
        app.tiller(&["inbox"]).await.expect(0).prints(&shown);
        assert_eq!(files(&app), BEFORE);

        app.sh(meanwhile);
        app.tiller(&["approve", &asked.approval()]).await.expect(0);
        assert_eq!(app.run(&["--resume", &asked.session()]).await.expect(0).outcomes(), [expected]);
        assert_eq!(files(&app) == AFTER, expected == "ok");
    }
}

#[tokio::test]
async fn the_strictest_verdict_on_any_file_holds_for_all() {
    let lasts = [
        "*** Add File: ../outside/x\n+x",
        "*** Add File: .git/hooks/pre-commit\n+x",
        "*** Update File: z\n*** Move to: ../outside/z",
        "*** Update File: ruled\n*** Move to: y",
        "*** Delete File: ruled",
        "*** Update File: vault/key\n-hidden\n+x",
        "*** Update File: vault/key\n*** Move to: key",
    ];
    let app = project(calls(lasts.map(|last| patch(&format!("{EVERY_KIND}\n{last}"))))).await;
    let app = app.file("z", "z\n").file("ruled", "").file("vault/key", "hidden words\n").committed();
    let app = app.settings("[sandbox]\nsecret_paths = ['vault']");
    app.tiller(&["rule", "deny", "write", "ruled"]).await.expect(0);
    let ran = app.run(&["--task", "Go", "--on-ask", "deny"]).await.expect(0);
    assert_eq!(ran.outcomes(), ["denied"; 7]);
    let rules: Vec<_> = ran.all("approval_requested").iter().map(|it| it["always"].as_array().unwrap().len()).collect();
    assert_eq!(rules, [1, 0, 1]);
    assert!(!ran.stdout.contains("hidden words"));
    assert_eq!(app.sh("git status --short; ls ../outside"), "");
}

#[tokio::test]
async fn an_agents_rights_to_the_plain_tools_hold_for_a_patch() {
    let steps = || {
        let as_command = format!("apply_patch <<EOF\n{}EOF", whole("*** Update File: go.sh\n-old\n+new"));
        let bodies = ["*** Update File: a.txt\n-one\n+1", "*** Add File: c\n+c", "*** Delete File: b.txt"];
        calls(bodies.map(patch).into_iter().chain([("shell", command(&as_command))]))
    };
    for (rights, outcomes, is_offered) in [
        ("tools: edit, shell", ["ok", "denied", "denied", "ok"], false),
        ("tools: apply_patch, shell", ["ok"; 4], true),
        ("denied_tools: delete", ["ok", "ok", "denied", "ok"], false),
        ("denied_tools: write, edit, delete", ["error", "error", "error", "denied"], false),
        ("denied_tools: apply_patch", ["error", "error", "error", "denied"], false),
        ("paths: [a.txt]", ["ok", "denied", "denied", "denied"], false),
    ] {
        let agent = format!("---\nname: narrow\ndescription: Narrow\n{rights}\n---\nWork.");
        let app = project(steps()).await.file("../outside/agent.md", agent);
        let ran = app.run(&["--task", "Go", "--agent", "../outside/agent.md"]).await.expect(0);
        assert_eq!(ran.outcomes(), outcomes, "{rights}");
        assert_eq!(app.model.request(0).tools.iter().any(|tool| tool == "apply_patch"), is_offered, "{rights}");
    }
}

#[tokio::test]
async fn hooks_see_a_patch_as_the_calls_that_it_stands_for() {
    let log = |name: &str| format!("cat >> ../outside/{name}");
    let hooks = json!({"hooks": {
        "pre_tool_use": [
            {"matcher": "write", "command": "! grep -q guarded"},
            {"matcher": "apply_patch", "command": log("whole")},
            log("all"),
        ],
        "post_tool_use": {"matcher": "edit", "command": log("edited")},
    }});
    let guarded = patch(&format!("{EVERY_KIND}\n*** Add File: guarded\n+x"));
    let app = project(calls([guarded, patch(EVERY_KIND)])).await.file("../tiller/hooks.json", hooks.to_string());
    assert_eq!(app.task("auto").await.outcomes(), ["denied", "ok"]);
    let seen = |name: &str| -> Vec<String> {
        let call = |event: Value| format!("{} {}", event["tool"], event["input"]["path"]).replace('"', "");
        app.read(&format!("../outside/{name}")).lines().map(|line| call(serde_json::from_str(line).unwrap())).collect()
    };
    let parts =
        ["write new/c.txt", "edit a.txt", "delete go.sh", "write bin/run.sh", "edit bin/run.sh", "delete b.txt"];
    assert_eq!(seen("all"), parts);
    assert_eq!(seen("whole"), ["apply_patch null"]);
    assert_eq!(seen("edited"), ["edit a.txt", "edit bin/run.sh"]);
}

#[tokio::test]
async fn a_patch_keeps_secrets_and_never_shows_them() {
    const SECRET: &str = "hunter2-Zq81xLw0Pp";
    let with_mask = |request: &Request| {
        let line = seen(request.tool_result("read"));
        let line = line.lines().next().unwrap();
        Step::calls([
            ("miss", "apply_patch", patch("*** Update File: .env\n-DB_PASSWORD=\n+A=1").1),
            ("copy", "apply_patch", patch(&format!("*** Add File: copy.txt\n+{line}")).1),
            ("kept", "apply_patch", patch(&format!("*** Update File: .env\n {line}\n-PORT=1\n+PORT=2")).1),
        ])
    };
    let script = Script::new().call("read", "read", read(".env").1).compute(with_mask).say("Done");
    let app = App::new(script).await.file(".env", format!("DB_PASSWORD={SECRET}\nPORT=1\n"));
    let ran = app.task("auto").await;
    assert_eq!(ran.outcomes(), ["ok", "error", "error", "ok"]);
    assert_eq!(app.read(".env"), format!("DB_PASSWORD={SECRET}\nPORT=2\n"));
    assert!(app.told("miss").contains("1\tDB_PASSWORD=[redacted:"));
    assert!(!ran.stdout.contains(SECRET) && !app.model.last_request().text().contains(SECRET));
}

#[tokio::test]
async fn the_catalog_and_the_settings_say_who_is_offered_it() {
    let settings = "[providers.mine]\nbase_url = '$URL'\n\
                    models.tuned = { apply_patch = true }\nmodels.gpt-5-nano = { apply_patch = false }";
    for (model, is_offered) in [
        ("gpt-5.2-codex", true),
        ("openai/GPT-OSS-120b", true),
        ("o3", true),
        ("tuned", true),
        ("gpt-5-nano", false),
        ("gpt-4o", false),
        ("olmo3", false),
    ] {
        let app = App::new(calls([patch("*** Add File: a\n+a")])).await.settings(settings);
        assert_eq!(app.run(&["--task", "Go", "--model", &format!("mine/{model}")]).await.expect(0).outcomes(), ["ok"]);
        let (first, last) = (app.model.request(0), app.model.last_request());
        assert_eq!(first.tools.iter().any(|tool| tool == "apply_patch"), is_offered, "{model}");
        assert_eq!(first.tools, last.tools);
    }
}

/// A file, and changes to it that do not touch each other.
struct Case {
    text: String,
    /// Each as the lines of a hunk.
    hunks: Vec<Vec<(char, String)>>,
    /// The lines afterwards. Those that stay have their endings.
    expected: Vec<String>,
}

impl Case {
    fn random(random: &mut fastrand::Rng) -> Self {
        let endings = [["\n", "\n"], ["\r\n", "\r\n"], ["\n", "\r\n"]][random.usize(..3)];
        let lines: Vec<_> = (0..random.usize(1..10)).map(|at| format!("\t行 {at};")).collect();
        let ended: Vec<_> = lines.iter().map(|line| format!("{line}{}", endings[random.usize(..2)])).collect();
        let (mut hunks, mut expected, mut at) = (Vec::new(), Vec::new(), 0);
        while at < lines.len() {
            if hunks.is_empty() || random.bool() {
                let end = lines.len().min(at + random.usize(..3));
                let added: Vec<_> = (0..random.usize(usize::from(end == at)..3)).map(|n| format!("{at}+{n}")).collect();
                let signed = |sign: char, lines: &[String]| lines.iter().map(|line| (sign, line.clone())).collect();
                let parts: [Vec<_>; 4] = [
                    signed(' ', &lines[at.saturating_sub(1)..at]),
                    signed('-', &lines[at..end]),
                    signed('+', &added),
                    signed(' ', &lines[end..lines.len().min(end + 1)]),
                ];
                hunks.push(parts.concat());
                expected.extend(added);
                at = end;
            }
            expected.extend(ended.get(at).cloned());
            at += 1;
        }
        let text = ["", "\u{feff}"][random.usize(..2)].to_owned() + &ended.concat();
        Self { text: if random.bool() { text } else { text.trim_end().into() }, hunks, expected }
    }

    fn edits(&self) -> Vec<(String, String)> {
        let side = |hunk: &[(char, String)], foreign: char| -> String {
            hunk.iter().filter(|(sign, _)| *sign != foreign).map(|(_, line)| format!("{line}\n")).collect()
        };
        let edit = |hunk: &Vec<_>| match (side(hunk, '+'), side(hunk, '-')) {
            (old, new) if self.text.ends_with(old.lines().last().unwrap()) => {
                (old.trim_end().into(), new.trim_end().into())
            }
            whole_lines => whole_lines,
        };
        self.hunks.iter().map(edit).collect()
    }
}

#[tokio::test]
async fn a_patch_and_a_list_give_the_bytes_of_single_edits_for_any_line_endings() {
    let mut random = fastrand::Rng::with_seed(7);
    let cases: Vec<_> = (0..80).map(|_| Case::random(&mut random)).collect();
    let mut steps = Vec::new();
    let mut body = String::new();
    for (at, case) in cases.iter().enumerate() {
        steps.extend(case.edits().iter().map(|(old, new)| edit(&format!("single{at}"), old, new)));
        let edits: Vec<_> = case.edits().iter().map(|(old, new)| json!({"old": old, "new": new})).collect();
        steps.push(("edit", json!({"path": format!("list{at}"), "edits": edits})));
        body += &format!("*** Update File: patch{at}\n");
        for hunk in &case.hunks {
            body.extend(["@@\n".into()].into_iter().chain(hunk.iter().map(|(sign, line)| format!("{sign}{line}\n"))));
        }
    }
    steps.push(patch(&body));
    let ids: Vec<_> = (0..steps.len()).map(|at| format!("c{at}")).collect();
    let reply = ids.iter().zip(steps).map(|(id, (tool, input))| (id.as_str(), tool, input));
    let app = App::new(Script::new().calls(reply).say("Done")).await;
    let copies = |at: usize| ["single", "list", "patch"].map(|way| format!("{way}{at}"));
    for (at, case) in cases.iter().enumerate() {
        copies(at).iter().for_each(|name| app.write(name, &case.text));
    }
    assert_eq!(app.task("auto").await.outcomes(), vec!["ok"; ids.len()]);

    for (at, Case { text, expected, .. }) in cases.iter().enumerate() {
        let [single, list, patched] = copies(at).map(|name| app.read(&name));
        assert_eq!([&list, &patched], [&single; 2], "{text:?}");
        assert_eq!(single.starts_with('\u{feff}'), text.starts_with('\u{feff}'));
        let lines: Vec<_> = single.trim_start_matches('\u{feff}').split_inclusive('\n').collect();
        assert!(lines.iter().map(|line| line.trim_end()).eq(expected.iter().map(|line| line.trim_end())), "{single:?}");
        if text.ends_with('\n') {
            assert!(lines.iter().zip(expected).all(|(line, start)| line.starts_with(start) && line.ends_with('\n')));
        } else {
            assert!(!single.ends_with('\n'), "{single:?}");
        }
    }
}
