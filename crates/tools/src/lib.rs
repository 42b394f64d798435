//! The tools that a model calls, and the gate that they pass.
