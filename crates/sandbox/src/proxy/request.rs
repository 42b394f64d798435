//! What a command asks of the proxy.

use std::{fmt, io};

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use url::{Host, Position, Url};

const LONGEST_HEAD: u64 = 64 << 10;
/// These speak of the connection to the proxy, or are written anew.
const NOT_PASSED_ON: &[&str] = &["connection", "host", "keep-alive", "proxy-authorization", "proxy-connection"];

/// A host in its one canonical spelling, and a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub host: String,
    pub port: u16,
}

impl Target {
    pub fn new(host: &str, port: u16) -> Option<Self> {
        let host = match Host::parse(host).ok()? {
            Host::Domain(name) => name.trim_end_matches('.').to_owned(),
            Host::Ipv4(address) => address.to_string(),
            Host::Ipv6(address) => address.to_string(),
        };
        let plain = |letter: u8| letter.is_ascii_alphanumeric() || b"-._:".contains(&letter);
        let valid = (1..=253).contains(&host.len()) && host.bytes().all(plain);
        valid.then_some(Self { host, port })
    }

    pub fn of(url: &Url) -> Option<Self> {
        // Only for schemes that it knows does `Url` normalise the host.
        Self::new(url.host_str()?, url.port_or_known_default()?)
    }

    pub fn is_loopback(&self) -> bool {
        super::is_loopback(&self.host)
    }

    /// Whether both mean one server, however they spell this machine.
    pub fn is_same(&self, other: &Self) -> bool {
        self.port == other.port && (self.host == other.host || (self.is_loopback() && other.is_loopback()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(formatter, "[{host}]:{port}") } else { write!(formatter, "{host}:{port}") }
    }
}

pub(super) struct Request {
    pub target: Target,
    /// `None` for a tunnel.
    pub plain: Option<Plain>,
}

/// A request for an `http://` address.
pub(super) struct Plain {
    method: String,
    url: Url,
    headers: Vec<u8>,
    body: Body,
}

#[derive(Clone, Copy)]
enum Body {
    Bytes(u64),
    Chunks,
}

impl Request {
    pub fn parse(head: &[u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head).ok().filter(httparse::Status::is_complete)?;
        let (method, path) = (request.method?, request.path?);
        if method == "CONNECT" {
            return Some(Self { target: Target::of(&format!("https://{path}").parse().ok()?)?, plain: None });
        }
        let url = Url::parse(path).ok().filter(|url| url.scheme() == "http")?;
        let (mut headers, mut body) = (Vec::new(), None);
        for header in request.headers.iter() {
            let name = header.name.to_ascii_lowercase();
            let length = match name.as_str() {
                "content-length" => Some(Body::Bytes(str::from_utf8(header.value).ok()?.parse().ok()?)),
                "transfer-encoding" => Some(header.value.eq_ignore_ascii_case(b"chunked").then_some(Body::Chunks)?),
                _ => None,
            };
            // With two lengths, the next proxy might see a second request where we see a body.
            if length.is_some_and(|length| body.replace(length).is_some()) {
                return None;
            }
            if !NOT_PASSED_ON.contains(&name.as_str()) {
                headers.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
        }
        let (target, body) = (Target::of(&url)?, body.unwrap_or(Body::Bytes(0)));
        Some(Self { target, plain: Some(Plain { method: method.into(), url, headers, body }) })
    }
}

impl Plain {
    /// Sends this request and no other, for a second one could name a host that was never judged.
    /// `for_proxy` has the header lines for a further proxy, if that is who listens.
    pub async fn pass_on(
        &self,
        client: &mut (impl AsyncBufRead + Unpin),
        server: &mut (impl AsyncWrite + Unpin),
        for_proxy: Option<&str>,
    ) -> io::Result<()> {
        let host = &self.url[Position::BeforeHost..Position::AfterPort];
        let path = &self.url[Position::BeforePath..Position::AfterQuery];
        let origin = if for_proxy.is_some() { format!("http://{host}") } else { String::new() };
        let (method, extra) = (&self.method, for_proxy.unwrap_or(""));
        let start = format!("{method} {origin}{path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n{extra}");
        server.write_all(&[start.as_bytes(), &self.headers, b"\r\n"].concat()).await?;
        if let Body::Bytes(length) = self.body {
            return tokio::io::copy_buf(&mut client.take(length), server).await.map(drop);
        }
        loop {
            let Ok(httparse::Status::Complete((_, length))) = httparse::parse_chunk_size(&read_line(client).await?)
            else {
                return Err(io::ErrorKind::InvalidData.into());
            };
            server.write_all(format!("{length:x}\r\n").as_bytes()).await?;
            tokio::io::copy_buf(&mut client.take(length), server).await?;
            server.write_all(b"\r\n").await?;
            if length == 0 {
                return Ok(());
            }
            read_line(client).await?;
        }
    }
}

/// Up to and with the blank line; less if the stream ends or the head is too long.
pub(super) async fn read_head(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let (mut head, mut stream) = (Vec::new(), stream.take(LONGEST_HEAD));
    while stream.read_until(b'\n', &mut head).await? > 2 {}
    Ok(head)
}

async fn read_line(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    stream.take(LONGEST_HEAD).read_until(b'\n', &mut line).await?;
    Ok(line)
}
