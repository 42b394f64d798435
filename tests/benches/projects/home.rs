//! What one run has to itself: a fresh home with the project and its remote in it, the person's servers, and a proxy.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, ensure};
use tempfile::TempDir;
use tiller_tests::free_port;
use tokio::{
    net::TcpStream,
    time::{Instant, sleep},
};

use crate::{
    list::{List, Project, Service},
    shell::{ProcessGroup, Shell, User},
    supplies::Supplies,
    traffic::Traffic,
};

const MAKE_REPOSITORY: &str = r#"
set -e
git config --global user.name Bench
git config --global user.email bench@example.com
git config --global init.defaultBranch main
mkdir project
git init -q --bare remote.git
cd project
cp -R "$SOURCE/." .
rm -rf .git
git init -q
git add -A
printf '%s\n' '' node_modules .venv __pycache__ /build /dist /target '*.tgz' >> .gitignore
git add -f .gitignore
git commit -qm Start
git remote add origin ~/remote.git
git push -qu origin main
"#;

pub struct Home {
    pub path: PathBuf,
    /// The person's shell, in the workspace.
    pub shell: Shell,
    pub traffic: Traffic,
    services: Vec<ProcessGroup>,
    /// In `/tmp`, since a longer path would not fit the address of a socket in it.
    temp: TempDir,
}

impl Home {
    /// Everything lies in `folder`, the logs too.
    pub async fn new(
        folder: &Path,
        user: &User,
        (project, source): (&Project, &Path),
        list: &List,
        supplies: &Supplies,
    ) -> Result<Self> {
        let path = folder.join("home");
        user.make_folder(folder)?;
        user.make_folder(&path)?;
        let shell = Shell { user: user.clone(), logs: folder.into(), ..supplies.ordinary.in_folder(&path) };
        let temp = tempfile::tempdir_in("/tmp")?;
        user.take_over(temp.path())?;
        let mut home = Self { path, shell, traffic: Traffic::default(), services: Vec::new(), temp };
        home.set_variables(project).await?;
        for name in &project.services {
            home.start_service(name, &list.services[name], &supplies.ordinary).await?;
        }

        let mut copier = home.shell.clone();
        copier.set("SOURCE", source);
        copier.run("repository", MAKE_REPOSITORY).await?;
        home.shell.folder = home.path.join("project").join(&project.workspace);
        if let Some(line) = &project.set_up {
            home.shell.run("set-up", line).await?;
        }
        Ok(home)
    }

    pub async fn stop_services(self) {
        for service in self.services {
            service.stop().await;
        }
    }

    async fn set_variables(&mut self, project: &Project) -> Result<()> {
        let proxy = format!("http://127.0.0.1:{}", self.traffic.proxy().await?);
        let shell = &mut self.shell;
        for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
            shell.set(name, &proxy);
        }
        for name in ["no_proxy", "NO_PROXY"] {
            shell.set(name, "localhost,127.0.0.1,::1");
        }
        shell.set("HOME", &self.path);
        shell.set("TMPDIR", self.temp.path());
        shell.set("PORT", free_port().to_string());
        // So that nothing reaches the keychain of whoever runs the benchmark.
        shell.set("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/no-bus", self.path.display()));
        // These requests are not for packages, and would blur the count.
        shell.set("npm_config_audit", "false");
        shell.set("npm_config_update_notifier", "false");
        shell.set("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        project.variables.iter().for_each(|(name, value)| shell.set(name, value));
        Ok(())
    }

    /// The ordinary user runs it, since PostgreSQL refuses root.
    async fn start_service(&mut self, name: &str, service: &Service, ordinary: &Shell) -> Result<()> {
        let port = free_port();
        let logs = self.shell.logs.clone();
        let mut shell = Shell { folder: logs.join(name), logs, ..ordinary.clone() };
        shell.user.make_folder(&shell.folder)?;
        shell.set(&service.port_variable, port.to_string());
        let mut server = shell.start(name, &service.run)?;
        let deadline = Instant::now() + tiller_tests::PATIENCE;
        while TcpStream::connect(("127.0.0.1", port)).await.is_err() {
            ensure!(!server.has_ended() && Instant::now() < deadline, "{name} did not start");
            sleep(Duration::from_millis(50)).await;
        }
        self.services.push(server);
        let port = if service.is_registry { self.traffic.in_front_of(port).await? } else { port };
        self.shell.set(&service.port_variable, port.to_string());
        Ok(())
    }
}
