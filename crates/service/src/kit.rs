//! Equips each turn with what the loop itself does not know of.

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{Kit, Outfitter, Outset, State};
use tiller_protocol::Result;

use crate::Service;

impl Outfitter for Service {
    fn kit<'a>(&'a self, _outset: &'a Outset, _state: &'a State) -> BoxFuture<'a, Result<Kit>> {
        async move {
            let kit = Kit::default();
            Ok(kit)
        }
        .boxed()
    }
}
