//! The providers, against the strict scripted server.
