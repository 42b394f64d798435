//! `tiller serve`, and a client of its operations.

use serde_json::{Value, json};

use crate::{App, Running, eventually, text};

pub const TOKEN: &str = "token-for-tests";

pub struct Server {
    pub process: Running,
    /// With no slash at its end.
    pub url: String,
    pub client: reqwest::Client,
}

impl App {
    /// New sessions get the workspace and the scripted model.
    pub async fn serve(&self) -> Server {
        self.serve_through(self.command(&[])).await
    }

    /// `command` is `tiller`, or something that becomes it.
    pub async fn serve_through(&self, mut command: tokio::process::Command) -> Server {
        command.args(["serve", "--port", "0", "--base-url", &self.model.base_url(), "--model", "scripted"]);
        command.args(crate::app::WITHOUT_OWN_SANDBOX);
        let mut process = Running::start(command.env("TILLER_TOKEN", TOKEN));
        let Some(line) = process.line().await else { panic!("{:?}", process.wait().await) };
        let url = line.split("/#").next().expect("an address").into();
        let client = client();
        Server { process, url, client }
    }
}

impl Server {
    /// The status and the body.
    pub async fn try_call(&self, operation: &str, input: Value) -> (u16, Value) {
        let request = self.client.post(format!("{}/api/{operation}", self.url)).bearer_auth(TOKEN).json(&input);
        let response = request.send().await.expect("a response");
        (response.status().as_u16(), response.json().await.expect("JSON"))
    }

    pub async fn call(&self, operation: &str, input: Value) -> Value {
        let (status, output) = self.try_call(operation, input).await;
        assert_eq!(status, 200, "{operation}: {output}");
        output
    }

    /// Starts a session on a task, and gives its id.
    pub async fn begin(&self, mode: &str, task: &str) -> String {
        let session = text(&self.call("session/create", json!({"mode": mode})).await["id"]);
        self.send(&session, task).await;
        session
    }

    pub async fn send(&self, session: &str, text: &str) -> Value {
        self.call("message/send", json!({"session": session, "text": text})).await
    }

    /// Until the session has this status, and no message is still queued for a turn that is done.
    pub async fn until(&self, session: &str, status: &str) {
        let input = json!({"session": session});
        eventually(&format!("{session} is {status}"), async || {
            let is_taken = status != "done" || self.call("message/list", input.clone()).await == json!([]);
            is_taken && self.call("session/get", input.clone()).await["status"] == status
        })
        .await;
    }

    /// The current line.
    pub async fn events(&self, session: &str) -> Vec<Value> {
        let page = self.call("session/events", json!({"session": session, "limit": 100_000})).await;
        page["events"].as_array().expect("events").clone()
    }

    /// Waits for this session to ask, and answers.
    pub async fn answer(&self, session: &str, answer: Value) -> Value {
        self.until(session, "waiting").await;
        let inbox = self.call("inbox/list", json!({})).await;
        let item = inbox.as_array().into_iter().flatten().find(|item| item["session"] == session).expect("an item");
        self.call("inbox/answer", json!({"item": item["id"], "answer": answer})).await;
        item.clone()
    }
}

/// For servers on loopback.
pub(crate) fn client() -> reqwest::Client {
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client")
}
