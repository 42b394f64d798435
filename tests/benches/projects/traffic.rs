//! Counts the bytes that come from registries: through an HTTP proxy, and from a mirror on loopback.

use std::{
    collections::BTreeSet,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use reqwest::Url;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

/// Its listeners close when it is dropped.
#[derive(Default)]
pub struct Traffic {
    shared: Arc<Shared>,
    listeners: JoinSet<()>,
}

#[derive(Default)]
struct Shared {
    received: AtomicU64,
    is_installing: AtomicBool,
    /// The hosts that an install has reached. No other step gets further, so no tool's telemetry leaves the machine.
    registries: Mutex<BTreeSet<String>>,
}

impl Traffic {
    /// Starts the proxy, and gives its port.
    pub async fn proxy(&mut self) -> Result<u16> {
        let onward = ["https_proxy", "HTTPS_PROXY"].iter().find_map(|name| std::env::var(name).ok());
        let onward = onward.filter(|url| !url.is_empty()).map(|url| address_of(&url).context("Mend HTTPS_PROXY."));
        let onward = onward.transpose()?;
        self.listen(move |shared, client| shared.serve_proxy(client, onward.clone())).await
    }

    /// Gives a port that leads to this one.
    pub async fn in_front_of(&mut self, port: u16) -> Result<u16> {
        self.listen(move |shared, client| async move {
            shared.relay(BufReader::new(client), TcpStream::connect(("127.0.0.1", port)).await?).await
        })
        .await
    }

    pub fn set_installing(&self, is_installing: bool) {
        self.shared.is_installing.store(is_installing, Ordering::SeqCst);
    }

    /// The bytes received since the last call.
    pub fn take(&self) -> u64 {
        self.shared.received.swap(0, Ordering::SeqCst)
    }

    async fn listen<F>(&mut self, serve: impl Fn(Arc<Shared>, TcpStream) -> F + Send + 'static) -> Result<u16>
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let port = listener.local_addr()?.port();
        let shared = self.shared.clone();
        self.listeners.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(serve(shared.clone(), client));
            }
        });
        Ok(port)
    }
}

impl Shared {
    /// `onward` is this machine's own proxy.
    async fn serve_proxy(self: Arc<Self>, client: TcpStream, onward: Option<String>) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let mut head = String::new();
        while client.read_line(&mut head).await? > 2 {}
        let is_tunnel = head.starts_with("CONNECT ");
        let target = head.split(' ').nth(1).and_then(address_of).ok_or(io::ErrorKind::InvalidData)?;
        if !self.admits(&target) {
            return client.write_all(b"HTTP/1.1 403 Not a registry\r\nContent-Length: 0\r\n\r\n").await;
        }
        let mut server = TcpStream::connect(onward.as_ref().unwrap_or(&target)).await?;
        if is_tunnel && onward.is_none() {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
        } else {
            server.write_all(head.as_bytes()).await?;
        }
        self.relay(client, server).await
    }

    fn admits(&self, target: &str) -> bool {
        let mut registries = self.registries.lock();
        if self.is_installing.load(Ordering::SeqCst) {
            registries.insert(target.into());
        }
        registries.contains(target)
    }

    async fn relay(&self, client: BufReader<TcpStream>, mut server: TcpStream) -> io::Result<()> {
        client.get_ref().set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (mut from_client, mut to_client) = tokio::io::split(client);
        let (mut from_server, mut to_server) = server.split();
        let send = async {
            tokio::io::copy(&mut from_client, &mut to_server).await?;
            to_server.shutdown().await
        };
        let receive = async {
            let mut buffer = vec![0; 64 << 10];
            while let length @ 1.. = from_server.read(&mut buffer).await? {
                self.received.fetch_add(length as u64, Ordering::SeqCst);
                to_client.write_all(&buffer[..length]).await?;
            }
            to_client.shutdown().await
        };
        tokio::try_join!(send, receive).map(drop)
    }
}

/// The host and port of a URL, whose scheme may be left out.
fn address_of(url: &str) -> Option<String> {
    let url = Url::parse(&if url.contains("://") { url.into() } else { format!("http://{url}") }).ok()?;
    Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?))
}
