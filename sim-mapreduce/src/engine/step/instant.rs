//! The event loop, and the order of things that happen at once.

use super::Engine;
use crate::engine::fleet::NodeEvent;
use crate::engine::ids::JobKey;
use crate::engine::kernel::{BlockTimer, Setting, Timer, earlier};
use crate::engine::observers::{Cause, Detail};
use crate::engine::profile::{Batch, Controlled, Features as F, Phased, Plain, Profile, Recorded, Serial};

impl Engine {
    /// When something is next due, or infinity.
    pub(crate) fn next_event_time(&self) -> f64 {
        let p = self.features;
        earlier(earlier(self.next_arrival(p), self.next_timer(p)), self.workers.next_finish()).max(self.time())
    }

    /// When anything but a finish or an arrival is next due.
    #[inline(always)]
    fn next_timer(&self, p: impl Profile) -> f64 {
        match p.has(F::PHASES) {
            true => earlier(
                self.clock.next_timer(),
                earlier(self.attempts.next_pause_end(), self.speculator.next_estimate()),
            ),
            false => self.clock.next_timer(),
        }
    }

    #[inline(always)]
    pub(super) fn is_more_than_a_finish_due(&self, p: impl Profile) -> bool {
        self.clock.is_due(earlier(self.next_arrival(p), self.next_timer(p)))
    }

    /// Handles a bounded number of the instants up to `stop`. Returns true if none is left.
    pub(super) fn run_slice(&mut self, stop: f64) -> bool {
        if self.stopping.resume() {
            self.pass_after_timers(self.features);
        }
        let (features, last) = (self.features, if stop.is_finite() { sim_core::instant_end(stop) } else { f64::MAX });
        let all_done = (Serial::of(features).map(|p| self.run_passes(p, last)))
            .or_else(|| Controlled::of(features).map(|p| self.run_passes(p, last)))
            .or_else(|| Batch::of(features).map(|p| self.run_passes(p, last)))
            .or_else(|| Plain::of(features).map(|p| self.run_passes(p, last)))
            .or_else(|| Recorded::of(features).map(|p| self.run_passes(p, last)))
            .or_else(|| Phased::of(features).map(|p| self.run_passes(p, last)))
            .unwrap_or_else(|| self.run_passes(features, last));
        self.assert_invariants();
        all_done
    }

    /// Most instants hold one finish or one arrival, and are settled here. The others get a whole [`Self::pass`].
    #[inline(never)]
    fn run_passes(&mut self, p: impl Profile, last: f64) -> bool {
        while self.stopping.take_pass() {
            let (finish, arrival, timer) = (self.workers.next_finish(), self.next_arrival(p), self.next_timer(p));
            let other = earlier(arrival, timer);
            let is_settled = if self.workers.finishes_by(other) {
                if !self.reach(finish, last) {
                    return true;
                }
                let is_alone = !self.clock.is_due(other);
                if self.end_stretch(p, is_alone) || self.stopping.is_stopped() {
                    continue;
                }
                !self.clock.is_due(self.workers.next_finish()) && !self.is_more_than_a_finish_due(p)
            } else if !self.reach(other, last) {
                return true;
            } else if self.clock.is_due(earlier(finish, timer)) {
                false
            } else {
                self.take_arrivals(p);
                true
            };
            if is_settled { self.fill_slots(p) } else { self.pass(p.phases()) }
        }
        false
    }

    /// Moves the clock to the instant of `next`, unless that is after `last`.
    #[inline(always)]
    fn reach(&mut self, next: f64, last: f64) -> bool {
        if !self.clock.is_due(next) {
            if next > last {
                return false;
            }
            self.clock.set(next);
        }
        true
    }

    /// One pass over an instant: finishes, ends of pauses, timers, arrivals, estimates, and then filling slots.
    #[inline(never)]
    fn pass(&mut self, p: impl Profile) {
        while self.clock.is_due(self.workers.next_finish()) && !self.stopping.is_stopped() {
            self.end_one_of_many_stretches();
        }
        if self.clock.is_due(self.attempts.next_pause_end()) && !self.stopping.is_stopped() {
            self.end_pauses(p);
        }
        if self.clock.is_due(self.clock.next_timer()) {
            self.fire_timers();
        }
        if !self.stopping.is_stopped() {
            self.pass_after_timers(p);
        }
    }

    #[inline(never)]
    fn end_one_of_many_stretches(&mut self) {
        self.end_stretch(self.features, false);
    }

    /// A reading is the last of the timers, so a pass that stopped for one goes on here.
    #[inline(always)]
    fn pass_after_timers(&mut self, p: impl Profile) {
        self.end_if_drained(p);
        if self.clock.is_due(self.next_arrival(p)) {
            self.take_arrivals_after_anything();
        }
        while self.clock.is_due(self.speculator.next_estimate()) {
            self.estimate_end(p);
        }
        if p.has(F::PHASES) { self.fill_slots(p) } else { self.fill_slots_after_anything() }
    }

    #[inline(never)]
    fn take_arrivals_after_anything(&mut self) {
        self.take_arrivals(self.features);
    }

    #[inline(never)]
    pub(super) fn fill_slots_after_anything(&mut self) {
        self.fill_slots(self.features);
    }

    #[inline(never)]
    fn fire_timers(&mut self) {
        let mut previous = None;
        while !self.stopping.is_stopped()
            && let Some(timer) = self.clock.pop_due(previous)
        {
            previous = Some(timer);
            self.meter.count_event();
            if self.log.wants(Detail::Causes) {
                self.cause_of(timer).into_iter().for_each(|cause| self.explain(|_| cause));
            }
            self.fire(timer);
            self.tell_controls_of_nodes(Some(timer));
        }
    }

    #[inline(always)]
    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::CleanupEnd(JobKey(_, job)) => self.end_cleanup(job),
            Timer::SetupEnd(JobKey(_, job)) => self.end_setup(job),
            Timer::LaunchEnd(JobKey(_, job)) => self.end_launch(job),
            Timer::DelayEnd(stage) => self.end_delay(stage),
            Timer::GiveUp(JobKey(_, job)) => self.give_up(job),
            Timer::Drained(node) => self.let_go_if_drained(node),
            Timer::Breakdown(node) => self.break_down(node),
            Timer::Reclaim(node) => self.move_node_and_crews(node, NodeEvent::Reclaim),
            Timer::Outages => self.start_outages(),
            Timer::RackBreakdown(rack) => self.break_rack(rack),
            Timer::RackOutages => self.start_rack_outages(),
            Timer::Shock(kind) => self.strike(kind),
            Timer::MasterBreakdown(master) => self.fail_master(master),
            Timer::MasterRepairEnd(master) => self.repair_master(master),
            Timer::FailoverEnd => self.end_failover(),
            Timer::RepairEnd(node) => self.end_repair(node),
            Timer::OutageEnd(node) => self.move_node(node, NodeEvent::OutageEnd),
            Timer::Replacement(node) => self.move_node(node, NodeEvent::Order),
            Timer::BootEnd(node) => self.move_node(node, NodeEvent::BootEnd),
            Timer::DrainTimeout(node) => self.move_node(node, NodeEvent::Leave),
            Timer::Expiry(node) => self.move_node(node, NodeEvent::Expiry),
            Timer::Blocks(timer) => {
                self.blocks.iter_mut().for_each(|blocks| blocks.fire(&mut self.clock, timer));
                self.explain_replicas();
            }
            Timer::SpeculatorWakes(stage) => {
                self.speculator.wake(stage);
                self.review(stage);
            }
            Timer::LocalityWait(stage) => {
                self.locality.end_wait(stage);
                self.review(stage);
            }
            Timer::Step(setting) => self.step(setting),
            Timer::Resubmit(_, request) => self.resubmit(request),
            Timer::ClassArrival => self.take_class_arrivals(),
            Timer::WindowStart(reader) => {
                self.excuse_sensor_event();
                self.start_window(reader);
            }
            Timer::Reading(reader) => {
                self.excuse_sensor_event();
                self.take_reading(reader);
            }
        }
    }

    /// What the log says of a timer that has no event of its own.
    #[cold]
    fn cause_of(&self, timer: Timer) -> Option<Cause> {
        Some(match timer {
            Timer::SetupEnd(JobKey(job, _)) => Cause::SetUp { job },
            Timer::LaunchEnd(JobKey(job, _)) => Cause::Launched { job },
            Timer::GiveUp(JobKey(job, _)) => Cause::GaveUp { job },
            Timer::Resubmit(..) => Cause::Retry { job: self.meter.jobs().arrived },
            Timer::LocalityWait(stage) => Cause::LocalityWaitOver { job: self.jobs.job_of(stage).origin.number },
            Timer::DrainTimeout(node) => Cause::DrainTimeout { node: node as u32 },
            Timer::Breakdown(node) => Cause::Breakdown { node: node as u32 },
            Timer::Reclaim(node) => Cause::Reclaimed { node: node as u32 },
            Timer::RepairEnd(node) => Cause::Repaired { node: node as u32 },
            Timer::Expiry(node) => Cause::Expired { node: node as u32 },
            Timer::Blocks(BlockTimer::Death(node)) => Cause::ReplicasMissing { node },
            Timer::Blocks(BlockTimer::Restore(block)) => Cause::BlockRestored { block },
            _ => return None,
        })
    }

    fn step(&mut self, setting: Setting) {
        match setting {
            Setting::Size => {
                let size = self.fleet.step();
                self.resize(size);
            }
            Setting::MaxJobs => {
                let max_jobs = self.proxy.step();
                self.order_limit(max_jobs);
            }
            Setting::Clients => {
                let count = self.clients.as_mut().expect("they set this timer").step(self.clock.now());
                self.explain(|_| Cause::Clients { count });
            }
            Setting::Scale => {
                let factor = self.source.step();
                self.explain(|_| Cause::Scale { factor });
            }
        }
        self.schedule_step(setting);
    }

    /// When a setting next steps, or infinity.
    pub(super) fn next_step(&self, setting: Setting) -> f64 {
        match setting {
            Setting::Size => self.fleet.next_step(),
            Setting::MaxJobs => self.proxy.next_step(),
            Setting::Clients => self.clients.as_ref().map_or(f64::INFINITY, |clients| clients.next_step()),
            Setting::Scale => self.source.next_step(),
        }
    }

    pub(super) fn schedule_step(&mut self, setting: Setting) {
        self.clock.at(self.next_step(setting), Timer::Step(setting));
    }

    /// What holds between passes, at a cost that does not grow with the cluster.
    fn assert_invariants(&self) {
        let (p, meter, running) = (self.features, &self.meter, u64::from(self.workers.running_tasks()));
        debug_assert!(self.queues.queued_jobs(p) <= self.jobs.count(), "a job that has left is in no queue");
        debug_assert!(self.workers.busy_cores() <= self.workers.running_tasks(), "a task on a core has a slot");
        debug_assert!(self.jobs.count() > 0 || running + self.jobs.ready_tasks() == 0, "no task outlives its job");
        debug_assert!(self.jobs.count() > 0 || meter.unfinished_tasks() == 0, "every task is finished or given up");
        debug_assert!(self.jobs.count() > 0 || self.history.is_empty(), "a job takes the past of its tasks along");
        debug_assert!(
            p.has(F::SPECULATION | F::OUTPUTS) || running + self.jobs.ready_tasks() <= meter.unfinished_tasks(),
            "a task runs once"
        );
        debug_assert!(
            self.stopping.is_stopped()
                || self.lacks_master(p)
                || self.queues.next_pool(p, self.placement.has_free_slot(p)).is_none(),
            "no slot is idle while a task that fits it is in a queue"
        );
    }
}
