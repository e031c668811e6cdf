//! Runs that have no steady state to settle in, or that were seen not to reach one.

use super::{Doubt, Evidence, Kind, Remedy, Results, TOLERATED_BIAS, queue};
use super::{is_of_delay, is_of_queue, is_utilization};
use crate::Metric;
use crate::cluster::JobTotals;
use crate::experiment::Divergence;
use crate::experiment::load::{OfferedLoad, RELIEVE};
use crate::model::draws::Draws;
use crate::model::{Arrivals, Until};

/// A backlog that has grown steadily through so many events of a search for the length is taken to grow for ever.
const EVENTS_TO_TELL: u64 = 5_000_000;

/// How much the backlog of `jobs` rose over `seconds` in each of `runs`, if that is steady growth.
///
/// A backlog that grows steadily ends at twice its average, and at a fixed share of the arrivals. One that only
/// wanders ends at about their square root.
pub(in crate::experiment) fn growth(jobs: &JobTotals, seconds: f64, runs: f64) -> Option<f64> {
    let admitted = (jobs.arrived - jobs.rejected) as f64 / runs;
    let rise = admitted - (jobs.completed + jobs.failed) as f64 / runs;
    let is_large = rise > 100.0_f64.max(0.02 * admitted) || rise > 10.0_f64.max(0.2 * admitted);
    (is_large && rise > 2.0 * admitted.sqrt() && rise > 1.3 * jobs.job_seconds / seconds).then_some(rise)
}

impl Results {
    pub(super) fn growing_backlog(&self) -> Option<Vec<Doubt>> {
        let (model, sample, runs) = (&self.model, &self.sample, f64::from(self.replications()));
        // Over a given stretch of time the counts hold, and only the times leave out the jobs that never ended.
        let is_endless = matches!(model.run.until, Until::Jobs(_)) || queue::is_long_run(model);
        let grows = |metric: Metric| if is_endless { metric.grows_with_backlog() } else { is_of_delay(metric) };
        let doubts = |cause: &str, remedy: Remedy, is_sure: bool| {
            let divergence = |metric| (is_sure && is_endless && grows(metric)).then_some(Divergence::NoSteadyState);
            let doubts = self
                .doubt_all(Kind::Backlog, |it| grows(it) || it == Metric::DeadlineMisses, cause, remedy)
                .into_iter();
            Some(doubts.map(|doubt| Doubt { divergence: divergence(doubt.metric), ..doubt }).collect())
        };
        if let Some(cause) = OfferedLoad::of(model).overload() {
            return doubts(&cause, Remedy::change(RELIEVE), true);
        }
        if self.design.strata.is_some() || OfferedLoad::surely_copes(model) {
            return None;
        }
        let grew = |what: &str, jobs: f64| {
            format!("the backlog{what} was still growing, by {jobs:.0} jobs a replication, when the run ended")
        };
        let is_young = model.chooses_length() && sample.whole.events < EVENTS_TO_TELL;
        let remedy = |advice: &str| if is_young { Remedy::Search } else { Remedy::change(advice) };
        // One long job or outage in one replication is no growth.
        let is_common = sample.share_that_saw(|seen| seen.jobs.arrived.saturating_sub(seen.jobs.completed)) > 0.8;
        let rise = growth(&sample.whole.jobs, sample.whole.seconds, runs);
        let seen = rise.filter(|_| is_common && !queue::is_bounded(model)).map(|jobs| grew("", jobs));
        let by_pilots =
            |jobs| format!("the backlog was still growing, at {jobs} jobs, when the warm-up's pilot runs ended");
        let is_sure = seen.is_some() && model.chooses_length() && !is_young;
        if let Some(cause) = seen.or(self.design.warmup.backlog.map(by_pilots)) {
            return doubts(&(cause + ": the cluster seems overloaded, with no steady state"), remedy(RELIEVE), is_sure);
        }
        let names = model.workload.class_names();
        let (name, jobs) = names.iter().enumerate().filter(|_| names.len() > 1).find_map(|(class, name)| {
            Some((name, growth(&sample.jobs(Some(class)), sample.measured.seconds, runs)?))
        })?;
        let cause = grew(&format!(" of the class {name:?}"), jobs) + ", and jobs that never end have no response time";
        doubts(&cause, remedy("add nodes, or use a scheduler or a law that serves that class"), false)
    }

    pub(super) fn unsettled_pilots(&self) -> Option<Vec<Doubt>> {
        let (jobs, seen) = (self.design.warmup.unsettled_after?, &self.sample.measured);
        let seconds = 4.0 * jobs as f64 * seen.seconds / seen.jobs.completed as f64;
        let by_hand = Remedy::change("set `run.warmup` by hand after a look at the time series");
        let cause = format!("the warm-up did not settle: response times were still drifting after {jobs} jobs");
        // A queue that nothing steers starts empty, and can only be filling.
        let kind =
            if self.model.control.is_none() && !queue::is_closed(&self.model) { Kind::Backlog } else { Kind::Other };
        Some(self.doubt_all(
            kind,
            is_of_queue,
            &cause,
            if seconds.is_normal() { Remedy::wait(seconds) } else { by_hand },
        ))
    }

    /// The long run lies past the last step, and holds every part of a cycle.
    pub(super) fn unfinished_timetable(&self) -> Option<Vec<Doubt>> {
        let draws = self.model.chooses_length().then(|| Draws::of(&self.model))?;
        let (cause, end) = match (draws.period(), draws.last_step()) {
            (Some(period), _) if self.design.cycles.is_none() => ("a whole cycle", period),
            (_, Some(last)) if self.warmup_length() < last * (1.0 - 1e-9) => {
                ("the time up to the last step", 2.0 * last)
            }
            _ => return None,
        };
        let remedy = Remedy::Change(format!("to wait for it, use `run.until=Time({end})` with few replications"));
        Some(self.doubt_all(Kind::Other, |_| true, &format!("{cause} takes more events than the budget has"), remedy))
    }

    /// Events within one instant are simultaneous, and an instant grows with the time on the clock.
    pub(super) fn coarse_clock(&self) -> Option<Vec<Doubt>> {
        let (whole, end) = (&self.sample.whole, self.length() + self.warmup_length());
        let task = whole.jobs.work_seconds / (whole.maps + whole.reduces) as f64;
        let instant = sim_core::instant_end(end) - end;
        // Rounding moves a task's end by up to one step of the clock, and an instant is four.
        let error = instant / 4.0 / task;
        if !(task > 0.0 && error > 1e-5) {
            return None;
        }
        let is_blurred = |metric: Metric| {
            (metric.grows_with_backlog() || is_utilization(metric))
                && self.plain_estimate(metric, None).is_some_and(|estimate| {
                    let scale = if is_of_delay(metric) { task.min(estimate.mean) } else { estimate.mean };
                    error * scale > TOLERATED_BIAS * estimate.half_width().unwrap_or(0.0)
                })
        };
        let latest = 1e-4 * task / f64::EPSILON;
        let remedy = match task > 1e4 * sim_core::RESOLUTION / 4.0 && latest < end {
            true => format!("end each replication by `run.until=Time({latest:.0e})`, and add replications"),
            false => "state all times in a smaller unit, so that their numbers are larger".to_owned(),
        };
        let cause = format!(
            "the clock is too coarse for the work: by {end:.1e} s it cannot tell apart times {instant:.1e} s apart, \
             and a task takes {task:.1e} s"
        );
        Some(self.doubt_all(Kind::Other, is_blurred, &cause, Remedy::Change(remedy)))
    }
}

impl Evidence<'_> {
    /// With contention, a full cluster can be too slow ever to empty, though it copes until it first fills.
    pub(super) fn unseen_collapse(&self) -> Option<Vec<Doubt>> {
        let (model, seen) = (&self.results.model, &self.results.sample.measured);
        let when_full = OfferedLoad::of(model).offered_load?;
        let is_at_risk = self.queue.is_long_run
            && model.cluster.contention > 0.0
            && matches!(model.workload.arrivals, Arrivals::Poisson { .. } | Arrivals::Renewal { .. })
            && self.queue.most_jobs >= self.queue.slots
            && when_full > 1.0;
        let rejected = seen.jobs.rejected as f64 / seen.jobs.arrived as f64;
        let has_stayed_clear = self.results.sample.share_that_saw(|seen| seen.jobs.rejected) < 1.0;
        (is_at_risk && has_stayed_clear && rejected < 1.0 - 1.0 / when_full).then(|| {
            let cause = format!(
                "contention raises the load of a full cluster to {when_full:.2}, so one that fills stays full, and some \
                 replications never filled"
            );
            let remedy = Remedy::change("lower `admission.max_jobs` or the slots, or run far longer");
            self.results.doubt_all(Kind::LongJobs, is_of_queue, &cause, remedy)
        })
    }
}
