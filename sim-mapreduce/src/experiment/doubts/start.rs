//! Replications that are short against the time for which the system remembers how it started: empty, with every
//! node new, and with each random level in its first state.

use std::f64::consts::PI;

use sim_core::Distribution;

use super::nodes::RepairChain;
use super::queue::variability;
use super::remedy::roughly;
use super::{Doubt, Effort, Evidence, Figure, Kind, Remedy, is_of_delay, is_of_queue, is_utilization, tail};
use crate::Metric;
use crate::model::Breakdowns;

/// With fewer relaxation times than this in all, a few long queues decide the mean, and its t interval covers
/// under 93%. The queue's skewness is about 7 sqrt(relaxation / time), and the shortfall 0.23 times its square.
const ENOUGH_RELAXATIONS: f64 = 300.0;

/// Likewise for the rounds of a random level through its states.
const ENOUGH_ROUNDS: f64 = 300.0;

/// Nodes whose cycles have a smaller squared coefficient of variation stay in step for several of them.
const IN_STEP: f64 = 0.02;

impl Evidence<'_> {
    /// The doubt from a start that is forgotten in about `memory` seconds. `leftover` is the share of the measured
    /// time that it still holds, given the warm-up and the length, and `weight` what that would do to a metric.
    fn start_bias(
        &self,
        kind: Kind,
        memory: f64,
        leftover: impl Fn(f64, f64) -> f64,
        weight: impl Fn(Metric, Figure) -> f64,
        cause: String,
    ) -> Doubt {
        let (warmup, length) = (self.results.warmup_length(), self.results.length());
        let now = leftover(warmup, length).min(1.0);
        let doubt = self.biased(kind, |metric, figure| now * weight(metric, figure), cause, Remedy::Search);
        let allowed = now / doubt.effects.iter().map(|(&metric, &bias)| self.excess(metric, bias)).fold(1.0, f64::max);
        let efforts = (0..40).map(|doublings| {
            let warmup = (2.0 * memory).max(2.0 * warmup) * 2_f64.powi(doublings);
            Effort { warmup, length: length.max(warmup), ..Effort::default() }
        });
        // A longer run has a narrower interval, and the present one's width is only roughly known.
        let suffices =
            |effort: &Effort| leftover(effort.warmup, effort.length) < allowed / 4.0 * (length / effort.length).sqrt();
        let remedy = efforts.into_iter().find(suffices).map_or_else(
            || Remedy::Change("no warm-up is long enough for times that vary so much".to_owned()),
            Remedy::Simulate,
        );
        Doubt { remedy, ..doubt }
    }

    pub(super) fn unsteady_queue(&self) -> Vec<Doubt> {
        let relaxation = self.slow_relaxation().filter(|_| self.results.design.strata.is_none());
        let is_explained = relaxation.as_ref().is_some_and(|doubt| !doubt.metrics.is_empty());
        relaxation.into_iter().chain(self.ageing_jobs().filter(|_| !is_explained)).collect()
    }

    fn slow_relaxation(&self) -> Option<Doubt> {
        let (queue, results) = (&self.queue, self.results);
        let (relaxation, wait, length) = (queue.relaxation(), queue.wait(), results.length());
        // A stretch from an empty start is what it is, but one that is all start says nothing of the queue.
        if !(queue.is_plain_and_open && relaxation > 0.0 && (queue.is_long_run || relaxation > length / 2.0)) {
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
        let weight = |metric: Metric, figure: Figure| match metric {
            _ if metric.quantile().is_some() => figure.value.min(5.0 * wait),
            _ if is_of_delay(metric) => wait,
            Metric::JobsInSystem => wait * queue.rate,
            // The backlog that builds up was not served.
            _ if metric == Metric::Throughput || is_utilization(metric) => figure.value * 3.0 * wait / relaxation,
            _ if is_of_queue(metric) => 4.0 * figure.value,
            _ => 0.0,
        };
        // From an empty start, the backlog's integral falls short by a quarter of its mean times the relaxation time
        // (Whitt, 1989).
        let leftover = |warmup: f64, length: f64| relaxation / 4.0 * (-1.5 * warmup / relaxation).exp() / length;
        let mut doubt = self.start_bias(Kind::Relaxation, relaxation, leftover, weight, cause);
        let relaxations = results.sample.measured.seconds / relaxation;
        if relaxations >= ENOUGH_RELAXATIONS {
            return Some(doubt);
        }
        // The backlog's own noise has the share 1 / sqrt(relaxations) of its mean. Its longest excursion, which a run
        // typically lacks, holds a few relaxation times' worth of it.
        for (&metric, &figure) in &self.figures {
            let noise = self.narrowing * weight(metric, figure) / relaxations.sqrt();
            // An interval that one long queue made wide is no excuse.
            let is_noisy =
                self.excess(metric, noise) > 1.0 || (metric.grows_with_backlog() && noise > 0.1 * figure.value);
            if is_noisy && !doubt.metrics.contains(&metric) {
                doubt.metrics.push(metric);
            }
            *doubt.effects.entry(metric).or_default() += weight(metric, figure) * (3.0 / relaxations).min(1.0);
        }
        doubt.metrics.sort();
        let length = (1.25 * ENOUGH_RELAXATIONS / f64::from(results.replications())).max(20.0) * relaxation;
        Some(Doubt {
            remedy: Remedy::Simulate(Effort { length, warmup: 3.0 * relaxation, ..Effort::default() }),
            ..doubt
        })
    }

    /// Little's law holds only if the jobs in the cluster are as old at the end of a stretch as at its start.
    fn ageing_jobs(&self) -> Option<Doubt> {
        let (results, length) = (self.results, self.results.length());
        let gap = results.sample.ageing().filter(|_| self.queue.is_long_run)?.estimate();
        // The time that failed jobs stayed is in no total.
        if results.sample.measured.jobs.failed > 0 || gap.mean.abs() <= 2.0 * gap.half_width()? {
            return None;
        }
        let cause = format!(
            "the warm-up did not settle: the cluster was still {} while it was measured, as Little's law is off by {:.2}%",
            if gap.mean > 0.0 { "filling" } else { "emptying" },
            100.0 * gap.mean.abs(),
        );
        // A backlog that outlives the warm-up of a cycle is there at the start of the next.
        let warmup = match results.design.cycles {
            Some((_, period)) => period.max(4.0 * results.warmup_length()),
            None => 4.0 * (results.warmup_length() + length),
        };
        let remedy = Remedy::Simulate(Effort { length: warmup, warmup, ..Effort::default() });
        let bias = |metric: Metric, figure: Figure| {
            if metric.grows_with_backlog() { gap.mean.abs() * figure.value } else { 0.0 }
        };
        let is_moved = !self.biased(Kind::Other, bias, String::new(), Remedy::Search).metrics.is_empty();
        let kind = if gap.mean > 0.0 { Kind::Backlog } else { Kind::Other };
        is_moved.then(|| {
            Doubt::new(kind, Metric::of(&self.results.model).filter(|&metric| is_of_queue(metric)), cause, remedy)
        })
    }

    /// A sampled history of outages has left its start behind.
    pub(super) fn unsteady_nodes(&self) -> Vec<Doubt> {
        let is_from_new = self.queue.is_long_run && self.results.design.strata.is_none();
        let chains = if is_from_new { self.repair_chains() } else { Vec::new() };
        let in_step = |chain| self.in_step(chain).filter(|doubt| !doubt.metrics.is_empty());
        chains.iter().map(|chain| in_step(chain).unwrap_or_else(|| self.all_new(chain))).collect()
    }

    /// Nodes with regular cycles fail together at first, which the long run hardly ever sees.
    fn in_step(&self, chain: &RepairChain) -> Option<Doubt> {
        let (noun, (cycle, spread, memory)) = (chain.noun, cycle(&chain.breakdowns));
        if chain.units == 1 || !(spread > 0.0 && spread < IN_STEP) {
            return None;
        }
        let cause = format!(
            "the warm-up did not settle the {noun}s: they all start new, and their cycles of {cycle:.0} s are so regular \
             that they stay in step for about {} s",
            roughly(memory)
        );
        // Two of them are down together by the square of how far each is still in step.
        let leftover = |warmup: f64, length: f64| memory * (-2.0 * warmup / memory).exp() / length;
        let weight = |metric: Metric, figure: Figure| match metric {
            // Up to one repair each is missing from a replication, however short.
            Metric::NodesUp | Metric::NodeHours | Metric::Cost => {
                self.queue.nodes * chain.breakdowns.repair.mean() / memory.min(self.results.length())
            }
            _ => 4.0 * figure.value,
        };
        Some(self.start_bias(Kind::NewNodes, memory, leftover, weight, cause))
    }

    fn all_new(&self, chain: &RepairChain) -> Doubt {
        let Breakdowns { uptime, repair, .. } = &chain.breakdowns;
        let (noun, (cycle, _, dephasing)) = (chain.noun, cycle(&chain.breakdowns));
        // By the renewal theorem, a regular uptime puts off the failures by up to half a cycle, until its phase is lost.
        let delay = uptime.mean() * (1.0 - variability(uptime)).max(0.0) / 2.0;
        let (memory, phase) = (chain.memory(), dephasing.max(cycle / 4.0));
        let leftover = |warmup: f64, length: f64| {
            let slow = lingering(uptime, warmup, length) + lingering(repair, warmup, length);
            (memory * (-warmup / memory).exp() + delay * (-warmup / phase).exp() + slow) / length
        };
        let episodes = self.outages(chain);
        // Where a few long uptimes hold much of the mean, new nodes fail far more often than the long run's.
        let outliers = tail::outliers(uptime).map(|bin| bin.chance * bin.value).sum::<f64>() / uptime.mean();
        let seen = &self.results.sample.measured;
        let weight = |metric: Metric, figure: Figure| {
            let effect = self.effect_on(metric, seen);
            let of_outages = episodes.iter().map(|episode| episode.rate * seen.seconds * effect(episode)).sum::<f64>();
            of_outages.max(outliers * figure.value)
        };
        let cause = format!(
            "the warm-up did not settle the {noun}s: they all start new and up, which shows for about {} s, and a \
             replication measures {} s",
            roughly(leftover(0.0, self.results.length()) * self.results.length()),
            self.results.length().round(),
        );
        let kind = if variability(uptime) > 1.0 + 1e-9 { Kind::NewNodes } else { Kind::Outages };
        let mut doubt = self.start_bias(kind, memory, leftover, weight, cause);
        if !chain.breakdowns.is_random() {
            doubt.remedy = Remedy::Change("end the warm-up and the run at whole cycles, by `Time`".to_owned());
        }
        doubt
    }

    /// A random level stands for the long run only after many rounds through its states.
    pub(super) fn slow_levels(&self) -> Option<Doubt> {
        let rounds = self.draws.rounds().map(|stays| {
            let seconds = stays.iter().sum::<f64>();
            (seconds, stays.iter().map(|stay| stay * (1.0 - stay / seconds)).fold(0.0, f64::max))
        });
        let (seconds, memory) = rounds.fold((0.0_f64, 0.0_f64), |most, next| (most.0.max(next.0), most.1.max(next.1)));
        if seconds == 0.0 || !self.queue.is_long_run {
            return None;
        }
        let seen = self.results.sample.direct.seconds / seconds;
        let cause =
            format!("a random level takes about {seconds:.0} s to go through its states, and did so {seen:.0} times");
        if seen < ENOUGH_ROUNDS {
            let effort = Effort { growth: 1.5 * ENOUGH_ROUNDS / seen, length: memory, warmup: 5.0 * memory };
            let metrics = self.figures.keys().copied();
            return Some(Doubt::new(Kind::Other, metrics, cause, Remedy::Simulate(effort)));
        }
        let leftover = |warmup: f64, length: f64| memory * (-warmup / memory).exp() / length;
        let weight = |metric, figure: Figure| if is_of_queue(metric) { figure.value } else { 0.0 };
        Some(self.start_bias(Kind::Other, memory, leftover, weight, cause + ", always from the first"))
    }
}

/// The mean of an uptime and a repair together, their squared coefficient of variation, and the time in which the
/// phase is lost: that of the decay of the renewal density's first harmonic.
fn cycle(Breakdowns { uptime, repair, .. }: &Breakdowns) -> (f64, f64, f64) {
    let mean = uptime.mean() + repair.mean();
    let spread = [uptime, repair].map(|time| variability(time) * (time.mean() / mean).powi(2)).iter().sum();
    (mean, spread, mean / (2.0 * PI * PI * spread))
}

/// The seconds of a replication that would, in the long run, belong to a time begun before its start. Only what a
/// time adds by varying more than an exponential one counts.
fn lingering(time: &Distribution, warmup: f64, length: f64) -> f64 {
    let beyond = |value: f64, start: f64| (value - start).max(0.0);
    let of_bin = |bin: &tail::Bin| {
        let (at_start, at_end) = (beyond(bin.value, warmup), beyond(bin.value, warmup + length));
        bin.chance * at_start.min(length) * (at_start + at_end) / (2.0 * time.mean())
    };
    let excess = 1.0 - 2.0 / (1.0 + variability(time));
    if excess > 1e-9 { excess * tail::bins(time).iter().map(of_bin).sum::<f64>() } else { 0.0 }
}
