//! Has the kernel itself tell a sandbox's own Unix sockets from the host's, where Landlock is new enough (version 9).
//!
//! The interceptor can do that for `connect` on any kernel. Only Landlock can for a datagram that is sent to a path.

use std::sync::OnceLock;

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
};

/// Whether this process can reach only sockets that it or its descendants made. The first call sets that up, and so
/// must be the supervisor's: all commands then count as one.
pub(super) fn confines_sockets() -> bool {
    static IS_ENFORCED: OnceLock<bool> = OnceLock::new();
    *IS_ENFORCED.get_or_init(|| restrict().is_ok_and(|status| status == RulesetStatus::FullyEnforced))
}

fn restrict() -> Result<RulesetStatus, Box<dyn std::error::Error>> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset.handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?.create()?;
    // Any ruleset forbids moving a file to another folder, unless a rule allows it.
    let moving = PathBeneath::new(PathFd::new("/")?, AccessFs::Refer);
    Ok(ruleset.add_rule(moving)?.restrict_self()?.ruleset)
}
