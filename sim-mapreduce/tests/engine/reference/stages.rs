//! A job's stages, and what each of their tasks is up to.

use sim_mapreduce::model::{Arrivals, Phase};

use super::speculation::Race;
use super::storage::Reading;
use super::{NEVER, Reference, constant};

pub(super) struct Stage {
    pub(super) after: Vec<usize>,
    pub(super) slot: Phase,
    pub(super) delay: f64,
    pub(super) first_wave: f64,
    pub(super) tasks: Vec<Task>,
    /// When its delay ends, once it has had its input.
    pub(super) ready_at: f64,
    pub(super) was_ready: bool,
    pub(super) has_ended: bool,
    pub(super) most_attempts: usize,
    pub(super) race: Race,
    pub(super) reading: Reading,
}

#[derive(Clone, Copy)]
pub(super) struct Task {
    pub(super) work: f64,
    pub(super) shuffle: f64,
    /// The work that its next attempt need not do.
    pub(super) kept: f64,
    pub(super) failures: u32,
    pub(super) state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Waiting,
    /// Waiting, and found no free slot beside its block.
    Parked,
    Running,
    DoneOn(usize),
    /// Its output went with this node, which the master does not know yet.
    LostOn(usize),
}

/// A job's number, and that of one of its stages.
pub(super) type StageId = (usize, usize);

impl Stage {
    /// `tasks` are each a shuffle and the work after it.
    fn new(after: &[usize], slot: Phase, delay: f64, first_wave: f64, tasks: Vec<(f64, f64)>) -> Self {
        let task =
            |(shuffle, work)| Task { work: shuffle + work, shuffle, kept: 0.0, failures: 0, state: State::Waiting };
        Self {
            after: after.to_vec(),
            slot,
            delay,
            first_wave,
            tasks: tasks.into_iter().map(task).collect(),
            ready_at: NEVER,
            was_ready: false,
            has_ended: false,
            most_attempts: 0,
            race: Race::default(),
            reading: Reading::default(),
        }
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(|&task| matches!(self.tasks[task].state, State::Waiting | State::Parked))
    }

    pub(super) fn done(&self) -> usize {
        self.tasks.iter().filter(|task| matches!(task.state, State::DoneOn(_))).count()
    }

    pub(super) fn is_maps(&self) -> bool {
        self.after.is_empty() && self.slot == Phase::Map
    }
}

impl Reference<'_> {
    /// The setup and the stages of the link that a job is at, before its size. None past the end of its chain.
    pub(super) fn link_of(&self, number: usize) -> Option<(f64, Vec<Stage>)> {
        let link = self.jobs[number].link;
        if let Arrivals::Listed(list) = &self.model.workload.arrivals {
            let link = list.jobs[number].links.get(link)?;
            let stages = link.stages.iter().map(|it| {
                let tasks = (0..it.work.count()).map(|task| (it.shuffle.work(task), it.work.work(task)));
                Stage::new(&it.after, it.slot, it.delay, it.first_wave, tasks.collect())
            });
            return Some((link.setup, stages.collect()));
        }
        let link = self.model.workload.jobs[self.jobs[number].fate.class].links.get(link)?;
        let stages = link.stages.iter().map(|it| {
            let tasks =
                vec![(constant(&it.shuffle), constant(&it.work)); constant(&it.tasks).round().max(1.0) as usize];
            Stage::new(&it.after, it.slot, constant(&it.delay), it.first_wave, tasks)
        });
        Some((constant(&link.setup), stages.collect()))
    }

    pub(super) fn stage(&self, (job, stage): StageId) -> &Stage {
        &self.jobs[job].stages[stage]
    }

    pub(super) fn stage_mut(&mut self, (job, stage): StageId) -> &mut Stage {
        &mut self.jobs[job].stages[stage]
    }

    /// The stages of the jobs that are past their setup and have some left to do.
    pub(super) fn stages(&self) -> Vec<StageId> {
        let open = self.jobs.iter().enumerate().filter(|(_, job)| job.setup_ends.is_none());
        open.flat_map(|(number, job)| (0..job.stages.len()).map(move |stage| (number, stage))).collect()
    }

    /// A stage that has ended needs no input to run a task again.
    pub(super) fn has_input(&self, id: StageId) -> bool {
        let is_done = |input: &Stage| input.has_ended && input.done() == input.tasks.len();
        self.stage(id).has_ended || self.stage(id).after.iter().all(|&input| is_done(self.stage((id.0, input))))
    }

    /// The maps of a stage, if slow-start applies to it.
    pub(super) fn maps_of(&self, (job, stage): StageId) -> Option<StageId> {
        let stages = &self.jobs[job].stages;
        let maps = *stages[stage].after.first()?;
        let first = stages.iter().position(|it| it.after == [maps] && it.slot == Phase::Reduce && it.delay == 0.0);
        (stages[maps].is_maps() && first == Some(stage)).then_some((job, maps))
    }

    pub(super) fn reduces_of(&self, maps: StageId) -> Option<StageId> {
        (0..self.jobs[maps.0].stages.len()).map(|stage| (maps.0, stage)).find(|&id| self.maps_of(id) == Some(maps))
    }

    /// Whether a later stage has yet to read this one's output.
    pub(super) fn is_read(&self, (job, stage): StageId) -> bool {
        !self.model.cluster.shuffle_service
            && self.jobs[job].stages.iter().any(|it| it.after.contains(&stage) && !it.has_ended)
    }

    /// Draws the consequences of any change to a job's tasks. Delays end only if `delays_end`.
    pub(super) fn move_stages_on(&mut self, job: usize, delays_end: bool) {
        for id in (0..self.jobs[job].stages.len()).map(|stage| (job, stage)) {
            let (has_input, now) = (self.has_input(id), self.now);
            let stage = self.stage_mut(id);
            if has_input && stage.ready_at == NEVER {
                stage.ready_at = now + stage.delay;
            }
            let is_ready = stage.ready_at <= now + super::INSTANT && (delays_end || stage.delay == 0.0);
            let brings_tasks = is_ready && !std::mem::replace(&mut stage.was_ready, true) && !stage.tasks.is_empty();
            stage.has_ended |= stage.was_ready && stage.done() == stage.tasks.len();
            self.is_roused |= brings_tasks;
            if has_input {
                self.release_early_reduces(id);
            }
        }
        if !self.jobs[job].stages.is_empty() && self.jobs[job].stages.iter().all(|stage| stage.has_ended) {
            self.close(job, false);
        }
    }
}
