//! The laws that other systems run, with those systems' names for their settings.

use sim_mapreduce::control::{
    Dataproc, DynamicAllocation, Hpa, Keda, Law, MetricType, ScalingPolicy, ScalingRules, ScalingUnit, Signal, Trigger,
};

use super::form::{Form, Section};
use super::kind::{Choice, List};
use super::law::{SIGNAL, level_of};
use super::quantities::{BOOLEAN, COUNT, COUNT_LEVEL, FRACTION, NUMBER, TIME};
use crate::policy::{Policy, SELECTIONS, UNITS, UNKNOWN_PARTITIONS};

const METRIC_TYPE: Choice<MetricType> = Choice(
    "type of metric",
    &[("AverageValue", MetricType::AverageValue), ("Pods", MetricType::Pods), ("Value", MetricType::Value)],
);

/// `path`, a policy file that gives the other fields their defaults, and the `control` section its bounds.
fn file<T>(form: &mut Form<'_, T>, own: fn(Law) -> Option<T>) {
    form.shorthand("path", |_, _| Ok(()));
    let (Some(path), has_signal) = (form.given("path"), form.given("signal").is_some()) else { return };
    let has_partitions = form.given("partitions").is_some();
    form.when_read(|law, _, context| {
        let policy = Policy::read(&context.file(path)?, context.cores)?;
        let name = policy.law.name().to_owned();
        *law = own(policy.law.clone()).ok_or_else(|| {
            path.error(format_args!("this file holds a policy for {name}")).help(format_args!("write {name}(path: …)"))
        })?;
        let notes = policy.notes.iter().filter(|note| !(has_partitions && note.ends_with(UNKNOWN_PARTITIONS)));
        let guess = policy.guess.clone().filter(|_| !has_signal).transpose().map_err(|error| path.locate(error))?;
        context.notes.extend(guess.into_iter().chain(notes.cloned()));
        context.policy = Some(policy.into());
        Ok(())
    });
}

pub(super) fn hpa(form: &mut Form<'_, Hpa>) {
    file(form, |law| if let Law::Hpa(law) = law { Some(law) } else { None });
    hpa_fields(form, "target", |law| law);
    form.field("others", |law| &mut law.others, List(Section(Trigger::default(), |form| metric(form, "target"))));
}

fn metric(form: &mut Form<'_, Trigger>, target: &'static str) {
    form.required("signal", |metric| &mut metric.signal, SIGNAL);
    form.optional(target, |metric| &mut metric.target, level_of(form.value.signal));
    form.field("metricType", |metric| &mut metric.metric_type, METRIC_TYPE);
}

fn trigger(form: &mut Form<'_, Trigger>) {
    metric(form, "threshold");
    form.field("activationThreshold", |trigger| &mut trigger.activation_threshold, NUMBER);
    form.field("useCachedMetrics", |trigger| &mut trigger.use_cached_metrics, BOOLEAN);
    form.optional("partitions", |trigger| &mut trigger.partitions, COUNT);
}

pub(super) fn keda(form: &mut Form<'_, Keda>) {
    file(form, |law| if let Law::Keda(law) = law { Some(law) } else { None });
    hpa_fields(form, "threshold", |law| &mut law.hpa);
    form.field("activationThreshold", |law| &mut law.activation_threshold, NUMBER);
    form.field("useCachedMetrics", |law| &mut law.use_cached_metrics, BOOLEAN);
    form.optional("partitions", |law| &mut law.partitions, COUNT);
    form.field("others", |law| &mut law.hpa.others, List(Section(Trigger::default(), trigger)));
    form.optional("timetable", |law| &mut law.timetable, COUNT_LEVEL);
    form.field("pollingInterval", |law| &mut law.polling_interval, TIME);
    form.field("cooldownPeriod", |law| &mut law.cooldown_period, TIME);
    form.field("initialCooldownPeriod", |law| &mut law.initial_cooldown_period, TIME);
    form.field("minReplicaCount", |law| &mut law.min_replica_count, COUNT);
    form.optional("pausedReplicas", |law| &mut law.paused_replicas, COUNT);
}

fn hpa_fields<T: Clone>(form: &mut Form<'_, T>, target: &'static str, hpa: fn(&mut T) -> &mut Hpa) {
    let before = hpa(&mut form.value).signal;
    form.field("signal", |law| &mut hpa(law).signal, SIGNAL);
    let signal = hpa(&mut form.value).signal;
    if (signal == Signal::Cpu) != (before == Signal::Cpu) {
        // A file's target for CPU means nothing for a queue.
        let law = hpa(&mut form.value);
        (law.target, law.metric_type) = (None, MetricType::default());
    }
    form.optional(target, |law| &mut hpa(law).target, level_of(signal));
    form.field("metricType", |law| &mut hpa(law).metric_type, METRIC_TYPE);
    form.field("tolerance", |law| &mut hpa(law).tolerance, FRACTION);
    form.field("stabilization", |law| &mut hpa(law).stabilization, TIME);

    let down = form.given("behavior").and_then(|of| of.child("scaleDown")?.child("stabilizationWindowSeconds"));
    if let Some(twice) = down.and(form.given("stabilization")) {
        let error =
            twice.error("this is `behavior.scaleDown.stabilizationWindowSeconds` too").help("keep one of the two");
        form.when_read(|_, _, _| Err(error));
    }
    // The law's other fields are no part of its `behavior`.
    let mut so_far = hpa(&mut form.value).clone();
    let written = form.source().cloned().map(|mut source| {
        let mut law = hpa(&mut source).clone();
        law.others.clone_from(&so_far.others);
        law
    });
    let written = written.filter(|law| *law != so_far);
    so_far.spells_behavior = written.as_ref().map_or(so_far.spells_behavior, |law| law.spells_behavior);
    let is_read = form.source().is_none();
    if let Some(mut law) = form.loose("behavior", written, Section(so_far, behavior)) {
        law.spells_behavior |= is_read;
        *hpa(&mut form.value) = law;
    }
    // One law has one value: the mark is kept only where nothing else shows that there is a `behavior`.
    form.when_read(|law, _, _| {
        let law = hpa(law);
        law.spells_behavior = std::mem::take(&mut law.spells_behavior) && !law.has_behavior();
        Ok(())
    });
}

fn behavior(form: &mut Form<'_, Hpa>) {
    let so_far = form.value.clone();
    let up = |form: &mut Form<'_, Hpa>| direction(form, |law| &mut law.up_stabilization, |law| &mut law.scale_up);
    let down = |form: &mut Form<'_, Hpa>| direction(form, |law| &mut law.stabilization, |law| &mut law.scale_down);
    // Each direction is a view of the whole law, so the one that is written first must not see the other's changes.
    let upward = form.source().cloned().map(|mut source| {
        source.scale_down = so_far.scale_down.clone();
        source
    });
    if let Some(law) = form.loose("scaleUp", upward.filter(|upward| *upward != so_far), Section(so_far, up)) {
        form.value = law;
    }
    form.field("scaleDown", |law| law, Section(form.value.clone(), down));
}

fn direction(form: &mut Form<'_, Hpa>, window: fn(&mut Hpa) -> &mut f64, rules: fn(&mut Hpa) -> &mut ScalingRules) {
    let blank = ScalingPolicy { unit: ScalingUnit::Pods, value: 0, period_seconds: 0 };
    form.field("stabilizationWindowSeconds", window, TIME);
    form.field("selectPolicy", |law| &mut rules(law).select_policy, Choice("selection", SELECTIONS));
    form.field("policies", |law| &mut rules(law).policies, List(Section(blank, scaling_policy)));
    form.optional("tolerance", |law| &mut rules(law).tolerance, FRACTION);
}

fn scaling_policy(form: &mut Form<'_, ScalingPolicy>) {
    form.required("type", |policy| &mut policy.unit, Choice("type of policy", UNITS));
    form.required("value", |policy| &mut policy.value, COUNT);
    form.required("periodSeconds", |policy| &mut policy.period_seconds, COUNT);
}

pub(super) fn dataproc(form: &mut Form<'_, Dataproc>) {
    file(form, |law| if let Law::Dataproc(law) = law { Some(law) } else { None });
    form.field("cooldownPeriod", |law| &mut law.cooldown_period, TIME);
    form.field("scaleUpFactor", |law| &mut law.scale_up_factor, FRACTION);
    form.field("scaleDownFactor", |law| &mut law.scale_down_factor, FRACTION);
    form.field("scaleUpMinWorkerFraction", |law| &mut law.scale_up_min_worker_fraction, FRACTION);
    form.field("scaleDownMinWorkerFraction", |law| &mut law.scale_down_min_worker_fraction, FRACTION);
    form.field("gracefulDecommissionTimeout", |law| &mut law.graceful_decommission_timeout, TIME);
}

pub(super) fn dynamic_allocation(form: &mut Form<'_, DynamicAllocation>) {
    file(form, |law| if let Law::DynamicAllocation(law) = law { Some(law) } else { None });
    form.field("schedulerBacklogTimeout", |law| &mut law.scheduler_backlog_timeout, TIME);
    form.optional("sustainedSchedulerBacklogTimeout", |law| &mut law.sustained_scheduler_backlog_timeout, TIME);
    form.field("executorIdleTimeout", |law| &mut law.executor_idle_timeout, TIME);
    form.optional("shuffleTrackingTimeout", |law| &mut law.shuffle_tracking_timeout, TIME);
    form.optional("cachedExecutorIdleTimeout", |law| &mut law.cached_executor_idle_timeout, TIME);
    form.field("executorAllocationRatio", |law| &mut law.executor_allocation_ratio, FRACTION);
}
