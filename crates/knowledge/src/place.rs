//! Where knowledge lies, and the one way to read a file of it.

use std::{
    fs::File,
    io::{Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::frontmatter::normalize;

pub const LARGEST_FILE: u64 = 2 << 20;

#[derive(Clone)]
pub struct Place {
    pub workspace: PathBuf,
    /// The person's home folder.
    pub home: Option<PathBuf>,
    /// Without it, only the person's own knowledge is read.
    pub is_trusted: bool,
    /// Whether no model may see this path, once its links are followed.
    pub is_secret: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
}

/// How the files under a folder are to be understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Okf,
    Cortex,
    CursorRules,
    Rules,
    Skills,
    Commands,
    Instructions,
}

const PROJECT: &[(&str, Layout)] = &[
    (".agents", Layout::Okf),
    (".agent", Layout::Cortex),
    (".claude/skills", Layout::Skills),
    (".claude/commands", Layout::Commands),
    (".claude/rules", Layout::Rules),
    (".cursor/rules", Layout::CursorRules),
];
const PERSONAL: &[(&str, Layout)] = &[
    ("~/.agents", Layout::Okf),
    ("~/.agent", Layout::Cortex),
    ("~/.claude/skills", Layout::Skills),
    ("~/.claude/commands", Layout::Commands),
];

impl Place {
    /// A trusted workspace with no personal knowledge and no secrets.
    pub fn of(workspace: impl Into<PathBuf>) -> Self {
        Self { workspace: workspace.into(), home: None, is_trusted: true, is_secret: Arc::new(|_| false) }
    }

    /// The folders of knowledge that exist, the project's first.
    pub fn roots(&self) -> Vec<(&'static str, Layout)> {
        let is_own = self.home.as_ref().is_some_and(|home| self.is_trusted || *home != self.workspace);
        let known = PROJECT.iter().filter(|_| self.is_trusted).chain(PERSONAL.iter().filter(|_| is_own));
        known.copied().filter(|(path, _)| self.locate(path).is_dir()).collect()
    }

    pub fn locate(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), &self.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.workspace.join(path),
        }
    }

    /// The name of a file of the workspace, with `/` on every system.
    pub fn name(&self, file: &Path) -> Option<String> {
        Some(file.strip_prefix(&self.workspace).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    /// For text that a model will see.
    pub fn read(&self, path: &str) -> Result<String, String> {
        let file = self.locate(path);
        if (self.is_secret)(&file) { Err("it leads to a secret path".into()) } else { read(&file) }
    }
}

/// The folder of knowledge that a path is in, its layout, and the rest of the path.
pub fn root_of(path: &str) -> (&'static str, Layout, &str) {
    let inside =
        |(root, layout): &(&'static str, Layout)| Some((*root, *layout, path.strip_prefix(root)?.strip_prefix('/')?));
    PROJECT.iter().chain(PERSONAL).find_map(inside).unwrap_or(("", Layout::Instructions, path))
}

pub fn is_markdown(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, end)| ["md", "mdc", "markdown"].iter().any(|it| end.eq_ignore_ascii_case(it)))
}

/// The text of a file, normalized. The error completes "It was skipped: ".
pub fn read(file: &Path) -> Result<String, String> {
    let bytes = read_bytes(file)?;
    match String::from_utf8_lossy(&bytes) {
        text if text.contains('\0') => Err("it is not UTF-8 text".into()),
        text => Ok(normalize(&text).into_owned()),
    }
}

pub fn read_bytes(file: &Path) -> Result<Vec<u8>, String> {
    let facts = file.metadata().map_err(|cause| cause.to_string())?;
    if !facts.is_file() {
        return Err("it is no ordinary file".into());
    } else if facts.len() > LARGEST_FILE {
        return Err(format!("it is over {} MB", LARGEST_FILE >> 20));
    }
    let mut bytes = Vec::with_capacity(facts.len() as usize + 1);
    File::open(file).and_then(|it| it.take(LARGEST_FILE).read_to_end(&mut bytes)).map_err(|cause| cause.to_string())?;
    Ok(bytes)
}

/// Replaces a file in one step. A link stays a link, and the file keeps its permissions.
pub fn write(file: &Path, bytes: &[u8]) -> tiller_protocol::Result<()> {
    let attempt = || {
        let file = dunce::canonicalize(file).unwrap_or_else(|_| file.into());
        let folder = file.parent().unwrap_or(&file);
        std::fs::create_dir_all(folder)?;
        // Made as any file is, since a temporary one would be its owner's alone.
        let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        draft.write_all(bytes)?;
        if let Ok(old) = file.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.persist(&file).map(drop).map_err(|failed| failed.error)
    };
    attempt().map_err(|cause| {
        let message = format!("{} cannot be written: {cause}. Check its folder's permissions.", file.display());
        tiller_protocol::Error::new(tiller_protocol::ErrorCode::Storage, message)
    })
}

/// Writes `text` with the line ends and the byte order mark that the file has now.
pub fn rewrite(file: &Path, text: &str) -> tiller_protocol::Result<()> {
    let old = read_bytes(file).unwrap_or_default();
    let mark = if old.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    let line_end = if old.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    write(file, format!("{mark}{}", normalize(text).replace('\n', line_end)).as_bytes())
}

/// A short hash that tells one text from another.
pub fn version(text: impl AsRef<[u8]>) -> String {
    blake3::hash(text.as_ref()).to_hex()[..16].into()
}
