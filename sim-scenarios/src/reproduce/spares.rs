//! Ke's conclusion that more than two spares do not pay, under the failures that his model leaves out.

use sim_mapreduce::Metric::{self, ClusterAvailability, DataAvailability, DataLoss};

use super::{Folder, Harness, lanl};
use crate::document::Provenance;
use crate::output::format::{brief, quote};
use crate::report::figure::{Axis, Figure, Mark, Panel, Series, plain};
use crate::study::{Mode, Point};
use crate::{Error, Result, Scenario};

const MOST_SPARES: usize = 6;

/// The systems of the log whose repairs are kept as they were, and not fitted.
const SYSTEMS: [u32; 2] = [16, 19];

/// The mean uptime and repair of a node.
struct Rates {
    name: String,
    file: String,
    uptime: f64,
    repair: f64,
    /// The distribution of the real repairs.
    logged: Option<String>,
}

impl Rates {
    /// Each case with its `failures`.
    fn cases(&self) -> Vec<(&'static str, String)> {
        let Self { uptime, repair, .. } = *self;
        let cycle = format!("uptime: Exp(mean: {uptime}), repair: Exp(mean: {repair})");
        let with = |more: String| format!("{cycle}, crews: 1, {more}");
        let shocks =
            |uptimes: f64, nodes| with(format!("shocks: [(every: Exp(mean: {}), nodes: {nodes})]", uptimes * uptime));
        let master = format!("master: ({cycle}, standbys: 1, failover: Exp(mean: {}), coverage: 0.95)", repair / 100.0);
        let mut cases = vec![
            ("Ke's model", with(String::new())),
            ("shocks of three", shocks(10.0, 3)),
            ("shocks of all", shocks(100.0, MOST_SPARES + 1)),
            ("a master", with(master)),
        ];
        if let Some(logged) = &self.logged {
            let real = format!("uptime: Exp(mean: {uptime}), repair: {logged}");
            cases.extend([("real repairs", format!("{real}, crews: 1")), ("real repairs, a crew each", real)]);
        }
        cases
    }
}

/// One minus an availability, by a model that is exact.
fn exact(point: &Point, metric: Metric) -> Result<f64> {
    let lost = point.models.iter().filter(|model| model.exact).find_map(|model| model.unavailability.get(&metric));
    lost.copied().ok_or_else(|| Error::run(format_args!("no model is exact at {}", point.label())))
}

/// The spares that each at least halve the time that is `lost`, up to the last that does.
fn worth_having(lost: &[f64]) -> usize {
    lost.windows(2).rposition(|pair| pair[1] <= pair[0] / 2.0).map_or(0, |last| last + 1)
}

fn spares(harness: &Harness<'_>, folder: &mut Folder) -> Result<()> {
    let summary = lanl::summary();
    let of_log = summary.systems.iter().filter(|it| SYSTEMS.contains(&it.system)).map(|it| Rates {
        name: format!("LANL's system {}", it.system),
        file: format!("lanl-{}", it.system),
        uptime: it.uptime.mean,
        repair: it.repair.mean,
        logged: Some(it.repair.distribution.clone()),
    });
    let own = Rates { name: "Ke's rates".to_owned(), file: "ke".to_owned(), uptime: 100.0, repair: 10.0, logged: None };
    let (axis, mut rows, mut figures) = (format!("cluster.nodes=1..{}", MOST_SPARES + 1), Vec::new(), Vec::new());
    for rates in [own].into_iter().chain(of_log) {
        let mut series = Vec::new();
        for (style, (case, failures)) in rates.cases().into_iter().enumerate() {
            let scenario = Scenario::parse(&format!("(cluster: (nodes: 1), failures: ({failures}))"))?;
            let sweep = harness.sweep(&scenario, &[&axis], Mode::Solve)?;
            let lost =
                sweep.points.iter().map(|point| exact(point, ClusterAvailability)).collect::<Result<Vec<_>>>()?;
            let points = (0..).map(f64::from).zip(lost.iter().copied().map(plain));
            series.push(Series::new(case, style, Mark::Line, points).of(Provenance::Exact));
            let worth = match worth_having(&lost) {
                MOST_SPARES => format!("{MOST_SPARES} or more"),
                spares => spares.to_string(),
            };
            let figures = [lost[0], lost[2], lost[MOST_SPARES], lost[2] / lost[3]].map(|figure| brief(figure, 2));
            rows.push([rates.name.clone(), case.to_owned()].into_iter().chain(figures).chain([worth]).collect());
        }
        let caption =
            format!("{}: a mean uptime of {} s, and a mean repair of {} s.", rates.name, rates.uptime, rates.repair);
        let panel = Panel::new(Axis::telling(ClusterAvailability).log(), series);
        figures.push(Figure::new(rates.file, caption, Axis::new("spares"), vec![panel]));
    }
    folder.say(format_args!(
        "## Spares\n\nKe (2017) concludes that it may not be worth preparing more than two spares for a worker. His spares run, and can \
         fail, and one crew repairs them all. So here one node must be up, among one more than the spares. A spare is taken to *pay* if \
         it at least halves the time that the cluster is down. Every figure in this part is exact.\n\n\
         - *Shocks of three* come a tenth as often as one node fails, and *shocks of all* a hundredth as often.\n\
         - *A master* fails and is repaired like a node, and has one standby. A failover takes a hundredth of a repair, and is tried 95 times in 100.\n\
         - *Real repairs* are 100 quantiles of those that were logged ({}). Uptimes stay exponential, with the logged mean.\n\n\
         The rates of the shocks and the master are assumed.",
        summary.credit
    ));
    let most = format!("Down with {MOST_SPARES}");
    folder.table(
        &[
            "Rates",
            "Failures",
            "Down with no spare",
            "Down with 2",
            &most,
            "The third divides that by",
            "Last spare that pays",
        ],
        rows,
    );
    folder.say(
        "Ke's conclusion does not follow from his own model, in which the third spare still cuts the downtime to under half. It does \
         hold where something that no spare can cover sets a floor, as a master does, or a shock that takes every node. The shorter the \
         repairs are against the uptimes, the sooner that floor is reached. Under shocks of three, two spares are a poor place to stop, since \
         the third is the first that survives one.\n\n\
         With a crew for each node, only the mean repair counts. With one crew, the longest repairs decide, because the other nodes fail \
         while the crew is taken up. On system 16 the longest hundredth of the repairs outlasts two mean uptimes, and no spare pays. There, \
         crews are worth more than spares.",
    );
    figures.iter().for_each(|figure| folder.show(figure));
    Ok(())
}

/// A name, the `storage` that it stands for, and the disk that it takes.
const SCHEMES: [(&str, &str, &str); 3] = [
    ("2 replicas", "replicas: 2", "2"),
    ("3 replicas", "replicas: 3", "3"),
    ("6+3 code", "code: (data: 6, parity: 3)", "1.5"),
];

/// A name, and what is added to `failures`.
const THREATS: [(&str, &str); 3] = [
    ("nodes alone", ""),
    ("and shocks of three", r#"shocks: [(every: Exp(mean: "90days"), nodes: 3)]"#),
    ("and shocks of six", r#"shocks: [(every: Exp(mean: "90days"), nodes: 6)]"#),
];

const COPIED: &str = r#"disk_loss: 0.1, re_replication: (after: 630, copy: "15min", streams: 10), restore: "24h""#;

fn codes(harness: &Harness<'_>, folder: &mut Folder) -> Result<()> {
    let system = lanl::summary().systems.into_iter().find(|it| it.system == 2).expect("the log has it");
    let (mut rows, mut series) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (style, (scheme, storage, disk)) in SCHEMES.into_iter().enumerate() {
        for (row, (threat, failures)) in (0..).zip(THREATS) {
            let scenario = |more: &str| {
                Scenario::parse(&format!(
                    "(cluster: (nodes: 48), failures: (uptime: Exp(mean: {}), repair: Exp(mean: {}), {failures}), \
                     storage: (blocks: 48, placement: Random, {storage}, {more}), run: (until: Time(1e6), warmup: Time(1e5)))",
                    system.uptime.mean, system.repair.mean
                ))
            };
            let away =
                exact(&harness.sweep(&scenario("")?, &["run.seed=1"], Mode::Solve)?.points[0], DataAvailability)?;
            let split = harness.rare(&scenario(COPIED)?, &["run.seed=1"], (DataLoss, 0.2, 1024))?;
            let (lost, place) =
                (split.points[0].unavailability.get(&DataLoss).copied(), f64::from(row) + 0.2 * (style as f64 - 1.0));
            series[0].push(Series::new(scheme, style, Mark::Across, [(place, plain(away))]).of(Provenance::Exact));
            series[1].push(
                Series::new(scheme, style, Mark::Across, lost.map(|it| (place, it.estimate))).of(Provenance::Simulated),
            );
            rows.push((
                row,
                vec![threat.to_owned(), scheme.to_owned(), disk.to_owned(), brief(away, 2), quote(lost, "")],
            ));
        }
    }
    folder.say(
        "## Three replicas or a 6+3 code\n\nThese are 48 nodes with the mean uptime and repair of LANL's system 2, both exponential, and a crew \
         each. Blocks are placed at random, and a shock comes every 90 days. *Unavailable* is exact, for pieces that wait for their nodes. \
         *Lost* is estimated by forced failures, with 95% intervals. For that, one breakdown in ten destroys a disk, which is noticed after \
         630 s, and each piece is rebuilt in 15 minutes. These last figures are assumed, and are the same for a replica and for a piece of the code.",
    );
    rows.sort_by_key(|row| row.0);
    let header = ["Failures", "Scheme", "Disk for each byte", "Share of the data unavailable", "Share lost in a year"];
    folder.table(&header, rows.into_iter().map(|row| row.1));
    folder.say(
"Where nodes fail alone, the code is the safer, at half the disk: it survives three lost pieces, and the replicas two. Wide shocks take that \
         lead away. A coded block lies on nine nodes, so a shock of six finds four of them more easily than it finds three given replicas. \
         The code is then unavailable five times as often, and about as much of it is lost.");
    let figures = [
        ("unavailable", DataAvailability, "The share of the data that cannot be read."),
        ("lost", DataLoss, "The share of the data that is lost in a year."),
    ];
    for ((name, metric, caption), series) in figures.into_iter().zip(series) {
        let threats = Axis::categories("", THREATS.map(|threat| threat.0.to_owned()), true);
        folder.show(&Figure::new(name, caption, Axis::telling(metric).log(), vec![Panel::new(threats, series)]));
    }
    Ok(())
}

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let mut folder = Folder::new("Do more than two spares pay?");
    spares(harness, &mut folder).and_then(|()| codes(harness, &mut folder)).map(|()| folder)
}
