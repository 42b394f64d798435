//! The loop: project the context, call the model, run the tools.
