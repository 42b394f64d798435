//! Real projects are installed, built, tested, served, committed and pushed: by a plain shell, and through `tiller run`
//! in `auto`. It downloads them and their packages from the registries that this machine uses.
//!
//! | variable | names |
//! |---|---|
//! | `TILLER_BENCH_PROJECTS` | the projects to run, with commas between |
//! | `TILLER_BENCH_SOURCES` | a folder of projects by name, to use instead of downloads; a `projects.toml` there is the list |
//! | `TILLER_BENCH_FOLDER` | where tools and sources are kept, and runs take place |
//! | `TILLER_BENCH_USER` | the ordinary user, when root runs this; `nobody` by default |
//! | `TILLER_BIN_DIR` | the folder of the `tiller` to measure |

#[cfg(unix)]
mod bench;
#[cfg(unix)]
mod confined;
#[cfg(unix)]
mod home;
#[cfg(unix)]
mod list;
#[cfg(unix)]
mod report;
#[cfg(unix)]
mod shell;
#[cfg(unix)]
mod steps;
#[cfg(unix)]
mod supplies;
#[cfg(unix)]
mod traffic;
#[cfg(unix)]
mod unconfined;

#[cfg(unix)]
#[tokio::main]
async fn main() -> anyhow::Result<std::process::ExitCode> {
    // Dropping the benchmark ends its servers, which an interrupt does not reach in their own process groups.
    tokio::select! {
        is_met = bench::run() => Ok(u8::from(!is_met?).into()),
        _ = tokio::signal::ctrl_c() => Ok(130.into()),
    }
}

#[cfg(not(unix))]
fn main() {}
