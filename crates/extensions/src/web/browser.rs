//! `browser`: drives a real browser, of which each session has its own.

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_connectors::{
    Reply,
    http::parse_url,
    installed,
    web::{BROWSERS, Browser, Gateway},
};
use tiller_protocol::{Effect, SessionId, ToolKind};
use tiller_sandbox::Decide;
use tiller_tools::{Prepared, Tool, ToolContext, ToolError, ToolInfo};
use url::Url;

use super::connecting_to;
use crate::idle_cache::IdleCache;

#[derive(Clone)]
pub struct BrowserTool {
    pub browsers: IdleCache<SessionId, Browser>,
    pub session: SessionId,
    /// In place of the browser that is found on the path.
    pub command: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    action: ActionName,
    url: Option<String>,
    /// Its number in the latest result
    element: Option<u32>,
    /// End it with a line break to press Enter
    text: Option<String>,
    /// JavaScript for the page. You get its last value, so `await` a promise
    script: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ActionName {
    Navigate,
    Read,
    Click,
    Fill,
    Evaluate,
    Screenshot,
}

/// An action with the arguments that it needs.
enum Step {
    Navigate(Url),
    Read,
    Click { element: u32 },
    Fill { element: u32, text: String },
    Evaluate { script: String },
    Screenshot,
}

impl Step {
    fn from_input(Input { action, url, element, text, script }: Input) -> Result<Self, ToolError> {
        let has_url = url.as_ref().is_some_and(|url| !url.trim().is_empty());
        Ok(match action {
            ActionName::Navigate => Self::Navigate(parse_url(&required(url, "url")?)?),
            _ if has_url => return Err("Only `navigate` takes `url`. The other actions use the open page.".into()),
            ActionName::Read => Self::Read,
            ActionName::Click => Self::Click { element: required(element, "element")? },
            ActionName::Fill => Self::Fill { element: required(element, "element")?, text: required(text, "text")? },
            ActionName::Evaluate => Self::Evaluate { script: required(script, "script")? },
            ActionName::Screenshot => Self::Screenshot,
        })
    }
}

fn required<T>(argument: Option<T>, name: &str) -> Result<T, ToolError> {
    argument.ok_or_else(|| format!("This action needs `{name}`. Nothing was run. Call it again."))
}

impl Tool for BrowserTool {
    const INFO: ToolInfo = ToolInfo::new("browser", Effect::Outside, ToolKind::Fetch);
    const DESCRIPTION: &str = "Use a real browser. Each action gives the page's text and its numbered elements.";
    type Input = Input;

    async fn prepare(&self, input: Input, context: ToolContext) -> Result<Prepared, ToolError> {
        let step = Step::from_input(input)?;
        let url = match &step {
            Step::Navigate(url) => url.clone(),
            _ => self.open_page().await.ok_or("No page is open. Navigate to one first.")?,
        };
        let tool = self.clone();
        Ok(connecting_to(&url, context, |context, decide| tool.run(step, context, decide)))
    }
}

impl BrowserTool {
    async fn open_page(&self) -> Option<Url> {
        self.browsers.slot(self.session.clone()).lock().await.as_ref()?.url.clone()
    }

    async fn run(self, step: Step, context: ToolContext, decide: Decide) -> Result<Reply, ToolError> {
        let mut slot = self.browsers.slot(self.session.clone()).lock_owned().await;
        let browser = match slot.take().filter(Browser::is_alive) {
            Some(browser) => browser,
            None => self.launch(context, decide).await?,
        };
        let browser = slot.insert(browser);
        let page = match step {
            Step::Navigate(url) => browser.navigate(url).await?,
            Step::Read => browser.read().await?,
            Step::Click { element } => browser.click(element).await?,
            Step::Fill { element, text } => browser.fill(element, &text).await?,
            Step::Evaluate { script } => browser.run_script(&script).await?,
            Step::Screenshot => {
                let image = ("image/png".into(), browser.screenshot().await?);
                return Ok(Reply { images: vec![image], ..Reply::default() });
            }
        };
        Ok(Reply::text(page))
    }

    async fn launch(&self, context: ToolContext, decide: Decide) -> Result<Browser, ToolError> {
        let command = self.command.as_deref().or_else(|| installed(BROWSERS, &context.environment));
        let command = command.ok_or("No Chrome or Chromium is on the PATH. The person can set web.browser_command.")?;
        let gateway = Gateway::open(&context.environment, decide).await?;
        Browser::launch(command, context.environment, gateway).await
    }
}
