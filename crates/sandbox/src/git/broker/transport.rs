//! Git's two transports that are programs: ssh, and the far end of a repository on this machine.

use std::{io, path::Path};

use tokio::process::Command;

use super::Call;
use crate::git::{
    Destination, Direction, Need,
    outside::{GitConfig, passes_workspace},
    wire::Reply,
};

const LFS: &str = "Git LFS would be handed a token of the person's, which may not enter the sandbox. To move LFS files \
                   over ssh, run the command with `unconfined`.";

impl Direction {
    /// The git subcommand at the far end.
    pub(in crate::git) fn service(self) -> &'static str {
        match self {
            Self::Fetch => "upload-pack",
            Self::Push => "receive-pack",
        }
    }
}

impl Call<'_> {
    pub(super) async fn ssh(mut self, login: &str, port: Option<u16>, command: &str) -> io::Result<Reply> {
        if command.starts_with("git-lfs-") {
            return Err(io::Error::other(LFS));
        }
        let refuse = || {
            io::Error::other(format!(
                "Over ssh, only git-upload-pack and git-receive-pack run with the person's keys, not `{command}`."
            ))
        };
        let (direction, path) = remote_command(command).ok_or_else(refuse)?;
        let destination = Destination::ssh(login, port, &path).ok_or_else(refuse)?;
        self.authorize(&Need::Transfer(direction, destination)).await?;

        let settings = self.outside.settings(self.folder).await?;
        let mut ssh = self.ssh_program(&settings)?;
        if let Some(protocol) = self.protocol {
            ssh.args(["-o", "SendEnv=GIT_PROTOCOL"]).env("GIT_PROTOCOL", protocol);
        }
        ssh.args(port.iter().flat_map(|port| ["-p".into(), port.to_string()]));
        ssh.arg(login).arg(format!("git-{} {}", direction.service(), quote(&path)));
        let code = self.link.relay(ssh.spawn()?).await?;
        match settings.left_out(&["core.sshcommand"]) {
            Some(why) if code != 0 => Err(io::Error::other(why)),
            _ => Ok(Reply::Exited(code)),
        }
    }

    /// The person's own, found as git finds it.
    fn ssh_program(&self, settings: &GitConfig) -> io::Result<Command> {
        let Some(line) = self.outside.variable("GIT_SSH_COMMAND").or(settings.get_trusted("core.sshcommand")) else {
            return self.outside.command(self.outside.variable("GIT_SSH").unwrap_or("ssh"));
        };
        let mut shell = self.outside.command("/bin/sh")?;
        shell.args(["-c", &format!("{line} \"$@\""), "ssh"]);
        Ok(shell)
    }

    /// A repository that commands can write is served inside, where its hooks are confined. Fetching from any other
    /// only reads, which needs nobody's leave; it is served outside since the sandbox may not see it as it is.
    pub(super) async fn local(mut self, direction: Direction, path: &Path) -> io::Result<Reply> {
        let Some(repository) = self.outside.repository(path).await else { return Ok(Reply::Confined) };
        if direction == Direction::Push {
            self.check_hooks(&repository).await?;
            self.authorize(&Need::Transfer(direction, Destination::Local(repository.clone()))).await?;
        }
        let mut git = self.outside.command("git")?;
        git.arg(direction.service()).arg(&repository).envs(self.protocol.map(|protocol| ("GIT_PROTOCOL", protocol)));
        self.link.relay(git.spawn()?).await.map(Reply::Exited)
    }

    async fn check_hooks(&self, repository: &Path) -> io::Result<()> {
        let settings = self.outside.settings(repository).await?;
        let named = self.outside.expand(Path::new(settings.get("core.hookspath").unwrap_or("hooks")));
        let folder = repository.join(named);
        let hooks = std::fs::read_dir(&folder).into_iter().flatten().flatten().map(|hook| hook.path());
        match hooks.chain([folder]).find(|path| passes_workspace(&self.outside.policy, path)) {
            None => Ok(()),
            Some(hook) => Err(io::Error::other(format!(
                "A push to that repository would run {}, which commands can write, outside the sandbox.",
                hook.display()
            ))),
        }
    }
}

/// Reads `git-upload-pack 'PATH'` or `git-receive-pack 'PATH'`.
fn remote_command(command: &str) -> Option<(Direction, String)> {
    let (program, quoted) = command.strip_prefix("git-")?.split_once(' ')?;
    let direction = [Direction::Fetch, Direction::Push].into_iter().find(|direction| direction.service() == program)?;
    let path = quoted.strip_prefix('\'')?.strip_suffix('\'')?.replace(r"'\''", "'").replace(r"'\!'", "!");
    (quote(&path) == quoted).then_some((direction, path))
}

/// Quotes a word for a shell, as git does.
fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''").replace('!', r"'\!'"))
}
