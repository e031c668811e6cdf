//! The simulations behind the live pictures. Each moves only when its page asks.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};
use sim_mapreduce::cluster::{Detail, Simulation};
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::model::{self, Model, Until, Warmup};

use super::chain::Chain;
use super::cluster_view::ClusterView;
use super::limits;
use super::measure::within_backlog;
use super::path::SamplePath;
use crate::{Error, Result, Scenario};

/// The most that one action moves the clock, or holds a node down: about 30 years.
const LONGEST: f64 = 1e9;
/// A frame ends at this many readings, since a law may take milliseconds for each.
const FRAME_READINGS: usize = 256;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Action {
    /// Runs for so many simulated seconds.
    Advance(f64),
    /// Runs to the next thing that can be seen.
    Step,
    Fail {
        node: u32,
        outage: f64,
    },
    /// Orders so many nodes more, or fewer.
    Resize(i32),
}

/// How a run is watched.
#[derive(Clone, Copy)]
pub(super) struct ViewOptions {
    /// Whether the student takes the place of the control law.
    pub(super) steer: bool,
    /// Whether the nodes that are up matter more than the jobs.
    pub(super) is_about_nodes: bool,
}

pub(super) struct Sessions {
    next: AtomicU64,
    /// The most recently used is last.
    open: Mutex<VecDeque<(u64, Arc<Mutex<Session>>)>>,
}

impl Default for Sessions {
    /// The numbers start at random, so that a page from before a restart names no other page's run. JavaScript holds
    /// 53 bits.
    fn default() -> Self {
        Self { next: (RandomState::new().hash_one(()) >> 12).into(), open: Mutex::default() }
    }
}

const SOUND: &str = "nothing panics while it holds the list";

impl Sessions {
    pub(super) fn start(&self, scenario: &Scenario, options: ViewOptions, replaces: Option<u64>) -> Result<Value> {
        let (model, mut session) = (scenario.model(), Session::new(scenario.model(), options)?);
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        let answer = json!({
            "session": number,
            "classes": model.workload.class_names(),
            "slots": model.cluster.slots.total(),
            "reduces": model.workload.has_reduces(),
            "sizes": model.size_range(),
            "slo": model.slo.and_then(|slo| slo.response_time),
            "law": model.control.as_ref().map(|control| control.law.name()),
            "end": if let Until::Time(end) = model.run.until { Some(end) } else { None },
            "path": session.path.label,
            "counts_nodes": session.path.counts_nodes,
            "has_patience": has_patience(model),
            "frame": session.frame(),
        });
        let mut open = self.open.lock().expect(SOUND);
        open.retain(|entry| Some(entry.0) != replaces);
        if open.len() == limits::SESSIONS {
            open.pop_front();
        }
        open.push_back((number, Arc::new(Mutex::new(session))));
        Ok(answer)
    }

    /// The next frame, or null if the run has been closed.
    pub(super) fn act(&self, number: u64, action: Action, progress: &dyn Progress) -> Result<Value> {
        let session = {
            let mut open = self.open.lock().expect(SOUND);
            let Some(index) = open.iter().position(|entry| entry.0 == number) else { return Ok(Value::Null) };
            open.make_contiguous()[index..].rotate_left(1);
            Arc::clone(&open[open.len() - 1].1)
        };
        let mut session = session.lock().map_err(|_| Error::run("this run has met a bug").help("press Restart"))?;
        session.act(action, progress)?;
        Ok(session.frame())
    }
}

fn has_patience(model: &Model) -> bool {
    model.workload.jobs.iter().any(|class| class.patience.is_some())
}

/// A simulation, and the readings of its sensors that the page has not had yet.
struct SensedRun {
    simulation: Simulation,
    read_at: f64,
    readings: Vec<Value>,
}

impl SensedRun {
    fn new(model: &Model) -> Self {
        Self { simulation: Simulation::new(model, 0), read_at: 0.0, readings: Vec::new() }
    }

    fn next_event_time(&self) -> f64 {
        if self.simulation.is_over() { f64::INFINITY } else { self.simulation.next_event_time() }
    }

    fn advance_to(&mut self, time: f64) -> Result<()> {
        within_backlog(&self.simulation)?;
        // One slice, so that even an instant without end can be left.
        self.simulation.advance_toward(time)?;
        if let Some(reading) = self.simulation.reading().filter(|reading| reading.time > self.read_at) {
            self.read_at = reading.time;
            self.readings.push(json!([reading.time, reading.response_time, self.simulation.snapshot().size]));
        }
        Ok(())
    }

    fn score(&mut self) -> Value {
        let totals = self.simulation.totals();
        json!({
            "readings": std::mem::take(&mut self.readings),
            "slo_violation_time": totals.slo_violation_seconds,
            "node_hours": totals.paid_node_seconds / 3600.0,
        })
    }
}

struct Session {
    shown: SensedRun,
    /// While the student steers: the law, on the same random numbers.
    rival: Option<SensedRun>,
    sizes: (u32, u32),
    view: ClusterView,
    chain: Option<Chain>,
    path: SamplePath,
    outages: Outages,
}

/// The totals count an outage once it has lasted. A student who stops the last node of a paused run sees it at once.
struct Outages {
    min_up: u32,
    is_out: bool,
    begun: u64,
}

impl Outages {
    fn follow(&mut self, nodes_up: u32) {
        let was_out = std::mem::replace(&mut self.is_out, nodes_up < self.min_up);
        self.begun += u64::from(self.is_out && !was_out);
    }
}

impl Session {
    fn new(model: &Model, ViewOptions { steer, is_about_nodes }: ViewOptions) -> Result<Self> {
        let mut spec = model.to_spec();
        spec.run.warmup = Warmup::Off;
        if matches!(model.run.until, Until::Jobs(_)) && !spec.workload.arrivals.are_finite() {
            spec.run.until = Until::Jobs(model::limits::JOBS);
        }
        let automatic = Model::new(spec.clone()).map_err(Error::input)?;
        let rival = (steer && model.control.is_some()).then(|| SensedRun::new(&automatic));
        if rival.is_some() {
            spec.cluster.platform = Some(model.platform());
            (spec.sensors, spec.control) = (model.active_sensors(), None);
        }
        let mut shown = SensedRun::new(&Model::new(spec).map_err(Error::input)?);
        // Only its cause tells a timeout from another failure, and a retry from a first attempt.
        shown.simulation.record(if has_patience(model) { Detail::Causes } else { Detail::Tasks });
        let view = ClusterView::new(model, &shown.simulation);
        let chain = Chain::of(model);
        let counts_nodes = is_about_nodes || chain.as_ref().is_some_and(Chain::counts_nodes);
        let path = SamplePath::new(&shown.simulation.snapshot(), counts_nodes);
        let outages = Outages { min_up: model.cluster.min_up, is_out: false, begun: 0 };
        let mut session = Self { shown, rival, sizes: model.size_range(), view, chain, path, outages };
        session.follow();
        Ok(session)
    }

    fn act(&mut self, action: Action, progress: &dyn Progress) -> Result<()> {
        let (now, told) = (self.shown.simulation.time(), self.view.told);
        match action {
            Action::Advance(seconds) => self.run(now + seconds.clamp(0.0, LONGEST), u64::MAX, progress)?,
            Action::Step => self.run(now + LONGEST, told + 1, progress)?,
            Action::Fail { node, outage } => {
                let simulations = std::iter::once(&mut self.shown).chain(&mut self.rival);
                simulations.for_each(|track| track.simulation.fail_node(node, outage.min(LONGEST)));
            }
            Action::Resize(change) if self.rival.is_some() => {
                let size = self.shown.simulation.snapshot().size.saturating_add_signed(change);
                self.shown.simulation.set_size(size.clamp(self.sizes.0, self.sizes.1));
            }
            Action::Resize(_) => return Err(Error::input("nobody steers this run by hand").help("press Restart")),
        }
        self.follow();
        Ok(())
    }

    /// Runs instant by instant up to `time`, or until so many events have been told, or the frame is full.
    fn run(&mut self, time: f64, told: u64, progress: &dyn Progress) -> Result<()> {
        let mut events = 0;
        while events < limits::FRAME_EVENTS
            && self.shown.readings.len() < FRAME_READINGS
            && self.view.told < told
            && !self.shown.simulation.is_over()
            && !self.shown.simulation.has_reached(time)
            && !progress.is_interrupted()
        {
            let next = self.rival.iter().map(SensedRun::next_event_time).fold(self.shown.next_event_time(), f64::min);
            for track in std::iter::once(&mut self.shown).chain(&mut self.rival) {
                track.advance_to(next.min(time))?;
            }
            events += self.follow().max(1);
        }
        Ok(())
    }

    /// Brings the picture up to date, and counts the events that took.
    fn follow(&mut self) -> u64 {
        let simulation = &mut self.shown.simulation;
        let events = simulation.take_events().map(|event| self.view.note(event)).count();
        let (now, snapshot) = (simulation.time(), simulation.snapshot());
        self.chain.iter_mut().for_each(|chain| chain.follow(now, &snapshot));
        self.path.follow(now, &snapshot);
        self.outages.follow(snapshot.nodes_up);
        events as u64
    }

    fn frame(&mut self) -> Value {
        let score = self.shown.score();
        let simulation = &self.shown.simulation;
        let (snapshot, totals) = (simulation.snapshot(), simulation.totals());
        let jobs = totals.jobs;
        json!({
            "time": simulation.time(),
            "over": simulation.is_over(),
            "picture": self.view.frame(simulation),
            "chain": self.chain,
            "path": self.path.frame(),
            "jobs": snapshot.jobs,
            "tasks": snapshot.running_tasks,
            "clients": snapshot.clients,
            "max_jobs": snapshot.max_jobs,
            "size": snapshot.size,
            "arrived": jobs.arrived,
            "rejected": jobs.rejected,
            "completed": jobs.completed,
            "failed": jobs.failed,
            "outages": totals.blackouts.max(self.outages.begun),
            "response_seconds": jobs.response_seconds,
            "job_seconds": jobs.job_seconds,
            "score": score,
            "rival": self.rival.as_mut().map(SensedRun::score),
        })
    }
}
