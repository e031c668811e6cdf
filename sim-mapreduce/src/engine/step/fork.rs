//! A copy of a running replication that shares its past and has a future of its own.
//!
//! Every stream is keyed afresh, and everything under way is drawn again, given how long it has lasted. A draw that
//! has already shown must stay, as the work of a task that `Restart` repeats. To keep a draw is always sound: it only
//! leaves the forks more alike.

use rand::RngExt;
use sim_core::{Distribution, Seed, Stream};

use super::Engine;
use crate::engine::fleet::NodeEvent;
use crate::engine::ids::{AttemptId, JobKey, Task, Work};
use crate::engine::jobs::AttemptState;
use crate::engine::kernel::{BlockTimer, Owner, Setting, Timer};
use crate::engine::profile::{Features as F, Profile};
use crate::model::draws::Role;

/// What holds one of the scenario's [draws](crate::model::draws) while it is under way, and so must draw it again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    /// The source of the arrivals, as its streams are keyed afresh.
    Source,
    /// A timer, by [`Engine::length`].
    Timer,
    Task,
    /// Nothing, as it shows as soon as it is drawn.
    None,
}

impl Holder {
    fn of(role: Role) -> Self {
        match role {
            Role::Gap | Role::Think | Role::Retry => Self::Source,
            Role::Delay | Role::Patience | Role::Backoff => Self::Timer,
            Role::Uptime(_) | Role::Downtime(_) | Role::Boot | Role::Replication => Self::Timer,
            Role::Work | Role::Launch => Self::Task,
            Role::SessionJobs | Role::Size | Role::Tasks | Role::Slowdown => Self::None,
        }
    }
}

impl Engine {
    /// Forks with equal seeds have the same future, and others independent ones.
    pub(crate) fn fork(&self, seed: Seed) -> Self {
        let mut fork = self.clone();
        fork.branch(self, seed);
        fork
    }

    /// Likewise for a cluster of one size without jobs, at a `time` before its next event. Only the uptimes are drawn
    /// again. Those must be, or what is learnt from the fork would foretell the failures of its parent.
    pub(crate) fn fork_keeping_downtimes(&self, seed: Seed, time: f64) -> Self {
        let mut fork = self.clone();
        fork.rekey(seed);
        fork.clock.set(time);
        fork.clock.fork(&mut Owner::Fork.seed(seed).stream(), |timer| self.mode_of(timer).and(self.length(timer)));
        fork
    }

    /// Gives a copy of `parent` a new future.
    fn branch(&mut self, parent: &Self, seed: Seed) {
        let (p, mut stream) = (self.features, Owner::Fork.seed(seed).stream());
        self.clock.set(self.time());
        self.rekey(seed);
        Setting::ALL.into_iter().for_each(|setting| self.schedule_step(setting));
        let is_held = |by: Holder| parent.model.random_roles().iter().any(|&role| Holder::of(role) == by);
        if is_held(Holder::Timer) {
            self.clock.fork(&mut stream, |timer| parent.length(timer));
        }
        for (rack, until) in self.outages.redraw(&mut self.clock) {
            for node in self.nodes_on(rack) {
                if self.fleet.is_held_by_rack(&self.clock, node) {
                    self.move_node(node, NodeEvent::RackRedrawn(until));
                }
            }
        }
        if !self.queues.discipline().foresees_work() {
            if is_held(Holder::Task) || p.has(F::RECORDS) {
                // Work that is taken off the cores and put back is no event.
                self.features.remove(F::LOG);
                self.redraw_work(&mut stream);
                self.features = p;
            }
            self.jobs
                .fork(Owner::Fork.seed(seed), |job, stage_plan, task| self.source.work(p, job, stage_plan, task).total);
        }
    }

    /// Has each part that draws key its streams afresh. Every part is named, so that a new one cannot be left out.
    fn rekey(&mut self, seed: Seed) {
        let Self {
            model: _,
            plan: _,
            features: _,
            clock,
            stopping: _,
            watchdog: _,
            arrivals,
            clients,
            class_arrivals,
            retries,
            proxy,
            source,
            jobs: _,
            history: _,
            attempts: _,
            queues: _,
            placement,
            holders: _,
            work_left: _,
            slow_start: _,
            speculator: _,
            locality: _,
            fleet,
            workers: _,
            outages,
            shocks,
            masters,
            idle_times: _,
            cold_starts: _,
            blocks,
            outputs: _,
            meter: _,
            log: _,
            sensors: _,
            controls: _,
        } = self;
        arrivals.fork(clock, seed);
        clients.iter_mut().for_each(|clients| clients.fork(clock, seed));
        class_arrivals.iter_mut().for_each(|arrivals| arrivals.fork(clock, seed));
        retries.fork(seed);
        proxy.fork(clock.now(), seed);
        source.fork(clock.now(), seed);
        placement.fork(seed);
        fleet.fork(clock.now(), seed);
        outages.fork(seed);
        shocks.iter_mut().for_each(|shocks| shocks.fork(seed));
        masters.iter_mut().for_each(|masters| masters.fork(seed));
        blocks.iter_mut().for_each(|blocks| blocks.fork(seed));
    }

    /// The distribution of the time that a timer ends, if there is one.
    pub(super) fn length(&self, timer: Timer) -> Option<&Distribution> {
        let model = &self.model;
        match timer {
            Timer::CleanupEnd(_) => Some(&model.hadoop.job_cleanup),
            Timer::SetupEnd(JobKey(_, job)) => Some(&self.jobs.graph(job).setup),
            Timer::LaunchEnd(_) => Some(&model.hadoop.job_launch),
            Timer::DelayEnd(stage) => Some(&self.jobs.stage_plan(stage).draws.as_ref()?.delay),
            Timer::GiveUp(JobKey(_, job)) => Some(&self.source.patience(self.jobs[job].origin.class)?.time),
            Timer::Resubmit(_, request) => Some(&self.source.patience(self.retries.class(request))?.pause),
            Timer::Breakdown(node) => Some(model.node_kind(node)?.uptime),
            Timer::RepairEnd(node) => Some(model.node_kind(node)?.repair),
            Timer::RackBreakdown(_) => Some(&model.failures.racks.as_ref()?.uptime),
            Timer::Shock(kind) => Some(&model.failures.shocks[kind].every),
            Timer::MasterBreakdown(_) => Some(&model.failures.master.as_ref()?.uptime),
            Timer::MasterRepairEnd(_) => Some(&model.failures.master.as_ref()?.repair),
            Timer::FailoverEnd => Some(&model.failures.master.as_ref()?.failover),
            Timer::Reclaim(_) => Some(&model.cluster.spot.as_ref()?.lifetime),
            Timer::Replacement(_) => Some(&model.cluster.spot.as_ref()?.gone),
            Timer::BootEnd(_) => Some(&model.cluster.boot),
            Timer::Blocks(BlockTimer::CopyEnd(_)) => Some(&model.storage.as_ref()?.re_replication.as_ref()?.copy),
            Timer::Blocks(BlockTimer::Restore(_)) => model.storage.as_ref()?.restore.as_ref(),
            Timer::Blocks(BlockTimer::Death(_))
            | Timer::Drained(_)
            | Timer::Outages
            | Timer::RackOutages
            | Timer::OutageEnd(_)
            | Timer::DrainTimeout(_)
            | Timer::Expiry(_)
            | Timer::SpeculatorWakes(_)
            | Timer::LocalityWait(_)
            | Timer::Step(_)
            | Timer::ClassArrival
            | Timer::WindowStart(_)
            | Timer::Reading(_) => None,
        }
    }

    fn redraw_work(&mut self, stream: &mut Stream) {
        let (p, now) = (self.features, self.clock.now());
        for task in Vec::from_iter(self.history.waiting_again()) {
            if let Some(left) = self.past_of(task).and_then(|past| past.left) {
                let left = self.redraw_task(task, left, stream);
                self.history.entry(self.jobs[task.stage].job, task).left = Some(left);
            }
        }
        if p.has(F::RECORDS) {
            self.outputs.at_risk().into_iter().for_each(|task| _ = self.settle_work(task));
            let attempts = Vec::from_iter(self.attempts.all().map(|attempt| attempt.id));
            return attempts.into_iter().for_each(|id| self.redraw_attempt(id, stream));
        }
        for node in 0..self.fleet.room() {
            if self.workers.load(node).tasks() > 0 {
                for (label, left) in self.workers.lift(p, now, node) {
                    let left = self.redraw_task(Task::from_label(label), left, stream);
                    self.workers.start(p, now, node, label, left * self.workers.slowdown(p, node));
                }
            }
        }
    }

    /// Draws the work of a task that has so much `left` again, if it may. Returns what it then has left.
    fn redraw_task(&mut self, task: Task, left: f64, stream: &mut Stream) -> f64 {
        let (old, job, stage_plan) = (self.work_of(task), self.jobs[task.stage].job, self.jobs.stage_plan(task.stage));
        let Some(draws) = &stage_plan.draws else { return left };
        // Work that ends within an instant is over, though rounding may leave a little.
        let margin = (self.clock.instant_end() - self.clock.now()).max(1e-12 * old.total);
        let (done, factor, past) = (old.total - left, self.jobs[job].origin.factor, self.history.entry(job, task));
        let mut above = |part: &Distribution, age: f64| Some(part.sample_above(age / factor, stream)? * factor);
        let mut redraw = || {
            // An early reduce has shown how long its shuffle is, or may have.
            let is_shuffling = done + margin < old.shuffle && !self.features.has(F::PHASES);
            let shuffle = draws.shuffle.as_ref().filter(|_| is_shuffling);
            let shuffle = shuffle.map_or(Some(old.shuffle), |shuffle| above(shuffle, done + margin))?;
            Some(Work { total: shuffle + above(&draws.work, done + margin - shuffle)?, shuffle })
        };
        let is_open =
            !past.is_settled && left > margin && stage_plan.first_wave == 0.0 && !self.features.has(F::COLD_START);
        let new = is_open.then(&mut redraw).flatten().unwrap_or(old);
        past.work = Some(new);
        // A job counts the first draw of each task.
        if past.redraws == 0 {
            self.jobs.add_work(job, new.total - old.total);
        }
        left + (new.total - old.total)
    }

    fn redraw_attempt(&mut self, id: AttemptId, stream: &mut Stream) {
        let (hadoop, attempt) = (&self.model.hadoop, self.attempts[id]);
        if attempt.state == AttemptState::Launching {
            let launch = hadoop.launch_of(self.jobs[attempt.task.stage].slot);
            self.attempts.pause(id, self.clock.redrawn(launch, attempt.launch, self.attempts.pause_end(id), stream));
        }
        let (done, failure) = (view!(self).work_done(&attempt), hadoop.attempt_failure);
        let goes_on = matches!(
            attempt.state,
            AttemptState::Launching | AttemptState::Shuffling | AttemptState::Waiting | AttemptState::Working
        ) && attempt.mark.is_none_or(|_| done < attempt.done);
        // An estimate of its end tells its work, and so does its not having failed yet.
        if !goes_on || hadoop.speculation.is_some() || failure > 0.0 {
            self.settle_work(attempt.task);
        }
        if !goes_on {
            return;
        }
        self.stop_stretch(id);
        self.remember_work(attempt.task);
        // A task that has not begun to work may have none to do, and a draw above its age would leave that out.
        let left = match attempt.state == AttemptState::Working {
            true => self.redraw_task(attempt.task, attempt.work - done, stream),
            false => attempt.work - done,
        };
        let (work, mut fails_at) = (done + left, attempt.fails_at);
        if failure > 0.0 && work > attempt.inherited {
            // A failure falls evenly over the work, and by Bayes' rule is the less likely the more is done.
            let share = (done - attempt.inherited) / (work - attempt.inherited);
            let fails = stream.random::<f64>() * (1.0 - failure * share) < failure * (1.0 - share);
            fails_at = if fails { done + stream.random::<f64>() * left } else { f64::INFINITY };
        }
        self.attempts.revise(id, work, fails_at);
        match attempt.state {
            AttemptState::Shuffling => {
                self.start_stretch(self.features, id, AttemptState::Shuffling, self.early_work(id))
            }
            AttemptState::Working => self.start_stretch(self.features, id, AttemptState::Working, work),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Purpose;
    use crate::model::{Breakdowns, Model, Spec};

    #[test]
    fn a_fork_that_keeps_its_downtimes_does_not_foretell_the_next_failure() {
        let (mut spec, time) =
            (Spec::without_jobs(sim_core::Level::fixed(1)), Distribution::exponential(100.0).unwrap());
        spec.failures.breakdowns = Some(Breakdowns::new(time.clone(), time, None));
        let model = Model::new(spec).unwrap();
        let parent = Engine::new(&model, model.run, Purpose::Splitting, 0);
        let start = parent.next_event_time() / 2.0;
        let wait = |seed| parent.fork_keeping_downtimes(Seed::new(seed), start).next_event_time() - start;
        let waits = Vec::from_iter((0..1000).map(wait));
        // Half of an exponential's draws are below ln 2 of its mean, and the count has a standard error of 16.
        let short = waits.iter().filter(|&&wait| wait < 100.0 * 2_f64.ln()).count();
        assert!((450..550).contains(&short) && waits.iter().all(|&wait| wait > 0.0), "{short}");
    }
}
