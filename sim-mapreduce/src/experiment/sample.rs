//! The replications of an experiment, and each metric as a statistic of them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use sim_core::stats::{Histogram, Jackknife, Quantile};

use super::controls::{self, Products};
use super::doubts;
use crate::Metric;
use crate::cluster::{JobTotals, Measurement, Simulation, Totals};
use crate::control::Journal;
use crate::metric::YEAR;
use crate::model::draws::Draws;
use crate::model::{Model, Run};

/// Beyond this many, replications are pooled in turn, which bounds memory and the jackknife's work.
pub(super) const GROUPS: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Replication {
    whole: Totals,
    warmed_up: bool,
    measured: Measurement,
    journal: Journal,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    products: Option<Products>,
    /// If what it measured is a weighted sum: the calm stretches among those, each counted once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    direct: Option<Totals>,
}

impl Replication {
    pub(super) fn weighted(whole: Totals, direct: Totals, measured: Measurement) -> Self {
        Self { whole, warmed_up: true, measured, journal: Journal::default(), products: None, direct: Some(direct) }
    }

    pub(super) fn of(simulation: &Simulation, model: &Model) -> Self {
        Self {
            whole: simulation.totals(),
            warmed_up: simulation.is_warm(),
            measured: simulation.measurement(),
            journal: simulation.journal().cloned().unwrap_or_default(),
            products: simulation.checkpoints().and_then(|checkpoints| Products::of(&checkpoints, model)),
            direct: None,
        }
    }

    /// Takes over the histograms of another replication of its group. They add up exactly in any
    /// order, which the totals do not.
    pub(super) fn take_histograms(&mut self, other: &mut Self) {
        for (own, other) in self.measured.classes.iter_mut().zip(&mut other.measured.classes) {
            own.1 = Histogram::merged([&own.1, &std::mem::take(&mut other.1)]);
        }
    }
}

/// One or more replications, left out together by the jackknife.
#[derive(Clone, Debug)]
struct Group {
    /// Those that got past their warm-up.
    replications: u32,
    measured: Measurement,
    /// What control variates need, if it was kept.
    products: Option<Products>,
}

impl Group {
    fn jobs(&self, class: Option<usize>) -> JobTotals {
        class.map_or(self.measured.totals.jobs, |class| self.measured.classes[class].0)
    }

    fn responses(&self, class: Option<usize>) -> Histogram {
        let classes = self.measured.classes.iter().enumerate();
        Histogram::merged(
            classes.filter(|(index, _)| class.is_none_or(|class| class == *index)).map(|(_, class)| &class.1),
        )
    }
}

/// The response times of each group, and of them all.
#[derive(Clone, Debug)]
pub(super) struct Responses {
    parts: Vec<Histogram>,
    pub(super) whole: Histogram,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    pub(super) replications: u32,
    /// From time 0, summed over the replications.
    pub(super) whole: Totals,
    /// After the warm-up, summed over the replications.
    pub(super) measured: Totals,
    /// The same without weights, which says how many ordinary draws it rests on.
    pub(super) direct: Totals,
    /// Replications that ended within their warm-up.
    pub(super) unmeasured: u32,
    /// The controllers' counters and warnings, from time 0.
    pub(super) journal: Journal,
    groups: Vec<Group>,
    /// Worked out when first asked for.
    controlled: OnceLock<BTreeMap<Metric, Jackknife>>,
    responses: OnceLock<Responses>,
}

impl Sample {
    pub(super) fn add(&mut self, replication: &Replication) {
        let (new, warmed_up) = (&replication.measured, u32::from(replication.warmed_up));
        match self.groups.get_mut(self.replications as usize % GROUPS) {
            None => self.groups.push(Group {
                replications: warmed_up,
                measured: new.clone(),
                products: replication.products.clone(),
            }),
            Some(Group { replications, measured, products }) => {
                products.iter_mut().zip(&replication.products).for_each(|(sum, new)| sum.add(new));
                *replications += warmed_up;
                measured.totals = measured.totals + new.totals;
                for (sum, new) in measured.classes.iter_mut().zip(&new.classes) {
                    *sum = (sum.0 + new.0, Histogram::merged([&sum.1, &new.1]));
                }
            }
        }
        self.controlled.take();
        self.responses.take();
        self.direct = self.direct + replication.direct.unwrap_or(new.totals);
        self.journal.absorb(&replication.journal);
        self.replications += 1;
        self.unmeasured += 1 - warmed_up;
        (self.whole, self.measured) = (self.whole + replication.whole, self.measured + new.totals);
    }

    /// The jobs after the warm-up, of one class or of all.
    pub(super) fn jobs(&self, class: Option<usize>) -> JobTotals {
        self.groups.iter().fold(JobTotals::default(), |sum, group| sum + group.jobs(class))
    }

    pub(super) fn groups(&self) -> usize {
        self.groups.len()
    }

    /// The share of the groups in which something was counted.
    pub(super) fn share_that_saw(&self, count: impl Fn(&Totals) -> u64) -> f64 {
        self.groups.iter().filter(|group| count(&group.measured.totals) > 0).count() as f64 / self.groups.len() as f64
    }

    /// A metric that is a ratio of totals. An availability comes as its distance from 1.
    pub(super) fn ratio(&self, metric: Metric, class: Option<usize>, model: &Model) -> Option<Jackknife> {
        if !metric.applies_to(model) {
            return None;
        }
        let has_own_slo =
            |class: usize| model.workload.jobs.get(class).is_some_and(|of| of.slo_response_time.is_some());
        if metric == Metric::SloViolationTime && class.is_some_and(|class| !has_own_slo(class)) {
            return None;
        }
        let period = metric.is_total().then(|| Draws::of(model).period()).flatten();
        let of = |group: &Group| {
            let (jobs, replications) =
                (group.jobs(class), spans(&group.measured.totals, group.replications, period, model));
            match (metric, class) {
                (Metric::SloViolationTime, Some(_)) => (jobs.class_violation_seconds, replications),
                _ => fraction(metric, &group.measured.totals, jobs, replications, model),
            }
        };
        Jackknife::ratio(self.groups.iter().map(of))
    }

    /// The mean response time with the time after a job's first start scaled to its mean `work`: a ratio estimator
    /// (Cochran, 1977). None unless the jobs were seen to have about that much.
    pub(super) fn response_at(&self, work: f64) -> Option<Jackknife> {
        let of =
            |parts: fn(JobTotals) -> (f64, f64)| Jackknife::ratio(self.groups.iter().map(|it| parts(it.jobs(None))));
        let seen = of(|jobs| (jobs.work_seconds, jobs.completed as f64))?;
        let running = of(|jobs| (jobs.response_seconds - jobs.waiting_seconds, jobs.work_seconds))?;
        let waiting = of(|jobs| (jobs.waiting_seconds, jobs.completed as f64))?;
        let is_near = (seen.value() - work).abs() < 5.0 * seen.standard_error();
        waiting.zip(&running, |waiting, running| waiting + running * work).filter(|_| is_near)
    }

    /// A ratio for all classes with control variates, if they were kept and make it sharper.
    pub(super) fn controlled(&self, metric: Metric, model: &Model) -> Option<&Jackknife> {
        let fit = || {
            let groups: Vec<_> = self.groups.iter().map(|group| group.products.as_ref()).collect::<Option<_>>()?;
            controls::fit(&groups, &self.measured, doubts::is_long_run(model), |metric| self.ratio(metric, None, model))
        };
        self.controlled.get_or_init(|| fit().unwrap_or_default()).get(&metric)
    }

    /// The share by which the area under the number of jobs exceeds the sum of the response times, against Little's law.
    /// The time that failed jobs stayed is in no total, so with those it is the share of the admitted jobs that stayed.
    pub(super) fn drift(&self) -> Option<Jackknife> {
        let excess = |jobs: JobTotals| {
            let (admitted, ended) = ((jobs.arrived - jobs.rejected) as f64, (jobs.completed + jobs.failed) as f64);
            let has_failed = self.measured.jobs.failed > 0;
            if has_failed {
                (admitted - ended, admitted)
            } else {
                (jobs.job_seconds - jobs.response_seconds, jobs.job_seconds)
            }
        };
        Jackknife::ratio(self.groups.iter().map(|group| excess(group.jobs(None))))
    }

    /// The response times of one class or of all.
    pub(super) fn responses(&self, class: Option<usize>) -> Cow<'_, Responses> {
        let merge = || {
            let parts: Vec<_> = self.groups.iter().map(|group| group.responses(class)).collect();
            Responses { whole: Histogram::merged(&parts), parts }
        };
        let is_of_all = class.is_none() || self.groups.iter().all(|group| group.measured.classes.len() == 1);
        if is_of_all { Cow::Borrowed(self.responses.get_or_init(merge)) } else { Cow::Owned(merge()) }
    }

    /// A quantile of the merged response times.
    pub(super) fn quantile(&self, share: f64, class: Option<usize>) -> Option<(Jackknife, Quantile)> {
        let Responses { parts, whole: merged } = &*self.responses(class);
        let quantile = merged.quantile(share)?;
        let without = |part| merged.quantile_without(part, share).map_or(f64::NAN, |quantile| quantile.value);
        Some((Jackknife::new(quantile.value, parts.iter().map(without)), quantile))
    }
}

/// How many times the `totals` of so many `replications` hold the span that a total such as the cost is given for. That
/// is a replication, unless their length was left open. It is then a cycle of this `period`, or else the usual jobs.
pub(super) fn spans(totals: &Totals, replications: u32, period: Option<f64>, model: &Model) -> f64 {
    match (model.chooses_length(), period) {
        (false, _) => replications.into(),
        (true, Some(period)) => totals.seconds / period,
        (true, None) => totals.jobs.completed as f64 / Run::USUAL_JOBS as f64,
    }
}

/// The top and the bottom of a metric that is a ratio, in the `totals` of so many `replications`. `jobs` are those of
/// one class or of all. An availability comes as its distance from 1.
#[inline]
pub(super) fn fraction(
    metric: Metric,
    totals: &Totals,
    jobs: JobTotals,
    replications: f64,
    model: &Model,
) -> (f64, f64) {
    let (cluster, blocks) = (&model.cluster, model.storage.as_ref().map_or(0.0, |storage| storage.blocks.into()));
    let up = |per_node: u32| totals.up_node_seconds * f64::from(per_node);
    match metric {
        Metric::ResponseTime => (jobs.response_seconds, jobs.completed as f64),
        // The first release's shards did not count it.
        Metric::ClientResponseTime if jobs.client_seconds == 0.0 && jobs.response_seconds > 0.0 => (0.0, 0.0),
        Metric::ClientResponseTime => (jobs.client_seconds, jobs.completed as f64),
        Metric::Cost => (totals.cost, replications),
        Metric::WaitingTime => (jobs.waiting_seconds, jobs.completed as f64),
        Metric::Throughput => (jobs.completed as f64, totals.seconds),
        Metric::JobsInSystem => (jobs.job_seconds, totals.seconds),
        Metric::NodesUp => (totals.up_node_seconds, totals.seconds),
        Metric::ServiceAvailability => (jobs.rejected as f64, jobs.arrived as f64),
        Metric::ClusterAvailability => (totals.blackout_seconds, totals.seconds),
        Metric::SlotUtilization => (totals.busy_slot_seconds, up(cluster.slots.total())),
        Metric::CpuUtilization => (totals.busy_core_seconds, up(cluster.cores)),
        Metric::NodeHours => (totals.paid_node_seconds / 3600.0, replications),
        Metric::Reconfigurations => (totals.reconfigurations as f64, replications),
        Metric::SloViolationTime => (totals.slo_violation_seconds, replications),
        Metric::JobFailures => (jobs.failed as f64, (jobs.failed + jobs.completed) as f64),
        Metric::NetAvailability => ((jobs.rejected + jobs.failed) as f64, jobs.arrived as f64),
        Metric::DataAvailability => (totals.data.unavailable_block_seconds, blocks * totals.seconds),
        Metric::DataLoss => (totals.data.lost_blocks as f64, blocks * totals.seconds / YEAR),
        Metric::DataLocality => (totals.data.local_reads as f64, totals.data.reads as f64),
        Metric::Storage => {
            let whole = model.storage.as_ref().map_or(1, |storage| storage.needed());
            (totals.data.replica_seconds, blocks * f64::from(whole) * totals.seconds)
        }
        Metric::DeadlineMisses => (jobs.late as f64, jobs.completed as f64),
        Metric::ResponseTimeP50
        | Metric::ResponseTimeP95
        | Metric::ResponseTimeP99
        | Metric::ResponseTimePercentile(_) => {
            unreachable!("a quantile is no ratio")
        }
    }
}
