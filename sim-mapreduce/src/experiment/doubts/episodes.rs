//! Rare and weighty episodes: a very long task, a spell with too few nodes, a very long pause.
//!
//! A run that lacks them has a low estimate and a narrow interval at once. So each of the scenario's draws is turned into
//! a list of episodes, each with how often it comes and what it does.

use std::collections::BTreeMap;

use sim_core::Distribution;
use statrs::function::factorial::ln_factorial;

use super::lack::Stake;
use super::nodes::RepairChain;
use super::queue::{Congestion, variability};
use super::tail::{self, Bin};
use super::{Doubt, Evidence, Kind, Remedy, is_carried, is_of_delay, is_of_queue, is_utilization, unseen};
use crate::Metric;
use crate::cluster::Totals;
use crate::experiment::Divergence;
use crate::experiment::load::mean_count;
use crate::model::draws::{Draw, Role};
use crate::model::{Arrivals, JobClass, Recovery, Scheduler};

#[derive(Clone, Copy, Default)]
pub(super) struct Episode {
    /// How many begin in a second.
    pub(super) rate: f64,
    /// How long one lasts.
    pub(super) seconds: f64,
    /// What it does to other jobs.
    congestion: Congestion,
    /// The seconds that it adds to one job, and those that it adds only to its client's wait.
    own: f64,
    retrying: f64,
    /// The seconds by which it moves the work done or the capacity, as a share of their mean rates.
    work: f64,
    /// The seconds' worth of arrivals that it holds back or adds.
    arrivals: f64,
    /// The seconds' worth of load by which it changes what other jobs meet.
    load: f64,
    /// Node-seconds down, and seconds with none up.
    down: f64,
    blackout: f64,
    /// The seconds for which one block is at risk.
    exposed: f64,
}

/// What a draw x that shapes a job brings.
#[derive(Clone, Copy)]
enum Shape {
    /// So many tasks of x times so many seconds.
    Length { tasks: f64, seconds: f64 },
    /// x tasks of so many seconds.
    Width { seconds: f64 },
    /// A delay of x seconds, which holds no slot.
    Delay,
}

impl Evidence<'_> {
    /// How often a draw that shapes jobs is made in a second.
    pub(super) fn rate_of(&self, draw: &Draw) -> f64 {
        let (model, classes) = (&self.results.model, &self.results.model.workload.jobs);
        let own = |class: &JobClass| class.arrivals.as_ref().map_or(0.0, |own| own.mean_rate(f64::INFINITY));
        let shared = (self.queue.rate - classes.iter().map(own).sum::<f64>()).max(0.0);
        let weights = classes.iter().map(|class| class.weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let jobs = draw.class.map_or(self.queue.rate, |it| shared * classes[it].weight / weights + own(&classes[it]));
        jobs * match draw.role {
            Role::Work | Role::Launch => draw.stage.map_or(self.queue.tasks, |it| mean_count(&it.tasks)),
            Role::Slowdown => self.queue.tasks * model.hadoop.stragglers.as_ref().map_or(0.0, |it| it.share),
            _ => 1.0,
        }
    }

    /// What a draw is to a run, and its episodes. Outages come from their [chains](RepairChain).
    fn episodes_of(&self, draw: &Draw, restarts: &dyn Fn(f64) -> f64) -> Option<(Kind, Vec<Episode>)> {
        let (model, queue, seen) = (&self.results.model, &self.queue, &self.results.sample.measured);
        let (class, rate) = (draw.class.map(|class| &model.workload.jobs[class]), self.rate_of(draw));
        let scale = model.workload.scale.mean(f64::INFINITY);
        let size = scale * class.map_or(1.0, |class| class.size.mean());
        let jobs = |kind, shape| Some((kind, self.long_jobs(draw.distribution, rate, shape, restarts)));
        let task = |kind, seconds: f64| jobs(kind, Shape::Length { tasks: 1.0, seconds });
        let each = |kind, rate: f64, bins: Vec<Bin>, episode: &dyn Fn(f64) -> Episode| {
            let of_bin = |bin: Bin| Episode { rate: rate * bin.chance, ..episode(self.within_the_run(bin.value)) };
            Some((kind, bins.into_iter().map(of_bin).collect()))
        };
        let (all, outliers) = (|| tail::bins(draw.distribution), || tail::outliers(draw.distribution).collect());
        let (mean, nothing) = (draw.distribution.mean(), Episode::default());
        // A pause holds back one of so many sources. Those who come later miss it only if others go on meanwhile.
        let pause = |seconds: f64, sources: f64| {
            let arrivals = (seconds - mean).max(0.0) / sources;
            let has_others = sources > 1.0 || model.workload.has_class_arrivals();
            Episode { seconds, arrivals, load: if has_others { arrivals } else { 0.0 }, ..nothing }
        };
        let clients = queue.clients.map_or(f64::INFINITY, |(clients, _)| clients);
        // A session that lasts so long brings so many jobs.
        let session = |seconds: f64, jobs: f64| Episode {
            seconds,
            arrivals: jobs / queue.rate,
            load: jobs / queue.rate,
            ..nothing
        };
        match (draw.role, &model.workload.arrivals) {
            (Role::Work, _) => task(Kind::LongWork, size),
            (Role::Launch, _) => task(Kind::LongJobs, 1.0),
            (Role::Slowdown, _) if model.hadoop.speculation.is_none() => task(Kind::LongJobs, queue.work / queue.tasks),
            (Role::Delay, _) => jobs(Kind::LongJobs, Shape::Delay),
            (Role::Tasks, _) => jobs(Kind::LongWork, Shape::Width { seconds: size * draw.stage?.mean_work() }),
            (Role::Size, _) => {
                let stages = class?.stages().map(|it| (mean_count(&it.tasks), it));
                let (widest, work) =
                    stages.fold((1.0_f64, 0.0), |sum, (tasks, it)| (sum.0.max(tasks), sum.1 + tasks * it.mean_work()));
                jobs(Kind::LongWork, Shape::Length { tasks: widest, seconds: scale * work / widest })
            }
            (Role::Gap, _) => {
                each(Kind::LongPauses, 1.0 / mean, all(), &|time| pause(time, (queue.rate * mean).max(1.0)))
            }
            (Role::SessionJobs, Arrivals::Sessions { rate, think, .. }) => {
                let turn = think.mean() + seen.jobs.response_seconds / seen.jobs.completed as f64;
                let of_jobs = |jobs: f64| session(jobs * turn, self.within_the_run(jobs * turn) / turn);
                each(Kind::LongSessions, rate.mean(f64::INFINITY), all(), &of_jobs)
            }
            // On average, half of a session comes after one of its pauses.
            (Role::Think, Arrivals::Sessions { jobs, .. }) => {
                each(Kind::LongSessions, rate, all(), &|seconds| session(seconds, jobs.mean() / 2.0))
            }
            (Role::Think, _) => each(Kind::LongPauses, rate, all(), &|seconds| pause(seconds, clients)),
            (Role::Retry, _) => {
                let rejections = seen.jobs.rejected.max(model.can_reject().into()) as f64 / seen.seconds;
                each(Kind::LongPauses, rejections, all(), &|time| Episode { retrying: time, ..pause(time, clients) })
            }
            (Role::Boot, _) => {
                each(Kind::LongJobs, seen.reconfigurations as f64 / seen.seconds, outliers(), &|seconds| {
                    let congestion = queue.congestion((1.0 - 1.0 / queue.nodes).max(0.0), seconds);
                    Episode { seconds, congestion, down: seconds, work: seconds / queue.nodes, ..nothing }
                })
            }
            (Role::Replication, _) => {
                let (blocks, pieces) =
                    model.storage.as_ref().map(|it| (f64::from(it.blocks), f64::from(it.pieces())))?;
                let copies = seen.breakdowns as f64 * blocks * pieces / queue.nodes / seen.seconds;
                let copy =
                    |seconds: f64| Episode { seconds, exposed: seconds / blocks, load: seconds / blocks, ..nothing };
                each(Kind::Other, copies, outliers(), &copy)
            }
            // A job that is patient for long only waits as long as the queue lasts, and a straggler gets a copy.
            (Role::Patience | Role::Slowdown | Role::SessionJobs | Role::Uptime(_) | Role::Downtime(_), _) => None,
        }
    }

    /// The time that a task of so many seconds holds a slot if every failure of its node starts it again.
    fn with_restarts(&self) -> impl Fn(f64) -> f64 {
        let model = &self.results.model;
        let uptime = self.draws.random().find(|draw| matches!(draw.role, Role::Uptime(_)));
        let uptime = uptime.filter(|_| model.failures.recovery == Recovery::Restart);
        let uptime = uptime.map(|draw| (draw.distribution, tail::bins(draw.distribution)));
        move |seconds| match &uptime {
            Some((uptime, bins)) => seconds.max(tail::mean_up_to(bins, seconds) / uptime.survival(seconds)),
            None => seconds,
        }
    }

    /// A stretch of time ends, and what lasts longer is cut short.
    fn within_the_run(&self, seconds: f64) -> f64 {
        if self.queue.is_long_run { seconds } else { seconds.min(self.results.length()) }
    }

    /// The episodes of a `draw` that is made at a `rate`. With `restarts`, a task's time is as that makes it.
    fn long_jobs(&self, draw: &Distribution, rate: f64, shape: Shape, restarts: &dyn Fn(f64) -> f64) -> Vec<Episode> {
        let queue = &self.queue;
        let scheduler = self.results.model.cluster.scheduler;
        let takes_turns = matches!(scheduler, Scheduler::Fair | Scheduler::ShortestFirst);
        let episode = |bin: Bin| {
            let (tasks, each) = match shape {
                // Restarts grow too fast for a bin to have a typical value.
                Shape::Length { tasks, seconds } => (tasks, restarts(bin.low * seconds) * bin.value / bin.low),
                Shape::Width { seconds } => (bin.value.max(1.0), seconds),
                Shape::Delay => (0.0, 0.0),
            };
            let held = tasks.min(queue.slots);
            let seconds = if tasks > 0.0 { each * tasks / held.min(queue.cores) } else { bin.value };
            let seconds = self.within_the_run(seconds).min(1e100);
            // Other jobs are held up once enough such draws overlap to leave them too few slots.
            let blocks = held > 0.0
                && scheduler != Scheduler::ShortestRemaining
                && !(takes_turns && matches!(shape, Shape::Width { .. }));
            let needed = (((1.0 - queue.load).max(0.0) * queue.slots / held).floor() + 1.0).min(1e6);
            let others = (rate * bin.survival * seconds).ln();
            let overlap = ((needed - 1.0) * others - ln_factorial(needed as u64 - 1)).exp().min(1.0);
            // A draw counts by how far it outlasts an ordinary job.
            let own = (seconds - queue.job_length()).max(0.0);
            let jam = queue.overload((1.0 - needed * held / queue.slots).max(0.0), own);
            let (rate, work) = (rate * bin.chance, held.min(queue.cores) * own / (queue.rate * queue.work));
            let alone = Episode { rate, seconds, own, work, load: own / queue.most_jobs, ..Episode::default() };
            match blocks {
                true => [
                    Episode { rate: rate * (1.0 - overlap), load: alone.load + own * held / queue.slots, ..alone },
                    Episode { rate: rate * overlap, congestion: jam, ..alone },
                ],
                false => [alone, Episode::default()],
            }
        };
        tail::bins(draw).into_iter().flat_map(episode).collect()
    }

    pub(super) fn repair_chains(&self) -> Vec<RepairChain> {
        RepairChain::all(&self.results.model, &self.draws, self.queue.nodes)
    }

    /// For each number down, the spells with so many or more, and what they add to those with one fewer.
    pub(super) fn outages(&self, chain: &RepairChain) -> Vec<Episode> {
        let (queue, repair) = (&self.queue, &chain.breakdowns.repair);
        let min_up = f64::from(self.results.model.cluster.min_up);
        let left = |down: usize| (1.0 - down as f64 * chain.weight).max(0.0);
        let memoryless = Distribution::exponential(repair.mean()).unwrap_or_else(|_| repair.clone());
        let [of_one, of_several] = [repair, &memoryless].map(tail::bins);
        let mut episodes = Vec::new();
        // A run lies within a spell that fills nearly all the time, however seldom one begins.
        for spells in chain.spells().filter(|spells| spells.rate * spells.seconds < 0.99) {
            let is_one_repair = spells.down == 1 || (chain.crews(spells.down) == 1 && variability(repair) > 1.0);
            for bin in if is_one_repair { &of_one } else { &of_several } {
                let seconds = self.within_the_run(bin.value * spells.seconds / repair.mean());
                let [with, without] = [spells.down, spells.down - 1]
                    .map(|down| queue.congestion(left(down) * queue.nodes / queue.nodes_up, seconds));
                let added = |of: fn(Congestion) -> f64| (of(with) - of(without)).max(0.0);
                let (area, lost, touched) = (added(|of| of.area), added(|of| of.lost), added(|of| of.touched));
                episodes.push(Episode {
                    rate: spells.rate * bin.chance,
                    // From a start with all up, a spell that fills most of the time begins sooner than one ends.
                    seconds: seconds * (1.0 - spells.rate * spells.seconds),
                    congestion: Congestion { area, lost, touched, ..with },
                    work: seconds * chain.weight,
                    down: seconds * queue.nodes * chain.weight,
                    blackout: if left(spells.down) * queue.nodes < min_up - 0.5 { seconds } else { 0.0 },
                    ..Episode::default()
                });
            }
        }
        episodes
    }

    /// How far one episode would move a metric, in a run that has `seen` so much.
    pub(super) fn effect_on(&self, metric: Metric, seen: &Totals) -> impl Fn(&Episode) -> f64 {
        let (queue, results, arrived) = (&self.queue, self.results, seen.jobs.arrived as f64);
        let (value, half_width) = self.figures.get(&metric).map_or((0.0, 0.0), |of| (of.value, of.half_width));
        let (jobs, seconds) = (seen.jobs.completed as f64, seen.seconds);
        // How fast a quantile rises with the share of the jobs that are put above it.
        let slope = metric.quantile().map(|share| {
            let step = (1.0 - share) / 5.0;
            let above =
                results.sample.responses(None).whole.quantile(share + step).map_or(value, |quantile| quantile.value);
            ((above - value) / step).max(half_width / (1.0 - share))
        });
        let target = results.model.slo.and_then(|slo| slo.response_time).unwrap_or(f64::INFINITY);
        let deadline = results.model.tail.deadline.unwrap_or(f64::INFINITY);
        let can_wait = unseen::jobs_can_wait(&results.model, &self.draws);
        let (spans, sensitivity) = (seconds / results.replication_seconds(), 1.0 / (1.0 - queue.load).max(0.1));
        move |episode| {
            let Congestion { area, lost, touched, peak } = episode.congestion;
            // A client that is held up submits fewer jobs.
            let (own, unsent) = queue.clients.map_or((episode.own, 0.0), |(clients, think)| {
                let thinking = if think > 0.0 { (area / think).min(queue.rate * episode.seconds) - lost } else { 0.0 };
                (
                    episode.own * (1.0 - queue.jobs / clients).max(0.0),
                    episode.own * queue.rate / clients + thinking.max(0.0),
                )
            });
            let of_load = if is_of_queue(metric) { value * episode.load / seconds } else { 0.0 };
            let direct = match (metric, slope) {
                (_, Some(slope)) => slope * touched / jobs,
                (Metric::WaitingTime, _) if !can_wait => 0.0,
                // A delay before the first task is a part of the wait.
                (Metric::WaitingTime, _) => {
                    (area + value * lost + if episode.work == 0.0 { episode.own } else { 0.0 }) / jobs
                }
                (Metric::ClientResponseTime, _) => (episode.own + episode.retrying + area + value * lost) / jobs,
                _ if is_of_delay(metric) => (episode.own + area + value * lost) / jobs,
                (Metric::JobsInSystem, _) => (own + area + value * episode.arrivals) / seconds,
                (Metric::Throughput, _) => (lost + unsent + value * episode.arrivals) / seconds,
                _ if is_utilization(metric) => {
                    let room = if queue.most_jobs.is_finite() { 1.0 - value } else { 1.0 };
                    value * (room * episode.work + episode.arrivals + unsent / queue.rate) / seconds
                }
                (Metric::ServiceAvailability, _) if queue.clients.is_none() && results.model.can_reject() => {
                    lost / arrived
                }
                (Metric::NetAvailability | Metric::JobFailures, _) => lost / arrived,
                (Metric::DeadlineMisses, _) => {
                    (touched * (1.0 - deadline / peak).max(0.0) + f64::from(episode.own > deadline)) / jobs
                }
                (Metric::NodesUp, _) => episode.down / seconds,
                (Metric::NodeHours | Metric::Cost, _) => {
                    value * (episode.arrivals + episode.down / queue.nodes) / seconds
                }
                (Metric::ClusterAvailability, _) => episode.blackout / seconds,
                (Metric::DataAvailability | Metric::Storage, _) => episode.exposed / seconds,
                (Metric::DataLoss, _) => value * episode.exposed / seconds,
                (Metric::SloViolationTime, _) if peak > target => episode.seconds / spans,
                _ => 0.0,
            };
            let lost_share = if queue.clients.is_some() { 1.0 } else { 1.0 - jobs / arrived.max(jobs) };
            direct + of_load * sensitivity * if is_carried(metric) { lost_share } else { 1.0 }
        }
    }

    /// Whether ever rarer draws add ever more to the mean, so that it has no bound.
    pub(super) fn infinite_mean(&self) -> Option<Vec<Doubt>> {
        let (model, queue, restarts) = (&self.results.model, &self.queue, self.with_restarts());
        // Each bin has two episodes.
        let diverges = |episodes: &[Episode], effect: &dyn Fn(&Episode) -> f64| {
            let mut sums = episodes.rchunks(2).map(|bin| bin.iter().map(|of| of.rate * effect(of)).sum::<f64>());
            let is_cut_short = episodes.last().is_some_and(|last| last.seconds >= 1e100);
            let rate = |episodes: &[Episode]| episodes.iter().map(|episode| episode.rate).sum::<f64>();
            // A mix may end in one large value, and that is no tail.
            let fades = episodes.rchunks(2).next().is_some_and(|last| rate(last) < 1e-15 * rate(episodes));
            let rises = |(last, before): (f64, f64)| last > 0.0 && last >= 0.999_999 * before;
            is_cut_short || (fades && sums.next().zip(sums.next()).is_some_and(rises))
        };
        let is_unbounded = queue.most_jobs.is_infinite() && model.control.is_none();
        let is_mean = |metric: Metric| metric.grows_with_backlog() && metric.quantile().is_none();
        let is_infinite = |metric: Metric| {
            is_mean(metric) && (is_unbounded || matches!(metric, Metric::ResponseTime | Metric::ClientResponseTime))
        };
        let doubt = |touched: &dyn Fn(Metric) -> bool, cause: String, remedy: &str| {
            let doubts = self.results.doubt_all(Kind::LongJobs, touched, &cause, Remedy::change(remedy)).into_iter();
            Some(
                doubts
                    .map(|it| Doubt { divergence: is_infinite(it.metric).then_some(Divergence::Infinite), ..it })
                    .collect(),
            )
        };
        const TAME: &str = "go by a quantile, set `admission.max_jobs`, or use a lighter tail";
        let holds_a_slot = |draw: &&Draw| draw.shapes_jobs() && draw.role != Role::Delay;
        let endless = self.draws.fields.iter().filter(|draw| draw.distribution.support().1.is_infinite());
        for draw in endless.filter(holds_a_slot).filter(|_| queue.is_long_run) {
            let Some((_, episodes)) = self.episodes_of(draw, &restarts) else { continue };
            // A job that gives up does not restart for ever.
            if diverges(&episodes, &|episode| episode.own) && !model.workload.has_patience() {
                let cause = format!(
                    "the mean response time is infinite: {} has a heavier tail than the uptime, and a long task restarts \
                     too often ever to end",
                    draw.name(model)
                );
                return doubt(&is_of_queue, cause, "use `failures.recovery=Resume`, or give the work a lighter tail");
            }
            if is_unbounded && diverges(&episodes, &|of| of.congestion.area) {
                let cause = format!(
                    "the mean wait is infinite: {} has so heavy a tail that the rare long jobs, with all that queue behind \
                     them, outweigh the rest",
                    draw.name(model)
                );
                return doubt(&is_mean, cause, TAME);
            }
        }
        let stops_it = |chain: &RepairChain| {
            (chain.breakdowns.crews == Some(1) || queue.load * queue.nodes_up > queue.nodes * (1.0 - chain.weight))
                && chain.breakdowns.repair.second_moment().is_infinite()
        };
        let chains = self.repair_chains();
        let chain = chains.iter().find(|it| stops_it(it) && is_unbounded && queue.is_long_run && queue.is_plain)?;
        let cause = format!(
            "the mean wait is infinite: jobs queue while a {} is away, for a time of infinite variance",
            chain.noun
        );
        doubt(&is_mean, cause, TAME)
    }

    /// The doubts from each kind of episode.
    pub(super) fn rare_episodes(&self) -> Vec<Doubt> {
        let (restarts, results) = (self.with_restarts(), self.results);
        // Draws of one kind add up. Each kind is named after the draw that reaches furthest.
        let mut kinds: BTreeMap<Kind, (Vec<Episode>, (f64, &Draw))> = BTreeMap::new();
        for draw in self.draws.fields.iter().filter(|draw| draw.distribution.mean() > 0.0) {
            let Some((kind, episodes)) = self.episodes_of(draw, &restarts) else { continue };
            let reach = episodes.iter().map(|it| it.rate * it.seconds.min(1e30).powi(3)).sum::<f64>();
            let (known, furthest) = kinds.entry(kind).or_insert((Vec::new(), (reach, draw)));
            known.extend(episodes);
            *furthest = if reach > furthest.0 { (reach, draw) } else { *furthest };
        }
        let tails = kinds.into_iter().map(|(kind, (episodes, (_, draw)))| {
            let name = draw.name(&results.model);
            (kind, episodes, format!("the tail of {name} is too heavy or too long for a run of this size"))
        });
        let outages = self.repair_chains().into_iter().filter(|chain| chain.breakdowns.is_random()).map(|chain| {
            let cause =
                format!("spells with many {}s down, or with one down for long, were seldom or never seen", chain.noun);
            (Kind::Outages, self.outages(&chain), cause)
        });
        let weigh = |(kind, episodes, cause): (Kind, Vec<Episode>, String)| {
            // Sampled stretches stand for a long history of outages, and for no more jobs than they hold.
            let is_sampled = kind == Kind::Outages && results.design.strata.is_some();
            let seen = if is_sampled { &results.sample.measured } else { &results.sample.direct };
            let lasts = f64::from(self.queue.is_long_run && !is_sampled);
            self.weigh(kind, &cause, &|_, _| 0.0, &|metric, _| {
                let effect = self.effect_on(metric, seen);
                let stake = |it: &Episode| Stake {
                    effect: effect(it),
                    count: it.rate * seen.seconds,
                    seconds: lasts * it.seconds,
                };
                (0.0, episodes.iter().map(stake).collect())
            })
        };
        tails.chain(outages).flat_map(weigh).collect()
    }
}
