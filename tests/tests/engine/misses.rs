//! Lists of edits, and what the model is told of an edit that does not apply.

use serde_json::{Value, json};
use tiller_tests::App;

use crate::{calls, editing::edit};

fn list(edits: &[(&str, &str)]) -> (&'static str, Value) {
    let edits: Vec<_> = edits.iter().map(|(old, new)| json!({"old": old, "new": new})).collect();
    ("edit", json!({"path": "f", "edits": edits}))
}

#[tokio::test]
async fn a_list_of_edits_lands_whole_or_not_at_all() {
    let filled_in = json!({
        "path": "f", "old": "", "new": "", "all": false, "cell": 0, "cell_action": "edit",
        "edits": [{"old": "one", "new": "1"}, {"old": "1\ntwo", "new": "1\n2"}, {"old": "x", "new": "y", "all": true}],
    });
    let steps = [
        list(&[("one", "1"), ("two", "2"), ("absent", "3")]),
        list(&[("one", "1"), ("one\ntwo", "2")]),
        list(&[("one", "1\n1"), ("x", "y")]),
        ("edit", json!({"path": "f", "old": "one", "new": "1", "edits": [{"old": "two", "new": "2"}]})),
        ("edit", json!({"path": "f", "old": "one"})),
        ("edit", json!({"path": "f", "edits": []})),
        ("edit", json!({"path": "f", "old": "one", "new": "1", "cell": 2})),
        ("edit", filled_in),
    ];
    let app = App::new(calls(steps)).await.file("f", "one\r\ntwo\r\nx\r\nx");
    app.task("auto").await;
    let expected = [
        "Edit 3 of 3 failed, so none was made. `old` was not found.",
        "It fits the file as it is",
        "at lines 4, 5. Add some of the lines around it, or set `all`.\nThat is of the text as the edits before it",
        "but not both",
        "`new` is missing",
        "`old` is missing",
        "f is no valid notebook",
        "Edited f in 4 places.",
    ];
    for (at, words) in expected.iter().enumerate() {
        let told = app.told(&format!("c{at}"));
        assert!(told.contains(words), "{words}\n{told}");
    }
    assert_eq!(app.read("f"), "1\r\n2\r\ny\r\ny");
}

#[tokio::test]
async fn a_miss_shows_the_nearest_lines_and_how_they_differ() {
    let text = "fn total(items: &[Item]) -> u32 {\r\n\tlet mut sum = 0; \r\n\r\n\tfor item in items {\r\n\
                \t\tsum += item.price;\r\n\t}\r\n\t// It’s the “net” sum\r\n\tsum\r\n}\r\n";
    let cases = [
        (
            "items {\n        sum += item.price;\n\t}",
            "`old` was not found. The nearest lines are:\n4\t\tfor item in items {\n5\t\t\tsum += item.price;\n6\t\t}\n\
             Line 5 is indented with 2 tabs, and yours with 8 spaces.\nCopy the file's text exactly",
        ),
        ("let mut sum = 0;\n\n", "Line 2 has trailing space: 1 space, where yours has none."),
        ("fn Total(", "Line 1 differs in letter case."),
        ("It's the \"net\" sum", "Line 7 has the typographic `’` (U+2019), and yours does not."),
        ("u32 {\n\tlet mut sum  = 0; ", "Line 2 differs in the tabs, spaces or invisible characters within it."),
        ("4\t\tfor item in items {\n5\t\t\tsum += item.price;", "the numbers that `read` adds"),
        ("\tlet mut sum = 0; \n\tfor item in items {\n", "Line 3 is missing from yours."),
        ("\tfor item in items {\n\n\t\tsum += item.price;\n", "yours has a blank line, and the file does not."),
        ("\tfor item in items {\n\t\tsum += item.cost;\n\t}\n", "Line 5 differs: yours is `\t\tsum += item.cost;`."),
        ("total(items: &[Items])", "1\tfn total(items: &[Item]) -> u32 {\nLine 1 differs"),
        ("zzz qqq", "No line is like it."),
        (" \n \n", "No line is like it."),
        ("sum", "`old` matches 4 times, at lines 2, 5, 7, 8."),
    ];
    let steps = cases.iter().map(|(old, _)| edit("f", old, "x"));
    let app =
        App::new(calls(steps.chain([edit("f", "sum += item.cost;", "sum += item.price;")]))).await.file("f", text);
    app.task("auto").await;
    for (at, (_, words)) in cases.iter().enumerate() {
        let told = app.told(&format!("c{at}"));
        assert!(told.contains(words), "{words}\n{told}");
    }
    assert!(app.told("c13").contains("The new text is at line 5, so the change may be applied already."));
    assert_eq!(app.read("f"), text);
}

#[tokio::test]
async fn a_miss_in_a_big_file_of_like_lines_is_short() {
    let (same, many) = ("same\n".repeat(2000), "same\n".repeat(50_000));
    let hunk = format!("*** Update File: f\n{}-Last", " same\n".repeat(2000));
    let steps = [edit("f", &format!("{same}Last\n"), "x"), crate::apply_patch::patch(&hunk), edit("f", "same", "x")];
    let app = App::new(calls(steps)).await.file("f", format!("{many}last\n"));
    app.task("auto").await;
    for call in ["c0", "c1"] {
        let told = app.told(call);
        assert!(told.len() < 1000 && told.contains("Line 50001 differs in letter case."), "{told}");
    }
    assert!(app.told("c2").contains("matches 50000 times, at lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 49990 more."));
}
