//! The words: ids, events, operations and errors.
