//! What a shim and the broker say to each other: frames of a kind, a length and that many bytes.

use std::{
    io::{self, Read},
    path::PathBuf,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::Direction;

/// The name under which the proxy leads to the broker.
pub const HOST: &str = "broker.tiller.invalid";
/// The variable that names the socket on which `gh`, outside, has its git commands run inside.
pub const GIT_SOCKET: &str = "TILLER_GIT_SOCKET";
pub const CHUNK: usize = 64 << 10;
const LONGEST_FRAME: usize = 4 << 20;

/// A shim's first message.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub folder: PathBuf,
    /// Git's `GIT_PROTOCOL`.
    pub protocol: Option<String>,
    pub service: Service,
}

#[derive(Serialize, Deserialize)]
pub enum Service {
    Ssh {
        login: String,
        port: Option<u16>,
        command: String,
    },
    Local {
        direction: Direction,
        path: PathBuf,
    },
    /// Git over HTTP. Without `may_ask`, it is served only if that takes no question.
    Http {
        direction: Direction,
        url: String,
        may_ask: bool,
    },
    /// The object to sign follows as data. `key` is a key's id, the path of its file, or a public SSH key.
    Sign {
        format: Format,
        key: String,
    },
    /// Once it has [`Reply::Started`], the shim sends each file as data.
    Forge {
        program: String,
        arguments: Vec<String>,
        files: Vec<NamedFile>,
    },
    /// A repository's new config follows as data.
    Config {
        path: PathBuf,
    },
}

/// The values of `gpg.format`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    OpenPgp,
    X509,
    Ssh,
}

/// A file that an argument names, from the byte `start` to its end.
#[derive(Serialize, Deserialize)]
pub struct NamedFile {
    pub argument: usize,
    pub start: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The request needs nothing from outside: the shim runs the real program.
    Confined,
    Refused(String),
    /// The program runs, and takes data as its input.
    Started,
    /// The repository is served at this URL, for as long as the shim stays connected.
    Serving(String),
    /// The shim runs git with these arguments, and answers with its output and [`Reply::Exited`].
    RunGit(Vec<String>),
    Exited(i32),
}

impl Format {
    pub const ALL: [Self; 3] = [Self::OpenPgp, Self::X509, Self::Ssh];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenPgp => "openpgp",
            Self::X509 => "x509",
            Self::Ssh => "ssh",
        }
    }

    pub fn default_program(self) -> &'static str {
        match self {
            Self::OpenPgp => "gpg",
            Self::X509 => "gpgsm",
            Self::Ssh => "ssh-keygen",
        }
    }
}

pub enum Frame {
    Message(Vec<u8>),
    /// Standard input or output. An empty one ends the input.
    Data(Vec<u8>),
    /// Standard error.
    Diagnostics(Vec<u8>),
}

impl Frame {
    pub fn message(message: &impl Serialize) -> io::Result<Self> {
        Ok(Self::Message(serde_json::to_vec(message)?))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> io::Result<T> {
        match self {
            Self::Message(json) => Ok(serde_json::from_slice(json)?),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let (kind, bytes) = match self {
            Self::Message(bytes) => (b'm', bytes),
            Self::Data(bytes) => (b'1', bytes),
            Self::Diagnostics(bytes) => (b'2', bytes),
        };
        [&[kind][..], &(bytes.len() as u32).to_be_bytes(), bytes].concat()
    }

    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        let mut header = [0; 5];
        from.read_exact(&mut header)?;
        let mut bytes = buffer_for(header)?;
        from.read_exact(&mut bytes)?;
        Self::of_kind(header[0], bytes)
    }

    pub async fn receive(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        let mut header = [0; 5];
        from.read_exact(&mut header).await?;
        let mut bytes = buffer_for(header)?;
        from.read_exact(&mut bytes).await?;
        Self::of_kind(header[0], bytes)
    }

    fn of_kind(kind: u8, bytes: Vec<u8>) -> io::Result<Self> {
        match kind {
            b'm' => Ok(Self::Message(bytes)),
            b'1' => Ok(Self::Data(bytes)),
            b'2' => Ok(Self::Diagnostics(bytes)),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

fn buffer_for([_, length @ ..]: [u8; 5]) -> io::Result<Vec<u8>> {
    match u32::from_be_bytes(length) as usize {
        length @ ..=LONGEST_FRAME => Ok(vec![0; length]),
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}
