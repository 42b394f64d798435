//! Finds the commands that other commands run. This only ever adds reasons to ask or refuse.

use super::syntax::{Line, Simple, Word};

/// Each runs a command that stands somewhere among its arguments.
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "chrt", "command", "doas", "env", "exec", "find", "flock", "ionice",
    "nice", "nohup", "pkexec", "setsid", "stdbuf", "strace", "sudo", "taskset", "time", "timeout",
    "watch", "xargs",
];
const SHELLS: &[&str] = &["ash", "bash", "dash", "fish", "ksh", "sh", "su", "zsh"];
const DEEPEST: usize = 8;
/// How far into a wrapper's arguments its command may start.
const FURTHEST_START: usize = 24;

/// The line with all that it runs indirectly, and with no variable assignments before commands.
pub fn reveal(line: &Line) -> Line {
    let mut run = Line { understood: true, ..Line::default() };
    add(&mut run, line, 0);
    run
}

fn add(run: &mut Line, line: &Line, depth: usize) {
    run.understood &= line.understood && depth < DEEPEST;
    run.writes.extend(line.writes.iter().cloned());
    if depth == DEEPEST {
        return;
    }
    for command in &line.commands {
        let command =
            Simple(command.0.iter().skip_while(|word| is_assignment(word)).cloned().collect());
        let inner = wrapped(&command);
        for command in std::iter::once(command).chain(inner) {
            let scripts = scripts(&command, &line.fed);
            run.commands.push(command);
            scripts.iter().for_each(|script| add(run, &Line::parse(script), depth + 1));
        }
    }
}

/// Rather than know every wrapper's options, take each of its words as a possible start.
fn wrapped(command: &Simple) -> Vec<Simple> {
    let (program, words) = (command.program(), &command.0);
    let only_looks_up =
        program == "command" && command.arguments().iter().any(|it| matches!(*it, "-v" | "-V"));
    if !WRAPPERS.contains(&program) || only_looks_up {
        return Vec::new();
    }
    let may_start = |at: &usize| match program {
        "find" => matches!(words[at - 1].text.as_str(), "-exec" | "-execdir" | "-ok"),
        _ => {
            *at <= FURTHEST_START
                && !words[*at].text.starts_with('-')
                && !is_assignment(&words[*at])
        }
    };
    (1..words.len())
        .filter(may_start)
        .take(FURTHEST_START)
        .map(|at| Simple(words[at..].to_vec()))
        .collect()
}

fn scripts(command: &Simple, fed: &[String]) -> Vec<String> {
    let arguments = command.arguments();
    let is_command_flag =
        |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    match command.program() {
        "eval" => vec![arguments.join(" ")],
        "trap" => arguments.first().map(|script| script.to_string()).into_iter().collect(),
        shell if SHELLS.contains(&shell) => match arguments.iter().position(is_command_flag) {
            Some(flag) => arguments[flag + 1..]
                .iter()
                .find(|it| **it != "--")
                .map(|it| it.to_string())
                .into_iter()
                .collect(),
            None if arguments.iter().all(|word| word.starts_with('-')) => fed.to_vec(),
            None => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn is_assignment(word: &Word) -> bool {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_+".contains(it))
    };
    word.text.split_once('=').is_some_and(|(name, _)| is_name(name))
}
