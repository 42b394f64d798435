//! The loop: project the context, call the model, run the tools.
//!
//! All that a [`Turn`] knows is a [`State`], a fold over the session's log. It acts by appending events and folding them
//! in, so going on after a crash is the same code as going on after a step. The [`Engine`] holds what all turns of a
//! process share.
//!
//! This crate does not know who is watching, who owns a session or when a turn is due: that is `tiller-sessions`. Nor
//! does it know the features, whose tools and hooks it is handed by each [`ToolProvider`].

mod bearings;
mod budget;
mod command_gate;
mod compact;
mod consult;
mod engine;
mod environment;
mod external;
mod fence;
mod goal_state;
mod instructions;
mod job_state;
mod journal;
mod knowledge_state;
mod masking;
mod model_call;
mod off_thread;
mod past;
mod patch;
mod proof_state;
mod recover;
mod runtime;
pub mod schema;
mod setup;
mod state;
mod turn;
mod verdict;
mod work_state;

pub use budget::{Limits, Used};
pub use consult::Consultation;
pub use engine::{Engine, LaunchOptions};
pub use environment::{check_person, withheld_keys};
pub use external::{AgentRequest, ExternalSetup, Prompt, Reporter, SandboxNeeds};
pub use fence::unfenced;
pub use goal_state::GoalState;
pub use knowledge_state::KnowledgeState;
pub use patch::patch_for_model;
pub use runtime::SessionRuntime;
pub use setup::{FoundTool, PendingCall, ToolProvider, TurnContext, TurnHook, TurnSetup};
pub use state::State;
pub use turn::{Finished, OnAsk, Turn, TurnOptions};
