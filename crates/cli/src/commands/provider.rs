use clap::Subcommand;
use tiller_protocol::{
    Account, AccountOperations, AccountRef, Effort, ModelInfo, Nothing, Provider, ProviderOperations, ProviderRef,
    Result, Role, RoleOperations, RouteInfo, RouteRef, SetRole, TestAccount, text,
};

use crate::{
    Exit,
    context::{Flags, effort},
    output::{name, note, table},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the whole catalog, and your own providers
    List,
    /// List a provider's models, with their sizes and prices
    Models { provider: String },
    /// Ask an account for a one-word reply; --model NAME says from which of its models
    Test {
        #[arg(value_name = "PROVIDER[:ACCOUNT]")]
        account: String,
    },
    /// Sign in through the browser
    Login {
        #[arg(value_name = "PROVIDER[:ACCOUNT]")]
        account: String,
    },
    /// List the roles and their routes
    Roles,
    /// Give a role its routes, in the order in which they are tried; none unsets it
    Bind {
        role: String,
        #[arg(value_name = "PROVIDER/MODEL")]
        routes: Vec<String>,
        /// How hard its models reason: low, medium, high or max
        #[arg(long, value_parser = effort)]
        effort: Option<Effort>,
    },
    /// Confirm that a route is still the one you want
    Review { route: String },
    /// Fetch today's context sizes and prices
    Refresh,
}

impl Command {
    pub async fn execute(self, mut flags: Flags) -> Result<Exit> {
        let model = flags.model.take();
        let service = flags.service()?;
        match self {
            Self::List => flags.show(service.provider_list(Nothing {}).await?, |listed| providers(listed)),
            Self::Models { provider } => {
                flags.show(service.provider_models(ProviderRef { provider }).await?, |listed| models(listed))
            }
            Self::Test { account } => {
                let test = TestAccount { account: AccountRef::parse(&account), model };
                flags.show(service.account_test(test).await?, |test| match &test.model {
                    Some(model) => {
                        format!("{account}/{model} answered in {} ms.", test.duration_ms)
                    }
                    None => format!("{account} listed its models in {} ms.", test.duration_ms),
                })
            }
            Self::Login { account } => {
                let prompt = service.account_sign_in(AccountRef::parse(&account)).await?;
                note(match prompt.user_code {
                    Some(code) => text!("open-sign-in-page-with-code", code, url = prompt.url),
                    None => text!("open-sign-in-page", url = prompt.url),
                });
                service.account_finish_sign_in(AccountRef::parse(&account)).await?;
                flags.show(account, |account| format!("Signed in to {account}."))
            }
            Self::Roles => flags.show(service.role_list(Nothing {}).await?, |listed| roles(listed)),
            Self::Bind { role, routes, effort } => {
                flags.show(service.role_set(SetRole { role, routes, effort }).await?, |listed| roles(listed))
            }
            Self::Review { route } => {
                flags.show(service.role_review(RouteRef { route }).await?, |listed| roles(listed))
            }
            Self::Refresh => flags.show(service.catalog_refresh(Nothing {}).await?, |info| {
                format!("Fetched the sizes and prices of {} models.", info.models)
            }),
        }
    }
}

fn providers(providers: &[Provider]) -> String {
    let rows = providers.iter().flat_map(|provider| {
        let main = [
            provider.id.clone(),
            provider.name.clone(),
            name(&provider.protocol),
            name(&provider.key),
            provider.base_url.clone(),
        ];
        let other = |Account { name: account, key, .. }: &Account| {
            [
                format!("{}:{account}", provider.id),
                provider.name.clone(),
                name(&provider.protocol),
                name(key),
                String::new(),
            ]
        };
        [main].into_iter().chain(provider.accounts.iter().map(other))
    });
    table(["id", "name", "protocol", "key", "base url"], rows, "")
}

fn models(models: &[ModelInfo]) -> String {
    let row = |ModelInfo { id, facts }: &ModelInfo| {
        let traits = [
            (facts.tools, "tools"),
            (facts.images, "images"),
            (facts.reasoning, "reasoning"),
            (facts.deprecated, "deprecated"),
        ];
        let traits: Vec<_> = traits.iter().filter(|(has, _)| *has == Some(true)).map(|(_, name)| *name).collect();
        let price = facts.price.map(|price| format!("${} in, ${} out", price.input, price.output));
        let [context, price] =
            [facts.context_tokens.map(|cell| cell.to_string()), price].map(|cell| cell.unwrap_or("unknown".into()));
        [id.clone(), context, price, traits.join(", ")]
    };
    table(["model", "context", "a million tokens", "notes"], models.iter().map(row), "It lists no models.")
}

fn roles(roles: &[Role]) -> String {
    let rows = roles.iter().flat_map(|role| {
        role.routes.iter().map(|RouteInfo { route, reviewed, warning }| {
            let reviewed = reviewed.map_or("never".into(), |day| day.to_string());
            [role.name.clone(), route.clone(), name(&role.effort), reviewed, warning.clone().unwrap_or_default().into()]
        })
    });
    table(
        ["role", "route", "effort", "reviewed", "warning"],
        rows,
        "No role is set. See `tiller provider bind --help`.",
    )
}
