use serde_json::json;
use tiller_protocol::{ErrorCode, Protocol};
use tiller_providers::{admit_image, parse_choice};
use tiller_tests::model::Script;

use crate::rig::{KEY, Rig, assert_says, choice, png, provider};

#[tokio::test]
async fn a_base_url_and_a_key_work_as_people_paste_them() {
    let model = Script::new().say("Done").forever().serve().await;
    for ending in ["", "/", "//", "/chat/completions", "/chat/completions/", " \n", "/chat/completions?a=b"] {
        let mut rig = Rig::with("", &[("TILLER_API_KEY", &format!("\u{feff}{KEY}\r\n"))]);
        let endpoint = parse_choice(Some("m"), Some(&(model.base_url() + ending)), None);
        rig.ask_of(&endpoint.unwrap().unwrap()).await.unwrap();
        let request = model.last_request();
        assert_eq!(request.uri.path(), "/v1/chat/completions");
        assert_eq!(request.header("authorization"), format!("Bearer {KEY}"));
    }
}

#[tokio::test]
async fn a_key_with_a_line_break_inside_is_not_sent() {
    let model = Script::new().serve().await;
    let mut rig = Rig::with(&provider("p", "chat", &model), &[("KEY", "sk-one\nsk-two")]);
    assert_says(&rig.ask_of(&choice("p/m")).await.unwrap_err(), &["it was not sent", "Fix the key in KEY"]);
    assert_eq!(model.count(), 0);
}

#[test]
fn wrong_model_flags_say_what_is_right() {
    let cases = [
        (Some("gpt-5"), None, None, "PROVIDER/MODEL"),
        (Some("openai/"), None, None, "PROVIDER/MODEL"),
        (None, Some("http://127.0.0.1/v1"), None, "--model"),
        (Some("a/b"), None, Some(Protocol::Chat), "--base-url"),
        (Some("m"), Some("localhost:8080"), None, "like http://"),
        (Some("m"), Some("http://me:hunter2@127.0.0.1/v1"), None, "no user or password"),
    ];
    for (model, url, protocol, words) in cases {
        let error = parse_choice(model, url, protocol).unwrap_err();
        assert_says(&error, &[words]);
        assert!(!error.message.contains("hunter2"));
    }
}

#[tokio::test]
async fn one_misconfigured_provider_is_named_and_the_rest_are_listed() {
    let cases = [
        ("mine", "name = 'Mine'", "`providers.mine.base_url` is missing"),
        ("kimi", "region = 'mars'", "must be intl or cn"),
        ("azure", "", "`providers.azure.project` is missing"),
        ("azure", "project = 'a.example/'", "takes only letters"),
        ("groq", "quirks.typo = true", "unknown field `typo`"),
    ];
    for (id, fields, words) in cases {
        let rig = Rig::new(&format!("[providers.{id}]\n{fields}"));
        let error = rig.providers.check(&rig.settings, &choice(&format!("{id}/m"))).unwrap_err();
        assert_says(&error, &[words]);
        let list = rig.providers.list(&rig.settings).await.unwrap();
        assert_eq!(list.iter().find(|it| it.id == id).unwrap().problem, Some(error.message));
    }
}

#[tokio::test]
async fn a_missing_key_says_where_it_goes() {
    let model = Script::new().serve().await;
    let mut rig = Rig::new(&format!("providers.openai.base_url = '{}'", model.base_url()));
    let error = rig.ask_of(&choice("openai/gpt-5")).await.unwrap_err();
    assert_says(&error, &["OpenAI has no key", "OPENAI_API_KEY", "tiller secrets store openai"]);
    assert_eq!((error.code, model.count()), (ErrorCode::BadKey, 0));
}

#[tokio::test]
async fn a_server_that_is_down_is_named() {
    // Bound but not listening, so that the port stays this test's own.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/v1", socket.local_addr().unwrap());
    let mut rig = Rig::new(&format!("providers.ollama.base_url = '{url}?key=in-the-query'"));
    let error = rig.ask_of(&choice("ollama/m")).await.unwrap_err();
    assert_says(&error, &[&format!("Ollama cannot be reached at {url} (")]);
    assert!(!error.message.contains("in-the-query"));
}

#[tokio::test]
async fn every_providers_words_for_too_long_are_understood() {
    let messages = [
        "Input is too long for requested model.",
        "Your input exceeds the context window of this model.",
        "The input token count (1200000) exceeds the maximum number of tokens allowed",
        "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
        "Please reduce the length of the messages or completion.",
        "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
        "invalid params, context window exceeds limit",
        "Your request exceeded model token limit: 262144",
        "the request exceeds the available context size, try increasing it",
        "The number of tokens to keep is greater than the context length",
    ];
    let scripts = messages.map(|message| Script::new().fail(400, message));
    let wordless = [400, 413].map(|status| Script::new().raw(status, "text/plain", ""));
    for script in scripts.into_iter().chain(wordless) {
        let (mut rig, _model) = Rig::on("chat", script).await;
        rig.settings.providers.get_mut("p").unwrap().quirks.insert("silent_overflow".into(), json!(true));
        assert_eq!(rig.ask().await.unwrap_err().code, ErrorCode::ContextFull);
    }
}

#[tokio::test]
async fn a_stream_may_start_with_a_byte_order_mark_and_end_without_done() {
    let event = json!({"choices": [{"delta": {"content": "Done"}, "finish_reason": "stop"}]});
    let (mut rig, _model) =
        Rig::on("chat", Script::new().raw(200, "text/event-stream", &format!("\u{feff}data: {event}\n\n"))).await;
    assert_eq!(rig.ask().await.unwrap().text(), "Done");
}

#[test]
fn a_heavy_image_is_made_light_and_a_broken_one_is_refused() {
    let rig = Rig::new("");
    let mut rng = fastrand::Rng::with_seed(1);
    let noise = image::RgbImage::from_fn(1200, 1100, |_, _| [rng.u8(..), rng.u8(..), rng.u8(..)].into());
    let mut heavy = Vec::new();
    noise.write_to(&mut std::io::Cursor::new(&mut heavy), image::ImageFormat::Png).unwrap();
    let image = admit_image(rig.store.blobs(), &heavy).unwrap();
    assert!(rig.store.blobs().read(&image.hash).unwrap().len() < 3_750_000.min(heavy.len()));

    for broken in [&b"not an image"[..], &png(50, 50)[..60]] {
        assert_says(&admit_image(rig.store.blobs(), broken).unwrap_err(), &["cannot be read"]);
    }
}

#[tokio::test]
async fn an_event_over_the_limit_is_refused_and_not_asked_for_again() {
    let endless = format!("data: {}", "x".repeat(17 << 20));
    let (mut rig, model) = Rig::on("chat", Script::new().raw(200, "text/event-stream", &endless).forever()).await;
    assert_says(&rig.ask().await.unwrap_err(), &["one event of the reply is over 16 MiB"]);
    assert_eq!(model.count(), 1);
}
