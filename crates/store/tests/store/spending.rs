use serde_json::json;
use tiller_protocol::{EventBody, Time, Usage};
use tiller_store::SpentOn;

use crate::{Home, body, new_child, new_session};

fn call(provider: &str, tokens: u64) -> EventBody {
    let origin = json!({"provider": provider, "model": "m", "protocol": "chat"});
    let usage = Usage { input_tokens: tokens, ..Usage::default() };
    let reply =
        json!({"origin": origin, "parts": [], "stop": "finished", "usage": usage, "duration_ms": 1, "cost_usd": 0.25});
    body(json!({"type": "model_abandoned", "reply": reply}))
}

#[tokio::test]
async fn a_running_total_equals_a_fresh_sum() {
    let home = Home::new();
    let (asker, other) = (home.open(), home.open());
    let root = new_session(&asker).await;
    let sessions = [new_child(&asker, &root).await, new_session(&asker).await, root.clone()];
    let time = Time(jiff::Timestamp::UNIX_EPOCH);
    let questions = [
        SpentOn::Session(root),
        SpentOn::Since { time, provider: None },
        SpentOn::Since { time, provider: Some("a".into()) },
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let writer = if random.bool() { &asker } else { &other };
        let call = call(if random.bool() { "a" } else { "b" }, random.u64(1..1000));
        writer.append(&sessions[random.usize(..3)], vec![call]).await.unwrap();
        let on = &questions[random.usize(..3)];
        assert_eq!(asker.spent(on.clone()).await.unwrap(), home.open().spent(on.clone()).await.unwrap());
    }
    assert_eq!(asker.spent(questions[1].clone()).await.unwrap().usd, 10.0);
}

#[tokio::test]
async fn calls_that_were_summed_are_not_read_again() {
    let home = Home::new();
    let store = home.open();
    let session = new_session(&store).await;
    let tokens = async || store.spent(SpentOn::Session(session.clone())).await.unwrap().tokens;
    store.append(&session, vec![call("a", 100)]).await.unwrap();
    assert_eq!(tokens().await, 100);
    home.sql().execute("UPDATE usage SET input_tokens = 0", []).unwrap();
    store.append(&session, vec![call("a", 1)]).await.unwrap();
    assert_eq!(tokens().await, 101);
}
