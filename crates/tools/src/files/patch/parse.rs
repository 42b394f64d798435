//! Reads OpenAI's patch format, with the wrappers and the slack that models add to it.

use std::path::Path;

use crate::{ToolError, files::BOM};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";

/// What a patch says of one file.
pub struct Section {
    pub path: String,
    pub operation: Operation,
}

pub enum Operation {
    Add { content: String },
    Delete,
    Update { move_to: Option<String>, hunks: Vec<Hunk> },
}

#[derive(Clone, Default)]
pub struct Hunk {
    /// The text of its `@@` lines: lines of the file that lead to it, the outermost first.
    pub anchors: Vec<String>,
    /// Whole lines, each with a `\n`. The context is in both.
    pub old: String,
    pub new: String,
    pub is_at_end: bool,
}

/// A patch's text, and the folder that its paths start from.
pub struct Source {
    folder: String,
    text: String,
}

impl Source {
    /// The input of `apply_patch`, where some models put a whole command.
    pub fn of_input(input: &str) -> Self {
        Self::of_command(input, "").unwrap_or_else(|| Self { folder: String::new(), text: input.into() })
    }

    /// `None` unless the command is `apply_patch`, perhaps after a `cd`, with a patch as its here-document or argument.
    pub fn of_command(command: &str, workdir: &str) -> Option<Self> {
        if !command.contains(BEGIN) {
            return None;
        }
        let command = command.trim_start();
        let document = command.lines().next()?.find("<<");
        let words = shlex::split(&command[..document.unwrap_or(command.len())])?;
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let (folder, words) = match &words[..] {
            ["cd", folder, "&&", rest @ ..] => (*folder, rest),
            all => ("", all),
        };
        let text = match (words, document) {
            (["apply_patch" | "applypatch"], Some(start)) => &command[start..],
            (["apply_patch" | "applypatch", patch], None) => *patch,
            _ => return None,
        };
        Some(Self { folder: joined(workdir.trim(), folder), text: text.into() })
    }

    pub fn parse(&self) -> Result<Vec<Section>, ToolError> {
        let mut parser = Parser { folder: &self.folder, sections: Vec::new(), blanks: 0 };
        for (line, number) in body(&self.text)? {
            parser.take(line).map_err(|why| format!("Line {number} of the patch, `{}`, {why}.", excerpt(line)))?;
        }
        let mut sections = parser.sections;
        for Section { path, operation } in &mut sections {
            let Operation::Update { move_to, hunks } = operation else { continue };
            hunks.retain(Hunk::has_lines);
            if move_to.is_none() && hunks.iter().all(|hunk| hunk.old == hunk.new) {
                return Err(format!("The patch changes nothing in {path}. Start changed lines with `-` and `+`."));
            }
        }
        if sections.is_empty() { Err("The patch names no file.".into()) } else { Ok(sections) }
    }
}

impl Section {
    /// The files whose text it needs.
    pub fn opened_paths(&self) -> Vec<&String> {
        match &self.operation {
            Operation::Add { .. } => vec![&self.path],
            Operation::Delete => Vec::new(),
            Operation::Update { move_to, .. } => [&self.path].into_iter().chain(move_to).collect(),
        }
    }
}

impl Hunk {
    fn has_lines(&self) -> bool {
        !self.old.is_empty() || !self.new.is_empty()
    }
}

/// The lines between the patch's first and last, with their numbers. Only a wrapper may be around those.
fn body(text: &str) -> Result<Vec<(&str, usize)>, ToolError> {
    let lines: Vec<_> = text.trim_start_matches(BOM).lines().zip(1..).collect();
    let begin = lines.iter().position(|(line, _)| after(line.trim(), BEGIN) == Some(""));
    let begin =
        begin.ok_or(format!("A patch starts with `{BEGIN}` on a line of its own. This is no `diff` format."))?;
    let end = lines[begin + 1..].iter().position(|(line, _)| after(line, END) == Some("")).ok_or(format!(
        "The patch does not end with `{END}` on a line of its own. If it was cut off, send it in smaller parts."
    ))?;
    let (before, end) = (&lines[..begin], begin + 1 + end);
    let delimiter = before.iter().find_map(|(line, _)| delimiter_of(line));
    let is_wrapper = |line: &str| {
        matches!(line, "" | "%%bash" | END)
            || line.starts_with("```")
            || delimiter.is_some_and(|word| line == word || delimiter_of(line).is_some())
    };
    match before.iter().chain(&lines[end + 1..]).find(|(line, _)| !is_wrapper(line.trim())) {
        Some((line, _)) => Err(format!("`{}` is outside the patch. Send one patch, and nothing else.", excerpt(line))),
        None => Ok(lines[begin + 1..end].to_vec()),
    }
}

/// The word that ends a here-document, if this line does nothing but open one.
fn delimiter_of(line: &str) -> Option<&str> {
    let word = line.trim().trim_start_matches("apply_patch").trim_start().strip_prefix("<<")?;
    let word = word.trim_start_matches(['-', ' ']).trim_matches(['\'', '"']);
    word.chars().all(|letter| letter.is_alphanumeric() || letter == '_').then_some(word)
}

/// What follows a marker, in whatever letter case that is.
fn after<'a>(line: &'a str, marker: &str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(marker.len())?;
    start.eq_ignore_ascii_case(marker).then(|| rest.trim())
}

fn joined(folder: &str, path: &str) -> String {
    Path::new(folder).join(path).to_string_lossy().into()
}

fn excerpt(line: &str) -> &str {
    tiller_secrets::cut::head(line, 200)
}

struct Parser<'a> {
    folder: &'a str,
    sections: Vec<Section>,
    /// How many empty lines came last. Before another line of the file they are lines that lack their sign, and else
    /// they only set parts of the patch apart.
    blanks: usize,
}

impl Parser<'_> {
    /// The error is the end of a sentence about the line.
    fn take(&mut self, line: &str) -> Result<(), String> {
        if line.is_empty() {
            self.blanks += 1;
            return Ok(());
        }
        let blanks = "\n".repeat(std::mem::take(&mut self.blanks));
        let folder = self.folder;
        let path_of = |name: &str| if name.is_empty() { Err("names no file") } else { Ok(joined(folder, name)) };
        // Only in an update can a line that starts with a space be a file's.
        let is_in_update = matches!(self.sections.last(), Some(Section { operation: Operation::Update { .. }, .. }));
        let marker = if is_in_update { line } else { line.trim_start() };
        let openings = [
            (ADD, Operation::Add { content: String::new() }),
            (DELETE, Operation::Delete),
            (UPDATE, Operation::Update { move_to: None, hunks: Vec::new() }),
        ];
        if let Some((name, operation)) = openings.into_iter().find_map(|(start, it)| Some((after(marker, start)?, it)))
        {
            self.sections.push(Section { path: path_of(name)?, operation });
            return Ok(());
        }
        match self.sections.last_mut().map(|section| &mut section.operation) {
            Some(Operation::Update { move_to, hunks }) => match after(line, MOVE) {
                Some(_) if move_to.is_some() => return Err("moves a file for the second time".into()),
                Some(name) => *move_to = Some(path_of(name)?),
                None => take_into_hunks(hunks, &blanks, line)?,
            },
            Some(Operation::Add { content }) => match line.strip_prefix('+') {
                Some(text) => content.extend([&blanks, text, "\n"]),
                None if after(marker, END_OF_FILE).is_some() => {}
                None => return Err("is in a new file, where each line starts with `+`".into()),
            },
            _ if marker.is_empty() => {}
            _ => return Err(format!("is not `{ADD} PATH`, `{UPDATE} PATH` or `{DELETE} PATH`")),
        }
        Ok(())
    }
}

fn take_into_hunks(hunks: &mut Vec<Hunk>, blanks: &str, line: &str) -> Result<(), &'static str> {
    let header = line.strip_prefix("@@");
    let is_open = hunks.last().is_some_and(|hunk| !hunk.is_at_end && (header.is_none() || !hunk.has_lines()));
    let mut hunk = hunks.pop_if(|_| is_open).unwrap_or_default();
    if let Some(header) = header {
        hunk.anchors.extend(anchor_of(header).map(String::from));
    } else if after(line, END_OF_FILE).is_some() {
        hunk.is_at_end = true;
    } else {
        let signed = line.split_at_checked(1).filter(|(sign, _)| matches!(*sign, " " | "-" | "+"));
        let (sign, text) = signed.ok_or("starts with none of a space (for context), `-`, `+` and `@@`")?;
        for (side, foreign) in [(&mut hunk.old, "+"), (&mut hunk.new, "-")] {
            if is_open {
                side.push_str(blanks);
            }
            if sign != foreign {
                side.extend([text.trim_start_matches(BOM), "\n"]);
            }
        }
    }
    hunks.push(hunk);
    Ok(())
}

/// The header of a unified diff, `@@ -1,2 +1,3 @@`, is none: models get its numbers wrong.
fn anchor_of(header: &str) -> Option<&str> {
    let text = header.trim().trim_end_matches("@@").trim_end();
    let mut words = text.split(' ');
    let mut is_range = |sign: char| {
        let range = words.next().and_then(|word| word.strip_prefix(sign));
        range.is_some_and(|range| range.split(',').all(|number| number.parse::<usize>().is_ok()))
    };
    let is_unified = is_range('-') && is_range('+');
    Some(text).filter(|text| !text.is_empty() && !is_unified)
}
