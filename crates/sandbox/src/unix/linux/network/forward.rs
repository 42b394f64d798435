//! Opens a server inside the sandbox on this machine's loopback, for as long as it listens.

use std::{
    collections::BTreeMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::{Network, relay_each};

/// How often a server is looked for that stops or restarts while its command goes on.
const POLL: Duration = Duration::from_millis(250);

/// The forwarded ports, by their number inside.
#[derive(Default)]
pub(super) struct Forwards(BTreeMap<u16, Forward>);

struct Forward {
    address: SocketAddr,
    /// The task that relays. `None` while nothing listens inside. The address is then free, and is taken again when the
    /// server is back.
    relay: Option<AbortOnDropHandle<()>>,
}

impl Network {
    /// Under the same number, if that is free.
    pub async fn forward(self: &Arc<Self>, port: u16) -> io::Result<SocketAddr> {
        let mut forwards = self.forwards.lock().await;
        if let Some(forward) = forwards.0.get(&port).filter(|forward| forward.relay.is_some()) {
            return Ok(forward.address);
        }
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?,
        };
        if forwards.0.is_empty() {
            self.spawn(keep_updated(Arc::downgrade(self)));
        }
        let address = listener.local_addr()?;
        forwards.0.insert(port, Forward { address, relay: Some(self.relay(listener, port)) });
        Ok(address)
    }

    /// When it returns, the port of each server that has stopped is free.
    pub async fn update_forwards(&self) {
        let mut forwards = self.forwards.lock().await;
        if forwards.0.is_empty() {
            return;
        }
        let listening = self.ports().await;
        for (port, forward) in &mut forwards.0 {
            if !listening.contains(port) {
                forward.close().await;
            } else if forward.relay.is_none() {
                let listener = TcpListener::bind(forward.address).await;
                forward.relay = listener.ok().map(|listener| self.relay(listener, *port));
            }
        }
    }

    fn relay(&self, listener: TcpListener, port: u16) -> AbortOnDropHandle<()> {
        let socket_factory = self.socket_factory.clone();
        AbortOnDropHandle::new(tokio::spawn(relay_each(listener, move || socket_factory.clone().dial(port))))
    }
}

async fn keep_updated(network: Weak<Network>) {
    loop {
        tokio::time::sleep(POLL).await;
        let Some(network) = network.upgrade() else { return };
        network.update_forwards().await;
    }
}

impl Forwards {
    /// The machine's ports that Tiller holds for this sandbox.
    pub fn host_ports(&self) -> Vec<u16> {
        self.0.values().filter(|forward| forward.relay.is_some()).map(|forward| forward.address.port()).collect()
    }

    pub async fn close_all(&mut self) {
        for mut forward in std::mem::take(&mut self.0).into_values() {
            forward.close().await;
        }
    }
}

impl Forward {
    async fn close(&mut self) {
        if let Some(relay) = self.relay.take() {
            relay.abort();
            _ = relay.await;
        }
    }
}
