//! The table, and whether its figures are met.

use crate::{list::Project, steps::Outcome};

/// Registries, a port and the push.
const MOST_QUESTIONS: usize = 3;
/// Two runs of the same requests differ a little, in how many connections they open.
const TRAFFIC_TOLERANCE: f64 = 1.05;

#[derive(Default)]
pub struct Report {
    misses: Vec<String>,
    skipped: Vec<String>,
    rows: usize,
    rows_without_traffic: usize,
}

impl Report {
    pub fn begin() -> Self {
        println!(
            "| project | uses | user | unconfined, s | confined, s | questions | first worktree, KB | second, KB | \
             second unconfined, KB |\n|---|---|---|--:|--:|--:|--:|--:|--:|"
        );
        Self::default()
    }

    pub fn add(&mut self, project: &Project, user: &str, unconfined: &Outcome, confined: &Outcome) {
        let seconds = |it: &Outcome| if it.failure.is_some() { "failed".into() } else { format!("{:.1}", it.seconds) };
        let kilobytes =
            |it: &Outcome, bytes: u64| if it.failure.is_some() { "".into() } else { bytes.div_ceil(1000).to_string() };
        let cells = [
            project.name.clone(),
            project.uses.clone(),
            user.into(),
            seconds(unconfined),
            seconds(confined),
            confined.questions.len().to_string(),
            kilobytes(confined, confined.first_bytes),
            kilobytes(confined, confined.second_bytes),
            kilobytes(unconfined, unconfined.second_bytes),
        ];
        println!("| {} |", cells.join(" | "));
        self.rows += 1;
        self.rows_without_traffic += usize::from(confined.failure.is_none() && confined.second_bytes == 0);
        self.misses.extend(misses(unconfined, confined).iter().map(|it| format!("{} as {user}: {it}", project.name)));
    }

    pub fn skip(&mut self, project: &Project, why: &anyhow::Error) {
        self.skipped.push(format!("{}: {why:#}", project.name));
    }

    /// Prints the verdict on `chosen` projects, of which `fewest` must have run, and gives whether all is met.
    pub fn end(mut self, chosen: usize, fewest: usize) -> bool {
        let ran = chosen - self.skipped.len();
        if ran < fewest {
            self.misses.push(format!("only {ran} projects ran, and {fewest} must"));
        }
        println!("\nIn {} of {} runs the second worktree received no byte.", self.rows_without_traffic, self.rows);
        self.skipped.iter().for_each(|line| println!("Skipped {line}"));
        self.misses.iter().for_each(|line| println!("Missed: {line}"));
        println!(
            "Every project passes confined, with at most {MOST_QUESTIONS} questions, and a second worktree downloads \
             nothing that its tools can cache: {}",
            if self.misses.is_empty() { "met" } else { "NOT met" }
        );
        self.misses.is_empty()
    }
}

fn misses(unconfined: &Outcome, confined: &Outcome) -> Vec<String> {
    let failures = [("unconfined", unconfined), ("confined", confined)];
    let mut misses: Vec<_> =
        failures.iter().filter_map(|(way, outcome)| Some(format!("{way}, {}", outcome.failure.as_ref()?))).collect();
    if misses.is_empty() && confined.second_bytes as f64 > unconfined.second_bytes as f64 * TRAFFIC_TOLERANCE {
        let (confined, unconfined) = (confined.second_bytes, unconfined.second_bytes);
        misses.push(format!("the second worktree downloaded {confined} bytes, against {unconfined} unconfined"));
    }
    if confined.questions.len() > MOST_QUESTIONS {
        let texts: Vec<_> = confined.questions.iter().map(|question| question.text.as_str()).collect();
        misses.push(format!("too many questions:\n  {}", texts.join("\n  ")));
    }
    misses
}
