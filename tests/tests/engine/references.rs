//! `docs/commands.md` and `docs/settings.md`, made from the command's own description. A stale page is
//! rewritten before its test fails, so running these is also how to make them.

use std::{collections::HashMap, fmt::Write};

use serde_json::{Value, json};
use tiller_tests::{App, model::Script, source, text};

fn keep_current(page: &str, content: &str) {
    let content = format!(
        "<!-- Made by tests/tests/engine/references.rs. Edit the doc comments that it comes from. -->\n{content}"
    );
    if std::fs::read_to_string(source(page)).ok().as_ref() != Some(&content) {
        std::fs::write(source(page), content).unwrap();
        panic!("{page} was stale and has been rewritten: commit it");
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|")
}

fn usage(argument: &Value) -> String {
    let (name, choices) = (text(&argument["name"]), list(&argument["choices"]));
    let value =
        if choices.is_empty() { text(&argument["value"]) } else { Vec::from_iter(choices.iter().map(text)).join("|") };
    match (name.starts_with("--"), argument["takes_value"] == true) {
        (true, true) => format!("{name} {value}"),
        (true, false) => name,
        (false, _) if argument["required"] == true => value,
        (false, _) => format!("[{value}]"),
    }
}

fn options<'a>(arguments: impl Iterator<Item = &'a Value>) -> String {
    let row = |argument: &Value| {
        let default = argument["default"].as_str().filter(|it| !it.is_empty() && argument["takes_value"] == true);
        let default = default.map(|it| format!(" [default: {it}]")).unwrap_or_default();
        format!(
            "| `{}` | {}{default} |\n",
            cell(&usage(argument)),
            cell(argument["summary"].as_str().unwrap_or_default())
        )
    };
    let rows: String = arguments.filter(|it| it["name"] != "--help").map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| | |\n|---|---|\n{rows}") }
}

fn describe(command: &Value, path: &str, page: &mut String) {
    let path = format!("{path} {}", text(&command["name"]));
    let (arguments, level) = (list(&command["arguments"]), "#".repeat(path.split(' ').count()));
    let words: String = arguments.iter().map(|argument| format!(" {}", usage(argument))).collect();
    let own = list(&command["flags"]).iter().filter(|flag| flag["common"] != true);
    let table = options(arguments.iter().filter(|it| it["summary"].is_string()).chain(own));
    write!(page, "\n{level} `{path}{words}`\n{}.\n{table}", text(&command["summary"])).unwrap();
    list(&command["commands"]).iter().for_each(|below| describe(below, &path, page));
}

#[tokio::test]
async fn the_page_of_commands_is_current() {
    let root = App::new(Script::new()).await.json(&["help"]).await;
    let mut page = format!(
        "# Commands\n\nThe exit status is 0 when done, 1 on a failure, 2 for bad input, 3 when a person is needed, 4 when a \
         budget is spent,\nand 130 when interrupted. Every command takes these options:\n{}",
        options(list(&root["flags"]).iter().filter(|flag| flag["common"] == true))
    );
    list(&root["commands"]).iter().for_each(|command| describe(command, "tiller", &mut page));
    keep_current("docs/commands.md", &page);
}

/// The TypeScript definition of each type, by its name.
struct Types<'a>(HashMap<&'a str, &'a str>);

impl Types<'_> {
    /// Each field's name, type and comment. What is no table has none.
    fn fields(&self, name: &str) -> Vec<(String, String, String)> {
        let (mut fields, mut comment) = (Vec::new(), Vec::new());
        for line in
            self.0.get(name).filter(|it| it.starts_with("{\n")).into_iter().flat_map(|it| it.lines()).map(str::trim)
        {
            if line.starts_with(['/', '*']) {
                comment.push(line.trim_start_matches(['/', '*']).trim_end_matches("*/").trim());
            } else if let Some((name, kind)) = line.split_once(": ") {
                let kind = kind.trim_end_matches(',').trim_end_matches(" | null");
                fields.push((
                    name.trim_end_matches('?').into(),
                    kind.into(),
                    std::mem::take(&mut comment).join(" ").trim().into(),
                ));
            }
        }
        fields
    }

    fn words(&self, kind: &str) -> String {
        match (self.0.get(kind), kind.strip_suffix("[]")) {
            (_, Some(item)) => format!("list of {}", self.words(item)),
            (Some(choices), _) if choices.contains('"') => {
                let plain = choices.lines().filter(|line| !line.trim().starts_with(['/', '*'])).collect::<String>();
                Vec::from_iter(plain.split('"').skip(1).step_by(2).map(|choice| format!("`{choice}`"))).join(", ")
            }
            (Some(forms), _) if forms.starts_with("({ ") => {
                let keys = forms.split("({ ").filter_map(|form| Some(format!("`{}`", form.split_once(':')?.0)));
                format!("table with one of {}", Vec::from_iter(keys).join(", "))
            }
            (Some(alias), _) => self.words(alias),
            _ => kind.into(),
        }
    }

    fn rows(&self, key: &str, kind: &str, comment: &str, default: &Value) -> String {
        if let Some(item) = kind.strip_prefix("{ [key in string]: ").and_then(|it| it.strip_suffix(" }")) {
            return self.rows(&format!("{key}.NAME"), item.trim_end_matches(" | null"), comment, &Value::Null);
        }
        let (fields, is_list) = (self.fields(kind.trim_end_matches("[]")), kind.ends_with("[]"));
        if fields.is_empty() {
            let default =
                if default.is_null() || *default == json!([]) { String::new() } else { format!("`{default}`") };
            return format!("| `{key}` | {} | {default} | {} |\n", cell(&self.words(kind)), cell(comment));
        }
        let own = (!comment.is_empty())
            .then(|| format!("| `{key}` | table{} | | {} |\n", if is_list { "s" } else { "" }, cell(comment)));
        let key = if is_list { format!("{key}[]") } else { key.into() };
        let below = fields.iter().map(|(name, kind, comment)| {
            self.rows(format!("{key}.{name}").trim_start_matches('.'), kind, comment, &default[name])
        });
        own.into_iter().chain(below).collect()
    }
}

#[tokio::test]
async fn the_page_of_settings_is_current() {
    let app = App::new(Script::new()).await;
    let types = text(&app.json(&["help"]).await["types"]);
    let definitions = types
        .split("export type ")
        .filter_map(|it| it.split_once(" ="))
        .map(|(name, rest)| (name, rest.split(";\n").next().unwrap().trim()));
    let rows = Types(definitions.collect()).rows("", "Settings", "", &app.api("settings/get", json!({})).await);
    let page = format!(
        "# Settings\n\nThey are in `config.toml`, in [Tiller's home](install.md#your-data). Edit it by hand, or under Settings in \
         the window,\nwhich keeps your comments. `NAME` stands for a name of your choice, and `[]` for each table of a list. Any \
         other key\nis [an error](safety.md#mistakes-in-settings-and-calls).\n\n\
         | key | value | default | |\n|---|---|---|---|\n{rows}"
    );
    assert!(page.contains("| `window.theme` | `system`, `light`, `dark` | `\"system\"` |"), "{page}");
    keep_current("docs/settings.md", &page);
}
