use serde_json::{Value, json};
use tiller_protocol::{Day, Error, Nothing, Result, Role, RoleOperations, RouteRef, RoutingChoice, SetRole, text};
use tiller_providers::{check_name, parse_choice};

use super::Models;

impl RoleOperations for Models {
    async fn role_list(&self, _: Nothing) -> Result<Vec<Role>> {
        Ok(self.engine.providers.roles(&*self.settings()?))
    }

    async fn role_set(&self, SetRole { role, routes, effort }: SetRole) -> Result<Vec<Role>> {
        check_name(text!("a-role"), &role)?;
        let settings = self.settings()?;
        let routes: Vec<_> = routes.iter().map(|route| route.trim().to_owned()).collect();
        // A route that has broken since it was chosen does not keep the others from being changed.
        let old = settings.roles.get(&role).map_or(&[][..], Vec::as_slice);
        let new: Vec<_> = routes.iter().filter(|route| !old.contains(route)).collect();
        for route in &new {
            let choice = parse_choice(Some(route), None, None)?.unwrap_or_default();
            self.engine.providers.check(&settings, &choice)?;
        }
        self.set_setting(&["roles", &role], if routes.is_empty() { Value::Null } else { json!(routes) }).await?;
        if settings.efforts.get(&role) != effort.as_ref() {
            self.set_setting(&["efforts", &role], json!(effort)).await?;
        }
        for route in new {
            self.set_setting(&["reviewed", route], json!(Day::today())).await?;
        }
        self.role_list(Nothing {}).await
    }

    async fn role_review(&self, RouteRef { route }: RouteRef) -> Result<Vec<Role>> {
        let settings = self.settings()?;
        if !settings.roles.values().flatten().chain(settings.reviewed.keys()).any(|known| *known == route) {
            return Err(Error::not_found(text!("route-unused", route)));
        }
        self.set_setting(&["reviewed", &route], json!(Day::today())).await?;
        self.role_list(Nothing {}).await
    }

    async fn routing_list(&self, _: Nothing) -> Result<Vec<RoutingChoice>> {
        self.engine.store.routing_choices().await
    }
}
