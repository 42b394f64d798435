//! A failure in words that name its cause and the next step.

use tiller_protocol::{Error, ErrorCode, KeySource, Protocol};

use crate::{
    Providers,
    failure::{Failure, FailureKind},
    target::{Target, shown},
};

impl Providers {
    pub(crate) fn explain(&self, target: &Target, model: &str, failure: &Failure) -> Error {
        let provider = &target.id.provider;
        let detail = &failure.detail;
        let name = match &target.id.account {
            Some(account) => format!("{} ({account})", target.name()),
            None => target.name().into(),
        };
        let url = target.base_url().map(|url| shown(&url).to_owned()).unwrap_or_default();
        let later = failure.retry_after.map_or("later".into(), |wait| format!("in {} s", wait.as_secs().max(1)));
        let (code, message) = match failure.kind {
            FailureKind::Unreachable => (
                ErrorCode::Provider,
                format!("{name} cannot be reached at {url} ({detail}). Check that it is running, and the network."),
            ),
            FailureKind::Outage => (ErrorCode::Provider, format!("{name} failed at {url} ({detail}).")),
            FailureKind::RateLimit => (
                ErrorCode::Provider,
                format!("{name} is limiting the rate of requests ({detail}). It will take more {later}."),
            ),
            FailureKind::Key => {
                let mend = key_advice(target, self.credentials.source(target));
                (ErrorCode::BadKey, format!("{name} refused the key ({detail}). {mend}"))
            }
            FailureKind::NoKey => {
                (ErrorCode::BadKey, format!("{name} has no key: {detail}. {}", key_advice(target, None)))
            }
            FailureKind::Keychain => (ErrorCode::NoKeychain, detail.clone()),
            FailureKind::Quota => (
                ErrorCode::Provider,
                format!(
                    "The quota or credit at {name} is used up ({detail}). Add credit there, or choose another model."
                ),
            ),
            FailureKind::UnknownModel => {
                let list = if target.is_endpoint() {
                    format!("{url}/models")
                } else {
                    format!("`tiller provider models {provider}`")
                };
                (ErrorCode::NoModel, format!("{name} has no model `{model}` ({detail}). {list} lists those it has."))
            }
            FailureKind::NotAnApi => (
                ErrorCode::Provider,
                format!(
                    "{url} does not answer as a model API ({detail}). Check the protocol, and that the base URL includes the version, as in /v1."
                ),
            ),
            FailureKind::TooLong | FailureKind::TooLarge => {
                (ErrorCode::ContextFull, format!("The conversation is too long for {model} ({detail})."))
            }
            FailureKind::Image | FailureKind::Reasoning | FailureKind::Effort | FailureKind::Rejected => {
                (ErrorCode::Provider, format!("{name} refused the request ({detail})."))
            }
        };
        Error::new(code, self.secrets.redact(&message))
    }
}

fn key_advice(target: &Target, used: Option<KeySource>) -> String {
    let id = &target.id;
    let variables = target.key_variables().join(" or ");
    let store = format!("`tiller secrets store {id} --stdin`");
    match (used, target.protocol) {
        (Some(KeySource::Environment), _) => format!("Fix the key in {variables}."),
        _ if target.is_endpoint() => format!("Put its key in {variables}."),
        _ if target.own.oauth.is_some() => format!("Sign in with `tiller provider login {id}`."),
        (Some(KeySource::Keychain), _) => format!("Replace it with {store}."),
        (_, Protocol::Bedrock) => "Check your AWS profile, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.".into(),
        (_, Protocol::Vertex) => {
            "Check GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`.".into()
        }
        _ if variables.is_empty() => format!("Store one with {store}."),
        _ => format!("Set {variables}, or run {store}."),
    }
}
