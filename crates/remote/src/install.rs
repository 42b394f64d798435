//! Puts `tiller` into `~/.local/bin` on another machine, through the transport that its link uses.

use std::time::Duration;

use tiller_protocol::{Error, Result, text};
use tiller_sandbox::Environment;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::{
    VERSION,
    failure::{Target, last_lines},
    release::{self, Platform},
};

const PLATFORM_MARK: &str = "tiller-platform ";
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MOST_OUTPUT_BYTES: u64 = 1 << 20;
/// The exit statuses of [`script`].
const CHECKSUM_DIFFERS: i32 = 65;
const DOES_NOT_RUN: i32 = 66;

struct Ran {
    stdout: String,
    stderr: String,
    status: Option<i32>,
}

pub(crate) async fn install(target: &Target, environment: &Environment, release: Option<&str>) -> Result<()> {
    let program = release::program_for(&platform_of(target, environment).await?, release).await?;
    let script = script(&release::sha256(&program));
    let Ran { stderr, status, .. } = run(target, environment, &script, &program, UPLOAD_TIMEOUT).await?;
    let name = &target.name;
    let said = last_lines(&stderr);
    match status {
        Some(0) => Ok(()),
        Some(CHECKSUM_DIFFERS) => Err(Error::conflict(text!("upload-checksum-differs", name))),
        Some(DOES_NOT_RUN) => Err(Error::conflict(text!("upload-does-not-run", name, version = VERSION, said))),
        _ => Err(Error::conflict(text!("upload-failed", name, said))),
    }
}

/// Takes the program from standard input. It is renamed into place last, so a failure leaves what was there, and a
/// `tiller` that runs goes on.
fn script(checksum: &str) -> String {
    [
        "set -e",
        r#"mkdir -p "$HOME/.local/bin""#,
        r#"cd "$HOME/.local/bin""#,
        "new=.tiller.$$",
        r#"trap "rm -f $new" EXIT"#,
        "cat > $new",
        "sum=$({ sha256sum || shasum -a 256; } < $new 2> /dev/null)",
        &format!(r#"[ "${{sum%% *}}" = {checksum} ] || exit {CHECKSUM_DIFFERS}"#),
        "chmod 755 $new",
        &format!("version=$(./$new --version) || exit {DOES_NOT_RUN}"),
        &format!(r#"[ "$version" = "tiller {VERSION}" ] || {{ echo "$version" >&2; exit {DOES_NOT_RUN}; }}"#),
        "mv -f $new tiller",
    ]
    .join("; ")
}

async fn platform_of(target: &Target, environment: &Environment) -> Result<Platform> {
    let probe = format!("echo; echo {PLATFORM_MARK}$(uname -sm)");
    let Ran { stdout, stderr, status } = run(target, environment, &probe, &[], PROBE_TIMEOUT).await?;
    let Some(platform) = stdout.lines().find_map(|line| line.strip_prefix(PLATFORM_MARK)) else {
        return Err(target.diagnose(&(stdout + &stderr), status).into());
    };
    let known = platform.trim().split_once(' ').and_then(|(system, machine)| Platform::named(system, machine));
    known.ok_or_else(|| {
        Error::bad_input(text!("platform-has-no-engine", name = target.name, platform = last_lines(platform)))
    })
}

async fn run(target: &Target, environment: &Environment, script: &str, input: &[u8], limit: Duration) -> Result<Ran> {
    let mut child = target.route.start_script(script, environment)?;
    let stdin = child.stdin.take();
    // A script that ends early says why, which is more telling than the broken pipe.
    let feed = async move { stdin?.write_all(input).await.ok() };
    let ran = async {
        let (_, stdout, stderr) = tokio::join!(feed, read_all(child.stdout.take()), read_all(child.stderr.take()));
        Ran { stdout, stderr, status: child.wait().await.ok().and_then(|status| status.code()) }
    };
    tokio::time::timeout(limit, ran).await.map_err(|_| target.diagnose("", None).into())
}

async fn read_all(output: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(output) = output {
        output.take(MOST_OUTPUT_BYTES).read_to_end(&mut bytes).await.ok();
    }
    String::from_utf8_lossy(&bytes).into()
}
