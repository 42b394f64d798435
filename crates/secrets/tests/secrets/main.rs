//! What is masked, and what is put back. Every secret here is made up as the test runs.

#![allow(clippy::unwrap_used)]

mod detection;
mod write_back;

use std::sync::Arc;

use tiller_secrets::{Masker, masks};

fn masker() -> Masker {
    Masker::new(Arc::default())
}

/// Letters and digits that look random, and are the same at every run.
fn random(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|place| if place % 4 == 1 { random.digit(10) } else { random.alphabetic() }).collect()
}

/// With `#` for each mask.
fn outline(masked: &str) -> String {
    masks(masked).fold(masked.into(), |outline, mask| outline.replace(&masked[mask], "#"))
}
