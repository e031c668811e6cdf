//! SWIM workloads: name, submit time, gap, and input, shuffle and output bytes, with no header.

use super::classes::by_size;
use super::{Trace, TraceOptions};
use crate::Result;
use crate::input::table::{Column, Header, Unread, is_number};
use crate::input::text::TextFile;
use crate::input::timestamps::{TimeColumn, unix_unit};

/// The variant with input paths has a seventh column.
const TITLES: [&str; 7] = ["name", "submit time", "gap", "input bytes", "shuffle bytes", "output bytes", ""];

/// The first row of a table of SWIM's shape. Unless it `is_told`, a header shows that it is some other table.
pub(super) fn find(head: &TextFile, is_told: bool) -> Option<Header> {
    let numbers = |cells: &[&str]| {
        cells.iter().take(6).skip(1).filter(|cell| is_number(cell) || cell.parse::<f64>().is_ok()).count()
    };
    let whole = Header::find(head, |cells, _| usize::from(numbers(cells) == 5))?;
    // A broken first row must be reported, not skipped as a title, so the start is found leniently.
    let (_, first) = Header::find_by(head, whole.split, |cells, _| usize::from(numbers(cells) >= 2))?;
    let has_header = first.above.last().is_some_and(|above| above.iter().filter(|cell| !cell.is_empty()).count() >= 6);
    (is_told || !has_header).then(|| Header::above(first.line, first.split, &TITLES))
}

/// SWIM's mark: in order of time, most gaps are the time since the job before. They are shorter where names such as
/// `job7` show that jobs have been taken out.
fn has_gaps(names: Column<'_>, times: &[f64], gaps: &[f64]) -> bool {
    let mut rows: Vec<_> = (0..times.len()).collect();
    rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]).then(gaps[b].total_cmp(&gaps[a])));
    let number = |row: usize| names.of(row).text.strip_prefix("job")?.parse::<u32>().ok();
    let agrees = |pair: &&[usize]| {
        let (since, gap) = (times[pair[1]] - times[pair[0]], gaps[pair[1]]);
        let skips = number(pair[0]).zip(number(pair[1])).is_some_and(|(one, next)| next.saturating_sub(one) > 1);
        (since - gap).abs() <= 1e-3 || (skips && gap < since)
    };
    // Jobs at one time agree with any column of zeros.
    let telling = || rows.windows(2).filter(|pair| times[pair[1]] > times[pair[0]] || gaps[pair[1]] > 0.0);
    match telling().count() {
        0 => gaps[rows[0]] == times[rows[0]] || number(rows[0]).is_some(),
        count => 2 * telling().filter(agrees).count() >= count,
    }
}

pub(super) fn read(unread: Unread<'_>, options: &TraceOptions) -> Result<Trace> {
    let table = unread.load(&options.selection.only, |column| !column.title.is_empty())?;
    let columns: Vec<_> = table.columns().collect();
    let is_unix = columns[1].of(0).as_number()?.and_then(unix_unit).is_some();
    let time = TimeColumn::new(Column { unit: (!is_unix).then_some("seconds"), ..columns[1] });
    let timestamps = time.read(table.rows().len(), |row| row, &options.selection.times)?;
    let gaps =
        table.rows().map(|row| Ok(columns[2].of(row).number()? * timestamps.unit)).collect::<Result<Vec<_>>>()?;
    if !options.is_swim && !has_gaps(columns[0], &timestamps.seconds, &gaps) {
        let cause = "this table has no header, and is not SWIM's: its third column is not the gap between submit times";
        let help =
            "add a header such as `job,submit,run_time,processors`; if it is SWIM's all the same, add `format: Swim`";
        return Err(table.row_error(0, cause).help(help));
    }
    let trace = Trace::new(time, timestamps, &options.selection, |builder, row, at| {
        let [input, shuffle, output] = [3, 4, 5].map(|index| columns[index].of(row).number());
        let job = options.conversion.job(&table, row, at, [input?, shuffle?, output?])?;
        let class = by_size(&job);
        builder.push(job, class);
        Ok(())
    })?;
    Ok(trace.made_of(columns[3..6].iter().copied(), "SWIM jobs, whose bytes become tasks"))
}
