//! The pictures of one or more simulations.

use sim_mapreduce::Metric;

use super::figure::{Axis, Figure, Mark, Panel, STYLES, Series, plain};
use super::over_time::over_time;
use super::{Page, Report, gantt};
use crate::document::{Provenance, Value};
use crate::study::tail::tail;
use crate::study::{Prediction, Run};

impl Report for Run {
    fn page(&self) -> Page {
        Page::new(self.subject(), self, figures(self, &[]), vec![self.scenario.clone()])
    }
}

pub(super) fn figures(run: &Run, models: &[Prediction]) -> Vec<Figure> {
    [over_time(&[run]), percentiles(&[run], models)]
        .into_iter()
        .chain(run.pictures.gantt.as_ref().map(gantt::figure))
        .collect()
}

pub(super) fn label(run: &Run, runs: &[&Run]) -> String {
    if runs.len() > 1 { run.name.clone() } else { String::new() }
}

/// Response time by percentile, on an axis that gives each further nine the same room.
pub(super) fn percentiles(runs: &[&Run], models: &[Prediction]) -> Figure {
    let place = |share: f64| 1.0 / (1.0 - share);
    let curves = runs.iter().take(STYLES).enumerate().map(|(style, run)| {
        let points = tail(&run.results)
            .filter_map(|it| Some((place(it.percentile / 100.0), Value::estimate(Some(it.time), "s").drawn()?)));
        Series::new(
            if models.is_empty() { label(run, runs) } else { Provenance::Simulated.name().to_owned() },
            style,
            Mark::Line,
            points,
        )
        .of(Provenance::Simulated)
    });
    let theory = models.iter().zip(1..STYLES).map(|(model, style)| {
        let points =
            model.metrics.iter().filter_map(|(metric, &value)| Some((place(metric.quantile()?), plain(value))));
        Series::new(&model.model, style, Mark::Points, points).of(Provenance::of_model(model.exact))
    });
    let ticks = ["50", "90", "99", "99.9", "99.99", "99.999"]
        .map(|percent| (place(percent.parse::<f64>().unwrap_or(0.0) / 100.0), format!("{percent}%")));
    let x = Axis { ticks: ticks.into(), ..Axis::new("share of the jobs").log() };
    let panel = Panel::fitted(Axis::of(Metric::ResponseTime), curves.chain(theory).collect());
    Figure::new("response-distribution", "The time within which each share of the jobs finishes.", x, vec![panel])
}
