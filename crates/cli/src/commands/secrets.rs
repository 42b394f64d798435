use clap::{ArgGroup, Subcommand};
use tiller_protocol::{Error, Nothing, Result, SecretOperations, SecretRef, StoreSecret, text};

use crate::{
    Exit,
    context::{Flags, read_stdin},
};

/// No command takes a value as an argument, where other users and the shell's history would see it.
#[derive(Subcommand)]
pub enum Command {
    /// Put a secret into the keychain
    #[command(group = ArgGroup::new("source").args(["from_env", "stdin"]).required(true))]
    Store {
        /// A provider's id, or any other name
        name: String,
        /// Take the value from this environment variable
        #[arg(long, value_name = "VAR")]
        from_env: Option<String>,
        /// Read the value from standard input
        #[arg(long)]
        stdin: bool,
    },
    /// List the names of the stored secrets
    List,
    /// Check that the keychain hands a secret over, or all of them
    Verify { name: Option<String> },
    /// Take a secret out of the keychain
    Remove { name: String },
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        match self {
            Self::Store { name, from_env, stdin: _ } => {
                let unset = || Error::bad_input(text!("from-env-unset"));
                let value =
                    from_env.map_or_else(read_stdin, |variable| std::env::var(variable).map_err(|_| unset()))?;
                service.secret_store(StoreSecret { name: name.clone(), value }).await?;
                flags.show(name, |name| format!("Stored `{name}` in the keychain."))
            }
            Self::List => flags.show(service.secret_list(Nothing {}).await?, |names| names.join("\n")),
            Self::Verify { name } => {
                let names = match name {
                    Some(name) => vec![name],
                    None => service.secret_list(Nothing {}).await?,
                };
                for name in names.iter().cloned() {
                    service.secret_verify(SecretRef { name }).await?;
                }
                flags.show(names, |names| {
                    names.iter().map(|name| format!("`{name}` is in the keychain.")).collect::<Vec<_>>().join("\n")
                })
            }
            Self::Remove { name } => {
                service.secret_remove(SecretRef { name: name.clone() }).await?;
                flags.show(name, |name| format!("Removed `{name}`."))
            }
        }
    }
}
