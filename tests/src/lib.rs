//! End-to-end tests of the real binaries, and the scripted model they talk to.


pub mod model;
