//! Every law on varied days, as shipped and tuned, beside the best fixed size.

use sim_core::stats::Estimate;
use sim_mapreduce::Metric::{self, NodeHours, Reconfigurations, ServiceAvailability, SloViolationTime};
use sim_mapreduce::model::{Until, Warmup};

use super::{Bench, Folder, interrupted};
use crate::report::figure::{Axis, Figure, Mark, Panel, Series, plain};
use crate::study::{self, Metrics, RunOptions, SizeOptions, Target, TuneOptions};
use crate::{Result, Scenario, Setting};

/// A name, the built-in scenario, and its settings.
const DAYS: [(&str, &str, &[&str]); 9] = [
    ("steps", "day", &[]),
    ("drift", "drift", &[]),
    ("jitter", "jitter", &[]),
    ("bursts", "bursts", &[]),
    ("sessions", "sessions", &[]),
    ("slow boot", "day", &["cluster.boot=600"]),
    ("failures", "day", &["failures=(uptime: Exp(mean: \"8h\"), repair: LogNormal(mean: \"30min\", cv: 1))"]),
    ("open", "open-day", &[]),
    ("Facebook", "facebook-day", &[]),
];

const LAWS: [&str; 6] =
    ["Planner", "Pi(feedforward: Static)", "EventPi(feedforward: Static)", "MrCtrl", "Threshold", "Hpa"];

/// The share of the time over the SLO, and the reconfigurations an hour, that an entry may have.
const VIOLATION: f64 = 0.03;
const CHANGES: f64 = 5.0;

struct Entry {
    law: &'static str,
    is_tuned: bool,
    metrics: Metrics,
}

struct Day {
    name: &'static str,
    hours: f64,
    /// The smallest size that qualifies, if one does.
    fixed: Option<(u32, Metrics)>,
    entries: Vec<Entry>,
}

fn estimate(metrics: &Metrics, metric: Metric) -> Estimate {
    metrics.get(&metric).copied().flatten().unwrap_or(plain(f64::NAN))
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
    fn play(bench: &Bench<'_>, name: &'static str, scenario: &Scenario, options: &TuneOptions) -> Result<Self> {
        let (Until::Time(end), Warmup::Time(start)) = (scenario.model().run.until, scenario.model().run.warmup) else {
            unreachable!("every day has a length and a warm-up")
        };
        let hours = (end - start) / 3600.0;
        let violation: Target = format!("slo_violation_time<={}", VIOLATION * (end - start)).parse()?;
        let targets = vec![violation, format!("reconfigurations<={}", CHANGES * hours).parse()?];
        let (options, mut entries, mut fresh_seed) = (TuneOptions { targets, ..options.clone() }, Vec::new(), 0);
        for law in LAWS {
            let tuning = study::tune(&[scenario.with(&[Setting::new("control.law", law)])?], &options, bench.progress)?;
            let judgement = tuning.judgements.into_iter().next().ok_or_else(interrupted)?;
            entries.push(Entry { law, is_tuned: false, metrics: judgement.start });
            entries.push(Entry { law, is_tuned: true, metrics: judgement.tuned });
            fresh_seed = tuning.fresh_seed;
        }
        let replications = Setting::new("run.replications", options.final_replications);
        let unmanaged = scenario.with(&[Setting::new("control", "None"), replications])?;
        let (max, max_replications) = (scenario.model().size_range().1, options.final_replications);
        let search = SizeOptions { targets: vec![violation], max, max_replications, ..SizeOptions::default() };
        let on_fresh_seeds = |nodes: u32| {
            let settings = [Setting::new("cluster.nodes", nodes), Setting::new("run.seed", fresh_seed)];
            study::run(&unmanaged.with(&settings)?, &RunOptions::default(), bench.progress)
                .map(|run| (nodes, run.metrics))
        };
        let fixed = study::size(&unmanaged, &search, bench.progress)?.size.map(on_fresh_seeds).transpose()?;
        if bench.progress.is_interrupted() { Err(interrupted()) } else { Ok(Self { name, hours, fixed, entries }) }
    }

    fn percent_over(&self, metrics: &Metrics) -> Estimate {
        estimate(metrics, SloViolationTime).map(|seconds| seconds / 36.0 / self.hours)
    }

    /// What keeps an entry from qualifying.
    fn faults(&self, metrics: &Metrics) -> Vec<&'static str> {
        let checks = [
            (self.percent_over(metrics).mean <= 100.0 * VIOLATION, "over the SLO"),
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
        let figures = figures
            .map(|(value, digits)| format!("{:.digits$} ± {:.digits$}", value.mean, value.half_width().unwrap_or(0.0)));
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
    let panel = |label: &str, level: f64, value: &dyn Fn(&Day, &Entry) -> Estimate| {
        let series = LAWS.into_iter().enumerate().map(|(style, law)| {
            let offset = 0.7 * ((style as f64 + 0.5) / LAWS.len() as f64 - 0.5);
            let points = days.iter().zip(0..).filter_map(|(day, place)| {
                let entry = day.entries.iter().find(|entry| entry.law == law && entry.is_tuned == is_tuned)?;
                Some((f64::from(place) + offset, value(day, entry)))
            });
            Series::new(law.split('(').next().unwrap_or(law), style, Mark::Points, points)
        });
        Panel { levels: vec![level], ..Panel::new(Axis::new(label), series.collect()) }
    };
    let share_of_fixed = |day: &Day, entry: &Entry| {
        let fixed = day.fixed.as_ref().map_or(f64::NAN, |fixed| estimate(&fixed.1, NodeHours).mean);
        estimate(&entry.metrics, NodeHours).map(|hours| 100.0 * hours / fixed)
    };
    let changes = |day: &Day, entry: &Entry| estimate(&entry.metrics, Reconfigurations).map(|count| count / day.hours);
    let panels = vec![
        panel("cost (% of fixed)", 100.0, &share_of_fixed),
        panel("over the SLO (%)", 100.0 * VIOLATION, &|day, entry| day.percent_over(&entry.metrics)),
        panel("resizes an hour", CHANGES, &changes),
    ];
    let name = if is_tuned { "tuned" } else { "shipped" };
    let caption = format!("The laws as {name}. Dotted lines are the best fixed size and the two bounds.");
    Figure::new(name, caption, Axis::categories("", days.iter().map(|day| day.name.to_owned()), false), panels)
}

pub(super) fn study(bench: &Bench<'_>) -> Result<Folder> {
    let (budget, replications, final_replications) = if bench.quick { (12, 1, 4) } else { (96, 2, 12) };
    let options = TuneOptions { budget, replications, final_replications, ..TuneOptions::default() };
    let play = |&(name, example, settings)| Day::play(bench, name, &bench.scenario(example, settings)?, &options);
    let days = DAYS[..if bench.quick { 1 } else { DAYS.len() }].iter().map(play).collect::<Result<Vec<_>>>()?;

    let mut folder = Folder::new("A leaderboard of control laws");
    folder.say(format_args!(
        "An entry qualifies if, on average, it is over the SLO at most {}% of the time, reconfigures at most {CHANGES} times \
         an hour, and rejects no job. The fewest node-hours win. Each law is tuned afresh for each day by `mrsim tune`, with \
         {budget} candidates of {replications} replications, which is a small budget. Every figure comes from \
         {final_replications} replications on seeds that chose nothing. `Planner` was designed with days like these in \
         view, and the thesis's laws for the testbed that all but the last day use.",
        100.0 * VIOLATION
    ));
    folder
        .say("The table sets the node-hours of `Planner`, untuned, against those of the cheapest rivals that qualify.");
    let header = ["Day", "`Planner`", "Best other, as shipped", "Best other, tuned", "Best fixed size", "`Planner`"];
    folder.table(&header, days.iter().map(Day::summary));
    [false, true].into_iter().for_each(|is_tuned| folder.show(&figure(&days, is_tuned)));
    folder.say(
        "Below, a cell is percent of the time over the SLO / node-hours / reconfigurations, with 95% half-widths.",
    );
    for (day, (_, example, settings)) in days.iter().zip(DAYS) {
        let changes: String = settings.iter().map(|setting| format!(" with `{setting}`")).collect();
        folder.say(format_args!("## {}\n\n`{example}`{changes}.", day.name));
        let fixed =
            day.fixed.iter().map(|(nodes, metrics)| vec![format!("{nodes} nodes"), day.cell(metrics), String::new()]);
        let laws = day.entries.chunks(2).map(|pair| {
            [format!("`{}`", pair[0].law)]
                .into_iter()
                .chain(pair.iter().map(|entry| day.cell(&entry.metrics)))
                .collect()
        });
        folder.table(&["Law", "As shipped", "Tuned"], laws.chain(fixed));
    }
    Ok(folder)
}
