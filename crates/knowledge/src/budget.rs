//! Fits knowledge into a share of the window: each piece as full text, an overview or one line.

use tiller_protocol::{Extent, Given, GivenReason};

use crate::{Found, Page, entry::one_line, index::Query, location::version};

/// A note this short is given whole: a summary would save nothing.
const SHORT: usize = 500;
const OVERVIEW: usize = 600;
/// Shares of the best score.
const FULL_FROM: f32 = 0.7;
const OVERVIEW_FROM: f32 = 0.45;

/// The knowledge that one event gives to the model.
#[derive(Default)]
pub struct Briefing {
    pub items: Vec<Given>,
    pub text: String,
}

/// About four letters a token, and one for a character of Chinese.
fn tokens(text: &str) -> usize {
    text.chars().map(|letter| if letter.is_ascii() { 1 } else { 4 }).sum::<usize>().div_ceil(4)
}

impl Briefing {
    pub fn add(&mut self, page: &Page, heading: &str, reason: GivenReason) {
        self.push(page, render(page, heading, Extent::Full), Extent::Full, reason);
    }

    /// Adds what was found, best first, while `room` lasts. `had` tells how much of a version the model has.
    pub fn fit(
        &mut self,
        found: Vec<Found>,
        query: &Query,
        room: &mut usize,
        had: impl Fn(&str, &str) -> Option<Extent>,
    ) {
        let best = found.first().map_or(1.0, |hit| hit.score);
        for Found { page, score, reason } in found {
            let deserved = match score / best {
                _ if matches!(reason, Some(GivenReason::Linked { .. })) => Extent::Line,
                share if share >= FULL_FROM || tokens(&page.body) <= SHORT => Extent::Full,
                share if share >= OVERVIEW_FROM => Extent::Overview,
                _ => Extent::Line,
            };
            let had = if self.has(&page) { Some(Extent::Full) } else { had(&page.entry.path, &version(&page.body)) };
            let extents = [Extent::Full, Extent::Overview, Extent::Line]
                .into_iter()
                .filter(|extent| *extent <= deserved && Some(*extent) > had);
            let Some((extent, text)) = extents
                .map(|extent| (extent, render(&page, "Reference", extent)))
                .find(|rendered| tokens(&rendered.1) <= *room)
            else {
                continue;
            };
            *room -= tokens(&text);
            let entry = &page.entry;
            let words = || {
                query.words(&format!("{} {} {} {}", entry.title, entry.description, entry.tags.join(" "), page.body))
            };
            let reason = reason.unwrap_or_else(|| GivenReason::Relevant { words: words() });
            self.push(&page, text, extent, reason);
        }
    }

    fn has(&self, page: &Page) -> bool {
        self.items.iter().any(|item| item.path == page.entry.path)
    }

    /// Adds a page as `text`, unless its path has been given already.
    pub fn push(&mut self, page: &Page, text: String, extent: Extent, reason: GivenReason) {
        if self.has(page) {
            return;
        }
        let path = page.entry.path.clone();
        let title = page.entry.title.clone();
        let status = page.entry.standing();
        self.items.push(Given {
            path,
            title,
            extent,
            reason,
            status,
            tokens: tokens(&text) as u32,
            version: version(&page.body),
        });
        self.text += &text;
    }
}

pub fn render(Page { entry, body }: &Page, heading: &str, extent: Extent) -> String {
    let head = format!("{heading} {}{}: {}", entry.path, entry.label(), entry.title);
    let description = if entry.description.is_empty() { String::new() } else { format!("{}\n", entry.description) };
    let text = match extent {
        Extent::Full => format!("## {head}\n{description}{}\n\n", body.trim()),
        Extent::Overview => format!("## {head} (overview)\n{description}{}\n", overview(body)),
        Extent::Line => format!(
            "## {head} (summary)\n{}\n\n",
            one_line(if description.is_empty() { body } else { &description }, 240)
        ),
    };
    // A file must not be able to close the block that it is given in.
    text.replace("</tiller>", "<\\/tiller>")
}

/// A body's opening, and then only its headings.
fn overview(body: &str) -> String {
    let mut text = String::new();
    let mut spent = 0;
    for line in body.lines() {
        let is_opening = spent < OVERVIEW * 2 / 3;
        if is_opening || (line.starts_with('#') && spent < OVERVIEW) {
            let line = tiller_secrets::cut::head(line, OVERVIEW);
            text.extend([line, "\n"]);
            spent += tokens(line) + 1;
        }
    }
    text
}
