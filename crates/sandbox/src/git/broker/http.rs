//! Git over HTTP. Git's own helper, inside, talks to the broker, which adds the person's login on the way out.

use std::{collections::HashMap, error::Error, fs, io, path::Path, sync::Arc, time::Duration};

use http_body_util::BodyExt;
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode,
    body::{Body as _, Incoming},
    header::{CONTENT_TYPE, HeaderName, HeaderValue, LOCATION},
};
use reqwest::{Body, Certificate, Client, Identity, Proxy};
use tokio::sync::Mutex;
use url::Url;

use super::{
    Call,
    credentials::{Login, Logins},
};
use crate::{
    git::{
        Destination, Direction, Need,
        outside::{GitConfig, Outside, output},
        wire::{HOST, Reply},
    },
    proxy::{Target, Upstream},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A request up to this size is kept, so that it can be sent again with a login. Git probes before it sends a larger one.
const LARGEST_KEPT: u64 = 4 << 20;
const MOST_REDIRECTS: usize = 5;
const REQUEST_HEADERS: &[&str] = &["accept", "content-encoding", "content-type", "git-protocol", "user-agent"];

/// The repositories that are being served, by the first part of the path at which they are.
#[derive(Default)]
pub(super) struct Served(parking_lot::Mutex<HashMap<String, Arc<Repository>>>);

struct Repository {
    direction: Direction,
    client: Client,
    outside: Outside,
    settings: GitConfig,
    state: Mutex<State>,
}

struct State {
    /// A redirect within the server moves it.
    url: Url,
    login: Option<Login>,
    untried: Logins,
}

/// Ends the serving of a repository as it is dropped.
struct ServingGuard<'a>(&'a Served, String);

impl Drop for ServingGuard<'_> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}

impl Call<'_> {
    pub(super) async fn http(
        mut self,
        served: &Served,
        direction: Direction,
        url: &str,
        may_ask: bool,
    ) -> io::Result<Reply> {
        let (Some(Destination::Http(bare)), Ok(whole)) = (Destination::parse(url), Url::parse(url)) else {
            return Ok(Reply::Confined);
        };
        let need = Need::Transfer(direction, Destination::Http(bare.clone()));
        match &self.monitor.authority {
            _ if may_ask => {}
            Some(authority) if authority.allows(&need).await => {}
            _ => return Ok(Reply::Confined),
        }
        self.authorize(&need).await?;

        let Self { link, outside, folder, .. } = self;
        let settings = outside.settings(folder).await?;
        let client = client(&outside, &settings, &bare).await?;
        let whole = settings.with_login(&whole);
        let state = Mutex::new(State { url: bare, login: None, untried: Logins::new(whole) });
        let guard = ServingGuard(served, random_name()?);
        served.0.lock().insert(guard.1.clone(), Arc::new(Repository { direction, client, outside, settings, state }));
        link.output.reply(&Reply::Serving(format!("http://{HOST}/{}", guard.1))).await?;
        Err(link.input.hung_up().await)
    }
}

impl Served {
    pub async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let name = request.uri().path().split('/').nth(1).unwrap_or_default();
        let repository = self.0.lock().get(name).cloned();
        match repository {
            Some(repository) => repository.forward(request).await.unwrap_or_else(refusal),
            None => refusal("Nothing is served there.".into()),
        }
    }
}

impl Repository {
    /// Sends a request on to the remote. Only the two requests of git's smart protocol pass, and only for the direction
    /// that was approved.
    async fn forward(&self, request: Request<Incoming>) -> Result<Response<Body>, String> {
        let (parts, body) = request.into_parts();
        let service = format!("git-{}", self.direction.service());
        let asked = parts.uri.path_and_query().and_then(|path| path.as_str().splitn(3, '/').nth(2));
        let ending = match (&parts.method, asked.unwrap_or_default()) {
            (&Method::GET, asked) if asked == format!("info/refs?service={service}") => asked,
            (&Method::POST, asked) if asked == service => asked,
            _ => return Err(format!("Only {service} of git's smart protocol is served.")),
        };
        let mut headers = HeaderMap::new();
        for name in REQUEST_HEADERS {
            headers.extend(parts.headers.get(*name).map(|value| (HeaderName::from_static(name), value.clone())));
        }
        let (kept, mut streamed) = match body.size_hint().exact() {
            Some(..=LARGEST_KEPT) => (Some(body.collect().await.map_err(|error| explain(&error))?.to_bytes()), None),
            _ => (None, Some(Body::wrap(body))),
        };

        let state = &mut *self.state.lock().await;
        let mut redirects = 0..MOST_REDIRECTS;
        loop {
            let url = format!("{}/{ending}", state.url.as_str().trim_end_matches('/'));
            let mut request = self.client.request(parts.method.clone(), url).headers(headers.clone());
            if let Some(Login { user, password }) = &state.login {
                request = request.basic_auth(user, Some(password));
            }
            let body = kept.clone().map(Body::from).or(streamed.take());
            let body = body.ok_or("The server asked for a login only after it had been sent the data. Try again.")?;
            let response = request.body(body).send().await.map_err(|error| self.with_advice(explain(&error)))?;
            match response.status() {
                StatusCode::UNAUTHORIZED => {
                    let next = state.untried.next(&self.outside, &self.settings).await;
                    let none = || format!("{} took none of the person's logins, or they have none for it.", state.url);
                    state.login = Some(next.ok_or_else(|| self.with_advice(none()))?);
                }
                // Git's own words would name the broker's URL.
                StatusCode::NOT_FOUND => {
                    return Err(format!("{} does not exist, or the login may not see it.", state.url));
                }
                status if status.is_redirection() && parts.method == Method::GET && redirects.next().is_some() => {
                    state.url = redirected(&state.url, &response, ending)?;
                }
                _ => return Ok(without_headers(response)),
            }
        }
    }

    fn with_advice(&self, failure: String) -> String {
        let advice = self.settings.left_out(&["credential.", "http."]);
        advice.map_or_else(|| failure.clone(), |advice| format!("{failure} {advice}"))
    }
}

/// Where the repository is now. The login must not follow to another server.
fn redirected(from: &Url, response: &reqwest::Response, ending: &str) -> Result<Url, String> {
    let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
    let target = location.and_then(|location| response.url().join(location).ok());
    match target.and_then(|target| Destination::parse(target.as_str().strip_suffix(ending)?)) {
        Some(Destination::Http(to)) if to.origin() == from.origin() => Ok(to),
        Some(to) => Err(format!("{from} has moved to {to}. Set the remote to that.")),
        None => Err(format!("{from} redirects to something that is no repository.")),
    }
}

/// A cookie would be a credential.
fn without_headers(response: reqwest::Response) -> Response<Body> {
    let mut response = Response::from(response);
    let kind = response.headers_mut().remove(CONTENT_TYPE);
    *response.headers_mut() = kind.map(|kind| (CONTENT_TYPE, kind)).into_iter().collect();
    response
}

/// Git shows a plain text that comes with an error.
fn refusal(why: String) -> Response<Body> {
    let mut response = Response::new(format!("tiller: {why}\n").into());
    *response.status_mut() = StatusCode::FORBIDDEN;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response
}

fn explain(error: &dyn Error) -> String {
    let causes: Vec<_> =
        std::iter::successors(Some(error), |error| (*error).source()).map(|cause| cause.to_string()).collect();
    format!("{}.", causes.join(": "))
}

/// A client with the person's `http.*` settings for this URL.
async fn client(outside: &Outside, settings: &GitConfig, url: &Url) -> io::Result<Client> {
    let mut git = outside.git_with(settings)?;
    git.args(["config", "-z", "--get-urlmatch", "http", url.as_str()]);
    // Git fails where there is no such setting.
    let listed = output(git, b"").await.unwrap_or_default();
    let matching: HashMap<_, _> = listed.split('\0').filter_map(|setting| setting.split_once('\n')).collect();
    let setting = |variable: &str, key: &str| outside.variable(variable).or(matching.get(key).copied());
    let file = |variable, key| setting(variable, key).map(|path| fs::read(outside.expand(Path::new(path)))).transpose();

    let mut builder = tiller_http::system_client_builder(url).connect_timeout(CONNECT_TIMEOUT).no_proxy();
    if let Some(authorities) = file("GIT_SSL_CAINFO", "http.sslcainfo")? {
        builder = builder.tls_certs_only(Certificate::from_pem_bundle(&authorities).map_err(io::Error::other)?);
    }
    if let Some(certificate) = file("GIT_SSL_CERT", "http.sslcert")? {
        let both = [certificate, file("GIT_SSL_KEY", "http.sslkey")?.unwrap_or_default()].join(&b'\n');
        builder = builder.identity(Identity::from_pem(&both).map_err(io::Error::other)?);
    }
    let is_off = |value: &&str| ["false", "no", "off", "0"].contains(&value.to_ascii_lowercase().as_str());
    if outside.variable("GIT_SSL_NO_VERIFY").is_some() || matching.get("http.sslverify").is_some_and(is_off) {
        builder = builder.tls_danger_accept_invalid_certs(true);
    }
    if let Some((name, value)) = matching.get("http.extraheader").and_then(|header| header.split_once(':')) {
        let name = HeaderName::try_from(name).map_err(io::Error::other)?;
        let value = HeaderValue::try_from(value.trim()).map_err(io::Error::other)?;
        builder = builder.default_headers(HeaderMap::from_iter([(name, value)]));
    }

    let upstream = Upstream::new(&outside.variables.iter().collect(), None);
    let target = Destination::Http(url.clone()).address().map(|(host, port)| Target { host, port });
    let usual = target.and_then(|target| upstream.proxy_for(&target, url.scheme() == "http"));
    if let Some(proxy) = matching.get("http.proxy").copied().or(usual).filter(|proxy| !proxy.is_empty()) {
        // The error could repeat the address, which may hold a password.
        builder = builder.proxy(Proxy::all(proxy).map_err(|_| io::Error::other("The proxy's address is not valid."))?);
    }
    builder.build().map_err(io::Error::other)
}

fn random_name() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}
