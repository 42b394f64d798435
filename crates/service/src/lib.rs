//! The operations, implemented once, and their HTTP face.
