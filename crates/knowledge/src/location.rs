//! Where knowledge lies, and the one way to read or write a file of it.
//!
//! A path is resolved once, checked, and then opened with no link followed, so a command that swaps a link in
//! meanwhile cannot lead Tiller to another file.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use tiller_protocol::{Error, ErrorCode, Text, text};
use tiller_sandbox::folder::{self, Folder};
use tiller_secrets::Masker;

use crate::{frontmatter::normalize, links};

pub const LARGEST_FILE: u64 = 2 << 20;

#[derive(Clone)]
pub struct Location {
    pub workspace: PathBuf,
    /// The root of the git checkout that the workspace is a subfolder of, or else the workspace. Each folder up to
    /// there has knowledge of its own, whose paths start with `../`.
    pub checkout: PathBuf,
    /// The person's home folder.
    pub home: Option<PathBuf>,
    /// The person trusts the workspace. If not, only their own knowledge is read.
    pub is_trusted: bool,
    /// Whether no model may see this path, once its links are followed.
    pub is_secret: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    /// Masks what is indexed, before any snippet is cut from it.
    pub masker: Masker,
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

impl Location {
    /// A trusted workspace with no personal knowledge and no secrets.
    pub fn of(workspace: impl Into<PathBuf>) -> Self {
        let workspace = workspace.into();
        Self {
            checkout: workspace.clone(),
            workspace,
            home: None,
            is_trusted: true,
            is_secret: Arc::new(|_| false),
            masker: Masker::new(Arc::default()),
        }
    }

    /// The folders of knowledge that exist: the workspace's, then those above it, then the person's.
    pub fn roots(&self) -> Vec<(String, Layout)> {
        let is_own = self.home.as_ref().is_some_and(|home| self.is_trusted || *home != self.workspace);
        let at = |level: String| PROJECT.iter().map(move |(path, layout)| (format!("{level}{path}"), *layout));
        let personal = PERSONAL.iter().filter(|_| is_own).map(|(path, layout)| (path.to_string(), *layout));
        let known = self.levels().filter(|_| self.is_trusted).flat_map(at).chain(personal);
        known.filter(|(path, _)| self.locate(path).is_dir()).collect()
    }

    /// The ways from the workspace to each folder up to the checkout's root: none, `../`, `../../` and so on.
    pub fn levels(&self) -> impl DoubleEndedIterator<Item = String> + use<> {
        let depth = self.workspace.strip_prefix(&self.checkout).map_or(0, |inner| inner.iter().count());
        (0..=depth).map(|up| "../".repeat(up))
    }

    /// Each of these names at each level where it exists, the nearest first.
    pub fn find<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = String> + 'a {
        let paths = self.levels().flat_map(move |level| names.iter().map(move |name| format!("{level}{name}")));
        paths.filter(|path| self.locate(path).exists())
    }

    /// Whether a path goes no further up than the checkout's root.
    pub fn reaches(&self, path: &str) -> bool {
        let path = format!("{path}/");
        self.levels().any(|level| level == level_of(&path))
    }

    /// The folder of the level that a path is at.
    pub(crate) fn base_of(&self, path: &str) -> &Path {
        self.workspace.ancestors().take(level_of(path).matches('/').count() + 1).last().unwrap_or(&self.workspace)
    }

    /// What the knowledge at `from` calls `file`: a rule at the checkout's root has its globs start there.
    pub(crate) fn name_from(&self, from: &str, file: &str) -> Option<String> {
        let inner = slashed(self.workspace.strip_prefix(self.base_of(from)).ok()?)?;
        Some(links::join(&inner, file)).filter(|name| level_of(name).is_empty())
    }

    pub fn locate(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), &self.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.base_of(path).join(path.trim_start_matches("../")),
        }
    }

    /// The name of a file of the checkout, from the workspace and with `/` on every system.
    pub fn name(&self, file: &Path) -> Option<String> {
        let from = |level: String| Some(format!("{level}{}", slashed(file.strip_prefix(self.base_of(&level)).ok()?)?));
        self.levels().find_map(from)
    }

    /// The text of a file, normalized. The error completes "It was skipped: ".
    pub fn read(&self, path: &str) -> Result<String, Text> {
        match tiller_io::decode_text_lossy(&self.read_bytes(path)?) {
            text if text.contains('\0') => Err(text!("not-utf8")),
            text => Ok(normalize(&text).into_owned()),
        }
    }

    pub(crate) fn read_bytes(&self, path: &str) -> Result<Vec<u8>, Text> {
        read_whole(self.open(path)?)
    }

    pub(crate) fn open(&self, path: &str) -> Result<File, Text> {
        open(&self.checked(path).map_err(|cause| Text::verbatim(cause.to_string()))?)
    }

    /// Writes `text` with the line ends and the byte order mark that the file has now.
    pub fn rewrite(&self, path: &str, text: &str) -> tiller_protocol::Result<()> {
        let attempt = || {
            let real = self.checked(path)?;
            let old = open(&real).and_then(read_whole).unwrap_or_default();
            let mark = if old.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
            let line_end = if old.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
            replace(&real, format!("{mark}{}", normalize(text).replace('\n', line_end)).as_bytes())
        };
        attempt().map_err(|cause| unwritable(&self.locate(path), &cause))
    }

    /// Where a path leads, unless that is secret.
    fn checked(&self, path: &str) -> io::Result<PathBuf> {
        let file = self.locate(path);
        let real = resolve(&file)?;
        if (self.is_secret)(&real) || (file != real && (self.is_secret)(&file)) {
            return Err(io::Error::other(text!("leads-to-secret-path")));
        }
        Ok(real)
    }
}

/// The folder of knowledge that a path is in, its layout, and the rest of the path.
pub fn root_of(path: &str) -> (&str, Layout, &str) {
    let inside = |start: usize, (root, layout): &(&str, Layout)| {
        let rest = path[start..].strip_prefix(root)?.strip_prefix('/')?;
        Some((&path[..start + root.len()], *layout, rest))
    };
    let project = PROJECT.iter().find_map(|root| inside(level_of(path).len(), root));
    project.or_else(|| PERSONAL.iter().find_map(|root| inside(0, root))).unwrap_or(("", Layout::Instructions, path))
}

/// The `../` that a path starts with, however many.
pub fn level_of(path: &str) -> &str {
    &path[..path.len() - path.trim_start_matches("../").len()]
}

fn slashed(path: &Path) -> Option<String> {
    path.to_str().map(|_| tiller_io::with_slashes(path))
}

pub fn is_markdown(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, end)| ["md", "mdc", "markdown"].iter().any(|known| end.eq_ignore_ascii_case(known)))
}

/// Reads a file with no check for secret paths: one that the person names, or whose bytes no model sees.
pub fn read_bytes(file: &Path) -> Result<Vec<u8>, Text> {
    read_whole(open(&resolve(file).map_err(|cause| Text::verbatim(cause.to_string()))?)?)
}

/// Replaces a file in one step. A link stays a link, and the file keeps its permissions.
pub fn write(file: &Path, bytes: &[u8]) -> tiller_protocol::Result<()> {
    resolve(file).and_then(|real| replace(&real, bytes)).map_err(|cause| unwritable(file, &cause))
}

/// The absolute path with no link in it. Its last parts need not exist.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match tiller_io::canonicalize(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            let path = std::path::absolute(path)?;
            let (parent, name) = path.parent().zip(path.file_name()).ok_or(cause)?;
            Ok(resolve(parent)?.join(name))
        }
        other => other,
    }
}

fn open(real: &Path) -> Result<File, Text> {
    folder::open_file(real).map_err(|cause| match real.metadata() {
        Ok(facts) if !facts.is_file() => text!("not-an-ordinary-file"),
        _ => Text::verbatim(cause.to_string()),
    })
}

fn read_whole(file: File) -> Result<Vec<u8>, Text> {
    let size = file.metadata().map_err(|cause| Text::verbatim(cause.to_string()))?.len();
    if size > LARGEST_FILE {
        return Err(text!("over-megabytes", megabytes = LARGEST_FILE >> 20));
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(LARGEST_FILE).read_to_end(&mut bytes).map_err(|cause| Text::verbatim(cause.to_string()))?;
    Ok(bytes)
}

fn replace(real: &Path, bytes: &[u8]) -> io::Result<()> {
    let (parent, name) = folder::split(real)?;
    let folder = Folder::create(parent)?;
    let draft_name = OsString::from(format!(".{:016x}.tmp", fastrand::u64(..)));
    let mut draft = folder.create_file(&draft_name)?;
    let mut save = || {
        if let Ok(old) = folder.open_file(name) {
            draft.set_permissions(old.metadata()?.permissions())?;
        }
        draft.write_all(bytes)?;
        folder.rename(&draft_name, name)
    };
    save().inspect_err(|_| drop(folder.remove_file(&draft_name)))
}

fn unwritable(file: &Path, cause: &io::Error) -> Error {
    let message = text!("knowledge-unwritable", file = file.display(), cause);
    Error::new(ErrorCode::Storage, message)
}

/// A short hash that tells one text from another.
pub fn version(text: impl AsRef<[u8]>) -> String {
    blake3::hash(text.as_ref()).to_hex()[..16].into()
}
