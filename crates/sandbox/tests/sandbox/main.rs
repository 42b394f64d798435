#![cfg(unix)]
#![allow(clippy::unwrap_used)]
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

#[cfg(target_os = "linux")]
mod commands;
#[cfg(target_os = "linux")]
mod confinement;
mod environment;
#[cfg(target_os = "linux")]
mod network;
mod policy;
#[cfg(target_os = "linux")]
mod sets;
#[cfg(target_os = "linux")]
mod subfolders;
mod support;
