//! Asks the person's login shell for its environment.

use crate::{Command, Environment, Runner, Update, environment::Variables};

/// Sets the variables apart from whatever a profile prints.
const MARK: &str = "--tiller-environment--";
const MOST_BYTES: usize = 4 << 20;
const OF_THAT_SHELL: &[&str] = &["_", "OLDPWD", "PWD", "SHLVL"];

pub(crate) async fn variables(environment: &Environment) -> Option<Variables> {
    environment.get("SHELL").filter(|_| cfg!(unix))?;
    // Many profiles add to PATH only in a shell that is interactive too.
    let line = format!(r#"exec "$SHELL" -l -i -c 'echo {MARK}; /usr/bin/env -0; echo {MARK}' 2>/dev/null"#);
    let cwd = environment.get("HOME").unwrap_or("/");
    // A runner ends a profile that hangs, with all that it started.
    let runner = Runner::new(environment.clone(), None);
    let mut shell = runner.spawn(Command::new(line, cwd)).await.ok()?;
    let mut printed = Vec::new();
    while let Some(Update::Output(chunk)) = shell.next().await {
        printed.extend_from_slice(&chunk);
        if printed.len() > MOST_BYTES {
            return None;
        }
    }

    let printed = String::from_utf8_lossy(&printed);
    let mark = format!("{MARK}\n");
    let (listing, _) = printed.split_once(&mark)?.1.split_once(&mark)?;
    let ours = Environment::default().for_commands();
    let found = listing.split('\0').filter_map(|pair| pair.split_once('='));
    let theirs =
        found.filter(|(name, value)| !OF_THAT_SHELL.contains(name) && ours.get(*name).is_none_or(|ours| ours != value));
    let variables: Variables =
        environment.iter().chain(theirs).map(|(name, value)| (name.into(), value.into())).collect();
    Some(variables)
}
