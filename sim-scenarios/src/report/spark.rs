//! The figures of a Spark application's forecast.

use sim_core::stats::Estimate;

use super::figure::{Axis, BLACK, Figure, Mark, Panel, Series, Tile, colour, plain};
use super::over_time::timeline;
use crate::document::Provenance;
use crate::history::spark::{ApplicationKind, ExecutorStep, Forecast, Prediction};

/// The picture of the critical path has this many stages, the longest.
const SHOWN_STAGES: usize = 12;

fn sizes(name: String, forecast: &Forecast) -> Figure {
    let is_stream = forecast.kind == ApplicationKind::Stream;
    let curve = |of: &dyn Fn(&Prediction) -> [f64; 3]| {
        let point = |size: &Prediction| {
            let [mean, low, high] = of(size);
            (f64::from(size.executors), Estimate { mean, low: Some(low), high: Some(high) })
        };
        Series::new("predicted", 0, Mark::Line, forecast.sizes.iter().map(point)).of(Provenance::Simulated)
    };
    let measured = |points: Vec<(u32, f64)>| {
        let points = points.into_iter().map(|(size, value)| (size.into(), plain(value)));
        let label = if forecast.is_static { "measured" } else { "measured, at its most executors" };
        Series::new(label, 1, Mark::Points, points).of(Provenance::Measured)
    };
    let own = if is_stream { forecast.recorded.mean_job_time } else { forecast.measured };
    let times = forecast.trained_on.iter().map(|run| (run.executors, run.measured)).chain([(forecast.executors, own)]);
    let mut delays = vec![curve(&|size| size.delay(forecast.kind)), measured(times.collect())];
    let floor = Estimate { low: Some(forecast.least_time), ..plain(forecast.least_time) };
    let least = forecast.sizes.iter().map(|size| (size.executors.into(), floor));
    delays.extend((!is_stream).then(|| Series::new("with a slot for every task", BLACK, Mark::Line, least)));
    let hours =
        |size: &Prediction| [size.figures, size.bounds[0], size.bounds[1]].map(|it| it.executor_seconds / 3600.0);
    let cost = measured(vec![(forecast.executors, forecast.recorded.executor_seconds / 3600.0)]);
    let panels = [
        Panel::new(Axis::new(if is_stream { "mean job time (s)" } else { "time (s)" }).log(), delays),
        Panel::new(Axis::new("cost (executor-hours)"), vec![curve(&hours), cost]),
    ];
    let knee = forecast.knee.filter(|_| !forecast.knee_is_limit);
    let with_knee =
        |panel| Panel { vlines: knee.into_iter().map(f64::from).collect(), vline_label: "knee".into(), ..panel };
    let caption = format!(
        "{}: time and cost on a fixed number of executors. The band is the range expected of a real run.",
        forecast.id
    );
    Figure::new(name, caption, Axis::new("executors").log(), panels.map(with_knee).into())
        .noting(knee.is_some(), "Beyond the dotted line, twice the executors save under 30% of the time.")
}

fn over_time(forecast: &Forecast, is_what_if: bool) -> Figure {
    let line = |label, style, source, of: fn(&ExecutorStep) -> f64| {
        let points = forecast.executors_over_time.iter().map(|step| (step.time, plain(of(step))));
        Series::new(label, style, Mark::Line, points).of(source)
    };
    let mut series = vec![
        line("measured", 1, Provenance::Measured, |step| step.recorded),
        line("simulated as recorded", 0, Provenance::Simulated, |step| step.simulated),
    ];
    series.extend(is_what_if.then(|| line("predicted", 2, Provenance::Simulated, |step| step.predicted)));
    let caption = "The executors over time. Under a policy, a simulated line is the mean of the replications.";
    timeline("executors", caption, vec![Panel::new(Axis::new("executors"), series)])
}

fn critical_path(forecast: &Forecast) -> Figure {
    let stages = forecast.longest_stages(SHOWN_STAGES);
    let bars = (0..).map(f64::from).zip(&stages).flat_map(|(row, stage)| {
        let least = stage.driver + stage.least_time.min(stage.time);
        let parts = [
            ((0.0, stage.driver), 7, "driver, before the stage"),
            ((stage.driver, least), 1, "its longest task"),
            ((least, stage.driver + stage.time), 5, "lack of slots"),
        ];
        parts.map(|(x, style, label)| Tile {
            x,
            y: (row - 0.35, row + 0.35),
            fill: colour(style),
            text: String::new(),
            label: label.to_owned(),
        })
    });
    let rows = Axis::categories("", stages.iter().map(|stage| stage.stage.clone()), true);
    let caption = format!(
        "The longest stages that the end waits for, on {} executors. More executors shorten only the time that is lost \
         for lack of slots.",
        forecast.prediction.executors
    );
    let longest = stages.iter().map(|stage| stage.driver + stage.time).fold(f64::MIN_POSITIVE, f64::max);
    let x = Axis { range: Some((0.0, 1.03 * longest)), ..Axis::new("time (s)") };
    Figure::new("critical-path", caption, x, vec![Panel { tiles: bars.collect(), ..Panel::new(rows, Vec::new()) }])
        .of(Provenance::Simulated)
}

pub(super) fn figures(forecast: &Forecast, is_what_if: bool) -> [Figure; 3] {
    [over_time(forecast, is_what_if), sizes("sizes".to_owned(), forecast), critical_path(forecast)]
}

pub(super) fn numbered_sizes((index, forecast): (usize, &Forecast)) -> Figure {
    sizes(format!("sizes-{}", index + 1), forecast)
}
