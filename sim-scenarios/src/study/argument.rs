//! The choices that a study's errors and warnings tell its caller to change.
//!
//! A study names the choice, as in `format!("raise {MAX_REPLICATIONS}")`, and `text` spells it.

/// One of the caller's choices, by its name in snake case.
#[derive(Clone, Copy)]
pub(crate) struct Argument(pub(crate) &'static str);

macro_rules! arguments {
    ($($constant:ident = $name:literal,)*) => {
        $(pub(crate) const $constant: Argument = Argument($name);)*

        #[cfg(test)]
        pub(crate) const ALL: &[Argument] = &[$($constant),*];
    };
}

arguments! {
    ADOPT = "adopt",
    AS = "as",
    BUDGET = "budget",
    CHECKPOINT = "checkpoint",
    COLUMN = "column",
    CSV = "csv",
    EXPLAIN = "explain",
    EXPLAIN_EVENTS = "explain_events",
    EXPLAIN_FROM = "explain_from",
    FINAL_REPLICATIONS = "final_replications",
    FIT = "fit",
    FIT_UNTIL = "fit_until",
    JSON = "json",
    MAX = "max",
    MAX_REPLICATIONS = "max_replications",
    METRIC = "metric",
    MIN_NODES = "min_nodes",
    MODE = "mode",
    ORDER = "order",
    OUT = "out",
    OUTAGES = "outages",
    OVER = "over",
    PRECISION = "precision",
    RARE = "rare",
    REPLICATIONS = "replications",
    SEED = "seed",
    SERIES_STEP = "series_step",
    SET = "set",
    SHARD = "shard",
    START = "start",
    START_DOWN = "start_down",
    START_JOBS = "start_jobs",
    STATES_CSV = "states_csv",
    STEPS = "steps",
    TARGET = "target",
    TOLERANCE = "tolerance",
    TRAIN = "train",
    VARY = "vary",
    WHERE = "where",
}
