//! Replications that are short against the time for which the system remembers how it started: empty, with every
//! node and client new, and with each random level in its first state.

use std::f64::consts::PI;

use sim_core::Distribution;

use super::lack::{Stake, not_begun};
use super::nodes::RepairChain;
use super::queue::variability;
use super::remedy::roughly;
use super::{Doubt, Effort, Evidence, Figure, Kind, Remedy, TOLERATED_BIAS, tail};
use super::{is_carried, is_of_delay, is_of_loss, is_of_queue};
use crate::Metric;
use crate::model::Arrivals;

/// The backlog makes about so many excursions in a relaxation time. Their heights are exponential, and each adds to its
/// mean by the square of its height.
const EXCURSIONS: f64 = 8.0;

/// With fewer rounds of a random level through its states, a few long stays decide the mean.
const ENOUGH_ROUNDS: f64 = 300.0;

/// Cycles with a smaller squared coefficient of variation stay in step for several of them.
const IN_STEP: f64 = 0.02;

/// The cycles of a node or a client: a time of its own, and then one in which it is repaired or served.
struct Cycle {
    mean: f64,
    /// Their squared coefficient of variation.
    spread: f64,
    /// The time in which their phase is lost: that of the decay of the renewal density's first harmonic.
    dephasing: f64,
    /// By the renewal theorem, how much later a new unit's first time ends than one that is under way.
    delay: f64,
}

impl Cycle {
    fn new(first: &Distribution, second: &Distribution) -> Self {
        let mean = first.mean() + second.mean();
        let spread = [first, second].map(|time| variability(time) * (time.mean() / mean).powi(2)).iter().sum();
        let delay = first.mean() * (1.0 - variability(first)).max(0.0) / 2.0;
        Self { mean, spread, dephasing: mean / (2.0 * PI * PI * spread), delay }
    }

    /// What is left of the delay after a warm-up.
    fn delay_after(&self, warmup: f64) -> f64 {
        self.delay * (-warmup / self.dephasing.max(self.mean / 4.0)).exp()
    }
}

/// The share of a replication's measurement that holds a start which fades in so many seconds.
fn fading(memory: f64, warmup: f64, length: f64) -> f64 {
    memory * (-warmup / memory).exp() / length
}

fn of_the_queue(metric: Metric, figure: Figure) -> (f64, Vec<Stake>) {
    (if is_of_queue(metric) { figure.value } else { 0.0 }, Vec::new())
}

impl Evidence<'_> {
    pub(super) fn unsteady_queue(&self) -> Vec<Doubt> {
        let is_from_empty = self.results.design.strata.is_none();
        let mut doubts = self.slow_relaxation().filter(|_| is_from_empty).unwrap_or_default();
        let is_explained = doubts.iter().any(|doubt| doubt.stands);
        if self.queue.is_long_run {
            doubts.extend(self.ageing_jobs().filter(|_| !is_explained).unwrap_or_default());
            doubts.extend(self.held_back().into_iter().filter(|_| is_from_empty));
        }
        doubts
    }

    fn slow_relaxation(&self) -> Option<Vec<Doubt>> {
        let (queue, results) = (&self.queue, self.results);
        let (relaxation, wait, length) = (queue.relaxation(), queue.wait(), results.length());
        // A stretch from an empty start is what it is, but one that is all start says nothing of the queue.
        if !(queue.is_plain && relaxation > 0.0 && (queue.is_long_run || relaxation > length / 2.0)) {
            return None;
        }
        let cause = format!(
            "the run is short against the queue's relaxation time: at a load of {:.3} that is about {} s, and a \
             replication warms up for {} s and measures {} s",
            queue.load,
            roughly(relaxation),
            results.warmup_length().round(),
            length.round(),
        );
        let heights = tail::bins(&Distribution::exponential(1.0).ok()?);
        let bearing = |metric: Metric, figure: Figure| {
            let weight = match metric {
                _ if metric.quantile().is_some() => figure.value.min(5.0 * wait),
                _ if is_of_delay(metric) => wait,
                Metric::JobsInSystem => wait * queue.rate,
                _ if is_carried(metric) => figure.value * queue.loss(),
                _ if is_of_loss(metric) => (4.0 * figure.value).max(queue.loss()),
                _ => 4.0 * of_the_queue(metric, figure).0,
            };
            // A quantile rests on the few excursions that reach it, and its interval allows for some skew.
            let beyond = metric.quantile().map(|share| 1.0 - share);
            let (swing, reach) = beyond.map_or((1.0, 1.0), |it| ((1.0 - it.log10()).min(3.0), (150.0 * it).min(1.5)));
            let count = reach * EXCURSIONS * results.sample.measured.seconds / relaxation;
            let effect = |height: f64| swing * weight * height * height / (2.0 * count);
            let stake = |bin: &tail::Bin| Stake { effect: effect(bin.value), count: count * bin.chance, seconds: 0.0 };
            (weight, heights.iter().map(stake).collect())
        };
        // From an empty start, the backlog's integral falls short by a quarter of its mean times the relaxation time
        // (Whitt, 1989).
        let leftover = |warmup: f64, length: f64| 0.375 * fading(relaxation / 1.5, warmup, length);
        Some(self.weigh(Kind::Relaxation, &cause, &leftover, &bearing))
    }

    /// In the long run as many jobs end as are let in, so what was served falls short by what piled up.
    fn held_back(&self) -> Vec<Doubt> {
        let (jobs, so_far) = (self.results.sample.measured.jobs, self.results.warmup_length());
        let surplus = ((jobs.arrived - jobs.rejected) as f64 / (jobs.completed + jobs.failed) as f64 - 1.0).max(0.0);
        let cause = format!("the cluster was still filling, and let in {:.2}% more jobs than ended", 100.0 * surplus);
        let bearing = |metric, figure: Figure| (if is_carried(metric) { figure.value } else { 0.0 }, Vec::new());
        // Nothing tells how long that goes on, so the remedy takes it to fade in about the time that it has had.
        let leftover = |warmup: f64, _| surplus * ((so_far - warmup) / (so_far + self.results.length())).exp();
        self.weigh(Kind::Relaxation, &cause, &leftover, &bearing)
    }

    /// Little's law holds only if the jobs in the cluster are as old at the end of a stretch as at its start.
    fn ageing_jobs(&self) -> Option<Vec<Doubt>> {
        let (results, gap) = (self.results, self.results.sample.ageing()?.estimate());
        let is_moved = |(metric, figure): (&Metric, &Figure)| {
            metric.grows_with_backlog()
                && gap.mean.abs() * figure.value > TOLERATED_BIAS * figure.half_width * self.narrowing
        };
        // The time that failed jobs stayed is in no total.
        let is_clear = results.sample.measured.jobs.failed == 0 && gap.mean.abs() > 2.0 * gap.half_width()?;
        let (kind, trend) = if gap.mean > 0.0 { (Kind::Backlog, "filling") } else { (Kind::Other, "emptying") };
        let cause = format!(
            "the warm-up did not settle: the cluster was still {trend} while it was measured, as Little's law is off by {:.2}%",
            100.0 * gap.mean.abs(),
        );
        // A backlog that outlives the warm-up of a cycle is there at the start of the next.
        let warmup = match results.design.cycles {
            Some((_, period)) => period.max(4.0 * results.warmup_length()),
            None => 4.0 * (results.warmup_length() + results.length()),
        };
        (is_clear && self.figures.iter().any(is_moved))
            .then(|| results.doubt_all(kind, is_of_queue, &cause, Remedy::wait(warmup)))
    }

    /// Units with regular cycles act together at first, which the long run hardly ever sees.
    fn in_step(&self, kind: Kind, noun: &str, units: f64, cycle: &Cycle) -> Vec<Doubt> {
        let cause = format!(
            "the warm-up did not settle the {noun}s: they all start new, and their cycles of {:.0} s are so regular that \
             they stay in step for about {} s",
            cycle.mean,
            roughly(cycle.dephasing)
        );
        let is_regular = units > 1.0 && cycle.spread > 0.0 && cycle.spread < IN_STEP;
        let is_of_sum =
            |metric| matches!(metric, Metric::NodesUp | Metric::NodeHours | Metric::Cost) || is_carried(metric);
        let bearing = |metric, figure: Figure| (if is_of_sum(metric) { 0.0 } else { 4.0 * figure.value }, Vec::new());
        // Two of them meet by the square of how far each is still in step.
        let leftover = |warmup: f64, length: f64| 2.0 * fading(cycle.dephasing / 2.0, warmup, length);
        if is_regular { self.weigh(kind, &cause, &leftover, &bearing) } else { Vec::new() }
    }

    pub(super) fn new_clients(&self) -> Option<Vec<Doubt>> {
        let (model, jobs) = (&self.results.model, self.results.sample.measured.jobs);
        let Arrivals::Clients { count, think, .. } = &model.workload.arrivals else { return None };
        let cycle = Cycle::new(think, &Distribution::exponential(jobs.response_seconds / jobs.completed as f64).ok()?);
        let cause = "the warm-up did not settle the clients: they all start with a whole pause";
        // A replication that begins and ends with a completion holds whole cycles of a lone client.
        let delay =
            |warmup: f64, length: f64| cycle.delay_after(warmup) * (1.0 - 1.0 / f64::from(count.max())) / length;
        let mut doubts = self.in_step(Kind::Other, "client", count.max().into(), &cycle);
        doubts.extend(self.weigh(Kind::Other, cause, &delay, &of_the_queue));
        self.queue.is_long_run.then_some(doubts)
    }

    /// A sampled history of outages has left its start behind.
    pub(super) fn new_nodes(&self) -> Vec<Doubt> {
        let is_from_new = self.queue.is_long_run && self.results.design.strata.is_none();
        self.repair_chains().iter().filter(|_| is_from_new).flat_map(|chain| self.all_new(chain)).collect()
    }

    fn all_new(&self, chain: &RepairChain) -> Vec<Doubt> {
        let (uptime, seen, length) = (&chain.breakdowns.uptime, &self.results.sample.measured, self.results.length());
        let (cycle, memory, uptimes) =
            (Cycle::new(uptime, &chain.breakdowns.repair), chain.memory(), tail::bins(uptime));
        // Only what an uptime adds by varying more than an exponential one counts.
        let excess = (1.0 - 2.0 / (1.0 + variability(uptime))).max(0.0) / uptime.mean();
        let leftover = |warmup: f64, length: f64| {
            let long = uptimes.iter().map(|bin| excess * bin.chance * bin.value * not_begun(bin.value, warmup, length));
            fading(memory, warmup, length) + cycle.delay_after(warmup) / length + long.sum::<f64>()
        };
        // Where a few long uptimes hold much of the mean, new nodes fail far more often than the long run's.
        let outliers = tail::outliers(uptime).map(|bin| excess * bin.chance * bin.value).sum::<f64>();
        let episodes = self.outages(chain);
        let bearing = |metric: Metric, figure: Figure| {
            let effect = self.effect_on(metric, seen);
            let of_outages = episodes.iter().map(|episode| episode.rate * seen.seconds * effect(episode)).sum::<f64>();
            (of_outages.max(outliers * figure.value), Vec::new())
        };
        let cause = format!(
            "the warm-up did not settle the {}s: they all start new and up, which shows for about {} s, and a replication \
             measures {length:.0} s",
            chain.noun,
            roughly(leftover(0.0, length) * length),
        );
        let kind = if variability(uptime) > 1.0 + 1e-9 { Kind::NewNodes } else { Kind::Outages };
        let mut doubts = self.in_step(Kind::NewNodes, chain.noun, chain.units as f64, &cycle);
        doubts.extend(self.weigh(kind, &cause, &leftover, &bearing));
        doubts
    }

    /// A random level stands for the long run only after many rounds through its states.
    pub(super) fn slow_levels(&self) -> Option<Vec<Doubt>> {
        let stays =
            self.draws.rounds().flat_map(|stays| stays.iter().map(move |stay| (stays.iter().sum::<f64>(), stay)));
        let rounds =
            stays.map(|(seconds, stay)| (seconds, stay * (1.0 - stay / seconds))).filter(|_| self.queue.is_long_run);
        let (seconds, memory) = rounds.reduce(|most, next| (most.0.max(next.0), most.1.max(next.1)))?;
        let seen = self.results.sample.direct.seconds / seconds;
        let cause =
            format!("a random level takes about {seconds:.0} s to go through its states, and did so {seen:.0} times");
        if seen < ENOUGH_ROUNDS {
            let effort = Effort { growth: 1.5 * ENOUGH_ROUNDS / seen, length: memory, warmup: 5.0 * memory };
            let varies = |metric| self.figures.contains_key(&metric);
            return Some(self.results.doubt_all(Kind::Other, varies, &cause, Remedy::Simulate(effort)));
        }
        let leftover = |warmup: f64, length: f64| fading(memory, warmup, length);
        Some(self.weigh(Kind::Other, &(cause + ", always from the first"), &leftover, &of_the_queue))
    }
}
