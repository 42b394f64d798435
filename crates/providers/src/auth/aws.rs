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
        || !Profile::read(account, environment).values.is_empty()
}

pub(super) fn region(account: &AccountSettings, environment: &Environment) -> Option<String> {
    Profile::read(account, environment).values.remove("region")
}

/// A profile that the account names comes before the environment's keys.
pub(super) async fn lease(account: &AccountSettings, environment: &Environment) -> Result<TimedCredential, Failure> {
    let keys = match from_variables(environment).filter(|_| account.profile.is_none()) {
        Some(keys) => keys,
        None => Profile::read(account, environment).keys().await?,
    };
    let expires = keys.expiration;
    Ok(TimedCredential::new(Credential::Aws(keys), expires))
}

fn from_variables(environment: &Environment) -> Option<Keys> {
    Keys::of(AWS_KEY_VARIABLES.map(|name| environment.get(name)))
}

impl Profile {
    fn read(account: &AccountSettings, environment: &Environment) -> Self {
        let name = account.profile.clone().or_else(|| environment.get("AWS_PROFILE"));
        let name = name.unwrap_or("default".into());
        let section = |variable, usual: &str, section: &str| {
            let path = environment.path(&environment.get(variable).unwrap_or(usual.into()))?;
            let mut ini = Ini::new_cs();
            ini.set_inline_comment_symbols(Some(&[]));
            ini.read(read_text(&path).ok()?).ok()?.remove(section)
        };
        let in_config = if name == "default" { name.clone() } else { format!("profile {name}") };
        let sections = [
            section("AWS_CONFIG_FILE", "~/.aws/config", &in_config),
            section("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", &name),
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
        let printed = if has("role_arn") || has("sso_session") || has("sso_start_url") || has("login_session") {
            run(&["aws", "configure", "export-credentials", "--format", "process", "--profile", name]).await?
        } else if let Some(keys) = Keys::of(fields.map(|field| values.get(field).cloned())) {
            return Ok(keys);
        } else if let Some(command) = values.get("credential_process").and_then(|line| shlex::split(line)) {
            run(&command).await?
        } else {
            return Err(Failure::new(FailureKind::NoKey, text!("aws-profile-empty", name)));
        };
        serde_json::from_str(&printed)
            .map_err(|_| Failure::new(FailureKind::NoKey, text!("aws-command-printed-no-keys", name)))
    }
}

impl Keys {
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
