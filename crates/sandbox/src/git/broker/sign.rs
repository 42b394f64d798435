//! Signs a commit or a tag with the key that the person has set up for git.

use std::{fs, io, path::Path, process::Output};

use tokio::process::Command;

use super::Call;
use crate::git::{
    outside::{GitConfig, output},
    wire::{Format, Frame, Reply},
};

const LARGEST_OBJECT: usize = 1 << 20;

impl Call<'_> {
    /// Signs with the person's key. Any other key is the command's own business, such as one that a test has made.
    pub(super) async fn sign(self, format: Format, wanted: &str) -> io::Result<Reply> {
        let object = self.link.receive_all(LARGEST_OBJECT).await?;
        let settings = self.outside.settings(self.folder).await?;
        let is_in_use = settings.get("gpg.format").unwrap_or("openpgp") == format.name();
        let Some(key) = self.signing_key(format, &settings).await.filter(|key| is_in_use && key == wanted) else {
            return Ok(Reply::Confined);
        };
        if self.outside.policy.is_read_only() || !is_commit_or_tag(&object) {
            return Err(io::Error::other("The person's key signs only commits and tags, and none in plan mode."));
        }

        let file = self.outside.scratch().join("object");
        fs::write(&file, &object)?;
        let mut signer = self.signer(format, &settings, &key, &file)?;
        let Output { status, mut stdout, stderr } = self.link.while_open(signer.output()).await??;
        self.link.output.send(Frame::Diagnostics(stderr)).await?;
        if !status.success() {
            let advice = "If its passphrase is needed, the person can unlock it in their agent.";
            let advice = settings.left_out(&["gpg."]).unwrap_or_else(|| advice.into());
            return Err(io::Error::other(format!("It could not be signed with the person's key. {advice}")));
        }
        if format == Format::Ssh {
            stdout = fs::read(file.with_extension("sig"))?;
        }
        self.link.output.send(Frame::Data(stdout)).await?;
        Ok(Reply::Exited(0))
    }

    /// The person's key, as git names it to the signing program. `None` if the person has not set signing up.
    async fn signing_key(&self, format: Format, settings: &GitConfig) -> Option<String> {
        match (settings.get("user.signingkey"), format) {
            (Some(key), Format::Ssh) => {
                Some(self.outside.expand(Path::new(key.trim_start_matches("key::"))).to_str()?.trim().into())
            }
            (Some(key), _) => Some(key.into()),
            (None, Format::Ssh) => None,
            (None, _) => {
                let is_on = |value: &str| ["true", "yes", "on", "1"].contains(&value.to_ascii_lowercase().as_str());
                ["commit.gpgsign", "tag.gpgsign"].into_iter().find(|key| settings.get(key).is_some_and(is_on))?;
                let mut git = self.outside.git_with(settings).ok()?;
                git.args(["var", "GIT_COMMITTER_IDENT"]);
                output(git, b"").await.ok()?.split_inclusive('>').next().map(String::from)
            }
        }
    }

    fn signer(&self, format: Format, settings: &GitConfig, key: &str, object: &Path) -> io::Result<Command> {
        let named = settings.get_trusted(&format!("gpg.{}.program", format.name()));
        let named = named.or(settings.get_trusted("gpg.program").filter(|_| format == Format::OpenPgp));
        let mut signer = self.outside.command(named.unwrap_or(format.default_program()))?;
        if format != Format::Ssh {
            signer.args(["--status-fd=2", "-bsau", key]).stdin(fs::File::open(object)?);
            return Ok(signer);
        }
        signer.args(["-Y", "sign", "-n", "git", "-f"]);
        if Path::new(key).is_absolute() {
            signer.arg(key);
        } else {
            // A public key, whose private half is in the agent.
            let file = self.outside.scratch().join("key.pub");
            fs::write(&file, key)?;
            signer.arg(file).arg("-U");
        }
        signer.arg(object);
        Ok(signer)
    }
}

/// Whether it begins with the headers of one, in their order.
fn is_commit_or_tag(object: &[u8]) -> bool {
    let text = String::from_utf8_lossy(object);
    let Some((head, _)) = text.split_once("\n\n") else { return false };
    let is_id = |id: &str| matches!(id.len(), 40 | 64) && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    let mut headers: Vec<_> = head.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))).collect();
    headers.retain(|(name, value)| *name != "parent" || !is_id(value));
    matches!(
        headers[..],
        [("tree", id), ("author", _), ("committer", _), ..] | [("object", id), ("type", _), ("tag", _), ("tagger", _)]
            if is_id(id)
    )
}
