//! Every exact model against the simulator.
//!
//! The points have moderate loads, and rejections and outages that are not rare, so that ten million
//! jobs can resolve each metric, and each availability's complement, to the tolerance.

use super::{Folder, Harness};
use crate::Result;
use crate::document::Provenance;
use crate::output::format::{count, percent};
use crate::report::figure::{Axis, Figure, Mark, Panel, Series, plain};
use crate::study::{Mode, Point, Prediction, PredictionCheck, Sweep, TOLERANCE, Verdict};

/// In each of 16 replications.
const JOBS: u64 = 640_000;

/// A name, the built-in scenario to start from, its settings, and the axes of a grid.
type Family = (&'static str, &'static str, &'static [&'static str], &'static [&'static str]);

const FAMILIES: &[Family] = &[
    (
        "M/M/c",
        "mm1",
        &[],
        &["cluster.nodes,workload.arrivals.rate=1,2,4", "workload.jobs[0].map.work.mean=0.5,0.6,0.7"],
    ),
    (
        "M/M/c/K",
        "mm1",
        &[],
        &[
            "cluster.nodes,workload.arrivals.rate=1,2,4",
            "workload.jobs[0].map.work.mean=0.9,1.5",
            "admission.max_jobs=5,8",
        ],
    ),
    (
        "Erlang loss",
        "erlang-loss",
        &[],
        &[
            "workload.jobs[0].map.work=4,LogNormal(mean: 4, cv: 1),Weibull(shape: 0.8, mean: 4)",
            "workload.arrivals.rate=2,3,4",
        ],
    ),
    (
        "M/G/1",
        "mm1",
        &[],
        &[
            "workload.jobs[0].map.work=1,Erlang(k: 3, mean: 1),Uniform(low: 0, high: 2),HyperExp(mean: 1, cv: 1.3),Empirical([0.5, 0.5, 2])",
            "workload.arrivals.rate=0.4,0.6",
        ],
    ),
    (
        "GI/M/1",
        "mm1",
        &["workload.arrivals=Renewal(gap: 1)"],
        &[
            "workload.arrivals.gap=1,Erlang(k: 2, mean: 1),Uniform(low: 0, high: 2),LogNormal(mean: 1, cv: 1)",
            "workload.jobs[0].map.work.mean=0.5,0.65",
        ],
    ),
    (
        "processor sharing",
        "processor-sharing",
        &["workload.arrivals.rate=1.6", "admission.max_jobs=6"],
        &[
            "cluster.cores=1,2",
            "cluster.contention=0,0.1",
            "workload.jobs[0].map.work=1,Exp(mean: 1),HyperExp(mean: 1, cv: 2)",
        ],
    ),
    (
        "closed clients",
        "closed-clients",
        &["workload.arrivals.retry=Exp(mean: 2)"],
        &["workload.arrivals.count=6,10,20", "admission.max_jobs=3,100", "cluster.nodes=1,2"],
    ),
    (
        "slots in tandem",
        "mm1",
        &["workload.jobs[0].reduce=(tasks: 1, work: Exp(mean: 0.8))", "cluster.cores=4"],
        &[
            "workload.arrivals.rate=0.5,0.65",
            "cluster.slots=Split(map: 1, reduce: 1),Split(map: 2, reduce: 1),Split(map: 1, reduce: 2)",
        ],
    ),
    (
        "task waves",
        "closed-clients",
        &["workload.arrivals.count=1", "workload.jobs[0].map.tasks=3"],
        &["workload.jobs[0].map.work=1.5,Exp(mean: 1.5)", "cluster.nodes=2,3"],
    ),
    (
        "restart and resume",
        "closed-clients",
        &[
            "workload.arrivals=Clients(count: 1)",
            "cluster.nodes=1",
            "failures=(uptime: Exp(mean: 20), repair: Exp(mean: 2))",
        ],
        &[
            "failures.recovery=Restart,Resume",
            "workload.jobs[0].map.work=2,Erlang(k: 2, mean: 2)",
            "failures.uptime.mean=10,20",
        ],
    ),
    (
        "failing server",
        "mm1",
        &["workload.arrivals.rate=0.4", "failures=(uptime: Exp(mean: 20), repair: 2, recovery: Resume)"],
        &["failures.repair=2,Exp(mean: 2)", "workload.jobs[0].map.work=1,Exp(mean: 1)"],
    ),
    (
        "failing cluster",
        "ke-three-nodes",
        &["admission.max_jobs=10", "failures.repair.rate=0.5"],
        &["cluster.nodes=2,3,4", "failures.uptime.rate=0.25,0.5", "failures.crews=1,2"],
    ),
];

fn exact_checks(sweep: &Sweep) -> impl Iterator<Item = (&Point, &Prediction, &PredictionCheck)> {
    let models = sweep
        .points
        .iter()
        .flat_map(|point| point.models.iter().filter(|model| model.exact).map(move |model| (point, model)));
    models.flat_map(|(point, model)| model.checks.iter().map(move |check| (point, model, check)))
}

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let mut sweeps = Vec::new();
    for (seed, &(name, example, settings, axes)) in (1..).zip(FAMILIES) {
        let own = [harness.jobs(JOBS), format!("run.seed={seed}")];
        sweeps.push((
            name,
            harness.sweep(&harness.scenario(example, &[settings, &[&own[0], &own[1]]].concat())?, axes, Mode::Both)?,
        ));
    }
    let tally = |sweeps: &[(&str, Sweep)]| {
        let points = || sweeps.iter().flat_map(|sweep| &sweep.1.points);
        let verdicts = [0, 1, 2].map(|which| sweeps.iter().map(|sweep| sweep.1.exact_verdicts()[which] as u64).sum());
        ([points().count() as u64, points().filter_map(|point| point.jobs).map(|jobs| jobs.completed).sum()], verdicts)
    };
    let ([points, jobs], [agree, differ, open]) = tally(&sweeps);
    let mut folder = Folder::new("Exact models against the simulator");
    folder.say(format_args!(
        "At {points} points and over {} jobs, the exact models made {} predictions. At a tolerance of {}%, {agree} agree ({:.1}%), {differ} \
         differ and {open} are inconclusive.",
        count(jobs),
        agree + differ + open,
        100.0 * TOLERANCE,
        100.0 * agree as f64 / (agree + differ + open) as f64
    ));
    folder.show(&figure(&sweeps));
    let rows = sweeps.chunks(1).map(|family| {
        let (sizes, verdicts) = tally(family);
        let worst =
            exact_checks(&family[0].1).filter_map(|check| check.2.error).max_by(|a, b| a.abs().total_cmp(&b.abs()));
        [family[0].0.to_owned()]
            .into_iter()
            .chain(sizes.into_iter().chain(verdicts).map(count))
            .chain(worst.map(percent))
            .collect()
    });
    folder.table(&["Family", "Points", "Jobs", "Agree", "Differ", "Inconclusive", "Largest error"], rows);
    folder.say("The points of a family share a seed, so their errors move together. Every check is in `checks.csv`.");
    folder.files.push(("checks.csv".to_owned(), csv(&sweeps)));
    Ok(folder)
}

fn figure(sweeps: &[(&str, Sweep)]) -> Figure {
    let series = [(Verdict::Agrees, 0), (Verdict::Inconclusive, 7), (Verdict::Differs, 1)].map(|(verdict, style)| {
        let points = sweeps.iter().zip(0..).flat_map(|((_, sweep), row)| {
            let checks = exact_checks(sweep).count() as f64;
            let placed = exact_checks(sweep)
                .zip(0..)
                .map(move |(check, index)| (f64::from(row) + 0.6 * (f64::from(index) / checks - 0.5), check.2));
            placed
                .filter(|(_, check)| check.verdict == verdict)
                .filter_map(|(place, check)| Some((place, plain(100.0 * check.error?))))
        });
        Series::new(verdict.to_string(), style, Mark::Across, points).of(Provenance::Simulated)
    });
    let y = Axis::categories("", sweeps.iter().map(|sweep| sweep.0.to_owned()), true);
    let panel = Panel { vlines: vec![-100.0 * TOLERANCE, 100.0 * TOLERANCE], ..Panel::new(y, series.into()) };
    Figure::new(
        "errors",
        "Each marker is one prediction. The dotted lines are the tolerance.",
        Axis::new("error of the prediction (%)"),
        vec![panel],
    )
}

fn csv(sweeps: &[(&str, Sweep)]) -> Vec<u8> {
    let header = ["family", "settings", "model", "metric", "predicted", "error", "error_low", "error_high", "verdict"]
        .map(str::to_owned);
    let rows = sweeps.iter().flat_map(|(family, sweep)| {
        exact_checks(sweep).map(|(point, model, check)| {
            let [error, low, high] = [check.error, check.error_low, check.error_high]
                .map(|error| error.map(|error| format!("{error:.5}")).unwrap_or_default());
            [
                (*family).to_owned(),
                point.label(),
                model.model.clone(),
                check.metric.to_string(),
                format!("{:.6e}", check.predicted),
                error,
                low,
                high,
                check.verdict.to_string(),
            ]
        })
    });
    crate::output::csv([header].into_iter().chain(rows))
}
