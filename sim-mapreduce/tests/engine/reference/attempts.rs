//! Tasks in slots: how they share a node, and how they end.

use sim_mapreduce::model::{Phase, Recovery};

use super::stages::{StageId, State};
use super::{INSTANT, NEVER, Reference, constant};

/// When an attempt took its slot: the time, and then its job, stage, task and node.
pub(crate) type Start = (f64, [usize; 4]);

#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pub(super) number: usize,
    pub(super) stage: StageId,
    pub(super) task: usize,
    pub(super) node: usize,
    pub(super) state: AttemptState,
    pub(super) is_early: bool,
    pub(super) work: f64,
    pub(super) done: f64,
    /// The factor on its time for straggling and for reading from afar.
    slowdown: f64,
    /// It fails on having done this much.
    fails_at: f64,
    pub(super) began: f64,
    /// When its timing began, and what it had done by then.
    pub(super) timed_from: (f64, f64),
    pub(super) next_estimate: f64,
    pub(super) estimated_end: Option<f64>,
}

/// What an attempt does, and until what time or up to what work.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AttemptState {
    Launching(f64),
    Blocked(f64),
    Shuffling(f64),
    Waiting,
    Working,
    Reporting(f64),
    Lost,
}

impl Attempt {
    fn goal(&self) -> Option<f64> {
        match self.state {
            AttemptState::Shuffling(goal) => Some(goal.min(self.fails_at)),
            AttemptState::Working => Some(self.work.min(self.fails_at)),
            _ => None,
        }
    }

    fn pause_end(&self) -> f64 {
        if let AttemptState::Launching(end) | AttemptState::Blocked(end) | AttemptState::Reporting(end) = self.state {
            end
        } else {
            NEVER
        }
    }
}

impl Reference<'_> {
    /// The attempts on each node, among those that count.
    pub(super) fn loads_of(&self, counts: impl Fn(&Attempt) -> bool) -> Vec<u32> {
        let mut loads = vec![0; self.nodes.len()];
        self.attempts
            .iter()
            .filter(|it| it.state != AttemptState::Lost && counts(it))
            .for_each(|it| loads[it.node] += 1);
        loads
    }

    pub(super) fn loads(&self) -> Vec<u32> {
        self.loads_of(|_| true)
    }

    /// The attempts that use each node's cores.
    pub(super) fn working(&self) -> Vec<u32> {
        self.loads_of(|attempt| attempt.goal().is_some())
    }

    pub(super) fn attempts_of(&self, stage: StageId) -> impl Iterator<Item = &Attempt> {
        self.attempts.iter().filter(move |attempt| attempt.stage == stage)
    }

    pub(super) fn twin(&self, of: &Attempt) -> Option<usize> {
        self.attempts_of(of.stage).find(|it| it.task == of.task && it.number != of.number).map(|twin| twin.number)
    }

    pub(super) fn attempt(&mut self, number: usize) -> &mut Attempt {
        self.attempts.iter_mut().find(|attempt| attempt.number == number).unwrap()
    }

    /// The work a second that an attempt on each node gets.
    fn speeds(&self) -> Vec<f64> {
        let (cores, contention) = (f64::from(self.model.cluster.cores), self.model.cluster.contention);
        let speed = |tasks: f64| (cores / tasks).min(1.0) / (1.0 + contention * (tasks - cores).max(0.0));
        let groups = self.model.cluster.groups.iter().flat_map(|group| vec![group.speed; group.nodes as usize]);
        let nodes = groups.chain(std::iter::repeat(1.0));
        self.working().into_iter().zip(nodes).map(|(tasks, node)| node * speed(tasks.into())).collect()
    }

    pub(super) fn do_work(&mut self, seconds: f64) {
        let speeds = self.speeds();
        for attempt in self.attempts.iter_mut().filter(|attempt| attempt.goal().is_some()) {
            attempt.done += seconds * speeds[attempt.node] / attempt.slowdown;
        }
    }

    /// When each attempt reaches its goal at the present speeds.
    fn goal_times(&self) -> Vec<f64> {
        let speeds = self.speeds();
        let time = |it: &Attempt| it.goal().map(|goal| self.now + (goal - it.done) * it.slowdown / speeds[it.node]);
        self.attempts.iter().map(|attempt| time(attempt).unwrap_or(NEVER)).collect()
    }

    pub(super) fn next_attempt_event(&self) -> f64 {
        let timers = self.attempts.iter().flat_map(|attempt| [attempt.pause_end(), attempt.next_estimate]);
        timers.chain(self.goal_times()).fold(NEVER, f64::min)
    }

    fn next_heartbeat(&self, node: usize) -> f64 {
        let hadoop = &self.model.hadoop;
        let least = hadoop.heartbeat_per_node.unwrap_or(0.0) * f64::from(self.size.value());
        let (period, offset) = (hadoop.heartbeat.max(least), (node as f64 * (5_f64.sqrt() - 1.0) / 2.0).fract());
        let mut beats = (0..).map(|beat| (f64::from(beat) + offset) * period);
        if period == 0.0 { self.now } else { beats.find(|&time| time >= self.now - INSTANT).unwrap() }
    }

    pub(super) fn start_attempt(&mut self, id: StageId, task: usize, node: usize) {
        let (now, number, running) = (self.now, self.starts.len(), self.attempts_of(id).count());
        self.starts.push((now, [id.0, id.1, task, node]));
        self.nodes[node].idle_since = None;
        let (hadoop, draws) = (&self.model.hadoop, self.chance.attempt_draws(number));
        let of_reduces = hadoop.reduce_launch.as_ref().filter(|_| self.stage(id).slot == Phase::Reduce);
        let launch = constant(of_reduces.unwrap_or(&hadoop.task_launch));
        self.jobs[id.0].fate.start.get_or_insert(now);
        let is_early = self.is_early(id);
        let cluster = &self.model.cluster;
        let cold = if self.nodes[node].tasks_started < cluster.slots.total() { cluster.cold_start } else { 0.0 };
        self.nodes[node].tasks_started += 1;
        let stage = self.stage_mut(id);
        stage.tasks[task].state = State::Running;
        let warming = if running == stage.most_attempts { stage.first_wave } else { 0.0 };
        stage.most_attempts = stage.most_attempts.max(running + 1);
        let (work, done) = (stage.tasks[task].work + warming + cold, stage.tasks[task].kept);
        self.attempts.push(Attempt {
            number,
            stage: id,
            task,
            node,
            state: AttemptState::Launching(self.next_heartbeat(node) + launch),
            is_early,
            work,
            done,
            slowdown: draws.slowdown,
            fails_at: draws.failure.map_or(NEVER, |share| done + share * (work - done)),
            began: now,
            timed_from: (now, 0.0),
            next_estimate: NEVER,
            estimated_end: None,
        });
        self.end_pause_if_due(number);
    }

    fn is_early(&self, id: StageId) -> bool {
        self.maps_of(id).is_some() && !self.has_input(id)
    }

    pub(super) fn finish_tasks(&mut self) {
        while let Some(index) = self.goal_times().into_iter().position(|time| self.is_due(time)) {
            let attempt = &mut self.attempts[index];
            attempt.done = attempt.goal().unwrap();
            let (number, has_worked) =
                (attempt.number, attempt.state == AttemptState::Working || attempt.done >= attempt.fails_at);
            if has_worked { self.report(number) } else { self.proceed(number) }
        }
        for number in Vec::from_iter(self.attempts.iter().map(|attempt| attempt.number)) {
            self.end_pause_if_due(number);
        }
    }

    fn end_pause_if_due(&mut self, number: usize) {
        let attempt = self.attempts.iter().find(|it| it.number == number && self.is_due(it.pause_end()));
        let Some(&attempt) = attempt else { return };
        match attempt.state {
            AttemptState::Launching(_) => match self.read_factor(attempt.stage, attempt.task, attempt.node) {
                Some(factor) => {
                    self.attempt(number).slowdown *= factor;
                    self.proceed(number);
                }
                None => {
                    let end = self.now + self.model.storage.as_ref().unwrap().read_timeout;
                    (self.attempt(number).state, self.attempt(number).fails_at) =
                        (AttemptState::Blocked(end), attempt.done);
                }
            },
            AttemptState::Blocked(_) => self.report(number),
            _ => self.conclude(attempt),
        }
    }

    fn proceed(&mut self, number: usize) {
        let Attempt { stage, task, done, .. } = *self.attempt(number);
        if !self.is_early(stage) {
            self.attempt(number).state = AttemptState::Working;
            return self.start_timing(number);
        }
        let maps = self.stage(self.maps_of(stage).unwrap()).tasks.len() as f64;
        let goal = self.stage(stage).tasks[task].shuffle * (maps - 1.0) / maps;
        self.attempt(number).is_early = true;
        self.attempt(number).state =
            if done >= goal - INSTANT { AttemptState::Waiting } else { AttemptState::Shuffling(goal) };
    }

    pub(super) fn release_early_reduces(&mut self, stage: StageId) {
        for Attempt { number, state, .. } in Vec::from_iter(self.attempts_of(stage).filter(|it| it.is_early).copied()) {
            (self.attempt(number).is_early, self.attempt(number).began) = (false, self.now);
            if state == AttemptState::Waiting {
                self.proceed(number);
            }
        }
    }

    fn report(&mut self, number: usize) {
        let node = self.attempt(number).node;
        self.attempt(number).state = AttemptState::Reporting(self.next_heartbeat(node));
        self.end_pause_if_due(number);
    }

    fn conclude(&mut self, attempt: Attempt) {
        let (id, now, most) = (attempt.stage, self.now, self.model.hadoop.max_attempts);
        let stage = self.stage_mut(id);
        let task = &mut stage.tasks[attempt.task];
        if attempt.fails_at < NEVER {
            task.failures += 1;
            return if Some(task.failures) == most { self.close(id.0, true) } else { self.drop_attempt(&attempt, 0.0) };
        }
        task.state = State::DoneOn(attempt.node);
        stage.race.durations.push(now - attempt.began);
        self.remove_attempts(|other| (other.stage, other.task) == (id, attempt.task));
        if self.jobs[id.0].stages.iter().any(|later| later.after.contains(&id.1)) {
            self.nodes[attempt.node].wrote_for.push(id.0);
        }
        self.move_stages_on(id.0, false);
    }

    /// Has the attempt's task wait again with so much work `kept`, unless it has another.
    pub(super) fn drop_attempt(&mut self, attempt: &Attempt, kept: f64) {
        if self.twin(attempt).is_none() {
            let task = &mut self.stage_mut(attempt.stage).tasks[attempt.task];
            (task.state, task.kept) = (State::Waiting, kept);
        }
        self.remove_attempts(|other| other.number == attempt.number);
    }

    /// [`Self::drop_attempt`], keeping what it has done.
    pub(super) fn suspend(&mut self, attempt: &Attempt) {
        let whole = self.stage(attempt.stage).tasks[attempt.task].work;
        self.drop_attempt(attempt, whole - self.left_of(attempt));
    }

    /// What is left of an attempt's task. The extra work of a first wave or a cold start comes first, and is no part of it.
    pub(super) fn left_of(&self, attempt: &Attempt) -> f64 {
        let task = &self.stage(attempt.stage).tasks[attempt.task];
        (attempt.work - attempt.done).min(task.work - task.kept)
    }

    pub(super) fn remove_attempts(&mut self, which: impl Fn(&Attempt) -> bool) {
        self.is_roused |= self.attempts.iter().any(&which);
        self.attempts.retain(|attempt| !which(attempt));
    }

    pub(super) fn stop_attempts(&mut self, node: usize) {
        let here = self.attempts.iter().filter(|it| it.node == node && it.state != AttemptState::Lost);
        for Attempt { number, state, .. } in Vec::from_iter(here.copied()) {
            (self.attempt(number).state, self.attempt(number).is_early) = (AttemptState::Lost, false);
            if state != AttemptState::Working {
                self.start_timing(number);
            }
        }
    }

    /// The output on a node `is_lost`, or else lives on elsewhere.
    pub(super) fn remove_output(&mut self, node: usize, is_lost: bool) {
        for id in self.stages() {
            let state = if is_lost && self.is_read(id) { State::LostOn(node) } else { State::DoneOn(usize::MAX) };
            let outputs = self.stage_mut(id).tasks.iter_mut().filter(|task| task.state == State::DoneOn(node));
            outputs.for_each(|task| task.state = state);
        }
    }

    pub(super) fn give_up_node(&mut self, node: usize) {
        while let Some(&lost) = self.attempts.iter().find(|it| it.node == node && it.state == AttemptState::Lost) {
            if self.model.failures.recovery == Recovery::Resume {
                self.suspend(&lost)
            } else {
                self.drop_attempt(&lost, 0.0)
            }
        }
        let tasks = self.jobs.iter_mut().flat_map(|job| &mut job.stages).flat_map(|stage| &mut stage.tasks);
        for task in tasks.filter(|task| task.state == State::LostOn(node)) {
            (task.state, task.kept, self.is_roused) = (State::Waiting, 0.0, true);
        }
    }

    pub(super) fn holds_output(&self, node: usize) -> bool {
        let is_here = |id: &StageId| self.stage(*id).tasks.iter().any(|task| task.state == State::DoneOn(node));
        self.stages().iter().any(|id| self.is_read(*id) && is_here(id))
    }
}
