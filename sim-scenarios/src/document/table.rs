//! Rows of cells that know what they hold.

use std::fmt::{self, Display};

use comfy_table::{CellAlignment, presets};

use super::Provenance;
use crate::output::printable;

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub(crate) columns: Vec<Column>,
    /// Each has a cell for every column.
    pub(crate) rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) heading: String,
    pub(crate) is_right: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    pub(crate) text: String,
    pub(crate) content: Content,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Content {
    #[default]
    Text,
    /// The name of a part of the row above.
    Part,
    /// A result, written without its unit.
    Number { unit: &'static str, source: Provenance },
    /// The unit of the numbers in its row.
    Unit,
}

impl Cell {
    pub(crate) fn number(text: String, unit: &'static str, source: Provenance) -> Self {
        Self { text, content: Content::Number { unit, source } }
    }

    pub(crate) fn part(name: impl Into<String>) -> Self {
        Self { text: name.into(), content: Content::Part }
    }

    pub(crate) fn unit(unit: &str) -> Self {
        Self { text: unit.to_owned(), content: Content::Unit }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, content: Content::Text }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(cell: Option<T>) -> Self {
        cell.map(Into::into).unwrap_or_default()
    }
}

impl Table {
    /// `align` has an `l` or an `r` for each column, and further ones are set to the right. Unless the rows have a
    /// [`Cell::unit`], each heading gains the unit of the numbers under it.
    pub(crate) fn new<R: IntoIterator<Item: Into<Cell>>>(
        headings: &[&str],
        align: &str,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let row = |cells: R| -> Vec<Cell> {
            let cells = cells.into_iter().map(Into::into).chain(std::iter::repeat_with(Cell::default));
            cells.take(headings.len()).map(|cell| Cell { text: printable(&cell.text), ..cell }).collect()
        };
        let rows: Vec<_> = rows.into_iter().map(row).collect();
        let has_units = rows.iter().flatten().any(|cell| cell.content == Content::Unit);
        let column = |(at, heading): (usize, &&str)| {
            let mut units = rows.iter().filter_map(|row| match row[at].content {
                Content::Number { unit, .. } if !has_units => Some(unit),
                _ => None,
            });
            let unit = units.next().unwrap_or_default();
            debug_assert!(units.all(|other| other == unit), "{heading} mixes units, so its rows need a unit's cell");
            let heading = if unit.is_empty() { heading.to_string() } else { format!("{heading} ({unit})") };
            Column { heading: printable(&heading), is_right: align.as_bytes().get(at) != Some(&b'l') }
        };
        Self { columns: headings.iter().enumerate().map(column).collect(), rows }
    }
}

/// Without rules.
impl Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |cell: &Cell| format!("{}{}", if cell.content == Content::Part { "  " } else { "" }, cell.text);
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(self.columns.iter().map(|column| &column.heading));
        table.add_rows(self.rows.iter().map(|row| row.iter().map(text).collect::<Vec<_>>()));
        for (drawn, column) in table.column_iter_mut().zip(&self.columns) {
            let side = if column.is_right { CellAlignment::Right } else { CellAlignment::Left };
            drawn.set_padding((0, 2)).set_cell_alignment(side);
        }
        out.write_str(&table.trim_fmt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Value;

    #[test]
    fn a_unit_stands_once_in_the_heading_or_in_the_row() {
        let time = Value::theory(1.5, "s", true);
        assert_eq!(Table::new(&["time"], "l", [[time.point()]]).to_string(), "time (s)\n1.5");
        assert_eq!(Table::new(&["time", ""], "rl", [[time.point(), Cell::unit("s")]]).to_string(), "time\n 1.5  s");
    }
}
