//! Values whose `drop` blocks, kept off the async threads on every path, early returns too.

use tokio::runtime::Handle;

pub(crate) struct DropOffThread<T: Send + 'static>(Option<T>);

impl<T: Send + 'static> DropOffThread<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }

    /// Drops the value, and waits until that is done.
    pub async fn end(mut self) {
        let value = self.0.take();
        tokio::task::spawn_blocking(move || drop(value)).await.ok();
    }

    /// Drops the value once `event` has happened, and does not wait for that.
    pub fn end_after(self, event: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(async move {
            event.await;
            drop(self);
        });
    }
}

impl<T: Send + 'static> std::ops::Deref for DropOffThread<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("the value is taken only as its owner goes")
    }
}

impl<T: Send + 'static> Drop for DropOffThread<T> {
    fn drop(&mut self) {
        if let (Some(value), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn_blocking(move || drop(value));
        }
    }
}
