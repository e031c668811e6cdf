//! The settings of a control law that cost least and meet some targets.
//!
//! A search proposes candidates, a final on more replications picks one, and fresh seeds judge it.

mod ceiling;
mod defaults;
mod evaluator;
mod finals;
mod goal;
mod judgement;
pub(super) mod optimiser;
mod range;
mod schedule;
mod search;
pub(super) mod space;
pub(crate) mod wording;

use std::path::PathBuf;

use evaluator::{Evaluator, Performance};
pub use finals::Finalist;
use goal::{EstimatePart, Goal};
pub use judgement::{Judgement, TargetResult};
pub use range::FieldRange;
use schedule::Schedule;
pub use search::Candidate;
use search::{Search, Winner};
use serde::Serialize;
use sim_mapreduce::Metric;
use sim_mapreduce::control::Law;
use sim_mapreduce::experiment::{Progress, Results};
pub use space::Field;
use space::Space;

use super::checkpoint::{self, Checkpoint};
use super::export::manifest;
use super::{Assumptions, Change, Header, Outcome, StressTest, Target};
use crate::error::keeping;
use crate::output::file::{OutputFile, check_distinct};
use crate::study::argument::{CHECKPOINT, OUT, SET};
use crate::{Error, Result, Scenario, Setting};

/// The format of the checkpoints. Older ones are resumed with the search that wrote them.
const FORMAT: u32 = 3;
const OLDER_RESULTS: &str = "the checkpoint is from an earlier release, which knew no platforms and read the CPU over a \
                             minute, so its results may have led the search astray; the judgement is by today's rules, \
                             and a new checkpoint searches by them too";

/// What to tune, for what, and what to write.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TuneOptions {
    /// The fields to search. If there are none, the law's usual ones.
    pub fields: Vec<FieldRange>,
    /// What to minimise, averaged over the scenarios. By default money if all their nodes have a price, or else node-hours.
    pub cost: Option<Metric>,
    /// What must hold in each scenario. If neither these nor the cost concern nodes, or the jobs'
    /// service, then node-hours, or the time over the SLO, may be no more than at the start.
    pub targets: Vec<Target>,
    /// Scenarios in which the winner is judged, and which the search never sees.
    pub held_out: Vec<Scenario>,
    /// The most candidates to try.
    pub budget: u32,
    /// Replications of each candidate in each scenario.
    pub replications: u32,
    /// Replications of each finalist, and then of the winner on fresh seeds.
    pub final_replications: u32,
    /// Write the tuned scenarios here, in their order, if the winner is feasible.
    pub out: Vec<PathBuf>,
    /// Write the tuned law of the first scenario here as a policy file, if the winner is feasible.
    pub export: Option<PathBuf>,
    /// Keep results here, and take them from here. By default that is beside the first of `out`, and
    /// only until the tuning is complete.
    pub checkpoint: Option<PathBuf>,
}

impl Default for TuneOptions {
    fn default() -> Self {
        Self {
            fields: Vec::new(),
            cost: None,
            targets: Vec::new(),
            held_out: Vec::new(),
            budget: 300,
            replications: 6,
            final_replications: 48,
            out: Vec::new(),
            export: None,
            checkpoint: None,
        }
    }
}

impl TuneOptions {
    /// The seed on which a tuning of `scenario` is judged.
    pub(crate) fn fresh_seed(scenario: &Scenario) -> u64 {
        schedule::seed_of_round(scenario.model().run.seed, schedule::FRESH)
    }
}

/// The result of tuning.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The names of the scenarios that were tuned on.
    pub name: String,
    /// The law's name.
    pub law: String,
    /// The first scenario's seed, from which all others follow.
    pub seed: u64,
    /// The seed of `judgements`.
    pub fresh_seed: u64,
    /// The replications of `judgements`.
    pub replications: u32,
    /// Whether it was interrupted.
    pub partial: bool,
    /// What was minimised.
    pub cost: Metric,
    /// Whether, on fresh seeds, the winner meets the targets in every scenario that is not held out.
    pub feasible: bool,
    /// The law to use, with what it saves and risks.
    pub recommendation: String,
    /// How the winner fared, in words.
    pub conclusion: String,
    /// What the first scenario takes for granted, the settings that changed, and how the winner fares under strain.
    pub assumptions: Option<Assumptions>,
    /// What was searched, with the winner's values.
    pub fields: Vec<Field>,
    /// The winner in each scenario, and then in each that is held out.
    pub judgements: Vec<Judgement>,
    /// What the front sets the cost against: the time over the SLO, if there is one and it is not the cost.
    pub front_metric: Metric,
    /// The positions of the candidates that no other beats in both.
    pub front: Vec<usize>,
    /// The finalists that no other beats in both. Each states the replications that it rests on.
    pub curve: Vec<Finalist>,
    /// All that the search tried.
    pub candidates: Vec<Candidate>,
    /// Reasons for doubt.
    pub warnings: Vec<String>,
    /// Each scenario with the winner's settings, feasible or not. In the JSON, its text.
    #[serde(serialize_with = "texts")]
    pub scenarios: Vec<Scenario>,
    /// What turns the first scenario into the winner.
    #[serde(skip)]
    pub(crate) settings: Vec<Setting>,
    #[serde(skip)]
    pub(crate) shown: Vec<Metric>,
    #[serde(skip)]
    pub(crate) written: Vec<PathBuf>,
    /// Not in the JSON, which is the same whether or not the tuning was resumed.
    #[serde(skip)]
    pub(crate) resumed: u64,
}

fn texts<S: serde::Serializer>(scenarios: &[Scenario], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(scenarios.iter().map(Scenario::text))
}

/// Tunes the law that `scenarios` share, on the current rayon pool.
pub fn tune(scenarios: &[Scenario], options: &TuneOptions, progress: &dyn Progress) -> Result<Tuning> {
    let judged = || options.targets.iter().map(|target| target.metric).chain(options.cost);
    let prepared =
        |all: &[Scenario]| all.iter().map(|it| it.remembering().measuring(judged())).collect::<Result<Vec<_>>>();
    let [scenarios, held_out] = [prepared(scenarios)?, prepared(&options.held_out)?];
    let scenarios = &scenarios[..];
    let first = scenarios.first().ok_or_else(|| Error::input("there is nothing to tune").help("name a scenario"))?;
    let all: Vec<_> = scenarios.iter().chain(&held_out).collect();
    let law = shared_law(&all)?;
    let mut schedule = Schedule::new(options, first.model().run.seed)?;
    let is_priced = all.iter().all(|scenario| scenario.model().cluster.price.is_some());
    let cost = options.cost.unwrap_or(if is_priced { Metric::Cost } else { Metric::NodeHours });
    let goal = Goal::new(cost, &options.targets, &all)?;
    let mut space = Space::new(&all, law, &options.fields, false)?;
    if first.has_given_law() && options.checkpoint.is_some() {
        return Err(Error::input(format_args!("{} may have changed since a checkpoint was written", law.name()))
            .help(format_args!("leave out {CHECKPOINT}")));
    }
    let beside_out = options.out.iter().chain(&options.export).next().filter(|_| !first.has_given_law());
    let beside_out = beside_out.and_then(|out| checkpoint::beside(out));
    let checkpoint_path = options.checkpoint.as_ref().or(beside_out.as_ref());
    let outputs = options.out.iter().chain(&options.export).chain(checkpoint_path);
    check_distinct(all.iter().flat_map(|scenario| scenario.files()), outputs)?;
    let files = open_outputs(scenarios, &options.out)?;
    let can_export = || manifest(&space.apply(first, Some(&space.values(&space.origin)))?);
    let policy_file =
        options.export.as_ref().map(|path| can_export().and_then(|_| OutputFile::create(path))).transpose()?;
    let checkpoint = checkpoint_path.map(|path| Checkpoint::open_up_to(path, "tune", FORMAT)).transpose()?;
    let format = checkpoint.as_ref().map_or(FORMAT, Checkpoint::format);
    schedule = schedule.as_in(format);
    if format == 1 {
        space = Space::new(&all, law, &options.fields, true)?;
    }

    scenarios
        .iter()
        .for_each(|_| progress.plan(schedule.replications_to_choose().saturating_add(schedule.ceiling().replications)));
    all.iter().for_each(|_| progress.plan(2 * options.final_replications));
    let (evaluator, shown) = (Evaluator::new(scenarios, &space, progress, checkpoint)?, goal.shown(&all));
    let mut search = Search::new(&evaluator, &goal, schedule, &shown);
    let obstacle =
        scenarios.iter().find_map(|one| ceiling::out_of_reach(one, &space, &goal, schedule.ceiling(), progress));
    let winner = obstacle.is_none().then(|| search.run()).transpose()?;
    let mut tuning = Tuning {
        header: Header::CURRENT,
        name: scenarios.iter().map(Scenario::name).collect::<Vec<_>>().join(", "),
        law: law.name().to_owned(),
        seed: schedule.seed,
        fresh_seed: schedule.fresh().seed,
        replications: options.final_replications,
        partial: obstacle.is_none(),
        cost,
        feasible: false,
        recommendation: String::new(),
        conclusion: String::new(),
        assumptions: Assumptions::of(first, Vec::new()),
        fields: space.fields.clone(),
        judgements: Vec::new(),
        front_metric: shown[1],
        front: search::front(&search.candidates, cost, shown[1]),
        curve: search.curve,
        candidates: search.candidates,
        warnings: Vec::new(),
        scenarios: Vec::new(),
        settings: Vec::new(),
        shown: shown.clone(),
        written: Vec::new(),
        resumed: evaluator.resumed.load(std::sync::atomic::Ordering::Relaxed),
    };
    match winner {
        None | Some(Winner::Interrupted) => {}
        Some(Winner::Start) => tuning.judge(None, &evaluator, &held_out, &goal, schedule)?,
        Some(Winner::Values(values)) => tuning.judge(Some(&values), &evaluator, &held_out, &goal, schedule)?,
    }
    tuning.conclusion = obstacle.unwrap_or_else(|| tuning.conclude());
    tuning.warnings = tuning.doubts(scenarios, checkpoint_path);
    tuning.warnings.extend((format < FORMAT).then(|| OLDER_RESULTS.to_owned()));
    tuning.recommendation = tuning.recommend(first);
    if tuning.feasible {
        let mut outputs = files.into_iter().zip(&options.out).zip(&tuning.scenarios);
        let written = outputs.try_for_each(|((file, path), scenario)| file.finish(scenario.text_for(path)?.as_bytes()));
        tuning = keeping(written, tuning)?;
        tuning.written.clone_from(&options.out);
        if let Some(file) = policy_file {
            let manifest = manifest(&tuning.scenarios[0])?;
            file.finish(manifest.text.as_bytes())?;
            tuning.written.extend(options.export.clone());
            tuning.warnings.extend(manifest.notes);
        }
    }
    if let Some(path) = beside_out.filter(|_| options.checkpoint.is_none() && !tuning.partial) {
        // One that is left behind does no harm.
        _ = std::fs::remove_file(path);
    }
    Ok(tuning)
}

/// The settings that [`tune`] would choose for `scenario`, for a caller that judges them itself. There are none if the
/// start is the best.
#[cfg(feature = "cli")]
pub(crate) fn best_settings(
    scenario: &Scenario,
    options: &TuneOptions,
    progress: &dyn Progress,
) -> Result<Vec<Setting>> {
    let scenarios = [scenario.remembering()];
    let (all, schedule) = ([&scenarios[0]], Schedule::new(options, scenario.model().run.seed)?);
    let goal = Goal::new(options.cost.unwrap_or(Metric::NodeHours), &options.targets, &all)?;
    let space = Space::new(&all, shared_law(&all)?, &options.fields, false)?;
    progress.plan(schedule.replications_to_choose());
    let (evaluator, shown) = (Evaluator::new(&scenarios, &space, progress, None)?, goal.shown(&all));
    Ok(match Search::new(&evaluator, &goal, schedule, &shown).run()? {
        Winner::Values(values) => space.settings(scenario, &values),
        Winner::Start | Winner::Interrupted => Vec::new(),
    })
}

fn shared_law<'a>(scenarios: &[&'a Scenario]) -> Result<&'a Law> {
    let law_of = |scenario: &'a Scenario| {
        scenario.model().control.as_ref().map(|control| &control.law).ok_or_else(|| {
            Error::input("there is no control law to tune")
                .within(scenario.name())
                .help("add `control: (law: Pi, max_nodes: …)`, as `mrsim examples day` does")
        })
    };
    let law = law_of(scenarios[0])?;
    for scenario in &scenarios[1..] {
        let (first, other) = (law.name(), law_of(scenario)?.name());
        if other != first {
            return Err(Error::input(format_args!("its law is {other}, but the first scenario's is {first}"))
                .within(scenario.name())
                .help(format_args!("give them one law, as with {SET} control.law={first}")));
        }
    }
    Ok(law)
}

/// Fails now, before any work, if a tuned scenario could not be written.
fn open_outputs(scenarios: &[Scenario], paths: &[PathBuf]) -> Result<Vec<OutputFile>> {
    if paths.len() > scenarios.len() {
        return Err(Error::input("there are more files to write than scenarios to tune")
            .help(format_args!("give each scenario one {OUT}")));
    }
    let open = |(path, scenario): (&PathBuf, &Scenario)| {
        let file = OutputFile::create(path)?;
        scenario.text_for(path).map(|_| file)
    };
    paths.iter().zip(scenarios).map(open).collect()
}

impl Tuning {
    /// Judges the winner, whose `values` are None if it is the starting point.
    fn judge(
        &mut self,
        values: Option<&[f64]>,
        evaluator: &Evaluator<'_>,
        held_out: &[Scenario],
        goal: &Goal,
        schedule: Schedule,
    ) -> Result<()> {
        let Evaluator { scenarios, space, progress, .. } = *evaluator;
        let (mut judgements, mut round) = (Vec::<Judgement>::new(), schedule.fresh());
        while let Some(start) = scenarios.iter().chain(held_out).nth(judgements.len()) {
            let tuned = space.apply(start, values);
            let held_out = (judgements.len() >= scenarios.len()).then(|| judgements[0].seconds);
            let Some(judgement) = judgement::judge(start, &tuned, held_out, goal, round, progress) else {
                return Ok(());
            };
            let is_open = !judgement.held_out && !judgement.feasible && judgement.is_only_in_doubt();
            judgements.push(judgement);
            if let Some(longer) = schedule.longer(round).filter(|_| is_open) {
                judgements.drain(..).for_each(|_| progress.plan(2 * longer.replications));
                round = longer;
            }
        }
        self.replications = round.replications;
        (self.judgements, self.partial) = (judgements, false);
        self.feasible = self.judgements.iter().all(|judgement| judgement.held_out || judgement.feasible);
        self.scenarios = scenarios.iter().map(|scenario| space.apply(scenario, values)).collect::<Result<_>>()?;
        if let Some(values) = values {
            self.settings = space.settings(&scenarios[0], values);
            self.fields.iter_mut().zip(values).for_each(|(field, &value)| field.settle(value, &self.scenarios[0]));
        }
        self.assumptions = Assumptions::of(&self.scenarios[0], self.changes(&scenarios[0]));
        if let Some(assumed) = self.assumptions.as_mut().filter(|_| self.feasible) {
            let targets = self.judgements[0].targets.iter().map(|ruling| ruling.target);
            let targets: Vec<_> = targets.filter(|target| goal::is_of_service(target.metric)).collect();
            let hold = |results: &Results| {
                let measure = Performance::of(results, results.model());
                targets.iter().all(|target| goal::excess(target, &measure, EstimatePart::Mean) == 0.0)
            };
            if !targets.is_empty() {
                assumed.stresses = StressTest::all(schedule.fresh().of(&self.scenarios[0])?.model(), hold, progress);
            }
        }
        Ok(())
    }

    /// The winner's values, and then what the SLO took over from the sensors of the `start`, if those were searched.
    fn changes(&self, start: &Scenario) -> Vec<Change> {
        let tuned = |field: &Field| {
            let value = field.tuned?;
            Some(Change::new(&field.path, value, defaults::unit(&self.scenarios[0], &field.path, value)))
        };
        let judge = start
            .model()
            .slo_sensors()
            .filter(|_| !self.settings.is_empty() && self.fields.iter().any(Field::is_of_sensors))
            .map(|judge| {
                [
                    Change::new("slo.period", judge.period, "s"),
                    Change::new("slo.window", judge.window, "s"),
                    Change::new("slo.statistic", format_args!("{:?}", judge.statistic), ""),
                ]
            });
        self.fields.iter().filter_map(tuned).chain(judge.into_iter().flatten()).collect()
    }
}

impl Outcome for Tuning {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn is_partial(&self) -> bool {
        self.partial
    }

    fn has_failed(&self) -> bool {
        !self.feasible
    }
}
