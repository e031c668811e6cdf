//! The `hadoop` section.

use sim_mapreduce::model::Hadoop;

use super::value::Value;
use crate::Result;

pub(super) fn read(value: Value<'_>) -> Result<Hadoop> {
    let mut hadoop = match value.name() {
        "" => Hadoop::default(),
        _ if value.variant("preset", &["Hadoop1", "Yarn"])? == "Yarn" => Hadoop::yarn(),
        _ => Hadoop::hadoop1(),
    };
    let [slow_start, ramp_up, heartbeat, job_launch, task_launch, job_cleanup] =
        value.fields(["slow_start", "ramp_up", "heartbeat", "job_launch", "task_launch", "job_cleanup"])?;
    slow_start.read_into(&mut hadoop.slow_start, Value::fraction)?;
    ramp_up.read_into(&mut hadoop.ramp_up, Value::fraction)?;
    heartbeat.read_into(&mut hadoop.heartbeat, Value::time)?;
    job_launch.read_into(&mut hadoop.job_launch, Value::duration)?;
    task_launch.read_into(&mut hadoop.task_launch, Value::duration)?;
    job_cleanup.read_into(&mut hadoop.job_cleanup, Value::duration)?;
    Ok(hadoop)
}
