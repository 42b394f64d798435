//! A web server of the test's own, on loopback, that remembers what it was asked.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    extract::DefaultBodyLimit,
    http::{HeaderMap, Method, Uri},
    response::IntoResponse,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{net::TcpListener, task::JoinHandle};

/// It stops when dropped.
pub struct Site {
    /// With no slash at its end.
    pub url: String,
    visits: Arc<Mutex<Vec<Visit>>>,
    server: JoinHandle<std::io::Result<()>>,
}

#[derive(Clone, Debug)]
pub struct Visit {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Site {
    pub async fn start<R: IntoResponse>(answer: impl Fn(&Visit) -> R + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let (visits, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let seen = visits.clone();
        let handle = move |method, uri, headers, body| {
            let visit = Visit { method, uri, headers, body };
            seen.lock().push(visit.clone());
            std::future::ready(answer(&visit).into_response())
        };
        let router = Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
        Self { url, visits, server: tokio::spawn(axum::serve(listener, router).into_future()) }
    }

    /// Its host and port.
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.visits.lock().clone()
    }

    /// Each as its method, path and query.
    pub fn lines(&self) -> Vec<String> {
        self.visits.lock().iter().map(|visit| format!("{} {}", visit.method, visit.uri)).collect()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Visit {
    pub fn path(&self) -> &str {
        self.uri.path()
    }

    /// The header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}
