//! Every law on varied days, as shipped and tuned, beside the best fixed size.

use sim_core::stats::Estimate;
use sim_mapreduce::model::{Until, Warmup};

use super::score::{CHANGES, Rules, Score};
use super::weeks::{WEEKS, Week};
use super::{Folder, Harness};
use crate::document::Provenance;
use crate::report::figure::{Axis, Figure, Mark, Panel, STYLES, Series};
use crate::study::TuneOptions;
use crate::study::tune::best_settings;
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

/// Tuning takes most of the study's time, so on these days only these rivals are tuned. Among them is each that came
/// within 5% of the best when release 0.2 tuned them all.
const SHORTLISTS: [(&str, &[&str]); 7] = [
    ("bursts", &["Pi", "EventPi"]),
    ("sessions", &["Keda", "Dataproc", "EventPi"]),
    ("failures", &["Pi", "EventPi"]),
    ("open", &["Hpa", "Keda"]),
    ("Facebook", &["Hpa", "Keda", "Dataproc"]),
    ("taxi week", &["Hpa", "Keda", "Dataproc"]),
    ("ELB week", &["DynamicAllocation"]),
];

const LAWS: [&str; 9] = [
    "Planner",
    "Hpa",
    "Keda",
    "Dataproc",
    "DynamicAllocation",
    "Threshold",
    "Pi(feedforward: Static)",
    "EventPi(feedforward: Static)",
    "MrCtrl",
];
/// The first of those, which reject no job, play the weeks too.
const ON_WEEKS: usize = 8;

/// All laws run on this one. Hadoop's own is the nearest to the testbed.
const PLATFORM: &str = "Yarn";
/// `Planner` also runs on these.
const OTHER_PLATFORMS: [&str; 2] = ["Kubernetes", "Spark"];

/// The share of a day over the SLO that an entry may have.
const VIOLATION: f64 = 0.03;

struct Entry {
    law: &'static str,
    is_tuned: bool,
    score: Score,
}

struct Day {
    name: &'static str,
    /// Where it comes from, as a sentence.
    origin: String,
    rules: Rules,
    /// The smallest size that qualifies, if one does.
    fixed: Option<(u32, Score)>,
    /// For a week, the cheapest schedule that knows the arrival rate and keeps the budget.
    clairvoyant: Option<Score>,
    /// `Planner` on the other platforms.
    elsewhere: Vec<Score>,
    entries: Vec<Entry>,
}

fn name_of(law: &str) -> &str {
    law.split('(').next().unwrap_or(law)
}

impl Entry {
    fn cost(&self) -> f64 {
        self.score.node_hours.mean
    }

    fn label(&self) -> String {
        format!("{}`{}`", if self.is_tuned { "tuned " } else { "" }, name_of(self.law))
    }

    fn is_shipped_planner(&self) -> bool {
        self.law == LAWS[0] && !self.is_tuned
    }
}

/// The least of `1..=most` whose score `is_enough`, by bisection.
fn least(
    most: u32,
    score: impl Fn(u32) -> Result<Score>,
    is_enough: impl Fn(&Score) -> bool,
) -> Result<Option<(u32, Score)>> {
    let (mut low, mut high, mut found) = (1, most + 1, None);
    while low < high {
        let middle = low.midpoint(high);
        match score(middle)? {
            score if is_enough(&score) => (high, found) = (middle, Some((middle, score))),
            _ => low = middle + 1,
        }
    }
    Ok(found)
}

impl Day {
    fn play(
        harness: &Harness<'_>,
        (name, origin): (&'static str, String),
        scenario: &Scenario,
        laws: &[&'static str],
        options: &TuneOptions,
    ) -> Result<Self> {
        let scenario = &scenario.with(&[Setting::new("cluster.platform", PLATFORM)])?;
        let (Until::Time(end), Warmup::Time(start)) = (scenario.model().run.until, scenario.model().run.warmup) else {
            unreachable!("every day has a length and a warm-up")
        };
        let budget = scenario.model().slo.unwrap_or_default().budget;
        let rules = Rules { seconds: end - start, budget, replications: options.final_replications };
        let options = TuneOptions { targets: rules.targets()?, ..options.clone() };
        let shortlist = SHORTLISTS.into_iter().find(|list| list.0 == name);
        let (mut entries, mut elsewhere) = (Vec::new(), Vec::new());
        for &law in laws {
            let mut scenario = scenario.with(&[Setting::new("control.law", law)])?;
            if scenario.model().control.as_ref().is_some_and(|control| control.law.period().is_some()) {
                scenario = scenario.with(&[Setting::new("sensors", "None")])?;
            }
            let score = |settings: &[Setting]| rules.score(&scenario.with(settings)?, harness.progress);
            entries.push(Entry { law, is_tuned: false, score: score(&[])? });
            // It is meant to need no tuning.
            if law == LAWS[0] {
                let on = |platform| score(&[Setting::new("cluster.platform", platform)]);
                elsewhere = OTHER_PLATFORMS.into_iter().map(on).collect::<Result<_>>()?;
            } else if shortlist.is_none_or(|(_, laws)| laws.contains(&name_of(law))) {
                let settings = best_settings(&scenario, &options, harness.progress)?;
                entries.push(Entry { law, is_tuned: true, score: score(&settings)? });
            }
        }
        let of_size = |nodes: u32| {
            let settings = [Setting::new("control", "None"), Setting::new("cluster.nodes", nodes)];
            rules.score(&scenario.with(&settings)?, harness.progress)
        };
        let fixed = least(scenario.model().size_range().1, of_size, |score| rules.keeps_budget(score))?;
        Ok(Self { name, origin, rules, fixed, clairvoyant: None, elsewhere, entries })
    }

    /// Finds the fewest spare nodes, in sixteenths of the root of the load, with which a schedule for `week` keeps the
    /// budget. It is chosen on the seeds that judge it, so it knows those too.
    fn add_clairvoyant(&mut self, harness: &Harness<'_>, week: &Week) -> Result<()> {
        let (scenario, rules) = (week.scenario()?, self.rules);
        let with_spare = |sixteenths: u32| {
            let schedule = week.schedule(f64::from(sixteenths) / 16.0);
            let settings = [Setting::new("control", "None"), Setting::new("cluster.platform", PLATFORM), schedule];
            rules.score(&scenario.with(&settings)?, harness.progress)
        };
        self.clairvoyant = least(63, with_spare, |score| rules.keeps_budget(score))?.map(|found| found.1);
        Ok(())
    }

    fn summary(&self) -> Vec<String> {
        let planner = self.entries.iter().find(|entry| entry.is_shipped_planner()).expect("it is among the laws");
        let cheapest = |is_tuned: bool| {
            let rivals = self.entries.iter().filter(|entry| entry.law != planner.law && entry.is_tuned == is_tuned);
            rivals
                .filter(|entry| self.rules.faults(&entry.score).is_empty())
                .min_by(|a, b| a.cost().total_cmp(&b.cost()))
        };
        let rivals = [false, true].map(cheapest);
        let fixed_cost = self.fixed.as_ref().map(|fixed| fixed.1.node_hours.mean);
        let lowest = rivals.iter().flatten().map(|rival| rival.cost()).chain(fixed_cost).fold(f64::INFINITY, f64::min);
        let verdict = match self.rules.faults(&planner.score).join(", ") {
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
        let series = LAWS.into_iter().take(STYLES).enumerate().map(|(style, law)| {
            let offset = 0.7 * ((style as f64 + 0.5) / LAWS.len() as f64 - 0.5);
            let points = days.iter().zip(0..).filter_map(|(day, place)| {
                let is_tuned = is_tuned && law != LAWS[0];
                let entry = day.entries.iter().find(|entry| entry.law == law && entry.is_tuned == is_tuned)?;
                Some((f64::from(place) + offset, value(day, entry)))
            });
            Series::new(name_of(law), style, Mark::Points, points).of(Provenance::Simulated)
        });
        Panel { hlines: vec![level], ..Panel::new(axis, series.collect()) }
    };
    let share_of_fixed = |day: &Day, entry: &Entry| {
        let fixed = day.fixed.as_ref().map_or(f64::NAN, |fixed| fixed.1.node_hours.mean);
        entry.score.node_hours.estimate.map(|hours| 100.0 * hours / fixed)
    };
    let changes =
        |day: &Day, entry: &Entry| entry.score.reconfigurations.estimate.map(|count| count / day.rules.hours());
    let panels = vec![
        panel(Axis::new("cost (% of fixed)"), 100.0, &share_of_fixed),
        panel(Axis::new("budget spent (%)").log(), 100.0, &|day, entry| {
            entry.score.percent_over.estimate.map(|over| over / day.rules.budget)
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

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let (budget, replications, final_replications) = if harness.quick { (12, 1, 2) } else { (96, 2, 12) };
    let options = TuneOptions { budget, replications, final_replications, ..TuneOptions::default() };
    let play = |&(name, example, settings): &(_, _, &[&str])| {
        let changes: String = settings.iter().map(|setting| format!(" with `{setting}`")).collect();
        // A quick run plays only the first hours.
        let settings = [settings, if harness.quick { &["run.until=Time(7200)"] } else { &[] }].concat();
        let scenario = harness.scenario(example, &settings)?.with(&[Setting::new("slo.budget", VIOLATION)])?;
        Day::play(harness, (name, format!("`{example}`{changes}.")), &scenario, &LAWS, &options)
    };
    let mut days = DAYS[..if harness.quick { 1 } else { DAYS.len() }].iter().map(play).collect::<Result<Vec<_>>>()?;
    for week in WEEKS.iter().filter(|_| !harness.quick) {
        let (title, scenario) = ((week.name, week.origin.to_owned()), week.scenario()?);
        days.push_mut(Day::play(harness, title, &scenario, &LAWS[..ON_WEEKS], &options)?)
            .add_clairvoyant(harness, week)?;
    }

    let mut folder = Folder::new("A leaderboard of control laws");
    folder.say(format_args!(
        "An entry qualifies if, on average, it is over the SLO at most {}% of a day or 1% of a week, which is the scenario's `slo.budget`, reconfigures at most {CHANGES} times \
         an hour, and rejects no job. The fewest node-hours win. All run on the platform `{PLATFORM}`, each at its own system's period. Rivals are tuned afresh \
         for each day or week by the search of `mrsim tune`, with {budget} candidates of {replications} replications, which is a small budget. \
         All are tuned for steps, drift, jitter and slow boot, and elsewhere at least those that came within 5% of the best rival when \
         release 0.2 tuned them all. The fixed size is the smallest that qualifies, in hindsight. Every figure comes from the same {final_replications} replications, \
         on seeds that tuned nothing. Where those give only a bound on the time over the SLO, and the bound leaves the verdict open, that \
         figure comes from up to 16 times as many. `Planner` was designed with days like these in \
         view, and on other weeks of the same two recordings.",
        100.0 * VIOLATION
    ));
    folder
        .say("The table sets the node-hours of `Planner`, untuned, against those of the cheapest rivals that qualify.");
    let header = ["Day", "`Planner`", "Best other, as shipped", "Best other, tuned", "Best fixed size", "`Planner`"];
    folder.table(&header, days.iter().map(Day::summary));
    [false, true].into_iter().for_each(|is_tuned| folder.show(&figure(&days, is_tuned)));
    folder.say(
        "Below, a cell is percent of the time over the SLO / node-hours / reconfigurations, with 95% half-widths. A figure \
         with none was the same in every replication. A cell is bold if the entry qualifies.",
    );
    folder.say("## `Planner` on the other platforms");
    let row = |day: &Day| {
        [day.name.to_owned()].into_iter().chain(day.elsewhere.iter().map(|of| day.rules.cell(of))).collect()
    };
    folder.table(&[&["Day"], &OTHER_PLATFORMS[..]].concat(), days.iter().map(row));
    for day in &days {
        folder.say(format_args!("## {}\n\n{}", day.name, day.origin));
        let fixed =
            day.fixed.iter().map(|(nodes, score)| vec![format!("{nodes} nodes"), day.rules.cell(score), String::new()]);
        let clairvoyant = day.clairvoyant.iter().map(|score| {
            vec![
                "A schedule that knows the arrival rate, which is no rival".to_owned(),
                day.rules.cell(score),
                String::new(),
            ]
        });
        let laws = day.entries.chunk_by(|a, b| a.law == b.law).map(|pair| {
            [format!("`{}`", pair[0].law)]
                .into_iter()
                .chain([0, 1].map(|at| pair.get(at).map(|entry| day.rules.cell(&entry.score)).unwrap_or_default()))
                .collect()
        });
        folder.table(&["Law", "As shipped", "Tuned"], laws.chain(fixed).chain(clairvoyant));
    }
    Ok(folder)
}
