//! Whether the largest size can meet the targets. If it cannot, no law can.

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Experiment, Progress};

use super::evaluator::{Performance, Round};
use super::goal::{EstimatePart, Goal, is_of_service};
use super::space::Space;
use super::wording::aim;
use crate::document::Value;
use crate::study::Target;
use crate::study::sub_progress::SubProgress;
use crate::text::words::spoken;
use crate::{Scenario, Setting};

/// Where the start sets the target, an SLO counts as out of reach only if it is broken for most of the time.
const MOSTLY: f64 = 0.5;

/// Why no setting can meet the targets in `scenario`, if one run at its largest size shows that.
pub(super) fn out_of_reach(
    scenario: &Scenario,
    space: &Space,
    goal: &Goal,
    round: Round,
    progress: &dyn Progress,
) -> Option<String> {
    let (model, progress) = (scenario.model(), SubProgress::new(progress, round.replications, round.replications));
    let most = model.control.as_ref()?.max_nodes;
    // More nodes, or fewer jobs let in, would be another way.
    let may_reject = model.slo.is_some_and(|slo| slo.availability.is_some()) && model.can_reject();
    if may_reject || space.fields.iter().any(|field| field.path == "control.max_nodes") {
        return None;
    }
    let mut targets = goal.targets(model, None, EstimatePart::Mean);
    targets.retain(|target| target.at_most && is_of_service(target.metric));
    if goal.holds(Metric::SloViolationTime) {
        targets.push(Target { is_share_of_time: true, ..Target::new(Metric::SloViolationTime, true, MOSTLY) });
    }
    targets.first()?;
    let largest = scenario.with(&["control.min_nodes", "cluster.nodes"].map(|path| Setting::new(path, most))).ok()?;
    let model = round.of(&largest).ok()?.model().clone();
    let results = Experiment::new(&model).progress(&progress).run().ok().filter(|results| !results.is_partial())?;
    let measure = Performance::of(&results, &model);
    let is_missed = |target: &&Target| {
        let least = measure.bounded(target).and_then(|estimate| estimate.low);
        least.is_some_and(|least| least > target.over(measure.seconds).bound * (1.0 + 1e-9))
    };
    let missed = targets.iter().find(is_missed)?;
    let value = Value::of(missed.metric, measure.bounded(missed).map(Into::into));
    let value = match missed.metric {
        Metric::SloViolationTime => value.in_unit("", measure.seconds).in_percent(),
        metric => spoken(metric, value),
    };
    Some(format!(
        "Nothing feasible was found, and no search would find it: the aim is {}, and in {} it is {} even with all {most} \
         nodes up at all times. Raise `control.max_nodes`, or if jobs do not wait for nodes, loosen the SLO or the target.",
        aim(missed, measure.seconds),
        scenario.name(),
        value.brief()
    ))
}
