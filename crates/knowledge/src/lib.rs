//! Reads, indexes, searches and lints what a team has written down.

pub mod frontmatter;
