//! A server with a client attached as the window is: the cost of a late step against an early one, of a long reply
//! against a short one, and how often the server wakes when nothing happens. Linux only.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    response::IntoResponse,
    routing::post,
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tiller_tests::{App, Server, TOKEN, model::Script, text};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, tungstenite::client::IntoClientRequest};

const STEPS: usize = 5025;
/// A step's cost is the median of this many steps around it.
const SAMPLE: usize = 50;
const PIECE_BYTES: usize = 400;
const REPLIES: u32 = 5;
const IDLE: Duration = Duration::from_secs(30);

type Signals = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// The scripted model parses and keeps every request, which would cost more than the steps do. This one does neither.
#[derive(Default)]
struct Model {
    /// With a length, it streams a reply of that many bytes. Otherwise it calls a tool until the steps are done.
    reply_bytes: Option<usize>,
    replied: Option<Instant>,
    /// From each reply to the next request.
    steps: Vec<Duration>,
}

#[tokio::main]
async fn main() {
    let model = Arc::new(Mutex::new(Model::default()));
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let settings = format!(
        "[providers.bench]\nprotocol = \"chat\"\nbase_url = \"http://{}/v1\"\n\
         [budgets]\nsteps = 100000\nday = {{ tokens = 100000000000 }}\n",
        listener.local_addr().expect("an address")
    );
    let router = Router::new().route("/v1/chat/completions", post(answer)).with_state(model.clone());
    tokio::spawn(axum::serve(listener, router).into_future());
    let app = App::new(Script::new()).await.settings(&settings).file("a.txt", "a").committed();
    let server = app.serve().await;
    let mut signals = subscribe(&server).await;

    let session = create_session(&server).await;
    let goal = json!({"objective": "Go", "checks": ["true"]});
    server.call("goal/set", json!({"session": session, "goal": goal})).await;
    follow(&server, &mut signals, &session).await;
    let steps = std::mem::take(&mut model.lock().expect("the model").steps);
    let early = median_around(&steps, 50);
    let late = median_around(&steps, 5000);

    let mut replies = Vec::new();
    for bytes in [100_000, 1_000_000] {
        model.lock().expect("the model").reply_bytes = Some(bytes);
        let before = processor_time(&server);
        for _ in 0..REPLIES {
            let session = create_session(&server).await;
            server.send(&session, "Go").await;
            follow(&server, &mut signals, &session).await;
        }
        replies.push((processor_time(&server) - before) / REPLIES);
    }

    tokio::time::sleep(Duration::from_secs(10)).await;
    let before = context_switches(&server);
    tokio::time::sleep(IDLE).await;
    let wakes = context_switches(&server).saturating_sub(before) as f64 / IDLE.as_secs_f64();

    let step_ratio = late.div_duration_f64(early);
    let reply_ratio = replies[1].div_duration_f64(replies[0]);
    println!("| | measured | ratio | aim |\n|---|--:|--:|--:|");
    println!("| step 50, step 5,000 | {early:.1?}, {late:.1?} | {step_ratio:.2} | 1.5 |");
    println!("| a reply of 100 KB, of 1 MB | {:.0?}, {:.0?} | {reply_ratio:.1} | 12 |", replies[0], replies[1]);
    println!("| wakes a second, idle | {wakes:.2} | | 2 |");
    assert!(step_ratio <= 1.5 && reply_ratio <= 12.0 && wakes <= 2.0, "An aim is missed.");
}

async fn answer(State(model): State<Arc<Mutex<Model>>>, request: Request) -> impl IntoResponse {
    let arrived = Instant::now();
    let body = to_bytes(request.into_body(), usize::MAX).await.expect("a body");
    let is_summary = !String::from_utf8_lossy(&body).contains("\"tools\":");
    let mut model = model.lock().expect("the model");
    if let Some(replied) = model.replied.filter(|_| !is_summary) {
        model.steps.push(arrived - replied);
    }
    let step = model.steps.len();
    let (deltas, finish) = match model.reply_bytes {
        Some(bytes) => (vec![json!({"content": "word ".repeat(PIECE_BYTES / 5)}); bytes / PIECE_BYTES], "stop"),
        None if is_summary || step >= STEPS => (vec![json!({"content": "Done"})], "stop"),
        None => {
            let arguments = json!({"command": format!("echo {step}")}).to_string();
            let call =
                json!({"index": 0, "id": format!("c{step}"), "function": {"name": "shell", "arguments": arguments}});
            (vec![json!({"tool_calls": [call]})], "tool_calls")
        }
    };
    let usage = json!({"prompt_tokens": body.len() / 4, "completion_tokens": 10});
    let last = json!({"choices": [{"delta": {}, "finish_reason": finish}], "usage": usage});
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain([last]);
    let events = chunks.map(|chunk| format!("data: {chunk}\n\n")).chain(["data: [DONE]\n\n".into()]);
    model.replied = Some(Instant::now());
    let body = match model.reply_bytes {
        None => Body::from(events.collect::<String>()),
        // Paced, so that a reply spans many frames, as a real one does.
        Some(_) => Body::from_stream(stream::iter(events).then(async |event| {
            tokio::time::sleep(Duration::from_millis(1)).await;
            Ok::<_, Infallible>(event)
        })),
    };
    ([("content-type", "text/event-stream")], body)
}

async fn create_session(server: &Server) -> String {
    let model = json!({"kind": "named", "provider": "bench", "model": "lean"});
    text(&server.call("session/create", json!({"model": model})).await["id"])
}

async fn subscribe(server: &Server) -> Signals {
    let mut request = format!("{}/signals", server.url.replace("http", "ws")).into_client_request().expect("a URL");
    request.headers_mut().insert("authorization", format!("Bearer {TOKEN}").parse().expect("a header"));
    tokio_tungstenite::connect_async(request).await.expect("a socket").0
}

/// Until the session is done, does what the window does: it reads each new event, and keeps the goal's panel and the
/// meter fresh.
async fn follow(server: &Server, signals: &mut Signals, session: &str) {
    let mut seen = json!(0);
    let mut refreshed = Instant::now();
    while let Some(Ok(message)) = signals.next().await {
        let batch: Vec<Value> = serde_json::from_slice(&message.into_data()).expect("signals");
        let Some(latest) = batch.iter().map(|signal| &signal["session"]).rfind(|state| state["id"] == session) else {
            continue;
        };
        let page = server.call("session/events", json!({"session": session, "after": seen})).await;
        if let Some(event) = page["events"].as_array().and_then(|events| events.last()) {
            seen = event["seq"].clone();
        }
        if refreshed.elapsed() > Duration::from_millis(250) {
            server.call("goal/get", json!({"session": session})).await;
            server.call("session/meter", json!({"session": session})).await;
            refreshed = Instant::now();
        }
        match latest["status"].as_str() {
            Some("done") => return,
            Some("new" | "running") => {}
            _ => panic!("{latest}: {page}"),
        }
    }
}

fn median_around(steps: &[Duration], step: usize) -> Duration {
    let mut sample = steps[step - SAMPLE / 2..][..SAMPLE].to_vec();
    sample.sort();
    sample[SAMPLE / 2]
}

fn processor_time(server: &Server) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.process.pid())).expect("Linux");
    let user_and_system = stat.rsplit(") ").next().expect("fields").split(' ').skip(11).take(2);
    Duration::from_millis(10 * user_and_system.map(|ticks| ticks.parse::<u64>().expect("ticks")).sum::<u64>())
}

/// How often any of the server's threads has gone to sleep.
fn context_switches(server: &Server) -> u64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", server.process.pid())).expect("Linux").flatten();
    let statuses = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok());
    let count = |status: String| {
        status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:")?.trim().parse::<u64>().ok())
    };
    statuses.filter_map(count).sum()
}
