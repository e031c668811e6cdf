//! Applications as the listed jobs of a scenario.

use std::collections::BTreeMap;

use sim_mapreduce::model::{Arrivals, ListedJob, Scheduler};

use super::executors::commonest;
use super::{Application, ApplicationKind};
use crate::history::draft::A_CORE_EACH;
use crate::history::job::seconds;
use crate::history::playback::stand_in;
use crate::history::{Shape, draft};
use crate::scenario::Draft;
use crate::trace::ListBuilder;

/// The most slots that `applications` held at once.
fn most_slots(applications: &[Application]) -> i64 {
    let mut changes = BTreeMap::<i64, i64>::new();
    for Application { start, measured, executors, .. } in applications {
        let mut held = 0;
        for (time, count) in executors.recorded.iter().copied().chain([(*measured, 0)]) {
            let now = i64::from(count) * i64::from(executors.slots);
            *changes.entry(start + (1000.0 * time).round() as i64).or_default() += now - held;
            held = now;
        }
    }
    changes.into_values().fold((0, 1), |(held, most), change| (held + change, most.max(held + change))).1
}

/// A job of a scenario: a batch application, or one request of a stream.
pub(in crate::history) struct Submitted<'a> {
    pub(in crate::history) job: ListedJob,
    pub(in crate::history) class: &'a str,
    /// In milliseconds on the driver's clock.
    pub(in crate::history) start: i64,
    pub(in crate::history) measured: f64,
}

/// The jobs of `applications`, on a clock that starts `origin` seconds after the first.
pub(in crate::history) fn submitted(applications: &[Application], origin: f64) -> Vec<Submitted<'_>> {
    let mut all = Vec::new();
    for application in applications {
        let Application { kind, requests, stages, start, measured, class, .. } = application;
        let (offset, earlier) = (seconds(start - applications[0].start), all.len());
        // Only its requests have pools, and those matter only on a cluster of its own.
        let has_pools = applications.len() == 1 && !application.pools.is_empty();
        if (*kind == ApplicationKind::Batch && !has_pools) || requests.is_empty() {
            let mut job = application.job();
            job.at = offset;
            all.push(Submitted { job, class, start: *start, measured: *measured });
            continue;
        }
        for request in requests {
            let mut job = request.job(stages, origin - offset);
            job.after.iter_mut().for_each(|other| *other += earlier);
            let start = start + (1000.0 * request.submit).round() as i64;
            all.push(Submitted { job, class: application.class_of(request), start, measured: request.measured });
        }
    }
    all
}

/// `applications` at their recorded times, on their commonest executors: `nodes`, or as many as they held at once.
///
/// An only stream keeps its platform, and its policy unless `nodes` are given. An only batch keeps its executors'
/// arrivals if it is to `stay_as_recorded`.
pub(crate) fn scenario(
    name: &str,
    applications: &[Application],
    nodes: Option<u32>,
    stay_as_recorded: bool,
) -> (Draft, Shape) {
    let slots = commonest(applications.iter().map(|application| application.executors.slots));
    let held = || (most_slots(applications) as f64 / f64::from(slots)).ceil() as u32;
    let shape = Shape::executors(nodes.unwrap_or_else(held), slots);
    let mut draft = draft(name, stand_in(""), shape, None);
    draft.remark("cluster", format!("A node is an executor. {A_CORE_EACH}"));
    let mut origin = 0.0;
    match applications {
        [only] if only.kind == ApplicationKind::Stream => {
            only.equip(&mut draft);
            only.policy.give_platform(&mut draft);
            if only.policy.is_on && nodes.is_none() {
                only.policy.give_law(&mut draft, only.executors.peak());
            }
            origin = only.executors.first_arrival();
            let clock =
                format!("The clock starts when the first executors are up, {origin:.1} s into the application.");
            draft.remark("workload", format!("{clock} No policy shortens that wait, and no job's time includes it."));
        }
        [only] if stay_as_recorded => {
            only.equip(&mut draft);
            draft.spec.cluster.nodes = only.nodes(nodes);
        }
        // This is the nearest to each having executors of its own.
        _ => draft.spec.cluster.scheduler = Scheduler::Fair,
    }
    let mut jobs = ListBuilder::default();
    submitted(applications, origin).into_iter().for_each(|it| jobs.push(it.job, it.class));
    draft.spec.workload.arrivals = Arrivals::Listed(jobs.list.into());
    (draft, shape)
}
