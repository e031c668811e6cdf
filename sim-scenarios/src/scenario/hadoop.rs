//! The `hadoop` and `storage` sections.

use sim_mapreduce::model::{Hadoop, ReReplication, ReplicaPlacement, Storage, Stragglers};

use super::value::Value;
use crate::Result;

pub(super) fn read(value: Value<'_>) -> Result<Hadoop> {
    let mut hadoop = match preset(value, &["Hadoop1", "Yarn"])? {
        None => Hadoop::default(),
        Some("Yarn") => Hadoop::yarn(),
        Some(_) => Hadoop::hadoop1(),
    };
    let [
        slow_start,
        ramp_up,
        heartbeat,
        job_launch,
        task_launch,
        job_cleanup,
        node_expiry,
        rerun_maps,
        attempt_failure,
        _,
        _,
        _,
    ] = value.fields([
        "slow_start",
        "ramp_up",
        "heartbeat",
        "job_launch",
        "task_launch",
        "job_cleanup",
        "node_expiry",
        "rerun_maps",
        "attempt_failure",
        "max_attempts",
        "stragglers",
        "speculation",
    ])?;
    slow_start.read_into(&mut hadoop.slow_start, Value::fraction)?;
    ramp_up.read_into(&mut hadoop.ramp_up, Value::fraction)?;
    heartbeat.read_into(&mut hadoop.heartbeat, Value::time)?;
    job_launch.read_into(&mut hadoop.job_launch, Value::duration)?;
    task_launch.read_into(&mut hadoop.task_launch, Value::duration)?;
    job_cleanup.read_into(&mut hadoop.job_cleanup, Value::duration)?;
    node_expiry.read_into(&mut hadoop.node_expiry, Value::time)?;
    rerun_maps
        .read_into(&mut hadoop.rerun_maps, |value| value.choice("switch", &[("true", true), ("false", false)]))?;
    attempt_failure.read_into(&mut hadoop.attempt_failure, Value::fraction)?;
    switch(value, "max_attempts", &mut hadoop.max_attempts, Value::count)?;
    switch(value, "stragglers", &mut hadoop.stragglers, |value| {
        let [share, slowdown] = value.section(["share", "slowdown"])?;
        Ok(Stragglers::new(share.required()?.fraction()?, slowdown.required()?.factor()?))
    })?;
    let mut speculation = hadoop.speculation.unwrap_or_default();
    switch(value, "speculation", &mut hadoop.speculation, |value| {
        preset(value, &["On", "Off"])?;
        let [after] = value.fields(["after"])?;
        after.read_into(&mut speculation.after, Value::time)?;
        Ok(speculation)
    })?;
    Ok(hadoop)
}

pub(super) fn storage(value: Value<'_>) -> Result<Storage> {
    let is_hdfs = preset(value, &["Hdfs"])?.is_some();
    let [blocks, replicas, placement, rack_read, remote_read, locality_wait, read_timeout, disk_loss, _, _] = value
        .fields([
            "blocks",
            "replicas",
            "placement",
            "rack_read",
            "remote_read",
            "locality_wait",
            "read_timeout",
            "disk_loss",
            "re_replication",
            "restore",
        ])?;
    let placements = [("RackAware", ReplicaPlacement::RackAware), ("Random", ReplicaPlacement::Random)];
    let mut storage = Storage::new(blocks.required()?.count()?);
    storage.re_replication = is_hdfs.then(ReReplication::default);
    replicas.read_into(&mut storage.replicas, Value::count)?;
    placement.read_into(&mut storage.placement, |value| value.choice("placement", &placements))?;
    rack_read.read_into(&mut storage.rack_read, Value::number)?;
    remote_read.read_into(&mut storage.remote_read, Value::number)?;
    locality_wait.read_into(&mut storage.locality_wait, Value::time)?;
    read_timeout.read_into(&mut storage.read_timeout, Value::time)?;
    disk_loss.read_into(&mut storage.disk_loss, Value::fraction)?;
    switch(value, "re_replication", &mut storage.re_replication, |value| {
        preset(value, &["On", "Off"])?;
        let [after, copy, streams] = value.fields(["after", "copy", "streams"])?;
        let mut copying = ReReplication::default();
        after.read_into(&mut copying.after, Value::time)?;
        copy.read_into(&mut copying.copy, Value::duration)?;
        streams.read_into(&mut copying.streams, Value::count)?;
        Ok(copying)
    })?;
    switch(value, "restore", &mut storage.restore, Value::duration)?;
    Ok(storage)
}

/// Which of `names` stands before the fields, if any does.
fn preset(value: Value<'_>, names: &[&'static str]) -> Result<Option<&'static str>> {
    (!value.text().starts_with('(')).then(|| value.variant("setting", names)).transpose()
}

/// Reads a field that can be `Off`. Elsewhere `None` means the default, but here it must undo a preset.
fn switch<'a, T>(
    owner: Value<'a>,
    name: &str,
    target: &mut Option<T>,
    read: impl FnOnce(Value<'a>) -> Result<T>,
) -> Result<()> {
    if let Some(value) = owner.child(name) {
        *target = if value.is("Off") || value.is("None") {
            value.tuple::<0>("Off").map(|_| None)?
        } else {
            Some(read(value)?)
        };
    }
    Ok(())
}
