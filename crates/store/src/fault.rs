//! Crashes on demand, so that tests can try one at every boundary between the log and an effect.

use std::sync::{
    LazyLock,
    atomic::{AtomicU32, Ordering},
};

/// In a debug build with `TILLER_CRASH_AT=N`, the Nth call ends the process on the spot.
pub fn fault_point() {
    static CRASH_AT: LazyLock<Option<u32>> = LazyLock::new(|| std::env::var("TILLER_CRASH_AT").ok()?.parse().ok());
    static PASSED: AtomicU32 = AtomicU32::new(0);

    if cfg!(debug_assertions) && *CRASH_AT == Some(PASSED.fetch_add(1, Ordering::Relaxed) + 1) {
        std::process::abort();
    }
}
