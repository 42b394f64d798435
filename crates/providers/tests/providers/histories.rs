//! Any history, cut anywhere and moved between any two wires, makes a request that is accepted.

use fastrand::Rng;
use serde_json::json;
use tiller_protocol::{CallId, Image, Outcome, Part, ToolResult};
use tiller_providers::ChatMessage;
use tiller_tests::model::{Call, Ending, Script, Step};

use crate::rig::{Rig, WIRES, choice, provider, tool};

const SEEDS: u64 = 4;
const TEXTS: [&str; 6] = ["", " \n", "Plain words.", "\"Quoted\" \\ \u{0} 数据 🙂", "]}", "data: [DONE]\n\n"];
const IDS: [&str; 6] = ["", "c1", "c1", "functions.read:0", "ключ", "call_0123456789012345678901234567890123456789"];
const TOOLS: [&str; 4] = ["read", "write", "no such.tool", ""];

fn text(rng: &mut Rng) -> String {
    rng.choice(TEXTS).unwrap().into()
}

fn step(rng: &mut Rng) -> Step {
    let cut = rng.u8(..6) == 0;
    let calls = (0..rng.usize(..4)).map(|_| {
        let forms = [json!({}), json!({"path": text(rng)}), json!([1]), json!("{\"path\":\"a")];
        let arguments = forms[rng.usize(..if cut { 4 } else { 3 })].clone();
        Call { id: rng.choice(IDS).unwrap().into(), tool: rng.choice(TOOLS).unwrap().into(), arguments }
    });
    Step {
        calls: calls.collect(),
        text: text(rng),
        reasoning: rng.bool().then(|| text(rng)),
        ending: if cut { Ending::Length } else { Ending::Finished },
        ..Step::default()
    }
}

fn said(rng: &mut Rng, image: &Image) -> ChatMessage {
    let parts = (0..rng.usize(..3)).map(|_| match rng.u8(..4) {
        0 => Part::Image { image: image.clone() },
        1 => Part::File { path: text(rng), text: text(rng) },
        _ => Part::Text { text: text(rng) },
    });
    ChatMessage::User(parts.collect())
}

fn result(rng: &mut Rng, call: CallId, image: &Image) -> ChatMessage {
    let outcome = rng.choice([Outcome::Ok, Outcome::Error, Outcome::Unknown]).unwrap();
    let images = vec![image.clone(); usize::from(rng.u8(..4) == 0)];
    ChatMessage::Result(ToolResult { images, ..ToolResult::plain(call, outcome, text(rng)) })
}

async fn check(seed: u64, first: &str, second: &str) {
    let mut rng = Rng::with_seed(seed);
    let steps: Vec<_> = (0..5).map(|_| step(&mut rng)).collect();
    let model = Script::from(steps).say("Fine").forever().serve().await;
    let mut rig = Rig::new(&(provider("a", first, &model) + &provider("b", second, &model)));
    let image = rig.image(2, 2);
    let routes = [choice("a/one"), choice("b/two")];

    for _ in 0..5 {
        let reply = rig.ask_of(rng.choice(&routes).unwrap()).await;
        let reply = reply.unwrap_or_else(|error| panic!("seed {seed}, {first} and {second}: {error}"));
        let calls = reply.calls().map(|call| call.id.clone()).chain([CallId::random()]);
        let mut next: Vec<_> = calls.map(|call| result(&mut rng, call, &image)).collect();
        next.extend([said(&mut rng, &image), said(&mut rng, &image)]);
        rng.shuffle(&mut next);
        next.into_iter().filter(|_| rng.u8(..4) > 0).for_each(|message| rig.conversation.push(message));
    }
    let history = rig.conversation.messages().to_vec();
    for end in 0..=history.len() {
        let tools = if rng.u8(..4) == 0 { Vec::new() } else { vec![tool("read")] };
        rig.conversation.set_context(text(&mut rng), tools);
        let start = if rng.bool() { 0 } else { rng.usize(..=end) };
        rig.conversation.replace(history[start..end].into());
        let _ = rig.ask_of(rng.choice(&routes).unwrap()).await;
    }
    let refusals: Vec<_> = model.requests().into_iter().filter_map(|request| request.refusal).collect();
    assert_eq!(refusals, [""; 0], "seed {seed}, {first} and {second}");
    assert_eq!(model.count(), 5 + history.len() + 1);
}

#[tokio::test]
async fn any_history_cut_anywhere_is_accepted_on_any_two_wires() {
    let pairs = WIRES.iter().flat_map(|first| WIRES.iter().map(move |second| (first, second)));
    for ((first, second), pair) in pairs.zip(0..) {
        for seed in pair * SEEDS..(pair + 1) * SEEDS {
            check(seed, first, second).await;
        }
    }
}
