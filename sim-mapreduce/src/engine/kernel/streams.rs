//! The tree of random streams: seed, then replication, then owner, then purpose.

use sim_core::{Level, LevelCursor, Seed, Stream};

/// Why a replication is run. Pilots have streams of their own.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Measure = 0,
    Pilot = 1,
    /// A main path of splitting, and the forks from it.
    Splitting = 2,
    Forks = 3,
}

#[derive(Clone, Copy)]
pub(crate) enum Owner {
    Arrivals = 0,
    Nodes = 1,
    Jobs = 2,
    Clients = 3,
    Racks = 32,
    Storage = 33,
    Levels = 40,
    Fork = 41,
    Retries = 42,
    Classes = 48,
    Placement = 49,
    Masters = 56,
    Shocks = 57,
}

#[derive(Clone, Copy)]
pub(crate) enum Draw {
    Gap = 0,
    Uptime = 1,
    Repair = 2,
    Boot = 3,
    Think = 4,
    Retry = 5,
    Class = 6,
    Setup = 7,
    Size = 8,
    // 9 to 13 are those of `StageDraw`, as is everything from 128 on.
    JobLaunch = 32,
    JobCleanup = 33,
    Attempts = 34,
    TaskLaunch = 35,
    Failure = 36,
    Straggler = 37,
    FirstBlock = 38,
    Chain = 39,
    SessionJobs = 40,
    Patience = 41,
    Redraw = 42,
    Spot = 48,
    DiskLoss = 64,
    Placement = 65,
    Copying = 66,
}

/// What is drawn for each stage of a job.
#[derive(Clone, Copy)]
pub(crate) enum StageDraw {
    Tasks = 0,
    Shuffle = 1,
    Work = 2,
    Delay = 3,
}

impl StageDraw {
    /// The first two stages draw what a job's maps and reduces do, so both spellings of a job give the same run.
    pub(crate) fn streams(self, stage: u32) -> TaskStreams {
        let purpose = match (self, stage) {
            (Self::Tasks, 0 | 1) => 9 + stage,
            (Self::Work, 0 | 1) => 11 + 2 * stage,
            (Self::Shuffle, 1) => 12,
            _ => 128 + 4 * stage + self as u32,
        };
        TaskStreams(u64::from(purpose) << 32)
    }
}

/// With a stream for each task, its work can be drawn when it starts, and again on a restart.
#[derive(Clone, Copy)]
pub(crate) struct TaskStreams(u64);

impl TaskStreams {
    #[inline(always)]
    pub(crate) fn of(self, job: Seed, task: u32) -> Stream {
        job.substream(self.0 + u64::from(task))
    }
}

/// The levels, each of which may switch at random.
#[derive(Clone, Copy)]
pub(crate) enum LevelStream {
    Load = 0,
    Scale = 1,
    Size = 2,
    MaxJobs = 3,
}

impl LevelStream {
    pub(crate) fn cursor<T: Copy + PartialOrd>(self, level: &Level<T>, replication: Seed) -> LevelCursor<T> {
        level.cursor(self.seed(replication))
    }

    pub(crate) fn seed(self, replication: Seed) -> Seed {
        Owner::Levels.seed(replication).child(self as u64)
    }
}

impl Purpose {
    pub(crate) fn seed(self, seed: u64, replication: u32) -> Seed {
        Seed::new(seed).child(self as u64).child(replication.into())
    }
}

impl Owner {
    /// The parent of the seeds of all owners of this kind.
    pub(crate) fn seed(self, replication: Seed) -> Seed {
        replication.child(self as u64)
    }
}

impl Draw {
    #[inline]
    pub(crate) fn stream(self, owner: Seed) -> Stream {
        owner.substream((self as u64) << 32)
    }

    #[inline]
    pub(crate) fn seed(self, owner: Seed, number: u32) -> Seed {
        owner.child((self as u64) << 32 | u64::from(number))
    }
}
