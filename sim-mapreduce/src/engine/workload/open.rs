//! Open arrivals: the jobs, or the sessions, that come whatever the cluster does.

use std::sync::Arc;

use sim_core::{Distribution, Level, LevelCursor, Seed, Stream};

use super::waits::Waits;
use crate::engine::kernel::{Clock, Draw, LevelStream, Owner};
use crate::model::{Arrivals, ClassArrivals, JobList};

#[derive(Clone)]
pub(crate) struct OpenArrivals {
    process: Process,
    stream: Stream,
    next_time: f64,
    /// The arrivals so far, and the parent of their jobs' seeds.
    count: u64,
    job_seeds: Seed,
    /// That of the next arrival, worked out while the processor has time to spare.
    next_job_seed: Seed,
}

#[derive(Clone)]
enum Process {
    /// Poisson at one rate, with this gap.
    Steady(Distribution),
    Poisson(Poisson),
    /// `lost` is what rounding took from the sum so far (Kahan), so that fixed gaps do not drift.
    Renewal {
        gap: Distribution,
        lost: f64,
        since: f64,
    },
    Listed {
        list: Arc<JobList>,
        upcoming: usize,
    },
    /// Listed, where some wait for others.
    Linked(Box<Waits>),
    Timetable {
        period: f64,
        at: Arc<[f64]>,
        upcoming: usize,
    },
    /// The arrivals are closed.
    None,
}

impl Process {
    fn poisson(rate: &Level<f64>, seed: Seed) -> Self {
        let gap = rate.constant().and_then(|rate| Distribution::exponential(1.0 / rate).ok());
        gap.map_or_else(|| Self::Poisson(Poisson::new(rate, seed)), Self::Steady)
    }
}

impl OpenArrivals {
    pub(crate) fn new(arrivals: &Arrivals, replication: Seed) -> Self {
        let process = match arrivals {
            Arrivals::Poisson { rate } | Arrivals::Sessions { rate, .. } => Process::poisson(rate, replication),
            Arrivals::Renewal { gap } => Process::Renewal { gap: gap.clone(), lost: 0.0, since: 0.0 },
            Arrivals::Listed(list) if list.has_waits() => Process::Linked(Box::new(Waits::new(list))),
            Arrivals::Listed(list) => Process::Listed { list: list.clone(), upcoming: 0 },
            Arrivals::Clients { .. } => Process::None,
        };
        Self::of_process(process, replication)
    }

    /// `seed` is the class's own.
    pub(super) fn of_class(arrivals: &ClassArrivals, seed: Seed) -> Self {
        let process = match arrivals {
            ClassArrivals::Poisson(rate) => Process::poisson(rate, seed),
            ClassArrivals::Renewal(gap) => Process::Renewal { gap: gap.clone(), lost: 0.0, since: 0.0 },
            ClassArrivals::Timetable { period, at } => {
                Process::Timetable { period: *period, at: at[..].into(), upcoming: 0 }
            }
        };
        Self::of_process(process, seed)
    }

    fn of_process(process: Process, replication: Seed) -> Self {
        let (stream, job_seeds) = (Draw::Gap.stream(Owner::Arrivals.seed(replication)), Owner::Jobs.seed(replication));
        let mut arrivals =
            Self { process, stream, next_time: 0.0, count: 0, job_seeds, next_job_seed: job_seeds.child(0) };
        match &arrivals.process {
            Process::Linked(waits) => arrivals.next_time = waits.next_time(),
            _ => arrivals.advance(),
        }
        arrivals
    }

    /// Where listed jobs wait for each other, the place in the list of the one that comes next.
    pub(crate) fn next_place(&self) -> Option<u64> {
        let Process::Linked(waits) = &self.process else { return None };
        waits.first().map(|first| first.1 as u64)
    }

    /// The job with this number has left, so those that waited for it may come.
    pub(crate) fn release(&mut self, now: f64, job: u64) {
        if let Process::Linked(waits) = &mut self.process {
            waits.release(now, job as usize);
            self.next_time = waits.next_time();
        }
    }

    /// When the next job comes, or infinity.
    #[inline]
    pub(crate) fn next_time(&self) -> f64 {
        self.next_time
    }

    /// What was drawn at the arrival `now`: the gap to the next, or the integral of a changing rate over that gap.
    #[inline]
    pub(crate) fn last_draw(&self, now: f64) -> f64 {
        if let Process::Poisson(poisson) = &self.process { poisson.drawn } else { self.next_time - now }
    }

    /// Takes the arrival that is due, and returns the seed of its job.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Seed {
        self.advance();
        self.add()
    }

    /// Counts an arrival beside those of the process, and returns the seed of its job.
    #[inline(always)]
    pub(crate) fn add(&mut self) -> Seed {
        self.count += 1;
        std::mem::replace(&mut self.next_job_seed, self.job_seeds.child(self.count))
    }

    pub(crate) fn fork(&mut self, clock: &Clock, fork: Seed) {
        (self.stream, self.job_seeds) = (Draw::Gap.stream(Owner::Arrivals.seed(fork)), Owner::Jobs.seed(fork));
        self.next_job_seed = self.job_seeds.child(self.count);
        match &mut self.process {
            Process::Steady(_) if clock.is_due(self.next_time) => {}
            Process::Steady(gap) => self.next_time = clock.now() + gap.sample(&mut self.stream),
            Process::Poisson(poisson) if clock.is_due(self.next_time) => {
                poisson.earlier = None;
                poisson.rate.redraw(self.next_time, LevelStream::Load.seed(fork));
            }
            Process::Poisson(poisson) => {
                poisson.rewind_to(clock.now());
                poisson.rate.redraw(clock.now(), LevelStream::Load.seed(fork));
                self.next_time = poisson.after(clock.now(), &mut self.stream);
            }
            Process::Renewal { gap, since, .. } => {
                self.next_time = clock.redrawn(gap, *since, self.next_time, &mut self.stream);
            }
            Process::Listed { .. } | Process::Linked(_) | Process::Timetable { .. } | Process::None => {}
        }
    }

    #[inline(always)]
    fn advance(&mut self) {
        match &self.process {
            Process::Steady(gap) => self.next_time += gap.sample(&mut self.stream),
            _ => self.advance_otherwise(),
        }
    }

    #[inline(never)]
    fn advance_otherwise(&mut self) {
        let last = self.next_time;
        self.next_time = match &mut self.process {
            Process::Poisson(poisson) => poisson.after(last, &mut self.stream),
            Process::Renewal { gap, lost, since } => {
                *since = last;
                let gap = gap.sample(&mut self.stream) + *lost;
                let next = (last + gap).max(last);
                *lost = gap - (next - last);
                next
            }
            Process::Listed { list, upcoming } => {
                *upcoming += 1;
                list.jobs.get(*upcoming - 1).map_or(f64::INFINITY, |job| job.at)
            }
            Process::Linked(waits) => {
                waits.pop();
                waits.next_time()
            }
            Process::Timetable { period, at, upcoming } => {
                let number = std::mem::replace(upcoming, *upcoming + 1);
                (number / at.len()) as f64 * *period + at[number % at.len()]
            }
            Process::Steady(_) | Process::None => f64::INFINITY,
        };
    }
}

#[derive(Clone)]
struct Poisson {
    /// At the time of the next arrival.
    rate: LevelCursor<f64>,
    /// The same before it last ran ahead of the clock.
    earlier: Option<LevelCursor<f64>>,
    unit: Distribution,
    /// Its last draw.
    drawn: f64,
    /// The period, and the arrivals expected in one.
    cycle: Option<(f64, f64)>,
}

impl Poisson {
    fn new(rate: &Level<f64>, replication: Seed) -> Self {
        Self {
            rate: LevelStream::Load.cursor(rate, replication),
            earlier: None,
            unit: Distribution::exponential(1.0).expect("1 is a valid mean"),
            drawn: 1.0,
            cycle: rate.period().map(|period| (period, period * rate.mean(f64::INFINITY))),
        }
    }

    fn rewind_to(&mut self, now: f64) {
        let Some(earlier) = self.earlier.take() else { return };
        self.rate = earlier;
        if let Some((period, _)) = self.cycle {
            self.rate.skip_cycles(((now - self.rate.next_time()) / period).floor().max(0.0));
        }
        while self.rate.next_time() <= now {
            self.rate.advance();
        }
    }

    /// Inversion: the next job comes when the integrated rate reaches a unit exponential.
    #[inline(always)]
    fn after(&mut self, mut time: f64, stream: &mut Stream) -> f64 {
        self.drawn = self.unit.sample(stream);
        let (mut needed, mut is_first_step) = (self.drawn, true);
        loop {
            let (rate, step_end) = (self.rate.value(), self.rate.next_time());
            let arrival = if rate > 0.0 { time + needed / rate } else { f64::INFINITY };
            if arrival < step_end || step_end.is_infinite() {
                return arrival;
            }
            if std::mem::take(&mut is_first_step) {
                self.earlier = Some(self.rate.clone());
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
