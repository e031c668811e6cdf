//! Analytical models: what theory predicts for a [`Model`], and whether it is exact there.
//!
//! Nothing here uses the simulator, so each is a check on the other. `docs/background/theory.md` gives the formulas, their
//! sources and their limits.
//!
//! ```
//! use sim_core::{Distribution, Level};
//! use sim_mapreduce::model::{Arrivals, JobClass, MapPhase, Model, Spec};
//! use sim_mapreduce::{Metric, theory};
//!
//! let map = MapPhase::new(Distribution::one(), Distribution::exponential(1.0)?);
//! let arrivals = Arrivals::Poisson { rate: Level::fixed(0.8) };
//! let model = Model::new(Spec::new(arrivals, vec![JobClass::new("job", map)], Level::fixed(1)))?;
//!
//! let best = &theory::solve(&model).models[0];
//! assert!(best.exact);
//! assert!((best.metrics[&Metric::ResponseTime] - 5.0).abs() < 1e-12);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chain;
mod fleet;
mod job;
mod markov;
mod math;
mod models;
mod obstacle;
mod occupancy;
mod solution;
mod system;

#[doc(hidden)]
pub use chain::{Chain, FirstOutage, Horizon, Rewards, Sensitivity, Start, Transient, TransientPoint};
#[doc(hidden)]
pub use markov::Refusal;
#[doc(hidden)]
pub use models::nodes::availability_ceiling;
use models::{
    cluster_chain, erlang_a, ke, nodes, one_crew, priority, queue, recovery, replicas, single_server, tandem, waves,
};
#[doc(hidden)]
pub use obstacle::obstacle;
use solution::Attempt;
#[doc(hidden)]
pub use solution::{FailedNodes, Skipped, State, States};
pub use solution::{Solution, Solutions};
use system::{Nodes, System, transience};

use crate::Metric;
use crate::experiment::Progress;
use crate::model::Model;

/// The models of jobs. Among those that break equally many assumptions, the earlier is the better.
const JOB_MODELS: &[fn(&System) -> Attempt] = &[
    cluster_chain::solve,
    queue::solve,
    erlang_a::solve,
    single_server::mg1,
    single_server::gim1,
    priority::solve,
    tandem::solve,
    waves::solve,
    recovery::solve,
    ke::job_time,
    ke::joint_chain,
    ke::product_form,
    ke::stable_states,
];

/// How much the caller wants `generated-chain`, which can cost far more than the other models.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// Where it is exact, no other model of the jobs is, and it takes milliseconds.
    Glance,
    /// Where no other model of the jobs is exact, and it takes less time than a simulation.
    Modest,
    /// Wherever it is small, and at any size where it alone is exact.
    Thorough,
    /// At any size.
    Utmost,
}

impl Effort {
    /// The most states, unless the scenario sets that.
    pub fn limit(self, model: &Model) -> u64 {
        model.run.max_states.map(u64::from).unwrap_or(match self {
            Self::Glance => 5_000,
            Self::Modest => 100_000,
            Self::Thorough | Self::Utmost => 8_000_000,
        })
    }
}

/// Solves every model that fits. The generated chain is among them only if it is small and no other model of the
/// jobs is exact, or if `run.max_states` asks for it.
pub fn solve(model: &Model) -> Solutions {
    solve_with(model, Effort::Glance, &()).0
}

/// Likewise with more effort, and gives the generated chain too if it was solved.
#[doc(hidden)]
pub fn solve_with(model: &Model, effort: Effort, progress: &dyn Progress) -> (Solutions, Option<Chain>) {
    let mut solutions = solve_by_hand(model);
    let is_asked = effort == Effort::Utmost || model.run.max_states.is_some();
    let Some(is_faithful) = chain::is_faithful(model, is_asked) else { return (solutions, None) };
    let chief = if model.has_jobs() { Metric::ResponseTime } else { Metric::NodesUp };
    let of_jobs = || solutions.models.iter().filter(|model| model.metrics.contains_key(&chief));
    let is_known =
        of_jobs().any(|known| known.broken_assumptions.iter().all(|broken| Some(&**broken) == transience(model)));
    let is_needed = is_asked || is_faithful && !is_known && (model.has_jobs() || of_jobs().next().is_some());
    let limit = match effort {
        _ if is_needed => effort.limit(model),
        Effort::Thorough if model.has_jobs() => Effort::Modest.limit(model),
        Effort::Modest if !is_known && model.has_jobs() => effort.limit(model),
        _ => return (solutions, None),
    };
    let is_missed = is_needed && (is_asked || effort > Effort::Glance || of_jobs().next().is_none());
    let chain = Chain::new(model, limit, progress).map_err(|refusal| {
        (is_missed || refusal == Refusal::Interrupted)
            .then(|| Skipped { model: Chain::NAME, reason: refusal.to_string() })
    });
    match chain.as_ref().map_err(Clone::clone).and_then(|chain| chain.solution().checked().map_err(Some)) {
        Ok(solution) => {
            // It follows the hand-derived models of jobs that are as good, and comes before those of nodes alone.
            let rank =
                |model: &Solution| (model.broken_assumptions.len(), !model.metrics.contains_key(&Metric::Throughput));
            let place = solutions.models.iter().take_while(|model| rank(model) <= rank(&solution)).count();
            solutions.models.insert(place, solution);
        }
        Err(skipped) => solutions.skipped.extend(skipped),
    }
    (solutions, chain.ok())
}

fn solve_by_hand(model: &Model) -> Solutions {
    let mut solutions = Solutions::default();
    let Some(nodes) = Nodes::of(model) else { return solutions };
    let system = System::of(model, &nodes);
    let of_jobs = system.iter().flat_map(|system| JOB_MODELS.iter().filter_map(move |solve| solve(system)));
    let of_nodes =
        [one_crew::solve(&nodes), nodes::chain(&nodes), nodes::baseline(&nodes), replicas::solve(model, &nodes)]
            .into_iter()
            .flatten()
            .map(Ok);
    for attempt in of_jobs.chain(of_nodes).chain(fleet::solve(model, &nodes)) {
        match attempt.and_then(Solution::checked) {
            Ok(solution) => solutions.models.push(solution),
            Err(skipped) => solutions.skipped.push(skipped),
        }
    }
    solutions.models.sort_by_key(|solution| solution.broken_assumptions.len());
    solutions
}

/// Solves the nodes alone, which is quick: by the first of `fleet-chain`, `one-crew` and `node-chain` that is exact, or
/// else by the first that fits. `None` if nothing breaks down.
#[doc(hidden)]
pub fn node_chain(model: &Model) -> Option<Solution> {
    let nodes = Nodes::of(model)?;
    let fleet = fleet::solve(model, &nodes).and_then(Result::ok);
    [fleet, one_crew::solve(&nodes), nodes::chain(&nodes)].into_iter().flatten().min_by_key(|solution| !solution.exact)
}

/// The long-run share of time in each state: from `cluster-chain` where it fits, or else from a chain over the
/// number of jobs where that is exact. `None` if there is no such chain, or it has over five million states.
#[doc(hidden)]
pub fn states(model: &Model) -> Option<States> {
    let nodes = Nodes::of(model)?;
    let system = System::of(model, &nodes)?;
    cluster_chain::states(&system).or_else(|| queue::states(&system))
}
