//! Building blocks for any discrete-event study. Nothing here knows MapReduce.
//!
//! A model keeps its pending events in a [`Calendar`], and draws from a [`Distribution`] on streams derived from a
//! [`Seed`]. [`stats`] turns its runs into estimates.
//!
//! Hidden items serve mrsim's own crates, and may change in any release.
//!
//! An M/M/1 queue at load 0.5 holds one customer on average:
//!
//! ```
//! use sim_core::{Calendar, Distribution, Seed, stats::TimeIntegral};
//!
//! let (arrival, departure) = (0, 1);
//! let (gap, service) = (Distribution::exponential(2.0)?, Distribution::exponential(1.0)?);
//! let mut stream = Seed::new(1).stream();
//! let mut calendar = Calendar::new(2);
//! let mut customers = TimeIntegral::default();
//! calendar.set(arrival, gap.sample(&mut stream));
//! while calendar.next_time() < 1e6 {
//!     let (now, source) = (calendar.next_time(), calendar.next_source());
//!     calendar.clear(source);
//!     customers.add(now, if source == arrival { 1.0 } else { -1.0 });
//!     if source == arrival {
//!         calendar.set(arrival, now + gap.sample(&mut stream));
//!     }
//!     if customers.value() > 0.0 && calendar.time_of(departure).is_infinite() {
//!         calendar.set(departure, now + service.sample(&mut stream));
//!     }
//! }
//! assert!((customers.until(1e6) / 1e6 - 1.0).abs() < 0.03);
//! # Ok::<(), sim_core::ParameterError>(())
//! ```

mod bit_set;
mod calendar;
mod clock;
mod distribution;
mod level;
mod parameter;
mod random;
mod replication;
mod sharing;
mod slab;
pub mod stats;
mod timers;

#[doc(hidden)]
pub use bit_set::BitSet;
pub use calendar::Calendar;
#[doc(hidden)]
pub use clock::{MAX_TIME, RESOLUTION, instant_end, lesser};
#[doc(hidden)]
pub use distribution::Phases;
pub use distribution::{Distribution, Family};
pub use level::Level;
#[doc(hidden)]
pub use level::LevelCursor;
pub use parameter::ParameterError;
pub use random::{Seed, Stream};
#[doc(hidden)]
pub use replication::replicate;
#[doc(hidden)]
pub use sharing::{SharedProcessor, Speeds};
#[doc(hidden)]
pub use slab::Slab;
#[doc(hidden)]
pub use timers::Timers;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
