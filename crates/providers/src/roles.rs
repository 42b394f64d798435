//! The roles as a person sees them, with what is doubtful about each route.

use tiller_protocol::{Day, ModelChoice, ROLES, Role, RouteInfo, Settings, Text, text};

use crate::{
    Providers,
    route::{bound_routes, parse_route},
};

impl Providers {
    /// The built-in roles, then the person's own.
    pub fn roles(&self, settings: &Settings) -> Vec<Role> {
        let own = settings.roles.keys().map(String::as_str).filter(|name| !ROLES.contains(name));
        let route = |route: &String| RouteInfo {
            route: route.clone(),
            reviewed: settings.reviewed.get(route).copied(),
            warning: match parse_route(route).and_then(|choice| self.check(settings, &choice)) {
                Ok(()) => self.staleness(settings, route),
                Err(error) => Some(error.message),
            },
        };
        let role = |name: &str| Role {
            name: name.into(),
            built_in: ROLES.contains(&name),
            effort: settings.efforts.get(name).copied(),
            routes: settings.roles.get(name).into_iter().flatten().map(route).collect(),
        };
        ROLES.into_iter().chain(own).map(role).collect()
    }

    /// A sentence for each of a choice's routes that is deprecated or overdue for review.
    pub fn warnings(&self, settings: &Settings, choice: &ModelChoice) -> Vec<Text> {
        let routes = match choice {
            ModelChoice::Role { role } => bound_routes(settings, role).to_vec(),
            ModelChoice::Named { provider, model } => vec![format!("{provider}/{model}")],
            ModelChoice::Endpoint { .. } => Vec::new(),
        };
        routes.iter().filter_map(|route| self.staleness(settings, route)).collect()
    }

    fn staleness(&self, settings: &Settings, route: &str) -> Option<Text> {
        if self.facts(settings, &parse_route(route).ok()?).deprecated == Some(true) {
            return Some(text!("route-deprecated", route));
        }
        let reviewed = settings.reviewed.get(route)?;
        let age = (Day::today().0 - reviewed.0).get_days();
        (i64::from(age) > settings.routing.review_days.into()).then(|| text!("route-review-overdue", route, reviewed))
    }
}
