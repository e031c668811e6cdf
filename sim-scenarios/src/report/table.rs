//! A document's sentences and tables as HTML.

use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::document::{Cell, Content, Provenance, Table};

/// A cell up to this long is not broken over lines, unless it has a part in brackets.
const SHORT: usize = 20;

/// Text with its `quoted` parts set as code.
pub(super) fn prose(text: &str) -> Markup {
    let parts: Vec<_> = text.split('`').collect();
    html! {
        @for (index, part) in parts.iter().enumerate() {
            @if index % 2 == 0 { (part) }
            @else if index + 1 < parts.len() { code { (part) } }
            @else { "`" (part) }
        }
    }
}

fn source(cell: &Cell) -> Option<Provenance> {
    if let Content::Number { source, .. } = cell.content { Some(source) } else { None }
}

/// A heading names the source of the numbers under it. Where they have several, each is set in the type of its own,
/// and a key under the table names those.
pub(super) fn table(table: &Table) -> Markup {
    let sources = |at: usize| table.rows.iter().filter_map(|row| source(&row[at])).collect::<BTreeSet<_>>();
    let sources: Vec<_> = (0..table.columns.len()).map(sources).collect();
    // A bound says what it is.
    let key: BTreeSet<_> =
        sources.iter().filter(|of| of.len() > 1).flatten().filter(|&&it| it != Provenance::Bound).collect();
    html! {
        div.table {
            table {
                thead { tr { @for (column, sources) in table.columns.iter().zip(&sources) {
                    @let only = sources.first().filter(|only| sources.len() == 1 && !column.heading.starts_with(only.name()));
                    th.right[column.is_right] scope="col" {
                        (words(&column.heading))
                        @if let Some(only) = only { " " small { (only.name()) } }
                    }
                } } }
                tbody { @for row in &table.rows { tr { @for ((cell, column), sources) in row.iter().zip(&table.columns).zip(&sources) {
                    @let source = source(cell).filter(|_| sources.len() > 1).map(Provenance::name);
                    td.right[column.is_right].indented[cell.content == Content::Part] data-source=[source] { (words(&cell.text)) }
                } } } }
            }
            @if !key.is_empty() {
                p.key { "Numbers: " @for source in key { span data-source=(source.name()) { (source.name()) } " " } }
            }
        }
    }
}

/// A short cell stays on one line, and a long name may break after a sign.
fn words(text: &str) -> Markup {
    let is_number = |word: &str| !word.starts_with(char::is_alphabetic);
    html! {
        @if text.contains('`') { (prose(text)) }
        @else if text.chars().count() <= SHORT && !text.contains(" (") { span { (text) } }
        @else {
            @for word in text.split_inclusive(' ') {
                @if is_number(word) { (word) }
                @else { @for piece in word.split_inclusive(['_', '=', '.', '(']) { (piece) wbr; } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Value;

    #[test]
    fn a_number_keeps_its_unit_and_its_source_and_a_name_stays_whole() {
        let [exact, approximate] = [true, false].map(|is_exact| Value::theory(1.5, "s", is_exact).point());
        let rows = [[Cell::part("two  <spaces>"), exact.clone(), approximate], ["b".into(), exact.clone(), exact]];
        let page = table(&Table::new(&["name", "one", "both"], "l", rows)).into_string();
        assert!(page.contains("<span>two  &lt;spaces&gt;</span>") && page.matches("<td").count() == 6, "{page}");
        assert!(page.contains("(s) <small>exact</small>") && page.matches("<small>").count() == 1, "{page}");
        assert!(page.contains("data-source=\"approximate\"><span>1.5"), "{page}");
    }
}
