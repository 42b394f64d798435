//! What the compiler cannot see in `locales/`. It checks each `text!`, but not a message that nothing names.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use fluent_syntax::ast::{Entry, Pattern, PatternElement};

/// Its English is in the command's doc comments.
const HELP: &str = "help.ftl";

/// Each message's pattern, by its file and its id.
type Messages = BTreeMap<(String, String), Pattern<String>>;

fn repository() -> PathBuf {
    Path::new(&std::env::var("CARGO_MANIFEST_DIR").expect("a run through Cargo")).join("../..")
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|cause| panic!("{}: {cause}", folder.display()));
    let paths = entries.flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap_or_else(|cause| panic!("{}: {cause}", file.display()))
}

/// Fails on a syntax error, and on an id that comes twice.
fn messages(language: &str) -> Messages {
    let folder = repository().join("locales").join(language);
    let mut messages = Messages::new();
    let mut homes = BTreeMap::new();
    for path in files_under(&folder) {
        let file = path.strip_prefix(&folder).unwrap_or(&path).display().to_string().replace('\\', "/");
        let resource = fluent_syntax::parser::parse(read(&path))
            .unwrap_or_else(|(_, errors)| panic!("locales/{language}/{file}: {errors:?}"));
        for entry in resource.body {
            let Entry::Message(message) = entry else { continue };
            let id = message.id.name;
            if let Some(other) = homes.insert(id.clone(), file.clone()) {
                panic!("`{id}` is in both {other} and {file} of locales/{language}");
            }
            let pattern = message.value.unwrap_or_else(|| panic!("`{id}` has no text in locales/{language}/{file}"));
            messages.insert((file.clone(), id), pattern);
        }
    }
    messages
}

/// The ids that the code in a folder gives to `text!`.
fn ids_used_in(folder: &Path) -> BTreeSet<String> {
    let sources = files_under(folder).into_iter().filter(|file| file.extension().is_some_and(|kind| kind == "rs"));
    let code: String = sources.map(|file| read(&file)).collect();
    let id = |call: &str| Some(call.trim_start().strip_prefix('"')?.split_once('"')?.0.to_owned());
    code.split("text!(").skip(1).filter_map(id).collect()
}

#[test]
fn both_languages_have_the_same_ids_in_the_same_files() {
    let english: BTreeSet<_> = messages("en").into_keys().collect();
    let chinese: BTreeSet<_> = messages("zh").into_keys().filter(|(file, _)| file != HELP).collect();
    let unpaired: Vec<_> = english.symmetric_difference(&chinese).collect();
    assert!(unpaired.is_empty(), "These are in only one language: {unpaired:#?}");
}

#[test]
fn no_english_sentence_stands_in_for_its_translation() {
    let is_prose = |element: &PatternElement<String>| match element {
        PatternElement::TextElement { value } => {
            let words = value.split(' ').filter(|word| word.len() > 1 && word.chars().all(char::is_alphabetic));
            words.count() >= 3
        }
        PatternElement::Placeable { .. } => false,
    };
    let chinese = messages("zh");
    let mut copied = messages("en");
    copied.retain(|place, pattern| chinese.get(place) == Some(&*pattern) && pattern.elements.iter().any(is_prose));
    assert!(copied.is_empty(), "These are not translated: {:#?}", copied.keys());
}

/// The window's own messages, in `window/`, are checked by its tests.
#[test]
fn a_crate_uses_every_message_of_its_file() {
    let mut ids_by_crate = BTreeMap::<_, BTreeSet<_>>::new();
    for (file, id) in messages("en").into_keys().filter(|(file, _)| !file.starts_with("window/")) {
        ids_by_crate.entry(file.trim_end_matches(".ftl").to_owned()).or_default().insert(id);
    }
    let mut unused = Vec::new();
    for (name, ids) in &ids_by_crate {
        let folder = if name == "desktop" { "src-tauri/src".to_owned() } else { format!("crates/{name}/src") };
        let used = ids_used_in(&repository().join(folder));
        unused.extend(ids.difference(&used).map(|id| format!("{name}.ftl: {id}")));
    }
    assert!(ids_by_crate.contains_key("protocol"));
    assert!(unused.is_empty(), "Delete these, or move each to the lowest crate that uses it: {unused:#?}");
}
