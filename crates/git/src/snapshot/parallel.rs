//! Work on a tree, shared among as many threads as there are cores.

use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::thread;

use parking_lot::Mutex;

const MOST_THREADS: usize = 8;

pub(super) struct Crew {
    idle_cores: AtomicIsize,
}

impl Crew {
    pub fn new() -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        Self { idle_cores: AtomicIsize::new(cores as isize - 1) }
    }

    /// Runs `work` on each item. `work` may call this in turn: a core that falls idle helps
    /// whoever next has items left.
    pub fn each<T: Send>(&self, items: Vec<T>, work: impl Fn(T) + Sync) {
        let queue = Mutex::new(items.into_iter());
        let next = || queue.lock().next();
        let mut helped = false;
        thread::scope(|scope| {
            while let Some(item) = next() {
                if queue.lock().len() > 0 && self.take_core() {
                    let help = || {
                        std::iter::from_fn(next).for_each(&work);
                        self.idle_cores.fetch_add(1, Relaxed);
                    };
                    helped |= thread::Builder::new().spawn_scoped(scope, help).is_ok();
                }
                work(item);
            }
            self.idle_cores.fetch_add(helped.into(), Relaxed);
        });
        self.idle_cores.fetch_sub(helped.into(), Relaxed);
    }

    fn take_core(&self) -> bool {
        self.idle_cores.fetch_update(Relaxed, Relaxed, |idle| (idle > 0).then(|| idle - 1)).is_ok()
    }
}
