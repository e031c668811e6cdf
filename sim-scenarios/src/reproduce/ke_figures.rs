//! Figures 12 to 15 of Ke (2017), from the corrected model, with the simulated cluster on top.

use sim_core::stats::Estimate;
use sim_mapreduce::Metric::{self, ClusterAvailability, ResponseTime, Throughput};

use super::{Folder, Harness, predicted};
use crate::Result;
use crate::document::Provenance;
use crate::output::format::{self, number, percent};
use crate::report::figure::{Axis, Figure, Mark, Panel, Series, plain};
use crate::study::{Mode, Point, Sweep};

const MODEL: &str = "ke-joint-chain";
const NODES: &str = "cluster.nodes";
const FAILURE_RATE: &str = "failures.uptime.rate";
const MAP_RATE: &str = "workload.jobs[0].map.work.rate";
/// The thesis gives only f/r.
const REPAIR_RATE: f64 = 0.1;

fn simulated(point: &Point, metric: Metric) -> Estimate {
    point.metrics[&metric].map_or(plain(f64::NAN), |it| it.estimate)
}

fn setting(point: &Point, path: &str) -> f64 {
    point.value(path).parse().unwrap_or(f64::NAN)
}

/// The model's line and the simulation's markers for `y`, at each value of `path` that `label` names.
/// Along the horizontal axis is the metric `x`, or else the nodes.
fn curves(
    sweep: &Sweep,
    path: &str,
    label: impl Fn(f64) -> Option<String>,
    x: Option<Metric>,
    y: Metric,
) -> Vec<Series> {
    let mut values: Vec<_> = sweep.points.iter().map(|point| setting(point, path)).collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    let labelled = values.into_iter().filter_map(|value| Some((value, label(value)?)));
    let series = labelled.enumerate().flat_map(|(style, (value, label))| {
        let points = || sweep.points.iter().filter(move |point| setting(point, path) == value);
        let theory = points().map(|point| {
            (x.map_or(setting(point, NODES), |x| predicted(point, MODEL, x)), plain(predicted(point, MODEL, y)))
        });
        let measured =
            points().map(|point| (x.map_or(setting(point, NODES), |x| simulated(point, x).mean), simulated(point, y)));
        [
            Series::new(&label, style, Mark::Line, theory).of(Provenance::Exact),
            Series::new(&label, style, Mark::Points, measured).of(Provenance::Simulated),
        ]
    });
    series.collect()
}

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let scenario = harness
        .scenario("ke-three-nodes", &[&harness.jobs(100_000), &format!("failures.repair.rate={REPAIR_RATE}")])?;
    let sizes = if harness.quick { "cluster.nodes=1..4" } else { "cluster.nodes=1..10" };
    let by_ratio = harness.sweep(&scenario, &[&format!("{FAILURE_RATE}=0.01,0.05,0.08,0.1,0.2"), sizes], Mode::Both)?;
    let by_speed = harness.sweep(
        &scenario,
        &[&format!("{MAP_RATE},workload.jobs[0].reduce.work.rate=3.5,5,8"), sizes],
        Mode::Both,
    )?;

    let mut folder = Folder::new("Ke's figures 12 to 15, corrected");
    folder.say(format_args!(
        "Lines are `{MODEL}`: the balance equations of Ke (2017) with their misprints mended, solved as they stand. Markers are the \
         simulated cluster, with 95% intervals. As in the thesis, jobs arrive at 3 a second, at most 500 are admitted, the map and reduce \
         rates are 3.5 a second, and there is one crew. The thesis gives only the ratio f/r of failure rate to repair rate; here r is \
         {REPAIR_RATE} a second. [Theory](../../docs/background/theory.md) lists the corrections."
    ));
    let ratio = |rate: f64| Some(format!("f/r = {}", number(rate / REPAIR_RATE)));
    let figure = |name: &str, caption: &str, x: Axis, y: Metric, series| {
        Figure::new(name, caption, x, vec![Panel::fitted(Axis::of(y), series)])
    };
    let caption = "Figure 12. With one crew, availability levels off at 1 − e^(−r/f), however many nodes there are. The thesis has it nearing 1 for every ratio.";
    folder.show(&figure(
        "figure-12",
        caption,
        Axis::new("nodes"),
        ClusterAvailability,
        curves(&by_ratio, FAILURE_RATE, ratio, None, ClusterAvailability),
    ));
    let caption = "Figure 13. Throughput reaches the arrival rate if the crew keeps enough nodes up, and otherwise levels off at what r/f nodes can do.";
    folder.show(&figure(
        "figure-13",
        caption,
        Axis::new("nodes"),
        Throughput,
        curves(&by_ratio, FAILURE_RATE, ratio, None, Throughput),
    ));
    let some_sizes =
        |nodes: f64| [1.0, 2.0, 3.0, 5.0, 10.0].contains(&nodes).then(|| format::counted(nodes as u64, "node"));
    let caption = "Figure 14. Along each curve f/r falls from 2 to 0.1. The thesis's sizes, 10 nodes less 0, 1, 3 and 5, all but coincide, so smaller ones are shown too.";
    folder.show(&figure(
        "figure-14",
        caption,
        Axis::of(ClusterAvailability),
        Throughput,
        curves(&by_ratio, NODES, some_sizes, Some(ClusterAvailability), Throughput),
    ));
    let speed = |rate: f64| Some(format!("map and reduce rates {rate}/s"));
    let caption = "Figure 15, at f/r = 0.1. Turnaround falls steeply with the first nodes and then nears a job's own length. The thesis has it falling in a line from 141 s to 137.8 s.";
    folder.show(&figure(
        "figure-15",
        caption,
        Axis::new("nodes"),
        ResponseTime,
        curves(&by_speed, MAP_RATE, speed, None, ResponseTime),
    ));

    folder.say("The thesis argues for three replicas because a further node would gain only 0.3% in turnaround. At its rates, the cluster gains this much:");
    let at_its_rates: Vec<_> = by_speed.points.iter().filter(|point| setting(point, MAP_RATE) == 3.5).collect();
    let rows = at_its_rates.windows(2).map(|pair| {
        let [before, exact] = [pair[0], pair[1]].map(|point| predicted(point, "cluster-chain", ResponseTime));
        let [mean, interval] = format::estimate(pair[1].metrics[&ResponseTime]);
        vec![
            pair[1].value(NODES),
            number(predicted(pair[1], MODEL, ResponseTime)),
            number(exact),
            format!("{mean} ({interval})"),
            percent(exact / before - 1.0),
        ]
    });
    folder.table(&["Nodes", "Corrected model (s)", "Exact chain (s)", "Simulated (s)", "Against one node fewer"], rows);
    folder.say("With many nodes, the mean depends on rare deep outages. Runs this short see too few, and all sizes share one seed, so several intervals can miss together. The data is in `by-ratio.csv` and `by-speed.csv`.");
    folder.keep("by-ratio.csv", by_ratio, &[ClusterAvailability, Throughput]);
    folder.keep("by-speed.csv", by_speed, &[ResponseTime]);
    Ok(folder)
}
