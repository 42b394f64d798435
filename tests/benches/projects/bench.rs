//! Runs each project as each user, first unconfined and then confined.

use std::{
    env,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result, ensure};

use crate::{
    confined,
    home::Home,
    list::{List, Project},
    report::Report,
    shell::{User, remove},
    steps::{self, IS_PUSHED, Outcome},
    supplies::Supplies,
    unconfined,
};

/// Of the repository's own list, when none is chosen by name.
const FEWEST_PROJECTS: usize = 12;

#[derive(Clone, Copy)]
enum Way {
    Unconfined,
    Confined,
}

struct Bench {
    list: List,
    supplies: Supplies,
}

/// Whether every figure is met.
pub async fn run() -> Result<bool> {
    let sources = env::var_os("TILLER_BENCH_SOURCES").map(tiller_io::canonicalize).transpose();
    let sources = sources.context("TILLER_BENCH_SOURCES must name a folder.")?;
    let given_list = sources.as_ref().map(|folder| folder.join("projects.toml")).filter(|path| path.exists());
    let own_list = || tiller_tests::source("tests/benches/projects/projects.toml").into();
    let list = List::read(&given_list.clone().unwrap_or_else(own_list))?;

    let mut users = vec![User::find(None)?];
    if users[0].uid == 0 {
        users.push(User::find(Some(&env::var("TILLER_BENCH_USER").unwrap_or_else(|_| "nobody".into())))?);
    }
    let supplies = Supplies::open(&list, sources, &users[0], &users[users.len() - 1])?;
    let bench = Bench { list, supplies };

    let (projects, fewest) = match env::var("TILLER_BENCH_PROJECTS") {
        Ok(names) => (bench.list.choose(&names)?, 1),
        Err(_) => (bench.list.projects.iter().collect(), if given_list.is_some() { 1 } else { FEWEST_PROJECTS }),
    };
    let mut sources = Vec::new();
    for project in &projects {
        sources.push(bench.prepare(project).await);
    }

    let mut report = Report::begin();
    for (project, source) in projects.iter().zip(&sources) {
        match source {
            Err(why) => report.skip(project, why),
            Ok(source) => {
                for user in &users {
                    let unconfined = bench.measure(project, source, user, Way::Unconfined).await?;
                    let confined = bench.measure(project, source, user, Way::Confined).await?;
                    report.add(project, &user.name, &unconfined, &confined);
                }
            }
        }
    }
    Ok(report.end(projects.len(), fewest))
}

impl Bench {
    /// Gets the project's tools, and gives the folder of its files.
    async fn prepare(&self, project: &Project) -> Result<PathBuf> {
        for name in &project.tools {
            self.supplies.provide(name, &self.list.tools[name]).await?;
        }
        self.supplies.source(project).await
    }

    /// The folder of a run that fails is kept until the next.
    async fn measure(&self, project: &Project, source: &Path, user: &User, way: Way) -> Result<Outcome> {
        let suffix = match way {
            Way::Unconfined => "sh",
            Way::Confined => "auto",
        };
        let folder = self.supplies.folder.join("runs").join(format!("{}-{}-{suffix}", project.name, user.uid));
        let mut outcome = Outcome::default();
        let result = async {
            let home = Home::new(&folder, user, (project, source), &self.list, &self.supplies).await?;
            let result = self.work(&home, project, way, &mut outcome).await;
            home.stop_services().await;
            result
        };
        match result.await {
            Ok(()) => remove(&folder)?,
            Err(failure) => outcome.failure = Some(format!("{failure:#}. The logs are in {}", folder.display())),
        }
        Ok(outcome)
    }

    async fn work(&self, home: &Home, project: &Project, way: Way, outcome: &mut Outcome) -> Result<()> {
        let tiller = &self.supplies.tiller;
        let steps = steps::in_first_worktree(project);
        let started = Instant::now();
        match way {
            Way::Unconfined => unconfined::in_first_worktree(home, project, &steps).await?,
            Way::Confined => confined::run(home, tiller, None, &steps, &mut outcome.questions).await?,
        }
        outcome.seconds = started.elapsed().as_secs_f64();
        outcome.first_bytes = home.traffic.take();
        let (is_pushed, _) = home.shell.try_run("is-pushed", IS_PUSHED).await?;
        ensure!(is_pushed, "the remote lacks the commit, or the branch has no upstream");

        let steps = steps::in_second_worktree(project);
        match way {
            Way::Unconfined => unconfined::in_second_worktree(home, project, &steps).await?,
            Way::Confined => confined::run(home, tiller, Some("second"), &steps, &mut outcome.questions).await?,
        }
        outcome.second_bytes = home.traffic.take();
        Ok(())
    }
}
