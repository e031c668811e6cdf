//! The checks of Hadoop's mechanisms.

use sim_core::MAX_TIME;

use super::Spec;
use super::check::{Checked, require, within};

pub(super) fn spec(spec: &Spec) -> Checked {
    let hadoop = &spec.hadoop;
    within("hadoop.slow_start", hadoop.slow_start, 0.0, 1.0)?;
    within("hadoop.ramp_up", hadoop.ramp_up, 0.0, 1.0)?;
    let reason = "reduces could take every slot, and wait for ever for maps that have none";
    require(hadoop.ramp_up < 1.0, "hadoop.ramp_up", reason, "use a share below 1, such as 0.5")?;
    within("hadoop.heartbeat", hadoop.heartbeat, 0.0, MAX_TIME)
}
