//! Every law on varied days, as shipped and tuned, beside the best fixed size.

use sim_core::stats::Estimate;
use sim_mapreduce::Metric::{self, NodeHours, Reconfigurations, ServiceAvailability, SloViolationTime};
use sim_mapreduce::model::{Until, Warmup};

use super::weeks::{WEEKS, Week};
use super::{Bench, Folder, interrupted};
use crate::document::Source;
use crate::report::figure::{Axis, Figure, Mark, Panel, STYLES, Series, plain};
use crate::study::{self, Metrics, RunOptions, SizeOptions, Target, TuneOptions};
use crate::{Result, Scenario, Setting};

/// A name, the built-in scenario, its settings, and the rivals that are tuned for it. Tuning takes most of the study's
/// time, so they are those that came nearest to `Planner` when release 0.2 tuned them all.
const DAYS: [(&str, &str, &[&str], &[&str]); 9] = [
    ("steps", "day", &[], &[EVENT_PI]),
    ("drift", "drift", &[], &[EVENT_PI]),
    ("jitter", "jitter", &[], &[EVENT_PI]),
    ("bursts", "bursts", &[], &[EVENT_PI]),
    ("sessions", "sessions", &[], &["Keda", EVENT_PI]),
    ("slow boot", "day", &["cluster.boot=600"], &[EVENT_PI]),
    (
        "failures",
        "day",
        &["failures=(uptime: Exp(mean: \"8h\"), repair: LogNormal(mean: \"30min\", cv: 1))"],
        &[EVENT_PI],
    ),
    ("open", "open-day", &[], &["Keda", EVENT_PI]),
    ("Facebook", "facebook-day", &[], &["Dataproc"]),
];
/// Likewise for each week.
const TUNED_ON_WEEKS: [&[&str]; 2] = [&["Keda", EVENT_PI], &["DynamicAllocation", EVENT_PI]];

const EVENT_PI: &str = "EventPi(feedforward: Static)";
const LAWS: [&str; 9] = [
    "Planner",
    "Hpa",
    "Keda",
    "Dataproc",
    "DynamicAllocation",
    "Threshold",
    "Pi(feedforward: Static)",
    EVENT_PI,
    "MrCtrl",
];
/// The first of those, which reject no job, play the weeks too.
const ON_WEEKS: usize = 8;

/// All laws run on this one. Hadoop's own is the nearest to the testbed.
const PLATFORM: &str = "Yarn";
/// `Planner` also runs on these.
const OTHER_PLATFORMS: [&str; 2] = ["Kubernetes", "Spark"];

/// The share of a day over the SLO, and the reconfigurations an hour, that an entry may have.
const VIOLATION: f64 = 0.03;
const CHANGES: f64 = 5.0;

struct Entry {
    law: &'static str,
    is_tuned: bool,
    metrics: Metrics,
}

struct Day {
    name: &'static str,
    /// Where it comes from, as a sentence.
    origin: String,
    hours: f64,
    budget: f64,
    /// The smallest size that qualifies, if one does.
    fixed: Option<(u32, Metrics)>,
    /// For a week, the cheapest schedule that knows the arrival rate and qualifies.
    foreseen: Option<Metrics>,
    /// `Planner` on the other platforms.
    elsewhere: Vec<Metrics>,
    entries: Vec<Entry>,
}

fn estimate(metrics: &Metrics, metric: Metric) -> Estimate {
    metrics.get(&metric).copied().flatten().map_or(plain(f64::NAN), |it| it.estimate)
}

/// As in `12.3 ± 0.4`, with a further digit if the half-width needs one. A bound is given as one.
pub(super) fn with_half_width(value: Estimate, digits: usize) -> String {
    let unit = 0.1_f64.powi(digits as i32);
    match (value.low, value.high, value.half_width()) {
        (None, Some(high), _) => format!("at most {:.digits$}", (high / unit).ceil() * unit),
        (Some(low), None, _) => format!("at least {:.digits$}", (low / unit).floor() * unit),
        (None, None, _) => "unknown".to_owned(),
        (.., Some(half)) if half > 1e-9 * value.mean.abs() => {
            let digits = digits + usize::from(half <= unit / 2.0);
            format!("{:.digits$} ± {:.digits$}", value.mean, half.max(unit / 10.0))
        }
        _ => format!("{:.digits$}", value.mean),
    }
}

/// What comes of `scenario` with some `settings`, on the seeds on which tunings are judged.
fn judged(bench: &Bench<'_>, scenario: &Scenario, settings: &[Setting], options: &TuneOptions) -> Result<Metrics> {
    let run =
        [("run.seed", TuneOptions::fresh_seed(scenario)), ("run.replications", options.final_replications.into())];
    let fresh = scenario.with(&[settings, &run.map(|(path, value)| Setting::new(path, value))].concat())?;
    Ok(study::run(&fresh, &RunOptions::default(), bench.progress)?.metrics)
}

impl Entry {
    fn cost(&self) -> f64 {
        estimate(&self.metrics, NodeHours).mean
    }

    fn label(&self) -> String {
        format!("{}`{}`", if self.is_tuned { "tuned " } else { "" }, self.law.split('(').next().unwrap_or(self.law))
    }

    fn is_shipped_planner(&self) -> bool {
        self.law == LAWS[0] && !self.is_tuned
    }
}

impl Day {
    fn play(
        bench: &Bench<'_>,
        (name, origin): (&'static str, String),
        scenario: &Scenario,
        (laws, tuned): (&[&'static str], &[&str]),
        options: &TuneOptions,
    ) -> Result<Self> {
        let scenario = &scenario.with(&[Setting::new("cluster.platform", PLATFORM)])?;
        let (Until::Time(end), Warmup::Time(start)) = (scenario.model().run.until, scenario.model().run.warmup) else {
            unreachable!("every day has a length and a warm-up")
        };
        let (hours, budget) = ((end - start) / 3600.0, scenario.model().slo.unwrap_or_default().budget);
        let violation: Target = format!("slo_violation_time<={}", budget * (end - start)).parse()?;
        let targets = vec![violation, format!("reconfigurations<={}", CHANGES * hours).parse()?];
        let (options, mut entries) = (TuneOptions { targets, ..options.clone() }, Vec::new());
        let mut elsewhere = Vec::new();
        for &law in laws {
            let mut scenario = scenario.with(&[Setting::new("control.law", law)])?;
            if scenario.model().control.as_ref().is_some_and(|control| control.law.period().is_some()) {
                scenario = scenario.with(&[Setting::new("sensors", "None")])?;
            }
            // It is the dearest to simulate, and is meant to need no tuning.
            if law == LAWS[0] {
                let on = |platform| judged(bench, &scenario, &[Setting::new("cluster.platform", platform)], &options);
                entries.push(Entry { law, is_tuned: false, metrics: on(PLATFORM)? });
                elsewhere = OTHER_PLATFORMS.into_iter().map(on).collect::<Result<_>>()?;
                continue;
            }
            if !tuned.contains(&law) {
                entries.push(Entry { law, is_tuned: false, metrics: judged(bench, &scenario, &[], &options)? });
                continue;
            }
            let tuning = study::tune(&[scenario], &options, bench.progress)?;
            let judgement = tuning.judgements.into_iter().next().ok_or_else(interrupted)?;
            entries.push(Entry { law, is_tuned: false, metrics: judgement.start });
            entries.push(Entry { law, is_tuned: true, metrics: judgement.tuned });
        }
        let replications = Setting::new("run.replications", options.final_replications);
        let unmanaged = scenario.with(&[Setting::new("control", "None"), replications])?;
        let (max, max_replications) = (scenario.model().size_range().1, options.final_replications);
        let search = SizeOptions { targets: vec![violation], max, max_replications, ..SizeOptions::default() };
        let on_fresh_seeds = |nodes: u32| {
            judged(bench, &unmanaged, &[Setting::new("cluster.nodes", nodes)], &options).map(|metrics| (nodes, metrics))
        };
        let fixed = study::size(&unmanaged, &search, bench.progress)?.size.map(on_fresh_seeds).transpose()?;
        if bench.progress.is_interrupted() {
            Err(interrupted())
        } else {
            Ok(Self { name, origin, hours, budget, fixed, foreseen: None, elsewhere, entries })
        }
    }

    /// Finds by bisection the fewest spare nodes with which a schedule for `week` keeps the budget. It is chosen on the
    /// seeds that judge it, so it knows those too.
    fn foresee(&mut self, bench: &Bench<'_>, week: &Week, options: &TuneOptions) -> Result<()> {
        let (scenario, mut spare) = (week.scenario()?, [0.0, 4.0]);
        for _ in 0..6 {
            let middle = f64::midpoint(spare[0], spare[1]);
            let settings =
                [Setting::new("control", "None"), Setting::new("cluster.platform", PLATFORM), week.schedule(middle)];
            let metrics = judged(bench, &scenario, &settings, options)?;
            let is_enough = self.percent_over(&metrics).mean <= 100.0 * self.budget;
            spare[usize::from(is_enough)] = middle;
            self.foreseen = is_enough.then_some(metrics).or(self.foreseen.take());
        }
        if bench.progress.is_interrupted() { Err(interrupted()) } else { Ok(()) }
    }

    fn percent_over(&self, metrics: &Metrics) -> Estimate {
        estimate(metrics, SloViolationTime).map(|seconds| seconds / 36.0 / self.hours)
    }

    /// What keeps an entry from qualifying.
    fn faults(&self, metrics: &Metrics) -> Vec<&'static str> {
        let checks = [
            (self.percent_over(metrics).mean <= 100.0 * self.budget, "over the SLO"),
            (estimate(metrics, Reconfigurations).mean <= CHANGES * self.hours, "restless"),
            (estimate(metrics, ServiceAvailability).mean == 1.0, "rejects jobs"),
        ];
        checks.into_iter().filter(|check| !check.0).map(|check| check.1).collect()
    }

    fn cell(&self, metrics: &Metrics) -> String {
        let figures = [
            (self.percent_over(metrics), 1),
            (estimate(metrics, NodeHours), 0),
            (estimate(metrics, Reconfigurations), 0),
        ];
        let figures = figures.map(|(value, digits)| with_half_width(value, digits));
        match self.faults(metrics).join(", ") {
            faults if faults.is_empty() => format!("**{}**", figures.join(" / ")),
            faults => format!("{} ({faults})", figures.join(" / ")),
        }
    }

    fn summary(&self) -> Vec<String> {
        let planner = self.entries.iter().find(|entry| entry.is_shipped_planner()).expect("it is among the laws");
        let cheapest = |is_tuned: bool| {
            let rivals = self.entries.iter().filter(|entry| entry.law != planner.law && entry.is_tuned == is_tuned);
            rivals.filter(|entry| self.faults(&entry.metrics).is_empty()).min_by(|a, b| a.cost().total_cmp(&b.cost()))
        };
        let rivals = [false, true].map(cheapest);
        let fixed_cost = self.fixed.as_ref().map(|fixed| estimate(&fixed.1, NodeHours).mean);
        let lowest = rivals.iter().flatten().map(|rival| rival.cost()).chain(fixed_cost).fold(f64::INFINITY, f64::min);
        let verdict = match self.faults(&planner.metrics).join(", ") {
            faults if !faults.is_empty() => format!("**loses**: {faults}"),
            _ if lowest < planner.cost() => format!("**loses** by {:.1}%", 100.0 * (planner.cost() / lowest - 1.0)),
            _ => "wins".to_owned(),
        };
        let [shipped, tuned] = rivals
            .map(|rival| rival.map_or("none".to_owned(), |rival| format!("{:.0}, {}", rival.cost(), rival.label())));
        let fixed = fixed_cost.map_or("none".to_owned(), |cost| format!("{cost:.0}"));
        vec![self.name.to_owned(), format!("{:.0}", planner.cost()), shipped, tuned, fixed, verdict]
    }
}

/// Cost and violation on each day, for the laws as shipped or as tuned.
fn figure(days: &[Day], is_tuned: bool) -> Figure {
    let panel = |axis: Axis, level: f64, value: &dyn Fn(&Day, &Entry) -> Estimate| {
        let plays = |law| days.iter().flat_map(|day| &day.entries).any(|entry| entry.law == law && entry.is_tuned);
        let laws =
            LAWS.into_iter().take(STYLES).enumerate().filter(|&(_, law)| !is_tuned || law == LAWS[0] || plays(law));
        let series = laws.map(|(style, law)| {
            let offset = 0.7 * ((style as f64 + 0.5) / LAWS.len() as f64 - 0.5);
            let points = days.iter().zip(0..).filter_map(|(day, place)| {
                let is_tuned = is_tuned && law != LAWS[0];
                let entry = day.entries.iter().find(|entry| entry.law == law && entry.is_tuned == is_tuned)?;
                Some((f64::from(place) + offset, value(day, entry)))
            });
            Series::new(law.split('(').next().unwrap_or(law), style, Mark::Points, points).of(Source::Simulated)
        });
        Panel { levels: vec![level], ..Panel::new(axis, series.collect()) }
    };
    let share_of_fixed = |day: &Day, entry: &Entry| {
        let fixed = day.fixed.as_ref().map_or(f64::NAN, |fixed| estimate(&fixed.1, NodeHours).mean);
        estimate(&entry.metrics, NodeHours).map(|hours| 100.0 * hours / fixed)
    };
    let changes = |day: &Day, entry: &Entry| estimate(&entry.metrics, Reconfigurations).map(|count| count / day.hours);
    let panels = vec![
        panel(Axis::new("cost (% of fixed)"), 100.0, &share_of_fixed),
        panel(Axis::new("budget spent (%)").log(), 100.0, &|day, entry| {
            day.percent_over(&entry.metrics).map(|over| over / day.budget)
        }),
        panel(Axis::new("resizes an hour"), CHANGES, &changes),
    ];
    let name = if is_tuned { "tuned" } else { "shipped" };
    let caption = format!(
        "The rivals as {name}, beside `Planner`. `MrCtrl` is only in the tables. Dotted lines are the best fixed size and the two bounds."
    );
    // One word each, or they would overlap.
    let names = days.iter().map(|day| day.name.replace(" week", "").replace("slow ", ""));
    Figure::new(name, caption, Axis::categories("", names, false), panels)
}

pub(super) fn study(bench: &Bench<'_>) -> Result<Folder> {
    let (budget, replications, final_replications) = if bench.quick { (12, 1, 2) } else { (60, 2, 12) };
    let options = TuneOptions { budget, replications, final_replications, ..TuneOptions::default() };
    let play = |&(name, example, settings, tuned): &(_, _, &[&str], _)| {
        let changes: String = settings.iter().map(|setting| format!(" with `{setting}`")).collect();
        // A quick run plays only the first hours.
        let settings = [settings, if bench.quick { &["run.until=Time(7200)"] } else { &[] }].concat();
        let scenario = bench.scenario(example, &settings)?.with(&[Setting::new("slo.budget", VIOLATION)])?;
        Day::play(bench, (name, format!("`{example}`{changes}.")), &scenario, (&LAWS, tuned), &options)
    };
    let mut days = DAYS[..if bench.quick { 1 } else { DAYS.len() }].iter().map(play).collect::<Result<Vec<_>>>()?;
    for (week, tuned) in WEEKS.iter().zip(TUNED_ON_WEEKS).filter(|_| !bench.quick) {
        let (title, scenario) = ((week.name, week.origin.to_owned()), week.scenario()?);
        days.push_mut(Day::play(bench, title, &scenario, (&LAWS[..ON_WEEKS], tuned), &options)?)
            .foresee(bench, week, &options)?;
    }

    let mut folder = Folder::new("A leaderboard of control laws");
    folder.say(format_args!(
        "An entry qualifies if, on average, it is over the SLO at most {}% of a day or 1% of a week, which is the scenario's `slo.budget`, reconfigures at most {CHANGES} times \
         an hour, and rejects no job. The fewest node-hours win. All run on the platform `{PLATFORM}`, each at its own system's period. For each day or week, one or two rivals are also tuned: the nearest when release 0.2 tuned them all, \
         and `EventPi`, which stands for both PI laws, on all but the Facebook day. That is done by `mrsim tune`, with \
         {budget} candidates of {replications} replications, which is a small budget. Every figure comes from at least \
         {final_replications} replications on seeds that chose nothing. `Planner` was designed with days like these in \
         view, and on other weeks of the same two recordings.",
        100.0 * VIOLATION
    ));
    folder
        .say("The table sets the node-hours of `Planner`, untuned, against those of the cheapest rivals that qualify.");
    let header = ["Day", "`Planner`", "Best other, as shipped", "Best other, tuned", "Best fixed size", "`Planner`"];
    folder.table(&header, days.iter().map(Day::summary));
    [false, true].into_iter().for_each(|is_tuned| folder.show(&figure(&days, is_tuned)));
    folder.say(
        "Below, a cell is percent of the time over the SLO / node-hours / reconfigurations, with 95% half-widths. It is \
         bold if the entry qualifies.",
    );
    folder.say("## `Planner` on the other platforms");
    let row =
        |day: &Day| [day.name.to_owned()].into_iter().chain(day.elsewhere.iter().map(|of| day.cell(of))).collect();
    folder.table(&[&["Day"], &OTHER_PLATFORMS[..]].concat(), days.iter().map(row));
    for day in &days {
        folder.say(format_args!("## {}\n\n{}", day.name, day.origin));
        let fixed =
            day.fixed.iter().map(|(nodes, metrics)| vec![format!("{nodes} nodes"), day.cell(metrics), String::new()]);
        let foreseen = day.foreseen.iter().map(|metrics| {
            vec![
                "A schedule that knows the arrival rate, which is no rival".to_owned(),
                day.cell(metrics),
                String::new(),
            ]
        });
        let laws = day.entries.chunk_by(|a, b| a.law == b.law).map(|pair| {
            [format!("`{}`", pair[0].law)]
                .into_iter()
                .chain([0, 1].map(|at| pair.get(at).map(|entry| day.cell(&entry.metrics)).unwrap_or_default()))
                .collect()
        });
        folder.table(&["Law", "As shipped", "Tuned"], laws.chain(fixed).chain(foreseen));
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_figure_has_a_half_width_of_nothing() {
        for (mean, low, high, expected) in [
            (216.2, Some(214.0), Some(218.0), "216 ± 2"),
            (216.2, Some(215.9), Some(216.5), "216.2 ± 0.3"),
            (216.2, Some(216.19), Some(216.21), "216.2 ± 0.1"),
            (296.0, Some(296.0), Some(296.0), "296"),
            (0.0, None, Some(0.3), "at most 1"),
            (9.0, Some(7.8), None, "at least 7"),
        ] {
            assert_eq!(with_half_width(Estimate { mean, low, high }, 0), expected);
        }
    }
}
