//! The series of a file, made into one level.

use std::ops::Range;

use super::meaning::Meaning;
use super::points::Points;
use super::stretches::{HOLE, Stretches};
use super::{LevelOptions, Missing, Values};
use crate::input::reading::{Hole, Reading, duration};
use crate::input::selection::listed;
use crate::input::timestamps::Timestamps;
use crate::output::format::counted;
use crate::{Error, Result};

/// The most periods that events are counted in.
const MAX_PERIODS: f64 = 5e6;
/// Unless told otherwise, events are counted in the first of these periods that holds [`EVENTS_A_PERIOD`].
const PERIODS: [f64; 9] = [1.0, 10.0, 60.0, 300.0, 900.0, 3600.0, 21_600.0, 86_400.0, 604_800.0];
/// A count of this many is within about a tenth of its mean.
const EVENTS_A_PERIOD: f64 = 100.0;

/// What is left of a file once its table is gone.
pub(super) struct Reader<'a> {
    pub(super) options: &'a LevelOptions,
    pub(super) timestamps: Timestamps,
    /// From the first row that is wanted, to where the wanted ones end.
    pub(super) range: Range<f64>,
    /// Where the last period ends, if the file says so.
    pub(super) until: f64,
    pub(super) reading: Reading,
    pub(super) warnings: Vec<String>,
}

impl Reader<'_> {
    fn error(&self, cause: &str, help: &str) -> Error {
        Error::input(cause).within(&self.reading.path).help(help)
    }

    pub(super) fn events(&mut self) -> Result<Stretches> {
        let mut times = std::mem::take(&mut self.timestamps.seconds);
        times.retain(|time| self.range.contains(time));
        times.sort_unstable_by(f64::total_cmp);
        let span = times[times.len() - 1] - times[0];
        let is_enough = |period: &f64| period * times.len() as f64 >= EVENTS_A_PERIOD * span;
        let step = self.options.step.or(PERIODS.into_iter().find(is_enough)).unwrap_or(span);
        if span / step > MAX_PERIODS {
            return Err(self.error(&format!("it spans more than the limit of {MAX_PERIODS} steps"), "raise `step`"));
        }
        (self.reading.step, self.reading.values) =
            (Some(step), "one event for each row, counted in each step".to_owned());
        Ok(Stretches::of_events(&times, step))
    }

    pub(super) fn level(&mut self, series: Vec<(Meaning, Points)>) -> Result<Stretches> {
        let (options, range, is_sum) = (self.options, self.range.clone(), series.len() > 1);
        let usual =
            series.iter().filter_map(|(meaning, points)| meaning.step.or_else(|| points.step())).reduce(f64::min);
        let has = |kind| series.iter().any(|one| one.0.kind == kind);
        let (has_counts, has_counter) = (has(Values::Counts), has(Values::Counter));
        if has_counts && usual.is_none() {
            return Err(self.error("one row does not show how long its period is", "add `step`"));
        }
        series.iter().try_for_each(|one| self.check_scale(&one.0, usual))?;
        let summed = if is_sum { format!(", summed over {} series", series.len()) } else { String::new() };
        (self.reading.step, self.reading.values) =
            (usual, listed(series.iter().map(|one| one.0.words(options.is_rate))) + &summed);
        let empty = || series.iter().flat_map(|one| &one.1.empty).copied().filter(|time| range.contains(time));
        let (empty_rows, last_empty) =
            (if is_sum { 0 } else { empty().count() }, empty().fold(f64::NEG_INFINITY, f64::max));
        let stretches = |(meaning, points): (Meaning, Points)| {
            let step = meaning.step.or(usual.filter(|_| points.steps.len() == 1));
            Stretches::new(points, meaning.kind, step, self.until, self.timestamps.is_dated())
        };
        let mut all: Vec<_> = series.into_iter().map(stretches).filter(|one| !one.steps.is_empty()).collect();
        let end = all.iter().map(|one| one.end).reduce(f64::max).ok_or_else(|| {
            let cause = if has_counter { "a counter needs two rows with values" } else { "no row has a value" };
            self.error(cause, "export it again, or choose another column or range")
        })?;
        // Rows without values may follow the last series.
        let end = if last_empty >= end { last_empty + usual.filter(|_| !has_counter).unwrap_or(0.0) } else { end };
        // One of several series is absent before its first value and after its last, as a pod is.
        let (span, outside) = ([range.start, end.min(range.end).min(self.until)], if is_sum { 0.0 } else { f64::NAN });
        all.iter_mut().for_each(|one| one.fit(span, usual.unwrap_or(f64::INFINITY), outside));
        let default = if has_counts { Missing::Zero } else { Missing::Hold };
        self.note_holes(&all, default, empty_rows);
        if is_sum && options.missing.is_none() {
            Stretches::zero_absences(&mut all);
        }
        all.iter_mut().for_each(|one| one.fill(options.missing.unwrap_or(default)));
        Ok(Stretches::sum(all))
    }

    /// `scale` must not convert to seconds what is converted already.
    fn check_scale(&mut self, meaning: &Meaning, step: Option<f64>) -> Result<()> {
        let is_scale = |factor: f64| factor < 1.0 && (self.options.scale / factor - 1.0).abs() < 0.05;
        match meaning.kind {
            Values::Counts if self.options.values.is_none() && step.is_some_and(|step| is_scale(1.0 / step)) => {
                let help = "leave `scale` out; if it is meant besides, add `values: Counts`";
                return Err(self.error(
                    "its counts are already converted to a rate per second, and `scale` would do so again",
                    help,
                ));
            }
            Values::Levels if meaning.unit.per.is_some() && meaning.unit.size().is_ok_and(is_scale) => {
                self.warnings
                    .push("its unit is already converted to seconds; if `scale` is for that, leave it out".to_owned());
            }
            _ => {}
        }
        Ok(())
    }

    /// Lists the holes in `all`, with a warning unless the user has said what they mean.
    fn note_holes(&mut self, all: &[Stretches], default: Missing, empty_rows: usize) {
        let holes = all.iter().flat_map(Stretches::each).filter(|stretch| stretch.2.is_nan());
        let mut holes: Vec<_> = holes.map(|(start, length, _)| (start, length)).collect();
        holes.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.total_cmp(&b.0)));
        holes.dedup();
        self.reading.holes =
            holes.iter().map(|&(start, length)| Hole { start: self.timestamps.show(start), length }).collect();
        // Monitoring drops a row now and then, and the one before stands in well for it.
        let is_rare = holes.iter().map(|hole| hole.1).sum::<f64>() < 0.01 * (all[0].end - self.range.start);
        let warning = match &self.reading.holes[..] {
            _ if self.options.missing.is_some() => return,
            [] if empty_rows > 0 => format!("the level holds through {empty_rows} of its rows, which have no value"),
            [longest, others @ ..]
                if !(default == Missing::Hold
                    && is_rare
                    && longest.length < HOLE * self.reading.step.unwrap_or(0.0)) =>
            {
                let among =
                    (!others.is_empty()).then(|| format!(", the longest of {}", counted(holes.len() as u64, "hole")));
                let filling = match default {
                    Missing::Hold if all.len() > 1 => "a series is 0 if others have values, and holds if none has",
                    Missing::Hold => "the level holds",
                    _ => "the rate is 0",
                };
                let mut hours = holes.iter().filter(|hole| (hole.1 - 3600.0).abs() < 60.0);
                let zone = hours.find_map(|hole| self.timestamps.skipped_in(hole.0 + 1800.0));
                format!(
                    "there is a hole of {} without values from {}{}, through which {filling}; say what missing rows \
                     mean with `missing: Hold`, `Zero` or `Mean`{}",
                    duration(longest.length),
                    longest.start,
                    among.unwrap_or_default(),
                    zone.map(|zone| format!("; if the clocks went forward, add `zone: {zone:?}` or your own"))
                        .unwrap_or_default()
                )
            }
            _ => return,
        };
        self.warnings.push(warning);
    }
}
