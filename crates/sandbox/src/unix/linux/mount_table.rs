//! A process's mounts, as `/proc` lists them.

use std::{
    ffi::OsString,
    fs,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

pub(super) struct MountTable(Vec<Mount>);

pub(super) struct Mount {
    pub id: u64,
    /// The file system's major and minor number.
    pub device: (u32, u32),
    /// The folder of the file system that is mounted.
    pub root: PathBuf,
    pub point: PathBuf,
    pub kind: String,
    pub options: String,
}

impl MountTable {
    pub fn read() -> Self {
        Self::of("self")
    }

    /// `process` is a name in `/proc`. The table is empty if that process is gone.
    pub fn of(process: &str) -> Self {
        let table = fs::read(format!("/proc/{process}/mountinfo")).unwrap_or_default();
        Self(table.split(|byte| *byte == b'\n').filter_map(Mount::parse).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mount> {
        self.0.iter()
    }

    /// The mount that holds a resolved path.
    pub fn around(&self, path: &Path) -> Option<&Mount> {
        self.iter().filter(|mount| path.starts_with(&mount.point)).max_by_key(|mount| &mount.point)
    }

    pub fn has_mounts_beneath(&self, folder: &Path) -> bool {
        self.iter().any(|mount| mount.point.starts_with(folder) && mount.point != folder)
    }
}

impl Mount {
    fn parse(line: &[u8]) -> Option<Self> {
        let fields: Vec<_> = line.split(|byte| *byte == b' ').collect();
        let [id, _, device, root, point, .., b"-", kind, _, options] = fields[..] else { return None };
        let text = |field| String::from_utf8_lossy(field).into_owned();
        let device = text(device);
        let (major, minor) = device.split_once(':')?;
        Some(Self {
            id: text(id).parse().ok()?,
            device: (major.parse().ok()?, minor.parse().ok()?),
            root: unescape(root),
            point: unescape(point),
            kind: text(kind),
            options: text(options),
        })
    }
}

/// The kernel writes a space, a tab, a line break or a backslash as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}
