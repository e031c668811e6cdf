//! What the commands do. Each study returns data, which serialises as the command's JSON and displays as its
//! table. A study prints nothing.

pub(crate) mod argument;
mod assumptions;
#[cfg(feature = "tuning")]
pub(crate) mod backtest;
mod check;
mod checkpoint;
pub(crate) mod compare;
pub(crate) mod examples;
pub(crate) mod explain;
mod export;
#[cfg(feature = "histories")]
mod forecasts;
pub(crate) mod gantt;
#[cfg(feature = "tuning")]
pub(crate) mod identify;
#[cfg(feature = "histories")]
mod import;
mod jobs_csv;
pub(crate) mod linear;
mod live;
mod live_table;
mod measured;
pub(crate) mod metrics;
pub(crate) mod over_time;
pub(crate) mod ranking;
mod recommendation;
mod recording;
#[cfg(feature = "histories")]
pub(crate) mod replay;
pub(crate) mod run;
pub(crate) mod series;
pub(crate) mod shard;
mod size;
mod solve;
pub(crate) mod stage_names;
mod states;
mod sub_progress;
pub(crate) mod sweep;
pub(crate) mod tail;
#[cfg(feature = "tuning")]
pub(crate) mod tune;
mod validate;
mod variants;
mod verdict;

#[doc(hidden)]
pub use assumptions::{Assumptions, Change, Perturbation, StressTest};
#[cfg(feature = "tuning")]
#[doc(hidden)]
pub use backtest::{Backtest, BacktestOptions, backtest};
#[doc(hidden)]
pub use check::{Check, check};
pub use compare::{CompareOptions, Comparison, Difference, compare};
pub(crate) use examples::examples;
#[doc(hidden)]
pub use export::{Exported, export};
#[doc(hidden)]
#[cfg(feature = "tuning")]
pub use identify::{Identified, IdentifyOptions, identify, identify_from_csv};
#[cfg(feature = "histories")]
#[doc(hidden)]
pub use import::{Import, ImportOptions, import};
#[doc(hidden)]
pub use linear::{LinearLoop, linear};
#[doc(hidden)]
pub use live::Live;
pub(crate) use live_table::answer_table;
#[doc(hidden)]
pub use measured::{MeasuredTable, NamedColumn};
pub use metrics::Metrics;
pub(crate) use metrics::parse_metric;
#[doc(hidden)]
pub use over_time::{OverTime, PathCheck};
pub use ranking::Standing;
#[cfg(feature = "histories")]
#[doc(hidden)]
pub use replay::{Replay, ReplayError, ReplayOptions, ReplayedJob, replay};
pub use run::{Class, Run, RunOptions, run};
#[doc(hidden)]
pub use run::{JobCounts, LawCounts, TaskCounts};
use serde::Serialize;
pub(crate) use shard::merge_files;
#[doc(hidden)]
pub use shard::{Merged, Part, Shard, merge, run_shard, sweep_shard};
pub(crate) use size::TargetCheck;
#[doc(hidden)]
pub use size::{Resource, SizeOptions, Sizing, Target, size};
pub(crate) use solve::generate;
#[doc(hidden)]
pub use solve::{SolveOptions, solve_with};
pub use solve::{Solved, solve};
#[doc(hidden)]
pub use sweep::{Axis, Mode, Plan, Point, Sweep, SweepOptions, read_predictions, sweep};
#[cfg(feature = "tuning")]
#[doc(hidden)]
pub use tune::{Candidate, Field, FieldRange, Finalist, Judgement, TargetResult, TuneOptions, Tuning, tune};
pub(crate) use validate::validate_over_time;
pub use validate::{TOLERANCE, Validation, validate};
#[doc(hidden)]
pub use variants::variants;
pub(crate) use verdict::telling;
pub use verdict::{Prediction, PredictionCheck, Verdict};

/// The start of every JSON output.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Header {
    /// The version of the output's layout.
    pub format: u32,
    /// The version of mrsim.
    pub version: &'static str,
}

impl Header {
    pub(crate) const CURRENT: Self = Self { format: 1, version: env!("CARGO_PKG_VERSION") };
}

/// What every study returns.
pub trait Outcome: Serialize + std::fmt::Display {
    /// Reasons for doubt, each with what to try.
    fn warnings(&self) -> &[String] {
        &[]
    }

    /// Whether some of the work was interrupted or failed, so that it holds only the rest.
    fn is_partial(&self) -> bool {
        false
    }

    /// Whether a check that was asked for failed.
    fn has_failed(&self) -> bool {
        false
    }
}
