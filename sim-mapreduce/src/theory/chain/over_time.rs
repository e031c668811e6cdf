//! The way to the long run from a given start, and the time to the first outage.

use serde::Serialize;

use super::Chain;
use super::graph::{Graph, Start};
use super::rules::{Rules, Variant};
use crate::experiment::Progress;
use crate::model::Model;
use crate::theory::markov::{Rates, Refusal, Task, evolve, stationary};

/// The backlog is cut where it is with at most this chance at each of the times.
const NEGLIGIBLE: f64 = 1e-9;
/// The distribution of the time to the first outage is given at these many fifths of its mean.
const FIFTHS: u32 = 20;

/// Which times to look at, and from which start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Horizon {
    /// The last time.
    pub until: f64,
    /// The number of equal steps to it.
    pub steps: u32,
    /// How the cluster is at time 0.
    pub start: Start,
    /// There is an outage while fewer nodes than this are up, or no master is active.
    pub min_nodes: u32,
}

impl Horizon {
    /// Time 0, and the end of each step.
    pub fn times(self) -> impl Iterator<Item = f64> {
        (0..=self.steps).map(move |step| self.until * f64::from(step) / f64::from(self.steps))
    }
}

/// What is expected at one time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TransientPoint {
    /// Seconds from the start.
    pub time: f64,
    /// The chance of an outage then.
    pub unavailability: f64,
    /// The chance that there has been one by then, which is one minus the reliability.
    pub unreliability: f64,
    /// The mean number of nodes up.
    pub nodes_up: f64,
    /// The mean number of jobs, if their chain could be followed.
    pub jobs_in_system: Option<f64>,
}

/// The time from the start to the first outage.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FirstOutage {
    /// Its mean.
    pub mean: f64,
    /// Times up to four means, each with the chance that it is over by then.
    pub distribution: Vec<(f64, f64)>,
}

/// What the generated chain expects from a start.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Transient {
    /// How the scenario differs from the chain of its nodes. Empty if the figures of nodes and outages are exact.
    pub broken_for_nodes: Vec<String>,
    /// Likewise for its jobs.
    pub broken_for_jobs: Vec<String>,
    /// Why the jobs were not followed, if they were not.
    pub without_jobs: Option<String>,
    /// At each time of the horizon.
    pub moments: Vec<TransientPoint>,
    /// `None` if there can be no outage, or it is too far off to compute.
    pub first_outage: Option<FirstOutage>,
}

impl Transient {
    /// Follows chains of at most `limit` states. The nodes have a chain of their own, which is small however many
    /// jobs there are, unless the size changes: a node drains for as long as its tasks take.
    pub fn new(model: &Model, horizon: Horizon, limit: u64, progress: &dyn Progress) -> Result<Self, Refusal> {
        let Horizon { until, steps, start, min_nodes } = horizon;
        let grid = (until / f64::from(steps), steps);
        let (with_jobs, jobs, without_jobs) =
            match model.has_jobs().then(|| follow_jobs(model, start, grid, limit, progress)).transpose() {
                Ok(Some((graph, jobs))) => (Some(graph), jobs, None),
                Ok(None) => (None, Vec::new(), None),
                Err(refusal) if refusal == Refusal::Interrupted || model.cluster.nodes.is_random() => {
                    return Err(refusal);
                }
                Err(refusal) => (None, Vec::new(), Some(refusal.to_string())),
            };
        let broken_for_jobs = with_jobs.as_ref().map_or(Vec::new(), |graph| graph.rules().broken.clone());
        let graph = with_jobs.filter(|_| model.cluster.nodes.is_random()).map(Ok).unwrap_or_else(|| {
            Graph::new(
                model,
                Variant { has_jobs: false, ..Variant::WHOLE },
                Start { jobs: 0, ..start },
                limit,
                progress,
            )
        })?;
        let (mut nodes_up, mut outage) = (Vec::new(), Vec::new());
        graph.visit(|_, state| {
            let fleet = graph.machine.fleets.facts(state.fleet);
            nodes_up.push(f64::from(fleet.up));
            outage.push(f64::from(fleet.up < min_nodes || !fleet.has_master));
        });
        let both = |shares: &[f64]| [mean(shares, &outage), mean(shares, &nodes_up)];
        let nodes = evolve(&graph.rates, graph.initial(), grid, None, &Task::begin(progress), both)?;

        let stopped = redirected(&graph.rates, &outage, &[]);
        let unreliability = |grid| {
            evolve(&stopped, graph.initial(), grid, None, &Task::begin(progress), |shares| mean(shares, &outage))
        };
        let moments = horizon.times().zip(nodes).zip(unreliability(grid)?).enumerate().map(|(step, entry)| {
            let ((time, [unavailability, nodes_up]), unreliability) = entry;
            TransientPoint { time, unavailability, unreliability, nodes_up, jobs_in_system: jobs.get(step).copied() }
        });
        let moments = moments.collect();
        let first_outage = mean_time_to(&graph, &outage, progress)?.map(|mean| {
            let chances = match unreliability((mean / 5.0, FIFTHS)) {
                Err(Refusal::TooLarge(_)) => Vec::new(),
                chances => chances?,
            };
            Ok(FirstOutage {
                mean,
                distribution: (0..).map(|fifth| mean * f64::from(fifth) / 5.0).zip(chances).collect(),
            })
        });
        let (broken_for_nodes, first_outage) = (graph.rules().broken.clone(), first_outage.transpose()?);
        Ok(Self { broken_for_nodes, broken_for_jobs, without_jobs, moments, first_outage })
    }
}

fn mean(shares: &[f64], values: &[f64]) -> f64 {
    shares.iter().zip(values).map(|(share, value)| share * value).sum()
}

/// The chain with jobs, and their mean number at each time.
fn follow_jobs(
    model: &Model,
    start: Start,
    grid: (f64, u32),
    limit: u64,
    progress: &dyn Progress,
) -> Result<(Graph, Vec<f64>), Refusal> {
    let rules = Rules::new(model, Variant::WHOLE)?;
    // What serves for the long run serves between the times too. A chain without one is judged at the times alone.
    let mut variant = match Chain::new(model, limit, progress) {
        Ok(chain) => chain.variant,
        Err(refusal) if refusal == Refusal::Interrupted || !rules.has_work() || rules.is_closed() => {
            return Err(refusal);
        }
        Err(_) => Variant { cut: Some(32), ..Variant::WHOLE },
    };
    loop {
        variant.cut = variant.cut.map(|cut| cut.saturating_add(start.jobs)).filter(|&cut| cut < rules.most_jobs());
        let graph = Graph::new(model, variant, start, limit, progress)?;
        let (mut jobs, mut is_cut) = (Vec::new(), Vec::new());
        graph.visit(|_, state| {
            jobs.push(f64::from(state.jobs()));
            is_cut.push(f64::from(Some(graph.machine.population(state)) == variant.cut));
        });
        let (end, both) =
            (graph.stationary(progress).ok(), |shares: &[f64]| (mean(shares, &jobs), mean(shares, &is_cut)));
        let course = evolve(&graph.rates, graph.initial(), grid, end.as_deref(), &Task::begin(progress), both)?;
        if course.iter().all(|moment| moment.1 <= NEGLIGIBLE) {
            return Ok((graph, course.iter().map(|moment| moment.0).collect()));
        }
        variant.cut = variant.cut.map(|cut| cut.saturating_mul(2));
    }
}

/// The chain in which every state of an outage has `row` for its rates.
fn redirected(rates: &Rates, outage: &[f64], row: &[(u32, f64)]) -> Rates {
    let mut changed = Rates::default();
    for (state, &outage) in outage.iter().enumerate() {
        let own = rates.row(state).map(|(to, rate)| (to as u32, rate));
        changed.push(&mut if outage > 0.0 { row.to_vec() } else { own.collect() });
    }
    changed
}

/// If each outage lasts a second on average and then the chain starts afresh, the time outside outages is to the
/// time in them as the mean time to the first one is to that second.
fn mean_time_to(graph: &Graph, outage: &[f64], progress: &dyn Progress) -> Result<Option<f64>, Refusal> {
    if !outage.contains(&1.0) {
        return Ok(None);
    }
    let shares = stationary(&redirected(&graph.rates, outage, &graph.start), &graph.places(), &Task::begin(progress))?;
    let outside: f64 = shares.iter().zip(outage).map(|(share, outage)| share * (1.0 - outage)).sum();
    Ok(Some(outside / mean(&shares, outage)).filter(|mean| mean.is_finite()))
}
