//! Diffs of a working tree.
