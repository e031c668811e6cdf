//! Rare and weighty episodes: a very long task, a spell with too few nodes, a very long pause.
//!
//! A run that lacks them has a low estimate and a narrow interval at once. So each of the scenario's draws is turned into
//! a list of episodes, by how often it is drawn and by what it holds up.

use std::collections::BTreeMap;

use sim_core::Distribution;
use statrs::function::factorial::ln_factorial;

use super::bias::Jump;
use super::queue::{Congestion, variability};
use super::tail::{self, Bin};
use super::{Doubt, Evidence, Kind, Remedy, is_carried, is_of_delay, is_of_queue, is_utilization};
use crate::Metric;
use crate::cluster::Totals;
use crate::experiment::Divergence;
use crate::experiment::load::mean_count;
use crate::experiment::outages::{RepairChain, Spells};
use crate::model::draws::{Draw, Role};
use crate::model::{JobClass, Recovery, Scheduler, is_continuous};

/// No episode is taken to last longer, so that sums stay finite.
const ENDLESS: f64 = 1e100;

#[derive(Clone, Copy, Default)]
pub(super) struct Episode {
    /// How many begin in a second, and how long one lasts.
    pub(super) rate: f64,
    seconds: f64,
    /// What it does to other jobs.
    congestion: Congestion,
    /// The seconds that it adds to one job, and those that it adds only to its client's wait.
    own: f64,
    retrying: f64,
    /// The seconds' worth by which it moves the work done, the arrivals, and the load that other jobs meet.
    work: f64,
    arrivals: f64,
    load: f64,
    /// Node-seconds down, seconds with none up, and seconds' worth of all the blocks at risk.
    down: f64,
    blackout: f64,
    exposed: f64,
}

/// Episodes of one sort, from the shortest on.
type Series = Vec<Episode>;

/// Whether ever rarer episodes add ever more to the mean of something.
fn diverges(episodes: &Series, effect: fn(&Episode) -> f64) -> bool {
    let [.., before, last] = &episodes[..] else { return false };
    // A mix may end in one large value, and that is no tail.
    let fades = last.rate < 1e-15 * episodes.iter().map(|it| it.rate).sum::<f64>();
    last.seconds >= ENDLESS || (fades && last.rate * effect(last) > 0.999_999 * before.rate * effect(before))
}

impl Evidence<'_> {
    /// How often a draw is made in a second.
    pub(super) fn rate_of(&self, draw: &Draw) -> f64 {
        let (model, queue, seen) = (&self.results.model, &self.queue, &self.results.sample.measured);
        let classes = &model.workload.jobs;
        let own = |class: &JobClass| class.arrivals.as_ref().map_or(0.0, |own| own.mean_rate(f64::INFINITY));
        let shared = (queue.rate - classes.iter().map(own).sum::<f64>()).max(0.0);
        let weights = classes.iter().map(|class| class.weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let jobs = draw.class.map_or(queue.rate, |it| shared * classes[it].weight / weights + own(&classes[it]));
        let pieces = model.storage.as_ref().map_or(0.0, |it| f64::from(it.blocks) * f64::from(it.pieces()));
        match draw.role {
            Role::Work | Role::Launch => jobs * draw.stage.map_or(queue.tasks, |it| mean_count(&it.tasks)),
            Role::Slowdown => jobs * queue.tasks * model.hadoop.stragglers.as_ref().map_or(0.0, |it| it.share),
            Role::Think | Role::Delay | Role::Size | Role::Tasks | Role::Patience => jobs,
            Role::SessionJobs => shared / draw.distribution.mean(),
            Role::Gap | Role::Uptime(_) | Role::Downtime(_) => 1.0 / draw.distribution.mean(),
            Role::Retry => seen.jobs.rejected.max(model.can_reject().into()) as f64 / seen.seconds,
            Role::Backoff => (seen.jobs.rejected + seen.jobs.failed).max(1) as f64 / seen.seconds,
            Role::Boot => seen.reconfigurations as f64 / seen.seconds,
            Role::Replication => seen.breakdowns as f64 * pieces / queue.nodes / seen.seconds,
        }
    }

    /// What a draw holds up. Outages come from their [chains](RepairChain).
    fn episodes_of(&self, draw: &Draw) -> Option<(Kind, Vec<Series>)> {
        let (model, queue, jobs) = (&self.results.model, &self.queue, self.results.sample.measured.jobs);
        let (class, mean) = (draw.class.map(|class| &model.workload.jobs[class]), draw.distribution.mean());
        let scale = model.workload.scale.mean(f64::INFINITY);
        let size = scale * class.map_or(1.0, |class| class.size.mean());
        let tasks = |kind, count: f64, seconds: f64| Some((kind, self.long_jobs(draw, count, seconds)));
        let each = |kind, episode: &dyn Fn(f64) -> Episode| {
            let (rate, bins) = (self.rate_of(draw), tail::bins(draw.distribution).into_iter());
            // An ordinary boot or copy is a part of what every run sees.
            let bins = bins.filter(|bin| bin.is_outlier || !matches!(draw.role, Role::Boot | Role::Replication));
            let of_bin = |bin: Bin| Episode { rate: rate * bin.chance, ..episode(self.within_the_run(bin.value)) };
            Some((kind, vec![bins.map(of_bin).collect()]))
        };
        let retrying = |seconds: f64| if draw.role == Role::Retry { seconds } else { 0.0 };
        // A pause holds back one of so many sources. Those who come later miss it only if others go on meanwhile.
        let pause = |seconds: f64, sources: f64| {
            let arrivals = (seconds - mean).max(0.0) / sources;
            let load = if sources > 1.0 || model.workload.has_class_arrivals() { arrivals } else { 0.0 };
            Episode { seconds, arrivals, load, retrying: retrying(seconds), ..Episode::default() }
        };
        // So many jobs are yet to come or to leave, for so many times the draw.
        let pending = |count: f64, seconds: f64, times: f64| {
            let load = count / queue.rate;
            Episode {
                seconds: times * seconds,
                arrivals: load,
                load,
                retrying: retrying(seconds),
                ..Episode::default()
            }
        };
        let session = self.draws.mean(Role::SessionJobs);
        let turn = self.draws.mean(Role::Think) + jobs.response_seconds / jobs.completed as f64;
        // Those who come back turn others away, so a retrial queue relaxes in 1 / (share served)² pauses.
        let returns = 2.0 * (jobs.arrived as f64 / jobs.completed as f64).max(1.0).powi(2);
        match (draw.role, queue.clients) {
            (Role::Work, _) => tasks(Kind::LongWork, 1.0, size),
            (Role::Tasks, _) => tasks(Kind::LongWork, 1.0, size * draw.stage?.mean_work()),
            (Role::Size, _) => {
                let widest = class?.stages().map(|it| mean_count(&it.tasks)).fold(1.0, f64::max);
                let work = class?.stages().map(|it| mean_count(&it.tasks) * it.mean_work()).sum::<f64>();
                tasks(Kind::LongWork, widest, scale * work / widest)
            }
            (Role::Launch, _) => tasks(Kind::LongJobs, 1.0, 1.0),
            (Role::Delay, _) => tasks(Kind::LongJobs, 0.0, 1.0),
            // A straggler gets a copy.
            (Role::Slowdown, _) if model.hadoop.speculation.is_some() => None,
            (Role::Slowdown, _) => tasks(Kind::LongJobs, 1.0, queue.work / queue.tasks),
            (Role::Gap, _) => each(Kind::LongPauses, &|time| pause(time, (queue.rate * mean).max(1.0))),
            (Role::Think | Role::Retry, Some((clients, _))) => each(Kind::LongPauses, &|time| pause(time, clients)),
            // On average, half of a session comes after one of its pauses.
            (Role::Think, None) => each(Kind::Backlog, &|time| pending(session / 2.0, time, 1.0)),
            (Role::Retry, None) => each(Kind::Backlog, &|time| pending((session / 2.0).max(1.0), time, returns)),
            (Role::SessionJobs, _) => {
                each(Kind::Backlog, &|count| pending(self.within_the_run(count * turn) / turn, count, turn))
            }
            (Role::Backoff, _) => {
                let most = 2.0 * f64::from(class?.patience.as_ref()?.retries);
                each(Kind::Backlog, &|time| pending(1.0, time, returns.min(most)))
            }
            // Only an overload with room to spare makes jobs wait as long as they will. It builds up in a few such waits.
            (Role::Patience, _) if queue.load < 1.0 || queue.longest_wait() < mean => None,
            (Role::Patience, _) => each(Kind::Backlog, &|time| pending(1.0, time.min(4.0 * queue.longest_wait()), 1.0)),
            (Role::Boot, _) => each(Kind::LongJobs, &|time| self.outage(1, 1.0 / queue.nodes, time)),
            (Role::Replication, _) => {
                let blocks = f64::from(model.storage.as_ref()?.blocks);
                each(Kind::Other, &|it| Episode {
                    seconds: it,
                    exposed: it / blocks,
                    load: it / blocks,
                    ..Default::default()
                })
            }
            (Role::Uptime(_) | Role::Downtime(_), _) => None,
        }
    }

    /// A stretch of time ends, and what lasts longer is cut short.
    fn within_the_run(&self, seconds: f64) -> f64 {
        seconds.min(if self.queue.is_long_run { ENDLESS } else { self.results.length() })
    }

    /// The episodes of a draw that brings so many `tasks` of so many `seconds`, and multiplies their time or their number:
    /// those that leave other jobs enough slots, and those that do not.
    fn long_jobs(&self, draw: &Draw, tasks: f64, seconds: f64) -> Vec<Series> {
        let (model, queue, rate) = (&self.results.model, &self.queue, self.rate_of(draw));
        let uptime = self.draws.random().find(|draw| matches!(draw.role, Role::Uptime(_)));
        let uptime = uptime.filter(|_| model.failures.recovery == Recovery::Restart && tasks > 0.0);
        let uptime = uptime.map(|draw| (draw.distribution, tail::bins(draw.distribution)));
        let with_restarts = |time: f64| {
            uptime
                .as_ref()
                .map_or(time, |(uptime, bins)| time.max(tail::mean_up_to(bins, time) / uptime.survival(time)))
        };
        let blocks = match model.cluster.scheduler {
            Scheduler::ShortestRemaining => false,
            Scheduler::Fair | Scheduler::ShortestFirst if draw.role == Role::Tasks => false,
            _ => tasks > 0.0,
        };
        let episodes = |bin: Bin| {
            let (tasks, each) = match draw.role {
                Role::Tasks => (bin.value.max(1.0), seconds),
                // Restarts grow too fast for a bin to have a typical value.
                _ => (tasks, with_restarts(bin.low * seconds) * bin.value / bin.low),
            };
            let (held, cores) = (tasks.min(queue.slots), tasks.min(queue.slots).min(queue.cores));
            let seconds = self.within_the_run(each * (tasks / cores).max(1.0));
            // Other jobs are held up once enough such draws overlap to leave them too few slots.
            let needed = (((1.0 - queue.load).max(0.0) * queue.slots / held).floor() + 1.0).min(1e6);
            let others = (rate * bin.survival * seconds).ln();
            let overlap = ((needed - 1.0) * others - ln_factorial(needed as u64 - 1)).exp().min(1.0);
            let (overlap, taken) = if blocks { (overlap, held / queue.slots) } else { (0.0, 0.0) };
            // A draw counts by how far it outlasts an ordinary job.
            let own = (seconds - queue.job_length()).max(0.0);
            let (rate, work) = (rate * bin.chance, cores * own / (queue.rate * queue.work));
            let base = Episode { seconds, own, work, load: own / queue.most_jobs, ..Episode::default() };
            let congestion = queue.overload((1.0 - needed * taken).max(0.0), own);
            let alone = Episode { rate: rate * (1.0 - overlap), load: base.load + own * taken, ..base };
            (alone, Episode { rate: rate * overlap, congestion, ..base })
        };
        let (alone, blocking) = tail::bins(draw.distribution).into_iter().map(episodes).unzip();
        vec![alone, blocking]
    }

    /// A tree forces whatever has a hazard, and so lacks none of that.
    pub(super) fn repair_chains(&self) -> Vec<RepairChain> {
        let mut chains = RepairChain::all(&self.results.model, &self.draws, self.queue.nodes);
        chains.retain(|it| !self.results.design.forces_outages() || !is_continuous(&it.breakdowns.uptime));
        chains
    }

    /// What it adds to have so many units `down` rather than one fewer, where each is the share `weight` of the cluster.
    fn outage(&self, down: usize, weight: f64, seconds: f64) -> Episode {
        let (queue, min_up) = (&self.queue, f64::from(self.results.model.cluster.min_up));
        let left = |down: usize| (1.0 - down as f64 * weight).max(0.0) * queue.nodes;
        let [with, without] = [down, down - 1].map(|down| queue.congestion(left(down) / queue.nodes_up, seconds));
        let added = |of: fn(Congestion) -> f64| (of(with) - of(without)).max(0.0);
        let (area, lost, touched) = (added(|of| of.area), added(|of| of.lost), added(|of| of.touched));
        let (work, blackout) = (seconds * weight, if left(down) < min_up - 0.5 { seconds } else { 0.0 });
        let congestion = Congestion { area, lost, touched, ..with };
        Episode { seconds, congestion, work, down: work * queue.nodes, blackout, ..Episode::default() }
    }

    /// For each number down, the spells with so many or more.
    pub(super) fn outages(&self, chain: &RepairChain) -> Vec<Series> {
        let repair = &chain.breakdowns.repair;
        let memoryless = Distribution::exponential(repair.mean()).unwrap_or_else(|_| repair.clone());
        let [of_one, of_several] = [repair, &memoryless].map(tail::bins);
        let series = |Spells { down, rate, seconds }| {
            let is_one_repair = down == 1 || (chain.crews(down) == 1 && variability(repair) > 1.0);
            let of_bin = |bin: &Bin| {
                let one = self.outage(down, chain.weight, self.within_the_run(bin.value * seconds / repair.mean()));
                // From a start with all up, a spell that fills most of the time begins sooner than one ends.
                Episode { rate: rate * bin.chance, seconds: one.seconds * (1.0 - rate * seconds), ..one }
            };
            if is_one_repair { &of_one } else { &of_several }.iter().map(of_bin).collect()
        };
        // A run lies within a spell that fills nearly all the time, however seldom one begins.
        chain.spells().filter(|spells| spells.rate * spells.seconds < 0.99).map(series).collect()
    }

    /// How far one episode would move a metric, in a run that has `seen` so much.
    pub(super) fn effect_on(&self, metric: Metric, seen: &Totals) -> impl Fn(&Episode) -> f64 {
        let (queue, results, (value, half_width)) = (&self.queue, self.results, self.estimates[&metric]);
        let (jobs, arrived, seconds) = (seen.jobs.completed as f64, seen.jobs.arrived as f64, seen.seconds);
        // How fast a quantile rises with the share of the jobs that are put above it.
        let slope = metric.quantile().map(|share| {
            let step = (1.0 - share) / 5.0;
            let above = results.sample.responses(None).whole.quantile(share + step).map_or(value, |it| it.value);
            ((above - value) / step).max(half_width / (1.0 - share))
        });
        let target = results.model.slo.and_then(|slo| slo.response_time).unwrap_or(f64::INFINITY);
        let deadline = results.model.tail.deadline.unwrap_or(f64::INFINITY);
        let spans = seconds / results.replication_seconds();
        let lost_share =
            if is_carried(metric) && queue.clients.is_none() { 1.0 - jobs / arrived.max(jobs) } else { 1.0 };
        let of_load =
            if is_of_queue(metric) { lost_share * value / seconds / (1.0 - queue.load).max(0.1) } else { 0.0 };
        move |episode| {
            let Episode { congestion: Congestion { area, lost, touched, peak }, own, work, arrivals, .. } = *episode;
            // A client that is held up submits fewer jobs.
            let (present, unsent) = queue.clients.map_or((own, 0.0), |(clients, think)| {
                let thinking = if think > 0.0 { (area / think).min(queue.rate * episode.seconds) - lost } else { 0.0 };
                (own * (1.0 - queue.jobs / clients).max(0.0), own * queue.rate / clients + thinking.max(0.0))
            });
            let direct = match (metric, slope) {
                (_, Some(slope)) => slope * touched / jobs,
                // A delay before the first task is a part of the wait.
                (Metric::WaitingTime, _) if work > 0.0 => (area + value * lost) / jobs,
                (Metric::ClientResponseTime, _) => (own + episode.retrying + area + value * lost) / jobs,
                _ if is_of_delay(metric) => (own + area + value * lost) / jobs,
                (Metric::JobsInSystem, _) => (present + area + value * arrivals) / seconds,
                (Metric::Throughput, _) => (lost + unsent + value * arrivals) / seconds,
                _ if is_utilization(metric) => {
                    let room = if queue.most_jobs.is_finite() { 1.0 - value } else { 1.0 };
                    value * (room * work + arrivals + unsent / queue.rate) / seconds
                }
                (Metric::ServiceAvailability, _) if queue.clients.is_some() => 0.0,
                (Metric::ServiceAvailability | Metric::NetAvailability | Metric::JobFailures, _) => lost / arrived,
                (Metric::DeadlineMisses, _) => {
                    (touched * (1.0 - deadline / peak).max(0.0) + f64::from(own > deadline)) / jobs
                }
                (Metric::NodesUp, _) => episode.down / seconds,
                (Metric::NodeHours | Metric::Cost, _) => value * (arrivals + episode.down / queue.nodes) / seconds,
                (Metric::ClusterAvailability, _) => episode.blackout / seconds,
                (Metric::DataAvailability | Metric::Storage, _) => episode.exposed / seconds,
                (Metric::DataLoss, _) => value * episode.exposed / seconds,
                (Metric::SloViolationTime, _) if peak > target => episode.seconds / spans,
                _ => 0.0,
            };
            direct + of_load * episode.load
        }
    }

    /// The doubts if the episodes of something that is drawn from a `distribution` leave a mean without bound.
    fn infinite_mean(&self, name: &str, distribution: &Distribution, episodes: &[Series]) -> Option<Vec<Doubt>> {
        let model = &self.results.model;
        let has_tail = self.queue.is_long_run && distribution.support().1.is_infinite();
        let grows = |effect| has_tail && episodes.iter().any(|series| diverges(series, effect));
        let is_unbounded = self.queue.most_jobs.is_infinite() && model.control.is_none();
        let is_mean = |metric: Metric| metric.grows_with_backlog() && metric.quantile().is_none();
        // A job that gives up does not restart for ever.
        let doubts = if grows(|it| it.own) && !model.workload.has_patience() {
            let cause = format!("the mean response time is infinite: {name} has a heavier tail than the uptime");
            let remedy =
                Remedy::change("use `failures.recovery=Resume`, so that a long task does not restart for ever");
            self.results.doubt_all(Kind::LongJobs, is_of_queue, &cause, remedy)
        } else {
            let cause = format!("the mean wait is infinite: too many jobs queue behind the tail of {name}");
            let remedy = Remedy::change("go by a quantile, set `admission.max_jobs`, or use a lighter tail");
            (is_unbounded && grows(|it| it.congestion.area))
                .then(|| self.results.doubt_all(Kind::LongJobs, is_mean, &cause, remedy))?
        };
        let is_infinite =
            |it| (is_mean(it) && is_unbounded) || matches!(it, Metric::ResponseTime | Metric::ClientResponseTime);
        let diverging = |it: Doubt| Doubt { divergence: is_infinite(it.metric).then_some(Divergence::Infinite), ..it };
        Some(doubts.into_iter().map(diverging).collect())
    }

    /// What a queue that is not overloaded has not shown of its steady state.
    pub(super) fn short_of_steady_state(&self) -> Vec<Doubt> {
        let (results, failures, mut infinite) = (self.results, &self.results.model.failures, None);
        // Draws of one kind add up, and the one that reaches furthest gives the name.
        let mut kinds: BTreeMap<Kind, (f64, String, Vec<Series>)> = BTreeMap::new();
        for draw in self.draws.fields.iter().filter(|draw| draw.distribution.mean() > 0.0) {
            let (Some((kind, episodes)), name) = (self.episodes_of(draw), draw.name(&results.model)) else { continue };
            infinite = infinite.or_else(|| self.infinite_mean(&name, draw.distribution, &episodes));
            let reach = episodes.iter().flatten().map(|it| it.rate * it.seconds.min(1e30).powi(3)).sum::<f64>();
            let reach = if draw.is_random() || !matches!(draw.role, Role::Size | Role::Tasks) { reach } else { 0.0 };
            let (furthest, cause, all) = kinds.entry(kind).or_insert((-1.0, String::new(), Vec::new()));
            if reach > *furthest {
                (*furthest, *cause) =
                    (reach, format!("the tail of {name} is too heavy or too long for a run of this size"));
            }
            all.extend(episodes);
        }
        let mut causes = Vec::from_iter(kinds.into_iter().map(|(kind, (_, cause, episodes))| (kind, cause, episodes)));
        // The chains know nothing of stand-ins, which may see the cluster through one endless repair.
        let is_covered = failures.spares > 0 || failures.master.as_ref().is_some_and(|it| it.standbys > 0);
        for chain in self.repair_chains().iter().filter(|chain| chain.breakdowns.is_random()) {
            let (episodes, noun) = (self.outages(chain), chain.noun);
            let endless = || self.infinite_mean(&format!("a {noun}'s time away"), &chain.breakdowns.repair, &episodes);
            infinite = infinite.or_else(|| endless().filter(|_| !is_covered));
            let cause = format!("spells with many {noun}s down, or with one down for long, were seldom or never seen");
            causes.push((Kind::Outages, cause, episodes));
        }
        let explained = Vec::from_iter(infinite.iter().flatten().map(|doubt| doubt.metric));
        let mut doubts = infinite.unwrap_or_else(|| self.initial_transient());
        for (kind, cause, episodes) in causes {
            // Sampled stretches stand for a long history of outages, and for no more jobs than they hold.
            let is_sampled = kind == Kind::Outages && results.design.strata.is_some();
            let seen = if is_sampled { &results.sample.measured } else { &results.sample.direct };
            let lasts = f64::from(self.queue.is_long_run && !is_sampled);
            let jumps = |metric| {
                let effect = self.effect_on(metric, seen);
                let jump = |it: &Episode| Jump {
                    size: effect(it),
                    count: it.rate * seen.seconds,
                    seconds: lasts * it.seconds,
                };
                (0.0, episodes.iter().flatten().map(jump).collect())
            };
            doubts.extend(
                self.weigh(kind, &cause, &|_, _| 0.0, &jumps).into_iter().filter(|it| !explained.contains(&it.metric)),
            );
        }
        doubts.extend([self.slow_levels(), self.unseen_collapse()].into_iter().flatten().flatten());
        doubts
    }
}
