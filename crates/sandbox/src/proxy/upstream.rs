//! The person's own proxy, through which Tiller's goes on.

use std::{io, net::IpAddr};

use base64::{Engine, prelude::BASE64_STANDARD};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};
use url::Url;

use super::request::{Target, read_head};
use crate::Environment;

pub(crate) struct Upstream {
    for_tunnels: Option<String>,
    for_plain: Option<String>,
    exceptions: String,
}

/// A connection to a proxy that has not been told where to go yet.
pub(super) struct Hop {
    pub stream: BufReader<TcpStream>,
    pub speaks_http: bool,
    login: Option<(Vec<u8>, Vec<u8>)>,
}

impl Upstream {
    /// `fallback` is a proxy from a package manager's settings.
    pub fn new(environment: &Environment, fallback: Option<&str>) -> Self {
        let get = |name: &str| {
            let spellings = [environment.get(name), environment.get(&name.to_ascii_uppercase())];
            spellings.into_iter().flatten().find(|value| !value.is_empty())
        };
        let proxy = |name| get(name).or(get("all_proxy")).or(fallback).map(str::to_owned);
        let exceptions = get("no_proxy").unwrap_or("").to_ascii_lowercase();
        Self { for_tunnels: proxy("https_proxy"), for_plain: proxy("http_proxy"), exceptions }
    }

    pub fn proxy_for(&self, target: &Target, plain: bool) -> Option<&str> {
        let excepted = target.is_loopback() || self.exceptions.split([',', ' ']).any(|entry| covers(entry, target));
        if plain { &self.for_plain } else { &self.for_tunnels }.as_deref().filter(|_| !excepted)
    }
}

/// Whether an entry of `NO_PROXY` (a domain, a host and port, an address range or `*`) holds a target.
fn covers(entry: &str, target: &Target) -> bool {
    if let Some((network, bits)) = entry.split_once('/') {
        let differing = match (network.parse(), target.host.parse()) {
            (Ok(IpAddr::V4(network)), Ok(IpAddr::V4(host))) => (network.to_bits() ^ host.to_bits()).leading_zeros(),
            (Ok(IpAddr::V6(network)), Ok(IpAddr::V6(host))) => (network.to_bits() ^ host.to_bits()).leading_zeros(),
            _ => return false,
        };
        return bits.parse().is_ok_and(|bits: u32| differing >= bits);
    }
    let domain = entry.trim_start_matches(['*', '.']);
    let within = |name: &str| name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    entry == "*" || (!domain.is_empty() && (within(&target.host) || within(&target.to_string())))
}

impl Hop {
    /// No error repeats the address, which may hold a password.
    pub async fn open(address: &str) -> io::Result<Self> {
        let address = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
        let url = Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "socks5" | "socks5h"));
        let url = url.ok_or_else(|| io::Error::other("your proxy's address must begin with http:// or socks5://"))?;
        let host = url.host_str().unwrap_or("").trim_matches(['[', ']']);
        let stream = TcpStream::connect((host, url.port_or_known_default().unwrap_or(1080)))
            .await
            .map_err(|error| io::Error::other(format!("your proxy at {host} does not answer: {error}")))?;
        let decoded = |text: &str| percent_encoding::percent_decode_str(text).collect();
        let login =
            (!url.username().is_empty()).then(|| (decoded(url.username()), decoded(url.password().unwrap_or(""))));
        Ok(Self { stream: BufReader::new(stream), speaks_http: url.scheme() == "http", login })
    }

    /// A header line, or nothing.
    pub fn authorization(&self) -> String {
        let Some((user, password)) = &self.login else { return String::new() };
        format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode([user, &b":"[..], password].concat()))
    }

    pub async fn tunnel(mut self, target: &Target) -> io::Result<BufReader<TcpStream>> {
        if self.speaks_http {
            self.connect(target).await?
        } else {
            self.socks(target).await?
        }
        Ok(self.stream)
    }

    async fn connect(&mut self, target: &Target) -> io::Result<()> {
        let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", self.authorization());
        self.stream.write_all(request.as_bytes()).await?;
        let head = read_head(&mut self.stream).await?;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut response = httparse::Response::new(&mut headers);
        match response.parse(&head).ok().and(response.code) {
            Some(200..300) => Ok(()),
            Some(code) => Err(io::Error::other(format!("your proxy answered {code}"))),
            None => Err(io::Error::other("your proxy did not answer in HTTP")),
        }
    }

    /// RFC 1928, with the login of RFC 1929.
    async fn socks(&mut self, target: &Target) -> io::Result<()> {
        let counted =
            |text: &[u8]| io::Result::Ok([&[u8::try_from(text.len()).map_err(io::Error::other)?], text].concat());
        let method = if self.login.is_some() { 2 } else { 0 };
        self.exchange(&[5, 1, method], method).await?;
        if let Some((user, password)) = &self.login {
            self.exchange(&[vec![1], counted(user)?, counted(password)?].concat(), 0).await?;
        }
        let request = [&[5, 1, 0, 3][..], &counted(target.host.as_bytes())?, &target.port.to_be_bytes()].concat();
        self.exchange(&request, 0).await?;
        let bound_address = match self.stream.read_u16().await? {
            1 => 4,
            4 => 16,
            _ => self.stream.read_u8().await?.into(),
        };
        self.stream.read_exact(&mut vec![0; bound_address + 2]).await.map(drop)
    }

    async fn exchange(&mut self, message: &[u8], expected: u8) -> io::Result<()> {
        self.stream.write_all(message).await?;
        match self.stream.read_u16().await?.to_be_bytes() {
            [_, status] if status == expected => Ok(()),
            [_, status] => Err(io::Error::other(format!("your SOCKS proxy answered {status}"))),
        }
    }
}
