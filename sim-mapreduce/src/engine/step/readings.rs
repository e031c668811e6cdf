//! What can be seen of a replication. Looking changes nothing.

use super::Engine;
use crate::control::{Law, Observation};
use crate::engine::ids::{NodeState, Task};
use crate::engine::kernel::{Reader, Timer, earlier};
use crate::engine::observers::{Cause, Checkpoint, Controls, Detail, Event, Inputs, Kind, Snapshot, TaskRun};
use crate::engine::profile::{Features as F, Profile};
use crate::engine::totals::{DataTotals, JobTotals, Totals};

impl Engine {
    /// The totals from time 0, warm-up included.
    pub(crate) fn totals(&self) -> Totals {
        let (now, roster) = (self.time(), self.fleet.roster());
        let mut totals = Totals {
            data: self.blocks.as_ref().map_or_else(DataTotals::default, |blocks| blocks.totals(now)),
            up_node_seconds: roster.up_seconds(now),
            breakdowns: self.fleet.breakdowns(),
            rack_breakdowns: self.outages.rack_breakdowns(),
            ..self.meter.totals(now)
        };
        [totals.busy_slot_seconds, totals.busy_core_seconds] = self.workers.busy_seconds(now);
        (totals.paid_node_seconds, totals.cost) = self.fleet.paid(now);
        (totals.blackout_seconds, totals.blackouts) = roster.blackouts(now);
        if let Some(sensors) = &self.sensors {
            (totals.slo_violation_seconds, totals.slo_violations) = sensors.violations(now);
            totals.jobs.class_violation_seconds = sensors.class_violations(now).fold(0.0, |sum, class| sum + class.1);
        }
        totals
    }

    pub(super) fn class_totals(&self) -> Vec<JobTotals> {
        let mut classes = self.meter.class_totals(self.time());
        for (class, seconds) in self.sensors.iter().flat_map(|sensors| sensors.class_violations(self.time())) {
            classes[class].class_violation_seconds = seconds;
        }
        classes
    }

    /// The totals of all jobs and of each class since the warm-up; nothing if that has not ended.
    pub(crate) fn totals_since_warmup(&self) -> (Totals, Vec<JobTotals>) {
        let classes = self.class_totals();
        let Some((start, starts)) = self.meter.baseline() else {
            return (Totals::default(), vec![JobTotals::default(); classes.len()]);
        };
        (self.totals() - *start, classes.into_iter().zip(starts).map(|(class, start)| class - *start).collect())
    }

    /// The class and the response time of each job that completed since the warm-up and the last call.
    pub(crate) fn take_responses(&mut self) -> impl Iterator<Item = (u32, f64)> {
        self.meter.take_responses()
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let roster = self.fleet.roster();
        Snapshot {
            clients: self.clients.as_ref().map(|clients| clients.present()),
            jobs: self.jobs.count(),
            queued_jobs: self.queues.queued_jobs(self.features),
            running_tasks: self.workers.running_tasks(),
            size: roster.size(),
            nodes_up: roster.up(),
            nodes_booting: roster.count(NodeState::Booting),
            nodes_draining: roster.count(NodeState::Draining),
            nodes_down: roster.count(NodeState::Down),
            max_jobs: self.proxy.max_jobs(),
        }
    }

    pub(crate) fn record(&mut self, detail: Detail) {
        self.log.set_detail(detail);
        self.features.set(F::LOG, detail > Detail::Off);
    }

    pub(crate) fn take_events(&mut self) -> impl Iterator<Item = Event> {
        self.log.take_events()
    }

    pub(crate) fn awaits_crew(&self, node: usize) -> bool {
        self.fleet.awaits_crew(node)
    }

    /// The nodes that have a block on disk, up or not.
    pub(crate) fn replicas(&self, block: u32) -> &[u32] {
        self.blocks.as_ref().filter(|blocks| block < blocks.settings().blocks).map_or(&[], |it| it.holders(block))
    }

    /// The work of a running task that is not shuffling. It takes time in proportion to the jobs in the cluster.
    pub(crate) fn work_after_shuffle(&self, run: TaskRun) -> Option<f64> {
        let job = self.jobs.present().find(|&id| self.jobs[id].origin.number == run.job)?;
        let work = self.work_of(Task { stage: self.jobs[job].stages().nth(run.stage as usize)?, number: run.task });
        Some(work.total - work.shuffle)
    }
}

/// The sensors.
impl Engine {
    /// Their latest reading for the law.
    pub(crate) fn reading(&self) -> Option<&Observation> {
        self.sensors.as_ref()?.latest()
    }

    /// When the next idle node may be removed, of those that may not be yet.
    pub(crate) fn next_expiry(&self) -> f64 {
        self.idle_times.expired(self.time()).1
    }

    /// The part of a reading that holds at one moment, and needs no window.
    pub(crate) fn glance(&self) -> Observation {
        let state = self.snapshot();
        let asks_for_expiries =
            matches!(self.model.control.as_ref().map(|it| &it.law), Some(Law::DynamicAllocation(_)));
        Observation {
            time: self.time(),
            clients: state.clients,
            jobs: state.jobs,
            queue: state.queued_jobs,
            tasks: self.meter.unfinished_tasks(),
            running_tasks: state.running_tasks,
            waiting_tasks: self.jobs.ready_tasks(),
            free_slots: self.workers.free_slots(),
            idle_nodes: self.placement.idle_nodes(),
            expired_nodes: (asks_for_expiries && self.features.has(F::IDLE_TIMES))
                .then(|| self.idle_times.expired(self.time()).0),
            busy_cores: self.workers.busy_cores().into(),
            cores_up: u64::from(state.nodes_up) * u64::from(self.model.cluster.cores),
            nodes: state.size,
            nodes_up: state.nodes_up,
            nodes_booting: state.nodes_booting,
            nodes_draining: state.nodes_draining,
            nodes_down: state.nodes_down,
            max_jobs: state.max_jobs,
            ..Observation::default()
        }
    }

    pub(super) fn start_window(&mut self, reader: Reader) {
        let totals = self.totals();
        self.sensors.iter_mut().for_each(|sensors| sensors.start_window(&mut self.clock, reader, totals));
    }

    pub(super) fn take_reading(&mut self, reader: Reader) {
        let (totals, state) = (self.totals(), self.glance());
        let sensors = self.sensors.as_mut().expect("they set this timer");
        sensors.read(&mut self.clock, reader, totals, state);
        if let Some(reading) = sensors.latest().filter(|_| reader == Reader::Law && self.model.control.is_some()) {
            let cause = Cause::Reading { response_time: reading.response_time, jobs: reading.jobs };
            self.explain(|_| cause);
            self.stopping.stop();
        }
    }
}

/// The control variates.
impl Engine {
    /// Keeps their sums from the start of the replication, where it must be.
    pub(crate) fn keep_controls(&mut self, inputs: Inputs) {
        (self.controls, self.features) =
            (Some(Box::new(Controls::new(inputs, &self.plan))), self.features | F::CONTROLS);
        self.tell_controls_of_nodes(None);
        if self.is_warm() {
            self.end_batch();
        }
    }

    /// Those sums at the ends of the batches, from the end of the warm-up to now, if they are kept.
    pub(crate) fn checkpoints(&self) -> Option<Vec<Checkpoint>> {
        Some(self.controls.as_ref()?.checkpoints(self.totals()))
    }

    /// The first batch begins as the warm-up ends.
    #[cold]
    pub(super) fn end_batch(&mut self) {
        let totals = self.totals();
        self.controls.iter_mut().for_each(|controls| controls.end_batch(totals));
    }

    /// Nothing but a timer changes the hazards of a cluster of one size.
    #[inline]
    pub(super) fn tell_controls_of_nodes(&mut self, timer: Option<Timer>) {
        let Some(controls) = &mut self.controls else { return };
        let event = match timer {
            Some(Timer::Breakdown(_)) => Some(Kind::Breakdown),
            Some(Timer::RepairEnd(_)) => Some(Kind::Repair),
            _ => None,
        };
        let roster = self.fleet.roster();
        controls.note_nodes(
            self.clock.now(),
            event,
            [roster.up(), roster.count(NodeState::Down), self.fleet.busy_crews()],
        );
    }
}

/// The coordinates of splitting's importance: how near each kind of loss is. All have shown, so a fork has the same.
impl Engine {
    /// How many more jobs the proxy would admit, if its limit were no more than `most`.
    #[inline]
    pub(crate) fn room(&self, most: u32) -> u32 {
        self.proxy.max_jobs().map_or(most, |limit| limit.min(most)).saturating_sub(self.jobs.count())
    }

    /// The jobs in the cluster, and when the oldest arrived, or infinity.
    pub(crate) fn jobs_and_oldest(&self) -> (u32, f64) {
        (self.jobs.count(), self.jobs.present().map(|id| self.jobs[id].arrival).fold(f64::INFINITY, earlier))
    }

    /// From here on, keeps what [`Self::take_give_ups`] returns.
    pub(crate) fn weigh_give_ups(&mut self) {
        self.retries.weigh_give_ups();
    }

    /// Of the jobs with a continuous patience that has ended since the last call: how many were expected to give up, and
    /// how many did.
    pub(crate) fn take_give_ups(&mut self) -> (f64, f64) {
        self.retries.take_give_ups()
    }

    #[inline]
    pub(crate) fn nodes_up(&self) -> u32 {
        self.fleet.roster().up()
    }

    /// The most failed attempts of any task that is not done.
    pub(crate) fn most_failures(&self) -> u32 {
        let tasks = self.attempts.all().map(|attempt| attempt.task).chain(self.history.waiting_again());
        tasks.filter_map(|task| Some(self.past_of(task)?.failures)).max().unwrap_or(0)
    }

    /// The fewest replicas that any block has on nodes that are up, and on disk.
    pub(crate) fn fewest_replicas(&self) -> [u32; 2] {
        self.blocks.as_ref().map_or([0; 2], |blocks| blocks.fewest_replicas())
    }

    /// About how many events take as long as a fork does.
    pub(crate) fn fork_cost(&self) -> f64 {
        let blocks = self.model.storage.as_ref().map_or(0, |storage| storage.blocks);
        let tasks = self.workers.running_tasks();
        40.0 + f64::from(self.jobs.count() + 3 * self.fleet.roster().size() + 6 * tasks + 3 * blocks)
    }
}
