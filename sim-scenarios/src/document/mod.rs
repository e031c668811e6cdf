//! What a study has to say, as sentences and tables. `Display` sets it for a terminal, and `report` for a page.

mod table;
mod value;

use std::fmt::{self, Display};

pub(crate) use table::{Cell, Content, Table};
pub(crate) use value::{Absence, Provenance, Value};

use crate::output::printable;

/// An outcome that can be put in words and tables.
pub(crate) trait Documented {
    fn document(&self) -> Document;
}

/// In its sentences, `quoted` parts are code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Document {
    /// What the user asked, answered in the user's terms. Each entry is a line of its own.
    pub(crate) answer: Vec<String>,
    pub(crate) body: Vec<Block>,
}

#[derive(Clone, Debug)]
pub(crate) enum Block {
    Lines(Vec<String>),
    Table(Table),
}

impl Document {
    pub(crate) fn answering(answer: impl IntoIterator<Item = String>) -> Self {
        Self { answer: answer.into_iter().map(|line| printable(&line)).collect(), body: Vec::new() }
    }

    /// Adds a paragraph.
    pub(crate) fn say(&mut self, sentences: impl Display) {
        self.say_lines([sentences.to_string()]);
    }

    /// Adds lines that belong together, if there are any.
    pub(crate) fn say_lines(&mut self, lines: impl IntoIterator<Item = String>) {
        let lines: Vec<_> = lines.into_iter().map(|line| printable(&line)).collect();
        self.body.extend((!lines.is_empty()).then_some(Block::Lines(lines)));
    }

    /// Adds a table, if it has rows.
    pub(crate) fn show(&mut self, table: Table) {
        self.body.extend((!table.rows.is_empty()).then_some(Block::Table(table)));
    }

    /// Adds the answer of `other` to this answer, and its body to this body.
    pub(crate) fn append(&mut self, other: Self) {
        self.answer.extend(other.answer);
        self.body.extend(other.body);
    }
}

impl Display for Document {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let answer = (!self.answer.is_empty()).then(|| self.answer.join("\n"));
        let body = self.body.iter().map(|block| match block {
            Block::Lines(lines) => lines.join("\n"),
            Block::Table(table) => table.to_string(),
        });
        out.write_str(&answer.into_iter().chain(body).collect::<Vec<_>>().join("\n\n"))
    }
}

/// Makes each type display as its document.
macro_rules! display_as_document {
    ($($type:ty),+) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&$crate::document::Documented::document(self), out)
            }
        }
    )+};
}
pub(crate) use display_as_document;
