//! The person's logins for a git server, from the places where git looks, in its order.

use std::path::Path;

use url::Url;

use crate::{
    disk::read_text,
    git::{
        destination::decode,
        outside::{GitConfig, Outside, output},
    },
};

pub(super) struct Login {
    pub user: String,
    pub password: String,
}

/// The logins that have not been tried yet.
pub(super) struct Logins {
    /// The remote's URL, with its user name and password if it has them.
    url: Url,
    sources: std::array::IntoIter<Source, 3>,
}

enum Source {
    Url,
    Netrc,
    Helpers,
}

impl Logins {
    pub fn new(url: Url) -> Self {
        Self { url, sources: [Source::Url, Source::Netrc, Source::Helpers].into_iter() }
    }

    pub async fn next(&mut self, outside: &Outside, settings: &GitConfig) -> Option<Login> {
        loop {
            let login = match self.sources.next()? {
                Source::Url => self.in_url(),
                Source::Netrc => self.in_netrc(outside),
                Source::Helpers => self.ask_helpers(outside, settings).await,
            };
            if login.is_some() {
                return login;
            }
        }
    }

    fn in_url(&self) -> Option<Login> {
        let user = decode(self.url.username()).filter(|user| !user.is_empty())?;
        Some(Login { user, password: decode(self.url.password().unwrap_or_default())? })
    }

    fn in_netrc(&self, outside: &Outside) -> Option<Login> {
        let text = read_text(&outside.expand(Path::new("~/.netrc")))?;
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let words: Vec<_> = lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"')).collect();
        // A `default` entry is left out: it would go to any server that a command names.
        let entries = words.split(|word| *word == "default").next()?.split(|word| *word == "machine");
        let mut for_host = entries.filter(|entry| {
            entry.first().zip(self.url.host_str()).is_some_and(|(machine, host)| machine.eq_ignore_ascii_case(host))
        });
        for_host.find_map(|entry| {
            let field = |name| entry[1..].chunks_exact(2).find(|pair| pair[0] == name).map(|pair| pair[1].to_owned());
            let user = field("login").filter(|user| ["", user].contains(&self.url.username()))?;
            Some(Login { user, password: field("password")? })
        })
    }

    /// Asks git's credential helpers. They are never told whether the login worked. `store` would then replace its
    /// file, which takes that file's mask away in the running sandbox.
    async fn ask_helpers(&self, outside: &Outside, settings: &GitConfig) -> Option<Login> {
        let mut url = self.url.clone();
        url.set_password(None).ok()?;
        let mut git = outside.git_with(settings).ok()?;
        git.args(["credential", "fill"]);
        // A helper's complaint is not passed on, in case it quotes a secret.
        let answer = output(git, format!("url={url}\n\n").as_bytes()).await.ok()?;
        let field = |name| answer.lines().find_map(|line| line.strip_prefix(name)).map(String::from);
        Some(Login { user: field("username=")?, password: field("password=")? })
    }
}
