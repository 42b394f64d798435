//! A client's connections to the servers of this machine's sessions.

use std::{collections::HashMap, sync::Arc};

use tiller_protocol::{Error, Result, text};
use tiller_remote::wire::Bytes;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::Mutex,
};
use tokio_util::sync::CancellationToken;

const MOST_STREAMS: usize = 512;
/// Each read costs a round trip, so it takes much.
const CHUNK_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Streams(parking_lot::Mutex<HashMap<u64, Arc<Stream>>>);

struct Stream {
    from_server: Mutex<OwnedReadHalf>,
    to_server: Mutex<OwnedWriteHalf>,
    closed: CancellationToken,
}

impl Streams {
    /// Its number is random, so that none which a client has from an earlier engine means this stream.
    pub fn add(&self, server: TcpStream) -> Result<u64> {
        let mut streams = self.0.lock();
        if streams.len() >= MOST_STREAMS {
            return Err(Error::conflict(text!("too-many-streams", most = MOST_STREAMS)));
        }
        let number = getrandom::u64().map_err(Error::internal)?;
        let (from_server, to_server) = server.into_split();
        let stream =
            Stream { from_server: from_server.into(), to_server: to_server.into(), closed: CancellationToken::new() };
        streams.insert(number, Arc::new(stream));
        Ok(number)
    }

    pub async fn read(&self, number: u64) -> Result<Bytes> {
        let stream = self.get(number)?;
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let read = stream.closed.run_until_cancelled(stream.from_server.lock().await.read_buf(&mut chunk)).await;
        read.transpose().map_err(Error::internal)?;
        Ok(Bytes(chunk))
    }

    pub async fn write(&self, number: u64, Bytes(bytes): Bytes) -> Result<()> {
        let stream = self.get(number)?;
        let mut server = stream.to_server.lock().await;
        let written = if bytes.is_empty() { server.shutdown().await } else { server.write_all(&bytes).await };
        written.map_err(Error::internal)
    }

    pub fn close(&self, number: u64) {
        if let Some(stream) = self.0.lock().remove(&number) {
            stream.closed.cancel();
        }
    }

    fn get(&self, number: u64) -> Result<Arc<Stream>> {
        self.0.lock().get(&number).cloned().ok_or_else(|| Error::not_found(text!("stream-closed")))
    }
}
