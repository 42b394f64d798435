//! Runs `gh` or `glab` with the person's login, and away from the workspace.
//!
//! It starts in an empty folder, which gets copies of the files that its arguments name. Its `git` is a shim that has
//! the real one run back inside the sandbox, so no hook or config of the repository acts outside.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use tokio::{io::AsyncWriteExt, net::UnixListener};

use super::{
    Call,
    link::{Input, Output},
};
use crate::{
    git::{
        Need,
        forge::{needs_login, objection, stays_below},
        wire::{Frame, GIT_SOCKET, NamedFile, Reply},
    },
    system::helper_program,
};

/// The size at most of all files of one call together. GitHub takes no larger asset.
const MOST_BYTES: u64 = 2 << 30;

impl Call<'_> {
    pub(super) async fn forge(
        mut self,
        program: String,
        arguments: Vec<String>,
        files: &[NamedFile],
    ) -> io::Result<Reply> {
        if !needs_login(&program, &arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
            return Ok(Reply::Confined);
        }
        let mut forge = self.outside.command(&program)?;
        let (rewritten, copies) = with_copies(&arguments, files).ok_or(io::ErrorKind::InvalidData)?;
        if let Some(why) = objection(&rewritten) {
            return Err(io::Error::other(format!("{program} was not run. {why}")));
        }
        self.authorize(&Need::Forge([vec![program], arguments].concat())).await?;

        let [folder, shims, input, socket] =
            ["work", "bin", "input", "git"].map(|name| self.outside.scratch().join(name));
        fs::create_dir(&folder)?;
        fs::create_dir(&shims)?;
        symlink(helper_program()?, shims.join("git"))?;
        self.link.output.reply(&Reply::Started).await?;
        let mut room = MOST_BYTES;
        for path in copies.iter().map(|copy| folder.join(copy)).chain([input.clone()]) {
            receive_file(&mut self.link.input, &path, &mut room).await?;
        }

        let search_path = format!("{}:{}", shims.display(), self.outside.variable("PATH").unwrap_or_default());
        forge.args(rewritten).current_dir(folder).stdin(fs::File::open(input)?);
        forge.env("PATH", search_path).env(GIT_SOCKET, &socket);
        forge.envs(["BROWSER", "GH_BROWSER", "GH_EDITOR"].map(|name| (name, "false")));
        let listener = UnixListener::bind(socket)?;
        tokio::select! {
            code = self.link.output.show(forge.spawn()?) => code.map(Reply::Exited),
            error = run_git_inside(listener, &mut self.link.input, &self.link.output) => error,
        }
    }
}

/// The arguments as they are outside, and where each file's copy goes. A relative path stays as it is, since the
/// argument may only happen to be a file's name.
fn with_copies(arguments: &[String], files: &[NamedFile]) -> Option<(Vec<String>, Vec<PathBuf>)> {
    let mut rewritten = arguments.to_vec();
    let mut copies = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let (before, path) = arguments.get(file.argument)?.split_at_checked(file.start)?;
        let path = Path::new(path);
        let copy =
            if stays_below(path) { path.into() } else { Path::new(&format!(".{index}")).join(path.file_name()?) };
        rewritten[file.argument] = format!("{before}{}", copy.display());
        copies.push(copy);
    }
    // `glab` reads settings from there.
    let is_in_git_folder = |copy: &PathBuf| copy.iter().any(|part| part.eq_ignore_ascii_case(".git"));
    (!copies.iter().any(is_in_git_folder)).then_some((rewritten, copies))
}

async fn receive_file(input: &mut Input, path: &Path, room: &mut u64) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = fs::File::create(path)?;
    while let Some(data) = input.next_data().await? {
        *room = room.checked_sub(data.len() as u64).ok_or_else(|| io::Error::other("Its files exceed 2 GB."))?;
        file.write_all(&data)?;
    }
    Ok(())
}

/// Carries each git command to the shim, and its output back. It ends only in an error.
async fn run_git_inside(listener: UnixListener, input: &mut Input, output: &Output) -> io::Result<Reply> {
    loop {
        let (mut caller, _) = tokio::select! {
            accepted = listener.accept() => accepted?,
            error = input.hung_up() => return Err(error),
        };
        output.send(Frame::receive(&mut caller).await?).await?;
        loop {
            let frame = input.receive().await?;
            // A caller that has gone wants no more.
            _ = caller.write_all(&frame.encode()).await;
            if let Frame::Message(_) = frame {
                break;
            }
        }
    }
}
