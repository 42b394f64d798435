//! Chrome's DevTools protocol over a pipe. A debugging port would be open to every program on the machine.

use std::time::Duration;

use futures_util::StreamExt;
use serde_json::{Value, json};
use tiller_sandbox::Pipes;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

const LONGEST_MESSAGE: usize = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(45);

pub(super) struct DevTools {
    input: Box<dyn AsyncWrite + Send + Unpin>,
    output: FramedRead<Box<dyn AsyncRead + Send + Unpin>, AnyDelimiterCodec>,
    sent: u64,
    /// The ids of the page's session and of its main frame, once there is a page.
    pub page: Option<(Value, Value)>,
    is_loading: bool,
}

impl DevTools {
    pub fn new(Pipes { input, output }: Pipes) -> Self {
        let output = FramedRead::new(output, AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], LONGEST_MESSAGE));
        Self { input, output, sent: 0, page: None, is_loading: false }
    }

    pub async fn call(&mut self, method: &str, parameters: Value) -> Result<Value, String> {
        let id = self.send(method, parameters).await?;
        let answer = async {
            loop {
                let mut message = self.receive().await?;
                if message["id"] == id {
                    let refusal = message["error"]["message"].as_str().map(String::from);
                    return refusal.map_or_else(|| Ok(message["result"].take()), Err);
                }
            }
        };
        tokio::time::timeout(TIMEOUT, answer).await.map_err(|_| "The page does not answer.")?
    }

    /// Gives a navigation a moment to begin, and then waits for its end.
    pub async fn settle(&mut self) {
        for (patience, until_loading) in [(Duration::from_millis(400), true), (Duration::from_secs(15), false)] {
            let wait = async { while self.is_loading != until_loading && self.receive().await.is_ok() {} };
            tokio::time::timeout(patience, wait).await.ok();
        }
    }

    async fn send(&mut self, method: &str, parameters: Value) -> Result<u64, String> {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method, "params": parameters});
        if let Some((session, _)) = &self.page {
            message["sessionId"] = session.clone();
        }
        self.input.write_all(format!("{message}\0").as_bytes()).await.map_err(|_| CLOSED)?;
        Ok(self.sent)
    }

    async fn receive(&mut self) -> Result<Value, String> {
        let frame = self.output.next().await.and_then(Result::ok).ok_or(CLOSED)?;
        let message: Value = serde_json::from_slice(&frame).unwrap_or_default();
        let is_main = self.page.as_ref().is_some_and(|(_, frame)| *frame == message["params"]["frameId"]);
        match message["method"].as_str() {
            Some("Page.frameStartedLoading") if is_main => self.is_loading = true,
            Some("Page.frameStoppedLoading") if is_main => self.is_loading = false,
            // An open dialog would hold the page for ever.
            Some("Page.javascriptDialogOpening") => {
                let accept = message["params"]["type"] == "beforeunload";
                self.send("Page.handleJavaScriptDialog", json!({"accept": accept})).await?;
            }
            _ => {}
        }
        Ok(message)
    }
}

const CLOSED: &str = "The browser has closed.";
