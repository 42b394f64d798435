//! Work on another machine, which here is a second home behind a command.

mod bad_input;
mod cuts;
mod install;
mod work;

use std::{os::unix::fs::PermissionsExt, path::PathBuf};

use tiller_tests::{App, Ran, Running, binary, model::Script};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A machine with the remote `box`, whose home is `../outside` and whose project is `../outside/project`.
struct Pair {
    here: App,
}

impl Pair {
    async fn new(script: Script) -> Self {
        Self::through(script, "").await
    }

    /// `transport` stands before the command that starts `tiller` there.
    async fn through(script: Script, transport: &str) -> Self {
        let here = App::new(script).await.file("../outside/project/a", "old\n").file("../outside/cuts", "");
        let home = here.outside().display().to_string();
        let tiller = binary("tiller");
        let variables = format!("env -i PATH=\"$PATH\" HOME='{home}' TILLER_HOME='{home}/tiller'");
        write_program(
            &here,
            "../outside/start",
            &format!("cd '{home}'; exec {transport} {variables} '{}' \"$@\"", tiller.display()),
        );
        here.tiller(&["remote", "add", "box", "--command", &format!("'{home}/start'")]).await.expect(0);
        Self { here }
    }

    fn home_there(&self) -> PathBuf {
        self.here.outside().join("tiller")
    }

    async fn tiller(&self, arguments: &[&str]) -> Ran {
        self.here.tiller(&[arguments, &["--remote", "box", "--workspace", "project"]].concat()).await
    }

    fn start(&self, arguments: &[&str]) -> Running {
        self.here.start(&[arguments, &["--remote", "box", "--workspace", "project"]].concat())
    }

    fn read_there(&self, name: &str) -> String {
        self.here.read(&format!("../outside/project/{name}"))
    }
}

fn write_program(app: &App, name: &str, script: &str) {
    app.write(name, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(app.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Has `program` stand for a transport, with `../outside` as the home that it logs in to.
fn with_transport(app: App, program: &str, script: &str) -> App {
    let home = app.outside().display().to_string();
    let login =
        format!("printf '%s\\n' \"$@\" > '{home}/arguments'; export HOME='{home}' TILLER_HOME='{home}/tiller'; cd");
    write_program(&app, &format!("../user/bin/{program}"), &format!("{login}\n{script}"));
    let path = format!("{}/bin:/usr/bin:/bin", app.user_home().display());
    app.env("PATH", &path)
}
