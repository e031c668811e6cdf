//! Runs that have no steady state to settle in, or that were seen not to reach one.

use super::{Doubt, Effort, Evidence, Kind, Remedy, Results, is_of_delay, is_of_queue, is_utilization, queue};
use crate::Metric;
use crate::cluster::JobTotals;
use crate::experiment::Divergence;
use crate::experiment::load::{OfferedLoad, RELIEVE};
use crate::model::Until;
use crate::model::draws::Draws;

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
        let model = &self.model;
        let offered = OfferedLoad::of(model).overload().map(|cause| (cause, Remedy::change(RELIEVE), true));
        let (cause, remedy, is_sure) = offered.or_else(|| self.seen_growth())?;
        // Over a given stretch of time the counts hold, and only the times leave out the jobs that never ended.
        let is_endless = matches!(model.run.until, Until::Jobs(_)) || queue::is_long_run(model);
        let grows = |metric: Metric| if is_endless { metric.grows_with_backlog() } else { is_of_delay(metric) };
        let divergence = |metric| (is_sure && is_endless && grows(metric)).then_some(Divergence::NoSteadyState);
        let kind = if is_sure { Kind::Backlog } else { self.kind_of_rise() };
        let doubts = self.doubt_all(kind, |it| grows(it) || it == Metric::DeadlineMisses, &cause, remedy);
        Some(doubts.into_iter().map(|doubt| Doubt { divergence: divergence(doubt.metric), ..doubt }).collect())
    }

    /// The growth of the whole backlog, of the pilots' or of one class's, with its remedy and whether it is sure to go on.
    fn seen_growth(&self) -> Option<(String, Remedy, bool)> {
        let (model, sample, runs) = (&self.model, &self.sample, f64::from(self.replications()));
        // One long job or outage in one replication is no growth.
        let is_common = sample.share_that_saw(|seen| seen.jobs.arrived.saturating_sub(seen.jobs.completed)) > 0.8;
        let whole =
            growth(&sample.whole.jobs, sample.whole.seconds, runs).filter(|_| is_common && !queue::is_bounded(model));
        let of_all = whole.or(self.design.warmup.backlog.map(|jobs| jobs as f64));
        let names = model.workload.class_names();
        let of_class = |(class, name)| {
            let jobs = growth(&sample.jobs(Some(class)), sample.measured.seconds, runs).filter(|_| names.len() > 1)?;
            Some((jobs, format!("the class {name:?}"), "add nodes, or use a scheduler or a law that serves that class"))
        };
        let of_cluster = of_all.map(|jobs| (jobs, "the cluster".to_owned(), RELIEVE));
        let (jobs, whose, advice) = of_cluster.or_else(|| names.iter().enumerate().find_map(of_class))?;
        let cause = format!("{whose} seems overloaded: its backlog was still growing, by {jobs:.0} jobs a replication");
        let is_young = model.chooses_length() && sample.whole.events < EVENTS_TO_TELL;
        let remedy = if is_young { Remedy::Search } else { Remedy::change(advice) };
        let can_grow = self.design.strata.is_none() && !OfferedLoad::surely_copes(model);
        can_grow.then_some((cause, remedy, whole.is_some() && model.chooses_length() && !is_young))
    }

    /// An open queue starts empty, and so can only be filling.
    pub(super) fn unsettled_pilots(&self) -> Option<Vec<Doubt>> {
        let (jobs, seen) = (self.design.warmup.unsettled_after?, &self.sample.measured);
        let warmup = 4.0 * jobs as f64 * seen.seconds / seen.jobs.completed.max(1) as f64;
        Some(self.unsettled(&format!("after {jobs} jobs"), queue::clients(&self.model).is_none(), warmup))
    }

    /// The doubts about a queue that was seen to drift, and should have so many seconds of `warmup`.
    pub(super) fn unsettled(&self, when: &str, is_filling: bool, warmup: f64) -> Vec<Doubt> {
        let cause = format!("the warm-up did not settle: response times were still drifting {when}");
        let remedy = Remedy::Simulate(Effort { growth: 0.0, length: warmup, warmup });
        self.doubt_all(if is_filling { self.kind_of_rise() } else { Kind::Other }, is_of_queue, &cause, remedy)
    }

    /// A backlog that was seen to rise is a lower bound, unless a law has all the time that it needs to work it off.
    fn kind_of_rise(&self) -> Kind {
        if self.model.control.is_some() && queue::is_long_run(&self.model) { Kind::Other } else { Kind::Backlog }
    }

    /// The long run lies past the last step, and holds every part of a cycle.
    pub(super) fn unfinished_timetable(&self) -> Option<Vec<Doubt>> {
        let draws = self.model.chooses_length().then(|| Draws::of(&self.model))?;
        let cycle = draws.period().filter(|_| self.design.cycles.is_none()).map(|period| ("a whole cycle", period));
        let step = draws.last_step().filter(|last| self.warmup_length() < last * (1.0 - 1e-9));
        let (cause, end) = cycle.or(step.map(|last| ("the time up to the last step", 2.0 * last)))?;
        let remedy = Remedy::Change(format!("to wait for it, use `run.until=Time({end})` with few replications"));
        Some(self.doubt_all(Kind::Other, |_| true, &format!("{cause} takes more events than the budget has"), remedy))
    }

    /// Rounding moves a task's end by up to one step of the clock, which grows with the time. An instant is four steps.
    pub(super) fn coarse_clock(&self) -> Option<Vec<Doubt>> {
        let (whole, end) = (&self.sample.whole, self.length() + self.warmup_length());
        let (task, instant) =
            (whole.jobs.work_seconds / (whole.maps + whole.reduces) as f64, sim_core::instant_end(end) - end);
        let error = Some(instant / 4.0 / task).filter(|&error| task > 0.0 && error > 1e-5)?;
        let cause =
            format!("the clock is too coarse for tasks of {task:.1e} s: it ends with instants of {instant:.1e} s");
        let remedy = Remedy::change("use more replications and shorter ones, or state all times in a smaller unit");
        let doubts = self.doubt_all(Kind::Other, |it| it.grows_with_backlog() || is_utilization(it), &cause, remedy);
        let weighed =
            |it: Doubt| Some(Doubt { effect: Some(error * self.plain_estimate(it.metric, None)?.mean), ..it });
        Some(doubts.into_iter().filter_map(weighed).filter(|it| it.effect > Some(0.0)).collect())
    }
}

impl Evidence<'_> {
    /// With contention, a full cluster can be too slow ever to empty, though it copes until it first fills.
    pub(super) fn unseen_collapse(&self) -> Option<Vec<Doubt>> {
        let (queue, model, sample) = (&self.queue, &self.results.model, &self.results.sample);
        let load = OfferedLoad::of(model).offered_load?;
        let is_at_risk = queue.is_long_run && model.cluster.contention > 0.0 && queue.most_jobs >= queue.slots;
        let lost = 1.0 - sample.measured.jobs.completed as f64 / sample.measured.jobs.arrived as f64;
        let has_stayed_clear = sample.share_that_saw(|seen| seen.jobs.rejected) < 1.0 && lost < 1.0 - 1.0 / load;
        let cause =
            format!("contention raises the load of a full cluster to {load:.2}, and some replications never filled");
        let remedy = Remedy::change("lower `admission.max_jobs` or the slots, or run far longer");
        (is_at_risk && load > 1.0 && has_stayed_clear)
            .then(|| self.results.doubt_all(Kind::LongJobs, is_of_queue, &cause, remedy))
    }
}
