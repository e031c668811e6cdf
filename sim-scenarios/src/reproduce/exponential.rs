//! How far exponential uptimes and repairs are off, on the failure log of Los Alamos National Laboratory.

use sim_core::stats::Estimate;
use sim_mapreduce::Metric::{self, NodesUp, ResponseTime};

use super::lanl::{self, Summary, System, Times, Trial};
use super::{Folder, Harness, interrupted};
use crate::document::Provenance;
use crate::output::format::{count, percent};
use crate::report::figure::{Axis, Figure, Mark, Panel, Series, plain};
use crate::study::{self, RunOptions};
use crate::{Error, Result, Scenario};

const HOUR: f64 = 3600.0;
const DAY: f64 = 86_400.0;
const MODELS: [&str; 2] = ["fitted", "exponential"];

impl System {
    /// A workload's response time and nodes up, under each of the [`MODELS`].
    fn simulate(&self, harness: &Harness<'_>, trial: &Trial, replications: u32) -> Result<[[Estimate; 2]; 2]> {
        let (Self { nodes, uptime, repair, .. }, workload) = (self, &trial.workload);
        let days = if harness.quick { self.days / 20 } else { self.days };
        let under = |[uptime, repair]: [String; 2]| {
            let scenario = Scenario::parse(&format!(
                "(workload: {workload}, cluster: (nodes: {nodes}), failures: (uptime: {uptime}, repair: {repair}), \
                 run: (until: Time(\"{days}days\"), replications: {}))",
                if harness.quick { 2 } else { replications }
            ))?;
            let run = study::run(&scenario, &RunOptions::default(), harness.progress)?;
            let metric = |metric: Metric| {
                run.metrics[&metric].map(|it| it.estimate).ok_or_else(|| Error::run("no job completed"))
            };
            if run.partial { Err(interrupted()) } else { Ok([metric(ResponseTime)?, metric(NodesUp)?]) }
        };
        Ok([
            under([uptime, repair].map(|times| times.distribution.clone()))?,
            under([uptime, repair].map(|times| format!("Exp(mean: {})", times.mean)))?,
        ])
    }
}

/// A row with a logged value, and each model's with its error.
fn compared(system: &System, what: &str, logged: f64, models: [Estimate; 2], unit: f64) -> Vec<String> {
    let cell = |estimate: Estimate| {
        let Some(half_width) = estimate.half_width().map(|half_width| half_width / unit) else {
            return estimate.low.map_or("unknown".to_owned(), |low| format!("at least {:.2}", low / unit));
        };
        format!("{:.2} ± {half_width:.2} ({})", estimate.mean / unit, percent(estimate.mean / logged - 1.0))
    };
    [system.system.to_string(), what.to_owned(), format!("{:.2}", logged / unit)]
        .into_iter()
        .chain(models.map(cell))
        .collect()
}

fn fits(folder: &mut Folder, systems: &[System]) {
    folder.say(
        "## The times\n\nA distance is the largest gap between a distribution and the logged times, as a share of \
         them. Every distribution has the log's mean. `Empirical` stands for the means of 100 equal slices of the \
         times.",
    );
    let row = |system: &System, what: &str, times: &Times| {
        let family = times.distribution.split_once("([").map_or(times.distribution.as_str(), |(family, _)| family);
        let distances = [times.exponential_distance, times.distance].map(|distance| format!("{distance:.2}"));
        let [system, mean] = [system.system.to_string(), format!("{:.1}", times.mean / HOUR)];
        let [exponential, fitted] = distances;
        vec![system, what.to_owned(), mean, exponential, format!("`{family}`"), fitted]
    };
    let rows = systems.iter().flat_map(|of| [row(of, "uptime", &of.uptime), row(of, "repair", &of.repair)]);
    folder.table(&["System", "Time", "Mean (h)", "Distance of `Exp`", "Fitted (s)", "Its distance"], rows);
    folder.say(
        "A job that finds its node down waits for the rest of the repair. That has a mean of m (1 + cv²) / 2, the \
         mean residual life of renewal theory, where the exponential gives m. A few very long outages decide the \
         logged figure.",
    );
    let rows = systems.iter().filter_map(|of| {
        let (mean, cv) = (of.repair.mean / HOUR, of.repair.cv?);
        let sizes = [of.system.into(), of.nodes.into(), of.days, of.outages].map(count);
        Some(sizes.into_iter().chain([cv, mean, mean * (1.0 + cv * cv) / 2.0].map(|x| format!("{x:.1}"))).collect())
    });
    let header = ["System", "Nodes", "Days", "Outages", "cv of repairs", "Wait, exponential (h)", "Wait, logged (h)"];
    folder.table(&header, rows);
}

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let Summary { credit, systems } = lanl::summary();
    let mut folder = Folder::new("How far the exponential assumption is off");
    folder.say(format_args!(
        "Markov models take uptimes and repairs to be exponential. This compares that with the five systems that \
         have the most outages in a failure log by {credit}. The fits and the logged figures are kept from `python3 \
         .ci/lanl_summary.py MRSIM LOG.csv`, which runs `mrsim import LOG.csv --where system=N --nodes N`, with and \
         without `--outages`. The two models are simulated anew."
    ));
    fits(&mut folder, &systems);

    let (mut rows, mut panels) = (Vec::new(), Vec::new());
    for (system, busy) in systems.iter().filter_map(|system| Some((system, system.busy.as_ref()?))) {
        let stretches = system.long.iter().map(|(days, trial)| (*days, plain(trial.response_time / (days * DAY))));
        let mut series = vec![Series::new("logged", 6, Mark::Line, stretches)];
        series.extend((0..).zip(MODELS).map(|(style, name)| Series::new(name, style, Mark::Points, [])));
        for (days, trial) in &system.long {
            let models = system.simulate(harness, trial, 32)?;
            for (series, [time, _]) in series[1..].iter_mut().zip(models) {
                series.points.push((*days, time.map(|time| time / (days * DAY))));
            }
            if system.long.last().is_some_and(|last| last.0 == *days) {
                rows.push(compared(system, "nodes up", trial.nodes_up, models.map(|model| model[1]), 1.0));
                let what = format!("time for a {days}-day task (days)");
                rows.push(compared(system, &what, trial.response_time, models.map(|model| model[0]), DAY));
            }
        }
        let times = system.simulate(harness, busy, 8)?.map(|model| model[0]);
        rows.push(compared(system, "response time at load 0.8 (h)", busy.response_time, times, HOUR));
        panels.push(Panel::new(Axis::new(format!("system {}", system.system)), series));
    }
    folder.say(
        "## The answers\n\nTwo systems are simulated over the length of their log, with one slot on a node. A task \
         that loses its node starts again. There are as many long tasks as nodes; the load of 0.8 is Poisson \
         arrivals of one-task jobs of an hour on average. Each model is given with its 95% interval, and with its \
         error against the logged outages.",
    );
    folder.table(&["System", "Mean of", "Logged", "Fitted", "Exponential"], rows);
    let caption = "The time that a task takes, over its work, in each system.";
    folder.show(
        &Figure::new("long-tasks", caption, Axis::new("work of a task (days)"), panels).of(Provenance::Simulated),
    );
    folder.say(
        "With a crew for every node, the mean number of nodes up depends only on the two means, so no model is off \
         there. Both models also take nodes to be alike and to fail independently. The logged outages need not, and \
         what the fitted column still misses includes that.",
    );
    Ok(folder)
}
