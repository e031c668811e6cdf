//! A sweep as tidy CSV, and as a table for people.

use std::fmt::{self, Display};

use sim_core::stats::Estimate;
use sim_mapreduce::Metric;

use super::{Mode, Point, Sweep};
use crate::output::format::{self, counted, number, percent, table};
use crate::output::printable;
use crate::study::{Metrics, Verdict};

const COLUMNS: [&str; 12] = [
    "source",
    "exact",
    "class",
    "metric",
    "value",
    "low",
    "high",
    "unavailability",
    "error",
    "verdict",
    "jobs_needed",
    "note",
];

fn cell(value: Option<f64>) -> String {
    value.map(|value| format!("{value:?}")).unwrap_or_default()
}

/// The rows of one point, from `source` on. Missing cells at the end are empty.
fn rows(point: &Point) -> Vec<Vec<String>> {
    if let Some(error) = &point.error {
        let mut row = vec![String::new(); COLUMNS.len()];
        (row[0], row[COLUMNS.len() - 1]) = ("failed".to_owned(), error.clone());
        return vec![row];
    }
    let mut rows = Vec::new();
    let classes = point.classes.iter().map(|class| (class.name.as_str(), &class.metrics));
    for (class, metrics) in [("", &point.metrics)].into_iter().chain(classes) {
        for (metric, estimate) in metrics {
            let values = estimate.map_or([None; 4], |Estimate { mean, low, high }| {
                [Some(mean), low, high, metric.is_availability().then_some(1.0 - mean)]
            });
            rows.push(
                ["simulation".to_owned(), String::new(), class.to_owned(), metric.to_string()]
                    .into_iter()
                    .chain(values.map(cell))
                    .collect(),
            );
        }
    }
    for model in &point.models {
        for (metric, &value) in &model.metrics {
            let check = model.checks.iter().find(|check| check.metric == *metric);
            let values = [
                Some(value),
                None,
                None,
                model.unavailability.get(metric).copied(),
                check.and_then(|check| check.error),
            ];
            let start = [model.model.clone(), model.exact.to_string(), String::new(), metric.to_string()];
            let end = check.map(|check| [check.verdict.to_string(), cell(check.jobs_needed)]);
            rows.push(start.into_iter().chain(values.map(cell)).chain(end.into_iter().flatten()).collect());
        }
    }
    rows
}

impl Sweep {
    /// The paths that were varied.
    pub fn paths(&self) -> Vec<&str> {
        let mut paths = Vec::new();
        for path in self.points.iter().flat_map(|point| point.set.keys()) {
            if !paths.contains(&path.as_str()) {
                paths.push(path.as_str());
            }
        }
        paths
    }

    /// One row for each point, source and metric.
    pub fn csv(&self) -> Vec<u8> {
        let paths = self.paths();
        let header = ["point"].iter().chain(&paths).chain(&COLUMNS).map(|&title| title.to_owned()).collect::<Vec<_>>();
        let body = self.points.iter().enumerate().flat_map(|(number, point)| {
            let start: Vec<_> =
                [number.to_string()].into_iter().chain(paths.iter().map(|path| point.value(path))).collect();
            rows(point).into_iter().map(move |mut row| {
                row.resize(COLUMNS.len(), String::new());
                [start.clone(), row].concat()
            })
        });
        crate::output::csv([header].into_iter().chain(body))
    }

    /// The cells for one metric: the estimate, then the first model that predicts it.
    fn cells(&self, point: &Point, metric: Metric) -> Vec<String> {
        let simulated = |metrics: &Metrics| format::estimate(metrics.get(&metric).copied().flatten());
        let mut cells = if self.mode == Mode::Solve { Vec::new() } else { simulated(&point.metrics).to_vec() };
        let model = point.models.iter().find(|model| model.metrics.contains_key(&metric));
        if self.mode != Mode::Simulate {
            cells.extend(model.map_or([String::new(), "none".to_owned()], |model| {
                [
                    number(model.metrics[&metric]),
                    format!("{}{}", model.model, if model.exact { " (exact)" } else { "" }),
                ]
            }));
        }
        let check = model.and_then(|model| model.checks.iter().find(|check| check.metric == metric));
        cells.extend(
            check.into_iter().flat_map(|check| [check.error.map(percent).unwrap_or_default(), check.describe()]),
        );
        cells
    }

    fn metric_table(&self, metric: Metric) -> String {
        let paths = self.paths();
        let (titles, align) = match self.mode {
            Mode::Simulate => (vec![metric.name(), "95% interval"], "rl"),
            Mode::Solve => (vec![metric.name(), "model"], "rl"),
            Mode::Both => (vec![metric.name(), "95% interval", "predicted", "by", "error", "verdict"], "rlrlrl"),
        };
        let rows = self.points.iter().map(|point| {
            let cells = if point.error.is_some() { vec!["failed".to_owned()] } else { self.cells(point, metric) };
            paths.iter().map(|path| point.value(path)).chain(cells)
        });
        table(&[&paths[..], &titles].concat(), &("r".repeat(paths.len()) + align), rows)
    }

    fn verdict_table(&self) -> String {
        let mut counts = std::collections::BTreeMap::<_, [usize; 3]>::new();
        for model in self.points.iter().flat_map(|point| &point.models) {
            let sums = counts.entry((!model.exact, &model.model)).or_default();
            sums.iter_mut()
                .zip([Verdict::Agrees, Verdict::Differs, Verdict::Inconclusive])
                .for_each(|(sum, verdict)| *sum += model.count(verdict));
        }
        let rows = counts.into_iter().map(|((approximate, model), sums)| {
            [model.clone(), if approximate { "no" } else { "yes" }.to_owned()]
                .into_iter()
                .chain(sums.map(|sum| sum.to_string()))
        });
        table(&["all checks of", "exact", "agree", "differ", "open"], "ll", rows)
    }
}

impl Display for Sweep {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let partial = if self.partial { " (partial)" } else { "" };
        write!(
            out,
            "{}{partial}: {}, seed {}",
            printable(&self.name),
            counted(self.points.len() as u64, "point"),
            self.seed
        )?;
        if self.resumed > 0 {
            write!(out, ", {} of them from the checkpoint", self.resumed)?;
        }
        self.shown.iter().try_for_each(|&metric| write!(out, "\n\n{}", self.metric_table(metric)))?;
        if self.mode == Mode::Both {
            write!(out, "\n\n{}", self.verdict_table())?;
        }
        Ok(())
    }
}
