//! Makes what a tool said fit for a model: plain, masked and short, with the whole of a long text kept in a file.

use tiller_io::blocking;
use tiller_protocol::{SessionId, ToolCall, ToolKind};
use tiller_sandbox::plain_text;
use tiller_secrets::Masker;
use tiller_store::Outputs;
use tiller_tools::{MAX_OUTPUT_BYTES, bound, excerpt};

use super::Turn;

pub(super) struct Fitted {
    pub text: String,
    /// The name of the file that has all of it, if it was cut.
    pub full_output: Option<String>,
}

impl Turn {
    /// The log masks too, but scripts and hooks get the result before it, and a cut may split a secret.
    pub(super) async fn fit_output(&self, call: &ToolCall, mut text: String, masker: Masker) -> Fitted {
        // A file must be seen as it is to be edited. Another system's tool may pass on what a command printed.
        let quotes_files =
            matches!(self.engine.tools.kind(&call.tool), ToolKind::Read | ToolKind::Search | ToolKind::Edit);
        if !quotes_files && text.contains("\x1b[") {
            text = plain_text(&text);
        }
        let outputs = self.engine.store.outputs();
        let session = self.journal.session.id.clone();
        if text.len() <= MAX_OUTPUT_BYTES {
            return fit(text, &masker, &outputs, &session);
        }
        let fitted = blocking(move || Ok(fit(text, &masker, &outputs, &session))).await;
        fitted.unwrap_or_else(|error| Fitted { text: error.to_string(), full_output: None })
    }
}

fn fit(mut text: String, masker: &Masker, outputs: &Outputs, session: &SessionId) -> Fitted {
    masker.mask_in_place(&mut text);
    if text.len() <= MAX_OUTPUT_BYTES {
        return Fitted { text, full_output: None };
    }
    match outputs.write(session, &text).and_then(|name| Ok((outputs.path(&name)?, name))) {
        Ok((path, name)) => Fitted { text: excerpt(&text, &path), full_output: Some(name) },
        Err(error) => {
            let text = format!("{}\n[What is left out could not be kept. {error}]", bound(text));
            Fitted { text, full_output: None }
        }
    }
}
