//! Reads `locales/LANGUAGE/CRATE.ftl`.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use fluent_syntax::ast::{Entry, Expression, InlineExpression, Pattern, PatternElement};

pub struct Catalog {
    folder: PathBuf,
    /// The name of the file that holds the messages of the crate being compiled.
    own_file: String,
}

pub struct Message {
    pub file: String,
    pub source: String,
}

impl Catalog {
    pub fn of_this_crate() -> Result<Self, String> {
        let variable = |name| env::var(name).map_err(|_| format!("{name} is not set: build with Cargo"));
        let manifest = variable("CARGO_MANIFEST_DIR")?;
        let mut folders = Path::new(&manifest).ancestors().map(|folder| folder.join("locales"));
        let folder = folders.find(|folder| folder.join("en").is_dir()).ok_or("there is no locales/en")?;
        let package = variable("CARGO_PKG_NAME")?;
        Ok(Self { folder, own_file: format!("{}.ftl", package.strip_prefix("tiller-").unwrap_or("cli")) })
    }

    /// The crate's own file comes first.
    pub fn files(&self, language: &str) -> Result<Vec<String>, String> {
        let listing =
            fs::read_dir(self.folder.join(language)).map_err(|cause| format!("locales/{language}: {cause}"))?;
        let mut files: Vec<_> = listing.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "ftl"));
        files.sort_by_key(|file| (!file.ends_with(&self.own_file), file.clone()));
        Ok(files.iter().map(|file| file.display().to_string()).collect())
    }

    /// A crate may also use a message from the file of a crate below it.
    pub fn find(&self, language: &str, id: &str) -> Result<Message, String> {
        for file in self.files(language)? {
            let content = read(&file)?;
            if let Some((_, source)) = entries(&content).into_iter().find(|(found, _)| *found == id) {
                return Ok(Message { file, source });
            }
        }
        Err(format!("there is no message `{id}`: add it to locales/{language}/{}", self.own_file))
    }
}

pub fn read(file: &str) -> Result<String, String> {
    fs::read_to_string(file).map_err(|cause| format!("{file}: {cause}"))
}

/// Each message's id and its source, which is a Fluent file by itself. A message starts on a line that starts with a
/// letter, and ends before the next message or comment.
pub fn entries(content: &str) -> Vec<(&str, String)> {
    let starts_message = |line: &str| line.starts_with(|first: char| first.is_ascii_alphabetic());
    let mut entries = Vec::new();
    let mut lines = content.lines().peekable();
    while let Some(first) = lines.next() {
        let Some((id, _)) = first.split_once('=').filter(|_| starts_message(first)) else { continue };
        let mut source = vec![first];
        while let Some(line) = lines.next_if(|line| !starts_message(line) && !line.starts_with('#')) {
            source.push(line);
        }
        entries.push((id.trim_end(), source.join("\n").trim_end().to_owned()));
    }
    entries
}

/// The names of the variables in one message.
pub fn variables(source: &str) -> Result<BTreeSet<&str>, String> {
    let resource = fluent_syntax::parser::parse(source).map_err(|(_, errors)| errors[0].to_string())?;
    let [Entry::Message(message)] = resource.body.as_slice() else { return Err("it is not one message".into()) };
    let mut names = BTreeSet::new();
    in_pattern(message.value.as_ref().ok_or("it has no text")?, &mut names)?;
    Ok(names)
}

fn in_pattern<'a>(pattern: &Pattern<&'a str>, names: &mut BTreeSet<&'a str>) -> Result<(), String> {
    for element in &pattern.elements {
        match element {
            PatternElement::TextElement { .. } => {}
            PatternElement::Placeable { expression: Expression::Inline(inline) } => in_expression(inline, names)?,
            PatternElement::Placeable { expression: Expression::Select { selector, variants } } => {
                in_expression(selector, names)?;
                for variant in variants {
                    in_pattern(&variant.value, names)?;
                }
            }
        }
    }
    Ok(())
}

fn in_expression<'a>(expression: &InlineExpression<&'a str>, names: &mut BTreeSet<&'a str>) -> Result<(), String> {
    match expression {
        InlineExpression::VariableReference { id } => {
            names.insert(id.name);
            Ok(())
        }
        InlineExpression::StringLiteral { .. } | InlineExpression::NumberLiteral { .. } => Ok(()),
        _ => Err("a message is formatted by itself, so it can use no term, function or other message".into()),
    }
}
