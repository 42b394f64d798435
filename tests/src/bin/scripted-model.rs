//! Serves a script as a model: `scripted-model [PORT] < script.json`.
//!
//! It reads the script to the end of standard input, prints its base URL on one line, and serves
//! until it is ended. It speaks every wire, `/models` lists one model, `scripted`, and a text's
//! embedding counts its words.
//!
//! A script is a JSON list of steps, each the answer to one request. Every field is optional.
//!
//! ```json
//! [
//!   {"reasoning": "Look first.", "calls": [{"id": "c1", "tool": "read", "arguments": {"path": "a"}}]},
//!   {"status": 429, "text": "Slow down", "headers": [["retry-after", "1"]]},
//!   {"text": "Done, word by word.", "delay_ms": 20, "usage": [1200, 40], "cached": 1000},
//!   {"text": "This streams, then waits to be released.", "held": true},
//!   {"text": "This breaks off.", "ending": "cut"},
//!   {"text": "This answers all later requests.", "forever": true}
//! ]
//! ```
//!
//! `ending` is `finished`, `length`, `cut`, `stall`, `reset` or `error`. `arguments` given as a
//! string is sent as it is. `tiller_tests::model::Step` has the remaining fields.
//!
//! At the server's root, `POST /control/script` adds a list of steps, `POST /control/release` lets
//! one held reply go on, and `GET /control/requests` gives `[{body, text, refusal}]`.

use anyhow::{Context, Result};
use tiller_tests::model::{Model, Step};

#[tokio::main]
async fn main() -> Result<()> {
    let port = std::env::args().nth(1).map_or(Ok(0), |port| port.parse()).context("bad port")?;
    let steps: Vec<Step> = serde_json::from_reader(std::io::stdin()).context("bad script")?;
    let model = Model::start(steps.into(), port).await;
    println!("{}", model.base_url());
    std::future::pending().await
}
