//! Finds the commands that other commands run. This only ever adds reasons to ask or refuse.

use super::syntax::{Line, Simple, Word};

/// A program that runs the command among its arguments: its name, its options that take a value, and
/// how many other words come first.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin", "", 0),
    ("busybox", "", 0),
    ("chrt", "", 1),
    ("command", "", 0),
    ("doas", "-C -u", 0),
    ("env", "-C -u --chdir --unset", 0),
    ("exec", "-a", 0),
    ("flock", "-E -w --timeout", 1),
    ("ionice", "-c -n --class --classdata", 0),
    ("nice", "-n --adjustment", 0),
    ("nohup", "", 0),
    ("pkexec", "--user", 0),
    ("setsid", "", 0),
    ("stdbuf", "-e -i -o", 0),
    ("strace", "-E -P -e -o -p -s -u", 0),
    ("sudo", "-C -D -R -T -U -g -h -p -r -t -u --chdir --group --user", 0),
    ("taskset", "", 1),
    ("time", "-f -o --format --output", 0),
    ("timeout", "-k -s --kill-after --signal", 1),
    ("watch", "-n --interval", 0),
    ("xargs", "-E -I -L -P -a -d -n -s --arg-file --delimiter --max-args --max-procs", 0),
];
const SHELLS: &[&str] = &["ash", "bash", "dash", "fish", "ksh", "sh", "su", "zsh"];
const DEEPEST: usize = 8;
/// Shells that are fed one another's text multiply.
const MOST_COMMANDS: usize = 20_000;

/// The line with all that it runs indirectly, and with no variable assignments before commands.
pub fn reveal(line: &Line) -> Line {
    let mut run = Line { understood: true, ..Line::default() };
    add(&mut run, line, 0);
    run
}

fn add(run: &mut Line, line: &Line, depth: usize) {
    run.understood &= line.understood;
    run.writes.extend(line.writes.iter().cloned());
    for command in &line.commands {
        if depth == DEEPEST || run.commands.len() >= MOST_COMMANDS {
            run.understood = false;
            return;
        }
        let command = Simple(command.0.iter().skip_while(|word| is_assignment(word)).cloned().collect());
        let commands = wrapped(&command);
        let scripts = scripts(&command, &line.fed);
        run.commands.push(command);
        if !commands.is_empty() {
            let inner = Line { commands, fed: line.fed.clone(), understood: true, ..Line::default() };
            add(run, &inner, depth + 1);
        }
        scripts.iter().for_each(|script| add(run, &Line::parse(script), depth + 1));
    }
}

fn wrapped(command: &Simple) -> Vec<Simple> {
    let arguments = command.0.get(1..).unwrap_or_default();
    match command.program() {
        "command" if arguments.iter().take(2).any(|it| matches!(&*it.text, "-v" | "-V")) => Vec::new(),
        "find" => arguments
            .split(|word| matches!(&*word.text, "-exec" | "-execdir" | "-ok" | "-okdir"))
            .skip(1)
            .filter_map(|rest| rest.split(|word| matches!(&*word.text, ";" | "+")).next())
            .map(|words| Simple(words.to_vec()))
            .collect(),
        program => WRAPPERS
            .iter()
            .filter(|(name, ..)| *name == program)
            .filter_map(|(_, with_value, operands)| {
                let rest = after_options(arguments, with_value).get(*operands..)?;
                Some(Simple(after_options(rest, with_value).to_vec()))
            })
            .collect(),
    }
}

fn after_options<'a>(mut words: &'a [Word], with_value: &str) -> &'a [Word] {
    let is_listed = |option: &str| with_value.split(' ').any(|it| it == option);
    while let Some(option) = words.first().and_then(|word| word.text.strip_prefix('-')) {
        let value_follows = match option.starts_with('-') {
            true => is_listed(&words[0].text),
            // In `-Eu root` the value is the next word, and in `-uroot` it is not.
            false => option.find(|letter| is_listed(&format!("-{letter}"))).is_some_and(|at| at + 1 == option.len()),
        };
        words = words.get(1 + usize::from(value_follows)..).unwrap_or_default();
    }
    words
}

fn scripts(command: &Simple, fed: &[String]) -> Vec<String> {
    let arguments = command.arguments();
    let is_command_flag = |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    match command.program() {
        "eval" => vec![arguments.join(" ")],
        "trap" => arguments.first().map(|script| script.to_string()).into_iter().collect(),
        "env" | "flock" => arguments
            .windows(2)
            .take(3)
            .filter(|pair| matches!((command.program(), pair[0]), ("env", "-S") | ("flock", "-c")))
            .map(|pair| pair[1].to_string())
            .collect(),
        shell if SHELLS.contains(&shell) => match arguments.iter().position(is_command_flag) {
            Some(flag) => arguments[flag + 1..]
                .iter()
                .find(|it| !it.starts_with('-'))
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
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_+".contains(it));
    word.text.split_once('=').is_some_and(|(name, _)| is_name(name))
}
