use std::collections::BTreeMap;

use sim_core::{Level, LevelCursor, Seed, Timers};

use super::actuators::Actuators;
use super::arrivals::OpenArrivals;
use super::clients::Clients;
use super::event::Log;
use super::failures::Health;
use super::instant::{Setting, Timer};
use super::job::{Jobs, Task};
use super::meter::Meter;
use super::nodes::Nodes;
use super::racks::Racks;
use super::roster::Roster;
use super::scheduler::ReadyJobs;
use super::sensors::Sensors;
use super::size::Boots;
use super::storage::Storage;
use super::streams::{Dial, Owner, Purpose};
use super::tracker::Tracker;
use super::watchdog::Watchdog;
use super::workload::JobSource;
use super::{Detail, Event, Halt};
use crate::model::{Arrivals, Model, Run, Until, Warmup, limits};

/// One replication, which can be advanced, inspected and acted on.
///
/// Pausing and looking change nothing: the same model and number give the same events.
///
/// ```
/// use sim_core::{Distribution, Level};
/// use sim_mapreduce::cluster::Simulation;
/// use sim_mapreduce::model::{Arrivals, JobClass, MapPhase, Model, Spec};
///
/// // A ten-second job every five seconds is too much for one node, and just enough for two.
/// let job = JobClass::new("job", MapPhase::new(Distribution::one(), Distribution::fixed(10.0)?));
/// let arrivals = Arrivals::Renewal { gap: Distribution::fixed(5.0)? };
/// let mut simulation = Simulation::new(&Model::new(Spec::new(arrivals, vec![job], Level::fixed(1)))?, 0);
/// simulation.advance_to(100.0)?;
/// assert_eq!(simulation.snapshot().jobs, 11);
/// simulation.set_size(2);
/// simulation.advance_to(1000.0)?;
/// assert_eq!(simulation.snapshot().jobs, 11);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Simulation {
    pub(super) model: Model,
    pub(super) until: Until,
    warmup: Warmup,
    /// The start of the latest instant, and its end.
    pub(super) now: f64,
    pub(super) instant_end: f64,
    /// The latest time asked for, up to which nothing more happens.
    reached: f64,
    /// The count of completions that ends the warm-up or the run.
    pub(super) milestone: u64,
    pub(super) outcome: Option<Result<(), Halt>>,
    /// What is left of the current slice.
    pub(super) passes_left: u32,
    pub(super) timers: Timers<Timer>,

    pub(super) arrivals: OpenArrivals,
    pub(super) clients: Option<Box<Clients>>,
    pub(super) job_seeds: Seed,
    /// That of the next open arrival, worked out while the processor has time to spare.
    pub(super) next_job_seed: Seed,
    pub(super) source: JobSource,
    pub(super) scale: LevelCursor<f64>,
    pub(super) limit: Option<LevelCursor<u32>>,
    pub(super) max_jobs: Option<u32>,

    pub(super) jobs: Jobs,
    pub(super) ready: ReadyJobs,
    /// Tasks that lost their node, with the work they need.
    pub(super) displaced: BTreeMap<Task, f64>,
    pub(super) tracker: Box<Tracker>,

    pub(super) size: LevelCursor<u32>,
    pub(super) nodes: Nodes,
    pub(super) roster: Roster,
    pub(super) boots: Boots,
    pub(super) health: Health,
    pub(super) racks: Racks,
    pub(super) storage: Option<Box<Storage>>,

    pub(super) sensors: Option<Box<Sensors>>,
    pub(super) actuators: Option<Box<Actuators>>,

    pub(super) meter: Meter,
    pub(super) log: Log,
    pub(super) watchdog: Watchdog,
}

impl Simulation {
    /// The replication with the given number, before anything has happened.
    ///
    /// A warm-up of `Auto` counts as none; an [`Experiment`](crate::experiment::Experiment) chooses one.
    pub fn new(model: &Model, replication: u32) -> Self {
        Self::planned(model, model.run, Purpose::Measure, replication)
    }

    /// Like [`Self::new`], with `run` in place of the model's own.
    pub(crate) fn planned(model: &Model, run: Run, purpose: Purpose, replication: u32) -> Self {
        let seed = purpose.seed(run.seed, replication);
        let mut simulation = Self {
            model: model.clone(),
            until: run.until,
            warmup: run.warmup,
            now: 0.0,
            instant_end: sim_core::instant_end(0.0),
            reached: 0.0,
            milestone: u64::MAX,
            outcome: None,
            passes_left: 0,
            timers: Timers::default(),
            arrivals: OpenArrivals::new(&model.workload.arrivals, seed),
            clients: Clients::of(&model.workload.arrivals, seed).map(Box::new),
            job_seeds: Owner::Jobs.seed(seed),
            next_job_seed: Owner::Jobs.seed(seed).child(0),
            source: JobSource::new(&model.workload),
            scale: Dial::Scale.cursor(&model.workload.scale, seed),
            limit: model.admission.max_jobs.as_ref().map(|limit| Dial::MaxJobs.cursor(limit, seed)),
            max_jobs: model.admission.max_jobs.as_ref().map(Level::initial),
            jobs: Jobs::default(),
            ready: ReadyJobs::new(model.cluster.scheduler),
            displaced: BTreeMap::new(),
            tracker: Box::new(Tracker::new(model)),
            size: Dial::Size.cursor(&model.cluster.nodes, seed),
            nodes: Nodes::new(&model.cluster),
            roster: Roster::new(),
            boots: Boots::new(seed),
            health: Health::new(seed),
            racks: Racks::new(model, seed),
            storage: Storage::of(model, seed).map(Box::new),
            sensors: Sensors::of(model).map(Box::new),
            actuators: Actuators::of(model).map(Box::new),
            meter: Meter::new(model.workload.class_names().len()),
            log: Log::default(),
            watchdog: Watchdog::default(),
        };
        simulation.start();
        simulation
    }

    fn start(&mut self) {
        self.start_nodes(self.size.value() as usize);
        self.storage.iter_mut().for_each(|storage| storage.write_all());
        self.schedule_outages();
        self.start_racks();
        self.start_sensors();
        Setting::ALL.into_iter().for_each(|setting| self.schedule_step(setting));
        match self.warmup {
            Warmup::Jobs(jobs) if jobs > 0 => self.milestone = jobs,
            Warmup::Time(time) if time > 0.0 => {}
            _ => self.pass_milestone(),
        }
        self.end_if_drained();
    }

    /// The simulated time.
    pub fn time(&self) -> f64 {
        self.now.max(self.reached)
    }

    /// Whether it was advanced through all the events at `time`.
    #[doc(hidden)]
    pub fn has_reached(&self, time: f64) -> bool {
        self.reached >= time
    }

    /// Whether the replication has reached its end, or halted.
    pub fn is_over(&self) -> bool {
        self.outcome.is_some()
    }

    /// Whether the warm-up has ended.
    pub fn is_warm(&self) -> bool {
        self.meter.is_warm()
    }

    /// Roughly what share of the replication is done.
    pub fn progress(&self) -> f64 {
        let completed = self.meter.completed as f64;
        match (self.until, &self.model.workload.arrivals) {
            _ if self.is_over() => 1.0,
            (Until::Time(end), _) => self.time() / end,
            (Until::Jobs(_), _) if self.is_warm() => completed / self.milestone as f64,
            (Until::Drained, Arrivals::Listed(list)) => (completed + self.meter.failed as f64) / list.jobs.len() as f64,
            _ => 0.0,
        }
    }

    /// Simulates through the events at `time`, or to the end of the replication if that is sooner.
    pub fn advance_to(&mut self, time: f64) -> Result<(), Halt> {
        while !self.advance_toward(time)? {}
        Ok(())
    }

    /// Does a few milliseconds' worth of [`Self::advance_to`], and says whether that was all.
    pub fn advance_toward(&mut self, time: f64) -> Result<bool, Halt> {
        let warmup_end = match self.warmup {
            Warmup::Time(end) if !self.is_warm() => end,
            _ => f64::INFINITY,
        };
        let run_end = if let Until::Time(end) = self.until { end } else { f64::INFINITY };
        let stop = time.min(warmup_end).min(run_end).max(self.reached);
        let all_done = !self.is_over() && self.run_slice(stop);
        let arrived = all_done && stop.is_finite();
        if arrived {
            self.reached = stop;
            if stop >= warmup_end {
                self.pass_milestone();
            } else if stop >= run_end {
                self.outcome = Some(Ok(()));
            }
        } else if !self.is_over() {
            self.watch(all_done);
        }
        self.outcome.clone().transpose().map(|ended| ended.is_some() || (arrived && stop >= time))
    }

    /// Ends the warm-up, or after that the run.
    #[cold]
    pub(super) fn pass_milestone(&mut self) {
        if self.is_warm() {
            self.outcome = Some(Ok(()));
            return;
        }
        self.end_warmup();
        if let Until::Jobs(jobs) = self.until {
            self.milestone = self.meter.completed + jobs;
        }
    }

    #[inline]
    pub(super) fn end_if_drained(&mut self) {
        if matches!(self.until, Until::Drained) && self.jobs.count() == 0 && self.arrivals_are_over() {
            self.outcome = Some(Ok(()));
        }
    }

    /// Orders a size, within the limits on nodes and slots. It holds until the model's own next step, if any.
    pub fn set_size(&mut self, nodes: u32) {
        if !self.is_over() {
            let most = limits::SLOTS / u64::from(self.model.cluster.slots.total());
            self.set_clock(self.time());
            self.resize(nodes.min(limits::NODES).min(most as u32));
            if self.tracker.is_on { self.dispatch() } else { self.fill_slots() }
        }
    }

    /// Sets the proxy's limit. It holds until the model's own next step, if any.
    pub fn set_max_jobs(&mut self, limit: Option<u32>) {
        self.max_jobs = limit;
    }

    /// Sets how much is recorded from here on. Call [`Self::take_events`] often to bound memory.
    #[doc(hidden)]
    pub fn record(&mut self, detail: Detail) {
        self.log.detail = detail;
    }

    /// What was recorded since the last call, in order.
    #[doc(hidden)]
    pub fn take_events(&mut self) -> impl Iterator<Item = Event> {
        self.log.events.drain(..)
    }
}
