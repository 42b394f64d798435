//! Shows Tiller a command's system calls before they happen, by seccomp's user notification.
//!
//! Each keeper installs a filter that its commands inherit, and hands Tiller the filter's listener. A thread of
//! Tiller's then answers the calls until the keeper is gone. If Tiller dies, they fail, so nothing changes unseen.
//!
//! For a change to a file this is no security boundary, since a caller can change a path after it was read: the mounts
//! confine. For `connect` it is one, because Tiller makes that call itself.

mod beyond;
mod connect;
mod decode;
mod filter;
mod listener;
mod refused;
mod resolve;
mod worktrees;

use std::{io, os::fd::OwnedFd, path::Path, sync::Arc, thread, time::Duration};

use rustix::io::Errno;
use tokio::{runtime::Handle, sync::oneshot};

pub use self::filter::{install, seal, send_probe};
use self::{
    listener::{Listener, Notification, Reply},
    resolve::Resolver,
};
use crate::{
    Beyond, CallVerdict, Caller, FileCall, FileOperation, Monitor, Refusal,
    git::config,
    system::{confined::Interception, relay::Current},
};

/// How often a held call is checked for a caller that was killed.
const HELD_CHECK: Duration = Duration::from_millis(100);

/// Answers a keeper's calls on a new thread. Tells whether Tiller may read its commands' memory, without which it
/// cannot see their paths, and lets every call through.
pub(in crate::system) async fn serve(
    listener: OwnedFd,
    sandbox: Arc<Interception>,
    command: Current,
) -> io::Result<bool> {
    let (probed, can_read) = oneshot::channel();
    let runtime = Handle::current();
    let listener = Listener::new(listener);
    thread::Builder::new().name("interceptor".into()).spawn(move || {
        let _entered = runtime.enter();
        let Some(probe) = listener.receive() else { return };
        let resolver = decode::can_read(&probe).then(|| Resolver::new(probe.thread)).and_then(Result::ok);
        let makes_connections = resolver.is_some()
            && connect::descriptor_of(probe.thread, libc::STDIN_FILENO).is_ok()
            && sandbox.network.rely_on_interceptor().is_ok();
        listener.reply(&probe, Ok(if makes_connections { Reply::Done } else { Reply::Continue }));
        _ = probed.send(resolver.is_some());

        let Some(resolver) = resolver else {
            while let Some(call) = listener.receive() {
                listener.reply(&call, Ok(Reply::Continue));
            }
            return;
        };
        Arc::new(Interceptor { listener, resolver, sandbox, command, makes_connections, runtime: runtime.clone() })
            .run();
    })?;
    can_read.await.map_err(|_| io::Error::other("a command's keeper ended as it started"))
}

struct Interceptor {
    listener: Listener,
    resolver: Resolver,
    sandbox: Arc<Interception>,
    command: Current,
    /// Tiller makes the commands' connections. If not, the keeper has seen to it that its commands can reach no socket
    /// of the host's.
    makes_connections: bool,
    runtime: Handle,
}

impl Interceptor {
    fn run(self: Arc<Self>) {
        while let Some(call) = self.listener.receive() {
            let monitor = self.command.lock().clone();
            if call.number == libc::SYS_connect && self.makes_connections {
                self.start_connecting(call, monitor);
                continue;
            }
            let caller = Caller::new(call.thread);
            self.listener.reply(&call, self.judge(&call, &caller, &monitor));
            caller.release();
        }
    }

    /// On a thread of its own, since it may wait for a server, or a person, while the command goes on.
    fn start_connecting(self: &Arc<Self>, call: Notification, monitor: Arc<Monitor>) {
        let this = self.clone();
        let connect = move || this.listener.reply(&call, this.connect(&call, &monitor).map(|()| Reply::Done));
        if thread::Builder::new().name("connector".into()).spawn(connect).is_err() {
            self.listener.reply(&call, Err(Errno::AGAIN));
        }
    }

    /// The error is the one that the call fails with. A call whose path cannot be read fails, too.
    fn judge(&self, call: &Notification, caller: &Caller, monitor: &Monitor) -> Result<Reply, Errno> {
        let Some(operation) = decode::operation(call, &self.resolver)? else { return Ok(Reply::Continue) };
        if let FileOperation::Rename { from, to } = &operation
            && config::is_protected(&self.sandbox.layout(), to)
            && *from == config::lock_of(to)
        {
            return self.store_config(call, caller, monitor, to);
        }
        let beyond = self.beyond(&operation)?;
        if matches!(beyond, Some(Beyond::Paths(_))) {
            return self.pass_gate(call, &FileCall { operation, caller: caller.clone(), beyond }, monitor);
        }
        let workspace = self.sandbox.policy.workspace();
        if let Some(worktree) = worktrees::being_removed(&operation, caller, &self.sandbox.layout(), workspace) {
            monitor.note(Refusal::Worktree(worktree.into()));
            return Err(Errno::PERM);
        }
        self.note_refusal(call, &operation, monitor)?;
        if operation.paths().iter().all(|path| self.sandbox.covers(path)) {
            self.observe(call, &FileCall { operation, caller: caller.clone(), beyond }, monitor)?;
        }
        Ok(Reply::Continue)
    }

    /// Git is renaming a new config onto the read-only one. The call never goes on, so what is stored is what was checked.
    fn store_config(
        &self,
        call: &Notification,
        caller: &Caller,
        monitor: &Monitor,
        path: &Path,
    ) -> Result<Reply, Errno> {
        let write = FileCall { operation: FileOperation::Write(path.into()), caller: caller.clone(), beyond: None };
        self.observe(call, &write, monitor)?;
        config::commit_lock(&self.sandbox.policy, path).map(|()| Reply::Done).map_err(|failure| {
            monitor.note(Refusal::Git(failure.describe(path)));
            Errno::PERM
        })
    }

    /// Returns once the observer lets a change go ahead.
    fn observe(&self, call: &Notification, change: &FileCall, monitor: &Monitor) -> Result<(), Errno> {
        let Some(observer) = &monitor.observer else { return Ok(()) };
        loop {
            match observer(change) {
                CallVerdict::Continue => return Ok(()),
                CallVerdict::Refuse(why) => {
                    monitor.note(Refusal::Change(why));
                    return Err(Errno::PERM);
                }
                CallVerdict::Hold(until) => {
                    let _stopped = monitor.clock.stop();
                    self.wait(call, until)?;
                }
            }
        }
    }

    /// Runs a future to its end, unless the caller is killed first.
    fn wait<T>(&self, call: &Notification, future: impl Future<Output = T>) -> Result<T, Errno> {
        let mut future = std::pin::pin!(future);
        while self.listener.is_waiting(call) {
            if let Ok(output) = self.runtime.block_on(async { tokio::time::timeout(HELD_CHECK, &mut future).await }) {
                return Ok(output);
            }
        }
        Err(Errno::INTR)
    }
}
