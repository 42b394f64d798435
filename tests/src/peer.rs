//! The client of a command that speaks JSON-RPC on its standard input and output.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::Command;

use crate::{Ran, Running};

pub struct Peer {
    process: Running,
    sent: u32,
    /// The parameters of every notification so far.
    pub heard: Vec<Value>,
}

impl Peer {
    pub fn start(mut command: Command) -> Self {
        Self { process: Running::start(command.stdin(Stdio::piped())), sent: 0, heard: Vec::new() }
    }

    /// Starts an MCP server, and its session.
    pub async fn mcp(command: Command) -> Self {
        let mut peer = Self::start(command);
        let client = json!({"name": "test", "version": "1"});
        peer.ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}))
            .await;
        peer.send(json!({"method": "notifications/initialized"})).await;
        peer
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.process.write(&format!("{message}\n")).await;
    }

    /// The next message that is an answer or a request.
    pub async fn next(&mut self) -> Value {
        loop {
            let line = self.process.line().await.expect("another message");
            let mut message: Value = serde_json::from_str(&line).expect("only JSON on standard output");
            if message.get("id").is_some() {
                return message;
            }
            self.heard.push(message["params"].take());
        }
    }

    /// Sends a request, and gives what comes next.
    pub async fn ask(&mut self, method: &str, parameters: Value) -> Value {
        self.sent += 1;
        self.send(json!({"id": self.sent, "method": method, "params": parameters})).await;
        self.next().await
    }

    /// Whether an MCP tool failed, and its text.
    pub async fn call(&mut self, tool: &str, arguments: Value) -> (bool, String) {
        let answer = self.ask("tools/call", json!({"name": tool, "arguments": arguments})).await;
        let text = answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"));
        (answer["result"]["isError"] == true, text.into())
    }

    pub async fn hang_up(self) -> Ran {
        self.process.wait().await
    }
}
