//! The person's Chrome or Chromium, headless, in a fresh profile, with one tab.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;
use tiller_sandbox::{Environment, Runner};
use url::Url;

use super::{Gateway, devtools::DevTools};
use crate::{Log, Program, command_line, http, shorten};

pub const BROWSERS: &[&str] = &[
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "'/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

const PAGE: &str = include_str!("page.js");
const LONGEST_VALUE: usize = 20_000;
/// An endless loop would hold the page for ever.
const SCRIPT_MILLIS: u32 = 10_000;
const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-startup-window",
    "--password-store=basic",
    "--window-size=1280,900",
    // Only the page's own context has a proxy. With no names, the browser's own services reach nothing.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-features=AutofillServerCommunication,OptimizationHints,Translate,MediaRouter,HttpsUpgrades",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
];

pub struct Browser {
    tools: DevTools,
    program: Program,
    gateway: Gateway,
    /// The last web address that it showed.
    pub url: Option<Url>,
    _profile: TempDir,
}

impl Browser {
    /// `command` is a shell line, to which the flags are added.
    pub async fn launch(command: &str, environment: Environment, gateway: Gateway) -> Result<Self, String> {
        let profile =
            tempfile::Builder::new().prefix("tiller-browser-").tempdir().map_err(|cause| cause.to_string())?;
        let folder = format!("--user-data-dir={}", profile.path().display());
        let flags = command_line(FLAGS.iter().copied().chain([folder.as_str()]))?;
        let line = format!("{command} {flags} 3<&0 4>&1 </dev/null >&2");
        let (program, pipes) =
            Program::start(&Runner::new(environment, None), line, profile.path(), Log::default()).await?;
        let mut browser = Self { tools: DevTools::new(pipes), program, gateway, url: None, _profile: profile };
        match browser.open_tab().await {
            Ok(()) => Ok(browser),
            Err(why) => Err(format!("The browser did not start: {}", browser.program.explain(why).await)),
        }
    }

    async fn open_tab(&mut self) -> Result<(), String> {
        let tools = &mut self.tools;
        let proxy =
            json!({"proxyServer": format!("http://{}", self.gateway.address), "proxyBypassList": "<-loopback>"});
        let context = tools.call("Target.createBrowserContext", proxy).await?["browserContextId"].take();
        tools.call("Browser.setDownloadBehavior", json!({"behavior": "deny", "browserContextId": context})).await?;
        let tab = json!({"url": "about:blank", "browserContextId": context});
        let target = tools.call("Target.createTarget", tab).await?["targetId"].take();
        let mut session = tools.call("Target.attachToTarget", json!({"targetId": target, "flatten": true})).await?;
        tools.page = Some((session["sessionId"].take(), target));
        tools.call("Page.enable", json!({})).await.map(drop)
    }

    pub fn is_alive(&self) -> bool {
        !self.program.has_exited()
    }

    pub async fn close(self) {
        self.program.stop().await;
    }

    pub async fn navigate(&mut self, url: Url) -> Result<String, String> {
        self.gateway.admit(&url).await?;
        if let Some(why) = self.tools.call("Page.navigate", json!({"url": url.as_str()})).await?["errorText"].as_str() {
            return Err(format!("{url} did not load: {why}. The host rules may have refused a redirect."));
        }
        self.read_when_settled().await
    }

    /// The page's text, and a numbered list of what can be clicked or filled in.
    pub async fn read(&mut self) -> Result<String, String> {
        if let Ok(url) = http::parse_url(self.evaluate("location.href").await?.as_str().unwrap_or_default()) {
            self.url = Some(url);
        }
        Ok(self.evaluate(&format!("{PAGE}.read()")).await?.as_str().unwrap_or_default().into())
    }

    pub async fn click(&mut self, element: u32) -> Result<String, String> {
        let point = self.evaluate(&format!("{PAGE}.point({element})")).await?;
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": point["x"], "y": point["y"], "button": "left", "clickCount": 1});
            self.tools.call("Input.dispatchMouseEvent", event).await?;
        }
        self.read_when_settled().await
    }

    /// Replaces the element's text. A line break at the end presses Enter.
    pub async fn fill(&mut self, element: u32, text: &str) -> Result<String, String> {
        let typed = text.strip_suffix('\n').unwrap_or(text);
        if self.evaluate(&format!("{PAGE}.focus({element}, {})", json!(typed))).await? == true {
            self.tools.call("Input.insertText", json!({"text": typed})).await?;
        }
        for kind in ["keyDown", "keyUp"].into_iter().filter(|_| typed != text) {
            let key = json!({"type": kind, "key": "Enter", "code": "Enter", "text": "\r", "windowsVirtualKeyCode": 13});
            self.tools.call("Input.dispatchKeyEvent", key).await?;
        }
        self.read_when_settled().await
    }

    /// The script's last value as JSON. As in a console, it may `await`, and declare a name again.
    pub async fn run_script(&mut self, script: &str) -> Result<String, String> {
        let asked = json!({"expression": script, "replMode": true, "awaitPromise": true, "timeout": SCRIPT_MILLIS});
        Ok(shorten(&self.value_of(asked).await?.to_string(), LONGEST_VALUE))
    }

    /// A PNG.
    pub async fn screenshot(&mut self) -> Result<Vec<u8>, String> {
        let shot = self.tools.call("Page.captureScreenshot", json!({})).await?;
        BASE64_STANDARD.decode(shot["data"].as_str().unwrap_or_default()).map_err(|cause| cause.to_string())
    }

    async fn read_when_settled(&mut self) -> Result<String, String> {
        self.tools.settle().await;
        self.read().await
    }

    async fn evaluate(&mut self, expression: &str) -> Result<Value, String> {
        self.value_of(json!({"expression": expression})).await
    }

    async fn value_of(&mut self, mut asked: Value) -> Result<Value, String> {
        asked["returnByValue"] = true.into();
        let mut answer = self.tools.call("Runtime.evaluate", asked).await?;
        match answer.get("exceptionDetails").map(|details| &details["exception"]) {
            Some(thrown) => Err(thrown["value"].as_str().or(thrown["description"].as_str()).unwrap_or_default().into()),
            None => Ok(answer["result"]["value"].take()),
        }
    }
}
