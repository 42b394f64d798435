use clap::{ArgGroup, Subcommand};
use tiller_protocol::{
    Error, KeyVerdict, Nothing, Registry, Result, SecretOperations, SecretRef, StoreSecret, Text, VerifiedSecret,
    VerifySecret, text,
};

use crate::{
    Exit,
    context::{Flags, named, read_stdin},
    language::say,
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
    /// Ask a secret's provider or registry who owns it; without a name, do so for each
    Verify {
        name: Option<String>,
        /// What it is for: github, gitlab, forgejo or npm [default: its name decides]
        #[arg(long, requires = "name", value_parser = named::<Registry>)]
        registry: Option<Registry>,
        /// The address of that registry, if it is a server of your own
        #[arg(long, requires = "registry")]
        url: Option<String>,
        /// Only check that the keychain hands it over, and ask nobody
        #[arg(long, conflicts_with = "registry")]
        offline: bool,
    },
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
            Self::Verify { name, registry, url, offline } => {
                let names = match name {
                    Some(name) => vec![name],
                    None => service.secret_list(Nothing {}).await?,
                };
                let mut all = Vec::new();
                for name in names {
                    all.push(service.secret_verify(VerifySecret { name, registry, url: url.clone(), offline }).await?);
                }
                flags.show(&all, |all| say(Text::lines(all.iter().map(|secret| secret.message.clone()))))?;
                Ok(conclude(&all))
            }
            Self::Remove { name } => {
                service.secret_remove(SecretRef { name: name.clone() }).await?;
                flags.show(name, |name| format!("Removed `{name}`."))
            }
        }
    }
}

fn conclude(all: &[VerifiedSecret]) -> Exit {
    let has = |verdict| all.iter().any(|secret| secret.verdict == verdict);
    if has(KeyVerdict::Refused) {
        Exit::NeedsPerson
    } else if has(KeyVerdict::Unanswered) {
        Exit::Failed
    } else {
        Exit::Done
    }
}
