//! Finds the commands that other commands run. This only ever adds reasons to ask or refuse.

use super::syntax::{MAX_BYTES, ShellLine, SimpleCommand, Word};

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
/// How many wrappers and shells deep a command is looked for. A line that goes deeper is not understood.
const MAX_INDIRECTIONS: usize = 16;
/// How many of those may be a shell or `eval`, each of which has its text parsed again.
pub const MAX_SHELLS: usize = 8;
/// Shells that are fed one another's text multiply.
const MAX_COMMANDS: usize = 20_000;

#[derive(Clone, Copy, Default)]
struct Depth {
    indirections: usize,
    shells: usize,
}

/// The line with all that it runs indirectly, and with no variable assignments before commands.
pub fn unwrap(line: &ShellLine) -> ShellLine {
    let mut run = ShellLine { understood: true, ..ShellLine::default() };
    add(&mut run, line, &line.fed, Depth::default());
    if run.is_too_complex { ShellLine::too_complex() } else { run }
}

/// Whether a line starts a shell, which may then run what is typed.
pub fn runs_a_shell(line: &str) -> bool {
    let run = unwrap(&ShellLine::parse(line));
    !run.understood || run.commands.iter().any(|command| SHELLS.contains(&command.program().as_str()))
}

/// `fed` is the text that the line's commands may read.
fn add(run: &mut ShellLine, line: &ShellLine, fed: &[String], depth: Depth) {
    run.understood &= line.understood;
    run.bytes += line.bytes;
    run.is_too_complex |= line.is_too_complex || depth.shells > MAX_SHELLS || run.bytes > MAX_BYTES;
    run.writes.extend(line.writes.iter().cloned());
    let in_wrapper = Depth { indirections: depth.indirections + 1, ..depth };
    let in_shell = Depth { shells: depth.shells + 1, ..in_wrapper };
    for command in &line.commands {
        if run.is_too_complex || depth.indirections == MAX_INDIRECTIONS || run.commands.len() >= MAX_COMMANDS {
            run.understood = false;
            return;
        }
        let command = SimpleCommand(command.0.iter().skip_while(|word| is_assignment(word)).cloned().collect());
        let commands = wrapped(&command);
        let scripts = scripts(&command, fed);
        run.commands.push(command);
        if !commands.is_empty() {
            let bytes = commands.iter().flat_map(SimpleCommand::texts).map(str::len).sum();
            add(run, &ShellLine { commands, bytes, understood: true, ..ShellLine::default() }, fed, in_wrapper);
        }
        for script in scripts {
            if run.is_too_complex {
                return;
            }
            let inner = ShellLine::parse(&script);
            add(run, &inner, &inner.fed, in_shell);
        }
    }
}

fn wrapped(command: &SimpleCommand) -> Vec<SimpleCommand> {
    let arguments = command.0.get(1..).unwrap_or_default();
    match command.program().as_str() {
        "command" if arguments.iter().take(2).any(|word| matches!(&*word.text, "-v" | "-V")) => Vec::new(),
        "find" => arguments
            .split(|word| matches!(&*word.text, "-exec" | "-execdir" | "-ok" | "-okdir"))
            .skip(1)
            .filter_map(|rest| rest.split(|word| matches!(&*word.text, ";" | "+")).next())
            .map(|words| SimpleCommand(words.to_vec()))
            .collect(),
        program => WRAPPERS
            .iter()
            .filter(|(name, ..)| *name == program)
            .filter_map(|(_, with_value, operands)| {
                let rest = after_options(arguments, with_value).get(*operands..)?;
                Some(SimpleCommand(after_options(rest, with_value).to_vec()))
            })
            .collect(),
    }
}

fn after_options<'a>(mut words: &'a [Word], with_value: &str) -> &'a [Word] {
    let is_listed = |option: &str| with_value.split(' ').any(|listed| listed == option);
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

fn scripts(command: &SimpleCommand, fed: &[String]) -> Vec<String> {
    let arguments = command.arguments();
    let is_command_flag = |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    match command.program().as_str() {
        "eval" => vec![arguments.join(" ")],
        "trap" => arguments.first().map(|script| script.to_string()).into_iter().collect(),
        "env" | "flock" => arguments
            .windows(2)
            .take(3)
            .filter(|pair| matches!((command.program().as_str(), pair[0]), ("env", "-S") | ("flock", "-c")))
            .map(|pair| pair[1].to_string())
            .collect(),
        shell if SHELLS.contains(&shell) => match arguments.iter().position(is_command_flag) {
            Some(flag) => arguments[flag + 1..]
                .iter()
                .find(|word| !word.starts_with('-'))
                .map(|script| script.to_string())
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
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_+".contains(letter))
    };
    word.text.split_once('=').is_some_and(|(name, _)| is_name(name))
}
