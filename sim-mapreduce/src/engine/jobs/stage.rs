//! How far a stage has come. A waiting task is only counted.

use std::num::NonZero;

use crate::engine::ids::{JobId, Pool};
use crate::model::Phase;
use crate::plan::StagePlan;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stage {
    /// The work of task `fresh`. Drawn ahead, it does not hold up the choice of the next event.
    pub(super) next_work: f64,
    pub(crate) job: JobId,
    /// Where it is in the plan, and in its job.
    pub(crate) stage_plan: u32,
    pub(crate) number: u32,
    pub(crate) tasks: u32,
    /// The lowest-numbered task that was never taken.
    pub(crate) fresh: u32,
    /// Tasks that need a slot, and those of them that have had one before.
    pub(crate) waiting: u32,
    pub(crate) again: u32,
    /// Tasks that are not done.
    pub(crate) left: u32,
    /// Stages that it waits for and that are not done.
    pub(crate) inputs_left: u32,
    pub(super) maps: Option<NonZero<u32>>,
    pub(super) reduces: Option<NonZero<u32>>,
    pub(crate) slot: Phase,
    pub(super) pool: Pool,
    pub(crate) has_delay: bool,
    pub(crate) is_maps: bool,
    /// Whether no stage waits for it.
    pub(super) is_final: bool,
    /// Whether it has ever had its input, been ready, and been done. Lost output undoes none of these.
    pub(super) was_fed: bool,
    pub(crate) was_ready: bool,
    pub(crate) has_ended: bool,
}

impl Stage {
    /// The stage that is planned at `place`, before any job has it.
    pub(super) fn blank(stage_plan: &StagePlan, place: u32, splits_slots: bool) -> Self {
        let StagePlan { number, slot, maps, reduces, has_delay, is_maps, .. } = *stage_plan;
        let (inputs_left, pool) = (stage_plan.inputs.len() as u32, Pool::of(slot, splits_slots));
        let mut stage = Self {
            stage_plan: place,
            number,
            inputs_left,
            maps,
            reduces,
            slot,
            pool,
            has_delay,
            is_maps,
            ..Self::default()
        };
        stage.is_final = stage_plan.feeds.is_empty();
        stage.set_tasks(stage_plan.tasks.unwrap_or(0));
        stage
    }

    #[inline(always)]
    pub(super) fn set_tasks(&mut self, tasks: u32) {
        (self.tasks, self.waiting, self.left) = (tasks, tasks, tasks);
    }

    /// Whether a waiting task has yet to be taken.
    #[inline]
    pub(crate) fn has_untaken(&self) -> bool {
        self.fresh < self.tasks || self.again > 0
    }

    /// Whether its tasks may start and work.
    #[inline]
    pub(crate) fn has_input(&self) -> bool {
        self.was_ready && self.inputs_left == 0
    }
}
