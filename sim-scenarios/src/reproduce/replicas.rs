//! Ke's opening question, asked of HDFS under the failures that Los Alamos recorded.

use sim_core::stats::Estimate;
use sim_mapreduce::Metric::{self, DataAvailability, DataLocality, DataLoss, JobFailures, ResponseTime, Storage};
use sim_mapreduce::experiment::Marked;

use super::{Folder, Harness, lanl};
use crate::Result;
use crate::document::Provenance;
use crate::output::format::{count, number, percent, quote};
use crate::report::figure::{Axis, Figure, Mark, Panel, Series, plain};
use crate::study::{Mode, Point, Sweep, telling};

const EXAMPLE: &str = "three-replicas";
const REPLICAS: &str = "storage.replicas";
const CHAIN: &str = "replica-chain";
const METRICS: [Metric; 6] = [DataAvailability, DataLoss, JobFailures, ResponseTime, DataLocality, Storage];

/// Five nines.
const TARGET: f64 = 1e-5;

/// The system of the log whose nodes these are.
const SYSTEM: u32 = 2;

/// The precision and the budget of splitting, for data that the runs too seldom saw unavailable.
const SPLITTING: (f64, u32) = (0.5, 6144);

const RACKS: &str = r#"failures.racks=(uptime: Exp(mean: "90days"), repair: LogNormal(mean: "2h", cv: 1))"#;

/// A label, a file's name and the settings.
type Case = (&'static str, &'static str, &'static [&'static str]);

const CASES: [Case; 3] = [
    ("node failures", "nodes", &[]),
    ("and rack outages", "racks", &[RACKS]),
    ("and rack outages, placed at random", "racks-random", &[RACKS, "storage.placement=Random"]),
];

const CHECKS: [Case; 2] = [
    ("replicas stay", "chain-kept", &["storage.re_replication=Off", "storage.disk_loss=0"]),
    (
        "replicas are destroyed",
        "chain-destroyed",
        &[
            r#"failures=(uptime: Exp(mean: "15days"), repair: 0)"#,
            r#"storage=(blocks: 16, disk_loss: 1, restore: "24h", re_replication: (after: 0, copy: Exp(mean: "2days"), streams: 16))"#,
        ],
    ),
];

fn replicas(point: &Point) -> f64 {
    point.value(REPLICAS).parse().unwrap_or(f64::NAN)
}

/// The simulated value; for an availability, its distance from 1.
fn simulated(point: &Point, metric: Metric) -> Estimate {
    let plain = || telling(metric, point.metrics[&metric].map_or(plain(f64::NAN), |it| it.estimate));
    point.unavailability.get(&metric).map_or_else(plain, |split| split.estimate)
}

fn quoted(point: &Point, metric: Metric) -> String {
    quote(Some(Marked::new(simulated(point, metric), point.metrics[&metric].is_some_and(|it| it.doubtful))), "")
}

fn cell(point: &Point, metric: Metric) -> String {
    let mark = if point.unavailability.contains_key(&metric) { " †" } else { "" };
    match simulated(point, metric).mean {
        0.0 => "none seen".to_owned(),
        _ => quoted(point, metric) + mark,
    }
}

/// What was never seen has no place on a logarithmic axis.
fn curve(sweep: &Sweep, metric: Metric) -> impl Iterator<Item = (f64, Estimate)> + Clone {
    sweep.points.iter().map(move |point| (replicas(point), simulated(point, metric))).filter(|point| point.1.mean > 0.0)
}

fn figure(name: &str, caption: &str, panels: Vec<Panel>) -> Figure {
    let ticks = (1..=5).map(|count| (f64::from(count), count.to_string())).collect();
    Figure::new(name, caption, Axis { range: Some((0.8, 5.2)), ticks, ..Axis::new("replicas") }, panels)
}

fn unavailability() -> Axis {
    Axis::new("1 − data availability").log()
}

fn sweeps(harness: &Harness<'_>, cases: &[Case], common: &[&str], mode: Mode) -> Result<Vec<Sweep>> {
    let length: &[&str] = if harness.quick { &[r#"run=(until: Time("10days"), replications: 2)"#] } else { &[] };
    let sweep = |(_, _, settings): &Case| {
        let scenario = harness.day(EXAMPLE, &[settings, common, length].concat())?;
        harness.sweep(&scenario, &[&format!("{REPLICAS}=1..5")], mode)
    };
    cases.iter().map(sweep).collect()
}

/// Replaces an unavailability that the runs saw too seldom.
fn split(harness: &Harness<'_>, settings: &[&str], point: &mut Point) -> Result<()> {
    let scenario = harness.scenario(EXAMPLE, &[settings, &["run=(until: Time(1), replications: 2)"]].concat())?;
    let axis = format!("{REPLICAS}={}", point.value(REPLICAS));
    let found = harness.rare(&scenario, &[&axis], (DataAvailability, SPLITTING.0, SPLITTING.1))?.points.remove(0);
    if let Some(&rare) = found.unavailability.get(&DataAvailability).filter(|it| it.mean > 0.0) {
        point.unavailability.insert(DataAvailability, rare);
        point.metrics.insert(DataAvailability, found.metrics[&DataAvailability]);
    }
    Ok(())
}

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let mut cases = sweeps(harness, &CASES, &[], Mode::Simulate)?;
    for ((.., settings), sweep) in CASES.iter().zip(&mut cases) {
        // With over three replicas it is beyond the budget.
        let mut few = sweep.points.iter_mut().take(3);
        few.try_for_each(|point| match point.metrics[&DataAvailability].is_some_and(|it| it.doubtful) {
            true => split(harness, settings, point),
            false => Ok(()),
        })?;
    }
    let long = ["workload.arrivals.rate=0", r#"run.until=Time("11years")"#, "run.estimator=Plain"];
    let checks = sweeps(harness, &CHECKS, &long, Mode::Both)?;
    let mut folder = Folder::new("Is three replicas right?");
    answer(&mut folder, &cases);
    compare(&mut folder, &cases);
    check(&mut folder, &checks);
    describe(&mut folder);
    for ((_, name, _), sweep) in CASES.iter().chain(&CHECKS).zip(cases.into_iter().chain(checks)) {
        folder.keep(&format!("{name}.csv"), sweep, &METRICS);
    }
    Ok(folder)
}

fn answer(folder: &mut Folder, cases: &[Sweep]) {
    folder.say(
        "Ke (2017) opens with this question. Here it is put to HDFS and YARN on 48 nodes that fail as those of a machine at Los Alamos \
         did. The table gives the fewest replicas that meet each aim, in 16 simulated years.",
    );
    let aims: [fn(&Point) -> bool; 3] = [
        |point| simulated(point, DataAvailability).mean < TARGET,
        |point| point.metrics[&DataLoss].is_some_and(|seen| seen.mean == 0.0),
        |point| simulated(point, JobFailures).mean == 0.0,
    ];
    let rows = CASES.iter().zip(cases).map(|((label, ..), sweep)| {
        // An aim that a higher count misses was met by luck.
        let fewest = |aim: &fn(&Point) -> bool| sweep.points.iter().rev().take_while(|point| aim(point)).last();
        let counts = aims.iter().map(|aim| fewest(aim).map_or("over 5".to_owned(), |point| point.value(REPLICAS)));
        let [three, four] = [2, 3].map(|index| simulated(&sweep.points[index], ResponseTime).mean);
        std::iter::once((*label).to_owned()).chain(counts).chain([percent(four / three - 1.0)]).collect()
    });
    folder.table(
        &["Faults", "Data 99.999% available", "No data seen lost", "No job seen to fail", "Response time, 4 against 3"],
        rows,
    );
    let [aware, random] = [1, 2].map(|case| quoted(&cases[case].points[2], DataAvailability));
    folder.say(format_args!(
        "Under rack outages, three replicas leave a block unavailable for {aware} of the time if they span two racks, and for \
         {random} if they are placed at random. The aims are judged by the estimates. Losses and failed jobs are rare, so a longer \
         run could ask for more replicas."
    ));
}

fn compare(folder: &mut Folder, cases: &[Sweep]) {
    let panel = |axis: Axis, metric| {
        let series = CASES.iter().zip(cases).enumerate().flat_map(|(style, ((label, ..), sweep))| {
            let line = curve(sweep, metric).map(|(replicas, value)| (replicas, plain(value.mean)));
            [
                Series::new("", style, Mark::Dotted, line),
                Series::new(*label, style, Mark::Points, curve(sweep, metric)).of(Provenance::Simulated),
            ]
        });
        Panel::new(axis, series.collect())
    };
    let caption = "What replicas protect against, with 95% intervals. A curve ends where nothing was seen. The level line is five nines.";
    let data = Panel { hlines: vec![TARGET], ..panel(unavailability(), DataAvailability) };
    folder.show(&figure("risks", caption, vec![data, panel(Axis::of(JobFailures).log(), JobFailures)]));
    let caption = "More replicas let more maps read locally, and each costs a further copy of the data.";
    let panels = vec![panel(Axis::of(ResponseTime), ResponseTime), panel(Axis::new("replicas on disk"), Storage)];
    folder.show(&figure("time-and-storage", caption, panels));
    let rows = CASES.iter().zip(cases).flat_map(|((label, ..), sweep)| {
        sweep.points.iter().map(|point| {
            [(*label).to_owned(), point.value(REPLICAS)]
                .into_iter()
                .chain(METRICS.map(|metric| cell(point, metric)))
                .collect()
        })
    });
    let header = [
        "Faults",
        "Replicas",
        "Data unavailable",
        "Data lost a year",
        "Jobs failed",
        "Response time (s)",
        "Local reads",
        "Storage",
    ];
    folder.table(&header, rows);
    folder.say(
        "† By splitting, where the runs saw the event too seldom. What is left as \"none seen\" was not estimated.",
    );
}

fn check(folder: &mut Folder, checks: &[Sweep]) {
    folder.say(format_args!(
        "## Against the Markov chain\n\n`{CHAIN}` is exact in two cases, each simulated for 128 years without jobs. *Replicas stay*: \
         the same failures, with no disk lost and no copies. *Replicas are destroyed*: exponential uptimes of 15 days, every \
         failure takes the disk, and a copy takes two days, so that losses are common enough to count."
    ));
    let exact = |point: &Point| {
        let chain = point.models.iter().find(|model| model.model == CHAIN && model.exact);
        chain.map_or(f64::NAN, |chain| chain.unavailability[&DataAvailability])
    };
    let series = CHECKS.iter().zip(checks).enumerate().flat_map(|(style, ((label, ..), sweep))| {
        let line = sweep.points.iter().map(|point| (replicas(point), plain(exact(point))));
        [
            Series::new(*label, style, Mark::Line, line).of(Provenance::Exact),
            Series::new(*label, style, Mark::Points, curve(sweep, DataAvailability)).of(Provenance::Simulated),
        ]
    });
    let caption = "Lines are the chain, and markers the simulation.";
    folder.show(&figure("markov-check", caption, vec![Panel::new(unavailability(), series.collect())]));
    let rows = CHECKS.iter().zip(checks).flat_map(|((label, ..), sweep)| {
        sweep.points.iter().map(|point| {
            let covers =
                simulated(point, DataAvailability).interval().map(|(low, high)| (low..=high).contains(&exact(point)));
            let covers = covers.map_or("", |covers| if covers { "yes" } else { "no" }).to_owned();
            vec![
                (*label).to_owned(),
                point.value(REPLICAS),
                number(exact(point)),
                cell(point, DataAvailability),
                covers,
            ]
        })
    });
    folder.table(&["Case", "Replicas", "Data unavailable, chain", "Simulated", "Chain within the interval"], rows);
}

fn system() -> lanl::System {
    lanl::summary().systems.into_iter().find(|system| system.system == SYSTEM).expect("a test finds it")
}

fn describe(folder: &mut Folder) {
    let lanl::System { nodes, outages, uptime, repair, .. } = system();
    folder.say(format_args!(
        "## What is measured and what is assumed\n\nThe failures are fitted to the {} outages of the {nodes} nodes of system {SYSTEM} in a \
         log by {}, as in [the study of that log](../exponential-assumption/README.md). In seconds, uptimes are `{}`, with a mean of \
         {:.1} days, and repairs are `{}`, with a mean of {:.2} h. These nodes had 128 processors each, and failed far more often than \
         small ones.\n\n\
         The rest is assumed, the share of failures that destroy a disk included: `mrsim examples {EXAMPLE}` prints it. With rack \
         outages, each of four racks is also down for 2 h every 90 days on average. Nodes fail independently of one another, and \
         \"none seen\" is no proof of never. The data is in the CSV files.",
        count(outages),
        lanl::summary().credit,
        uptime.distribution,
        uptime.mean / 86_400.0,
        repair.distribution,
        repair.mean / 3600.0,
    ));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scenario_has_the_fit_of_the_log() {
        let (text, system) = (crate::Example::named(EXAMPLE).unwrap().text, system());
        assert!(
            text.contains(&format!("uptime: {}, repair: {}", system.uptime.distribution, system.repair.distribution))
        );
    }
}
