//! Sets what a real cluster did beside a simulation of the same time, and fits what the scenario leaves unknown.

mod fit;
mod rows;

use std::ops::Range;
use std::path::PathBuf;

pub(crate) use fit::FittedField;
use rows::{Path, QUANTITIES, Rows};
use serde::Serialize;
use sim_mapreduce::experiment::Progress;

use super::argument::{FIT_UNTIL, START};
use super::measured::Measurements;
use super::{FieldRange, Header, MeasuredTable, Outcome};
use crate::input::reading::usual_step;
use crate::output::file::check_distinct;
use crate::output::format::counted;
use crate::{Error, Result, Scenario};

/// Unless told otherwise, this share of the rows is fitted to.
const FITTED_SHARE: f64 = 0.7;
/// Fewer rows fix nothing.
const FEWEST_FITTED: usize = 10;

/// What to test a scenario against, and what to fit.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BacktestOptions {
    /// What really happened.
    pub measured: MeasuredTable,
    /// The table's date or time at which the scenario starts. By default that of its recorded load.
    pub start: Option<String>,
    /// The fields to fit.
    pub unknowns: Vec<FieldRange>,
    /// The date or time of the last row that they are fitted to. The later rows judge them.
    pub fit_until: Option<String>,
    /// Files that the caller will write, which must not be the table.
    pub outputs: Vec<PathBuf>,
}

/// A simulation beside what was measured.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Backtest {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The scenario's name.
    pub name: String,
    pub(crate) replications: u32,
    pub(crate) unknowns: Vec<FittedField>,
    /// The rows that those were fitted to, and the rest, which the fit never saw.
    pub(crate) fitted: Option<Period>,
    pub(crate) judged: Option<Period>,
    /// The rows' seconds since the scenario's start, and the date of that.
    pub(crate) times: Vec<f64>,
    #[serde(skip)]
    pub(crate) origin: Option<jiff::ZonedDateTime>,
    pub(crate) series: Vec<Overlay>,
    /// Reasons for doubt.
    pub warnings: Vec<String>,
    /// The scenario's text, with the fitted values.
    pub scenario: String,
}

/// One quantity in every row.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Overlay {
    pub(crate) quantity: &'static str,
    pub(crate) unit: &'static str,
    pub(crate) measured: Vec<Option<f64>>,
    /// The mean, the least and the largest of the replications.
    pub(crate) simulated: Vec<Option<[f64; 3]>>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Period {
    /// The times of its first and its last row, for people.
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) rows: usize,
    pub(crate) errors: Vec<Discrepancy>,
}

/// How far a quantity is off, over the rows that have both values. The errors are shares of the measured mean.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Discrepancy {
    pub(crate) quantity: &'static str,
    pub(crate) unit: &'static str,
    pub(crate) measured: f64,
    pub(crate) simulated: f64,
    pub(crate) error_of_mean: Option<f64>,
    pub(crate) mean_absolute_error: Option<f64>,
    /// The share of the rows that lie between the least and the largest replication.
    pub(crate) within_range: f64,
}

impl Overlay {
    fn new(rows: &Rows, column: usize, paths: &[Path]) -> Self {
        let spread = |row: usize| {
            let values = paths.iter().filter_map(|path| path[column][row]);
            let (least, most) = (values.clone().reduce(f64::min)?, values.clone().reduce(f64::max)?);
            Some([values.clone().sum::<f64>() / values.count() as f64, least, most])
        };
        let (quantity, measured) = rows.columns[column].clone();
        Self {
            quantity: quantity.name,
            unit: quantity.unit,
            simulated: (0..measured.len()).map(spread).collect(),
            measured,
        }
    }

    fn discrepancy(&self, rows: Range<usize>) -> Option<Discrepancy> {
        let pairs: Vec<_> = rows.filter_map(|row| self.measured[row].zip(self.simulated[row])).collect();
        let mean = |of: fn(&(f64, [f64; 3])) -> f64| pairs.iter().map(of).sum::<f64>() / pairs.len() as f64;
        let (measured, simulated) = (mean(|pair| pair.0), mean(|pair| pair.1[0]));
        let share = |error: f64| (measured > 0.0).then(|| error / measured);
        (!pairs.is_empty()).then(|| Discrepancy {
            quantity: self.quantity,
            unit: self.unit,
            measured,
            simulated,
            error_of_mean: share(simulated - measured),
            mean_absolute_error: share(mean(|pair| (pair.1[0] - pair.0).abs())),
            within_range: mean(|&(value, [_, least, most])| (least..=most).contains(&value).into()),
        })
    }
}

/// Where the scenario's time 0 falls among the table's times.
fn start(scenario: &Scenario, measured: &Measurements, given: Option<&str>, warnings: &mut Vec<String>) -> Result<f64> {
    if let Some(text) = given {
        return measured.timestamps.find(text).map_err(|error| error.within(&START.to_string()));
    }
    let load = scenario.readings().iter().find_map(|reading| reading.origin.as_ref());
    Ok(match (load, measured.timestamps.date(0.0)) {
        (Some(load), Some(first)) => load.timestamp().duration_since(first.timestamp()).as_secs_f64(),
        (None, Some(_)) => {
            warnings.push(format!("the scenario has no dates, so it starts at the first row; {START} gives another"));
            measured.times[0]
        }
        (_, None) => 0.0,
    })
}

/// The rows after `start`, for as long as the scenario's recorded loads last.
fn rows(scenario: &Scenario, measured: &Measurements, start: f64, warnings: &mut Vec<String>) -> Result<Rows> {
    let (times, show) = (&measured.times, |time| measured.timestamps.show(time));
    let length = scenario.readings().iter().filter(|it| it.step.is_some()).map(|it| it.span).reduce(f64::min);
    let end = start + length.unwrap_or(sim_core::MAX_TIME);
    let kept = times.partition_point(|&time| time <= start)..times.partition_point(|&time| time <= end);
    if kept.is_empty() {
        let (first, last) = (show(times[0]), show(times[times.len() - 1]));
        let until = length.map_or(String::new(), |_| format!(" to {}", show(end)));
        let cause =
            format_args!("the measurements run from {first} to {last}, and the scenario from {}{until}", show(start));
        return Err(
            Error::input(cause).help(format_args!("export the same dates, or give the scenario's with {START}"))
        );
    }
    let outside = times.iter().filter(|time| !(start..=end).contains(time)).count() as u64;
    warnings.extend((outside > 0).then(|| format!("left out {} outside the scenario's time", counted(outside, "row"))));
    let column = |(name, values): &(String, Vec<Option<f64>>)| {
        (QUANTITIES.iter().find(|it| it.name == name).expect("it was asked for"), values[kept.clone()].to_vec())
    };
    Ok(Rows {
        step: usual_step(times.iter().copied()).unwrap_or(times[kept.start] - start),
        times: times[kept.clone()].iter().map(|time| time - start).collect(),
        columns: measured.columns.iter().map(column).collect(),
    })
}

/// Simulates `scenario` over the time of some measurements, and says how far it is from them.
pub fn backtest(scenario: &Scenario, options: &BacktestOptions, progress: &dyn Progress) -> Result<Backtest> {
    check_distinct([&options.measured.path], &options.outputs)?;
    let measured = options.measured.read(&QUANTITIES.each_ref().map(|quantity| quantity.name))?;
    let mut warnings = measured.warnings.clone();
    let start = start(scenario, &measured, options.start.as_deref(), &mut warnings)?;
    let rows = rows(scenario, &measured, start, &mut warnings)?;
    let all = rows.times.len();

    let until = options.fit_until.as_deref().map(|text| measured.timestamps.find(text)).transpose();
    let split = match until.map_err(|error| error.within(&FIT_UNTIL.to_string()))? {
        _ if options.unknowns.is_empty() => 0,
        Some(until) => rows.times.partition_point(|&time| time <= until - start),
        None => (FITTED_SHARE * all as f64).round() as usize,
    };
    let (scenario, unknowns) = match split {
        _ if options.unknowns.is_empty() => (scenario.clone(), Vec::new()),
        FEWEST_FITTED.. => fit::fit(scenario, &options.unknowns, (&rows, split), progress)?,
        _ => {
            return Err(Error::input(format_args!("a fit needs {FEWEST_FITTED} rows, and would have {split}"))
                .help(format_args!("export more, or make {FIT_UNTIL} later")));
        }
    };
    let replications = scenario.model().run.replications;
    progress.plan(replications);
    let paths = rows.simulate(scenario.model(), all, 0..replications, progress)?;
    let series: Vec<_> = (0..rows.columns.len()).map(|column| Overlay::new(&rows, column, &paths)).collect();
    let period = |range: Range<usize>| {
        let show = |row: usize| measured.timestamps.show(start + rows.times[row]);
        let errors = series.iter().filter_map(|overlay| overlay.discrepancy(range.clone())).collect();
        (!range.is_empty()).then(|| Period {
            from: show(range.start),
            to: show(range.end - 1),
            rows: range.len(),
            errors,
        })
    };
    if split == all {
        warnings.push(format!("every row was fitted to, so none tests the fit; make {FIT_UNTIL} earlier"));
    }
    let edges = unknowns.iter().filter(|unknown| unknown.at_edge && unknown.determined);
    warnings.extend(edges.map(|unknown| format!("`{}` lies at an end of its range; widen that", unknown.path)));
    let absent = series.iter().filter(|overlay| overlay.discrepancy(0..all).is_none());
    warnings.extend(absent.map(|overlay| format!("the simulation has no {} to compare with", overlay.quantity)));
    warnings.extend(scenario.warnings().iter().cloned());
    Ok(Backtest {
        header: Header::CURRENT,
        name: scenario.name().to_owned(),
        replications,
        unknowns,
        fitted: period(0..split),
        judged: period(split..all),
        origin: measured.timestamps.date(start),
        times: rows.times,
        series,
        warnings,
        scenario: scenario.text().to_owned(),
    })
}

impl Outcome for Backtest {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
