//! A level from an export: its settings, and the series that they choose.

use std::ops::Range;
use std::path::Path;

use super::choice::{self, Rows};
use super::meaning::Meaning;
use super::measure::is_measure;
use super::points::Points;
use super::reader::Reader;
use super::stretches::HOLE;
use super::{TimeSeries, Unit, is_time, naming};
use crate::input::reading::{Reading, duration, gaps, usual_step};
use crate::input::selection::Selection;
use crate::input::table::Table;
use crate::input::timestamps::may_hold_days;
use crate::output::format::number;
use crate::{Error, Result};

/// In a table of more columns, those of numbers are series of their own, and tell no rows apart.
const NARROW: usize = 10;

/// What the rows of an export hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Values {
    /// The level itself.
    Levels,
    /// The events in the row's period.
    Counts,
    /// The events so far.
    Counter,
    /// One event each.
    Events,
}

/// What the level is in a hole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Missing {
    Hold,
    Zero,
    Mean,
}

/// Which edge of its period a row's time is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stamp {
    Start,
    End,
}

/// How to make a level of a file.
pub(crate) struct LevelOptions {
    pub(crate) selection: Selection,
    pub(crate) columns: Vec<String>,
    /// The headings that the column is known by, if none is named.
    pub(crate) usual_columns: &'static [&'static str],
    pub(crate) labels: Option<Vec<String>>,
    pub(crate) sums: bool,
    pub(crate) is_rate: bool,
    pub(crate) values: Option<Values>,
    pub(crate) unit: Option<Unit>,
    pub(crate) stamp: Option<Stamp>,
    pub(crate) step: Option<f64>,
    pub(crate) missing: Option<Missing>,
    pub(crate) scale: f64,
}

/// A level as a file records it.
pub(crate) struct Recorded {
    /// From time 0.
    pub(crate) steps: Vec<(f64, f64)>,
    /// None if it has a single moment.
    pub(crate) length: Option<f64>,
    pub(crate) reading: Reading,
    pub(crate) warnings: Vec<String>,
}

impl LevelOptions {
    pub(crate) fn read(&self, path: &Path) -> Result<Recorded> {
        let (mut reader, series) = self.read_points(&self.load(path)?)?;
        let level = if self.values == Some(Values::Events) { reader.events()? } else { reader.level(series)? };
        let Reader { timestamps, range: Range { start, .. }, mut reading, mut warnings, .. } = reader;
        let length = level.end.is_finite().then(|| (level.end - start).min(sim_core::MAX_TIME));
        (reading.span, reading.end) = (length.unwrap_or(0.0), timestamps.show(start + length.unwrap_or(0.0)));
        (reading.mean, reading.unit) = (Some(self.scale * level.mean()), if self.is_rate { "/s" } else { "" });
        let mut steps = level.steps;
        steps.iter_mut().for_each(|step| *step = (step.0 - start, self.scale * step.1));
        steps.dedup_by(|next, before| next.1 == before.1);
        let values = || steps.iter().map(|step| step.1);
        (reading.least, reading.most) = (values().reduce(f64::min), values().reduce(f64::max));
        if self.scale != 1.0 {
            reading.values += &format!(", times {}", number(self.scale));
        }
        warnings.dedup();
        let warnings =
            timestamps.doubt.iter().chain(&warnings).map(|warning| format!("{}: {warning}", reading.path)).collect();
        Ok(Recorded { steps, length, reading, warnings })
    }

    fn load(&self, path: &Path) -> Result<Table> {
        let unread = TimeSeries::open(path, self.selection.time.as_deref())?;
        let names = self.columns.iter().chain(self.labels.iter().flatten()).chain(&self.selection.time);
        let named = names.map(|name| Ok(unread.top.column(name)?.index)).collect::<Result<Vec<_>>>()?;
        let needs_all = self.columns.is_empty() || unread.top.columns().count() <= NARROW;
        unread.load(&self.selection.only, |column| {
            let may_label = choice::is_named_as_label(column) || column.values().any(|cell| !is_measure(cell.text));
            let has_times = is_time(column.title) || may_hold_days(column);
            named.contains(&column.index)
                || has_times
                || (self.values != Some(Values::Events) && (needs_all || may_label))
        })
    }

    fn read_points(&self, table: &Table) -> Result<(Reader<'_>, Vec<(Meaning, Points)>)> {
        let (mut series, mut until, mut all) = (TimeSeries::new(table, &self.selection)?, f64::INFINITY, Vec::new());
        let (mut columns, mut groups, mut labels) = Default::default();
        if self.values != Some(Values::Events) {
            columns = choice::columns(self, &series)?;
            (groups, labels) = choice::groups(self, &series, series.rows(), &columns)?;
            if self.stamp.unwrap_or_else(|| self.stamp_of(&series)) == Stamp::End {
                until = self.move_to_starts(&mut series, &groups)?;
            }
        }
        let (range, seconds) = (self.selection.range(&series.timestamps, &table.name)?, &series.timestamps.seconds);
        groups.iter_mut().for_each(|rows| rows.retain(|&row| seconds[row as usize] >= range.start));
        groups.retain(|rows| rows.first().is_some_and(|&row| seconds[row as usize] < range.end));
        choice::refuse_several(self, &groups, &labels)?;
        for rows in groups {
            for &column in &columns {
                all.extend(Points::read(self, &series, column, &rows, &range)?);
            }
        }
        let reading = Reading {
            rows: seconds.iter().filter(|time| range.contains(time)).count() as u64,
            columns: columns.iter().map(|column| column.title.to_owned()).collect(),
            ..Reading::new(&table.name, series.time.title(), &series.timestamps, [range.start; 2])
        };
        let is_export = table.labels.is_some() || !self.selection.only.is_empty() || all.len() > 1;
        self.agree_on_steps(&mut all, is_export && series.timestamps.is_dated())
            .map_err(|error| error.within(&table.name))?;
        Ok((Reader { options: self, timestamps: series.timestamps, range, until, reading, warnings: Vec::new() }, all))
    }

    /// Flux stamps a window with its end, unless it is asked for the start. Raw points never lie at `_stop`.
    fn stamp_of(&self, series: &TimeSeries<'_>) -> Stamp {
        let (table, time) = (series.table, series.time.time);
        let edge = |name| table.columns().find(|column| column.title == name);
        let meets = |name| edge(name).map(|edge| edge.values().any(|cell| cell.text == time.of(cell.row).text));
        let is_end = match (meets("_start"), meets("_stop")) {
            (Some(start), Some(stop)) => stop || (!start && self.values == Some(Values::Counts)),
            _ => naming::words(time.title).iter().any(|word| ["end", "ending", "stop"].contains(&&**word)),
        };
        if is_end && self.values != Some(Values::Counter) { Stamp::End } else { Stamp::Start }
    }

    /// Moves the times from the ends of their periods to the starts, and gives the last end.
    fn move_to_starts(&self, series: &mut TimeSeries<'_>, groups: &[Rows]) -> Result<f64> {
        // Flux cuts the first window short at the start of the range.
        let opening = series.table.columns().find(|column| column.title == "_start" && column.is_constant());
        let opening =
            opening.and_then(|column| series.timestamps.find(column.sample()).ok()).unwrap_or(f64::NEG_INFINITY);
        let seconds = &mut series.timestamps.seconds;
        // The last window may be cut short too, so it does not count for the step.
        let step = |rows: &Rows| usual_step(rows.iter().take(2.max(rows.len() - 1)).map(|&row| seconds[row as usize]));
        let step = self.step.or(series.bucket).or_else(|| groups.iter().filter_map(step).reduce(f64::min));
        let step =
            step.ok_or_else(|| series.table.error("one row does not show how long its period is").help("add `step`"))?;
        let until = seconds.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for rows in groups {
            let (mut start, mut end) = (f64::NEG_INFINITY, opening);
            for time in rows.iter().map(|&row| row as usize) {
                if seconds[time] != end || start.is_infinite() {
                    let is_next = end < seconds[time]
                        && seconds[time] - end <= if start.is_finite() { HOLE * step } else { step };
                    (start, end) = (if is_next { end } else { seconds[time] - step }, seconds[time]);
                }
                seconds[time] = start;
            }
        }
        series.period = Some(step);
        Ok(until)
    }

    /// Gives a sparse series the step of those beside it. One without such a neighbour does not show its step.
    fn agree_on_steps(&self, all: &mut [(Meaning, Points)], is_export: bool) -> Result<()> {
        let finest = all.iter().filter(|one| one.1.is_even).filter_map(|one| one.1.usual).reduce(f64::min);
        let (is_sum, holds) = (all.len() > 1, self.missing == Some(Missing::Hold));
        for (meaning, points) in all.iter_mut().filter(|one| one.0.step.is_none() && one.0.kind != Values::Counter) {
            let (own, is_level) = (points.usual.unwrap_or(0.0), meaning.kind == Values::Levels);
            let Some(finest) = finest else {
                let mut gaps = gaps(points.steps.iter().map(|step| step.0));
                let may_be_sparse = is_level && !holds && (is_export || self.missing.is_some());
                if may_be_sparse && points.empty.is_empty() && gaps.any(|gap| gap > HOLE * own || own > HOLE * gap) {
                    let help = "add `missing: Hold` if it lasts until the next row, or else `step` and `missing: Zero`";
                    return Err(
                        Error::input("the rows are unevenly spaced, so how long a value lasts is open").help(help)
                    );
                }
                continue;
            };
            let is_coarse = is_level && own > HOLE * finest;
            if is_coarse && self.missing.is_none() && (points.is_even || !is_export) {
                let [finest, own] = [finest, own].map(duration);
                let help = format_args!(
                    "add `missing: Hold` if a value lasts until the next, or `missing: Zero` for {finest}"
                );
                return Err(Error::input(format_args!("one series has a row every {finest}, and another every {own}"))
                    .help(help));
            } else if is_sum && (!points.is_even || (is_coarse && !holds)) {
                meaning.step = Some(finest);
            }
        }
        Ok(())
    }
}
