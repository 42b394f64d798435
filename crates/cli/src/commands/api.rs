use clap::Args;
use serde_json::Value;
use tiller_protocol::{Error, Result, Transport, text};

use crate::{
    Exit,
    context::{Flags, read_stdin},
    output,
};

#[derive(Args)]
pub struct Api {
    /// Such as session/list. `tiller help --json` has them all
    operation: String,
    /// Its input, or - to read it from standard input
    #[arg(value_name = "JSON")]
    input: Option<String>,
}

impl Api {
    /// A turn that the operation starts runs until it ends or needs a person.
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let text = if self.input.as_deref() == Some("-") { Some(read_stdin()?) } else { self.input };
        let input = text.map_or(Ok(Value::Null), |text| serde_json::from_str(&text));
        let input = input.map_err(|cause| Error::bad_input(text!("input-not-json", cause)))?;
        let service = flags.service()?;
        output::json(&service.call(self.operation, input).await?);
        service.finish().await?;
        Ok(Exit::Done)
    }
}
