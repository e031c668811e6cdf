//! A sweep as tidy CSV.

use sim_core::stats::Estimate;

use super::{Point, Sweep};

const COLUMNS: [&str; 13] = [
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
    "doubtful",
];

fn cell(value: Option<f64>) -> String {
    value.map(|value| format!("{value:?}")).unwrap_or_default()
}

/// The rows of one point, from `source` on. Missing cells at the end are empty.
fn rows(point: &Point) -> Vec<Vec<String>> {
    if let Some(error) = &point.error {
        let mut row = vec![String::new(); COLUMNS.len()];
        (row[0], row[COLUMNS.len() - 2]) = ("failed".to_owned(), error.clone());
        return vec![row];
    }
    let mut rows = Vec::new();
    let classes = point.classes.iter().map(|class| (class.name.as_str(), &class.metrics));
    for (class, metrics) in [("", &point.metrics)].into_iter().chain(classes) {
        for (metric, estimate) in metrics {
            let values = estimate.map_or([None; 4], |marked| {
                let Estimate { mean, low, high } = marked.estimate;
                let rare = point.unavailability.get(metric).filter(|_| class.is_empty());
                let lost = metric.is_availability().then(|| rare.map_or(1.0 - mean, |rare| rare.mean));
                // A bound has no value, and only one end.
                let is_estimate = |_: &f64| !marked.doubtful || marked.interval().is_some();
                [Some(mean).filter(is_estimate), low, high, lost.filter(is_estimate)]
            });
            let mark = estimate.map(|estimate| estimate.doubtful.to_string()).unwrap_or_default();
            let note = point.divergent.get(metric).filter(|_| estimate.is_none()).map(ToString::to_string);
            rows.push(
                ["simulation".to_owned(), String::new(), class.to_owned(), metric.to_string()]
                    .into_iter()
                    .chain(values.map(cell))
                    .chain([String::new(), String::new(), String::new(), note.unwrap_or_default(), mark])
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
}
