//! The sandbox's name server. It looks nothing up, since a query could carry data out.
//!
//! Each name gets a loopback address of its own, by which a later `connect` tells which host is meant.

use std::{
    collections::HashMap,
    fs, io,
    net::{IpAddr, Ipv4Addr, SocketAddrV4},
    os::fd::OwnedFd,
    sync::Arc,
};

use parking_lot::Mutex;
use simple_dns::{CLASS, Packet, PacketFlag, RCODE, ResourceRecord, TYPE, rdata::RData};
use tokio::net::UdpSocket;

use crate::proxy::Target;

/// With an empty `resolv.conf`, every resolver asks here.
const SERVER: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 53);
const HOST_NAME: &str = "/proc/sys/kernel/hostname";
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);
const MOST_NAMES: usize = 60_000;
const SECONDS_TO_LIVE: u32 = 60;
const LONGEST_QUERY: usize = 1500;

#[derive(Default)]
pub(super) struct Names(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_index: Vec<String>,
    indexes: HashMap<String, u32>,
}

impl Names {
    /// `socket` is an unbound one of the sandbox's network. Tiller owns that network, and so may use a low port.
    pub fn serve(self: Arc<Self>, socket: OwnedFd) -> io::Result<impl Future<Output = ()>> {
        rustix::net::bind(&socket, &SERVER)?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        let socket = UdpSocket::from_std(socket.into())?;
        Ok(async move {
            let mut query = [0; LONGEST_QUERY];
            while let Ok((length, client)) = socket.recv_from(&mut query).await {
                if let Some(reply) = self.reply(&query[..length]) {
                    _ = socket.send_to(&reply, client).await;
                }
            }
        })
    }

    pub fn name_of(&self, address: IpAddr) -> Option<String> {
        let IpAddr::V4(address) = address else { return None };
        let index = address.to_bits().checked_sub(FIRST_ADDRESS.to_bits())?;
        self.0.lock().by_index.get(index as usize).cloned()
    }

    fn reply(&self, query: &[u8]) -> Option<Vec<u8>> {
        let query = Packet::parse(query).ok()?;
        let question = query.questions.first()?;
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        reply.questions.push(question.clone());
        match self.address_of(&question.qname.to_string()) {
            None => *reply.rcode_mut() = RCODE::NameError,
            Some(address) if question.qtype == TYPE::A.into() => {
                let record = RData::A(address.into());
                reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, SECONDS_TO_LIVE, record));
            }
            Some(_) => {}
        }
        reply.build_bytes_vec().ok()
    }

    fn address_of(&self, name: &str) -> Option<Ipv4Addr> {
        let name = Target::new(name, 0)?.host;
        let is_own_name = fs::read_to_string(HOST_NAME).is_ok_and(|own| own.trim().eq_ignore_ascii_case(&name));
        match name.rsplit('.').next()? {
            // Tests count on the first of these to fail, and the second is for reverse lookups.
            "invalid" | "arpa" => return None,
            "localhost" => return Some(Ipv4Addr::LOCALHOST),
            _ if is_own_name => return Some(Ipv4Addr::LOCALHOST),
            _ => {}
        }
        let index = self.0.lock().index_of(name)?;
        Some(Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + index))
    }
}

impl Table {
    fn index_of(&mut self, name: String) -> Option<u32> {
        if !self.indexes.contains_key(&name) && self.by_index.len() < MOST_NAMES {
            self.indexes.insert(name.clone(), self.by_index.len() as u32);
            self.by_index.push(name.clone());
        }
        self.indexes.get(&name).copied()
    }
}
