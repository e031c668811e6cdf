//! The rows of one series, as numbers.

use std::ops::Range;

use super::meaning::Meaning;
use super::measure::UnitReader;
use super::{LevelOptions, TimeSeries, Values};
use crate::Result;
use crate::input::reading::{evenness, usual_step};
use crate::input::table::Column;

pub(super) struct Points {
    /// Times, which rise strictly, and values. Never empty.
    pub(super) steps: Vec<(f64, f64)>,
    /// The times of its rows without a value.
    pub(super) empty: Vec<f64>,
    /// The usual time between its values.
    pub(super) usual: Option<f64>,
    /// Whether most of them are that far apart.
    pub(super) is_even: bool,
}

impl Points {
    /// Of `column` in `rows`, up to the end of `range`. None if it has no value there.
    pub(super) fn read(
        options: &LevelOptions,
        series: &TimeSeries<'_>,
        column: Column<'_>,
        rows: &[u32],
        range: &Range<f64>,
    ) -> Result<Option<(Meaning, Self)>> {
        let rows = rows.iter().map(|&row| (series.timestamps.seconds[row as usize], row as usize));
        let Some(first) = rows.clone().take_while(|row| row.0 < range.end).find_map(|row| column.value(row.1)) else {
            return Ok(None);
        };
        let meaning = Meaning::new(options, series, first)?;
        let mut gauge = UnitReader::new(meaning.unit.clone(), options.is_rate && meaning.kind == Values::Levels);
        let (mut steps, mut empty, mut before) = (Vec::<(f64, f64)>::new(), Vec::new(), first.row);
        for (mut time, row) in rows {
            let Some(cell) = column.value(row) else {
                empty.push(time);
                continue;
            };
            if time >= range.end {
                // This row says how long the one before it lasts, and what a counter had reached.
                steps.push((
                    time,
                    if meaning.kind == Values::Counter { gauge.read(cell)? } else { steps[steps.len() - 1].1 },
                ));
                break;
            }
            if row != before && series.timestamps.seconds[before] == time {
                let is_copy = series.columns.iter().all(|column| column.of(row).text == column.of(before).text);
                match series.timestamps.second_pass(time, series.time.time.of(row), &options.selection.times)? {
                    Some(later) => time = later,
                    None if is_copy => continue,
                    None => {
                        let help = "if a column tells series apart, name it with `labels`; if each row is one \
                                    request, add `values: Events`";
                        return Err(cell.error("another row has the same time and different values").help(help));
                    }
                }
            }
            before = row;
            steps.push((time, gauge.read(cell)?));
        }
        steps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        steps.dedup_by_key(|step| step.0);
        let times = steps.iter().map(|step| step.0);
        let usual = usual_step(times.clone());
        let is_even = steps.len() > 2
            && usual.is_some_and(|usual| evenness(times, usual) >= if steps.len() == 3 { 1.0 } else { 0.5 });
        let points = Self { steps, empty, usual, is_even };
        meaning.check(&points, first, series.timestamps.is_dated()).map(|()| Some((meaning, points)))
    }

    /// The usual time between its rows. Empty ones count unless they are only the times of another column's series.
    pub(super) fn step(&self) -> Option<f64> {
        if self.empty.is_empty() {
            return self.usual;
        }
        let mut all: Vec<_> = self.steps.iter().map(|step| step.0).chain(self.empty.iter().copied()).collect();
        all.sort_by(f64::total_cmp);
        usual_step(all.iter().copied()).filter(|&step| evenness(all.iter().copied(), step) >= 0.9).or(self.usual)
    }
}
