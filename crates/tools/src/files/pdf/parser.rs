//! The process that parses a PDF. It takes the file as its input, and prints page after page until it is ended.

use std::io::{self, Read, Write};

use lopdf::Document;

use super::{MAX_FILE_BYTES, Parsed, page};

/// The number of the first page follows it.
pub const ARGUMENT: &str = "--parse-pdf";

/// Becomes the parser and never returns, if this process was started as that. Call it early in `main`.
pub fn parse_pdf_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|argument| argument != ARGUMENT) {
        return;
    }
    let first = arguments.next().and_then(|number| number.to_str()?.parse().ok()).unwrap_or(1);
    #[cfg(unix)]
    limit_this_process();
    std::process::exit(parse(first).is_err().into());
}

/// The limit on time ends it even if Tiller was killed meanwhile. A lower limit that is already set stays.
#[cfg(unix)]
fn limit_this_process() {
    use rustix::process::{Resource, Rlimit, setrlimit};

    for (resource, most) in [(Resource::Data, 1 << 30), (Resource::Cpu, super::MAX_SECONDS), (Resource::Core, 0)] {
        setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) }).ok();
    }
}

fn parse(first: usize) -> io::Result<()> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    let document = match Document::load_mem(&bytes) {
        // One that opens without a password has been decrypted by now.
        Ok(document) if document.is_encrypted() => return print(&Parsed::Encrypted),
        Ok(document) => document,
        Err(lopdf::Error::Decryption(_) | lopdf::Error::InvalidPassword) => return print(&Parsed::Encrypted),
        Err(_) => return print(&Parsed::Malformed),
    };
    let pages: Vec<_> = document.page_iter().collect();
    print(&if pages.is_empty() { Parsed::Malformed } else { Parsed::Opened { pages: pages.len() } })?;
    pages
        .into_iter()
        .skip(first.saturating_sub(1))
        .try_for_each(|id| print(&Parsed::Page(page::extract(&document, id))))
}

fn print(parsed: &Parsed) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(parsed)?)
}
