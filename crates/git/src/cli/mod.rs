//! Running the `git` program, which knows every format of repository.
//!
//! Git runs whatever a repository's config names, and an agent may have written that code. So a [`Call`] runs in one
//! of three ways:
//!
//! - In the [`Repo`], if it touches only refs and commits. Hooks and all transports are off.
//! - [`Isolated`], if it touches files or an index. Git then never sees the repository's config.
//! - In the [`Sandbox`], if it needs a filter or must fetch objects.

mod call;
mod confined;
mod index;
mod isolated;
mod oid;
mod repo;

pub(crate) use self::call::{Call, fields, git};
pub use self::confined::{ConfinedCommand, Sandbox};
pub(crate) use self::confined::{no_sandbox, quote};
pub(crate) use self::index::{Entry, Index, ScratchIndex};
pub(crate) use self::isolated::Isolated;
pub(crate) use self::oid::{ObjectFormat, Oid};
pub(crate) use self::repo::{Commit, Config, Repo, current_branch};
