//! The benchmark's own folder, with the tools and the sources that are kept from one run to the next.

use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::{
    list::{List, Project, Tool},
    shell::{Shell, User, remove},
};

const FUNCTIONS: &str = include_str!("sources.sh");

pub struct Supplies {
    pub folder: PathBuf,
    pub tiller: PathBuf,
    /// The ordinary user, with the tools on the `PATH` and little else in the environment.
    pub ordinary: Shell,
    /// Whoever runs the benchmark, with their own settings.
    downloader: Shell,
    given_sources: Option<PathBuf>,
}

impl Supplies {
    pub fn open(list: &List, given_sources: Option<PathBuf>, runner: &User, ordinary: &User) -> Result<Self> {
        let folder = choose_folder(runner)?;
        let logs = folder.join("logs");
        let variables = env::vars_os().collect();
        let mut downloader = Shell { user: runner.clone(), variables, folder: folder.clone(), logs };
        runner.make_folder(&downloader.logs)?;
        downloader.set("PATH", search_path(list, &folder, runner)?);
        downloader.set("TOOLS", folder.join("tools"));
        downloader.set("DOWNLOADS", folder.join("downloads"));

        let mut shell = Shell { user: ordinary.clone(), ..downloader.clone() };
        let is_inherited = |name: &OsString| list.inherit.iter().any(|it| name == it.as_str());
        shell.variables.retain(|name, _| name == "PATH" || name == "TOOLS" || is_inherited(name));
        shell.set("HOME", folder.join("home"));
        ordinary.make_folder(&folder.join("home"))?;
        Ok(Self { tiller: copy_tiller(&folder)?, folder, ordinary: shell, downloader, given_sources })
    }

    /// Installs the tool if it is missing.
    pub async fn provide(&self, name: &str, tool: &Tool) -> Result<()> {
        let check = format!("check-{name}");
        if self.ordinary.try_run(&check, &tool.check).await?.0 {
            return Ok(());
        }
        let line = tool.get.as_ref().with_context(|| format!("{name} is not installed"))?;
        self.download(name, line, &self.folder.join("tools").join(name)).await?;
        self.ordinary.run(&check, &tool.check).await
    }

    /// The folder of the project's files, which are downloaded once for each `get` line.
    pub async fn source(&self, project: &Project) -> Result<PathBuf> {
        let given = self.given_sources.as_ref().map(|folder| folder.join(&project.name));
        if let Some(given) = given.filter(|folder| folder.is_dir()) {
            return Ok(given);
        }
        let line = project.get.as_ref().context("it has no `get` line, and is not in TILLER_BENCH_SOURCES")?;
        let folder = self.folder.join("sources").join(&project.name);
        let record = folder.with_extension("got");
        if !fs::read_to_string(&record).is_ok_and(|got| got == *line) {
            _ = fs::remove_file(&record);
            self.download(&project.name, line, &folder).await?;
            fs::write(record, line)?;
        }
        Ok(folder)
    }

    async fn download(&self, name: &str, line: &str, into: &Path) -> Result<()> {
        eprintln!("Getting {name} into {}.", into.display());
        let downloads = self.folder.join("downloads");
        self.downloader.user.make_folder(&downloads)?;
        self.downloader.user.make_folder(into)?;
        let script = format!("{FUNCTIONS}\n({line}) && chmod -R a+rX .");
        let got = self.downloader.in_folder(into).run(&format!("get-{name}"), &script).await;
        remove(&downloads)?;
        got.or_else(|failure| remove(into).and(Err(failure)))
    }
}

/// Root's own home is closed to the ordinary user.
fn choose_folder(runner: &User) -> Result<PathBuf> {
    let cache = if runner.uid == 0 { Some("/var/cache".into()) } else { env::home_dir().map(|it| it.join(".cache")) };
    let chosen = env::var_os("TILLER_BENCH_FOLDER").map(PathBuf::from).or(cache);
    let folder = chosen.context("There is no home folder. Name a folder in TILLER_BENCH_FOLDER.")?;
    let folder = tiller_tests::scratch::prepare(&folder.join("tiller-projects")).context(
        "The benchmark needs a writable folder outside /tmp, every repository and every Cargo workspace. Name one in \
         TILLER_BENCH_FOLDER.",
    )?;
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755))?;
    Ok(folder)
}

/// The installed tools come first. Programs in root's home are left out, so that both users run the same ones.
fn search_path(list: &List, folder: &Path, runner: &User) -> Result<OsString> {
    let installed = list.tools.keys().map(|name| folder.join("tools").join(name).join("bin"));
    let closed = env::home_dir().filter(|_| runner.uid == 0);
    let usual = env::var_os("PATH").unwrap_or_default();
    let usual = env::split_paths(&usual).filter(|path| closed.as_ref().is_none_or(|home| !path.starts_with(home)));
    Ok(env::join_paths(installed.chain(usual))?)
}

/// A copy, which the ordinary user can reach and a build cannot replace halfway.
fn copy_tiller(folder: &Path) -> Result<PathBuf> {
    let given = env::var_os("TILLER_BIN_DIR").map(|binaries| Path::new(&binaries).join("tiller"));
    let original = given.unwrap_or_else(|| tiller_tests::binary("tiller"));
    ensure!(original.is_file(), "{} is missing. Build it, or mend TILLER_BIN_DIR.", original.display());
    let copy = folder.join("tiller");
    fs::copy(&original, &copy).with_context(|| format!("Cannot write {}. Is another run going on?", copy.display()))?;
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o755))?;
    Ok(copy)
}
