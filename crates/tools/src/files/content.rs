//! Tells what a file holds, and decodes text that is not UTF-8.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::MAX_TEXT_BYTES;

/// As for git, a file is binary if so much of its start holds a zero byte.
const SNIFFED_BYTES: usize = 8000;
/// How much of a file that is too large to hold decides its encoding.
const JUDGED_BYTES: u64 = 1 << 20;
/// How much the detector is shown, of the lines that are not ASCII.
const SAMPLE_BYTES: usize = 8 << 10;

pub enum Content {
    Text(TextFile),
    Pdf(File),
    Binary,
}

pub struct TextFile {
    body: Body,
    /// `None` for sound UTF-8. For UTF-8 with stray bytes, it is UTF-8.
    pub encoding: Option<&'static Encoding>,
}

enum Body {
    Decoded(String),
    /// A file of more than [`MAX_TEXT_BYTES`], which is decoded as it is read.
    Large(File),
}

impl Content {
    pub fn of(mut file: File) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(SNIFFED_BYTES);
        (&mut file).take(SNIFFED_BYTES as u64).read_to_end(&mut bytes)?;
        if bytes.starts_with(b"%PDF-") {
            return file.rewind().map(|()| Self::Pdf(file));
        }
        let marked = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding).filter(|encoding| *encoding != UTF_8);
        if marked.map_or_else(|| bytes.contains(&0), |encoding| encoding.decode(&bytes).0.contains('\0')) {
            return Ok(Self::Binary);
        }
        let size = if bytes.len() < SNIFFED_BYTES { 0 } else { file.metadata()?.len() };
        if size > MAX_TEXT_BYTES {
            (&mut file).take(JUDGED_BYTES).read_to_end(&mut bytes)?;
            file.rewind()?;
            // The end of these bytes may split a character.
            let is_sound = str::from_utf8(&bytes).err().is_none_or(|fault| fault.error_len().is_none());
            let encoding = if is_sound { None } else { marked.or_else(|| guess(&bytes)) };
            let text = TextFile { body: Body::Large(file), encoding };
            return Ok(if is_sound || encoding.is_some() { Self::Text(text) } else { Self::Binary });
        }
        if size > 0 {
            bytes.reserve_exact(size as usize);
            file.take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
        }
        let bytes = match String::from_utf8(bytes) {
            Ok(text) => return Ok(Self::Text(TextFile { body: Body::Decoded(text), encoding: None })),
            Err(fault) => fault.into_bytes(),
        };
        Ok(marked.or_else(|| guess(&bytes)).map_or(Self::Binary, |encoding| {
            let text = encoding.decode(&bytes).0.into_owned();
            Self::Text(TextFile { body: Body::Decoded(text), encoding: Some(encoding) })
        }))
    }
}

impl TextFile {
    /// All of the text, unless the file is too large to hold.
    pub fn whole(&self) -> Option<&str> {
        match &self.body {
            Body::Decoded(text) => Some(text),
            Body::Large(_) => None,
        }
    }

    /// The text as UTF-8, in which a large file may still have stray bytes. It can be read once.
    pub fn reader(&self) -> Box<dyn BufRead + '_> {
        match &self.body {
            Body::Decoded(text) => Box::new(text.as_bytes()),
            Body::Large(file) => {
                let mut decoder = DecodeReaderBytesBuilder::new();
                decoder.encoding(self.encoding.filter(|encoding| *encoding != UTF_8));
                Box::new(BufReader::with_capacity(64 << 10, decoder.utf8_passthru(true).strip_bom(true).build(file)))
            }
        }
    }
}

/// An encoding that is not sound UTF-8, as a model is told of it. Only a byte order mark gives certainty.
pub fn encoding_name(encoding: &'static Encoding) -> String {
    match encoding.name() {
        "UTF-8" => "UTF-8 with stray bytes, each shown as \u{fffd}".into(),
        name @ ("UTF-16LE" | "UTF-16BE") => name.into(),
        "windows-1252" => "probably Latin-1 or windows-1252".into(),
        name => format!("probably {name}"),
    }
}

/// The encoding of bytes that are not sound UTF-8. `None` if they are no text.
fn guess(bytes: &[u8]) -> Option<&'static Encoding> {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.is_ascii());
    let from_first_sign = lines.flat_map(|line| {
        let first = line.iter().position(|byte| !byte.is_ascii()).unwrap_or_default();
        &line[first.saturating_sub(16)..]
    });
    let sample: Vec<u8> = from_first_sign.copied().take(SAMPLE_BYTES).collect();

    // The detector rules UTF-8 out at the first stray byte, as a log may well have one.
    let (mut sound, mut stray) = (0, 0);
    for chunk in sample.utf8_chunks() {
        sound += chunk.valid().chars().filter(|letter| !letter.is_ascii()).count();
        stray += chunk.invalid().len().min(1);
    }
    if sound > stray {
        return Some(UTF_8);
    }
    let controls = sample.iter().filter(|byte| matches!(byte, 0x01..=0x06 | 0x0e..=0x19)).count();
    if controls * 50 > sample.len() {
        return None;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, sample.len() < SAMPLE_BYTES);
    Some(detector.guess(None, Utf8Detection::Deny))
}
