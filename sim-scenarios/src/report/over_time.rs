//! Runs over time, summed up across their replications.

use jiff::{SignedDuration, ZonedDateTime};
use sim_core::stats::{Estimate, Jackknife};

use super::closed_loop::{self, Trajectory};
use super::figure::{Axis, Figure, Mark, Panel, STYLES, Series, plain};
use super::run::label;
use crate::document::Provenance;
use crate::study::Run;
use crate::study::series::SeriesRow;

/// One column of the series, as far as all replications got. `summary` is given the values that exist.
pub(crate) fn column(
    run: &Run,
    value: fn(&SeriesRow) -> Option<f64>,
    summary: fn(Vec<f64>) -> Option<Estimate>,
) -> Vec<(f64, Estimate)> {
    let replications = &run.pictures.series;
    let at = |step: usize| {
        let values = replications.iter().filter_map(|rows| value(&rows[step])).collect();
        (replications[0][step].time, summary(values).unwrap_or(plain(f64::NAN)))
    };
    let steps = 0..replications.iter().map(Vec::len).min().unwrap_or(0);
    // A replication's last step is cut short, at a time of its own.
    steps
        .filter(|&step| replications.iter().all(|rows| rows[step].time == replications[0][step].time))
        .map(at)
        .collect()
}

fn mean(values: Vec<f64>) -> Option<Estimate> {
    Some(Jackknife::ratio(values.into_iter().map(|value| (value, 1.0)))?.estimate().map(|value| value.max(0.0)))
}

/// Panels over an axis of time, which they give in seconds and which is shown in a unit that suits it.
pub(crate) fn timeline(name: &str, caption: &str, panels: Vec<Panel>) -> Figure {
    timeline_from(None, name, caption, panels)
}

/// Likewise, by the calendar if time 0 has a date.
pub(super) fn timeline_from(
    start: Option<&ZonedDateTime>,
    name: &str,
    caption: &str,
    mut panels: Vec<Panel>,
) -> Figure {
    let end = panels.iter().flat_map(|panel| &panel.series).filter_map(|series| series.points.last());
    let end = end.map(|point| point.0).fold(0.0, f64::max);
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let (unit, unit_name) = units.into_iter().find(|unit| end > 3.0 * unit.0).unwrap_or((1.0, "seconds"));
    for panel in &mut panels {
        let places = panel.series.iter_mut().flat_map(|series| &mut series.points).map(|point| &mut point.0);
        places.chain(&mut panel.vlines).for_each(|time| *time /= unit);
    }
    let x = start.and_then(|start| dated(start, end, unit));
    Figure::new(name, caption, x.unwrap_or_else(|| Axis::new(format!("time ({unit_name})"))), panels)
}

/// An axis of `seconds` after `start`, in a `unit` of so many, with ticks at round dates. None if too few fall on it.
fn dated(start: &ZonedDateTime, seconds: f64, unit: f64) -> Option<Axis> {
    const DAY: i64 = 1440;
    let steps = [1, 5, 15, 30, 60, 180, 360, 720, DAY, 2 * DAY, 7 * DAY, 14 * DAY, 28 * DAY, 91 * DAY, 364 * DAY];
    let step = steps.into_iter().find(|&minutes| seconds / 60.0 <= 8.0 * minutes as f64)?;
    // The steps are those of the clock on the wall, so that ticks stay at midnight across a change to summer time.
    let clocks = std::iter::successors(Some(start.date().at(0, 0, 0, 0)), |clock| {
        clock.checked_add(SignedDuration::from_mins(step)).ok()
    });
    let ticks = clocks.map_while(|clock| {
        let after = clock.to_zoned_datetime(start.time_zone().clone()).ok()?.duration_since(start).as_secs_f64();
        let layout = if (clock.hour(), clock.minute()) == (0, 0) { "%-d %b" } else { "%H:%M" };
        (after <= seconds).then(|| (after / unit, clock.strftime(layout).to_string()))
    });
    let ticks: Vec<_> = ticks.filter(|tick| tick.0 >= 0.0).collect();
    (ticks.len() > 1).then(|| Axis { ticks, ..Axis::new(format!("time, from {}", start.strftime("%-d %B %Y"))) })
}

pub(super) fn over_time(runs: &[&Run]) -> Figure {
    let start = runs.first().and_then(|run| run.start.as_ref());
    let start = start.filter(|&start| runs.iter().all(|run| run.start.as_ref() == Some(start)));
    if runs.iter().all(|run| run.results.model().active_sensors().is_some()) {
        let trajectories: Vec<_> = runs.iter().map(|run| Trajectory::of_run(&label(run, runs), run)).collect();
        let caption = "Lines are means over the replications, and bands hold the middle 80% of them. The response is \
            what the sensors read.";
        return closed_loop::figure(start, "time-series", caption, &trajectories);
    }
    let rows = || runs.iter().flat_map(|run| &run.pictures.series).flatten();
    let panel = |name: &str, value: fn(&SeriesRow) -> Option<f64>| {
        let series = runs.iter().take(STYLES).enumerate().map(|(style, run)| {
            Series::new(label(run, runs), style, Mark::Line, column(run, value, mean)).of(Provenance::Simulated)
        });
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
    timeline_from(start, "time-series", caption, panels.into_iter().flatten().collect())
}
