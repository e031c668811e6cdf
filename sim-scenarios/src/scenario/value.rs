//! A place in a scenario, parsed one level at a time.
//!
//! Many fields take a number, a string or a named form. Serde cannot tell those apart without
//! losing the names and the positions, so each value stays raw RON until its reader asks for parts.

use std::fmt::{self, Display};
use std::ops::Range;

use super::document::RonDocument;
use super::outline;
use super::setting::segments;
use crate::{Error, Result};

/// Well-formed RON, as a slice of its document.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    document: &'a RonDocument,
    text: &'a str,
    /// The field it is, or is part of, for errors.
    field: &'a str,
}

/// A field that may have been left out.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    owner: Value<'a>,
    name: &'static str,
    pub(super) value: Option<Value<'a>>,
}

impl<'a> Value<'a> {
    pub(super) fn new(document: &'a RonDocument, text: &'a str) -> Self {
        Self { document, text, field: "" }
    }

    pub(super) fn text(self) -> &'a str {
        self.text
    }

    /// The name it starts with, as in `Exp(…)` or `Fifo`; empty if there is none.
    pub(super) fn name(self) -> &'a str {
        let end = self.text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.text.len());
        if self.text.starts_with(char::is_alphabetic) { &self.text[..end] } else { "" }
    }

    pub(super) fn is(self, name: &str) -> bool {
        self.name().eq_ignore_ascii_case(name)
    }

    /// Whether it is `None`, which stands for a field that is left out.
    pub(super) fn is_none(self) -> bool {
        self.text == "None"
    }

    /// Whether it has no name before it. RON spells two numbers as names.
    pub(super) fn is_bare(self) -> bool {
        self.name().is_empty() || self.is("inf") || self.is("nan")
    }

    /// Gives `error` this place, and names the field.
    pub(super) fn locate(self, error: Error) -> Error {
        self.document.point(error.within(self.field), self.text)
    }

    pub(super) fn error(self, cause: impl Display) -> Error {
        self.locate(Error::input(cause))
    }

    /// An error at this place about a field that it may only be near to.
    pub(super) fn error_in(self, field: &str, cause: impl Display) -> Error {
        self.document.point(Error::input(cause).within(field), self.text)
    }

    /// An error that says what should be here instead.
    pub(super) fn expected(self, what: &str, example: impl Display) -> Error {
        let found = self.text.lines().next().unwrap_or_default().chars().take(40).collect::<String>();
        self.error(format_args!("expected {what}, found `{found}`")).help(format_args!("write it as in {example}"))
    }

    /// What is between its brackets. A bare name has no parts; a number or a string is None.
    pub(super) fn parts(self) -> Option<Vec<(&'a str, Self)>> {
        let part = |(name, text): (&'a str, &'a str)| {
            let value = Self { document: self.document, text, field: if name.is_empty() { self.field } else { name } };
            (name, value.without_some())
        };
        let has_parts = self.text.ends_with([')', ']']) || self.text == self.name();
        has_parts.then(|| outline::parts(self.text).into_iter().map(part).collect())
    }

    /// People who know RON write `Some(…)` around optional values.
    fn without_some(self) -> Self {
        let inner = (self.name() == "Some").then(|| outline::parts(self.text).pop()).flatten();
        inner.map_or(self, |(_, text)| Self { text, ..self })
    }

    /// Its parts, if they are fields.
    pub(super) fn named_parts(self) -> Option<Vec<(&'a str, Self)>> {
        self.parts().filter(|parts| !self.text.starts_with('[') && parts.iter().all(|part| !part.0.is_empty()))
    }

    /// Checks that each of its [`Self::named_parts`] is among `names`, and is given once.
    pub(super) fn check_names(self, parts: Option<&[(&'a str, Self)]>, names: &[&'static str]) -> Result<()> {
        let example = || format!("{}({}: …)", self.name(), names.join(": …, "));
        let parts = parts.ok_or_else(|| self.expected("named fields", example()))?;
        for (index, &(name, _)) in parts.iter().enumerate() {
            let at_name = |cause: fmt::Arguments<'_>| self.document.point(Error::input(cause), name);
            if !names.iter().any(|known| known.eq_ignore_ascii_case(name)) {
                let owner = [self.name(), self.field, "the scenario"].into_iter().find(|owner| !owner.is_empty());
                return Err(at_name(format_args!("unknown field `{name}` in {}", owner.unwrap_or_default()))
                    .suggest(name, names.iter().copied()));
            }
            if parts[..index].iter().any(|earlier| earlier.0.eq_ignore_ascii_case(name)) {
                return Err(at_name(format_args!("`{name}` is given twice")).help("keep one"));
            }
        }
        Ok(())
    }

    /// Its fields, in the order of `names`. Any other field is an error.
    pub(super) fn fields<const N: usize>(self, names: [&'static str; N]) -> Result<[Field<'a>; N]> {
        let parts = self.named_parts();
        self.check_names(parts.as_deref(), &names)?;
        let given =
            |name: &str| parts.iter().flatten().find(|part| part.0.eq_ignore_ascii_case(name)).map(|part| part.1);
        Ok(names.map(|name| Field { owner: self, name, value: given(name).filter(|value| !value.is_none()) }))
    }

    /// Like [`Self::fields`], for a section, which has brackets and no name before them.
    pub(super) fn section<const N: usize>(self, names: [&'static str; N]) -> Result<[Field<'a>; N]> {
        if self.text.ends_with(')') { self.fields(names) } else { Err(self.expected_section(&names)) }
    }

    pub(super) fn expected_section(self, names: &[&str]) -> Error {
        self.expected("named fields in round brackets", format_args!("({}: …)", names.join(": …, ")))
    }

    /// An error that says that it lacks the field `name`.
    pub(super) fn missing(self, name: &str) -> Error {
        self.error(format_args!("`{name}` is missing")).help(format_args!("add `{name}: …` here"))
    }

    /// The values of a tuple such as `(0, 5)` or `Jobs(100)`, of which `example` is one.
    pub(super) fn tuple<const N: usize>(self, example: &str) -> Result<[Self; N]> {
        let parts = self.parts().filter(|parts| parts.iter().all(|part| part.0.is_empty()));
        let values = parts.and_then(|parts| parts.into_iter().map(|part| part.1).collect::<Vec<_>>().try_into().ok());
        values.ok_or_else(|| self.expected(&format!("{N} unnamed value{}", if N == 1 { "" } else { "s" }), example))
    }

    /// Each item of a list, read by `read`.
    pub(super) fn list<T>(self, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        let items = self.parts().filter(|_| self.text.starts_with('['));
        items
            .ok_or_else(|| self.expected("a list", "[…, …], with square brackets"))?
            .into_iter()
            .map(|item| item.1)
            .map(read)
            .collect()
    }

    /// Which of `names` it starts with, as spelt there.
    pub(super) fn variant(self, what: &str, names: &[&'static str]) -> Result<&'static str> {
        names.iter().copied().find(|name| self.is(name)).ok_or_else(|| {
            let found = if self.name().is_empty() { self.text.lines().next().unwrap_or_default() } else { self.name() };
            Self { text: found, ..self }
                .error(format_args!("unknown {what} `{found}`"))
                .suggest(found.trim_matches('"'), names.iter().copied())
        })
    }

    /// The value that is paired with the name that it starts with.
    pub(super) fn pick<'c, T>(self, what: &str, choices: &'c [(&'static str, T)]) -> Result<&'c T> {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        let name = self.variant(what, &names)?;
        Ok(&choices[names.iter().position(|known| *known == name).unwrap_or(0)].1)
    }

    /// Likewise, for choices that take no arguments.
    pub(super) fn choice<T: Copy>(self, what: &str, choices: &[(&'static str, T)]) -> Result<T> {
        let choice = *self.pick(what, choices)?;
        self.tuple(self.name()).map(|[]| choice)
    }

    /// The list it is, or the one it wraps, as `Steps([…])` does.
    fn as_list(self) -> Option<Self> {
        let wrapped = || self.parts().filter(|parts| parts.len() == 1 && parts[0].0.is_empty()).map(|parts| parts[0].1);
        Some(self)
            .filter(|value| value.text.starts_with('['))
            .or_else(wrapped)
            .filter(|value| value.text.starts_with('['))
    }

    pub(super) fn is_list(self) -> bool {
        self.as_list().is_some()
    }

    /// A field by its name, or an item by its position or its `name`.
    pub(super) fn child(self, segment: &str) -> Option<Self> {
        let parts = self.as_list().unwrap_or(self).parts()?;
        let is_alone = parts.len() == 1;
        // A class or a stage without a name answers to the one that it is given.
        let is_named = |index: usize, item: Self| match item.child("name") {
            Some(name) => name.string().is_ok_and(|name| name == segment),
            None => {
                (is_alone && segment == "job")
                    || ["job", "stage"].iter().any(|kind| segment.strip_prefix(kind) == Some(&index.to_string()))
            }
        };
        let mut parts = parts.into_iter().enumerate();
        match segment.parse() {
            Ok(index) => parts.nth(index).filter(|(_, part)| part.0.is_empty()),
            Err(_) => parts.find(|&(index, (name, item))| {
                name.eq_ignore_ascii_case(segment) || (name.is_empty() && is_named(index, item))
            }),
        }
        .map(|(_, part)| part.1)
    }

    /// The deepest value on `path`, and how many of its segments lead there.
    pub(super) fn follow(self, path: &[&str]) -> (Self, usize) {
        let Some(child) = path.first().and_then(|segment| self.child(segment)) else { return (self, 0) };
        let (found, depth) = child.follow(&path[1..]);
        (found, depth + 1)
    }

    /// The value at `path`, or the nearest that encloses it.
    pub(super) fn nearest(self, path: &str) -> Self {
        self.follow(&segments(path).collect::<Vec<_>>()).0
    }

    /// The edit that gives it a new field, if it can have fields.
    pub(super) fn insertion(self, name: &str, value: &str) -> Option<(Range<usize>, String)> {
        let (parts, span) = (self.parts()?, self.document.span(self.text));
        match parts.first() {
            None if self.text.ends_with(')') || !self.name().is_empty() => {
                Some((span, format!("{}({name}: {value})", self.name())))
            }
            Some((first, _)) if !first.is_empty() => {
                let at = self.document.span(first).start;
                Some((at..at, format!("{name}: {value}, ")))
            }
            _ => None,
        }
    }
}

impl<'a> Field<'a> {
    pub(super) fn required(self) -> Result<Value<'a>> {
        self.value.ok_or_else(|| self.owner.missing(self.name))
    }

    /// The field read by `read`, if it is there.
    pub(super) fn optional<T>(self, read: impl FnOnce(Value<'a>) -> Result<T>) -> Result<Option<T>> {
        self.value.map(read).transpose()
    }

    /// The field read by `read`, or else `default`.
    pub(super) fn or<T>(self, default: T, read: impl FnOnce(Value<'a>) -> Result<T>) -> Result<T> {
        Ok(self.optional(read)?.unwrap_or(default))
    }

    /// Replaces `target`, which holds the default, if the field is there.
    pub(super) fn read_into<T>(self, target: &mut T, read: impl FnOnce(Value<'a>) -> Result<T>) -> Result<()> {
        self.optional(read).map(|value| value.into_iter().for_each(|value| *target = value))
    }
}
