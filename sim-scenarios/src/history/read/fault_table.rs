//! A table with a row for each outage: its node, its start and its end.

use unicode_normalization::UnicodeNormalization;

use super::{Content, Fault};
use crate::input::table::{Row, Table, heading, moments};
use crate::input::text::TextFile;
use crate::{Error, Result};

/// How to read failure logs that are tables.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LogColumns {
    /// The heading of the column that names the node, if it is not a usual one.
    pub node: Option<String>,
    /// Likewise, for when the node went down.
    pub start: Option<String>,
    /// Likewise, for when it was back.
    pub end: Option<String>,
    /// Headings and values. A row is kept if, for each of these headings, it has one of the values.
    pub only: Vec<(String, String)>,
}

/// Each column's usual headings, in the order of preference. The last of each are LANL's.
const USUAL: [&[&str]; 3] = [
    &["node", "node_id", "node_name", "host", "hostname", "machine", "server", "nodenumz"],
    &["start", "start_time", "started", "down_at", "failed_at", "prob started"],
    &["end", "end_time", "ended", "up_at", "repaired_at", "prob fixed"],
];
/// Nodes of one name in different systems are different nodes.
const SYSTEM: &[&str] = &["system", "cluster"];

impl LogColumns {
    fn names(&self) -> [Vec<&str>; 3] {
        let given = [&self.node, &self.start, &self.end];
        std::array::from_fn(|which| given[which].as_deref().map_or(USUAL[which].to_vec(), |name| vec![name]))
    }
}

fn position(titles: &[&str], names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| titles.iter().position(|title| heading(title).0 == heading(name).0))
}

/// The table, if a row has at least two of the three headings.
pub(super) fn find<'a>(file: &'a TextFile, columns: &LogColumns) -> Result<Option<Table<'a>>> {
    let wanted = columns.names();
    Table::find(file, |titles| {
        // The usual names count too, so that a slip in a given one is reported as that.
        let is_there = |which: &usize| position(titles, &wanted[*which]).or(position(titles, USUAL[*which])).is_some();
        (0..3).filter(is_there).count().saturating_sub(1)
    })
}

/// The years 1982 to 2065 as Unix times in milliseconds. As seconds, they are far beyond any log.
const UNIX_MILLISECONDS: std::ops::Range<f64> = 4e11..3e12;

pub(super) fn read(table: &Table<'_>, columns: &LogColumns, content: &mut Content) -> Result<()> {
    let header = table.first();
    let titles: Vec<_> = (0..header.width()).map(|index| header.cell(index, "").text).collect();
    let column = |names: &[&str], flag: &str| {
        let index = position(&titles, names).ok_or_else(|| {
            let help = format_args!("name one with {flag}: the columns are {}", titles.join(", "));
            header.error(format_args!("the header has no `{}` column", names[0])).help(help)
        })?;
        let is_twin = |other: &usize| heading(titles[*other]).0 == heading(titles[index]).0;
        match (index + 1..titles.len()).find(is_twin) {
            Some(twin) => Err(header.cell(twin, "").error("two columns have this name").help("rename or remove one")),
            None => Ok(index),
        }
    };
    let [node, start, end] = columns.names();
    let (node, start, end) =
        (column(&node, "--node-column")?, column(&start, "--start-column")?, column(&end, "--end-column")?);
    let only = columns.only.iter().map(|(title, value)| Ok((column(&[title], "--where")?, value)));
    let only = only.collect::<Result<Vec<_>>>()?;
    let is_kept = |row: Row<'_>| {
        let has = |index, value: &str| row.cell(index, "").text.eq_ignore_ascii_case(value);
        only.iter().all(|&(index, _)| only.iter().any(|&(other, value)| other == index && has(index, value)))
    };

    // Both columns are read as one, so that their dates get one spelling and one origin.
    let rows = table.body()?;
    let ends = rows.iter().map(|row| row.cell(end, titles[end])).filter(|cell| !cell.text.is_empty());
    let cells: Vec<_> = rows.iter().map(|row| row.cell(start, titles[start])).chain(ends).collect();
    let unit = heading(titles[start]).1;
    if heading(titles[end]).1 != unit {
        return Err(header.cell(end, "").error("the start and the end differ in unit").help("give both the same"));
    }
    let times = moments(&cells, unit)?;
    if unit.is_none() && times.iter().all(|time| UNIX_MILLISECONDS.contains(time)) {
        return Err(cells[0].error("these times look like milliseconds").help("end both headings in `(ms)` or `(s)`"));
    }
    let mut ends = times[rows.len()..].iter().copied();
    let system = position(&titles, SYSTEM);
    for (&row, &start) in rows.iter().zip(&times) {
        let cell = row.cell(end, titles[end]);
        let end = if cell.text.is_empty() { None } else { ends.next() };
        if end.is_some_and(|end| end < start) {
            return Err(cell.error("this outage ends before it starts").help("mend the row, or remove it"));
        }
        if is_kept(row) {
            let name = |index| row.cell(index, "").text.nfkc().flat_map(char::to_lowercase).collect::<String>();
            content.faults.push(Fault { system: system.map(name).unwrap_or_default(), node: name(node), start, end });
        }
    }
    if content.faults.is_empty() {
        return Err(header.error("no row has the values that --where asks for").help("check their spelling"));
    }
    Ok(())
}

pub(super) fn unknown(file: &TextFile) -> Error {
    let help = "mrsim reads Rumen JSON, .jhist, SLS input, the InfiniteHBD trace, and tables with the columns node, \
                start and end; --node-column, --start-column and --end-column name others";
    file.point(Error::input("this is neither a job history nor a failure log").help(help), 0..file.text.len())
}
