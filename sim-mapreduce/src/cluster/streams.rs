//! The tree of random streams: seed, then replication, then owner, then purpose.
//!
//! The numbers here decide every draw. Add to them, but never renumber.

use sim_core::{Level, LevelCursor, Seed, Stream};

/// Why a replication is run. Pilots have streams of their own.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Measure = 0,
    Pilot = 1,
}

#[derive(Clone, Copy)]
pub(super) enum Owner {
    Arrivals = 0,
    Nodes = 1,
    Jobs = 2,
    Clients = 3,
    Racks = 32,
    Storage = 33,
    Levels = 40,
}

#[derive(Clone, Copy)]
pub(super) enum Draw {
    Gap = 0,
    Uptime = 1,
    Repair = 2,
    Boot = 3,
    Think = 4,
    Retry = 5,
    Class = 6,
    Setup = 7,
    Size = 8,
    MapTasks = 9,
    ReduceTasks = 10,
    MapWork = 11,
    ShuffleWork = 12,
    ReduceWork = 13,
    JobLaunch = 32,
    JobCleanup = 33,
    Attempts = 34,
    TaskLaunch = 35,
    Failure = 36,
    Straggler = 37,
    FirstBlock = 38,
    Chain = 39,
    SessionJobs = 40,
    DiskLoss = 64,
    Placement = 65,
    Copying = 66,
}

/// The levels, each of which may switch at random.
#[derive(Clone, Copy)]
pub(super) enum Dial {
    Load = 0,
    Scale = 1,
    Size = 2,
    MaxJobs = 3,
}

impl Dial {
    pub(super) fn cursor<T: Copy + PartialOrd>(self, level: &Level<T>, replication: Seed) -> LevelCursor<T> {
        level.cursor(Owner::Levels.seed(replication).child(self as u64))
    }
}

impl Purpose {
    pub(super) fn seed(self, seed: u64, replication: u32) -> Seed {
        Seed::new(seed).child(self as u64).child(replication.into())
    }
}

impl Owner {
    /// The parent of the seeds of all owners of this kind.
    pub(super) fn seed(self, replication: Seed) -> Seed {
        replication.child(self as u64)
    }
}

impl Draw {
    #[inline]
    pub(super) fn stream(self, owner: Seed) -> Stream {
        self.stream_of_task(owner, 0)
    }

    /// With a stream for each task, its work can be drawn when it starts, and again on a restart.
    #[inline]
    pub(super) fn stream_of_task(self, job: Seed, task: u32) -> Stream {
        self.seed(job, task).stream()
    }

    #[inline]
    pub(super) fn seed(self, owner: Seed, number: u32) -> Seed {
        owner.child((self as u64) << 32 | u64::from(number))
    }
}
