//! The steps toward an outage that a [tree](super::tree) can force: a failure, or a very long downtime.

use std::ops::Range;

use sim_core::{Distribution, RESOLUTION, Seed, Stream};

use super::Source;
use super::tree::STEP;
use crate::engine::FailureMode;
use crate::model::{Model, is_continuous};

/// A downtime is long from so many times its mean, which an exponential one hardly ever is.
const LONG: f64 = 20.0;

/// The longest class of downtimes begins where this share of their mean square is left.
const NEGLIGIBLE: f64 = 1e-3;

/// A tail that needs more classes than this is beyond sampling.
const MOST_CLASSES: usize = 16;

/// Below this many times the shortest mean downtime, the clock still resolves it to a few percent.
const CLOCK_RANGE: f64 = 1e14;

#[derive(Clone)]
pub(super) enum Kind {
    Failure(FailureMode),
    /// A draw of this distribution falls in this range.
    Long(Distribution, Range<f64>),
}

#[derive(Clone)]
pub(super) struct Move {
    pub(super) kind: Kind,
    /// About how many come in a second. Of a long downtime, exactly how many in a draw.
    pub(super) rate: f64,
    /// About how long its damage lasts.
    pub(super) seconds: f64,
}

/// The moves of a scenario, and its scales of time.
#[derive(Clone)]
pub(in crate::experiment) struct Moves {
    /// The failures come first.
    pub(super) all: Vec<Move>,
    pub(super) failures: usize,
    /// Whether every uptime has a hazard. The others end only by chance.
    pub(in crate::experiment) are_complete: bool,
    /// About how many events there are in a second.
    pub(super) event_rate: f64,
    /// The time in which the nodes forget being new, and the time after which the clock is too coarse.
    pub(super) memory: f64,
    pub(super) horizon: f64,
}

impl Moves {
    /// None if nothing fails, or if a downtime has a tail that cannot be sampled.
    pub(in crate::experiment) fn of(model: &Model) -> Option<Self> {
        let (sources, mut all, mut longs) = (Source::of(model), Vec::<Move>::new(), Vec::<Move>::new());
        let has_hazard = |source: &Source| match (source.mode, &model.failures.master) {
            (FailureMode::Uncovered, Some(master)) => is_continuous(&master.uptime),
            _ => is_continuous(&source.breakdowns.uptime),
        };
        for source in &sources {
            let (repair, is_alike) = (&source.breakdowns.repair, |other: &&Source| other.mode == source.mode);
            if has_hazard(source) && !all.iter().any(|it| it.is_failure(source.mode)) {
                let seconds = sources.iter().filter(is_alike).map(|it| it.breakdowns.repair.mean()).sum();
                all.push(Move { kind: Kind::Failure(source.mode), rate: source.rate(), seconds });
            }
            if !longs.iter().any(|it| it.is_drawn_from(repair)) {
                longs.extend(long_downtimes(repair)?);
            }
        }
        let failures = all.len();
        all.extend(longs);
        let means = sources.iter().map(|source| source.breakdowns.repair.mean());
        let event_rate = 2.0 * sources.iter().map(Source::rate).sum::<f64>();
        (event_rate > 0.0).then(|| Self {
            all,
            failures,
            are_complete: sources.iter().all(has_hazard),
            event_rate,
            memory: sources.iter().map(Source::memory).fold(64.0 / event_rate, f64::max),
            horizon: CLOCK_RANGE * means.filter(|&mean| mean > 0.0).fold(f64::INFINITY, f64::min),
        })
    }

    /// Whether there is more to force than the failures of one kind of unit.
    pub(in crate::experiment) fn are_several(&self) -> bool {
        self.all.len() > 1
    }

    /// Whether a draw of so many `seconds` from a `time` is of a class that mostly has none under way.
    pub(super) fn is_seldom_under_way(&self, time: &Distribution, seconds: f64) -> bool {
        let holds =
            |it: &&Move| it.is_drawn_from(time) && matches!(&it.kind, Kind::Long(_, range) if range.contains(&seconds));
        self.all.iter().find(holds).is_some_and(|class| self.event_rate * class.rate * class.seconds < 1.0)
    }

    /// The work that a tree may need for its warm-up and a few of its longest episodes, in plain events.
    pub(in crate::experiment) fn least_work(&self) -> f64 {
        STEP * self.event_rate * (self.memory + 32.0 * self.all.iter().map(|it| it.seconds).fold(0.0, f64::max))
    }
}

impl Move {
    pub(super) fn is_failure(&self, mode: FailureMode) -> bool {
        matches!(self.kind, Kind::Failure(own) if own == mode)
    }

    /// Copies of one field share their parameters, and fields that are only equal are classed apart.
    pub(super) fn is_drawn_from(&self, time: &Distribution) -> bool {
        matches!(&self.kind, Kind::Long(own, _) if std::ptr::eq(own.family(), time.family()))
    }
}

/// Draws a `time` given that it is in `range`, which holds at least half of what lies beyond its start.
pub(super) fn draw_within(time: &Distribution, range: &Range<f64>, stream: &mut Stream) -> f64 {
    let draws = std::iter::repeat_with(|| time.sample_above(range.start.next_down(), stream).unwrap_or(range.start));
    draws.into_iter().find(|draw| range.contains(draw)).unwrap_or(range.start)
}

/// The classes of the long draws of a `time`, if it has any that matter. None if they cannot be forced.
fn long_downtimes(time: &Distribution) -> Option<Vec<Move>> {
    let second_moment = Some(time.second_moment()).filter(|it| it.is_finite())?;
    let lengths = Vec::from_iter((0..60).map(|step| LONG * time.mean() * 4_f64.powi(step)));
    let mut beyond = 0.0;
    let last = lengths.iter().rposition(|&length| {
        beyond += time.survival(length) * (2.0 * length).powi(2);
        beyond > NEGLIGIBLE * second_moment
    });
    let mut starts = Vec::<f64>::new();
    for &length in last.map_or(&[][..], |last| &lengths[..=last]) {
        if starts.last().is_none_or(|&start| time.survival(length) <= time.survival(start) / 2.0) {
            starts.push(length);
        }
    }
    // A draw of 0 is over before it can be replaced.
    let can_be_zero = !is_continuous(time) && time.survival(RESOLUTION) < 1.0;
    let class = |(number, &start): (usize, &f64)| {
        let (range, mut stream) =
            (start..starts.get(number + 1).copied().unwrap_or(f64::INFINITY), Seed::new(0).stream());
        let seconds = (0..16).map(|_| draw_within(time, &range, &mut stream)).sum::<f64>() / 16.0;
        Move { rate: time.survival(start) - time.survival(range.end), seconds, kind: Kind::Long(time.clone(), range) }
    };
    (starts.is_empty() || (starts.len() <= MOST_CLASSES && !can_be_zero))
        .then(|| starts.iter().enumerate().map(class).collect())
}
