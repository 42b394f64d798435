//! Equips each turn with what the loop itself does not know of.

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{Kit, Outfitter, Outset, State};
use tiller_protocol::{EventBody, NoticeKind, Result};

use crate::{Service, settings};

impl Outfitter for Service {
    fn kit<'a>(&'a self, outset: &'a Outset, state: &'a State) -> BoxFuture<'a, Result<Kit>> {
        async move {
            let mut kit = Kit::default();
            let warnings = settings::warnings(&outset.settings);
            kit.notices.extend(warnings.into_iter().map(|text| EventBody::notice(NoticeKind::Settings, text)));
            self.equip_checkout(outset, &mut kit).await;
            self.equip_with_knowledge(outset, &mut kit).await?;
            self.equip_with_children(outset, &mut kit).await?;
            self.equip_with_scripts(outset, &mut kit).await?;
            self.equip_connectors(&mut kit, outset, state).await?;
            self.equip_team(outset, &mut kit).await?;
            self.equip_bots(outset, &mut kit).await?;
            Ok(kit)
        }
        .boxed()
    }
}
