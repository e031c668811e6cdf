//! The initial transient. Every replication starts empty, with each cycle at its beginning and each random level in its
//! first state, and may be short against the time for which that shows.

use std::f64::consts::PI;

use sim_core::Distribution;

use super::bias::{Jump, not_begun};
use super::queue::variability;
use super::{Doubt, Effort, Evidence, Kind, Remedy, TOLERATED_BIAS, rounded_up, tail};
use super::{is_carried, is_of_delay, is_of_loss, is_of_queue};
use crate::Metric;
use crate::model::draws::Role;

/// The backlog makes about so many excursions in a relaxation time. Their heights are exponential, and each adds to its
/// mean by the square of its height.
const EXCURSIONS: f64 = 8.0;

/// With fewer rounds of a random level through its states, a few long stays decide the mean.
const ENOUGH_ROUNDS: f64 = 300.0;

/// Cycles with a smaller squared coefficient of variation stay in step for several of them.
const IN_STEP: f64 = 0.02;

/// The share of a replication's measurement that holds a start which fades in so many seconds.
fn fading(memory: f64, warmup: f64, length: f64) -> f64 {
    memory * (-warmup / memory).exp() / length
}

impl Evidence<'_> {
    /// The estimate if the metric is `touched`: as far as a transient can move it.
    fn all_of(&self, metric: Metric, touched: fn(Metric) -> bool) -> f64 {
        if touched(metric) { self.estimates[&metric].0 } else { 0.0 }
    }

    /// The queue's own: as its relaxation time foretells it, and as it was seen.
    pub(super) fn initial_transient(&self) -> Vec<Doubt> {
        let (is_from_empty, is_long_run) = (self.results.design.strata.is_none(), self.queue.is_long_run);
        let mut doubts = self.slow_relaxation().filter(|_| is_from_empty).unwrap_or_default();
        let is_explained = doubts.iter().any(|doubt| doubt.stands);
        doubts.extend(self.drift().filter(|_| is_long_run && !is_explained).unwrap_or_default());
        doubts.extend(self.flow_imbalance().into_iter().filter(|_| is_long_run && is_from_empty));
        doubts
    }

    fn slow_relaxation(&self) -> Option<Vec<Doubt>> {
        let (queue, results) = (&self.queue, self.results);
        let (relaxation, wait) = (queue.relaxation(), queue.wait());
        // A stretch from an empty start is what it is, but one that is all start says nothing of the queue.
        if !(queue.has_own_pace && relaxation > 0.0 && (queue.is_long_run || relaxation > results.length() / 2.0)) {
            return None;
        }
        let (load, time) = (queue.load, rounded_up(relaxation));
        let cause = format!(
            "the run is short against the queue's relaxation time: at a load of {load:.3} that is about {time} s"
        );
        let heights = tail::bins(&Distribution::exponential(1.0).ok()?);
        let bearing = |metric: Metric| {
            let weight = match (metric, self.all_of(metric, is_of_queue)) {
                (_, value) if metric.quantile().is_some() => value.min(5.0 * wait),
                _ if is_of_delay(metric) => wait,
                (Metric::JobsInSystem, _) => wait * queue.rate,
                (_, value) if is_carried(metric) => value * queue.loss(),
                (_, value) => (4.0 * value).max(if is_of_loss(metric) { queue.loss() } else { 0.0 }),
            };
            // A quantile rests on the few excursions that reach it, and its interval allows for some skew.
            let beyond = metric.quantile().map(|share| 1.0 - share);
            let (swing, reach) = beyond.map_or((1.0, 1.0), |it| ((1.0 - it.log10()).min(3.0), (150.0 * it).min(1.5)));
            let count = reach * EXCURSIONS * results.sample.measured.seconds / relaxation;
            let size = |height: f64| swing * weight * height * height / (2.0 * count);
            let jump = |bin: &tail::Bin| Jump { size: size(bin.value), count: count * bin.chance, seconds: 0.0 };
            (weight, heights.iter().map(jump).collect())
        };
        // From an empty start, the backlog's integral falls short by a quarter of its mean times the relaxation time
        // (Whitt, 1989).
        let transient = |warmup: f64, length: f64| 0.375 * fading(relaxation / 1.5, warmup, length);
        Some(self.weigh(Kind::Relaxation, &cause, &transient, &bearing))
    }

    /// In the long run as many jobs end as are let in, so what was served falls short by what piled up.
    fn flow_imbalance(&self) -> Vec<Doubt> {
        let (jobs, so_far) = (self.results.sample.measured.jobs, self.results.warmup_length());
        let surplus = ((jobs.arrived - jobs.rejected) as f64 / (jobs.completed + jobs.failed) as f64 - 1.0).max(0.0);
        let cause = format!("the cluster was still filling, and let in {:.2}% more jobs than ended", 100.0 * surplus);
        // Nothing tells how long that goes on, so the remedy takes it to fade in about the time that it has had.
        let transient = |warmup: f64, _| surplus * ((so_far - warmup) / (so_far + self.results.length())).exp();
        self.weigh(Kind::Relaxation, &cause, &transient, &|metric| (self.all_of(metric, is_carried), Vec::new()))
    }

    /// In a steady state, the jobs in the cluster are as many and as old at the end of a stretch as at its start.
    fn drift(&self) -> Option<Vec<Doubt>> {
        let (results, drift) = (self.results, self.results.sample.drift()?.estimate());
        let is_moved = |(metric, (value, half_width)): (&Metric, &(f64, f64))| {
            metric.grows_with_backlog() && drift.mean.abs() * value > TOLERATED_BIAS * half_width * self.narrowing
        };
        let warmup = match results.design.cycles {
            // A backlog that outlives the warm-up of a cycle is there at the start of the next.
            Some((_, period)) => period.max(4.0 * results.warmup_length()),
            None if self.draws.period().is_some() => return None,
            None => 4.0 * (results.warmup_length() + results.length()),
        };
        (drift.mean.abs() > 2.0 * drift.half_width()? && self.estimates.iter().any(is_moved))
            .then(|| results.unsettled("while they were measured", drift.mean > 0.0, warmup))
    }

    /// Every timetable, client, source of arrivals and node begins a cycle at time 0, where the long run has each anywhere in one.
    pub(super) fn fresh_cycles(&self) -> Vec<Doubt> {
        let (queue, seen, mut doubts) = (&self.queue, &self.results.sample.measured, Vec::new());
        let (period, of_queue) = (self.draws.period(), |metric| self.all_of(metric, is_of_queue));
        if let Some(period) = period.filter(|_| !self.results.model.chooses_length()) {
            // A part of a cycle is out by at most half a cycle's worth, which is three times this.
            let (cause, transient) = ("a number of jobs ends within a cycle", |_, length: f64| period / length / 6.0);
            doubts = self.weigh(Kind::Other, cause, &transient, &|it| (self.all_of(it, |_| true), Vec::new()));
        }
        let of_role = |role: Role| self.draws.fields.iter().filter(move |it| it.role == role).map(|it| it.distribution);
        // A replication that begins and ends with a completion holds whole cycles of a lone client or source.
        let think = of_role(Role::Think).find(|_| queue.clients.is_some_and(|(count, _)| count > 1.0));
        let response = Distribution::exponential(seen.jobs.response_seconds / seen.jobs.completed as f64);
        if let Some((think, response)) = think.zip(response.ok()) {
            doubts.extend(self.renewal(Kind::Other, ("client", true), [think, &response], 0.0, &of_queue));
        }
        // Two sources, or one and a timetable, stay in step for as long as the less regular one lets them.
        let mut gaps = Vec::from_iter(of_role(Role::Gap));
        gaps.sort_by(|a, b| variability(a).total_cmp(&variability(b)));
        if let Some(gap) = gaps.get(usize::from(period.is_none())) {
            doubts.extend(self.renewal(Kind::Other, ("source", true), [gap, &Distribution::zero()], 0.0, &of_queue));
        }
        // A sampled history of outages has left its start behind.
        for chain in self.repair_chains().iter().filter(|_| self.results.design.strata.is_none()) {
            let (times, episodes) = ([&chain.breakdowns.uptime, &chain.breakdowns.repair], self.outages(chain));
            let weight = |metric| {
                let effect = self.effect_on(metric, seen);
                episodes.iter().flatten().map(|episode| episode.rate * seen.seconds * effect(episode)).sum()
            };
            doubts.extend(self.renewal(Kind::NewNodes, (chain.noun, chain.units > 1), times, chain.memory(), &weight));
        }
        doubts
    }

    /// The transient of one or several units that each alternate between two times, and together have a `memory` beyond
    /// that. `weight` is all that their cycles do to a metric.
    fn renewal(
        &self,
        kind: Kind,
        (noun, are_several): (&str, bool),
        [first, second]: [&Distribution; 2],
        memory: f64,
        weight: &dyn Fn(Metric) -> f64,
    ) -> Vec<Doubt> {
        let (cycle, bins) = (first.mean() + second.mean(), tail::bins(first));
        let spread: f64 = [first, second].iter().map(|time| variability(time) * (time.mean() / cycle).powi(2)).sum();
        // The phase is lost as the first harmonic of the renewal density decays.
        let dephasing = (cycle / (2.0 * PI * PI * spread)).max(cycle / 4.0);
        // By the renewal theorem, a first time that varies less than an exponential one ends later than one under way.
        let delay = first.mean() * (1.0 - variability(first)).max(0.0) / 2.0;
        // An uptime that varies more ends sooner, as the long ones are not yet under way. A long pause is an episode.
        let skew = if kind == Kind::NewNodes { (1.0 - 2.0 / (1.0 + variability(first))).max(0.0) } else { 0.0 };
        let excess = |bin: &tail::Bin| skew * bin.chance * bin.value / first.mean();
        let outliers: f64 = bins.iter().filter(|bin| bin.is_outlier).map(excess).sum();
        let transient = |warmup: f64, length: f64| {
            let long: f64 = bins.iter().map(|bin| excess(bin) * not_begun(bin.value, warmup, length)).sum();
            fading(memory, warmup, length).max(0.0) + delay * (-warmup / dephasing).exp() / length + long
        };
        let cause = format!("the warm-up did not settle the {noun}s, which all start new");
        let bearing = |metric| (weight(metric).max(outliers * self.estimates[&metric].0), Vec::new());
        let only_late = if kind == Kind::NewNodes && skew < 1e-9 { Kind::Outages } else { kind };
        let mut doubts = self.weigh(only_late, &cause, &transient, &bearing);
        if are_several && spread > 0.0 && spread < IN_STEP {
            // They act together, which the long run hardly ever sees, and two meet by the square of how far each is in step.
            let minds = |it| !(is_carried(it) || matches!(it, Metric::NodesUp | Metric::NodeHours | Metric::Cost));
            let transient = |warmup: f64, length: f64| 2.0 * fading(dephasing / 2.0, warmup, length);
            let cause = format!("{cause} and stay in step for about {} s", rounded_up(dephasing));
            doubts.extend(self.weigh(kind, &cause, &transient, &|it| (4.0 * self.all_of(it, minds), Vec::new())));
        }
        doubts
    }

    /// A random level stands for the long run only after many rounds through its states.
    pub(super) fn slow_levels(&self) -> Option<Vec<Doubt>> {
        let seconds = self.draws.rounds().map(|stays| stays.iter().sum()).reduce(f64::max)?;
        let memory = self.draws.rounds().flatten().map(|stay| stay * (1.0 - stay / seconds)).fold(0.0, f64::max);
        let seen = self.queue.is_long_run.then_some(self.results.sample.direct.seconds / seconds)?;
        let cause =
            format!("a random level takes about {seconds:.0} s to go through its states, and did so {seen:.0} times");
        if seen < ENOUGH_ROUNDS {
            let effort = Effort { growth: 1.5 * ENOUGH_ROUNDS / seen, length: memory, warmup: 5.0 * memory };
            let varies = |metric| self.estimates.contains_key(&metric);
            return Some(self.results.doubt_all(Kind::Other, varies, &cause, Remedy::Simulate(effort)));
        }
        let transient = |warmup: f64, length: f64| fading(memory, warmup, length);
        Some(self.weigh(Kind::Other, &cause, &transient, &|metric| (self.all_of(metric, is_of_queue), Vec::new())))
    }
}
