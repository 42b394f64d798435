//! Where a fetch or a push goes, in one spelling, so that what was approved can be compared with what git asks for.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use url::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A URL with no user name or password, and no slash at its end.
    Http(Url),
    Ssh {
        /// `host` or `user@host`.
        login: String,
        port: Option<u16>,
        path: String,
    },
    Local(PathBuf),
}

impl Destination {
    /// Reads a remote's URL as git does. `None` for any other transport, and for what could be taken for an option.
    pub fn parse(url: &str) -> Option<Self> {
        if url.is_empty() || url.starts_with('-') || url.contains(char::is_control) {
            return None;
        }
        match url.split_once("://") {
            Some(("http" | "https", _)) => Self::http(url),
            Some(("ssh" | "git+ssh" | "ssh+git", rest)) => Self::ssh_url(&decode(rest)?),
            Some(("file", path)) => path.starts_with('/').then(|| decode(path))?.map(|path| Self::Local(path.into())),
            Some(_) => None,
            None if Path::new(url).is_absolute() => Some(Self::Local(url.into())),
            None => match url.split_once(':').filter(|(login, _)| !login.contains('/')) {
                // `transport::address` names a helper program.
                Some((_, path)) if path.starts_with(':') => None,
                Some((login, path)) => Self::ssh(login, None, path),
                None => Some(Self::Local(url.into())),
            },
        }
    }

    fn http(url: &str) -> Option<Self> {
        let mut url = Url::parse(url).ok().filter(|url| url.query().is_none() && url.fragment().is_none())?;
        url.set_username("").ok()?;
        url.set_password(None).ok()?;
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(&path);
        Some(Self::Http(url))
    }

    fn ssh_url(rest: &str) -> Option<Self> {
        let (authority, path) = rest.split_at(rest.find('/')?);
        let path = path.strip_prefix('/').filter(|path| path.starts_with('~')).unwrap_or(path);
        let (login, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((login, port)) => (login, Some(port.parse().ok()?)),
            None => (authority, None),
        };
        Self::ssh(&login.replace(['[', ']'], ""), port, path)
    }

    /// The person's ssh settings may hand the user and the host to a shell, so only plain names pass.
    pub(super) fn ssh(login: &str, port: Option<u16>, path: &str) -> Option<Self> {
        let is_plain = |name: &str| {
            !name.is_empty()
                && !name.starts_with('-')
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.:+".contains(letter))
        };
        let is_sound = login.split('@').all(is_plain)
            && !path.is_empty()
            && !path.starts_with('-')
            && !path.contains(char::is_control);
        is_sound.then(|| Self::Ssh { login: login.into(), port, path: path.into() })
    }

    /// The host and port, unless it lies on this machine's disk.
    pub fn address(&self) -> Option<(String, u16)> {
        match self {
            Self::Http(url) => Some((url.host_str()?.trim_matches(['[', ']']).into(), url.port_or_known_default()?)),
            Self::Ssh { login, port, .. } => Some((login.rsplit('@').next()?.to_ascii_lowercase(), port.unwrap_or(22))),
            Self::Local(_) => None,
        }
    }
}

/// [`Destination::parse`] reads it back.
impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Http(url) => formatter.write_str(url.as_str().trim_end_matches('/')),
            Self::Ssh { login, port: None, path } if !login.contains(':') => write!(formatter, "{login}:{path}"),
            Self::Ssh { login, port, path } => {
                let (user, host) = login.split_at(login.rfind('@').map_or(0, |at| at + 1));
                let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
                let port = port.map(|port| format!(":{port}")).unwrap_or_default();
                write!(formatter, "ssh://{user}{host}{port}/{}", path.strip_prefix('/').unwrap_or(path))
            }
            Self::Local(path) => path.display().fmt(formatter),
        }
    }
}

pub(super) fn decode(text: &str) -> Option<String> {
    let text = percent_encoding::percent_decode_str(text).decode_utf8().ok()?;
    (!text.contains(char::is_control)).then(|| text.into_owned())
}
