//! The tools that a model calls, and the gate that their calls pass.
//!
//! A [`Tool`] never acts when it is called. It *prepares*: it checks its input and says what it would do. The loop in
//! `tiller-agent` takes that to the [`Gatekeeper`], logs the verdict, and only then runs the work.
//!
//! This crate holds the tools for files and commands. Those that need a feature, such as the web or memory, live with
//! that feature, and meet the others in the [`Registry`]. Nothing here talks to a model or asks a person.

mod arguments;
mod ask;
mod bounded;
mod checklist;
mod context;
mod files;
pub mod gate;
mod marks;
mod nested;
pub mod on_demand;
mod prepared;
pub mod proof;
mod recall;
mod registry;
mod schema;
mod shell;
mod tool;

pub use arguments::{Strictness, fit_arguments, wrong_call};
pub use bounded::{MAX_OUTPUT_BYTES, bound, excerpt};
pub use context::{ToolContext, Versions};
pub use files::{
    ApplyPatch, PatchCommand, PlainCall, SecretFiles, attach, parse_pdf_if_asked, plain_calls, read_secret_file,
    read_text, trash,
};
pub use gate::{Gatekeeper, Sandbox, Verdict};
pub use marks::check_no_mark;
pub use nested::{InnerCall, NestedCall, NestedRequest, NestedWork};
pub use prepared::{AskPerson, Intent, Output, Permit, Prepared, Work};
pub use recall::Recall;
pub use registry::Registry;
pub use shell::{Check, Jobs, ScratchCheck, Shell};
pub use tool::{Concurrency, DynTool, Tool, ToolError, ToolInfo, Toolbox};
