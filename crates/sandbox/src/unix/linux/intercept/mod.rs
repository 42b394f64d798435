//! Shows Tiller a command's system calls before they happen, by seccomp's user notification.
//!
//! Each keeper installs a filter that its commands inherit, and hands Tiller the filter's listener. A thread of
//! Tiller's then answers the calls until the keeper is gone. If Tiller dies, they fail, so nothing changes unseen.
//!
//! This is no security boundary, since a caller can change a path after it was read. The mounts confine.

mod decode;
mod filter;
mod listener;
mod resolve;

use std::{io, os::fd::OwnedFd, sync::Arc, thread, time::Duration};

use rustix::io::Errno;
use tokio::{runtime::Handle, sync::oneshot};

pub use self::filter::{install, send_probe};
use self::{
    listener::{Listener, Notification},
    resolve::Resolver,
};
use crate::{CallVerdict, Caller, FileCall, system::confined::Observation};

/// How often a held call is checked for a caller that was killed.
const HELD_CHECK: Duration = Duration::from_millis(100);

/// Answers a keeper's calls on a new thread. Tells whether Tiller may read its commands' memory, without which it
/// cannot see their paths, and lets every call through.
pub async fn serve(listener: OwnedFd, observation: Arc<Observation>) -> io::Result<bool> {
    let (probed, can_read) = oneshot::channel();
    let runtime = Handle::current();
    let listener = Listener::new(listener);
    thread::Builder::new().name("interceptor".into()).spawn(move || {
        let Some(probe) = listener.receive() else { return };
        let resolver = decode::can_read(&probe).then(|| Resolver::new(probe.thread)).and_then(Result::ok);
        listener.reply(&probe, Ok(()));
        _ = probed.send(resolver.is_some());

        let interceptor = resolver.map(|resolver| Interceptor { listener: &listener, resolver, observation, runtime });
        while let Some(notification) = listener.receive() {
            let caller = Caller::new(notification.thread);
            let outcome = interceptor.as_ref().map_or(Ok(()), |interceptor| interceptor.judge(&notification, &caller));
            listener.reply(&notification, outcome);
            caller.release();
        }
    })?;
    can_read.await.map_err(|_| io::Error::other("a command's keeper ended as it started"))
}

struct Interceptor<'a> {
    listener: &'a Listener,
    resolver: Resolver,
    observation: Arc<Observation>,
    runtime: Handle,
}

impl Interceptor<'_> {
    /// The error is the one that the call fails with. A call whose path cannot be read fails, too.
    fn judge(&self, notification: &Notification, caller: &Caller) -> Result<(), Errno> {
        let Some(operation) = decode::operation(notification, &self.resolver)? else { return Ok(()) };
        if !operation.paths().iter().all(|path| self.observation.covers(path)) {
            return Ok(());
        }
        let call = FileCall { operation, caller: caller.clone() };
        loop {
            match (self.observation.observer)(&call) {
                CallVerdict::Continue => return Ok(()),
                CallVerdict::Refuse => return Err(Errno::PERM),
                CallVerdict::Hold(until) => self.hold(notification, until)?,
            }
        }
    }

    fn hold(&self, notification: &Notification, until: impl Future<Output = ()>) -> Result<(), Errno> {
        let mut until = std::pin::pin!(until);
        while self.listener.is_waiting(notification) {
            if self.runtime.block_on(async { tokio::time::timeout(HELD_CHECK, &mut until).await }).is_ok() {
                return Ok(());
            }
        }
        Err(Errno::INTR)
    }
}
