//! Small biases widen an interval, and are then no doubt. Each estimator has its own.

use super::{Doubt, Evidence, Judgement, Kind, UNSEEN_BOUND, is_stationary, tail};
use crate::Metric;
use crate::model::draws::{Draw, Role};

/// An interval is widened by no more than this share of its estimate, since the formulas are only rough.
pub(super) const MOST_ALLOWANCE: f64 = 0.05;

/// Control variates take out bias along with noise. What they leave of a bias is put at this many times the share that
/// they leave of the half-width, and at no less than these shares for a start and for a tail.
const LEFT_OVER: f64 = 3.0;
const LEAST_OF_START: f64 = 0.02;
const LEAST_OF_TAIL: f64 = 0.15;

/// They need so many relaxation times to fit a queue at all, and so many to have met its limit if it has one.
const RELAXATIONS_TO_FIT: f64 = 4.0;
const RELAXATIONS_TO_FILL: f64 = 100.0;

impl Evidence<'_> {
    /// Lifts the doubts that an allowance can replace, and takes the controlled estimates that are left with none.
    pub(super) fn make_allowances(&self, judgement: &mut Judgement) {
        for (&metric, &(value, half_width)) in
            self.estimates.iter().filter(|it| !self.results.splits.contains_key(it.0))
        {
            let is_own = |doubt: &Doubt| doubt.metric == metric && doubt.class.is_none();
            let doubts = Vec::from_iter(judgement.doubts.iter().filter(|doubt| is_own(doubt)));
            let held = Vec::from_iter(doubts.iter().copied().filter(|doubt| doubt.stands));
            if held.iter().any(|doubt| doubt.kind == Kind::Events || doubt.effect.is_none()) {
                continue;
            }
            let is_small = |sides: &[f64; 2]| sides[0].max(sides[1]) <= MOST_ALLOWANCE * value;
            let plain = Some(self.allowance(&held, |_| None)).filter(is_small);
            let controlled = self.results.controlled_estimate(metric).and_then(|estimate| {
                let share = estimate.half_width()? / half_width;
                let sides = self.allowance(&doubts, |kind| self.left_by_controls(kind, share));
                let sides = sides.map(|side| side + self.misfit(metric));
                let width = 2.0 * estimate.half_width()? + sides[0] + sides[1];
                let is_better = plain.is_none_or(|plain| width < 2.0 * half_width + plain[0] + plain[1]);
                (sides[0].max(sides[1]) <= MOST_ALLOWANCE * estimate.mean && is_better).then_some(sides)
            });
            judgement.plain.extend(plain.map(|sides| (metric, sides)));
            judgement.controlled.extend(controlled.map(|sides| (metric, sides)));
            let is_lifted = controlled.or(plain).is_some();
            judgement.doubts.iter_mut().for_each(|doubt| doubt.stands &= !(is_lifted && is_own(doubt)));
        }
    }

    /// How far `doubts` could move a metric down and up. `left` gives the share of a bias that an estimator leaves, if
    /// it takes any out. That may overshoot, so it counts on both sides.
    fn allowance(&self, doubts: &[&Doubt], left: impl Fn(Kind) -> Option<f64>) -> [f64; 2] {
        doubts.iter().fold([0.0; 2], |[below, above], doubt| {
            let effect = doubt.effect.unwrap_or(0.0);
            match (left(doubt.kind), doubt.raises(&self.results.model)) {
                (Some(share), _) => [below + share * effect, above + share * effect],
                (None, Some(true)) => [below, above + UNSEEN_BOUND * effect],
                (None, Some(false)) => [below + UNSEEN_BOUND * effect, above],
                (None, None) => [below + UNSEEN_BOUND * effect, above + UNSEEN_BOUND * effect],
            }
        })
    }

    /// Whether the backlog follows the work by one law however large it gets, so that a fit holds beyond what was seen.
    fn is_one_queue(&self) -> bool {
        let model = &self.results.model;
        is_stationary(model) && model.control.is_none() && self.queue.most_jobs.is_infinite() && self.queue.slots <= 1.0
    }

    /// What control variates leave of a bias, given the `share` that they leave of the half-width.
    fn left_by_controls(&self, kind: Kind, share: f64) -> Option<f64> {
        let enough = if self.queue.most_jobs.is_finite() { RELAXATIONS_TO_FILL } else { RELAXATIONS_TO_FIT };
        let least = match kind {
            Kind::Relaxation if self.results.sample.direct.seconds >= enough * self.queue.relaxation() => {
                LEAST_OF_START
            }
            Kind::LongWork if self.is_one_queue() => LEAST_OF_TAIL,
            _ => return None,
        };
        Some((LEFT_OVER * share).clamp(least, UNSEEN_BOUND))
    }

    /// How far a fit could be wrong where the run has not been: at the limit on the jobs, and at the longest work.
    fn misfit(&self, metric: Metric) -> f64 {
        if self.is_one_queue() || !metric.grows_with_backlog() {
            return 0.0;
        }
        let (queue, seen) = (&self.queue, &self.results.sample.measured);
        let (jobs, burst) = (seen.jobs.completed as f64, 1.0 + seen.jobs.waiting_seconds / seen.seconds);
        let work = self.draws.random().filter(|draw| matches!(draw.role, Role::Work | Role::Size | Role::Tasks));
        let unseen = |draw: &Draw| tail::unseen_share_of_square(draw.distribution, self.rate_of(draw) * seen.seconds);
        // Each job that is lost at the limit spares the others the time in which a full queue drains.
        let lost = (seen.jobs.rejected + seen.jobs.failed) as f64;
        let nears_limit = queue.most_jobs - queue.jobs < 2.0 * burst * jobs.ln() && lost < 30.0 * burst;
        let draining = queue.longest_wait() / (1.0 - queue.load).max(0.01);
        let spared = if nears_limit && queue.clients.is_none() { UNSEEN_BOUND * burst * draining / jobs } else { 0.0 };
        let seconds = work.map(unseen).fold(0.0, f64::max) * queue.held_up + spared;
        seconds * if metric == Metric::JobsInSystem { jobs / seen.seconds } else { 1.0 }
    }
}
