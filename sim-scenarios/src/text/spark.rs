//! Forecasts of Spark applications.

use crate::document::{Cell, Document, Provenance, Table};
use crate::history::Ending;
use crate::history::spark::{ApplicationKind, ExecutorStep, Forecast, Prediction};
use crate::output::format::{count, counted, percent};
use crate::study::argument::AS;

/// The table of the critical path has this many stages, the longest.
const SHOWN_STAGES: usize = 10;
/// The table of executors over time has this many rows.
const SHOWN_STEPS: usize = 12;

/// To three significant figures, or to the second.
fn time(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{seconds:.2}"),
        ..100.0 => format!("{seconds:.1}"),
        _ => count(seconds.round() as u64),
    }
}

fn simulated(seconds: f64) -> Cell {
    Cell::number(time(seconds), "s", Provenance::Simulated)
}

fn measured(seconds: f64) -> Cell {
    Cell::number(time(seconds), "s", Provenance::Measured)
}

fn between(low: f64, high: f64) -> String {
    format!("{} to {}", time(low), time(high))
}

fn range(prediction: &Prediction) -> String {
    between(prediction.low, prediction.high)
}

fn executors(count: u32) -> String {
    counted(count.into(), "executor")
}

/// Whether its cost and its jobs' times say more than its length.
fn is_elastic(forecast: &Forecast) -> bool {
    forecast.kind == ApplicationKind::Stream || forecast.is_under_a_policy
}

/// What was measured, beside its simulation and any prediction.
fn headline(forecast: &Forecast, is_what_if: bool) -> Vec<String> {
    let Forecast { id, prediction, recorded, simulated, predicted, predicted_low, predicted_high, .. } = forecast;
    let up_to = if forecast.is_static { "" } else { "up to " };
    let took = format!("{id} took {} s on {up_to}{}", time(forecast.measured), executors(forecast.executors));
    let place = match forecast.is_under_a_policy {
        true => "Under the policy that was set".to_owned(),
        false => format!("On {}", count(prediction.executors.into())),
    };
    // A stream that ends by the clock has no range.
    let doubt = match time(prediction.low) == time(prediction.high) {
        true => String::new(),
        false => format!(", in a range of {} s", range(prediction)),
    };
    let would = format!("{place} it is predicted to take {} s{doubt}.", time(prediction.time));
    let mut sentences = vec![match is_what_if && !is_elastic(forecast) {
        true => format!("{took}. {would}"),
        false => format!("{took}, and {} s in the simulation.", time(forecast.simulated_time)),
    }];
    if is_elastic(forecast) {
        sentences.push(format!(
            "It cost {} executor-seconds, and a job took {} s on average. {} the simulation gives {} and {} s.",
            time(recorded.executor_seconds),
            time(recorded.mean_job_time),
            if forecast.has_policy { "Under its own policy" } else { "On its own executors" },
            time(simulated.executor_seconds),
            time(simulated.mean_job_time)
        ));
        sentences.extend(is_what_if.then(|| {
            format!(
                "{would} That costs {} executor-seconds ({}), and a job takes {} s ({}).",
                time(predicted.executor_seconds),
                between(predicted_low.executor_seconds, predicted_high.executor_seconds),
                time(predicted.mean_job_time),
                between(predicted_low.mean_job_time, predicted_high.mean_job_time)
            )
        }));
    }
    sentences
}

/// How it ended, unless it succeeded or has not ended.
fn mishap(forecast: &Forecast) -> Option<&'static str> {
    match forecast.ending {
        Ending::Failed => Some("it failed"),
        Ending::Killed => Some("it was stopped while a job ran"),
        _ => None,
    }
}

fn advice(forecast: &Forecast) -> Option<String> {
    let knee = forecast.sizes.iter().find(|size| Some(size.executors) == forecast.knee)?;
    let (what, there) = match forecast.kind {
        ApplicationKind::Batch => ("the time", "it would take"),
        ApplicationKind::Stream => ("the mean job time", "a job would take"),
    };
    let [usual, low, high] = knee.delay(forecast.kind);
    let verdict = match forecast.knee_is_limit {
        true => format!("More executors still pay at {}, and larger sizes are too far to predict", knee.executors),
        false => format!("Executors beyond {} pay little: twice as many save under 30% of {what}", knee.executors),
    };
    Some(format!("{verdict}. On {} {there} {} s, in a range of {} s.", knee.executors, time(usual), between(low, high)))
}

/// What an application was taken for, and how to say otherwise.
pub(crate) fn kind(forecast: &Forecast) -> String {
    let Forecast { evidence, requests, waiting_requests, .. } = *forecast;
    match forecast.kind {
        ApplicationKind::Batch => format!(
            "It was taken for a batch, whose jobs wait for the earlier ones, since {evidence}. `{AS} stream` keeps their \
             arrival times."
        ),
        ApplicationKind::Stream => format!(
            "It was taken for a stream of {}, since {evidence}. {}. `{AS} batch` chains them all.",
            counted(requests as u64, "request"),
            match waiting_requests {
                0 => "They keep their arrival times".to_owned(),
                1 => "One waits for another, and the rest keep their arrival times".to_owned(),
                more => format!("{} wait for another, and the rest keep their arrival times", count(more as u64)),
            }
        ),
    }
}

/// The answer about an only application.
pub(super) fn document(forecast: &Forecast, is_what_if: bool) -> Document {
    let mut sentences = headline(forecast, is_what_if);
    sentences.extend(
        mishap(forecast)
            .map(|mishap| format!("It did not succeed: {mishap}. These times cover only the work that it did.")),
    );
    if !forecast.trained_on.is_empty() {
        sentences.push(format!("Predictions also draw on {}.", counted(forecast.trained_on.len() as u64, "other run")));
    }
    if forecast.is_held_by_output {
        let until = "`control.law.shuffleTrackingTimeout` is set";
        sentences.push(format!("An idle executor stays while its shuffle output is needed, unless {until}."));
    }
    sentences.extend(advice(forecast));
    if let Some(longest) = forecast.longest_stages(1).first().filter(|stage| stage.tasks > 0) {
        sentences.push(format!(
            "With a slot for every task it would take {} s. The critical path spends {} s in the driver. Its longest \
             step is {}, with {} s, its time in the driver included.",
            time(forecast.least_time),
            time(forecast.critical_path.iter().map(|stage| stage.driver).sum()),
            longest.stage,
            time(longest.driver + longest.time)
        ));
    }
    let mut document = Document::answering(sentences);
    let tables = [figures(forecast, is_what_if), over_time(forecast, is_what_if), sizes(forecast), path(forecast)];
    tables.into_iter().for_each(|table| document.show(table));
    document.say_lines((forecast.requests > 1).then(|| kind(forecast)));
    document
}

fn figures(forecast: &Forecast, is_what_if: bool) -> Table {
    let Forecast { prediction, recorded, simulated: own, predicted, predicted_low, predicted_high, .. } = forecast;
    let length = [forecast.measured, forecast.simulated_time, prediction.time, prediction.low, prediction.high];
    let rest =
        (0..3).map(|place| [recorded, own, predicted, predicted_low, predicted_high].map(|it| it.values()[place]));
    let names = ["time", "executor-seconds", "mean job time", "95th percentile of job time"];
    let row = |(name, [real, own, predicted, low, high]): (&str, [f64; 5])| -> [Cell; 6] {
        let error = (real > 0.0).then(|| percent(own / real - 1.0));
        [name.into(), measured(real), simulated(own), error.into(), simulated(predicted), between(low, high).into()]
    };
    let headings = ["", "measured", "simulated", "error", "predicted", "range (s)"];
    Table::new(
        &headings[..if is_what_if { 6 } else { 4 }],
        "l",
        names.into_iter().zip([length].into_iter().chain(rest)).map(row),
    )
}

fn over_time(forecast: &Forecast, is_what_if: bool) -> Table {
    let steps = &forecast.executors_over_time;
    let row = |steps: &[ExecutorStep]| {
        let mean = |of: fn(&ExecutorStep) -> f64, source| {
            Cell::number(format!("{:.1}", steps.iter().map(of).sum::<f64>() / steps.len() as f64), "", source)
        };
        let (own, predicted) =
            (mean(|it| it.simulated, Provenance::Simulated), mean(|it| it.predicted, Provenance::Simulated));
        [time(steps[0].time).into(), mean(|it| it.recorded, Provenance::Measured), own, predicted]
    };
    let headings = ["mean executors from (s)", "measured", "simulated", "predicted"];
    Table::new(
        &headings[..if is_what_if { 4 } else { 3 }],
        "r",
        steps.chunks(steps.len().div_ceil(SHOWN_STEPS).max(1)).map(row),
    )
}

fn sizes(forecast: &Forecast) -> Table {
    let is_stream = forecast.kind == ApplicationKind::Stream;
    let hours = |seconds: f64, source| Cell::number(format!("{:.3}", seconds / 3600.0), "", source);
    let row = |size: &Prediction| -> [Cell; 5] {
        let own = Some(forecast.executors).filter(|_| forecast.is_static);
        let marks = [(own, "recorded"), (forecast.knee, if forecast.knee_is_limit { "limit" } else { "knee" })];
        let marks: Vec<_> = marks.iter().filter(|mark| mark.0 == Some(size.executors)).map(|mark| mark.1).collect();
        let ([usual, low, high], cost) =
            (size.delay(forecast.kind), hours(size.figures.executor_seconds, Provenance::Simulated));
        [
            count(size.executors.into()).into(),
            simulated(usual),
            between(low, high).into(),
            cost,
            marks.join(", ").into(),
        ]
    };
    // Executors that came and went are like no fixed number of them.
    let recorded = (!forecast.is_static && !forecast.sizes.is_empty()).then(|| {
        let delay = measured(if is_stream { forecast.recorded.mean_job_time } else { forecast.measured });
        let cost = hours(forecast.recorded.executor_seconds, Provenance::Measured);
        [format!("up to {}", forecast.executors).into(), delay, "".into(), cost, "recorded".into()]
    });
    let headings = ["executors", if is_stream { "mean job time" } else { "time" }, "range (s)", "executor-hours", ""];
    Table::new(&headings, "rrrrl", recorded.into_iter().chain(forecast.sizes.iter().map(row)))
}

fn path(forecast: &Forecast) -> Table {
    let stages = forecast.longest_stages(SHOWN_STAGES).into_iter().map(|stage| {
        let times = [stage.driver, stage.time, stage.least_time].map(simulated);
        [stage.stage.clone(), count(stage.tasks as u64)].map(Cell::from).into_iter().chain(times)
    });
    let title =
        if forecast.critical_path.len() > SHOWN_STAGES { "longest on the critical path" } else { "critical path" };
    Table::new(&[title, "tasks", "driver before", "time", "least time"], "l", stages)
}

/// A row for each application.
pub(super) fn table(forecasts: &[Forecast]) -> Table {
    let row = |forecast: &Forecast| {
        let stream = (forecast.kind == ApplicationKind::Stream).then_some("taken for a stream");
        let remarks: Vec<_> = stream.into_iter().chain(mishap(forecast)).collect();
        [
            forecast.id.clone().into(),
            format!("{} × {}", forecast.executors, forecast.slots).into(),
            count(forecast.stages as u64).into(),
            count(forecast.tasks as u64).into(),
            measured(forecast.measured),
            simulated(forecast.prediction.time),
            range(&forecast.prediction).into(),
            forecast.knee.filter(|_| !forecast.knee_is_limit).map(|knee| count(knee.into())).into(),
            Cell::from(remarks.join("; ")),
        ]
    };
    let header =
        ["application", "executors × slots", "stages", "tasks", "measured", "simulated", "range (s)", "knee", ""];
    Table::new(&header, "lrrrrrrrl", forecasts.iter().map(row))
}
