//! Metrics that count an event which was seldom or never seen.

use sim_core::stats::Estimate;

use super::allowance::MOST_ALLOWANCE;
use super::queue::{Queue, most_jobs};
use super::{Doubt, Effort, Kind, Remedy, Results, UNSEEN_BOUND, is_of_delay, is_of_loss, is_of_queue};
use crate::Metric;
use crate::cluster::Totals;
use crate::metric::YEAR;
use crate::model::draws::{Draw, Draws, ImplicitDraw, Role, Unit};
use crate::model::{Arrivals, Model};

/// With fewer events than this, or with most replications seeing none, a t interval is unreliable.
pub(super) const ENOUGH_EVENTS: u64 = 30;

/// The event that a metric counts, how many of it were `seen`, and how many are enough.
fn counted(metric: Metric, seen: &Totals) -> Option<(&'static str, u64, u64)> {
    let violations = seen.slo_violations.max(u64::from(seen.slo_violation_seconds > 0.0));
    Some(match metric {
        Metric::WaitingTime => ("queue", u64::from(seen.jobs.waiting_seconds > 0.0), 1),
        Metric::SloViolationTime => ("SLO violation", violations, 0),
        Metric::ServiceAvailability => ("rejection", seen.jobs.rejected, ENOUGH_EVENTS),
        Metric::JobFailures => ("failed job", seen.jobs.failed, ENOUGH_EVENTS),
        Metric::NetAvailability => ("lost job", seen.jobs.failed + seen.jobs.rejected, ENOUGH_EVENTS),
        Metric::DeadlineMisses => ("late job", seen.jobs.late, ENOUGH_EVENTS),
        Metric::ClusterAvailability => ("whole-cluster outage", seen.blackouts, ENOUGH_EVENTS),
        Metric::NodesUp => ("node failure", seen.breakdowns + seen.rack_breakdowns, ENOUGH_EVENTS),
        Metric::DataAvailability => ("data outage", seen.data.outages, ENOUGH_EVENTS),
        Metric::DataLoss => ("data-loss incident", seen.data.losses, ENOUGH_EVENTS),
        _ => return None,
    })
}

fn size_is_random(model: &Model) -> bool {
    let (least, most) = model.size_range();
    model.cluster.nodes.is_random() || (model.control.is_some() && least < most && model.is_random())
}

/// Whether chance can change the time of a job of a class or of any, or just its wait. False only where that is certain.
fn time_can_vary(model: &Model, draws: &Draws, class: Option<usize>, is_wait: bool) -> bool {
    let (cluster, jobs, nodes) = (&model.cluster, most_jobs(model), f64::from(model.size_range().0));
    let tasks = model.workload.stages().map(|stage| stage.tasks.support().1.round());
    // Stages may run side by side, and a map and a reduce do not.
    let tasks = if model.workload.has_named_stages() { tasks.sum() } else { tasks.fold(1.0, f64::max) };
    let (slots, unshared) = (cluster.slots.for_maps(), cluster.cores.min(cluster.slots.for_reduces().max(1)));
    let (wanted, each) = if is_wait { (1.0, slots) } else { (tasks, slots.min(unshared)) };
    let is_roomy = (jobs - 1.0) * tasks + wanted <= nodes * f64::from(each) && model.hadoop_settings().next().is_none();
    let delays = |draw: &Draw| match draw.role {
        _ if class.is_some() && draw.class.is_some() && draw.class != class => false,
        Role::Uptime(_) => true,
        Role::Delay | Role::Boot => draw.is_random(),
        _ => draw.is_random() && draw.shapes_jobs() && !is_wait,
    };
    let is_by_chance =
        draws.implicit.iter().any(|&it| it == ImplicitDraw::Placement || (it == ImplicitDraw::Jobs && !is_wait));
    (jobs > 1.0 && !is_roomy) || is_by_chance || draws.fields.iter().any(delays)
}

/// The margin allows for the rounding of times late in a long run.
pub(super) fn has_no_width(estimate: Estimate) -> bool {
    estimate.half_width().is_some_and(|half_width| half_width <= 1e-9 * estimate.mean)
}

impl Results {
    /// How far one ordinary event of the kind that a metric counts would move it. None if no draw can, and infinite if
    /// nothing tells how far. An availability counts as its distance from 1.
    fn one_event(&self, metric: Metric, class: Option<usize>, value: f64) -> Option<f64> {
        let (model, draws, seen) = (&self.model, Draws::of(&self.model), &self.sample.measured);
        let (jobs, direct, failures) = (self.sample.jobs(class), self.sample.direct.seconds, &model.failures);
        let one_in = |count: u64| 1.0 / (direct / seen.seconds * count as f64).max(1.0);
        let outage = |of: fn(Unit) -> bool| draws.downtime(of).map(|seconds| seconds / seen.seconds);
        let fails = |unit| draws.fields.iter().any(|draw| draw.role == Role::Uptime(unit));
        // Where the replicas lie is a matter of chance, so even a listed outage is a risk.
        let nodes_fail = draws.fields.iter().any(|draw| matches!(draw.role, Role::Uptime(_)))
            || failures.outages.len() + failures.rack_outages.len() > 0;
        let jobs_fail = nodes_fail || model.hadoop.attempt_failure > 0.0 || model.workload.has_patience();
        match metric {
            _ if !metric.applies_to(model) || !model.is_random() => None,
            Metric::ServiceAvailability => model.can_reject().then(|| one_in(jobs.arrived)),
            Metric::JobFailures => jobs_fail.then(|| one_in(jobs.completed + jobs.failed)),
            Metric::NetAvailability => (jobs_fail || model.can_reject()).then(|| one_in(jobs.completed + jobs.failed)),
            Metric::DeadlineMisses => time_can_vary(model, &draws, class, false).then(|| one_in(jobs.completed)),
            // One incident may touch all the data.
            Metric::DataAvailability => nodes_fail.then(|| outage(|_| true).unwrap_or(f64::INFINITY)),
            Metric::DataLoss => {
                let destroys = fails(Unit::Node) && model.storage.as_ref()?.disk_loss > 0.0;
                (destroys || fails(Unit::Spot)).then_some(YEAR / seen.seconds)
            }
            Metric::Storage => Some(outage(|_| true)? * value),
            Metric::DataLocality => Some(one_in(seen.data.reads)),
            // What breaks the SLO stays in the readings for about a window.
            Metric::SloViolationTime => {
                let sensors = model.slo_sensors().unwrap_or_default();
                Some(sensors.period.max(sensors.window) * self.replication_seconds() / direct)
            }
            Metric::Reconfigurations | Metric::NodeHours | Metric::Cost | Metric::NodesUp if size_is_random(model) => {
                Some(f64::INFINITY)
            }
            Metric::Reconfigurations => None,
            Metric::NodesUp => Some(outage(|unit| unit != Unit::Master)? * if fails(Unit::Rack) { value } else { 1.0 }),
            Metric::NodeHours | Metric::Cost => Some(outage(|unit| unit == Unit::Spot)? * value),
            Metric::ClusterAvailability => {
                outage(|_| true).or((model.size_range().0 < model.cluster.min_up).then_some(f64::INFINITY))
            }
            Metric::WaitingTime => time_can_vary(model, &draws, class, true)
                .then(|| jobs.response_seconds / jobs.completed as f64 * one_in(jobs.completed)),
            Metric::Throughput => Some(1.0 / direct),
            _ if jobs.completed == 0 && value == 0.0 => Some(f64::INFINITY),
            _ => time_can_vary(model, &draws, class, false).then(|| value * one_in(jobs.completed)),
        }
    }

    /// Gives an interval that has no width only because a random event was never seen the width of three such events.
    /// Availabilities are given and returned as their distance from 1.
    pub(in crate::experiment) fn with_unseen(&self, metric: Metric, class: Option<usize>, plain: Estimate) -> Estimate {
        let effect = has_no_width(plain).then(|| self.one_event(metric, class, plain.mean)).flatten();
        let end = |shift: f64| shift.is_finite().then_some(plain.mean + UNSEEN_BOUND * shift);
        let high = plain.high.map(|high| high + self.hidden_in_calms(metric, class));
        effect.map_or(Estimate { high, ..plain }, |effect| Estimate { low: end(-effect), high: end(effect), ..plain })
    }

    /// How far one burst of lost jobs would move their share. It has about as many as usually wait.
    fn burst(&self, metric: Metric, class: Option<usize>) -> f64 {
        let waiting = self.sample.jobs(class).waiting_seconds / self.sample.measured.seconds;
        is_of_loss(metric).then(|| self.one_event(metric, class, 0.0)).flatten().map_or(0.0, |one| 2.0 * one * waiting)
    }

    /// Sampled storms can give a narrow interval of a share of the jobs, while the calms hide up to this much.
    fn hidden_in_calms(&self, metric: Metric, class: Option<usize>) -> f64 {
        let in_calms = self.design.strata.and(counted(metric, &self.sample.direct)).filter(|_| is_of_loss(metric));
        let one = in_calms.filter(|(_, seen, enough)| seen < enough).and_then(|_| self.one_event(metric, class, 0.0));
        let unseen = one.map_or(0.0, |one| UNSEEN_BOUND * (one + self.burst(metric, class)));
        let is_of_proxy = metric == Metric::ServiceAvailability && one.is_some();
        is_of_proxy.then(|| self.most_rejected_in_calms()).flatten().map_or(unseen, |most| most.min(unseen))
    }

    /// The largest share of the jobs that the calms could reject, where the cluster is one queue of Poisson arrivals.
    fn most_rejected_in_calms(&self) -> Option<f64> {
        let (model, load) = (&self.model, self.design.strata?.calm_load()?);
        let is_plain = matches!(model.workload.arrivals, Arrivals::Poisson { .. })
            && !model.workload.has_class_arrivals()
            && model.cluster.queues.is_empty()
            && Draws::of(model).changes.is_empty()
            && self.sample.direct.jobs.rejected == 0;
        Some(Queue::of(self).filter(|_| is_plain)?.most_loss_at(load))
    }

    /// The doubt about a metric, of one class or of all, if the event that it counts was too rare.
    fn too_few(&self, metric: Metric, class: Option<usize>) -> Option<Doubt> {
        let all = Totals { jobs: self.sample.jobs(class), ..self.sample.measured };
        let ((event, seen, enough), ratio) = (counted(metric, &all)?, self.sample.ratio(metric, class, &self.model)?);
        let share = self.sample.share_that_saw(|seen| counted(metric, seen).map_or(0, |counted| counted.1));
        let (one, error) = (self.one_event(metric, class, ratio.value())?, ratio.standard_error());
        let size = if metric == Metric::NodesUp { one * seen as f64 } else { ratio.value() };
        let hidden = self.hidden_in_calms(metric, class) / (MOST_ALLOWANCE * size);
        let (cause, remedy) = match seen {
            0 => (format!("no {event} was seen"), Remedy::Search),
            _ if seen < enough || share < 0.5 => (
                format!("too few {event}s were seen, in {:.0}% of the replications", 100.0 * share),
                Remedy::Simulate(Effort::more(3.0 * (enough as f64 / seen as f64).max(1.0 / share))),
            ),
            _ if hidden > 1.0 && one > error / 2.0 => {
                (format!("too few {event}s were seen between outages"), Remedy::Simulate(Effort::more(1.5 * hidden)))
            }
            _ => return None,
        };
        let burst = self.burst(metric, class);
        let bursts = if metric == Metric::SloViolationTime { seen as f64 } else { share * self.sample.groups() as f64 };
        let effect = if seen == 0 && enough > 0 { burst } else { (size / bursts.max(1.0)).max(one + burst) };
        Some(Doubt { class, effect: Some(effect), ..Doubt::new(Kind::Events, metric, &cause, remedy) })
    }

    /// The doubt about a delay, of one class or of all, if it has too few jobs for a mean, or beyond a quantile.
    fn too_few_jobs(&self, metric: Metric, class: Option<usize>) -> Option<Doubt> {
        let (jobs, direct) = (self.sample.jobs(class), &self.sample.direct);
        // The skewness of a job's work is about the cube of its coefficient of variation, or twice that.
        let spread = (jobs.work_squares * jobs.completed as f64 / jobs.work_seconds.powi(2)).max(1.0);
        let weight = metric.quantile().map(|share| 1.0 / (1.0 - share)).or(class.map(|_| spread * spread))?;
        let shortfall =
            ENOUGH_EVENTS as f64 * weight * self.sample.measured.seconds / (direct.seconds * jobs.completed as f64);
        let cause = || match class {
            Some(class) => format!("too few jobs of the class {:?} completed", self.model.workload.jobs[class].name),
            None => format!("too few jobs completed ({})", direct.jobs.completed),
        };
        let remedy = Remedy::Simulate(Effort::more(1.5 * shortfall));
        (is_of_delay(metric) && jobs.completed > 0 && shortfall > 1.0 + 1e-9)
            .then(|| Doubt { class, ..Doubt::new(Kind::Jobs, metric, &cause(), remedy) })
    }

    pub(super) fn rare_events(&self) -> Vec<Doubt> {
        let (model, mut doubts) = (&self.model, Vec::new());
        if self.sample.measured.seconds == 0.0 || !model.is_random() {
            return doubts;
        }
        let draws = Draws::of(model);
        let is_counted = |&metric: &Metric| match metric {
            // Nothing counts the spot nodes that are taken away, but the time that they are gone shows.
            Metric::NodesUp => draws.downtime(|it| matches!(it, Unit::Node | Unit::Group(_) | Unit::Rack)).is_some(),
            // Without failures, the cluster is empty only when it is told to be.
            Metric::ClusterAvailability => draws.downtime(|_| true).is_some(),
            _ => true,
        };
        // What a failure costs in lost output, expiry and copying is beyond the formulas of `episodes`.
        let costs_more = model.hadoop.node_expiry > 0.0 || model.hadoop.rerun_maps || model.storage.is_some();
        if let Some(few) = self.too_few(Metric::NodesUp, None).filter(|it| costs_more && is_counted(&it.metric)) {
            doubts =
                self.doubt_all(Kind::Outages, |it| is_of_queue(it) || it == Metric::Storage, &few.cause, few.remedy);
        }
        let is_open = |it: &Metric| is_counted(it) && !(*it == Metric::NodesUp && size_is_random(model));
        // Listed jobs are all there is of their class, and no sample of it.
        let classes = (0..model.workload.jobs.len()).filter(|_| model.workload.jobs.len() > 1);
        for class in classes.map(Some).chain([None]) {
            let counts = Metric::of(model).filter(is_open).filter(|&metric| class.is_none() || is_of_loss(metric));
            doubts.extend(counts.filter_map(|metric| self.too_few(metric, class)));
            doubts
                .extend(Metric::of(model).filter(|it| it.is_per_class()).filter_map(|it| self.too_few_jobs(it, class)));
        }
        doubts
    }
}
