//! SWIM workloads: name, submit time, gap, and input, shuffle and output bytes, with no header.

use sim_mapreduce::model::JobList;

use super::classes::by_size;
use super::{Conversion, ListBuilder};
use crate::Result;
use crate::input::table::{Table, is_number};
use crate::input::text::TextFile;

const COLUMNS: usize = 6;

pub(super) fn find(file: &TextFile) -> Result<Option<Table<'_>>> {
    let numbers = |cells: &[&str]| {
        cells.iter().take(COLUMNS).skip(1).filter(|cell| is_number(cell) || cell.parse::<f64>().is_ok()).count()
    };
    if Table::find(file, |cells| usize::from(numbers(cells) == COLUMNS - 1))?.is_none() {
        return Ok(None);
    }
    // A broken first row must be reported, not skipped as a title, so the start is found leniently.
    // Commas within numbers must not pass for the separator.
    let is_split = |cells: &[&str]| cells.iter().all(|cell| !cell.contains(['\t', ';']));
    Table::find(file, |cells| usize::from(numbers(cells) >= 2 && is_split(cells)))
}

pub(super) fn read(table: &Table<'_>, conversion: &Conversion) -> Result<JobList> {
    let mut builder = ListBuilder::default();
    for row in table.rows() {
        // The variant with input paths has a seventh column.
        if !(COLUMNS..=COLUMNS + 1).contains(&row.width()) {
            return Err(row
                .error(format_args!("this row has {} columns, but a SWIM row has {COLUMNS}", row.width()))
                .help("they are name, submit time, gap, input bytes, shuffle bytes and output bytes"));
        }
        // The gap is checked but not used: it repeats what the submit times say.
        let (at, _) = (row.cell(1, "submit time").time(None)?, row.cell(2, "gap").number()?);
        let bytes = |index, name| row.cell(index, name).number();
        let job = conversion.job(
            row,
            at,
            [bytes(3, "input bytes")?, bytes(4, "shuffle bytes")?, bytes(5, "output bytes")?],
        )?;
        let class = by_size(&job);
        builder.push(job, class);
    }
    Ok(builder.list)
}
