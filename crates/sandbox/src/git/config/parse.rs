//! Git's config syntax, read exactly as git reads it. What git would refuse, or might read otherwise, is refused.

use std::iter::Peekable;

/// One `name = value`. The section and the name are in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub section: String,
    pub subsection: Option<Vec<u8>>,
    pub name: String,
    /// A name alone stands for `true`.
    pub value: Option<Vec<u8>>,
}

impl Entry {
    pub fn key(&self) -> String {
        match &self.subsection {
            Some(subsection) => format!("{}.{}.{}", self.section, String::from_utf8_lossy(subsection), self.name),
            None => format!("{}.{}", self.section, self.name),
        }
    }
}

pub(super) fn parse(text: &[u8]) -> Option<Vec<Entry>> {
    if text.contains(&0) {
        return None;
    }
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let without_crlf = text.iter().enumerate().filter(|(at, _)| !text[*at..].starts_with(b"\r\n"));
    let mut parser = Parser(without_crlf.map(|(_, byte)| *byte).chain(*b"\n").peekable());
    let mut entries = Vec::new();
    let mut header = None;
    while let Some(&byte) = parser.0.peek() {
        match byte {
            b'#' | b';' => parser.skip_line(),
            b'[' => header = Some(parser.header()?),
            _ if is_space(byte) => _ = parser.0.next(),
            _ if byte.is_ascii_alphabetic() => {
                let (section, subsection) = header.clone()?;
                entries.push(Entry { section, subsection, name: parser.word(), value: parser.assignment()? });
            }
            _ => return None,
        }
    }
    Some(entries)
}

struct Parser<I: Iterator<Item = u8>>(Peekable<I>);

impl<I: Iterator<Item = u8>> Parser<I> {
    fn skip_line(&mut self) {
        self.0.find(|byte| *byte == b'\n');
    }

    fn skip_blanks(&mut self) {
        while self.0.next_if(|byte| matches!(byte, b' ' | b'\t')).is_some() {}
    }

    fn word(&mut self) -> String {
        let letters = std::iter::from_fn(|| self.0.next_if(|byte| byte.is_ascii_alphanumeric() || *byte == b'-'));
        letters.map(|letter| char::from(letter.to_ascii_lowercase())).collect()
    }

    /// `[section]`, `[section "subsection"]`, or the older `[section.subsection]`.
    fn header(&mut self) -> Option<(String, Option<Vec<u8>>)> {
        self.0.next();
        let section = Some(self.word()).filter(|section| !section.is_empty())?;
        let mut parts = Vec::new();
        while self.0.next_if_eq(&b'.').is_some() {
            parts.push(self.word().into_bytes());
        }
        if self.0.next_if(|byte| matches!(byte, b' ' | b'\t')).is_some() {
            self.skip_blanks();
            parts.push(self.quoted_subsection()?);
        }
        self.0.next_if_eq(&b']')?;
        Some((section, (!parts.is_empty()).then(|| parts.join(&b'.'))))
    }

    fn quoted_subsection(&mut self) -> Option<Vec<u8>> {
        self.0.next_if_eq(&b'"')?;
        let mut name = Vec::new();
        loop {
            match self.0.next_if(|byte| *byte != b'\n')? {
                b'"' => return Some(name),
                b'\\' => name.push(self.0.next_if(|byte| *byte != b'\n')?),
                byte => name.push(byte),
            }
        }
    }

    /// What follows a name.
    fn assignment(&mut self) -> Option<Option<Vec<u8>>> {
        self.skip_blanks();
        match self.0.next()? {
            b'\n' => Some(None),
            b'=' => self.value().map(Some),
            _ => None,
        }
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        let mut value = Vec::new();
        let mut spaces = Vec::new();
        let mut is_quoted = false;
        loop {
            let byte = self.0.next().unwrap_or(b'\n');
            match byte {
                b'\n' => return (!is_quoted).then_some(value),
                b'#' | b';' if !is_quoted => {
                    self.skip_line();
                    return Some(value);
                }
                _ if is_space(byte) && !is_quoted => {
                    spaces.extend((!value.is_empty()).then_some(byte));
                    continue;
                }
                _ => value.append(&mut spaces),
            }
            match byte {
                b'"' => is_quoted = !is_quoted,
                b'\\' => match self.0.next()? {
                    b'\n' => {}
                    b'n' => value.push(b'\n'),
                    b't' => value.push(b'\t'),
                    b'b' => value.push(8),
                    escaped @ (b'"' | b'\\') => value.push(escaped),
                    _ => return None,
                },
                _ => value.push(byte),
            }
        }
    }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}
