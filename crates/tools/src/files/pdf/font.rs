//! What the codes of a PDF's font stand for, and how wide they are.

use std::collections::HashMap;

use lopdf::{Dictionary, Document, Encoding, Object};

/// Parts of the names of predefined maps whose codes are those of a well-known encoding.
const LEGACY_MAPS: &[(&str, &encoding_rs::Encoding)] = &[
    ("GBK", &encoding_rs::GBK_INIT),
    ("GB-EUC", &encoding_rs::GBK_INIT),
    ("RKSJ", &encoding_rs::SHIFT_JIS_INIT),
    ("B5", &encoding_rs::BIG5_INIT),
    ("KSC", &encoding_rs::EUC_KR_INIT),
];

pub struct Font<'a> {
    /// `None` if the font does not say which letters it shows.
    encoding: Option<Encoding<'a>>,
    /// Whether a code has two bytes, and not one.
    is_composite: bool,
    /// By code, as shares of the font's size.
    widths: HashMap<u32, f32>,
    /// Zero where the file gives no widths, so that any move to the right counts as a space.
    default_width: f32,
}

impl<'a> Font<'a> {
    pub fn new(document: &'a Document, font: &'a Dictionary) -> Self {
        let field = |of: &'a Dictionary, key: &str| of.get_deref(key.as_bytes(), document).ok();
        let list = |of: &'a Dictionary, key: &str| field(of, key).map(|list| items(document, list)).unwrap_or_default();
        let encoding = font.get_font_encoding(document).ok();
        if let Some(inner) = list(font, "DescendantFonts").first().copied().and_then(|inner| inner.as_dict().ok()) {
            return Self {
                // The library falls back to a Latin encoding, which would make garbage of these codes.
                encoding: encoding.filter(|encoding| !matches!(encoding, Encoding::OneByteEncoding(_))),
                is_composite: true,
                widths: composite_widths(document, &list(inner, "W")),
                default_width: field(inner, "DW").and_then(number).unwrap_or(1000.0) / 1000.0,
            };
        }
        let unit = list(font, "FontMatrix").first().copied().and_then(number).unwrap_or(0.001);
        let first = field(font, "FirstChar").and_then(number).unwrap_or(0.0) as u8;
        let widths = list(font, "Widths").into_iter().map(|width| number(width).unwrap_or(0.0) * unit);
        Self { encoding, is_composite: false, widths: (first.into()..).zip(widths).collect(), default_width: 0.0 }
    }

    pub fn decode(&self, bytes: &[u8]) -> Option<String> {
        let encoding = self.encoding.as_ref()?;
        encoding.bytes_to_string(bytes).ok().or_else(|| {
            let Encoding::SimpleEncoding(name) = encoding else { return None };
            let (_, legacy) = LEGACY_MAPS.iter().find(|(part, _)| String::from_utf8_lossy(name).contains(part))?;
            Some(legacy.decode(bytes).0.into_owned())
        })
    }

    /// The width of each glyph that `bytes` show, and whether it is the space that word spacing applies to.
    pub fn glyphs(&self, bytes: &[u8]) -> impl Iterator<Item = (f32, bool)> {
        bytes.chunks(if self.is_composite { 2 } else { 1 }).map(|bytes| {
            let code = bytes.iter().fold(0, |code, byte| (code << 8) | u32::from(*byte));
            (self.widths.get(&code).copied().unwrap_or(self.default_width), bytes == b" ")
        })
    }
}

pub fn number(object: &Object) -> Option<f32> {
    object.as_float().ok()
}

/// The items of a list, with their references followed.
fn items<'a>(document: &'a Document, list: &'a Object) -> Vec<&'a Object> {
    list.as_array().into_iter().flatten().filter_map(|item| Some(document.dereference(item).ok()?.1)).collect()
}

/// `runs` holds a first code and a list of widths, or a first and a last code and their one width, again and again.
fn composite_widths(document: &Document, mut runs: &[&Object]) -> HashMap<u32, f32> {
    let code = |object: &Object| u32::from(number(object).unwrap_or(0.0) as u16);
    let share = |width: &Object| number(width).unwrap_or(0.0) / 1000.0;
    let mut widths = HashMap::new();
    loop {
        runs = match runs {
            [first, list @ Object::Array(_), rest @ ..] => {
                widths.extend((code(first)..).zip(items(document, list).into_iter().map(share)));
                rest
            }
            [first, last, width, rest @ ..] => {
                widths.extend((code(first)..=code(last)).map(|code| (code, share(width))));
                rest
            }
            _ => return widths,
        };
    }
}
