//! A scenario's text. Settings are written into it, so one reader serves both, and a result can
//! carry the very text that made it.

use std::ops::Range;

use ron::error::SpannedError;
use serde::de::IgnoredAny;

use super::setting::segments;
use super::value::Value;
use super::{Setting, outline};
use crate::input::text::TextFile;
use crate::{Error, Result};

/// Brackets within brackets. The parser counts two levels for each.
const MAX_NESTING: usize = 32;

/// Text that is known to be well-formed RON.
#[derive(Clone, Debug)]
pub(super) struct RonDocument {
    file: TextFile,
    root: Range<usize>,
    /// What each setting wrote, so that an error there names the setting and not the file.
    written: Vec<(Range<usize>, Setting)>,
}

impl RonDocument {
    pub(super) fn new(mut file: TextFile) -> Result<Self> {
        // RON ends a comment only at a line feed.
        file.text = file.text.replace("\r\n", "\n").replace('\r', "\n");
        let root = parse(&file.text).map_err(|error| syntax_error(&file, &error))?;
        Ok(Self { file, root, written: Vec::new() })
    }

    pub(super) fn name(&self) -> &str {
        &self.file.name
    }

    pub(super) fn text(&self) -> &str {
        &self.file.text
    }

    pub(super) fn root(&self) -> Value<'_> {
        Value::new(self, &self.file.text[self.root.clone()])
    }

    /// Where `part`, which is a slice of the text, lies in it.
    pub(super) fn span(&self, part: &str) -> Range<usize> {
        span_in(&self.file.text, part)
    }

    /// Points `error` at `part` of the text, or at the setting that wrote it.
    pub(super) fn point(&self, error: Error, part: &str) -> Error {
        let span = self.span(part);
        match self.written.iter().rfind(|(range, _)| range.contains(&span.start)) {
            Some((_, setting)) => error.within(&setting.as_given()),
            None => self.file.point(error, span),
        }
    }

    pub(super) fn apply(&mut self, setting: &Setting) -> Result<()> {
        let refuse = |cause: &dyn std::fmt::Display| Error::input(cause).within(&setting.as_given());
        let path: Vec<_> = segments(setting.path()).collect();
        let (found, depth) = self.root().follow(&path);
        let (span, text) = match &path[depth..] {
            [] => (self.span(found.text()), setting.ron()?),
            // Either stands for the other, so the one that is there has to go.
            [field @ ("mean" | "rate")] if is_exponential(found.text()) => {
                (self.span(found.text()), format!("Exp({field}: {})", setting.ron()?))
            }
            [first, ..] if found.is_list() => {
                return Err(refuse(&format_args!("the list has no entry `{first}`"))
                    .help("count from 0, or use a class's name"));
            }
            missing if !missing.iter().all(|name| is_identifier(name)) => {
                return Err(refuse(&"there is no such path").help("set the whole list or section at once"));
            }
            [first, rest @ ..] => {
                let value = rest.iter().rfold(setting.ron()?, |inner, name| format!("({name}: {inner})"));
                found.insertion(first, &value).ok_or_else(|| {
                    refuse(&format_args!("`{}` has no fields", found.text()))
                        .help(format_args!("set `{}` as a whole", path[..depth].join(".")))
                })?
            }
        };
        self.splice(span, &text, setting);
        self.root = parse(&self.file.text).map_err(|error| refuse(&error.code))?;
        Ok(())
    }

    fn splice(&mut self, span: Range<usize>, text: &str, setting: &Setting) {
        self.written.retain(|(range, _)| range.start < span.start || range.end > span.end);
        let written = self.replace(span, text);
        self.written.push((written, setting.clone()));
    }

    /// Puts well-formed `text` in the place of `span`, and returns where it lies.
    pub(super) fn replace(&mut self, span: Range<usize>, text: &str) -> Range<usize> {
        // Keeping the line breaks keeps the line numbers of later errors true.
        let text = text.to_owned() + &"\n".repeat(self.file.text[span.clone()].matches('\n').count());
        self.file.text.replace_range(span.clone(), &text);
        let shift = |at: usize| if at >= span.end { at - span.len() + text.len() } else { at };
        for range in self.written.iter_mut().map(|written| &mut written.0).chain([&mut self.root]) {
            *range = shift(range.start)..shift(range.end);
        }
        span.start..span.start + text.len()
    }
}

fn is_exponential(text: &str) -> bool {
    text.split_once('(').is_some_and(|(name, _)| name.trim().eq_ignore_ascii_case("Exp"))
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn span_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Checks the syntax, and finds the outermost value.
fn parse(text: &str) -> Result<Range<usize>, SpannedError> {
    ron::Options::default().with_recursion_limit(2 * MAX_NESTING).from_str::<IgnoredAny>(text)?;
    Ok(span_in(text, outline::value(text)))
}

/// The text before the place of an error, and after it.
fn split_at_error<'a>(text: &'a str, error: &SpannedError) -> (&'a str, &'a str) {
    let line_start: usize = text.split_inclusive('\n').take(error.span.end.line - 1).map(str::len).sum();
    let column: usize = text[line_start..].chars().take(error.span.end.col - 1).map(char::len_utf8).sum();
    text.split_at(line_start + column)
}

/// The cause of a syntax error in a file or in the value of a setting, and what to do, if it is a common slip.
pub(super) fn slip(text: &str, error: &SpannedError) -> Option<(&'static str, &'static str)> {
    let (before, after) = split_at_error(text, error);
    let word_start = before.trim_end_matches(char::is_alphabetic);
    let has_bare_unit = word_start.ends_with(|c: char| c.is_ascii_digit())
        && text[word_start.len()..].starts_with(|c: char| c.is_alphabetic() || "/%".contains(c));
    Some(match error.code {
        _ if has_bare_unit => ("a value with a unit needs quotes", "write it as in \"15min\" or \"3/min\""),
        _ if after.starts_with(['“', '”', '‘', '\'']) => {
            ("this is not a plain quote", "put text between two \" characters")
        }
        ron::Error::ExpectedStringEnd => ("a string is never closed", "add the missing \""),
        ron::Error::InvalidEscape(_) => ("a backslash starts an escape here", "in paths, write / or \\\\"),
        _ => return None,
    })
}

fn syntax_error(file: &TextFile, error: &SpannedError) -> Error {
    let (before, after) = split_at_error(&file.text, error);
    let at = if after.is_empty() { before.trim_end().len() } else { before.len() };
    let (cause, help) = match &error.code {
        _ if file.text.trim().is_empty() => {
            ("the file is empty".to_owned(), "`mrsim examples mm1` prints a scenario to start from")
        }
        ron::Error::ExceededRecursionLimit => {
            (format!("the nesting is over the limit of {MAX_NESTING} levels"), "flatten nested mixes")
        }
        _ if let Some((cause, help)) = slip(&file.text, error) => (cause.to_owned(), help),
        _ if after.starts_with('#') => ("unexpected `#`".to_owned(), "comments start with //"),
        _ if after.trim().is_empty() => ("the file ends too soon".to_owned(), "a closing bracket is missing"),
        ron::Error::ExpectedComma | ron::Error::ExpectedStructLikeEnd | ron::Error::ExpectedArrayEnd => {
            ("expected a comma or a closing bracket".to_owned(), "look for a missing comma or bracket just before here")
        }
        ron::Error::ExpectedIdentifier | ron::Error::SuggestRawIdentifier(_) => (
            "expected a field's name".to_owned(),
            "numbers take a decimal point, and _ between thousands, never a comma",
        ),
        other => (other.to_string(), "a scenario is RON: `(field: value, …)`; `mrsim examples mm1` prints one"),
    };
    file.point(Error::input(cause).help(help), at..at)
}
