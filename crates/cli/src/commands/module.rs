use std::path::PathBuf;

use clap::{ArgGroup, Subcommand};
use serde_json::Value;
use tiller_knowledge::module::envelope;
use tiller_protocol::{Error, ModuleOperations, ModuleQuery, Result, RunModule, text};

use crate::{
    Exit,
    context::{Client, Flags, read_file, until_interrupted},
    output::{self, table},
};

/// Tiller's codes for a request that it refused before any model was called.
const REFUSALS: &[&str] = &["E1001", "E1005", "E4006", "E4007"];

#[derive(Subcommand)]
pub enum Command {
    /// The modules of the four search paths
    List,
    /// A module's job and the schema of its input
    Show { name: String },
    /// Run a module and print its envelope; exit 2 on bad input, 1 on bad output
    #[command(group(ArgGroup::new("given").required(true)))]
    Run {
        name: String,
        /// A JSON object
        #[arg(long, group = "given", value_name = "JSON")]
        input: Option<String>,
        /// Free text, for $ARGUMENTS
        #[arg(long, group = "given", value_name = "TEXT", allow_hyphen_values = true)]
        args: Option<String>,
    },
    /// Judge a v2.2 envelope, or the one in a test vector, with no repair; exit 1 if it is rejected
    Check { file: PathBuf },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let workspace = flags.workspace()?;
        let list = async || {
            let list = service.module_list(ModuleQuery { workspace: workspace.clone(), trust: flags.trust }).await?;
            list.problems.iter().for_each(output::note);
            Result::<_>::Ok(list.modules)
        };
        match self {
            Self::List => flags.show(list().await?, |modules| {
                let rows = modules
                    .iter()
                    .map(|module| [module.name.clone(), module.layout.clone(), module.responsibility.clone()]);
                table(["name", "layout", "responsibility"], rows, "No modules. They go into cognitive/modules/.")
            }),
            Self::Show { name } => {
                let module = list().await?.into_iter().find(|module| module.name.eq_ignore_ascii_case(&name));
                let module = module.ok_or_else(|| Error::not_found(text!("module-not-listed", name)))?;
                flags.show(module, |module| {
                    format!(
                        "{} {}: {}\n{}\n{:#}",
                        module.name, module.version, module.responsibility, module.path, module.input
                    )
                })
            }
            Self::Run { name, input, args } => {
                let input = match input {
                    Some(text) => Value::Object(
                        serde_json::from_str(&tiller_io::decode_text(text.as_bytes()).map_err(Error::internal)?)
                            .map_err(|cause| Error::bad_input(text!("module-input-not-object", cause)))?,
                    ),
                    None => args.into(),
                };
                let quit = until_interrupted()?;
                let asked =
                    RunModule { workspace: workspace.clone(), name, input, model: flags.model()?, trust: flags.trust };
                let run = match &service {
                    Client::Local(service) => service.run_module(asked, quit.clone()).await,
                    Client::Remote(_) => match quit.run_until_cancelled(service.module_run(asked)).await {
                        Some(run) => run,
                        None => return Ok(Exit::Interrupted),
                    },
                };
                service.shut_down().await;
                let run = run?;
                let exit = report(&run.envelope, &flags)?;
                let is_refused =
                    run.session.is_none() && REFUSALS.iter().any(|code| run.envelope["error"]["code"] == *code);
                Ok(if quit.is_cancelled() {
                    Exit::Interrupted
                } else if is_refused {
                    Exit::BadInput
                } else {
                    exit
                })
            }
            Self::Check { file } => {
                let name = file.display().to_string();
                let whole: Value = serde_json::from_str(&read_file(&file)?)
                    .map_err(|cause| Error::bad_input(text!("module-file-invalid", name, cause)))?;
                match envelope::check(whole.get("envelope").unwrap_or(&whole)) {
                    Ok(()) => flags.show(serde_json::json!({"ok": true}), |_| "Accepted.".into()),
                    Err(fault) => report(&fault.envelope(), &flags),
                }
            }
        }
    }
}

fn report(envelope: &Value, flags: &Flags) -> Result<Exit> {
    flags.show(envelope, |envelope| format!("{envelope:#}"))?;
    let Some((code, message)) = envelope["error"]["code"].as_str().zip(envelope["error"]["message"].as_str()) else {
        return Ok(Exit::Done);
    };
    output::note(text!("module-failed", code, message));
    Ok(Exit::Failed)
}
