//! Whether one size meets the targets: by an exact model where there is one, else by simulation.

use serde::Serialize;
use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Divergence, Experiment, Marked, Method, OfferedLoad, Progress, Results};
use sim_mapreduce::theory::{self, Solution};

use super::{SizeOptions, Target};
use crate::study::{self, Run};
use crate::{Error, ErrorKind, Result, Scenario, Setting};

/// No interval is made narrower than this share of its estimate.
const CLOSEST: f64 = 0.002;

const OVERLOADED: &str = "overloaded";

/// One size that was tried.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Trial {
    /// The nodes or crews.
    pub(crate) size: u32,
    /// How each target stands, in the order given.
    pub(crate) targets: Vec<TargetCheck>,
    /// The simulation's reasons for doubt.
    pub(crate) warnings: Vec<String>,
    /// Whether work arrives nearly as fast as this size can do it, so that more is sure to help.
    #[serde(skip)]
    pub(super) is_busy: bool,
}

/// One target at one size.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct TargetCheck {
    /// The target.
    pub(crate) target: Target,
    /// The metric's value. None if it has none, as without a steady state.
    pub(crate) value: Option<Marked>,
    /// The exact model's name, `simulation`, `splitting`, or why there is no value.
    pub(crate) source: String,
    /// Whether the whole interval meets the target. None if it straddles the bound, or is doubtful.
    pub(crate) met: Option<bool>,
    /// The warnings that leave it undecided, if more simulation could show that it is met.
    #[serde(skip)]
    pub(super) doubts: Vec<String>,
    /// The time that one replication measured; 0 if there was none.
    #[serde(skip)]
    pub(crate) seconds: f64,
}

impl TargetCheck {
    fn exact(target: Target, solution: &Solution) -> Option<Self> {
        let value = *solution.metrics.get(&target.metric).filter(|_| solution.exact && target.class.is_none())?;
        // An availability that rounds to 1 is still short of a target of 1.
        let met = match solution.unavailability.get(&target.metric) {
            Some(&lost) if !target.at_most => lost <= (1.0 - target.bound) * (1.0 + 1e-9),
            _ => target.shortfall(value) <= 1e-12 * value,
        };
        let value = Some(Estimate { mean: value, low: Some(value), high: Some(value) }.into());
        Some(Self {
            target,
            value,
            source: solution.model.to_owned(),
            met: Some(met),
            doubts: Vec::new(),
            seconds: 0.0,
        })
    }

    fn simulated(target: Target, results: &Results) -> Self {
        let (value, is_random) = (target.value(results), results.model().is_random());
        let shortfall = |value| target.over(results.replication_seconds()).shortfall(value);
        let doubtful = value.filter(|value| value.doubtful);
        let ends = value.and_then(|value| value.interval().or((!is_random).then_some((value.mean, value.mean))));
        let met = match (doubtful, ends.map(|(low, high)| [low, high].map(|end| shortfall(end) <= 0.0))) {
            (Some(bound), _) => {
                let (worst, best) = if target.at_most { (bound.high, bound.low) } else { (bound.low, bound.high) };
                let is_met = worst.is_some_and(|end| shortfall(end) <= 0.0);
                (is_met || best.is_some_and(|end| shortfall(end) > 0.0)).then_some(is_met)
            }
            (_, Some([low, high])) => (low == high).then_some(low),
            (_, None) => value.is_none().then_some(false),
        };
        let seems_met = met.is_none()
            && doubtful.is_some_and(|value| shortfall(value.mean) <= 0.0)
            && results.growth_needed(target.metric).is_some();
        let doubts = if seems_met { results.warnings_about(target.metric) } else { Vec::new() };
        let source = match results.divergence(target.metric).filter(|_| value.is_none()) {
            Some(Divergence::NoSteadyState) => OVERLOADED,
            Some(_) => "infinite",
            None if results.method(target.metric) == Method::Splitting => "splitting",
            None => "simulation",
        };
        Self { target, value, source: source.to_owned(), met, doubts, seconds: results.replication_seconds() }
    }

    /// What splitting decides of a target that `results` leave open.
    fn by_splitting(target: Target, results: &Results, progress: &dyn Progress) -> Option<Self> {
        Self::simulated(target, results).met.is_none().then_some(())?;
        let (mut results, bound) = (results.clone(), target.bound);
        let bound = if target.metric.is_availability() { 1.0 - bound } else { bound };
        results.try_splitting(target.metric, &|value| (bound / value - 1.0).abs() / 2.0, progress);
        Some(Self::simulated(target, &results)).filter(|finding| finding.met.is_some())
    }

    /// Whether work arrives faster than this size can do it.
    pub(crate) fn is_overloaded(&self) -> bool {
        self.source == OVERLOADED
    }

    /// The metric that a longer run might decide, and how many times too wide its interval is for that.
    fn shortfall(&self) -> Option<(Metric, f64)> {
        let value = self.value.filter(|_| self.met.is_none())?;
        let (gap, half_width) = (self.target.over(self.seconds).shortfall(value.mean).abs(), value.half_width());
        let size = if self.target.metric.is_availability() { 1.0 - value.mean } else { value.mean };
        // A value that is as good as on its target is not worth the whole budget.
        let is_worth = half_width.is_none_or(|half_width| half_width > CLOSEST * size);
        is_worth.then(|| (self.target.metric, half_width.map_or(1.0, |it| it / (gap / 2.0).max(CLOSEST * size))))
    }

    fn without_value(target: Target, why: &str) -> Self {
        Self { target, value: None, source: why.to_owned(), met: Some(false), doubts: Vec::new(), seconds: 0.0 }
    }
}

/// Where the length is left open, the run goes on until it has decided the `targets`, or seen one missed.
fn simulate(scenario: &Scenario, targets: &[Target], budget: u32, progress: &dyn Progress) -> Result<Run> {
    let aim = |results: &Results| {
        let findings = Vec::from_iter(targets.iter().map(|&target| TargetCheck::simulated(target, results)));
        let is_missed = findings.iter().any(|it| it.met == Some(false) && it.target.is_helped_by_more());
        findings.iter().find_map(TargetCheck::shortfall).filter(|_| !is_missed)
    };
    let experiment = Experiment::new(scenario.model()).judged(Some(true)).aiming(&aim, Some(budget));
    Ok(Run::new(scenario, experiment.progress(progress).run()?))
}

/// Tries `size`. None if that was interrupted.
pub(super) fn run(base: &Scenario, size: u32, options: &SizeOptions, progress: &dyn Progress) -> Result<Option<Trial>> {
    let scenario = base.with(&[Setting::new(options.resource.path(), size)])?;
    options.targets.iter().try_for_each(|target| target.check(&scenario))?;
    let (model, load) = (scenario.model(), OfferedLoad::of(scenario.model()));
    let is_of_nodes = |target: &Target| matches!(target.metric, Metric::ClusterAvailability | Metric::NodesUp);
    let solutions = match options.targets.iter().all(is_of_nodes) {
        true => theory::node_chain(model).into_iter().collect(),
        false => theory::solve(model).models,
    };
    let known = |&target: &Target| {
        let exact = solutions.iter().find_map(|solution| TargetCheck::exact(target, solution));
        exact.or_else(|| {
            (load.overloads && !is_of_nodes(&target)).then(|| TargetCheck::without_value(target, OVERLOADED))
        })
    };
    let mut known: Vec<_> = options.targets.iter().map(known).collect();
    // With ever more nodes and few crews, the nodes that are up stop growing, and so does capacity.
    let is_busy_at = |share: f64| share > 0.25 && load.nodes_up > 0.01 * load.nodes;
    let is_busy = load.offered_load.is_some_and(is_busy_at);
    let mut trial = Trial { size, targets: known.iter().flatten().cloned().collect(), warnings: Vec::new(), is_busy };
    if known.iter().all(Option::is_some) {
        return Ok(Some(trial));
    }
    let mut settings = Vec::new();
    loop {
        let open = options.targets.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(&target, _)| target);
        let run = simulate(&scenario.with(&settings)?, &Vec::from_iter(open), options.max_replications, progress);
        if let (Ok(run), true) = (&run, settings.is_empty()) {
            for (&target, known) in options.targets.iter().zip(&mut known).filter(|(_, known)| known.is_none()) {
                *known = TargetCheck::by_splitting(target, &run.results, progress);
            }
        }
        let finding = |target: Target| match &run {
            Ok(run) => TargetCheck::simulated(target, &run.results),
            Err(error) => TargetCheck::without_value(target, error.cause()),
        };
        trial.targets = options
            .targets
            .iter()
            .zip(&known)
            .map(|(&target, known)| known.clone().unwrap_or_else(|| finding(target)))
            .collect();
        let results = match run {
            Ok(run) if run.partial => return Ok(None),
            Ok(run) => {
                // Clients have no offered load, so only the run can tell.
                let used = [Metric::SlotUtilization, Metric::CpuUtilization].map(|metric| run.metrics[&metric]);
                trial.is_busy |= used.into_iter().flatten().any(|share| is_busy_at(share.mean));
                let is_simulated =
                    |metric| trial.targets.iter().any(|it| it.target.metric == metric && it.source != "splitting");
                let (wanted, of_run) = (run.results.warnings_for(is_simulated), run.results.warnings());
                trial.warnings = run.warnings.into_iter().filter(|it| !of_run.contains(it)).chain(wanted).collect();
                run.results
            }
            Err(error) if error.kind() == ErrorKind::Input => return Err::<_, Error>(error),
            Err(_) => return Ok(Some(trial)),
        };
        let undecided: Vec<_> =
            trial.targets.iter().filter(|finding| finding.met.is_none()).map(|finding| finding.target.metric).collect();
        let is_missed = trial.misses().any(|finding| finding.met.is_some());
        if undecided.is_empty() || results.model().chooses_length() || is_missed {
            return Ok(Some(trial));
        }
        let (most, now) = (options.max_replications.max(model.run.replications), results.replications());
        let is_too_short = undecided.iter().any(|&metric| results.is_too_short(metric, 0.0, most));
        let needed = |&metric: &Metric| Some(f64::from(now) * results.growth_needed(metric)?);
        settings = match undecided.iter().map(needed).try_fold(0.0, |most, it| Some(it?.max(most))) {
            _ if is_too_short && !undecided.iter().any(|metric| metric.is_total()) => study::run::open_length().into(),
            Some(needed) if needed <= most.into() && now < most => {
                vec![Setting::new("run.replications", most.min((needed.ceil() as u32).max(4 * now)))]
            }
            _ => return Ok(Some(trial)),
        };
    }
}

impl Trial {
    /// The targets that more could help, and that are not shown to be met.
    pub(super) fn misses(&self) -> impl Iterator<Item = &TargetCheck> {
        self.targets.iter().filter(|finding| finding.target.is_helped_by_more() && finding.met != Some(true))
    }

    /// Whether it is enough, or would be if its doubtful estimates could be trusted.
    pub(super) fn seems_enough(&self) -> bool {
        self.misses().all(|finding| !finding.doubts.is_empty())
    }

    /// Whether it neither seems enough nor is shown to fall short.
    pub(super) fn is_undecided(&self) -> bool {
        !self.seems_enough() && self.misses().all(|finding| finding.met.is_none())
    }

    /// Whether a target that is missed came no nearer since `smaller`, beyond noise and 1% of the way.
    pub(super) fn has_stalled_since(&self, smaller: &Self) -> bool {
        let stalled = |now: &TargetCheck| {
            let before = smaller.targets.iter().find(|before| before.target == now.target)?.value?;
            let (after, gap) = (now.value?, now.target.shortfall(before.mean));
            Some(gap - now.target.shortfall(after.mean) <= 0.01 * gap + after.half_width().unwrap_or(0.0))
        };
        !self.is_busy && self.misses().any(|finding| finding.is_overloaded() || stalled(finding) == Some(true))
    }
}
