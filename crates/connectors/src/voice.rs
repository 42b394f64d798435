//! Speech to text, through any endpoint that speaks OpenAI's `/audio/transcriptions`.

use std::time::Duration;

use reqwest::multipart::{Form, Part};
use tiller_protocol::{Text, VoiceSettings, text};

use crate::http;

const TIMEOUT: Duration = Duration::from_secs(120);

pub async fn transcribe(engine: &VoiceSettings, key: Option<&str>, wav: Vec<u8>) -> Result<String, Text> {
    let url = http::parse_url(&format!("{}/audio/transcriptions", engine.base_url.trim().trim_end_matches('/')))?;
    let file = Part::bytes(wav).file_name("speech.wav").mime_str("audio/wav").map_err(http::explain)?;
    let mut form = Form::new().text("model", engine.model.clone()).text("response_format", "json").part("file", file);
    if let Some(language) = engine.language.clone().filter(|language| !language.is_empty()) {
        form = form.text("language", language);
    }
    let request = http::client(&url)?.post(url).multipart(form).timeout(TIMEOUT);
    let answer = http::json(key.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth)).await?;
    Ok(answer["text"].as_str().ok_or_else(|| text!("transcription-lacks-text"))?.trim().into())
}
