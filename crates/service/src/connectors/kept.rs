//! Programs that are slow to start, kept between turns until they have been idle for a while.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

const IDLE: Duration = Duration::from_secs(15 * 60);

pub(super) type Held<T> = Arc<tokio::sync::Mutex<T>>;
type Table<K, T> = Mutex<HashMap<K, (Held<T>, Instant)>>;

pub(super) struct Kept<K, T>(Arc<Table<K, T>>);

impl<K, T> Default for Kept<K, T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Clone + Eq + Hash + Send + 'static, T: Default + Send + 'static> Kept<K, T> {
    pub fn get(&self, key: K) -> Held<T> {
        let mut table = self.0.lock();
        let (held, used) = table.entry(key.clone()).or_insert_with(|| {
            tokio::spawn(forget_when_idle(Arc::downgrade(&self.0), key));
            (Held::default(), Instant::now())
        });
        *used = Instant::now();
        held.clone()
    }

    /// Takes out all that nobody is using.
    pub fn drain(&self) -> Vec<T> {
        self.0.lock().drain().filter_map(|(_, (held, _))| Some(std::mem::take(&mut *held.try_lock().ok()?))).collect()
    }
}

async fn forget_when_idle<K: Eq + Hash, T>(table: Weak<Table<K, T>>, key: K) -> Option<()> {
    loop {
        let due = table.upgrade()?.lock().get(&key)?.1 + IDLE;
        if due <= Instant::now() {
            return table.upgrade()?.lock().remove(&key).map(drop);
        }
        tokio::time::sleep_until(due).await;
    }
}
