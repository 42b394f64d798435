//! A thousand projects destroyed at random and rewound, and a quarter as many where commands are not observed. It panics
//! at the first that has lost anything. `WRECKS=0..100` picks other seeds.

use tiller_tests::wreck::{Outcome, wreck_and_rewind};

#[tokio::main]
async fn main() {
    let seeds = std::env::var("WRECKS").unwrap_or_else(|_| "0..1000".into());
    let range = |(first, end): (&str, &str)| Some(first.parse::<u64>().ok()?..end.parse().ok()?);
    let seeds = seeds.split_once("..").and_then(range).expect("a range such as 0..100 in WRECKS");
    println!("| mode | runs | rewound | rewound after a conflict | asked first |\n|---|--:|--:|--:|--:|");
    for (mode, step) in [("auto", 1), ("full", 4)] {
        let mut outcomes = Vec::new();
        for seed in seeds.clone().step_by(step) {
            outcomes.push(wreck_and_rewind(mode, seed).await);
        }
        let [rewound, after_conflict, asked] = [Outcome::Rewound, Outcome::RewoundAfterConflict, Outcome::Asked]
            .map(|kind| outcomes.iter().filter(|outcome| **outcome == kind).count());
        println!("| {mode} | {} | {rewound} | {after_conflict} | {asked} |", outcomes.len());
    }
}
