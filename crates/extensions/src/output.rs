//! The results that the tools of several features give.

use tiller_connectors::Reply;
use tiller_protocol::Outcome;
use tiller_store::Blobs;
use tiller_tools::{Output, ToolError};

/// What another system replied, with its images stored.
pub async fn from_reply(reply: Reply, blobs: &Blobs) -> Result<Output, ToolError> {
    if reply.images.is_empty() {
        return Ok(convert(reply, blobs));
    }
    let blobs = blobs.clone();
    Ok(tiller_io::blocking(move || Ok(convert(reply, &blobs))).await.map_err(|error| error.message)?)
}

pub fn cancelled() -> Output {
    Output { outcome: Outcome::Cancelled, ..Output::new("Stopped before it had finished.", None) }
}

fn convert(reply: Reply, blobs: &Blobs) -> Output {
    let mut output = if reply.is_error { Output::error(reply.text) } else { Output::new(reply.text, None) };
    for (_, bytes) in reply.images {
        match tiller_providers::admit_image(blobs, &bytes) {
            Ok(image) => output.images.push(image),
            Err(error) => output.text += &format!("\n[An image was left out. {error}]"),
        }
    }
    if output.text.trim().is_empty() {
        output.text = if output.images.is_empty() { "[No output]" } else { "[An image]" }.into();
    }
    output
}
