//! Time and chance: the clock, its timers and their order within an instant, and the tree of random streams.

mod clock;
mod streams;
mod timer;

pub(super) use clock::Clock;
pub(super) use sim_core::lesser as earlier;
pub(crate) use streams::Purpose;
pub(super) use streams::{Draw, LevelStream, Owner, StageDraw, TaskStreams};
pub(super) use timer::{BlockTimer, Reader, Setting, Timer};
