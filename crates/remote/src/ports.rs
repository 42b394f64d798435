//! Opens a remote session's server on this machine's loopback. Its bytes travel as calls, so they need no port over
//! there, wait for a slow reader, and outlast a cut.

use std::{
    collections::HashMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use serde_json::{Value, json};
use tiller_protocol::{Error, PortRef, Result, SessionId, text};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::Mutex,
};

use crate::{
    Link,
    link::Shared,
    wire::{Bytes, Request},
};

const CHUNK_BYTES: usize = 256 << 10;
/// A port is given back when two looks in a row find no server, so one that restarts keeps it.
const LOOK_INTERVAL: Duration = Duration::from_secs(5);

/// The local address of each server that is open.
#[derive(Default)]
pub(crate) struct Forwards(Mutex<HashMap<(SessionId, u16), SocketAddr>>);

impl Link {
    /// `port/open`. The server has the same port here, if that is free.
    pub(crate) async fn open_port(&self, input: Value) -> Result<Value> {
        let server: PortRef = serde_json::from_value(input)
            .map_err(|cause| Error::bad_input(text!("bad-operation-input", name = "port/open", cause)))?;
        let port = server.port;
        if !listening(&self.shared, &server.session).await?.contains(&port) {
            return Err(Error::conflict(text!("port-not-opened", port, cause = text!("port-has-no-server", port))));
        }
        Ok(self.forward(server, port).await?.into())
    }

    /// Gives the server's URL here. It is on `wanted` if that is free, and on any port if that is 0.
    pub(crate) async fn forward(&self, server: PortRef, wanted: u16) -> Result<String> {
        let mut forwards = self.shared.forwards.0.lock().await;
        let key = (server.session.clone(), server.port);
        if let Some(address) = forwards.get(&key) {
            return Ok(format!("http://{address}/"));
        }
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, wanted)).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Error::internal)?,
        };
        let address = listener.local_addr().map_err(Error::internal)?;
        forwards.insert(key, address);
        tokio::spawn(serve(self.shared.clone(), server, listener));
        Ok(format!("http://{address}/"))
    }
}

pub(crate) async fn listening(link: &Shared, session: &SessionId) -> Result<Vec<u16>> {
    link.operation("port/list".into(), json!({"session": session})).await
}

async fn serve(link: Arc<Shared>, server: PortRef, listener: TcpListener) {
    let accepting = async {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(link.clone(), server.clone(), client));
        }
    };
    tokio::select! {
        () = accepting => {}
        () = until_stopped(&link, &server) => {}
        () = link.closed.cancelled() => {}
    }
    link.forwards.0.lock().await.remove(&(server.session, server.port));
}

async fn until_stopped(link: &Shared, server: &PortRef) {
    let mut misses = 0;
    while misses < 2 {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let is_gone = listening(link, &server.session).await.is_ok_and(|ports| !ports.contains(&server.port));
        misses = if is_gone { misses + 1 } else { 0 };
    }
}

async fn relay(link: Arc<Shared>, server: PortRef, mut client: TcpStream) -> Result<()> {
    client.set_nodelay(true).ok();
    let stream = link.request(Request::Dial(server)).await?;
    let (from_client, to_client) = client.split();
    tokio::try_join!(send_up(&link, stream, from_client), send_down(&link, stream, to_client)).ok();
    link.request(Request::Close(stream)).await
}

async fn send_up(link: &Shared, stream: u64, mut client: ReadHalf<'_>) -> io::Result<()> {
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        let length = client.read(&mut chunk).await?;
        link.request::<()>(Request::Write(stream, Bytes(chunk[..length].into()))).await.map_err(io::Error::other)?;
        if length == 0 {
            return Ok(());
        }
    }
}

async fn send_down(link: &Shared, stream: u64, mut client: WriteHalf<'_>) -> io::Result<()> {
    loop {
        let Bytes(chunk) = link.request(Request::Read(stream)).await.map_err(io::Error::other)?;
        if chunk.is_empty() {
            return client.shutdown().await;
        }
        client.write_all(&chunk).await?;
    }
}
