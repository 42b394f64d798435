//! How much of the machine one sandbox may use.

/// What the person has set. The default for the rest depends on the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub memory_bytes: Option<u64>,
    /// Threads count too.
    pub processes: Option<u64>,
}

/// The limits that are in force.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caps {
    pub memory_bytes: u64,
    pub processes: u64,
}
