//! The cost and the targets, and how a candidate stands by them.

use std::cmp::Ordering;

use sim_core::stats::Estimate;
use sim_mapreduce::Metric::{self, NodeHours, NodesUp, Reconfigurations, ServiceAvailability, SloViolationTime};
use sim_mapreduce::experiment::{Results, Trust};
use sim_mapreduce::model::Model;

use super::evaluator::{Observed, Performance};
use crate::output::format::tidy;
use crate::study::Target;
use crate::study::argument::{SET, TARGET};
use crate::{Error, Result, Scenario};

#[derive(Clone)]
pub(super) struct Goal {
    pub(super) cost: Metric,
    given: Vec<Target>,
    /// What may be no worse than at the start.
    held: Vec<Metric>,
    /// Whether each scenario's `slo.budget` is a target.
    keeps_budget: bool,
}

/// Whether a law cannot do well on `metric` by starving the cluster.
pub(super) fn is_of_service(metric: Metric) -> bool {
    matches!(metric, SloViolationTime | Metric::ClientResponseTime)
        || (metric.is_per_class() && metric != ServiceAvailability)
}

impl Goal {
    pub(super) fn concerns(&self, metric: Metric) -> bool {
        self.cost == metric || self.held.contains(&metric) || self.given.iter().any(|target| target.metric == metric)
    }

    pub(super) fn new(cost: Metric, given: &[Target], scenarios: &[&Scenario]) -> Result<Self> {
        if cost.is_share() || cost == Metric::Throughput {
            return Err(Error::input(format_args!("{cost} is no cost: less of it is not better"))
                .help(format_args!("minimise node_hours, and bound this with {TARGET} '{cost}>=…'")));
        }
        // A target for one class does not keep a law from starving the others.
        let named = || given.iter().filter(|target| target.class.is_none()).map(|target| target.metric).chain([cost]);
        // Nodes buy service, so with either left free the answer would be the smallest or the largest cluster.
        let is_of_nodes = |metric| matches!(metric, NodeHours | NodesUp | Metric::Cost);
        let lacks_slo =
            given.iter().any(|target| target.class.is_some()) && scenarios.iter().any(|of| of.model().slo.is_none());
        let guards =
            [(NodeHours, named().any(is_of_nodes)), (SloViolationTime, named().any(is_of_service) || lacks_slo)];
        let mut held: Vec<_> = guards.into_iter().filter(|guard| !guard.1).map(|guard| guard.0).collect();
        let keeps_budget = scenarios.iter().all(|scenario| scenario.gives("slo.budget"))
            && named().all(|metric| metric != SloViolationTime);
        held.retain(|&metric| !(keeps_budget && metric == SloViolationTime));
        for scenario in scenarios {
            if named().any(|metric| metric == Metric::Cost) && scenario.model().cluster.price.is_none() {
                return Err(Error::input("its nodes have no price")
                    .within(scenario.name())
                    .help("add `cluster.price`"));
            }
            given.iter().try_for_each(|target| target.check(scenario))?;
            let slo = scenario.model().slo;
            if slo.is_none() && named().chain(held.iter().copied()).any(|metric| metric == SloViolationTime) {
                return Err(Error::input("there is no SLO to keep").within(scenario.name()).help(format!(
                    "add `slo: (response_time: …)`, or give a target such as {TARGET} 'response_time_p95<=2min'"
                )));
            }
            let allows_rejection =
                |target: &Target| target.metric == ServiceAvailability && target.shortfall(1.0) != 0.0;
            if slo.and_then(|slo| slo.availability).is_none() && given.iter().any(allows_rejection) {
                return Err(Error::input("without `slo.availability` no job may be rejected")
                    .within(scenario.name())
                    .help(format_args!("allow it in the scenario, or with {SET} slo.availability=0.95")));
            }
        }
        Ok(Self { cost, given: given.to_vec(), held, keeps_budget })
    }

    /// Whether `metric` may be no worse than at the start.
    pub(super) fn holds(&self, metric: Metric) -> bool {
        self.held.contains(&metric)
    }

    /// Whether the start sets any target, and so must be measured well.
    pub(super) fn needs_start(&self) -> bool {
        !self.held.is_empty()
    }

    /// The same goal for a scenario that is `factor` times as long, so with room for that much more of each total.
    pub(super) fn stretched(&self, factor: f64) -> Self {
        let mut goal = self.clone();
        let totals = goal.given.iter_mut().filter(|target| target.metric.is_total() && !target.is_share_of_time);
        totals.for_each(|target| target.bound = tidy(target.bound * factor));
        goal
    }

    /// All that must hold in `model`. The held metrics are bounded only if `start` is known: by its
    /// mean, or two half-widths below that, which leaves room for its luck now and on fresh seeds.
    pub(super) fn targets(&self, model: &Model, start: Option<&Performance>, by: EstimatePart) -> Vec<Target> {
        let budget = model.slo.unwrap_or_default().budget;
        let kept = Target { is_share_of_time: true, ..Target::new(SloViolationTime, true, budget) };
        let held = self.held.iter().filter_map(|&metric| {
            let Estimate { mean, low, .. } = start?.get(metric)?;
            // A start that never breaks the SLO would otherwise set a target that chance decides.
            let least = if metric == SloViolationTime { budget * start?.seconds } else { 0.0 };
            let bound = low.filter(|_| by == EstimatePart::Interval).map_or(mean, |low| 2.0 * low - mean).max(least);
            Some(Target::new(metric, true, bound))
        });
        let bound = model.slo.and_then(|slo| slo.availability).unwrap_or(1.0);
        let admitted = Target::new(ServiceAvailability, false, bound);
        let admitted = (model.can_reject() && !self.given.contains(&admitted)).then_some(admitted);
        self.given.iter().copied().chain(self.keeps_budget.then_some(kept)).chain(held).chain(admitted).collect()
    }

    /// Whether `results` cannot show that a target is met. Those that were not asked for only guard against what is
    /// seen to go wrong, so for them a rare event is no obstacle.
    pub(super) fn is_in_doubt(&self, target: &Target, results: &Results) -> bool {
        match results.trust(target.metric) {
            _ if target.class.is_some() => {
                target.value(results).is_some_and(|value| value.doubtful) && !target.is_met_beyond_doubt(results)
            }
            Trust::Sound => false,
            Trust::Rough => self.given.contains(target) && !target.is_met_beyond_doubt(results),
            _ => !target.is_met_beyond_doubt(results),
        }
    }

    /// The targets of each of `scenarios`. It is an error if a start that sets some of them halted.
    pub(super) fn targets_in_each(&self, scenarios: &[Scenario], start: &[Observed]) -> Result<Vec<Vec<Target>>> {
        let targets = |(scenario, start): (&Scenario, &Observed)| match start {
            Err(why) if !self.held.is_empty() => {
                Err(Error::run(format_args!("the starting point sets no target: {why}"))
                    .within(scenario.name())
                    .help(format_args!("give one, as in {TARGET} 'slo_violation_time<=5min'")))
            }
            _ => Ok(self.targets(scenario.model(), start.as_ref().ok(), EstimatePart::Interval)),
        };
        scenarios.iter().zip(start).map(targets).collect()
    }

    /// The metrics worth a row: the cost, then what it is traded against, then the rest.
    pub(super) fn shown(&self, scenarios: &[&Scenario]) -> Vec<Metric> {
        let has_slo = scenarios.iter().all(|scenario| scenario.model().slo.is_some());
        let can_reject = scenarios.iter().any(|scenario| scenario.model().can_reject());
        let ceilings = self.given.iter().filter(|target| target.at_most).map(|target| target.metric);
        let mut shown = vec![self.cost];
        for metric in (has_slo.then_some(SloViolationTime).into_iter().chain(ceilings))
            .chain([NodeHours, Reconfigurations, Metric::ResponseTime])
            .chain(self.given.iter().map(|target| target.metric).chain(can_reject.then_some(ServiceAvailability)))
        {
            shown.extend((!shown.contains(&metric)).then_some(metric));
        }
        shown
    }

    /// How a candidate that did as `measures` stands by each scenario's `targets`.
    pub(super) fn fitness(&self, measures: &[Observed], targets: &[Vec<Target>], by: EstimatePart) -> Fitness {
        let mut fitness = Fitness::default();
        for (measure, targets) in measures.iter().zip(targets) {
            let Some((measure, cost)) = measure.as_ref().ok().and_then(|of| Some((of, of.get(self.cost)?))) else {
                return Fitness { rejection: f64::INFINITY, excess: f64::INFINITY, cost: f64::INFINITY };
            };
            fitness.cost += cost.mean / measures.len() as f64;
            for target in targets {
                let is_of_rejection = target.metric == ServiceAvailability;
                *(if is_of_rejection { &mut fitness.rejection } else { &mut fitness.excess }) +=
                    excess(target, measure, by);
            }
        }
        fitness
    }
}

/// What of an estimate must meet a target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EstimatePart {
    /// Half way from the mean to the better end, which is about one standard error.
    Hopeful,
    Mean,
    Interval,
}

/// How far `measure` misses `target`; 0 if it meets it. The logarithm keeps one wild miss from
/// drowning the others.
pub(super) fn excess(target: &Target, measure: &Performance, by: EstimatePart) -> f64 {
    let target = target.over(measure.seconds);
    let Some(Estimate { mean, low, high }) = measure.bounded(&target) else { return f64::INFINITY };
    let ideal = if target.metric.is_availability() { 1.0 } else { 0.0 };
    let [best, worst] = if target.at_most { [low, high] } else { [high, low] };
    let value = match by {
        EstimatePart::Hopeful => best.map(|best| best.midpoint(mean)),
        EstimatePart::Mean => None,
        // No number of replications would bring the interval of an event never seen down to nothing.
        EstimatePart::Interval => worst.filter(|_| mean != ideal),
    };
    let room = (target.bound - ideal).abs().max(1e-6);
    (target.shortfall(value.unwrap_or(mean)) / room - 1e-9).max(0.0).ln_1p()
}

/// Candidates are ordered by these in turn, so no saving pays for a missed target, and nothing pays
/// for a rejected job.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fitness {
    pub(super) rejection: f64,
    pub(super) excess: f64,
    pub(super) cost: f64,
}

impl Fitness {
    pub(super) fn is_feasible(&self) -> bool {
        self.rejection + self.excess == 0.0
    }

    pub(super) fn order(&self, other: &Self) -> Ordering {
        let by_misses = self.rejection.total_cmp(&other.rejection).then(self.excess.total_cmp(&other.excess));
        by_misses.then(self.cost.total_cmp(&other.cost))
    }
}
