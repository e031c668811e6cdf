//! Where each value of a YAML text stands.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Value as Json};

/// The key whose value lends its entries to the map that holds it.
pub(super) const MERGE: &str = "<<";
const DEEPEST: usize = 100;
/// The bytes that anchors and aliases may stand for in all. A few lines of them can describe gigabytes.
const MOST_COPIED: usize = 1 << 22;

type SyntaxError = (String, usize);

pub(super) struct Tree {
    /// In bytes.
    pub(super) span: Range<usize>,
    pub(super) shape: Shape,
}

pub(super) enum Shape {
    /// An alias is one too.
    Scalar,
    List(Vec<Tree>),
    Map {
        entries: Vec<Entry>,
        is_flow: bool,
    },
}

pub(super) struct Entry {
    pub(super) key: String,
    /// Where the key starts.
    pub(super) start: usize,
    pub(super) value: Tree,
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The byte at which each character starts, since the parser counts characters.
    bytes: Vec<usize>,
    anchors: HashMap<usize, Json>,
    copied: usize,
}

/// Each document, with its value.
pub(super) fn parse(text: &str) -> Result<Vec<(Tree, Json)>, SyntaxError> {
    let bytes = text.char_indices().map(|(at, _)| at).collect();
    let mut reader = Reader { text, parser: Parser::new_from_str(text), bytes, anchors: HashMap::new(), copied: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            first => documents.push(reader.value(first, 0)?),
        }
    }
}

fn plain(text: &str) -> Json {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => text.parse().map_or_else(|_| text.into(), Json::Number),
    }
}

impl<'a> Reader<'a> {
    fn byte(&self, character: usize) -> usize {
        self.bytes.get(character).copied().unwrap_or(self.text.len())
    }

    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), SyntaxError> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, self.byte(span.start.index())..self.byte(span.end.index()))),
            Some(Err(error)) => Err((error.info().to_owned(), self.byte(error.marker().index()))),
            None => Err(("it ends too soon".to_owned(), self.text.len())),
        }
    }

    fn copy(&mut self, value: &Json, at: usize) -> Result<Json, SyntaxError> {
        let written = value.to_string();
        self.copied += written.len();
        // serde_json refuses a value that is nested too deeply to be walked safely.
        let copy = serde_json::from_str(&written).ok().filter(|_| self.copied <= MOST_COPIED);
        copy.ok_or_else(|| ("its aliases stand for too much".to_owned(), at))
    }

    /// The value that starts with this event.
    fn value(&mut self, (event, span): (Event<'a>, Range<usize>), depth: usize) -> Result<(Tree, Json), SyntaxError> {
        let start = span.start;
        let (shape, value, end, anchor) = match event {
            _ if depth > DEEPEST => return Err(("it is nested too deeply".to_owned(), start)),
            Event::Scalar(text, style, anchor, _) => {
                let value = if style == ScalarStyle::Plain { plain(&text) } else { text.as_ref().into() };
                (Shape::Scalar, value, start + self.scalar_length(span, style), anchor)
            }
            Event::Alias(anchor) => {
                let value = self.anchors.get(&anchor).cloned().unwrap_or_default();
                (Shape::Scalar, self.copy(&value, start)?, span.end, 0)
            }
            Event::SequenceStart(anchor, _) => {
                let (mut trees, mut values) = (Vec::<Tree>::new(), Vec::new());
                let close = loop {
                    let (tree, value) = match self.next()? {
                        (Event::SequenceEnd, close) => break close,
                        first => self.value(first, depth + 1)?,
                    };
                    trees.push(tree);
                    values.push(value);
                };
                let is_flow = self.text[start..].starts_with('[');
                let end = trees.last().filter(|_| !is_flow).map_or(close.start + 1, |last| last.span.end);
                (Shape::List(trees), values.into(), end, anchor)
            }
            Event::MappingStart(anchor, _) => {
                let (entries, value, close) = self.entries(depth)?;
                let is_flow = self.text[start..].starts_with('{');
                let end = entries.last().filter(|_| !is_flow).map_or(close + 1, |last| last.value.span.end);
                (Shape::Map { entries, is_flow }, value, end, anchor)
            }
            _ => return Err(("a value is missing".to_owned(), start)),
        };
        if anchor > 0 {
            let copy = self.copy(&value, start)?;
            self.anchors.insert(anchor, copy);
        }
        Ok((Tree { span: start..self.text.floor_char_boundary(end), shape }, value))
    }

    /// The parser's span may run on over blanks and a comment.
    fn scalar_length(&self, span: Range<usize>, style: ScalarStyle) -> usize {
        let written = self.text.get(span).unwrap_or_default();
        let (quote, escape) = match style {
            ScalarStyle::SingleQuoted => (b'\'', b'\''),
            ScalarStyle::DoubleQuoted => (b'"', b'\\'),
            _ => return written.trim_end().len(),
        };
        let (bytes, mut at) = (written.as_bytes(), 1);
        while let Some(&byte) = bytes.get(at) {
            let is_escape = byte == escape && (escape != quote || bytes.get(at + 1) == Some(&quote));
            if byte == quote && !is_escape {
                return at + 1;
            }
            at += 1 + usize::from(is_escape);
        }
        written.len()
    }

    /// The entries of a map that has begun, its value, and where it closes.
    fn entries(&mut self, depth: usize) -> Result<(Vec<Entry>, Json, usize), SyntaxError> {
        let (mut entries, mut map) = (Vec::new(), Map::new());
        let close = loop {
            let (key, span) = match self.next()? {
                (Event::MappingEnd, close) => break close.start,
                (Event::Scalar(key, ..), span) => (key.into_owned(), span),
                (_, span) => return Err(("a key is not text".to_owned(), span.start)),
            };
            let first = self.next()?;
            let (mut tree, value) = self.value(first, depth + 1)?;
            // A value that is left out stands just after its colon.
            if value.is_null() && !self.text[tree.span.clone()].starts_with(['~', 'n', 'N', '*']) {
                let colon = span.end + self.text[span.end..].find(':').map_or(0, |at| at + 1);
                tree.span = colon..colon;
            }
            if map.insert(key.clone(), value).is_some() {
                return Err((format!("the key {key:?} is given twice"), span.start));
            }
            entries.push(Entry { key, start: span.start, value: tree });
        };
        let lenders = map.shift_remove(MERGE).map(|lent| if let Json::Array(all) = lent { all } else { vec![lent] });
        for (key, value) in lenders.iter().flatten().filter_map(Json::as_object).flatten() {
            map.entry(key).or_insert_with(|| value.clone());
        }
        Ok((entries, map.into(), close))
    }
}
