//! How Linux tells who descends from whom.

use std::{fs, io, os::fd::BorrowedFd, path::Path};

use rustix::process::{Pid, getpid};

/// Descendants whose parents have ended. A subreaper has none: they become its own children.
pub struct Strays;

impl Strays {
    pub fn new() -> io::Result<Self> {
        rustix::process::set_child_subreaper(Some(getpid()))?;
        Ok(Self)
    }

    pub fn watch(&self, _group: Option<Pid>) -> Vec<Pid> {
        Vec::new()
    }

    pub fn ended(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}

pub fn children(parent: Pid) -> Vec<Pid> {
    let pid = |text: &str| Pid::from_raw(text.parse().ok()?);
    let entries = |folder: &str| fs::read_dir(folder).into_iter().flatten().flatten();
    if Path::new("/proc/thread-self/children").exists() {
        let threads = entries(&format!("/proc/{}/task", parent.as_raw_nonzero()));
        let lists: String =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
        return lists.split_whitespace().filter_map(pid).collect();
    }
    // A kernel built without those lists has to be asked about every process.
    let if_child = |process: fs::DirEntry| {
        let status = fs::read(process.path().join("stat")).ok()?;
        let its_parent = pid(String::from_utf8_lossy(&status).rsplit_once(')')?.1.split_whitespace().nth(1)?)?;
        pid(process.file_name().to_str()?).filter(|_| its_parent == parent)
    };
    entries("/proc").filter_map(if_child).collect()
}
