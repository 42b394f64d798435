//! The OS keychain, and redaction.
