//! The event loop, and the order of things that happen at once.

use super::job::JobId;
use super::sensors::Reader;
use super::storage::StorageTimer;
use super::tracker::AttemptId;
use super::{Cause, Detail, Simulation};

/// The sparse events, declared in the order they take within an instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Timer {
    Attempt(AttemptId),
    CleanupEnd(JobId),
    SetupEnd(JobId),
    LaunchEnd(JobId),
    Breakdown(usize),
    Outages,
    RackBreakdown(usize),
    RackOutages,
    RepairEnd(usize),
    OutageEnd(usize),
    BootEnd(usize),
    Expiry(usize),
    Storage(StorageTimer),
    Estimate(AttemptId),
    LocalityWait(JobId),
    Step(Setting),
    WindowStart(Reader),
    Reading(Reader),
}

/// What a level can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Setting {
    Size,
    MaxJobs,
    Clients,
    Scale,
}

impl Setting {
    pub(super) const ALL: [Self; 4] = [Self::Size, Self::MaxJobs, Self::Clients, Self::Scale];
}

/// Enough to make a pause free, and few enough to pause every few milliseconds.
const PASSES_PER_SLICE: u32 = 1 << 15;

#[inline]
pub(super) fn earlier(a: f64, b: f64) -> f64 {
    // Times are never NaN, which `f64::min` spends instructions on.
    if a < b { a } else { b }
}

impl Simulation {
    /// Handles a bounded number of the instants up to `stop`. Returns true if none is left.
    pub(super) fn run_slice(&mut self, stop: f64) -> bool {
        if self.tracker.is_on { self.run_passes::<true>(stop) } else { self.run_passes::<false>(stop) }
    }

    /// Compiled twice, so that the plain rules pay nothing for the tracker.
    #[inline(never)]
    fn run_passes<const TRACKED: bool>(&mut self, stop: f64) -> bool {
        let last = if stop.is_finite() { sim_core::instant_end(stop) } else { f64::MAX };
        self.passes_left = PASSES_PER_SLICE;
        while self.passes_left > 0 {
            self.passes_left -= 1;
            let next_other = earlier(self.next_arrival(), self.timers.next_time());
            // What comes next is hard to guess, and a wrong guess costs less the sooner it is found out.
            if !TRACKED && self.nodes.next_finish() <= next_other {
                if !self.reach(self.nodes.next_finish(), last) {
                    return true;
                }
                self.pass(next_other > self.instant_end);
            } else {
                if !self.reach(if TRACKED { earlier(self.nodes.next_finish(), next_other) } else { next_other }, last) {
                    return true;
                }
                match TRACKED {
                    true => self.tracked_pass(),
                    false if self.nodes.next_finish() <= self.instant_end => self.crowded_pass(),
                    false => self.pass_after_completions(),
                }
            }
            if self.outcome.is_some() {
                break;
            }
        }
        false
    }

    #[inline]
    pub(super) fn set_clock(&mut self, now: f64) {
        (self.now, self.instant_end) = (now, sim_core::instant_end(now));
    }

    /// Moves the clock to the instant of `next`, unless that is after `last`.
    #[inline(always)]
    fn reach(&mut self, next: f64, last: f64) -> bool {
        if next > self.instant_end {
            if next > last {
                return false;
            }
            self.set_clock(next);
        }
        true
    }

    /// One pass over an instant in which a task is due: completions, timers, arrivals, and then filling slots.
    #[inline(always)]
    fn pass(&mut self, only_tasks_are_due: bool) {
        if self.finish_task(only_tasks_are_due) || self.outcome.is_some() {
            return;
        }
        match only_tasks_are_due
            && self.nodes.next_finish() > self.instant_end
            && self.next_arrival() > self.instant_end
        {
            true => self.fill_slots(),
            false => self.crowded_pass(),
        }
    }

    /// A pass, or the rest of one, with any number of tasks due.
    #[inline(never)]
    fn crowded_pass(&mut self) {
        while self.nodes.next_finish() <= self.instant_end {
            self.finish_task(false);
            if self.outcome.is_some() {
                return;
            }
        }
        self.pass_after_completions();
    }

    #[inline(always)]
    fn pass_after_completions(&mut self) {
        if self.timers.next_time() <= self.instant_end {
            self.fire_timers();
        }
        if self.next_arrival() <= self.instant_end {
            self.take_arrivals();
            self.end_if_drained();
        }
        self.fill_slots();
    }

    /// The same under the tracker, where a timer too can end a job, and so the run.
    fn tracked_pass(&mut self) {
        while self.nodes.next_finish() <= self.instant_end && !self.is_over() {
            self.end_stretch();
        }
        if self.timers.next_time() <= self.instant_end && !self.is_over() {
            self.fire_timers();
        }
        if self.next_arrival() <= self.instant_end && !self.is_over() {
            self.take_arrivals();
            self.end_if_drained();
        }
        if !self.is_over() {
            self.dispatch();
        }
    }

    #[inline(never)]
    fn fire_timers(&mut self) {
        let mut previous = None;
        while !self.is_over()
            && let Some(timer) = self.timers.pop_due(self.now, previous)
        {
            previous = Some(timer);
            self.meter.timers += 1;
            if self.log.detail >= Detail::Causes {
                self.note_timer(timer);
            }
            match timer {
                Timer::Attempt(attempt) => self.end_pause(attempt),
                Timer::CleanupEnd(job) => self.end_cleanup(job),
                Timer::SetupEnd(job) => self.end_setup(job),
                Timer::LaunchEnd(job) => self.open_job(job),
                Timer::Breakdown(node) => self.break_down(node),
                Timer::Outages => self.start_outages(),
                Timer::RackBreakdown(rack) => self.break_rack(rack),
                Timer::RackOutages => self.start_rack_outages(),
                Timer::RepairEnd(node) => self.end_repair(node),
                Timer::OutageEnd(node) => self.end_outage(node),
                Timer::BootEnd(node) => self.bring_up(node),
                Timer::Expiry(node) => self.give_up_node(node),
                Timer::Storage(timer) => self.fire_storage_timer(timer),
                Timer::Estimate(attempt) => self.estimate_end(attempt),
                Timer::LocalityWait(job) => self.end_locality_wait(job),
                Timer::Step(setting) => self.step(setting),
                Timer::WindowStart(reader) => self.start_window(reader),
                Timer::Reading(reader) => self.take_reading(reader),
            }
        }
        self.end_if_drained();
    }

    fn step(&mut self, setting: Setting) {
        match (setting, &mut self.limit, &mut self.clients) {
            (Setting::Size, ..) => {
                self.size.advance();
                self.resize(self.size.value());
            }
            (Setting::MaxJobs, Some(limit), _) => {
                limit.advance();
                self.max_jobs = Some(limit.value());
                self.log.note_cause(self.now, || Cause::Limit { max_jobs: self.max_jobs });
            }
            (Setting::Clients, _, Some(clients)) => {
                clients.count.advance();
                self.log.note_cause(self.now, || Cause::Clients { count: clients.count.value() });
                clients.follow_count(self.now);
            }
            (Setting::Scale, ..) => {
                self.scale.advance();
                self.log.note_cause(self.now, || Cause::Scale { factor: self.scale.value() });
            }
            (Setting::MaxJobs | Setting::Clients, ..) => unreachable!("a level that is not there has no step"),
        }
        self.schedule_step(setting);
    }

    /// When a setting next steps, if ever.
    pub(super) fn next_step(&self, setting: Setting) -> Option<f64> {
        let time = match setting {
            Setting::Size => self.size.next_time(),
            Setting::MaxJobs => self.limit.as_ref()?.next_time(),
            Setting::Clients => self.clients.as_ref()?.count.next_time(),
            Setting::Scale => self.scale.next_time(),
        };
        time.is_finite().then_some(time)
    }

    pub(super) fn schedule_step(&mut self, setting: Setting) {
        if let Some(time) = self.next_step(setting) {
            self.timers.schedule(Timer::Step(setting), time);
        }
    }
}
