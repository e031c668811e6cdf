//! The one form of a job: a chain of links, each a graph of stages. Maps and reduces are two stages without names.

use serde::{Deserialize, Serialize};
use sim_core::Distribution;

use super::TaskList;

/// A kind of task, and of the slot that it takes where slots are [split](super::Slots::Split).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// Map tasks.
    #[default]
    Map,
    /// Reduce tasks.
    Reduce,
}

impl Phase {
    fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Reduce => "reduce",
        }
    }
}

/// One job of a chain, which starts when the one before it has ended. Most chains have a single link.
#[derive(Clone, Debug, PartialEq)]
pub struct Link<Time = Distribution, S = Stage> {
    /// The delay before its first stages are ready, which holds no slot.
    pub setup: Time,
    /// Either all have names, or they are a map and perhaps a reduce.
    pub stages: Vec<S>,
}

/// A [`Link`] of a [listed job](super::ListedJob).
pub type ListedLink = Link<f64, ListedStage>;

/// Tasks of a [class](super::JobClass) that become ready together.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stage {
    /// None for a map or a reduce.
    pub name: Option<String>,
    /// The numbers of the earlier stages that must be done first.
    pub after: Vec<usize>,
    /// The time from the end of those, or of the job's setup, until it is ready. It holds no slot.
    pub delay: Distribution,
    /// The slots that its tasks take.
    pub slot: Phase,
    /// How many tasks; a draw is rounded to the nearest count of at least 1.
    pub tasks: Distribution,
    /// Each task's core-seconds of shuffling, which come before its work and in the same slot.
    pub shuffle: Distribution,
    /// Each task's core-seconds of work.
    pub work: Distribution,
    /// The extra work of a task that makes more of this stage's tasks run at once than ever before, as when each
    /// new worker first loads code.
    pub first_wave: f64,
}

impl Stage {
    /// A job's maps.
    pub fn map(tasks: Distribution, work: Distribution) -> Self {
        let (delay, shuffle) = (Distribution::zero(), Distribution::zero());
        Self { name: None, after: Vec::new(), delay, slot: Phase::Map, tasks, shuffle, work, first_wave: 0.0 }
    }

    /// The reduces that follow a job's maps.
    pub fn reduce(tasks: Distribution, shuffle: Distribution, work: Distribution) -> Self {
        Self { after: vec![0], slot: Phase::Reduce, shuffle, ..Self::map(tasks, work) }
    }

    /// A stage that waits for no other, and takes map slots.
    pub fn new(name: impl Into<String>, tasks: Distribution, work: Distribution) -> Self {
        Self { name: Some(name.into()), ..Self::map(tasks, work) }
    }

    /// Its name, or else `map` or `reduce`.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.slot.name())
    }

    /// Its delay, unless that is always 0.
    pub(crate) fn any_delay(&self) -> Option<&Distribution> {
        (self.delay.mean() > 0.0).then_some(&self.delay)
    }

    /// Its shuffle, unless that is always 0.
    pub(crate) fn any_shuffle(&self) -> Option<&Distribution> {
        (self.shuffle.mean() > 0.0).then_some(&self.shuffle)
    }

    /// The mean core-seconds of one task, before the job's size.
    pub(crate) fn mean_work(&self) -> f64 {
        self.shuffle.mean() + self.work.mean()
    }
}

/// A job of map tasks alone, for [`JobClass::new`](super::JobClass::new).
#[derive(Clone, Debug, PartialEq)]
pub struct MapPhase(Stage);

impl MapPhase {
    /// So many tasks, each with a draw of `work`.
    pub fn new(tasks: Distribution, work: Distribution) -> Self {
        Self(Stage::map(tasks, work))
    }
}

impl From<MapPhase> for Vec<Stage> {
    fn from(maps: MapPhase) -> Self {
        vec![maps.0]
    }
}

/// Tasks of a [listed job](super::ListedJob) that become ready together.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ListedStage {
    /// None for a map or a reduce.
    pub name: Option<String>,
    /// The numbers of the earlier stages that must be done first.
    pub after: Vec<usize>,
    /// The time from the end of those, or of the job's setup, until it is ready. It holds no slot.
    pub delay: f64,
    /// The slots that its tasks take.
    pub slot: Phase,
    /// What each task shuffles before its work: as many as `work`, or none.
    pub shuffle: TaskList,
    /// The work of its tasks. A stage without any is only its `delay`.
    pub work: TaskList,
    /// The extra work of a task that makes more of this stage's tasks run at once than ever before, as when each
    /// new worker first loads code.
    pub first_wave: f64,
    /// Whether its tasks leave data in a cache, which keeps Spark from giving up their nodes.
    pub caches: bool,
}

impl ListedStage {
    /// A job's maps.
    pub fn map(work: TaskList) -> Self {
        Self { work, ..Self::default() }
    }

    /// A job's maps, and its reduces if it lists any.
    pub fn map_and_reduce(map: TaskList, shuffle: TaskList, reduce: TaskList) -> Vec<Self> {
        if shuffle.count() + reduce.count() == 0 {
            return vec![Self::map(map)];
        }
        vec![Self::map(map), Self { after: vec![0], slot: Phase::Reduce, shuffle, ..Self::map(reduce) }]
    }

    /// A stage that waits for no other, and takes map slots.
    pub fn new(name: impl Into<String>, work: TaskList) -> Self {
        Self { name: Some(name.into()), ..Self::map(work) }
    }

    /// Its name, or else `map` or `reduce`.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.slot.name())
    }
}
