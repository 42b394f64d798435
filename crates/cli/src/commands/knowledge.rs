use std::{
    io::BufRead,
    time::{Duration, Instant},
};

use clap::{Args, Subcommand};
use tiller_protocol::{
    Error, KnowledgeHit, KnowledgeOperations, KnowledgeQuery, KnowledgeRef, LintFinding, Result, Severity, Standing,
    WorkspaceRef, text,
};

use crate::{
    Exit,
    context::{Client, Flags},
    output::{self, name, table},
};

/// How long a stream of queries goes on with the memories and settings that it has read.
const READER_LIFE: Duration = Duration::from_secs(1);

#[derive(Subcommand)]
pub enum Command {
    /// Search the project's knowledge, your own, and memory
    Search(Search),
    /// List the files of the library
    List,
    /// Check frontmatter, links, staleness and drift from the code; exit 1 on an error
    Lint {
        /// First mend links to moved files, and the generated index
        #[arg(long)]
        fix: bool,
    },
    /// Record that you have checked a note against the code
    Verify { path: String },
    /// Have the `embedding` role's model embed the notes, and wait for it
    Embed {
        /// A query to embed too, so that a search for it goes by meaning as well
        query: Option<String>,
    },
}

#[derive(Args)]
pub struct Search {
    /// Plain text
    #[arg(required_unless_present = "stdin", conflicts_with = "stdin")]
    query: Vec<String>,
    /// Read a query a line, and answer each with a line
    #[arg(long)]
    stdin: bool,
    #[arg(long, default_value_t = 10, value_name = "N")]
    limit: usize,
}

impl Command {
    pub async fn execute(self, flags: Flags) -> Result<Exit> {
        let service = flags.service()?;
        let workspace = flags.workspace()?;
        match self {
            Self::Search(search) => search.execute(&service, &workspace, &flags).await,
            Self::List => flags.show(service.knowledge_list(WorkspaceRef { workspace }).await?.entries, |entries| {
                let rows = entries
                    .iter()
                    .map(|entry| [entry.path.clone(), name(&entry.handling), name(&entry.status), entry.title.clone()]);
                table(
                    ["path", "handling", "status", "title"],
                    rows,
                    "There is no knowledge here. `tiller init` sets some up.",
                )
            }),
            Self::Lint { fix } => lint(&service, WorkspaceRef { workspace }, fix, &flags).await,
            Self::Verify { path } => {
                let path = path.trim_start_matches("./").into();
                flags.show(service.knowledge_verify(KnowledgeRef { workspace, path }).await?.entry, |entry| {
                    format!("Verified {}.", entry.path)
                })
            }
            Self::Embed { query } => {
                let count = service
                    .local()?
                    .embed(&service.local()?.reader(&workspace, false).await?, &query.unwrap_or_default())
                    .await?;
                flags.show(count, |count| format!("Texts embedded: {count}."))
            }
        }
    }
}

impl Search {
    /// It blocks, since nothing else runs in this process.
    async fn execute(self, service: &Client, workspace: &str, flags: &Flags) -> Result<Exit> {
        if matches!(service, Client::Remote(_)) && !self.stdin {
            let limit = u32::try_from(self.limit).ok();
            let query = KnowledgeQuery { workspace: workspace.into(), query: self.query.join(" "), limit };
            return flags.show(service.knowledge_search(query).await?, |hits| listing(hits));
        }
        let mut reader = service.local()?.reader(workspace, self.stdin).await?;
        let mut made = Instant::now();
        if !self.stdin {
            return flags.show(reader.search(&self.query.join(" "), self.limit), |hits| listing(hits));
        }
        for line in std::io::stdin().lock().split(b'\n') {
            let line = line.map_err(|cause| Error::bad_input(text!("stdin-unreadable", cause)))?;
            if made.elapsed() > READER_LIFE {
                reader = service.local()?.reader(workspace, true).await?;
                made = Instant::now();
            }
            flags.show(reader.search(&String::from_utf8_lossy(&line), self.limit), |hits| listing(hits) + "\n")?;
        }
        Ok(Exit::Done)
    }
}

fn listing(hits: &[KnowledgeHit]) -> String {
    let lines = |KnowledgeHit { path, title, snippet, status, .. }: &KnowledgeHit| {
        let label = if *status == Standing::Stable { String::new() } else { format!(" ({})", name(status)) };
        format!("{path}  {title}{label}\n    {snippet}")
    };
    if hits.is_empty() { "Nothing matches.".into() } else { hits.iter().map(lines).collect::<Vec<_>>().join("\n") }
}

async fn lint(service: &Client, workspace: WorkspaceRef, fix: bool, flags: &Flags) -> Result<Exit> {
    if fix {
        service
            .knowledge_mend(workspace.clone())
            .await?
            .iter()
            .for_each(|path| output::note(text!("wrote-file", path)));
    }
    let health = service.knowledge_lint(workspace).await?;
    flags.show(&health.findings, |findings| {
        let line = |LintFinding { path, rule, severity, message, .. }: &LintFinding| {
            format!("{path}: {} [{rule}] {message}\n", name(severity))
        };
        format!(
            "{}Health: {} of 100. Files: {}.",
            findings.iter().map(line).collect::<String>(),
            health.score,
            health.files
        )
    })?;
    Ok(if health.findings.iter().any(|finding| finding.severity == Severity::Error) {
        Exit::Failed
    } else {
        Exit::Done
    })
}
