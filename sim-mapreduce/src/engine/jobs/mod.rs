//! The jobs in the cluster, their stages, and the attempts at their tasks.
//!
//! ```text
//! admitted ─▶ setup ─▶ launch ─▶ stages ─▶ cleanup ─▶ completed
//!               ▲                  │          │
//!               │                  ▼          │        a stage: inputs ─▶ delay ─▶ tasks wait ─▶ run ─▶ done
//!               │                failed       │
//!               └── the next link of a chain ─┘
//! ```

mod attempts;
mod history;
mod lists;
mod stage;
mod table;

pub(super) use attempts::{Attempt, AttemptState, Attempts};
pub(super) use history::{History, Past};
pub(super) use table::{Job, Jobs};
