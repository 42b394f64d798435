//! A page as Markdown.

use std::time::Duration;

use htmd::HtmlToMarkdown;
use reqwest::header::{ACCEPT, LOCATION};
use tiller_protocol::Text;
use url::Url;

use super::Gateway;
use crate::{Reply, http};

const LARGEST_PAGE: usize = 5 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);
const UNREAD: &[&str] = &["head", "script", "style", "noscript", "template", "svg", "iframe"];
/// The converter recurses once for each level of a page's nesting.
const STACK: usize = 256 << 20;

/// The address where it ended up, and what is there.
pub async fn fetch(gateway: &Gateway, mut url: Url) -> Result<(Url, Reply), String> {
    for _ in 0..=http::MOST_REDIRECTS {
        let request =
            gateway.client(&url).await?.get(url.clone()).header(ACCEPT, "text/markdown, text/html, */*;q=0.8");
        let failed = |why: Text| format!("{} cannot be fetched: {why}.", url.authority());
        let response = request.timeout(TIMEOUT).send().await.map_err(http::explain).map_err(failed)?;
        let status = response.status();
        if let Some(next) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
            let next = url
                .join(&String::from_utf8_lossy(next.as_bytes()))
                .map_err(|cause| failed(Text::verbatim(cause.to_string())))?;
            url = http::parse_url(next.as_str())?;
            continue;
        }
        let mut reply = read(http::Body::read(response, LARGEST_PAGE).await.map_err(failed)?).await?;
        if !status.is_success() {
            reply = Reply::error(format!("HTTP {status}\n{}", crate::shorten(&reply.text, 2000)));
        }
        return Ok((url, reply));
    }
    Err(format!("It redirects more than {} times.", http::MOST_REDIRECTS))
}

async fn read(body: http::Body) -> Result<Reply, String> {
    let mut text = match body.essence() {
        "text/html" | "application/xhtml+xml" => markdown(body.text()).await?,
        _ if body.is_text() => body.text(),
        kind if kind.starts_with("image/") && !body.is_cut => {
            return Ok(Reply { images: vec![(kind.into(), body.bytes)], ..Reply::text("An image.") });
        }
        kind => return Err(format!("It is {kind}, which is not text. Download it with a command instead.")),
    };
    if body.is_cut {
        text += &format!("\n[The page is cut off at {} MB.]", LARGEST_PAGE >> 20);
    }
    Ok(Reply::text(text))
}

async fn markdown(html: String) -> Result<String, String> {
    let (sender, converted) = tokio::sync::oneshot::channel();
    let convert = move || sender.send(HtmlToMarkdown::builder().skip_tags(UNREAD.into()).build().convert(&html)).ok();
    std::thread::Builder::new().stack_size(STACK).spawn(convert).map_err(|cause| cause.to_string())?;
    let converted = tokio::time::timeout(TIMEOUT, converted).await;
    converted.ok().and_then(|text| text.ok()?.ok()).ok_or_else(|| "The page's HTML cannot be read.".into())
}
