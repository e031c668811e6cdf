//! Jobs that gave up, and are submitted again.

use sim_core::{Seed, Slab};

use crate::engine::ids::JobId;
use crate::engine::kernel::{Clock, Owner, Timer};
use crate::model::{Patience, is_continuous};

#[derive(Clone)]
pub(crate) struct Retries {
    /// The requests that pause before they are submitted again.
    pausing: Slab<Request>,
    /// For each job, the retries that its request has used.
    used: Vec<u32>,
    seeds: Seed,
    count: u64,
    exposure: Option<Box<Exposure>>,
}

/// The hazard of giving up, summed over the time that each job was exposed to it.
#[derive(Clone, Default)]
struct Exposure {
    /// For each job, when its patience began, while it runs.
    since: Vec<Option<f64>>,
    expected: f64,
    counted: f64,
}

/// What somebody wants done, in however many submissions.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) class: u32,
    pub(crate) client: u32,
    pub(crate) retries: u32,
}

impl Retries {
    pub(crate) fn new(replication: Seed) -> Self {
        Self {
            pausing: Slab::default(),
            used: Vec::new(),
            seeds: Owner::Retries.seed(replication),
            count: 0,
            exposure: None,
        }
    }

    pub(crate) fn fork(&mut self, fork: Seed) {
        self.seeds = Owner::Retries.seed(fork);
    }

    pub(crate) fn are_pending(&self) -> bool {
        self.pausing.count() > 0
    }

    /// The class of the request that pauses at `place`.
    pub(crate) fn class(&self, place: u32) -> u32 {
        self.pausing[place].class
    }

    pub(crate) fn used(&self, job: JobId) -> u32 {
        self.used[job.0 as usize]
    }

    pub(crate) fn set_used(&mut self, job: JobId, retries: u32) {
        self.used.resize(self.used.len().max(job.0 as usize + 1), 0);
        self.used[job.0 as usize] = retries;
    }

    /// Has a request pause if it has a retry left, and says whether it had.
    pub(crate) fn pause(&mut self, clock: &mut Clock, request: Request, patience: &Patience) -> bool {
        let (seed, has_retry) = (self.next_seed(), request.retries < patience.retries);
        if has_retry {
            let place = self.pausing.insert(Request { retries: request.retries + 1, ..request });
            clock.after(patience.pause.sample(&mut seed.stream()), Timer::Resubmit(self.count, place));
        }
        has_retry
    }

    /// Ends a pause, and returns the request with the seed of its next job.
    pub(crate) fn resume(&mut self, place: u32) -> (Request, Seed) {
        self.pausing.remove(place);
        (self.pausing[place], self.next_seed())
    }

    pub(crate) fn weigh_give_ups(&mut self) {
        self.exposure = Some(Box::default());
    }

    pub(crate) fn take_give_ups(&mut self) -> (f64, f64) {
        self.exposure
            .as_mut()
            .map_or((0.0, 0.0), |it| (std::mem::take(&mut it.expected), std::mem::take(&mut it.counted)))
    }

    /// A job's patience begins.
    pub(crate) fn expose(&mut self, job: JobId, now: f64) {
        self.set_used(job, 0);
        if let Some(exposure) = &mut self.exposure {
            exposure.since.resize(self.used.len(), None);
            exposure.since[job.0 as usize] = Some(now);
        }
    }

    /// It ends, unless it has already.
    pub(crate) fn end_exposure(&mut self, job: JobId, now: f64, patience: &Patience, gave_up: bool) {
        if let Some(exposure) = self.exposure.as_mut().filter(|_| is_continuous(&patience.time))
            && let Some(since) = exposure.since.get_mut(job.0 as usize).and_then(Option::take)
        {
            exposure.expected -= patience.time.survival(now - since).clamp(f64::MIN_POSITIVE, 1.0).ln();
            exposure.counted += f64::from(gave_up);
        }
    }

    fn next_seed(&mut self) -> Seed {
        self.count += 1;
        self.seeds.child(self.count)
    }
}
