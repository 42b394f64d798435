//! One client of the proxy: its HTTP requests, and the tunnel that a `CONNECT` turns into.

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use hyper::{
    Method, Request, Response, StatusCode,
    body::Incoming,
    ext::ReasonPhrase,
    header::{CONNECTION, CONTENT_TYPE, EXPECT, HOST, HeaderValue, PROXY_AUTHORIZATION},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use reqwest::Body;
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};
use url::{Position, Url};

use super::{
    Proxy, Target,
    hop::{Hop, Tunnel},
    route::Failure,
};
use crate::Monitor;
#[cfg(unix)]
use crate::git::broker;

/// How long a client may take to send a request's head, or to close its end after the last answer.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_HEADERS: usize = 128;

/// What a client talks to once its `CONNECT` has been answered.
enum FarEnd {
    Server(Tunnel),
    #[cfg(unix)]
    Broker,
}

impl Proxy {
    /// Serves a client that speaks HTTP's proxy protocol. Each of its requests is judged by itself.
    pub async fn serve(self: Arc<Self>, mut client: TcpStream, monitor: Arc<Monitor>) -> io::Result<()> {
        let far_end = Mutex::new(None);
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.answer(request, &monitor, &far_end).await) });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(CLIENT_TIMEOUT)
            .max_headers(MOST_HEADERS)
            .preserve_header_case(true)
            .title_case_headers(true)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(&mut client), service);
        let unread = connection.without_shutdown().await.map(|parts| parts.read_buf);

        match (far_end.into_inner(), unread) {
            (Some(FarEnd::Server(mut server)), Ok(unread)) => {
                server.write_all(&unread).await?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
            }
            #[cfg(unix)]
            (Some(FarEnd::Broker), Ok(_)) if let Some(broker) = &self.broker => {
                broker.serve_shim(client, &monitor).await
            }
            _ => close(client).await,
        }
    }

    /// Answers one request. For a `CONNECT` that is granted, this also sets `far_end`.
    async fn answer(
        &self,
        request: Request<Incoming>,
        monitor: &Monitor,
        far_end: &Mutex<Option<FarEnd>>,
    ) -> Response<Body> {
        let is_tunnel = request.method() == Method::CONNECT;
        let Some((url, target)) = destination(&request) else {
            return text(StatusCode::BAD_REQUEST, "Tiller's proxy takes CONNECT and http:// requests.".into());
        };
        #[cfg(unix)]
        if let Some(broker) = self.broker.as_ref().filter(|_| target.host == broker::HOST) {
            if !is_tunnel {
                return broker.serve_http(request).await;
            }
            *far_end.lock() = Some(FarEnd::Broker);
            return Response::new("".into());
        }
        let relay = async {
            let hop = self.route_request(&target, is_tunnel, monitor).await?;
            if !is_tunnel {
                return Ok(forward(request, &url, &target, hop).await?);
            }
            let server = hop.tunnel(&target).await?;
            *far_end.lock() = Some(FarEnd::Server(server));
            Ok(Response::new("".into()))
        };
        relay.await.unwrap_or_else(|failure| explain(&target, failure))
    }
}

/// Where a request goes. `None` unless it is a `CONNECT`, or names a whole `http://` address.
fn destination(request: &Request<Incoming>) -> Option<(Url, Target)> {
    let url = match request.method() {
        &Method::CONNECT => Url::parse(&format!("https://{}", request.uri())).ok()?,
        _ => Url::parse(&request.uri().to_string()).ok().filter(|url| url.scheme() == "http")?,
    };
    Target::of(&url).map(|target| (url, target))
}

/// Sends a request for an `http://` address on, over a connection that takes no other.
async fn forward(mut request: Request<Incoming>, url: &Url, target: &Target, hop: Hop) -> io::Result<Response<Body>> {
    let headers = request.headers_mut();
    // These speak of the connection to this proxy.
    for name in [EXPECT.as_str(), PROXY_AUTHORIZATION.as_str(), "keep-alive", "proxy-connection"] {
        headers.remove(name);
    }
    // The server must see the host that was judged.
    headers.insert(HOST, url[Position::BeforeHost..Position::AfterPort].parse().map_err(io::Error::other)?);
    headers.insert(CONNECTION, HeaderValue::from_static("close"));
    *request.uri_mut() = url[Position::BeforePath..Position::AfterQuery].parse().map_err(io::Error::other)?;

    let mut response = hop.send(target, request).await?;
    response.headers_mut().remove("keep-alive");
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    Ok(response.map(Body::wrap))
}

fn explain(target: &Target, failure: Failure) -> Response<Body> {
    match failure {
        Failure::Refused(why) => {
            let mut response = text(StatusCode::FORBIDDEN, format!("Tiller refused the connection to {target}: {why}"));
            // Of the answer to a `CONNECT`, most clients show only the status line.
            if let Ok(reason) = ReasonPhrase::try_from(format!("Tiller refused {target}")) {
                response.extensions_mut().insert(reason);
            }
            response
        }
        Failure::Unreachable(error) => {
            text(StatusCode::BAD_GATEWAY, format!("Tiller could not reach {target}: {error}"))
        }
    }
}

fn text(status: StatusCode, line: String) -> Response<Body> {
    let mut response = Response::new(Body::from(line + "\n"));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}

/// Closing with input unread would reset the connection, and the answer with it.
async fn close(mut client: TcpStream) -> io::Result<()> {
    client.shutdown().await?;
    timeout(CLIENT_TIMEOUT, tokio::io::copy(&mut client, &mut tokio::io::sink())).await?.map(drop)
}
