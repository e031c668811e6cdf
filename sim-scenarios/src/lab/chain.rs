//! A small birth–death chain beside the live picture: its exact shares of time, and those seen so far.

use serde::Serialize;
use sim_core::Family;
use sim_mapreduce::Metric;
use sim_mapreduce::cluster::Snapshot;
use sim_mapreduce::model::Model;
use sim_mapreduce::theory::{self, State};

use super::measure;

/// The highest state that is drawn. It stands for all above it.
const TOP: u32 = 12;
/// With more of the time spent there, the drawing would show little.
const MOST_BEYOND: f64 = 0.7;
/// Listing a longer queue's states would take too long.
const MOST_JOBS: f64 = 200.0;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Counts {
    Jobs,
    Nodes,
}

#[derive(Serialize)]
pub(super) struct Chain {
    counts: Counts,
    /// Whether the last state stands for several.
    open: bool,
    exact: Vec<f64>,
    seconds: Vec<f64>,
    state: usize,
    #[serde(skip)]
    since: f64,
}

impl Chain {
    /// The nodes that are up where they fail, and else the jobs, if that number alone is a Markov chain.
    pub(super) fn of(model: &Model) -> Option<Self> {
        let is_memoryless =
            |time: &sim_core::Distribution| matches!(time.family(), Family::Exp { .. } | Family::Erlang { k: 1, .. });
        let counts = match (&model.failures.breakdowns, model.workload.jobs.as_slice()) {
            (Some(breakdowns), _) if is_memoryless(&breakdowns.uptime) && is_memoryless(&breakdowns.repair) => {
                // Without a limit, rare long outages make for very many states.
                model.admission.max_jobs.as_ref()?;
                Counts::Nodes
            }
            (None, [job]) if matches!(&job.links[0].stages[..], [map] if map.name.is_none() && is_memoryless(&map.work)) => {
                Counts::Jobs
            }
            _ => return None,
        };
        let jobs = measure::solve(model).iter().find_map(|model| model.metrics.get(&Metric::JobsInSystem).copied())?;
        let states = (jobs <= MOST_JOBS).then(|| theory::states(model))?.filter(|states| states.exact)?;
        let number = |state: &State| if counts == Counts::Jobs { state.jobs } else { state.nodes_up };
        let highest = states.probabilities.keys().map(number).max()?;
        let mut exact = vec![0.0; highest.min(TOP) as usize + 1];
        states.probabilities.iter().for_each(|(state, share)| exact[number(state).min(TOP) as usize] += share);
        let open = highest > TOP;
        let is_small = !open || exact[TOP as usize] <= MOST_BEYOND;
        is_small.then(|| Self { counts, open, seconds: vec![0.0; exact.len()], exact, state: 0, since: 0.0 })
    }

    pub(super) fn counts_nodes(&self) -> bool {
        self.counts == Counts::Nodes
    }

    /// Books the time since the last call to the state seen then.
    pub(super) fn follow(&mut self, now: f64, snapshot: &Snapshot) {
        self.seconds[self.state] += now - self.since;
        let number = if self.counts_nodes() { snapshot.nodes_up } else { snapshot.jobs };
        (self.state, self.since) = ((number as usize).min(self.exact.len() - 1), now);
    }
}
