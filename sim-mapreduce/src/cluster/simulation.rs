use serde::{Deserialize, Serialize};
use sim_core::Seed;
use sim_core::stats::{Histogram, Recorder};

use super::actuators::Actuators;
use super::{Detail, Event, Halt, HaltCause, JobTotals, Purpose, Snapshot, TaskRun, Totals};
use crate::control::{Journal, Observation};
use crate::engine::observers::{Checkpoint, Inputs};
use crate::engine::{Engine, Pause};
use crate::model::{Model, Run};

const GLANCES_PER_SLICE: u32 = 4096;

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
    engine: Engine,
    actuators: Option<Actuators>,
    /// The response times of each class since the warm-up. They are large, and no part of a fork.
    responses: Vec<Recorder>,
}

/// What one or more replications measured after their warm-up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Measurement {
    pub(crate) totals: Totals,
    pub(crate) classes: Vec<(JobTotals, Histogram)>,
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
        let engine = Engine::new(model, run, purpose, replication);
        let responses = vec![Recorder::default(); model.workload.class_names().len()];
        Self { engine, actuators: Actuators::of(model), responses }
    }

    /// A copy that shares the past, and has the future that `seed` gives it. None if there is a controller, whose
    /// state cannot be copied.
    #[doc(hidden)]
    pub fn fork(&self, seed: Seed) -> Option<Self> {
        self.actuators.is_none().then(|| Self {
            engine: self.engine.fork(seed),
            actuators: None,
            responses: vec![Recorder::default(); self.responses.len()],
        })
    }

    /// The simulated time.
    pub fn time(&self) -> f64 {
        self.engine.time()
    }

    /// Whether it was advanced through all the events at `time`.
    #[doc(hidden)]
    pub fn has_reached(&self, time: f64) -> bool {
        self.engine.has_reached(time)
    }

    /// Whether the replication has reached its end, or halted.
    pub fn is_over(&self) -> bool {
        self.engine.is_over()
    }

    /// Whether the warm-up has ended.
    pub fn is_warm(&self) -> bool {
        self.engine.is_warm()
    }

    /// Roughly what share of the replication is done.
    pub fn progress(&self) -> f64 {
        self.engine.progress()
    }

    /// When something is next due, or infinity. Advancing to it handles exactly one instant.
    pub fn next_event_time(&self) -> f64 {
        self.engine.next_event_time()
    }

    /// Simulates through the events at `time`, or to the end of the replication if that is sooner.
    pub fn advance_to(&mut self, time: f64) -> Result<(), Halt> {
        while !self.advance_toward(time)? {}
        Ok(())
    }

    /// Does a few milliseconds' worth of [`Self::advance_to`], and says whether that was all.
    pub fn advance_toward(&mut self, time: f64) -> Result<bool, Halt> {
        let mut glances = 0;
        while glances < GLANCES_PER_SLICE {
            let glance = self.actuators.as_mut().map_or(f64::INFINITY, |actuators| actuators.next_glance(&self.engine));
            let is_due = glance.is_finite() && glance <= time.max(sim_core::instant_end(time));
            let answer = match (self.engine.advance_toward(if is_due { glance } else { time }), &mut self.actuators) {
                (Ok(Pause::Reading), Some(actuators)) => actuators.answer(&mut self.engine),
                (Ok(Pause::Arrived), Some(actuators)) if is_due && !self.engine.is_over() => {
                    glances += 1;
                    actuators.glance(&mut self.engine)
                }
                (pause, _) => {
                    self.record_responses();
                    return pause.map(|pause| pause == Pause::Arrived);
                }
            };
            if let Err(error) = answer {
                self.engine.halt(HaltCause::Controller(error));
            }
        }
        // The engine has arrived at each glance, and so has ended no slice of its own.
        self.record_responses();
        self.check_progress().map(|()| false)
    }

    /// Gives up a run that cannot end. Short steps do not, since their caller may yet change the cluster by hand.
    pub(crate) fn check_progress(&mut self) -> Result<(), Halt> {
        self.engine.check_progress()
    }

    /// Has a law that glances see what was done by hand.
    fn tell_the_law(&mut self) {
        self.actuators.iter_mut().for_each(|actuators| actuators.notice(self.engine.time()));
    }

    fn record_responses(&mut self) {
        match &mut self.responses[..] {
            [only] => only.record_all(self.engine.take_responses().map(|(_, response)| response)),
            classes => {
                self.engine.take_responses().for_each(|(class, response)| classes[class as usize].record(response))
            }
        }
    }

    /// Orders a size, within the limits on nodes and slots. It holds until the model's own next step, if any.
    pub fn set_size(&mut self, nodes: u32) {
        self.engine.set_size(nodes);
        self.tell_the_law();
    }

    /// Sets the proxy's limit. It holds until the model's own next step, if any.
    pub fn set_max_jobs(&mut self, limit: Option<u32>) {
        self.engine.set_max_jobs(limit);
    }

    /// Fails a node that is up or draining. Where nodes break down by themselves, it waits for a crew like any
    /// other. Elsewhere it is down for `outage` seconds.
    pub fn fail_node(&mut self, node: u32, outage: f64) {
        self.engine.fail_node(node as usize, outage);
        self.tell_the_law();
    }

    /// Submits so many jobs now. The arrivals must be Poisson or renewal.
    #[doc(hidden)]
    pub fn submit_jobs(&mut self, count: u32) {
        self.engine.submit_jobs(count);
        self.tell_the_law();
    }

    /// Whether a master is active.
    #[doc(hidden)]
    pub fn has_master(&self) -> bool {
        self.engine.has_master()
    }

    /// Holds up the tasks as if no master were active, or lets them start again. The model must have a master.
    pub(crate) fn set_has_master(&mut self, has_master: bool) {
        self.engine.set_has_master(has_master);
    }

    /// The cluster as it is now.
    pub fn snapshot(&self) -> Snapshot {
        self.engine.snapshot()
    }

    /// The totals from time 0, warm-up included.
    pub fn totals(&self) -> Totals {
        self.engine.totals()
    }

    /// What happened after the warm-up; nothing if that has not ended.
    pub(crate) fn measurement(&self) -> Measurement {
        let (totals, classes) = self.engine.totals_since_warmup();
        Measurement {
            totals,
            classes: classes.into_iter().zip(self.responses.iter().map(Recorder::histogram)).collect(),
        }
    }

    /// Keeps the sums for control variates. It must not have started.
    pub(crate) fn keep_controls(&mut self, inputs: Inputs) {
        self.engine.keep_controls(inputs);
    }

    /// Those sums at the ends of the batches after the warm-up, if they are kept.
    pub(crate) fn checkpoints(&self) -> Option<Vec<Checkpoint>> {
        self.engine.checkpoints()
    }

    /// The sensors' latest reading, as the controller saw it. None before the first, or without sensors.
    pub fn reading(&self) -> Option<&Observation> {
        self.engine.reading()
    }

    /// What the controller has counted, marked and warned of. None without a controller.
    pub fn journal(&self) -> Option<&Journal> {
        self.actuators.as_ref().map(|actuators| &actuators.journal)
    }

    /// Keeps the instants of the controller's events from here on, in [`Journal::marks`].
    #[doc(hidden)]
    pub fn keep_marks(&mut self) {
        self.actuators.iter_mut().for_each(|actuators| actuators.journal.keep_marks());
    }

    /// Sets how much is recorded from here on. Call [`Self::take_events`] often to bound memory.
    #[doc(hidden)]
    pub fn record(&mut self, detail: Detail) {
        self.engine.record(detail);
    }

    /// What was recorded since the last call, in order.
    #[doc(hidden)]
    pub fn take_events(&mut self) -> impl Iterator<Item = Event> {
        self.engine.take_events()
    }

    /// Whether a node has broken down and no crew has come yet.
    #[doc(hidden)]
    pub fn awaits_crew(&self, node: u32) -> bool {
        self.engine.awaits_crew(node as usize)
    }

    /// The work of a running task that is not shuffling: it shuffles while more than this is left.
    ///
    /// It takes time in proportion to the jobs in the cluster.
    #[doc(hidden)]
    pub fn work_after_shuffle(&self, run: TaskRun) -> Option<f64> {
        self.engine.work_after_shuffle(run)
    }

    /// The nodes that have a block on disk, up or not. Empty if it is lost, or if there is no such block.
    #[doc(hidden)]
    pub fn replicas(&self, block: u32) -> &[u32] {
        self.engine.replicas(block)
    }
}
