//! Records from a real cluster.

use std::path::{Path, PathBuf};

use super::record::{Record, Signal};
use super::{Identified, IdentifyOptions};
use crate::input::selection::Selection;
use crate::input::series::{TimeSeries, UnitReader};
use crate::input::table::Cell;
use crate::{Error, Result};

const TRAINING_SHARE: f64 = 0.7;
/// A longer record is averaged over longer steps, which bounds the search.
const MOST_SAMPLES: f64 = 3000.0;
const LONGEST_DELAY: usize = 30;
const REMEDY: &str = "take larger or later steps, average more runs";

/// How a cell under a unit is read, unless it is a plain amount.
type CellReader = Option<fn(Cell<'_>, Option<&str>) -> Result<f64>>;

/// The headings of nodes, clients, the limit, response and availability, and whether they must be there.
const COLUMNS: [(&[&str], bool, CellReader); 5] = [
    (&["nodes", "cluster_size", "size", "n"], true, None),
    (&["clients", "load", "c"], true, None),
    (&["max_jobs", "max_clients", "limit", "mc"], false, None),
    (&["response_time", "response", "latency", "rt"], true, Some(|cell, unit| cell.time(unit))),
    (&["availability"], false, Some(|cell, unit| Ok(100.0 * cell.share(unit)?))),
];

/// Each column's times and values.
type Columns = Vec<Vec<(f64, f64)>>;

fn read(path: &Path) -> Result<Columns> {
    let table = TimeSeries::open(path, None)?.load(&[], |_| true)?;
    let series = TimeSeries::new(&table, &Selection::default())?;
    let (rows, seconds) = (series.rows(), &series.timestamps.seconds);
    let values = |&(names, is_required, read): &(&[&str], bool, CellReader)| {
        // In mrsim's own series, the windowed reading is the one that a law acts on.
        let sensed =
            series.column(&[&format!("sensed_{}", names[0])])?.filter(|column| column.values().next().is_some());
        let column = match sensed.map_or_else(|| series.column(names), |sensed| Ok(Some(sensed)))? {
            Some(column) => column,
            None if is_required => table.column(names[0])?,
            None => return Ok(Vec::new()),
        };
        let filled = rows
            .iter()
            .filter_map(|&row| Some((seconds[row as usize] - seconds[rows[0] as usize], column.value(row as usize)?)));
        let (unit, mut gauge) = (column.unit, UnitReader::under(column));
        let mut value = |cell| match read {
            Some(read) => read(cell, unit),
            None => gauge.read(cell),
        };
        let values = filled.map(|(time, cell)| Ok((time, value(cell)?))).collect::<Result<Vec<_>>>()?;
        match values.is_empty() && is_required {
            true => Err(table
                .error(format_args!("`{}` has no value", names[0]))
                .help("fill it in; for open arrivals, clients are the rate times the usual response time")),
            false => Ok(values),
        }
    };
    let columns = COLUMNS.iter().map(values).collect::<Result<Columns>>()?;
    let mut gaps = columns[0].windows(2).map(|pair| (pair[0].0, pair[1].0 - pair[0].0));
    match gaps.find(|&(_, gap)| columns[0].len() > 10 && gap > 0.5 * length(&columns)) {
        Some((start, gap)) => {
            let cause = format_args!("{} has no row for {gap} s, most of its length, from {start} s on", table.name);
            Err(Error::input(cause).help("mend the stray time, or split the file there"))
        }
        None => Ok(columns),
    }
}

fn length(columns: &Columns) -> f64 {
    columns.iter().filter_map(|values| values.last()).map(|last| last.0).fold(0.0, f64::max)
}

/// The usual time between rows, or a multiple of it for a long record.
fn period(files: &[Columns]) -> Result<f64> {
    let gaps = files.iter().flat_map(|columns| columns[3].windows(2)).map(|pair| pair[1].0 - pair[0].0);
    let mut gaps: Vec<_> = gaps.filter(|&gap| gap > 0.0).collect();
    gaps.sort_by(f64::total_cmp);
    let usual = *gaps.get(gaps.len() / 2).ok_or_else(|| {
        Error::input("the response time was measured only once").help("record it at even steps, through a few changes")
    })?;
    // Clocks jitter, and a period of 30.002 s would not match the sensors'.
    let usual: f64 = format!("{usual:.2e}").parse().unwrap_or(usual);
    Ok(usual * (files.iter().map(length).sum::<f64>() / usual / MOST_SAMPLES).ceil())
}

/// The mean of the values nearest to each sample, which also merges repeated runs.
fn resampled(values: &[(f64, f64)], period: f64, samples: usize) -> Signal {
    let mut means = vec![(0.0, 0.0); samples];
    for &(time, value) in values {
        let (mean, count) = &mut means[(time / period).round() as usize];
        *count += 1.0;
        *mean += (value - *mean) / *count;
    }
    means.into_iter().map(|(mean, count)| (count > 0.0).then_some(mean)).collect()
}

fn record(path: &Path, columns: &Columns, period: f64) -> Record {
    let samples = (length(columns) / period).round() as usize + 1;
    let [nodes, clients, max_jobs, response, availability] =
        std::array::from_fn(|column| resampled(&columns[column], period, samples));
    let (name, training_share) = (path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), TRAINING_SHARE);
    Record { name, nodes, clients, max_jobs, response, availability, training_share, ..Record::default() }
}

/// Fits a model to the first 70% of each table of measurements, and judges it on the rest.
pub fn identify_from_csv(paths: &[PathBuf], options: &IdentifyOptions) -> Result<Identified> {
    let destination = Identified::destination(options, paths)?;
    let files = paths.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    let (mut period, shortest) = (period(&files)?, files.iter().map(length).fold(f64::INFINITY, f64::min));
    loop {
        let records: Vec<_> = paths.iter().zip(&files).map(|(path, columns)| record(path, columns, period)).collect();
        let name = records.iter().map(|record| record.name.as_str()).collect::<Vec<_>>().join(", ");
        let identified = Identified::fit(name, records, (period, LONGEST_DELAY), REMEDY, options)?;
        // A coarser grid reaches longer dead times, for as long as it leaves enough samples.
        period *= 2.0;
        if !identified.is_delay_capped || shortest / period < 3.0 * LONGEST_DELAY as f64 {
            return identified.saved_to(destination);
        }
    }
}
