//! A monitoring export of what a real cluster did: a column of times, and one for each quantity.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::input::selection::{Selection, listed};
use crate::input::series::{TimeSeries, UnitReader};
use crate::input::table::Cell;
use crate::input::timestamps::Timestamps;
use crate::study::argument::COLUMN;
use crate::{Error, Result};

/// Other headings that a quantity is known by.
const HEADINGS: [(&str, &[&str]); 6] = [
    ("nodes", &["replicas", "pods", "workers", "executors", "instances", "cluster_size"]),
    ("nodes_up", &["ready", "ready_replicas", "ready_nodes"]),
    ("response_time", &["response", "latency", "job_time"]),
    ("jobs_in_system", &["jobs"]),
    ("queued_jobs", &["queue"]),
    ("cpu_utilization", &["cpu", "cpu_utilisation"]),
];

/// Which column holds a quantity, written `QUANTITY=HEADING`.
#[derive(Clone, Debug)]
pub struct NamedColumn {
    quantity: String,
    heading: String,
}

impl FromStr for NamedColumn {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (quantity, heading) = text.split_once('=').ok_or_else(|| {
            Error::input(format_args!("`{text}` is not QUANTITY=HEADING")).help("write it as in nodes=kube_replicas")
        })?;
        Ok(Self { quantity: quantity.trim().to_lowercase(), heading: heading.trim().to_owned() })
    }
}

/// A table of measurements, and how to read it.
#[derive(Clone, Debug, Default)]
pub struct MeasuredTable {
    /// The file.
    pub path: PathBuf,
    /// The columns that have none of their quantities' usual headings.
    pub columns: Vec<NamedColumn>,
}

pub(super) struct Measurements {
    pub(super) timestamps: Timestamps,
    /// The rows' different times among the `timestamps`, in order.
    pub(super) times: Vec<f64>,
    /// Each quantity that has values, with one for each time. Rows of one time are averaged.
    pub(super) columns: Vec<(String, Vec<Option<f64>>)>,
    pub(super) warnings: Vec<String>,
}

fn value<'a>(quantity: &str, cell: Cell<'a>, gauge: &mut UnitReader<'a>) -> Result<f64> {
    let unit = cell.column.unit;
    match quantity {
        _ if quantity.ends_with("utilization") || quantity.ends_with("availability") => cell.share(unit),
        _ if quantity.ends_with("response_time") || quantity.ends_with("_age") => cell.time(unit),
        "throughput" | "arrival_rate" | "rejection_rate" => cell.rate(unit),
        _ => gauge.read(cell),
    }
}

fn no_quantity(path: &Path, quantities: &[&str]) -> Error {
    Error::input(format_args!("{} has no column of measurements that mrsim knows", path.display()))
        .help(format_args!("name one, as in {COLUMN} nodes=HEADING; the quantities are {}", quantities.join(", ")))
}

impl MeasuredTable {
    /// Reads those of `quantities` that it has.
    pub(super) fn read(&self, quantities: &[&str]) -> Result<Measurements> {
        if let Some(named) = self.columns.iter().find(|named| !quantities.contains(&named.quantity.as_str())) {
            return Err(Error::input(format_args!("`{}` is no quantity that can be measured", named.quantity))
                .help(format_args!("name one of {}", quantities.join(", "))));
        }
        let table = TimeSeries::open(&self.path, None)?.load(&[], |_| true)?;
        let series = TimeSeries::new(&table, &Selection::default())?;
        let (rows, time) = (series.rows(), |row: u32| series.timestamps.seconds[row as usize]);
        let timestamps: Vec<_> = rows.chunk_by(|&a, &b| time(a) == time(b)).collect();
        let (mut columns, mut unused) = (Vec::new(), series.columns.clone());
        for &quantity in quantities {
            let others = HEADINGS.iter().find(|known| known.0 == quantity).map_or(&[][..], |known| known.1);
            let is_free = |title: &str| self.columns.iter().all(|named| !named.heading.eq_ignore_ascii_case(title));
            let column = match self.columns.iter().rfind(|named| named.quantity == quantity) {
                Some(named) => Some(table.column(&named.heading)?),
                None => match series.column(&[quantity])? {
                    None if !others.is_empty() => series.column(others)?,
                    found => found,
                }
                .filter(|column| is_free(column.title)),
            };
            let Some(column) = column else { continue };
            unused.retain(|other| other.index != column.index);
            let mut gauge = UnitReader::under(column);
            let mean = |rows: &&[u32]| {
                let cells = rows.iter().filter_map(|&row| column.value(row as usize));
                let values = cells.map(|cell| value(quantity, cell, &mut gauge)).collect::<Result<Vec<_>>>()?;
                Ok((!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64))
            };
            let values = timestamps.iter().map(mean).collect::<Result<Vec<_>>>()?;
            columns.extend(values.iter().any(Option::is_some).then(|| (quantity.to_owned(), values)));
        }
        if columns.is_empty() {
            return Err(no_quantity(&self.path, quantities));
        }
        let unused = (!unused.is_empty()).then(|| {
            let titles = listed(unused.iter().map(|column| format!("`{}`", column.title)));
            format!("passed over {titles} in {}; {COLUMN} QUANTITY=HEADING says what a column holds", table.name)
        });
        let (times, timestamps) = (timestamps.iter().map(|rows| time(rows[0])).collect(), series.timestamps);
        let warnings = timestamps.doubt.iter().cloned().chain(unused).collect();
        Ok(Measurements { timestamps, times, columns, warnings })
    }
}
