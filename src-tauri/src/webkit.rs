//! Workarounds for WebKitGTK on Linux: one before it starts, and one as the program ends.

use std::path::Path;

use tiller_sandbox::Environment;

const OPTION: &str = "WEBKIT_DISABLE_DMABUF_RENDERER";

/// The DMABUF renderer draws a blank window with NVIDIA's driver and under Wayland. With no graphics card
/// it emulates one, at twice the CPU time and 80 MB more. The person's own choice always stands.
fn should_disable_dmabuf(environment: &Environment, unfit_card: bool) -> bool {
    let wayland = environment.get("WAYLAND_DISPLAY").is_some_and(|display| !display.is_empty())
        || environment.get("XDG_SESSION_TYPE") == Some("wayland");
    environment.get(OPTION).is_none() && (unfit_card || wayland)
}

/// Turns the renderer off where it fails. Call it in `main` before that starts a thread: it does
/// nothing later, when changing the environment is no longer safe.
#[allow(unsafe_code)]
pub fn avoid_blank_window() {
    // WebKit starts its allocator's thread as it is loaded.
    let alone = std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() <= 2);
    let unfit_card = Path::new("/sys/module/nvidia").exists() || !Path::new("/dev/dri").exists();
    if alone && should_disable_dmabuf(&Environment::inherited(), unfit_card) {
        // SAFETY: the one other thread only frees memory, and does not read the environment.
        unsafe { std::env::set_var(OPTION, "1") };
    }
}

/// Skips the libraries' exit handlers. They free Xlib's lock under the toolkit's thread that reads keys,
/// which would crash as Ctrl+Q is released.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dmabuf_renderer_is_off_for_nvidia_and_wayland_unless_the_person_chose() {
        let x11 = Environment::default().with("DISPLAY", ":0");
        let wayland = x11.clone().with("WAYLAND_DISPLAY", "wayland-0");
        assert!(!should_disable_dmabuf(&x11, false));
        assert!(should_disable_dmabuf(&x11, true) && should_disable_dmabuf(&wayland, false));
        assert!(!should_disable_dmabuf(&wayland.with(OPTION, "0"), true));
    }
}
