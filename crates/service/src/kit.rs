//! Equips each turn with what the loop itself does not know of.

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{Kit, State, ToolProvider, TurnContext};
use tiller_protocol::{EventBody, NoticeKind, Result};

use crate::{Service, settings};

impl ToolProvider for Service {
    fn kit<'a>(&'a self, turn_context: &'a TurnContext, state: &'a State) -> BoxFuture<'a, Result<Kit>> {
        async move {
            let mut kit = Kit::default();
            let warnings = settings::warnings(&turn_context.settings);
            kit.notices.extend(warnings.into_iter().map(|text| EventBody::notice(NoticeKind::Settings, text)));
            self.equip_checkout(turn_context, &mut kit).await;
            self.equip_with_knowledge(turn_context, &mut kit).await?;
            self.equip_with_children(turn_context, &mut kit).await?;
            self.equip_with_scripts(turn_context, &mut kit).await?;
            self.equip_connectors(&mut kit, turn_context, state).await?;
            self.equip_team(turn_context, &mut kit).await?;
            self.equip_bots(turn_context, &mut kit).await?;
            Ok(kit)
        }
        .boxed()
    }
}
