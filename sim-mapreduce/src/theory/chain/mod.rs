//! The Markov chain of a scenario whose times are phase-type, generated from `docs/reference/rules.md`. See `docs/guides/chains.md`.

mod fleet;
mod graph;
mod hazards;
mod job;
mod machine;
mod measures;
mod over_time;
mod reader;
mod rules;
mod source;
mod state;
mod table;

use std::collections::BTreeMap;

use graph::Graph;
pub use graph::Start;
pub use measures::Rewards;
pub use over_time::{FirstOutage, Horizon, Transient, TransientPoint};
use rules::{Marks, Rules, Variant};
use serde::Serialize;

use super::markov::Refusal;
use super::solution::Solution;
use crate::Metric;
use crate::experiment::{OfferedLoad, Progress};
use crate::model::Model;
use crate::model::draws::{Draws, Role};

/// The backlog is cut where it is for at most this share of the time.
const NEGLIGIBLE: f64 = 1e-11;
/// A `max_jobs` up to this is never cut.
const SHORT_QUEUE: u32 = 64;
/// The most states for the backlog of an outage. Such a chain is stiff, and the guess of its size errs low.
const MOST_FOR_BACKLOG: u64 = 1_000_000;
/// The relative change of a rate from which a derivative is taken.
const NUDGE: f64 = 1e-4;

/// A scenario's chain, and its stationary distribution.
pub struct Chain {
    model: Model,
    variant: Variant<'static>,
    graph: Graph,
    probabilities: Vec<f64>,
    /// Where jobs give up: the mean numbers of those that will complete, waiting and in all.
    completing: Option<[f64; 2]>,
}

/// How the metrics answer to one rate.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sensitivity {
    /// The path of the rate, or of a time whose rates all change together.
    pub rate: String,
    /// For each metric, the percentage by which it changes as the rate rises by one percent. For an availability
    /// it is that of the unavailability.
    pub elasticities: BTreeMap<Metric, f64>,
}

/// Whether the chain would be the scenario's own, if it is small enough. `None` if no job ever runs in it, or if
/// it would lack a mechanism and nobody `is_asking`.
pub(super) fn is_faithful(model: &Model, is_asking: bool) -> Option<bool> {
    match Rules::new(model, Variant::WHOLE) {
        Ok(rules) => {
            ((rules.has_work() || !model.has_jobs()) && (is_asking || !rules.omits)).then_some(rules.broken.is_empty())
        }
        Err(_) => is_asking.then_some(false),
    }
}

/// About how many jobs pile up in a whole-cluster outage that is so long as to be only just negligible.
fn backlog_of_outages(model: &Model) -> Option<f64> {
    let rate = OfferedLoad::of(model).arrival_rate.filter(|_| model.cluster.min_up == 1)?;
    let down = *super::node_chain(model)?.unavailability.get(&Metric::ClusterAvailability)?;
    let repairs = Draws::of(model).fields.into_iter().filter(|draw| matches!(draw.role, Role::Downtime(_)));
    let shortest = repairs.map(|draw| draw.distribution.mean()).reduce(f64::min)?;
    Some(rate * shortest / f64::from(model.cluster.nodes.max()) * (down / NEGLIGIBLE).ln())
}

impl Chain {
    /// Its name among the models.
    pub const NAME: &str = "generated-chain";

    /// Generates and solves a chain of at most `limit` states. Fitted times get fewer phases if that makes it fit.
    pub fn new(model: &Model, limit: u64, progress: &dyn Progress) -> Result<Self, Refusal> {
        let rules = Rules::new(model, Variant::WHOLE)?;
        if model.has_jobs() && !rules.has_work() {
            return Err(Refusal::Unsolvable("no task ever runs".into()));
        }
        let with = |phases| Self::cut_short(model, &rules, Variant { phases, ..Variant::WHOLE }, limit, progress);
        let mut chain = with(2)?;
        for phases in [4, Variant::WHOLE.phases].into_iter().filter(|_| rules.is_fitted) {
            match with(phases) {
                Err(Refusal::TooLarge(_)) => break,
                finer => chain = finer?,
            }
        }
        chain.timed(None, limit, progress)
    }

    fn of(model: &Model, variant: Variant, limit: u64, progress: &dyn Progress) -> Result<Self, Refusal> {
        let graph = Graph::new(model, variant, Start::default(), limit, progress)?;
        let probabilities = graph.stationary(progress)?;
        Ok(Self {
            model: model.clone(),
            variant: Variant { hastened: None, ..variant },
            graph,
            probabilities,
            completing: None,
        })
    }

    /// Adds the times of the jobs that complete, if some give up and the chains with [`Marks`] are not too large.
    fn timed(self, hastened: Option<(&str, f64)>, limit: u64, progress: &dyn Progress) -> Result<Self, Refusal> {
        let count = |marks| {
            let chain =
                Self::of(&self.model, Variant { marks: Some(marks), hastened, ..self.variant }, limit, progress)?;
            let flows = chain.graph.flows.iter().zip(&chain.probabilities);
            Ok(flows.map(|(flows, share)| share * flows.marked).sum::<f64>() / Marks::RATE)
        };
        match self
            .graph
            .rules()
            .has_patience()
            .then(|| count(Marks::All).and_then(|all| Ok([count(Marks::Waiting)?, all])))
        {
            None | Some(Err(Refusal::TooLarge(_))) => Ok(self),
            Some(completing) => Ok(Self { completing: Some(completing?), ..self }),
        }
    }

    /// Moves the cut of the backlog out until it no longer matters, by the rate at which its tail falls.
    fn cut_short(
        model: &Model,
        rules: &Rules,
        variant: Variant<'static>,
        limit: u64,
        progress: &dyn Progress,
    ) -> Result<Self, Refusal> {
        let most = rules.most_jobs();
        let slots = rules.extent()[0].saturating_mul(model.cluster.slots.total());
        // Contention may bring a second, thrashing state, which lies where the slots are full.
        let mut cut = if rules.contention > 0.0 { slots.saturating_add(16) } else { 16 };
        let far = 8.0 * f64::from(cut);
        let can_pile_up = f64::from(most) > far && !rules.has_patience() && !rules.is_fitted;
        let backlog = can_pile_up.then(|| backlog_of_outages(model)).flatten();
        if let Some(backlog) = backlog.map(|it| it.min(most.into())).filter(|&it| it > far) {
            // The states of a short queue are quickly counted, where solving for each cut on the way could take hours.
            let limit = if model.run.max_states.is_some() { limit } else { limit.min(MOST_FOR_BACKLOG) };
            let (short, share) = (Variant { cut: Some(cut), ..variant }, limit as f64 * f64::from(cut) / backlog);
            if let Err(Refusal::TooLarge(_)) = Graph::new(model, short, Start::default(), share as u64, progress) {
                return Err(Refusal::TooLarge(format!(
                    "with the {backlog:.0e} jobs that an outage can pile up, it has over {limit} states; lower \
                     `admission.max_jobs`, or raise `run.max_states`"
                )));
            }
            cut = backlog as u32;
        }
        while model.has_jobs() && most > SHORT_QUEUE && !rules.is_closed() && cut < most / 2 {
            let chain = Self::of(model, Variant { cut: Some(cut), ..variant }, limit, progress)?;
            let mut backlog = chain.graph.backlog(&chain.probabilities);
            backlog.resize(cut as usize + 1, 0.0);
            let (half, top) = (cut as usize / 2, backlog[cut as usize]);
            if top <= NEGLIGIBLE {
                // Only the whole queue gives the chance of a rejection.
                let whole = chain.states() as u64 * u64::from(most / cut + 1);
                let whole = (whole < limit / 4).then(|| Self::of(model, variant, limit, progress));
                return whole.filter(|whole| !matches!(whole, Err(Refusal::TooLarge(_)))).unwrap_or(Ok(chain));
            }
            let upper: f64 = backlog[half..].iter().sum();
            if most == u32::MAX && !rules.has_patience() && upper > 0.9 && cut / 2 >= slots.saturating_add(24) {
                return Err(Refusal::Unsolvable(format!(
                    "no steady state was found: cut at {cut} jobs, the backlog stays near the cut; set `max_jobs`"
                )));
            }
            let decay = (backlog[half + half / 2] / backlog[half]).ln() / (half / 2) as f64;
            let more = if decay < 0.0 { 1.1 * (NEGLIGIBLE / top).ln() / decay + 2.0 } else { f64::INFINITY };
            cut = cut.saturating_add((more as u32).min(cut.saturating_mul(3)));
        }
        Self::of(model, variant, limit, progress)
    }

    /// How many states it has. They are numbered from 0.
    pub fn states(&self) -> usize {
        self.probabilities.len()
    }

    /// How many pairs of states have a rate.
    pub fn transitions(&self) -> usize {
        self.graph.rates.transitions()
    }

    /// The long-run share of time in each state.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    /// The chance of each state at time 0.
    pub fn initial(&self) -> Vec<f64> {
        self.graph.initial()
    }

    /// The other states that a state leads to, in rising order, with their rates.
    pub fn rates(&self, state: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.graph.rates.row(state)
    }

    /// What a state holds.
    pub fn rewards(&self, state: usize) -> Rewards {
        self.graph.rewards(state, &self.graph.state(state), &mut Vec::new())
    }

    /// A state in words: its jobs in the order of their line, its nodes, and its clients and levels.
    pub fn describe(&self, state: usize) -> [String; 3] {
        let (machine, state) = (&self.graph.machine, self.graph.state(state));
        let (rules, classes) = (&machine.rules, self.model.workload.class_names());
        let jobs = state
            .line
            .iter()
            .map(|batch| format!("{} {}", batch.copies, machine.jobs.part(batch.job).describe(&classes, rules)));
        let nodes = machine.fleets.part(state.fleet).describe(rules);
        [jobs.collect::<Vec<_>>().join(" | "), nodes, machine.sources.part(state.source).describe(rules)]
    }

    /// For each rate, by central differences, which takes two more chains.
    pub fn sensitivities(&self, progress: &dyn Progress) -> Result<Vec<Sensitivity>, Refusal> {
        let solve = |rate: &str, factor: f64| {
            let (hastened, limit) = (Some((rate, factor)), u32::MAX.into());
            let chain = Self::of(&self.model, Variant { hastened, ..self.variant }, limit, progress)?;
            Ok(if self.completing.is_some() { chain.timed(hastened, limit, progress)? } else { chain }.solution())
        };
        let of_rate = |rate: &String| {
            let (lower, higher) = (solve(rate, (-NUDGE).exp())?, solve(rate, NUDGE.exp())?);
            let value =
                |solution: &Solution, metric| *solution.unavailability.get(metric).unwrap_or(&solution.metrics[metric]);
            let slopes =
                lower.metrics.keys().map(|metric| (*metric, (value(&higher, metric) / value(&lower, metric)).ln()));
            // Digits beyond the sixth decimal are the solver's noise.
            let elasticities = slopes.map(|(metric, rise)| (metric, (rise / (2.0 * NUDGE) * 1e6).round() / 1e6 + 0.0));
            Ok(Sensitivity {
                rate: rate.clone(),
                elasticities: elasticities.filter(|entry| entry.1.is_finite()).collect(),
            })
        };
        self.graph.rules().paths.iter().map(of_rate).collect()
    }
}
