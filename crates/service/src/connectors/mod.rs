//! The ways in which other programs reach Tiller.

mod editor;
mod offer;
