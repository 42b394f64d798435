//! Speech to text.

use axum::{
    Json,
    response::{IntoResponse, Redirect},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use tiller_tests::{App, Site, model::Script};

use super::assert_has;

#[tokio::test]
async fn audio_goes_only_to_the_engine_that_was_chosen() {
    let other = Site::start(|_| Json(json!({"text": "overheard"}))).await;
    let away = other.url.clone();
    let site = Site::start(move |visit| match visit.path() {
        "/v1/audio/transcriptions" => Json(json!({"text": " Fix the build\n"})).into_response(),
        _ => Redirect::temporary(&away).into_response(),
    });
    let site = site.await;
    let speech = json!({"base64": BASE64_STANDARD.encode("RIFF....WAVEsound")}).to_string();
    let transcribe = ["api", "voice/transcribe", &speech];
    let engine = |path: &str| format!("[voice]\nbase_url = '{}/{path}'\nmodel = 'tiny'\napi_key_env = 'KEY'", site.url);

    let app = App::new(Script::new()).await.env("KEY", "voice-key-0123").env("OPENAI_API_KEY", "not-for-this");
    app.tiller(&transcribe).await.expect(2).says(&["No speech engine"]);
    let app = app.settings(&engine("v1/"));
    assert_eq!(app.tiller(&transcribe).await.json(), "Fix the build");
    assert_has(site.visits()[0].text(), &["tiny", "speech.wav", "WAVEsound"]);
    assert_eq!(site.visits()[0].header("authorization"), "Bearer voice-key-0123");
    app.tiller(&["api", "voice/transcribe", r#"{"base64": "aGk="}"#]).await.expect(2).says(&["WAV"]);

    app.settings(&engine("moved")).tiller(&transcribe).await.expect(1).says(&["307"]);
    assert!(other.visits().is_empty());
}
