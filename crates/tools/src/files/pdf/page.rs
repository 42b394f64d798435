//! A page's text, in the order in which it is drawn.
//!
//! A PDF has no lines and often no spaces, only glyphs at places. The library's own extraction disregards those places,
//! and so runs words and lines together. Here the distance from one string to the next decides what stands between them.

use std::{collections::HashMap, rc::Rc};

use lopdf::{Dictionary, Document, Object, ObjectId, content::Content};

use super::{
    Page,
    font::{Font, number},
};

const MAX_CONTENT_BYTES: usize = 64 << 20;
const MAX_TEXT_BYTES: usize = 1 << 20;
/// How deep forms may lie within forms.
const MAX_DEPTH: usize = 8;
/// The gap that makes a space, and the step aside that makes a new line, as shares of the font's size.
const SPACE: f32 = 0.15;
const NEW_LINE: f32 = 0.6;
const LIGATURES: [(char, &str); 5] = [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl")];

pub(super) fn extract(document: &Document, id: ObjectId) -> Page {
    let (own, shared) = document.get_page_resources(id).unwrap_or_default();
    let shared = shared.into_iter().filter_map(|id| document.get_dictionary(id).ok());
    let resources: Vec<_> = own.into_iter().chain(shared).collect();
    let mut reader = Reader { document, page: Page::default(), pen: None };
    let content = document.get_page_content_with_limit(id, MAX_CONTENT_BYTES);
    reader.run(content, &resources, Style::default(), 0);
    let text = LIGATURES.iter().fold(reader.page.text, |text, (glyph, letters)| text.replace(*glyph, letters));
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    Page { text: lines.join("\n"), ..reader.page }
}

/// A PDF's six numbers for a transformation.
#[derive(Clone, Copy)]
struct Matrix([f32; 6]);

impl Matrix {
    const IDENTITY: Self = Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);

    /// This transformation, and then `outer`.
    fn then(self, outer: Self) -> Self {
        let [a, b, c, d, e, f] = outer.0;
        let turn = |x: f32, y: f32| [x * a + y * c, x * b + y * d];
        let [first, second, shift] = [0, 2, 4].map(|row| turn(self.0[row], self.0[row + 1]));
        Self([first[0], first[1], second[0], second[1], shift[0] + e, shift[1] + f])
    }

    fn moved(self, x: f32, y: f32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y]).then(self)
    }
}

/// What the operators `q` and `Q` save and restore, as far as text needs it.
#[derive(Clone)]
struct Style<'a> {
    transformation: Matrix,
    font: Option<Rc<Font<'a>>>,
    size: f32,
    stretch: f32,
    leading: f32,
    letter_spacing: f32,
    word_spacing: f32,
}

impl Default for Style<'_> {
    fn default() -> Self {
        Self {
            transformation: Matrix::IDENTITY,
            font: None,
            size: 1.0,
            stretch: 1.0,
            leading: 0.0,
            letter_spacing: 0.0,
            word_spacing: 0.0,
        }
    }
}

struct Reader<'a> {
    document: &'a Document,
    page: Page,
    /// Where on the page the last string ended.
    pen: Option<[f32; 2]>,
}

impl<'a> Reader<'a> {
    /// Follows the operators of a page or a form. The nearest of `resources` comes first.
    fn run(
        &mut self,
        content: lopdf::Result<Vec<u8>>,
        resources: &[&'a Dictionary],
        mut style: Style<'a>,
        depth: usize,
    ) {
        let Some(content) = content.ok().filter(|_| depth <= MAX_DEPTH) else {
            self.page.has_gaps = true;
            return;
        };
        let mut fonts = HashMap::new();
        let mut saved = Vec::new();
        // Where the line began, and where the next string begins.
        let (mut line, mut place) = (Matrix::IDENTITY, Matrix::IDENTITY);
        for operation in Content::decode_iter(&content) {
            let Some(operation) = operation.ok().filter(|_| self.page.text.len() < MAX_TEXT_BYTES) else {
                self.page.has_gaps = true;
                return;
            };
            let (operator, operands) = (operation.operator.as_str(), &operation.operands);
            let numbers: Vec<_> = operands.iter().filter_map(number).collect();
            let name = operands.first().and_then(|name| name.as_name().ok()).unwrap_or_default();
            match (operator, &numbers[..]) {
                ("q", _) => saved.push(style.clone()),
                ("Q", _) => style = saved.pop().unwrap_or(style),
                ("cm", &[a, b, c, d, e, f]) => {
                    style.transformation = Matrix([a, b, c, d, e, f]).then(style.transformation);
                }
                ("Tf", &[size]) => {
                    let font = fonts.entry(name.to_owned()).or_insert_with(|| self.font(resources, name));
                    style = Style { font: font.clone(), size, ..style };
                }
                ("Tz", &[percent]) => style.stretch = percent / 100.0,
                ("TL", &[leading]) => style.leading = leading,
                ("TD", &[_, y]) => style.leading = -y,
                ("Tc", &[spacing]) => style.letter_spacing = spacing,
                ("Tw", &[spacing]) => style.word_spacing = spacing,
                ("\"", &[word_spacing, letter_spacing]) => style = Style { word_spacing, letter_spacing, ..style },
                ("BI", _) => self.page.has_pictures = true,
                ("Do", _) => self.draw_object(resources, name, &style, depth),
                _ => {}
            }
            let next_line = match (operator, &numbers[..]) {
                ("BT", _) => Some(Matrix::IDENTITY),
                ("Tm", &[a, b, c, d, e, f]) => Some(Matrix([a, b, c, d, e, f])),
                ("Td" | "TD", &[x, y]) => Some(line.moved(x, y)),
                ("T*" | "'" | "\"", _) => Some(line.moved(0.0, -style.leading)),
                _ => None,
            };
            if let Some(next) = next_line {
                line = next;
                place = next;
            }
            if let ("Tj" | "TJ" | "'" | "\"", Some(shown)) = (operator, operands.last()) {
                place = self.show(shown, place, &style);
            }
        }
    }

    fn resource(&self, resources: &[&'a Dictionary], kind: &[u8], name: &[u8]) -> Option<&'a Object> {
        let document = self.document;
        resources.iter().find_map(|all| document.get_dict_in_dict(all, kind).ok()?.get_deref(name, document).ok())
    }

    fn font(&self, resources: &[&'a Dictionary], name: &[u8]) -> Option<Rc<Font<'a>>> {
        Some(Font::new(self.document, self.resource(resources, b"Font", name)?.as_dict().ok()?).into())
    }

    /// An object is a picture, or a form with operators of its own.
    fn draw_object(&mut self, resources: &[&'a Dictionary], name: &[u8], style: &Style<'a>, depth: usize) {
        let Some(Object::Stream(object)) = self.resource(resources, b"XObject", name) else { return };
        if object.dict.get(b"Subtype").and_then(Object::as_name).ok() != Some(b"Form".as_slice()) {
            self.page.has_pictures = true;
            return;
        }
        let numbers = object.dict.get(b"Matrix").and_then(Object::as_array).into_iter().flatten().filter_map(number);
        let matrix = numbers.collect::<Vec<_>>().try_into().map_or(Matrix::IDENTITY, Matrix);
        let own = self.document.get_dict_in_dict(&object.dict, b"Resources").ok();
        let resources: Vec<_> = own.into_iter().chain(resources.iter().copied()).collect();
        let style = Style { transformation: matrix.then(style.transformation), ..style.clone() };
        self.run(object.get_plain_content_with_limit(MAX_CONTENT_BYTES), &resources, style, depth + 1);
    }

    /// Shows a string, or a list of strings and of steps back between them. Gives the place that follows.
    fn show(&mut self, shown: &Object, place: Matrix, style: &Style) -> Matrix {
        let bytes = match shown {
            Object::Array(parts) => return parts.iter().fold(place, |place, part| self.show(part, place, style)),
            Object::String(bytes, _) => bytes,
            step => return place.moved(-number(step).unwrap_or(0.0) / 1000.0 * style.size * style.stretch, 0.0),
        };
        let Some((font, text)) = style.font.as_ref().and_then(|font| Some((font, font.decode(bytes)?))) else {
            self.page.has_gaps = true;
            return place;
        };
        self.separate(place.then(style.transformation), style.size);
        self.page.has_gaps |= text.contains('\u{fffd}') || (text.is_empty() && !bytes.is_empty());
        self.page.text.extend(text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }));

        let advance = |(width, is_space): (f32, bool)| {
            width * style.size + style.letter_spacing + if is_space { style.word_spacing } else { 0.0 }
        };
        let end = place.moved(font.glyphs(bytes).map(advance).sum::<f32>() * style.stretch, 0.0);
        let [.., x, y] = end.then(style.transformation).0;
        self.pen = Some([x, y]);
        end
    }

    /// Adds the space or the line break that lies between the pen and `start`.
    fn separate(&mut self, Matrix([a, b, c, d, x, y]): Matrix, size: f32) {
        let Some([pen_x, pen_y]) = self.pen else { return };
        let (dx, dy) = (x - pen_x, y - pen_y);
        let scale = a.hypot(b) * c.hypot(d) * size.abs();
        let (ahead, aside) = ((dx * a + dy * b) / scale, (dy * a - dx * b) / scale);
        if aside.abs() > NEW_LINE {
            self.page.text.push('\n');
        } else if !(-1.0..=SPACE).contains(&ahead) && !self.page.text.ends_with(' ') {
            self.page.text.push(' ');
        }
    }
}
