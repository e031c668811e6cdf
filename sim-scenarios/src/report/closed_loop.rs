//! A control loop over time: load, response against the SLO, availability, nodes, limit and events.

use std::collections::BTreeSet;

use sim_core::stats::Estimate;
use sim_mapreduce::control::Mark as Event;
use sim_mapreduce::model::{Slo, Warmup};

use super::figure::{Axis, BLACK, Figure, Mark, Panel, STYLES, Series, plain};
use super::over_time::{column, timeline_from};
use crate::document::Provenance;
use crate::study::linear::Sample;
use crate::study::{LinearLoop, Run};

/// For all such figures at once.
pub(crate) const CAPTION: &str = "Lines are means over the replications, and bands hold the middle 80% of them. Response and \
    availability are the sensors' readings, and dotted lines the SLO. Ticks mark the first replication's events.";

/// More events than this would merge into a bar.
const MOST_TICKS: usize = 1500;

type Line = Vec<(f64, Estimate)>;

/// One loop, on the cluster or on a linear plant.
pub(crate) struct Trajectory {
    label: String,
    source: Provenance,
    slo: Slo,
    /// Clients, arrival rate, response, availability in percent, nodes and limit.
    lines: [Line; 6],
    events: Vec<Event>,
}

/// The mean, between the first and the ninth decile.
pub(crate) fn spread(mut values: Vec<f64>) -> Option<Estimate> {
    values.sort_by(f64::total_cmp);
    let cut = values.len() / 10;
    let (low, high) = (*values.get(cut)?, values[values.len() - 1 - cut]);
    Some(Estimate { mean: values.iter().sum::<f64>() / values.len() as f64, low: Some(low), high: Some(high) })
}

/// The spread of the limits, where most replications have one.
fn usual_limit(limits: Vec<f64>) -> Option<Estimate> {
    let set: Vec<_> = limits.iter().copied().filter(|limit| limit.is_finite()).collect();
    if 2 * set.len() > limits.len() { spread(set) } else { None }
}

impl Trajectory {
    pub(crate) fn of_run(label: &str, run: &Run) -> Self {
        let lines = [
            column(run, |row| row.clients.map(f64::from), spread),
            column(run, |row| row.clients.is_none().then_some(row.arrival_rate), spread),
            column(run, |row| row.sensed_response_time, spread),
            column(run, |row| row.sensed_availability.map(|share| 100.0 * share), spread),
            column(run, |row| Some(row.nodes.into()), spread),
            column(run, |row| Some(row.max_jobs.map_or(f64::INFINITY, f64::from)), usual_limit),
        ];
        let slo = run.results.model().slo.unwrap_or_default();
        let mut trajectory = Self {
            label: label.to_owned(),
            source: Provenance::Simulated,
            slo,
            lines,
            events: run.pictures.marks.clone(),
        };
        // A law's first moves, on a window that is barely filled, would set the scale of every panel.
        if let Warmup::Time(start) = run.results.warmup() {
            trajectory.lines.iter_mut().for_each(|line| line.retain(|point| point.0 >= start));
            trajectory.events.retain(|event| event.time >= start);
        }
        trajectory
    }

    pub(crate) fn of_plant(label: &str, run: &LinearLoop) -> Self {
        let line = |value: fn(&Sample) -> Option<f64>| {
            let samples = run.samples.iter().step_by(run.samples.len().div_ceil(2000).max(1));
            samples.map(|sample| (sample.time, plain(value(sample).unwrap_or(f64::NAN)))).collect()
        };
        let lines = [
            line(|sample| sample.clients.map(f64::from)),
            Vec::new(),
            line(|sample| sample.response_time),
            line(|sample| sample.availability.map(|share| 100.0 * share)),
            line(|sample| Some(sample.nodes.into())),
            line(|sample| sample.max_jobs.map(f64::from)),
        ];
        Self {
            label: label.to_owned(),
            source: Provenance::Approximate,
            slo: run.slo,
            lines,
            events: run.marks.clone(),
        }
    }
}

/// The `caption` gains a sentence on events, if any are drawn.
pub(super) fn figure(
    start: Option<&jiff::ZonedDateTime>,
    name: &str,
    caption: &str,
    trajectories: &[Trajectory],
) -> Figure {
    let has_events = trajectories.iter().any(|trajectory| !trajectory.events.is_empty());
    timeline_from(start, name, caption, panels(trajectories))
        .noting(has_events, "Ticks mark the controller's events in one run.")
}

pub(crate) fn panels(trajectories: &[Trajectory]) -> Vec<Panel> {
    let trajectories = &trajectories[..trajectories.len().min(STYLES)];
    let slo = trajectories.first().map(|first| first.slo).unwrap_or_default();
    let panel = |line: usize, label: &str, level: Option<f64>| {
        let series = trajectories.iter().enumerate();
        let series = series
            .map(|(style, one)| Series::new(&one.label, style, Mark::Line, one.lines[line].clone()).of(one.source));
        Panel {
            hlines: level.into_iter().collect(),
            hline_label: "SLO".into(),
            ..Panel::new(Axis::new(label), series.collect())
        }
    };
    // A load that all share belongs to none.
    let load = |line: usize, label: &str| match trajectories {
        [first, rest @ ..] if rest.iter().all(|other| other.lines[line] == first.lines[line]) => {
            Panel::new(Axis::new(label), vec![Series::new("", BLACK, Mark::Line, first.lines[line].clone())])
        }
        _ => panel(line, label, None),
    };
    let rejects = trajectories.iter().flat_map(|one| &one.lines[3]).any(|point| point.1.mean < 100.0);
    let mut panels =
        vec![load(0, "clients"), load(1, "arrivals (jobs/s)"), panel(2, "response (s)", slo.response_time)];
    if rejects || slo.availability.is_some() {
        panels.push(panel(3, "availability (%)", slo.availability.map(|share| 100.0 * share)));
    }
    let inputs = [panel(4, "nodes", None), panel(5, "proxy's limit", None)];
    panels.extend(inputs.into_iter().filter(varies).chain([events(trajectories)]));
    panels
}

fn varies(panel: &Panel) -> bool {
    let mut values = panel.series.iter().flat_map(|series| &series.points).map(|point| point.1.mean.to_bits());
    values.next().is_some_and(|first| values.any(|value| value != first))
}

/// A row for each kind of event, in which each loop has a line of ticks.
fn events(trajectories: &[Trajectory]) -> Panel {
    let kinds: BTreeSet<_> = trajectories.iter().flat_map(|one| &one.events).map(|event| event.name.as_str()).collect();
    let series = kinds.iter().zip(0..).flat_map(|(&kind, row)| {
        trajectories.iter().enumerate().map(move |(style, one)| {
            let height = f64::from(row) + 0.8 * ((style as f64 + 0.5) / trajectories.len() as f64 - 0.5);
            let times = one.events.iter().filter(|event| event.name == kind).map(|event| event.time);
            let stride = times.clone().count().div_ceil(MOST_TICKS).max(1);
            Series::new("", style, Mark::Ticks, times.step_by(stride).map(|time| (time, plain(height))))
        })
    });
    let names = kinds.iter().map(|kind| kind.trim_end_matches("_events").replace('_', " "));
    Panel::new(Axis::categories("", names, true), series.collect())
}
