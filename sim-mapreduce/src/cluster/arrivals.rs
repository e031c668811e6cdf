//! Open arrivals: the jobs, or the sessions, that come whatever the cluster does.

use std::sync::Arc;

use sim_core::{Distribution, LevelCursor, Seed, Stream};

use super::streams::{Dial, Draw, Owner};
use crate::model::{Arrivals, JobList};

pub(super) struct OpenArrivals {
    process: Process,
    stream: Stream,
    next_time: f64,
}

enum Process {
    Poisson(Poisson),
    /// `lost` is what rounding took from the sum so far (Kahan), so that fixed gaps do not drift.
    Renewal {
        gap: Distribution,
        lost: f64,
    },
    Listed {
        list: Arc<JobList>,
        upcoming: usize,
    },
    /// The arrivals are closed.
    None,
}

impl OpenArrivals {
    pub(super) fn new(arrivals: &Arrivals, replication: Seed) -> Self {
        let process = match arrivals {
            Arrivals::Poisson { rate } | Arrivals::Sessions { rate, .. } => Process::Poisson(Poisson {
                rate: Dial::Load.cursor(rate, replication),
                unit: Distribution::exponential(1.0).expect("1 is a valid mean"),
                cycle: rate.period().map(|period| (period, period * rate.mean(f64::INFINITY))),
            }),
            Arrivals::Renewal { gap } => Process::Renewal { gap: gap.clone(), lost: 0.0 },
            Arrivals::Listed(list) => Process::Listed { list: list.clone(), upcoming: 0 },
            Arrivals::Clients { .. } => Process::None,
        };
        let mut arrivals =
            Self { process, stream: Draw::Gap.stream(Owner::Arrivals.seed(replication)), next_time: 0.0 };
        arrivals.advance();
        arrivals
    }

    /// When the next job comes, or infinity.
    #[inline]
    pub(super) fn next_time(&self) -> f64 {
        self.next_time
    }

    /// Moves on to the following job.
    #[inline(always)]
    pub(super) fn advance(&mut self) {
        let last = self.next_time;
        self.next_time = match &mut self.process {
            Process::Poisson(poisson) => poisson.after(last, &mut self.stream),
            Process::Renewal { gap, lost } => {
                let gap = gap.sample(&mut self.stream) + *lost;
                let next = (last + gap).max(last);
                *lost = gap - (next - last);
                next
            }
            Process::Listed { list, upcoming } => {
                *upcoming += 1;
                list.jobs.get(*upcoming - 1).map_or(f64::INFINITY, |job| job.at)
            }
            Process::None => f64::INFINITY,
        };
    }
}

struct Poisson {
    rate: LevelCursor<f64>,
    unit: Distribution,
    /// The period, and the arrivals expected in one.
    cycle: Option<(f64, f64)>,
}

impl Poisson {
    /// Inversion: the next job comes when the integrated rate reaches a unit exponential.
    #[inline(always)]
    fn after(&mut self, mut time: f64, stream: &mut Stream) -> f64 {
        let mut needed = self.unit.sample(stream);
        loop {
            let (rate, step_end) = (self.rate.value(), self.rate.next_time());
            let arrival = if rate > 0.0 { time + needed / rate } else { f64::INFINITY };
            if arrival < step_end || step_end.is_infinite() {
                return arrival;
            }
            needed = (needed - rate * (step_end - time)).max(0.0);
            time = step_end;
            self.rate.advance();
            if let Some((period, expected)) = self.cycle
                && needed > expected
            {
                let cycles = (needed / expected).floor();
                (needed, time) = (needed % expected, time + cycles * period);
                self.rate.skip_cycles(cycles);
                // A clock too coarse to tell one cycle from the next sees only the mean rate.
                if time + period == time {
                    return time;
                }
            }
        }
    }
}
