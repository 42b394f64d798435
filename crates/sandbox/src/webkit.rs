//! WebKitGTK's DMABUF renderer draws a blank window with NVIDIA's driver and under Wayland.

use std::path::Path;

use crate::Environment;

const OPTION: &str = "WEBKIT_DISABLE_DMABUF_RENDERER";

/// Whether to turn the renderer off on Linux. The person's own choice always stands.
pub fn should_disable_dmabuf(environment: &Environment, nvidia: bool) -> bool {
    let wayland = environment.get("WAYLAND_DISPLAY").is_some_and(|display| !display.is_empty())
        || environment.get("XDG_SESSION_TYPE") == Some("wayland");
    environment.get(OPTION).is_none() && (nvidia || wayland)
}

/// Turns the renderer off where it fails. Call it in `main` before any thread starts: it does
/// nothing later, when changing the environment is no longer safe.
#[allow(unsafe_code)]
pub fn avoid_blank_window() {
    let alone = std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1);
    let nvidia = Path::new("/sys/module/nvidia").exists();
    if alone && should_disable_dmabuf(&Environment::inherited(), nvidia) {
        // SAFETY: there is no other thread that could read the environment meanwhile.
        unsafe { std::env::set_var(OPTION, "1") };
    }
}
