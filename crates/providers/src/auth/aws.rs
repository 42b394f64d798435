//! AWS credentials, from the environment or a profile, and Signature Version 4.

use std::{collections::HashMap, time::SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use configparser::ini::Ini;
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use tiller_io::read_text;
use tiller_protocol::{AccountSettings, text};
use url::Url;

use super::{Credential, TimedCredential, run};
use crate::{
    environment::Environment,
    failure::{Failure, FailureKind},
};

pub(crate) const AWS_KEY_VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
/// Where a container or a CI job is handed a role. The AWS command trades it for keys.
const ROLE_VARIABLES: [&str; 3] =
    ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_WEB_IDENTITY_TOKEN_FILE"];
const EXPORT: [&str; 5] = ["aws", "configure", "export-credentials", "--format", "process"];
const DEFAULT_REGION: &str = "us-east-1";

/// AWS keys, in the form in which a `credential_process` prints them.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Keys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<Timestamp>,
}

struct Profile {
    name: String,
    values: HashMap<String, String>,
}

pub(super) fn is_set_up(account: &AccountSettings, environment: &Environment) -> bool {
    account.profile.is_some()
        || from_variables(environment).is_some()
        || has_role(environment)
        || !Profile::read(account, environment).values.is_empty()
}

pub(super) fn region(account: &AccountSettings, environment: &Environment) -> Option<String> {
    Profile::read(account, environment).values.remove("region")
}

/// A profile that the account names comes before the environment's keys.
pub(super) async fn lease(account: &AccountSettings, environment: &Environment) -> Result<TimedCredential, Failure> {
    let keys = match from_variables(environment).filter(|_| account.profile.is_none()) {
        Some(keys) => keys,
        None if account.profile.is_none() && has_role(environment) => Keys::printed_by(&EXPORT, "default").await?,
        None => Profile::read(account, environment).keys().await?,
    };
    let expires = keys.expiration;
    Ok(TimedCredential::new(Credential::Aws(keys), expires))
}

fn has_role(environment: &Environment) -> bool {
    ROLE_VARIABLES.iter().any(|name| environment.get(name).is_some())
}

fn from_variables(environment: &Environment) -> Option<Keys> {
    Keys::of(AWS_KEY_VARIABLES.map(|name| environment.get(name)))
}

impl Profile {
    fn read(account: &AccountSettings, environment: &Environment) -> Self {
        let name = account.profile.clone().or_else(|| environment.get("AWS_PROFILE"));
        let name = name.or_else(|| environment.get("AWS_DEFAULT_PROFILE")).unwrap_or("default".into());
        let section = |variable, usual: &str, headings: &[String]| {
            let path = environment.path(&environment.get(variable).unwrap_or(usual.into()))?;
            let mut ini = Ini::new_cs();
            ini.set_inline_comment_symbols(Some(&[]));
            let mut sections = ini.read(read_text(&path).ok()?).ok()?;
            headings.iter().find_map(|heading| sections.remove(heading))
        };
        let mut in_config = vec![format!("profile {name}"), format!("profile \"{name}\"")];
        in_config.extend((name == "default").then(|| name.clone()));
        let sections = [
            section("AWS_CONFIG_FILE", "~/.aws/config", &in_config),
            section("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", std::slice::from_ref(&name)),
        ];
        let pairs = sections.into_iter().flatten().flatten();
        let values = pairs.filter_map(|(key, value)| Some((key.to_lowercase(), value?))).collect();
        Self { name, values }
    }

    async fn keys(&self) -> Result<Keys, Failure> {
        let Self { name, values } = self;
        let has = |key| self.values.contains_key(key);
        let fields = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
        // Single sign-on and assumed roles are left to the AWS command, which keeps their sessions.
        if has("role_arn") || has("sso_session") || has("sso_start_url") || has("login_session") {
            Keys::printed_by(&[&EXPORT[..], &["--profile", name]].concat(), name).await
        } else if let Some(keys) = Keys::of(fields.map(|field| values.get(field).cloned())) {
            Ok(keys)
        } else if let Some(command) = values.get("credential_process").and_then(|line| tiller_io::split_command(line)) {
            Keys::printed_by(&command, name).await
        } else {
            Err(Failure::new(FailureKind::NoKey, text!("aws-profile-empty", name)))
        }
    }
}

impl Keys {
    async fn printed_by(command: &[impl AsRef<str>], profile: &str) -> Result<Self, Failure> {
        serde_json::from_str(&run(command, &[]).await?)
            .map_err(|_| Failure::new(FailureKind::NoKey, text!("aws-command-printed-no-keys", name = profile)))
    }

    fn of([id, secret, session_token]: [Option<String>; 3]) -> Option<Self> {
        Some(Self { access_key_id: id?, secret_access_key: secret?, session_token, expiration: None })
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &String> {
        self.session_token.iter().chain([&self.secret_access_key])
    }

    /// The headers that sign a request.
    pub(super) fn sign(
        &self,
        method: &Method,
        url: &Url,
        body: &[u8],
        region: Option<&str>,
    ) -> Result<Vec<(String, String)>, Failure> {
        let signed = || -> Result<_, Box<dyn std::error::Error>> {
            let Self { access_key_id, secret_access_key, session_token, .. } = self.clone();
            let identity = Credentials::new(access_key_id, secret_access_key, session_token, None, "tiller").into();
            let parameters = SigningParams::builder()
                .identity(&identity)
                .region(region.unwrap_or(DEFAULT_REGION))
                .name("bedrock")
                .time(SystemTime::now())
                .settings(SigningSettings::default())
                .build()?;
            let request =
                SignableRequest::new(method.as_str(), url.as_str(), std::iter::empty(), SignableBody::Bytes(body))?;
            let (instructions, _) = sign(request, &parameters.into())?.into_parts();
            Ok(instructions.headers().map(|(name, value)| (name.into(), value.into())).collect())
        };
        signed().map_err(|cause| Failure::new(FailureKind::Key, text!("cannot-sign-request", cause)))
    }
}
