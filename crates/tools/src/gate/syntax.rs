//! Takes a shell line apart, without running any of it.

use tree_sitter::{Node, Parser};

/// How deep substitutions, subshells, groups and control structures may nest. Each level holds a copy of all that is
/// in it, so the cost of a line is its length times its depth.
pub const MAX_DEPTH: usize = 64;
/// How much text the commands of one line may come to, with what they run indirectly.
pub const MAX_BYTES: usize = 32 << 20;

/// The kinds of node that count towards [`MAX_DEPTH`]. A list or a pipeline does not, however long it is.
const NESTING: &[&str] = &[
    "arithmetic_expansion",
    "c_style_for_statement",
    "case_statement",
    "command_substitution",
    "compound_statement",
    "expansion",
    "for_statement",
    "if_statement",
    "parenthesized_expression",
    "process_substitution",
    "subshell",
    "while_statement",
];

/// The kinds of node whose text is kept, and counts towards [`MAX_BYTES`].
const COPIED: &[&str] = &[
    "command",
    "declaration_command",
    "file_redirect",
    "heredoc_body",
    "herestring_redirect",
    "unset_command",
    "variable_assignment",
];

/// Where a redirection writes no file.
const NOWHERE: &[&str] = &["/dev/null", "/dev/stdout", "/dev/stderr", "-"];

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    /// Without its quotes. An expansion stays as it was written.
    pub text: String,
    /// It holds no variable or substitution.
    pub is_literal: bool,
}

/// One command: its variable assignments, its name and its arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct SimpleCommand(pub Vec<Word>);

#[derive(Clone, Debug, Default)]
pub struct ShellLine {
    /// At any depth: in pipes, lists, subshells, functions and substitutions.
    pub commands: Vec<SimpleCommand>,
    /// The targets of redirections.
    pub writes: Vec<Word>,
    /// Text that is fed to a command: here-documents and here-strings.
    pub fed: Vec<String>,
    /// If not, it may run more than `commands`.
    pub understood: bool,
    /// It holds arithmetic, a test or an expansion with an operator. Bash may run the text of a value
    /// in those, or assign to a variable.
    pub computes: bool,
    /// It passes a limit on depth or size, so the rest of it was not looked at.
    pub is_too_complex: bool,
    /// How much text has been copied out of it.
    pub bytes: usize,
}

impl Word {
    pub fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_literal: true }
    }
}

impl SimpleCommand {
    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(|word| word.text.as_str())
    }

    /// The first word, without its folder. It is in lower case, since macOS and Windows find `git` under `GIT` too.
    pub fn program(&self) -> String {
        let path = self.texts().next().unwrap_or_default();
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
        name.trim_end_matches(".exe").into()
    }

    pub fn arguments(&self) -> Vec<&str> {
        self.texts().skip(1).collect()
    }
}

impl ShellLine {
    pub fn parse(text: &str) -> Self {
        let mut parser = Parser::new();
        // The grammar takes a redirection or a pipe after `<<EOF`, but not both. This one writes no file, so
        // blanks of the same length can stand in for it.
        let parsed = text.replace(" 2>&1 |", "      |");
        let tree =
            parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().and_then(|()| parser.parse(parsed, None));
        let Some(tree) = tree else { return Self::default() };
        let Some(bytes) = measure(tree.root_node()) else { return Self::too_complex() };
        let mut line = Self { understood: !tree.root_node().has_error(), bytes, ..Self::default() };
        // No recursion: the tree of a list is as deep as the list is long.
        let mut stack = vec![(tree.root_node(), tree.root_node())];
        while let Some((node, parent)) = stack.pop() {
            if line.visit(node, parent, text) {
                let inner = children(node);
                line.understood &= !splits_a_word(&inner, text);
                stack.extend(inner.into_iter().rev().map(|child| (child, node)));
            }
        }
        line
    }

    pub fn too_complex() -> Self {
        Self { is_too_complex: true, ..Self::default() }
    }

    /// Says whether to look inside the node too.
    fn visit(&mut self, node: Node<'_>, parent: Node<'_>, text: &str) -> bool {
        let source = &text[node.byte_range()];
        let is_part = |part: &Node<'_>| !part.kind().ends_with("_redirect");
        self.computes |= match node.kind() {
            "arithmetic_expansion" | "c_style_for_statement" | "subscript" | "test_command" => true,
            "compound_statement" => source.starts_with("(("),
            "expansion" => node.child_count() > 3,
            _ => false,
        };
        match node.kind() {
            "command" | "declaration_command" | "unset_command" => {
                let mut parts: Vec<_> = children(node).into_iter().filter(is_part).collect();
                parts.extend(arguments_after_redirects(parent));
                self.commands.push(SimpleCommand(parts.into_iter().map(|part| word(part, text)).collect()));
            }
            "variable_assignment" if !matches!(parent.kind(), "command" | "declaration_command") => {
                self.commands.push(SimpleCommand(vec![word(node, text)]));
            }
            // `for PATH in` changes what later commands mean.
            "variable_name" if parent.kind() == "for_statement" && !source.contains(char::is_lowercase) => {
                self.commands.push(SimpleCommand(vec![Word::literal(format!("{source}="))]));
            }
            "file_redirect" => self.redirect(node, text),
            "herestring_redirect" => self.fed.extend(node.named_child(0).map(|fed| word(fed, text).text)),
            // Those blanks would change where such a here-document ends.
            "heredoc_start" if source.contains('|') => self.understood = false,
            "heredoc_body" => {
                self.fed.push(source.into());
                let start = children(parent).into_iter().find(|part| part.kind() == "heredoc_start");
                if start.is_some_and(|start| text[start.byte_range()].contains(['\'', '"', '\\'])) {
                    return false;
                }
                let known = children(node).iter().filter(|part| part.kind() == "command_substitution").count();
                self.understood &= !unescaped(source).contains('`') && (known > 0 || !substitutes(source));
            }
            "comment" | "raw_string" | "ansi_c_string" => return false,
            // Expands a variable as a prompt, which runs the substitutions in it.
            "expansion" if source.ends_with("@P}") => self.understood = false,
            "command_substitution" if source.starts_with('`') && source.contains("\\`") => self.understood = false,
            // The grammar leaves some substitutions unparsed, inside a leaf.
            _ if node.is_named() && node.child_count() == 0 => self.understood &= !substitutes(source),
            _ => {}
        }
        true
    }

    fn redirect(&mut self, node: Node<'_>, text: &str) {
        let operator = children(node).into_iter().find(|part| !part.is_named()).map_or("", |part| part.kind());
        let Some(target) = node.child_by_field_name("destination").map(|target| word(target, text)) else {
            return;
        };
        let copies_descriptor = operator.ends_with('&') && target.text.parse::<u32>().is_ok();
        if operator.contains('>') && !copies_descriptor && !NOWHERE.contains(&target.text.as_str()) {
            self.writes.push(target);
        }
    }
}

/// How much text would be copied out of a line, or `None` if it passes a limit. This itself copies nothing.
fn measure(root: Node<'_>) -> Option<usize> {
    let mut bytes = 0;
    let mut stack = vec![(root, 0)];
    while let Some((node, outer_depth)) = stack.pop() {
        let depth = outer_depth + usize::from(NESTING.contains(&node.kind()));
        if COPIED.contains(&node.kind()) {
            bytes += node.byte_range().len();
        }
        if depth > MAX_DEPTH || bytes > MAX_BYTES {
            return None;
        }
        stack.extend(children(node).into_iter().map(|child| (child, depth)));
    }
    Some(bytes)
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// In `git >log push` the grammar takes `push` for a second target, where the shell sees an argument.
fn arguments_after_redirects(statement: Node<'_>) -> Vec<Node<'_>> {
    let redirects = children(statement).into_iter().filter(|part| part.kind() == "file_redirect");
    redirects
        .flat_map(|redirect| {
            redirect.children_by_field_name("destination", &mut redirect.walk()).skip(1).collect::<Vec<_>>()
        })
        .collect()
}

/// The grammar skips a backslash and line break like a space, but the shell joins what it divides.
fn splits_a_word(parts: &[Node<'_>], text: &str) -> bool {
    parts.windows(2).any(|pair| {
        let gap = text.get(pair[0].end_byte()..pair[1].start_byte());
        pair.iter().all(Node::is_named) && gap.is_some_and(|gap| gap == "\\\n" || gap.contains('\r'))
    })
}

fn substitutes(source: &str) -> bool {
    let plain = unescaped(source);
    plain.contains('`') || plain.replace("$((", "").contains("$(")
}

/// Without the characters that a backslash makes harmless.
fn unescaped(source: &str) -> String {
    let mut plain = String::new();
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            other => plain.push(other),
        }
    }
    plain
}

fn word(node: Node<'_>, text: &str) -> Word {
    let source = &text[node.byte_range()];
    let outside_single_quotes: String = match source.contains('"') {
        true => source.into(),
        false => source.split('\'').step_by(2).collect(),
    };
    let is_literal = !unescaped(&outside_single_quotes).contains(['$', '`']);
    // `$'push'` and `$"push"` are quotes too.
    let quoted = source.strip_prefix('$').filter(|rest| rest.starts_with(['\'', '"'])).unwrap_or(source);
    let unquoted = shlex::split(quoted).filter(|words| words.len() == 1).and_then(|mut words| words.pop());
    Word { text: unquoted.unwrap_or_else(|| source.into()), is_literal }
}
