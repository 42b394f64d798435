//! Notebooks, read and edited by cell.

use serde_json::{Value, json};
use tiller_tests::App;

use crate::{
    apply_patch::patch,
    calls,
    editing::{edit, read, write},
};

/// As Jupyter saves one, but for an escape and a number that no library would write back as they are.
const BOOK: &str = r##"{
 "cells": [
  {
   "attachments": {"map.png": {"image/png": "iVBORw0KGgo="}},
   "cell_type": "markdown",
   "id": "a",
   "metadata": {},
   "source": "# Tides"
  },
  {
   "cell_type": "code",
   "execution_count": 1,
   "id": "b",
   "metadata": {"scale": 1.50},
   "outputs": [
    {"name": "stdout", "output_type": "stream", "text": ["10%\r100%\n", "high\n"]},
    {"data": {"image/png": "iVBORw0KGgo=", "text/plain": ["<Figure>"]}, "metadata": {}, "output_type": "display_data"},
    {"ename": "E", "evalue": "v", "output_type": "error", "traceback": ["\u001b[0;31mE\u001b[0m: v"]}
   ],
   "source": [
    "# caf\u00e9 Tides\n",
    "print(\"high\")"
   ]
  }
 ],
 "metadata": {},
 "nbformat": 4,
 "nbformat_minor": 5
}
"##;

fn on_cell(path: &str, action: &str, cell: usize, new: &str) -> (&'static str, Value) {
    ("edit", json!({"path": path, "cell_action": action, "cell": cell, "new": new}))
}

#[tokio::test]
async fn a_notebook_is_read_by_cell_without_its_images() {
    let app = App::new(calls([read("a.ipynb"), read("long.IPYNB"), read("broken.ipynb")])).await;
    let long = BOOK.replace(r#""high\n"]"#, &format!("\"{}end\"]", r"line\n".repeat(9000)));
    let app = app.file("a.ipynb", BOOK).file("long.IPYNB", format!("\u{feff}{long}")).file("broken.ipynb", "<<<<<<<\n");
    app.task("plan").await;
    let expected = "2\t--- cell 1: markdown ---\n3\t# Tides\n4\tattachment:map.png [29 bytes left out]\n\
                    5\t--- cell 2: code ---\n6\t# café Tides\n7\tprint(\"high\")\n8\t--- output ---\n9\t100%\n10\thigh\n\
                    11\t<Figure>\n12\timage/png [14 bytes left out]\n13\tE: v\n";
    assert_eq!(app.told("c0").split_once('\n').unwrap().1, expected);
    assert!(app.told("c1").len() < 8000 && app.told("c1").contains("\tend\n"));
    assert_eq!(app.told("c2"), "1\t<<<<<<<\n");
}

#[tokio::test]
async fn an_edit_changes_only_the_bytes_of_its_lines() {
    let in_cell = json!({"path": "a.ipynb", "cell": 1, "old": "Tides", "new": "Waves"});
    let steps = [edit("a.ipynb", "print(\"high\")\n", "x = \"é\"\nprint(x)\n"), ("edit", in_cell)];
    let expected = BOOK.replace(r#""print(\"high\")""#, "\"x = \\\"é\\\"\\n\",\n    \"print(x)\"");
    let expected = expected.replace("# Tides", "# Waves");
    let forms: [fn(&str) -> String; 2] = [|text| text.into(), |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    for saved in forms {
        let app = App::new(calls(steps.clone())).await.file("a.ipynb", saved(BOOK));
        let ran = app.task("auto").await;
        assert_eq!(app.read("a.ipynb"), saved(&expected));
        let lines = &ran.all("tool_finished")[0]["detail"]["diff"]["hunks"][0]["lines"];
        assert_eq!(lines.as_array().unwrap().last().unwrap()["text"], "print(x)");
    }
}

#[tokio::test]
async fn cells_are_added_replaced_and_deleted() {
    let mut steps = vec![
        on_cell("a.ipynb", "add_code", 0, "import a\nimport b"),
        on_cell("a.ipynb", "add_markdown", 3, "End"),
        on_cell("a.ipynb", "replace", 2, "# New"),
        on_cell("a.ipynb", "delete", 3, ""),
        on_cell("old.ipynb", "add_code", 0, "1"),
    ];
    for cell in [0, 1, 2] {
        steps.extend([on_cell("b.ipynb", "add_code", cell, "1"), on_cell("b.ipynb", "delete", cell + 1, "")]);
    }
    let old = r#"{"cells":[],"metadata":{},"nbformat":4,"nbformat_minor":4}"#;
    let app = App::new(calls(steps)).await.file("a.ipynb", BOOK).file("b.ipynb", BOOK).file("old.ipynb", old);
    assert_eq!(app.task("auto").await.outcomes(), ["ok"; 11]);

    let text = app.read("a.ipynb");
    let book: Value = serde_json::from_str(&text).unwrap();
    let sources: Vec<_> = book["cells"].as_array().unwrap().iter().map(|cell| &cell["source"]).collect();
    assert_eq!(json!(sources), json!([["import a\n", "import b"], "# New", ["End"]]));
    let last = format!(
        "  {{\n   \"cell_type\": \"markdown\",\n   \"id\": {},\n   \"metadata\": {{}},\n   \"source\": [\n    \"End\"\n   ]\n  }}\n ],",
        book["cells"][2]["id"]
    );
    assert!(text.contains(&last), "{text}");
    assert_eq!(app.read("b.ipynb"), BOOK);
    let added = json!([{"cell_type": "code", "execution_count": null, "metadata": {}, "outputs": [], "source": ["1"]}]);
    assert_eq!(serde_json::from_str::<Value>(&app.read("old.ipynb")).unwrap()["cells"], added);
}

#[tokio::test]
async fn a_wrong_change_leaves_the_notebook_alone() {
    let edits = json!([{"old": "high", "new": "low"}, {"old": "100%", "new": "0"}]);
    let cases = [
        (edit("a.ipynb", "Tides", "x"), "matches 2 times, at lines 3, 6."),
        (edit("a.ipynb", "Print(\"high\")", "x"), "Line 7 differs in letter case."),
        (edit("a.ipynb", "Tides\n\n\n# café", "x"), "reaches beyond a cell"),
        (("edit", json!({"path": "a.ipynb", "edits": edits})), "Edit 2 of 2 failed"),
        (on_cell("a.ipynb", "delete", 3, ""), "There is no cell 3. a.ipynb has 2"),
        (on_cell("a.ipynb", "replace", 2, "image/png [14 bytes left out]"), "Tiller's mark"),
        (("edit", json!({"path": "a.ipynb", "cell_action": "replace", "new": "x"})), "`cell` is missing"),
        (write("a.ipynb", "--- cell 1: markdown ---\n# Tides\n"), "a notebook is JSON"),
        (patch("*** Update File: a.ipynb\n-# Tides\n+# Waves"), "Change its cells with `edit`"),
    ];
    let app = App::new(calls(cases.iter().map(|(call, _)| call.clone()))).await.file("a.ipynb", BOOK);
    app.task("auto").await;
    for (at, (_, words)) in cases.iter().enumerate() {
        let told = app.told(&format!("c{at}"));
        assert!(told.contains(words), "{words}\n{told}");
    }
    assert_eq!(app.read("a.ipynb"), BOOK);
}

#[tokio::test]
async fn a_cell_keeps_a_secret_that_the_model_does_not_see() {
    const SECRET: &str = "hunter2-Zq81xLw0Pp";
    let book = BOOK.replace("high", SECRET);
    let app = App::new(calls([read("a.ipynb"), edit("a.ipynb", "print(", "show(")])).await.file("a.ipynb", &book);
    let app = app.file(".env", format!("DB_PASSWORD={SECRET}\n"));
    assert!(!app.task("auto").await.stdout.contains(SECRET));
    assert_eq!(app.read("a.ipynb"), book.replace("print(", "show("));
}

#[tokio::test]
async fn a_cell_is_not_taken_by_its_number_once_someone_else_has_changed_the_file() {
    let moved = crate::command("sed 's/# Tides/# Mine/' a.ipynb > b && mv b a.ipynb");
    let app = App::new(calls([read("a.ipynb"), ("shell", moved), on_cell("a.ipynb", "delete", 1, "")])).await;
    let app = app.file("a.ipynb", BOOK);
    app.task("auto").await;
    assert!(app.told("c2").contains("changed since read") && app.read("a.ipynb").contains("# Mine"));
}
