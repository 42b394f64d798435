//! A checkpoint is a tree of folders named by their hash, as in git. Unlike git's, each entry also
//! holds the file's times, so the last checkpoint tells the next which files it need not read.

mod compare;
mod folder;
mod keep;
mod scan;

pub(crate) use compare::{Difference, compare};
pub(crate) use folder::{Entry, Folder, Node};
pub(crate) use scan::{Checkpoint, Scan};
