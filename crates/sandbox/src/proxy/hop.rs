//! The proxy's connection onward: to the server itself, or to the person's own proxy.

use std::io;

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::{
    Request, Response,
    body::Incoming,
    client::conn::http1,
    header::{HOST, PROXY_AUTHORIZATION},
    upgrade::Upgraded,
};
use hyper_util::rt::TokioIo;
use reqwest::Body;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_util::either::Either;
use url::Url;

use super::{CONNECT_TIMEOUT, Target};

/// A byte stream that ends at the target.
pub(super) type Tunnel = Either<TcpStream, TokioIo<Upgraded>>;

pub(super) struct Hop {
    pub stream: TcpStream,
    peer: Peer,
}

enum Peer {
    Server,
    HttpProxy(Option<Login>),
    SocksProxy(Option<Login>),
}

struct Login {
    user: Vec<u8>,
    password: Vec<u8>,
}

impl Hop {
    pub fn direct(stream: TcpStream) -> Self {
        Self { stream, peer: Peer::Server }
    }

    /// No error repeats the address, which may hold a password.
    pub async fn to_proxy(address: &str) -> io::Result<Self> {
        let address = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
        let url = Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "socks5" | "socks5h"));
        let url = url.ok_or_else(|| io::Error::other("your proxy's address must begin with http:// or socks5://"))?;
        let host = url.host_str().unwrap_or("").trim_matches(['[', ']']);
        let stream = TcpStream::connect((host, url.port_or_known_default().unwrap_or(1080)))
            .await
            .map_err(|error| io::Error::other(format!("your proxy at {host} does not answer: {error}")))?;

        let decoded = |text: &str| percent_encoding::percent_decode_str(text).collect();
        let login = (!url.username().is_empty())
            .then(|| Login { user: decoded(url.username()), password: decoded(url.password().unwrap_or("")) });
        Ok(Self { stream, peer: if url.scheme() == "http" { Peer::HttpProxy(login) } else { Peer::SocksProxy(login) } })
    }

    pub async fn tunnel(self, target: &Target) -> io::Result<Tunnel> {
        let Self { mut stream, peer } = self;
        match peer {
            Peer::Server => Ok(Either::Left(stream)),
            Peer::HttpProxy(login) => timeout(CONNECT_TIMEOUT, http_connect(stream, login, target)).await?,
            Peer::SocksProxy(login) => {
                timeout(CONNECT_TIMEOUT, socks_connect(&mut stream, login, target)).await??;
                Ok(Either::Left(stream))
            }
        }
    }

    /// Sends the target one request, whose URI is only a path and whose `Host` names the target.
    pub async fn send(self, target: &Target, request: Request<Incoming>) -> io::Result<Response<Incoming>> {
        let mut request = request.map(Body::wrap);
        let Peer::HttpProxy(login) = &self.peer else {
            return exchange(self.tunnel(target).await?, request).await;
        };
        let host = request.headers().get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        *request.uri_mut() = format!("http://{host}{}", request.uri()).parse().map_err(io::Error::other)?;
        authorize(&mut request, login.as_ref())?;
        exchange(Either::Left(self.stream), request).await
    }
}

async fn exchange(stream: Tunnel, request: Request<Body>) -> io::Result<Response<Incoming>> {
    let handshake =
        http1::Builder::new().preserve_header_case(true).title_case_headers(true).handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
    // The task ends once the response's body is read or dropped.
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await.map_err(io::Error::other)
}

fn authorize(request: &mut Request<Body>, login: Option<&Login>) -> io::Result<()> {
    if let Some(Login { user, password }) = login {
        let value = format!("Basic {}", BASE64_STANDARD.encode([user, &b":"[..], password].concat()));
        request.headers_mut().insert(PROXY_AUTHORIZATION, value.parse().map_err(io::Error::other)?);
    }
    Ok(())
}

async fn http_connect(stream: TcpStream, login: Option<Login>, target: &Target) -> io::Result<Tunnel> {
    let request = Request::connect(target.to_string()).header(HOST, target.to_string()).body(Body::from(""));
    let mut request = request.map_err(io::Error::other)?;
    authorize(&mut request, login.as_ref())?;
    let response = exchange(Either::Left(stream), request).await;
    let response = response.map_err(|_| io::Error::other("your proxy did not answer in HTTP"))?;
    if !response.status().is_success() {
        return Err(io::Error::other(format!("your proxy answered {}", response.status().as_u16())));
    }
    Ok(Either::Right(TokioIo::new(hyper::upgrade::on(response).await.map_err(io::Error::other)?)))
}

/// RFC 1928, with the login of RFC 1929.
async fn socks_connect(stream: &mut TcpStream, login: Option<Login>, target: &Target) -> io::Result<()> {
    let counted = |text: &[u8]| io::Result::Ok([&[u8::try_from(text.len()).map_err(io::Error::other)?], text].concat());
    let method = if login.is_some() { 2 } else { 0 };
    socks_exchange(stream, &[5, 1, method], method).await?;
    if let Some(Login { user, password }) = &login {
        socks_exchange(stream, &[vec![1], counted(user)?, counted(password)?].concat(), 0).await?;
    }
    let request = [&[5, 1, 0, 3][..], &counted(target.host.as_bytes())?, &target.port.to_be_bytes()].concat();
    socks_exchange(stream, &request, 0).await?;
    let bound_address = match stream.read_u16().await? {
        1 => 4,
        4 => 16,
        _ => stream.read_u8().await?.into(),
    };
    stream.read_exact(&mut vec![0; bound_address + 2]).await.map(drop)
}

async fn socks_exchange(stream: &mut TcpStream, message: &[u8], expected: u8) -> io::Result<()> {
    stream.write_all(message).await?;
    match stream.read_u16().await?.to_be_bytes() {
        [_, status] if status == expected => Ok(()),
        [_, status] => Err(io::Error::other(format!("your SOCKS proxy answered {status}"))),
    }
}
