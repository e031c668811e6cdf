//! The pictures of one or more simulations.

use sim_core::stats::{Estimate, Jackknife};
use sim_mapreduce::Metric;

use super::figure::{Axis, Figure, Mark, Panel, STYLES, Series, plain};
use super::{Page, Report, gantt};
use crate::output::format::{self, number};
use crate::study::series::SeriesRow;
use crate::study::{Prediction, Run};

/// A percentile is drawn only if at least this many jobs lie beyond it.
const JOBS_BEYOND: f64 = 100.0;

impl Report for Run {
    fn page(&self) -> Page {
        Page::new(self.name.clone(), self, answer(self), figures(self, &[]), vec![self.scenario.clone()])
    }
}

/// `1.69 s (1.66 to 1.73)`.
pub(super) fn quote(estimate: Option<Estimate>, unit: &str) -> String {
    let [mean, interval] = format::estimate(estimate);
    let unit = if unit.is_empty() || estimate.is_none() { String::new() } else { format!(" {unit}") };
    if interval.contains("to") { format!("{mean}{unit} ({interval})") } else { format!("{mean}{unit}") }
}

pub(super) fn answer(run: &Run) -> Vec<String> {
    let quote = |metric: Metric| quote(run.metrics[&metric], metric.unit());
    let mean = |metric: Metric| run.metrics[&metric].map(|estimate| estimate.mean);
    let mut sentences = vec![match mean(Metric::ResponseTime) {
        Some(_) => format!(
            "A job takes {} on average, and 99% finish within {}.",
            quote(Metric::ResponseTime),
            quote(Metric::ResponseTimeP99)
        ),
        None => "No job finished after the warm-up.".to_owned(),
    }];
    sentences.extend(mean(Metric::SlotUtilization).map(|busy| {
        format!("The cluster finishes {}, with {:.0}% of its slots busy.", quote(Metric::Throughput), 100.0 * busy)
    }));
    for (metric, what) in [
        (Metric::ServiceAvailability, "of the jobs are rejected"),
        (Metric::ClusterAvailability, "of the time, no node is up"),
    ] {
        sentences.extend(
            mean(metric)
                .filter(|&share| share < 1.0)
                .map(|share| format!("{}% {what}.", number((1e6 * (1.0 - share)).round().max(1.0) / 1e4))),
        );
    }
    vec![sentences.join(" ")]
}

pub(super) fn figures(run: &Run, models: &[Prediction]) -> Vec<Figure> {
    [percentiles(&[run], models), over_time(&[run])]
        .into_iter()
        .chain(run.pictures.gantt.as_ref().map(gantt::figure))
        .collect()
}

fn label(run: &Run, runs: &[&Run]) -> String {
    if runs.len() > 1 { run.name.clone() } else { String::new() }
}

/// Response time by percentile, on an axis that gives each further nine the same room.
pub(super) fn percentiles(runs: &[&Run], models: &[Prediction]) -> Figure {
    let place = |share: f64| 1.0 / (1.0 - share);
    let curves = runs.iter().take(STYLES).enumerate().map(|(style, run)| {
        let last = (run.results.measured().jobs.completed as f64 / JOBS_BEYOND).clamp(100.0, 1e5);
        let places = (1..).map(|step| 10_f64.powf(f64::from(step) / 10.0)).take_while(|&place| place <= 1.001 * last);
        let points = places.filter_map(|place| Some((place, run.results.response_quantile(1.0 - 1.0 / place)?)));
        Series::new(
            if models.is_empty() { label(run, runs) } else { "simulation".to_owned() },
            style,
            Mark::Line,
            points,
        )
    });
    let theory = models.iter().zip(1..STYLES).map(|(model, style)| {
        let points =
            model.metrics.iter().filter_map(|(metric, &value)| Some((place(metric.quantile()?), plain(value))));
        Series::new(&model.model, style, Mark::Points, points)
    });
    let ticks = ["50", "90", "99", "99.9", "99.99", "99.999"]
        .map(|percent| (place(percent.parse::<f64>().unwrap_or(0.0) / 100.0), format!("{percent}%")));
    let x = Axis { ticks: ticks.into(), ..Axis::new("share of the jobs").log() };
    let panel = Panel::fitted(Axis::of(Metric::ResponseTime), curves.chain(theory).collect());
    Figure::new("response-distribution", "The time within which each share of the jobs finishes.", x, vec![panel])
}

/// One column of the series, averaged over the replications as far as all of them got.
fn average(run: &Run, value: fn(&SeriesRow) -> Option<f64>, time_unit: f64) -> Vec<(f64, Estimate)> {
    let replications = &run.pictures.series;
    let at = |step: usize| {
        let mean =
            Jackknife::ratio(replications.iter().filter_map(|rows| value(&rows[step])).map(|value| (value, 1.0)));
        (
            replications[0][step].time / time_unit,
            mean.map_or(plain(f64::NAN), |mean| mean.estimate().map(|value| value.max(0.0))),
        )
    };
    let steps = 0..replications.iter().map(Vec::len).min().unwrap_or(0);
    // A replication's last step is cut short, at a time of its own.
    steps
        .filter(|&step| replications.iter().all(|rows| rows[step].time == replications[0][step].time))
        .map(at)
        .collect()
}

pub(super) fn over_time(runs: &[&Run]) -> Figure {
    let rows = || runs.iter().flat_map(|run| &run.pictures.series).flatten();
    let end = rows().map(|row| row.time).fold(0.0, f64::max);
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let (unit, unit_name) = units.into_iter().find(|unit| end > 3.0 * unit.0).unwrap_or((1.0, "seconds"));
    let panel = |name: &str, value: fn(&SeriesRow) -> Option<f64>| {
        let series = runs
            .iter()
            .take(STYLES)
            .enumerate()
            .map(|(style, run)| Series::new(label(run, runs), style, Mark::Line, average(run, value, unit)));
        Panel::new(Axis::new(name), series.collect())
    };
    let varies = |value: fn(&SeriesRow) -> u32| rows().map(value).min() != rows().map(value).max();
    let panels = [
        Some(match rows().any(|row| row.clients.is_some()) {
            true => panel("clients", |row| row.clients.map(f64::from)),
            false => panel("arrivals (jobs/s)", |row| Some(row.arrival_rate)),
        }),
        Some(panel("response (s)", |row| row.response_time)),
        Some(panel("jobs in system", |row| Some(row.jobs_in_system.into()))),
        rows().any(|row| row.rejection_rate > 0.0).then(|| {
            panel("share admitted", |row| (row.arrival_rate > 0.0).then(|| 1.0 - row.rejection_rate / row.arrival_rate))
        }),
        varies(|row| row.max_jobs.unwrap_or(0)).then(|| panel("proxy's limit", |row| row.max_jobs.map(f64::from))),
        varies(|row| row.nodes_up).then(|| panel("nodes up", |row| Some(row.nodes_up.into()))),
        Some(panel("slots busy", |row| row.slot_utilization)),
    ];
    let caption =
        "The mean over the replications, from time 0. Rates, shares and response cover the step before each point.";
    Figure::new(
        "time-series",
        caption,
        Axis::new(format!("time ({unit_name})")),
        panels.into_iter().flatten().collect(),
    )
}
