//! Whether one size meets the targets: by an exact model where there is one, else by simulation.

use serde::Serialize;
use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{OfferedLoad, Progress};
use sim_mapreduce::theory::{self, Solution};

use super::{SizeOptions, Target};
use crate::study::{self, RunOptions};
use crate::{Error, ErrorKind, Result, Scenario, Setting};

/// One size that was tried.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Trial {
    /// The nodes or crews.
    pub(crate) size: u32,
    /// How each target stands, in the order given.
    pub(crate) targets: Vec<Finding>,
    /// The simulation's reasons for doubt.
    pub(crate) warnings: Vec<String>,
    /// Whether work arrives nearly as fast as this size can do it, so that more is sure to help.
    #[serde(skip)]
    pub(super) is_busy: bool,
}

/// One target at one size.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Finding {
    /// The target.
    pub(crate) target: Target,
    /// The metric's value. None if it has none, as without a steady state.
    pub(crate) value: Option<Estimate>,
    /// The exact model's name, `simulation`, or why there is no value.
    pub(crate) source: String,
    /// Whether the whole interval meets the target. None if it straddles the bound.
    pub(crate) met: Option<bool>,
}

impl Finding {
    fn exact(target: Target, solution: &Solution) -> Option<Self> {
        let value = *solution.metrics.get(&target.metric).filter(|_| solution.exact)?;
        // An availability that rounds to 1 is still short of a target of 1.
        let met = match solution.unavailability.get(&target.metric) {
            Some(&lost) if !target.at_most => lost <= (1.0 - target.bound) * (1.0 + 1e-9),
            _ => target.shortfall(value) <= 1e-12 * value,
        };
        let value = Some(Estimate { mean: value, low: Some(value), high: Some(value) });
        Some(Self { target, value, source: solution.model.to_owned(), met: Some(met) })
    }

    fn simulated(target: Target, value: Option<Estimate>, is_random: bool) -> Self {
        let ends = value.and_then(|value| value.interval().or((!is_random).then_some((value.mean, value.mean))));
        let met = match ends.map(|(low, high)| [low, high].map(|end| target.shortfall(end) <= 0.0)) {
            Some([low, high]) => (low == high).then_some(low),
            None => value.is_none().then_some(false),
        };
        Self { target, value, source: "simulation".to_owned(), met }
    }

    fn without_value(target: Target, why: &str) -> Self {
        Self { target, value: None, source: why.to_owned(), met: Some(false) }
    }
}

/// Tries `size`. None if that was interrupted.
pub(super) fn run(base: &Scenario, size: u32, options: &SizeOptions, progress: &dyn Progress) -> Result<Option<Trial>> {
    let scenario = base.with(&[Setting::new(options.resource.path(), size)])?;
    let (model, load) = (scenario.model(), OfferedLoad::of(scenario.model()));
    let is_of_nodes = |target: &Target| matches!(target.metric, Metric::ClusterAvailability | Metric::NodesUp);
    let solutions = match options.targets.iter().all(is_of_nodes) {
        true => theory::node_chain(model).into_iter().collect(),
        false => theory::solve(model).models,
    };
    let known = |&target: &Target| {
        let exact = solutions.iter().find_map(|solution| Finding::exact(target, solution));
        exact
            .or_else(|| (load.overloads && !is_of_nodes(&target)).then(|| Finding::without_value(target, "overloaded")))
    };
    let known: Vec<_> = options.targets.iter().map(known).collect();
    // With ever more nodes and few crews, the nodes that are up stop growing, and so does capacity.
    let is_busy_at = |share: f64| share > 0.25 && load.nodes_up > 0.01 * load.nodes;
    let is_busy = load.offered_load.is_some_and(is_busy_at);
    let mut trial = Trial { size, targets: known.iter().flatten().cloned().collect(), warnings: Vec::new(), is_busy };
    if known.iter().all(Option::is_some) {
        return Ok(Some(trial));
    }
    let mut replications = model.run.replications;
    loop {
        let run = study::run(
            &scenario.with(&[Setting::new("run.replications", replications)])?,
            &RunOptions::default(),
            progress,
        );
        let finding = |target: Target| match &run {
            Ok(run) => Finding::simulated(target, run.metrics[&target.metric], model.is_random()),
            Err(error) => Finding::without_value(target, error.cause()),
        };
        trial.targets = options
            .targets
            .iter()
            .zip(&known)
            .map(|(&target, known)| known.clone().unwrap_or_else(|| finding(target)))
            .collect();
        match run {
            Ok(run) if run.partial => return Ok(None),
            Ok(run) => {
                // Clients have no offered load, so only the run can tell.
                let used = [Metric::SlotUtilization, Metric::CpuUtilization].map(|metric| run.metrics[&metric]);
                trial.is_busy |= used.into_iter().flatten().any(|share| is_busy_at(share.mean));
                trial.warnings = run.warnings;
            }
            Err(error) if error.kind() == ErrorKind::Input => return Err::<_, Error>(error),
            Err(_) => {}
        }
        let undecided = trial.targets.iter().any(|finding| finding.met.is_none());
        if !undecided || trial.misses().any(|finding| finding.met.is_some()) || replications >= options.max_replications
        {
            return Ok(Some(trial));
        }
        replications = options.max_replications.min(4 * replications);
    }
}

impl Trial {
    /// The targets that more could help, and that are not shown to be met.
    pub(super) fn misses(&self) -> impl Iterator<Item = &Finding> {
        self.targets.iter().filter(|finding| finding.target.is_helped_by_more() && finding.met != Some(true))
    }

    pub(super) fn is_enough(&self) -> bool {
        self.misses().next().is_none()
    }

    /// Whether a target that is missed came no nearer since `smaller`, beyond noise and 1% of the way.
    pub(super) fn has_stalled_since(&self, smaller: &Self) -> bool {
        let stalled = |now: &Finding| {
            let before = smaller.targets.iter().find(|before| before.target == now.target)?.value?;
            let (after, gap) = (now.value?, now.target.shortfall(before.mean));
            Some(gap - now.target.shortfall(after.mean) <= 0.01 * gap + after.half_width().unwrap_or(0.0))
        };
        !self.is_busy && self.misses().any(|finding| finding.source == "overloaded" || stalled(finding) == Some(true))
    }
}
