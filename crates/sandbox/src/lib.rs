//! Runs a process, confined or not, and ends its whole tree.
