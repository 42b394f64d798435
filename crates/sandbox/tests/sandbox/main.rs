#![allow(clippy::unwrap_used)]
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

#[cfg(target_os = "linux")]
mod commands;
#[cfg(target_os = "linux")]
mod confinement;
#[cfg(target_os = "linux")]
mod connections;
mod environment;
#[cfg(target_os = "linux")]
mod git_config;
#[cfg(target_os = "linux")]
mod layer;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod network;
mod policy;
#[cfg(target_os = "linux")]
mod refusals;
mod screen;
#[cfg(target_os = "linux")]
mod sets;
#[cfg(target_os = "linux")]
mod sockets;
#[cfg(target_os = "linux")]
mod subfolders;
mod support;
#[cfg(target_os = "linux")]
mod toolchains;
