//! What a server's answer says about the key that was sent.

use std::time::Duration;

use reqwest::RequestBuilder;
use serde_json::Value;
use tiller_http::read_body;
use tiller_protocol::{Text, text};

use crate::failure::{Failure, FailureKind};

const TIMEOUT: Duration = Duration::from_secs(15);
/// A list of models is the longest of the answers.
const LARGEST_BODY: usize = 16 << 20;
const LONGEST_OWNER: usize = 200;

pub(super) enum Answer {
    Accepted {
        owner: Option<String>,
    },
    Refused {
        status: u16,
    },
    /// The server does not know the request.
    NoSuchQuestion {
        status: u16,
    },
    /// Says why nothing is known of the key.
    Unclear(Text),
}

impl Answer {
    /// `owner_places` are JSON pointers into the body, or the names of headers.
    pub async fn to(request: Result<RequestBuilder, Failure>, owner_places: &[impl AsRef<str> + Sync]) -> Self {
        Self::read(request, owner_places).await.unwrap_or_else(|failure| Self::Unclear(failure.detail))
    }

    async fn read(
        request: Result<RequestBuilder, Failure>,
        owner_places: &[impl AsRef<str> + Sync],
    ) -> Result<Self, Failure> {
        let mut response = request?.timeout(TIMEOUT).send().await?;
        let body = read_body(&mut response, LARGEST_BODY).await?.bytes;
        let status = response.status().as_u16();
        if !response.status().is_success() {
            return Ok(match Failure::of_response(status, response.headers(), &String::from_utf8_lossy(&body)).kind {
                FailureKind::Key => Self::Refused { status },
                _ if status == 401 => Self::Refused { status },
                _ if matches!(status, 400 | 404 | 405) => Self::NoSuchQuestion { status },
                _ => Self::Unclear(status_text(status)),
            });
        }
        let Ok(json) = serde_json::from_slice::<Value>(&body) else {
            return Ok(Self::Unclear(text!("provider-answer-not-json")));
        };
        let owner_at = |place: &str| match place.starts_with('/') {
            true => json.pointer(place)?.as_str(),
            false => response.headers().get(place)?.to_str().ok(),
        };
        let mut owners = owner_places.iter().filter_map(|place| owner_at(place.as_ref()));
        let owner =
            owners.find(|owner| (1..=LONGEST_OWNER).contains(&owner.len()) && !owner.contains(char::is_control));
        Ok(Self::Accepted { owner: owner.map(Into::into) })
    }
}

pub(super) fn status_text(status: u16) -> Text {
    Text::verbatim(format!("HTTP {status}"))
}
