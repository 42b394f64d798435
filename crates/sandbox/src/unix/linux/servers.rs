//! Who listens on this machine's own ports.

use std::{collections::HashSet, fs, os::unix::fs::MetadataExt};

use rustix::process::Pid;

use super::sock_diag::{SockDiag, TcpServer};
use crate::LocalServer;

/// The servers that a connection to a loopback address can reach.
pub(super) fn on_loopback() -> Vec<TcpServer> {
    let servers = SockDiag::of_host().and_then(|host| host.tcp_servers());
    servers.into_iter().flatten().filter(TcpServer::is_on_loopback).collect()
}

pub async fn local_server(port: u16) -> Option<LocalServer> {
    let find = move || {
        let server = on_loopback().into_iter().find(|server| server.address.port() == port)?;
        Some(LocalServer { program: program_of(&server) })
    };
    tokio::task::spawn_blocking(find).await.ok()?
}

/// The ports on which any of these processes listens.
pub async fn ports_of(processes: Vec<Pid>) -> Vec<u16> {
    let held: HashSet<_> = processes.into_iter().flat_map(sockets_of).collect();
    on_loopback().iter().filter(|server| held.contains(&server.inode)).map(|server| server.address.port()).collect()
}

fn program_of(server: &TcpServer) -> Option<String> {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = all.filter_map(|entry| Some((Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?, entry)));
    let processes: Vec<_> = all.collect();
    let name = |entry: &fs::DirEntry| Some(fs::read_to_string(entry.path().join("comm")).ok()?.trim_end().to_owned());
    if let Some((_, holder)) = processes.iter().find(|(id, _)| sockets_of(*id).any(|inode| inode == server.inode)) {
        return name(holder);
    }
    // Another user's descriptors cannot be read, but a service's own user runs just the one program.
    let is_its_users = |entry: &&fs::DirEntry| entry.metadata().is_ok_and(|folder| folder.uid() == server.user);
    let names: HashSet<_> = processes.iter().map(|(_, entry)| entry).filter(is_its_users).filter_map(name).collect();
    if names.len() == 1 { names.into_iter().next() } else { None }
}

fn sockets_of(process: Pid) -> impl Iterator<Item = u32> {
    let descriptors = fs::read_dir(format!("/proc/{}/fd", process.as_raw_nonzero())).into_iter().flatten().flatten();
    descriptors.filter_map(|descriptor| {
        fs::read_link(descriptor.path()).ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    })
}
