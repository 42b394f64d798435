//! A PDF's text, by page. Another process parses it, so that no file can hang or crash this one.

mod font;
mod page;
mod parser;

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::PathBuf,
    process::{Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use tiller_secrets::Masker;
use tokio_util::sync::CancellationToken;

pub use self::parser::parse_pdf_if_asked;
use super::lines::{MAX_RANGE_BYTES, Range, read_on};

const MAX_FILE_BYTES: u64 = 128 << 20;
const MAX_SECONDS: u64 = 30;
const STOP_CHECK: Duration = Duration::from_millis(100);
/// What a program needs of the environment in order to start.
const KEPT_VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "SystemRoot"];

/// A line of the parser's output. The first is not a page, and all others are.
#[derive(Serialize, Deserialize)]
enum Parsed {
    Encrypted,
    Malformed,
    Opened { pages: usize },
    Page(Page),
}

#[derive(Default, Serialize, Deserialize)]
struct Page {
    text: String,
    has_pictures: bool,
    /// Some of its text could not be read, or does not say which letters it shows.
    has_gaps: bool,
}

/// `range` counts pages.
pub fn read(file: File, range: Range, masker: &Masker, stop: &CancellationToken) -> io::Result<String> {
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "this PDF is over {} MiB. Split it with a command",
            MAX_FILE_BYTES >> 20
        )));
    }
    let mut command = Command::new(this_program()?);
    command.args([parser::ARGUMENT, &range.first.to_string()]).env_clear();
    command.envs(KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    let mut parser = command.stdin(file).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;

    let output = parser.stdout.take().map(BufReader::new);
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let lines = output.into_iter().flat_map(BufRead::lines).map_while(Result::ok);
        lines
            .map_while(|line| serde_json::from_str::<Parsed>(&line).ok())
            .try_for_each(|parsed| sender.send(parsed))
            .ok();
    });
    let deadline = Instant::now() + Duration::from_secs(MAX_SECONDS);
    let next = || loop {
        match receiver.recv_timeout(STOP_CHECK) {
            Err(RecvTimeoutError::Timeout) if Instant::now() < deadline && !stop.is_cancelled() => {}
            received => break received.ok(),
        }
    };
    let text = render(std::iter::from_fn(next), range, masker);
    parser.kill().ok();
    parser.wait()?;
    text.map_err(io::Error::other)
}

/// After an upgrade, only this path still leads to the running program on Linux.
fn this_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

fn render(mut parsed: impl Iterator<Item = Parsed>, range: Range, masker: &Masker) -> Result<String, &'static str> {
    let pages = match parsed.next() {
        Some(Parsed::Opened { pages }) => pages,
        Some(Parsed::Encrypted) => {
            return Err("this PDF is encrypted, and needs a password. Ask for a copy without one");
        }
        Some(Parsed::Malformed | Parsed::Page(_)) => return Err("this PDF is damaged, and cannot be read"),
        None => return Err("this PDF is damaged, or takes too much time or memory to open"),
    };
    let count = if pages == 1 { "1 page".into() } else { format!("{pages} pages") };
    if range.first > pages {
        return Ok(format!("[This PDF has only {count}. Here `offset` counts pages.]"));
    }
    let mut shown = format!("[A PDF of {count}. Here `offset` and `limit` count pages.]\n");
    for number in range.first..=pages {
        if range.ends_before(number, shown.len()) {
            return Ok(shown + &read_on(number));
        }
        let Some(Parsed::Page(page)) = parsed.next() else {
            shown += &format!("[Page {number} is damaged, or takes too much time or memory.]\n");
            return Ok(if number < pages { shown + &read_on(number + 1) } else { shown });
        };
        let page = describe(number, &page, masker);
        if number > range.first && shown.len() + page.len() > MAX_RANGE_BYTES {
            return Ok(shown + &read_on(number));
        }
        shown += &page;
    }
    Ok(shown)
}

fn describe(number: usize, Page { text, has_pictures, has_gaps }: &Page, masker: &Masker) -> String {
    let remark = match (text.is_empty(), has_gaps, has_pictures) {
        (true, true, _) => " has text that cannot be extracted.",
        (true, false, true) => " has no text, only pictures. It may be scanned, and need OCR.",
        (true, false, false) => " has no text.",
        (false, true, _) => ". Some of its text cannot be extracted.",
        (false, false, true) => ", without its pictures",
        (false, false, false) => "",
    };
    let ending = if text.is_empty() { "" } else { "\n" };
    format!("[Page {number}{remark}]\n{}{ending}", masker.mask(text))
}
