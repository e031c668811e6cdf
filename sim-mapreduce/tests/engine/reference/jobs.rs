//! Rules 1 to 4: the proxy, the job, the sharing of a node, and the scheduler.

use sim_mapreduce::model::{Arrivals, Recovery, Scheduler, Slots, Until, Warmup};

use super::{NEVER, Reference, constant};

/// What became of a job.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fate {
    pub(crate) class: usize,
    pub(crate) arrival: f64,
    pub(crate) rejected: bool,
    pub(crate) start: Option<f64>,
    pub(crate) finish: Option<f64>,
}

pub(super) struct Job {
    pub(super) fate: Fate,
    pub(super) arrived_warm: bool,
    pub(super) finished_warm: bool,
    setup_ends: Option<f64>,
    reducing: bool,
    priority: u32,
    total_work: f32,
    /// The unfinished tasks of the current phase, by number.
    tasks: Vec<Task>,
    /// The reduce tasks, until the maps are done.
    later: Vec<Task>,
}

struct Task {
    work: f64,
    left: f64,
    node: Option<usize>,
    stage: Stage,
}

/// What a task in a slot is doing, and until when.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Launching(f64),
    Working,
    Reporting(f64),
}

impl Task {
    fn works_on(&self) -> Option<usize> {
        self.node.filter(|_| self.stage == Stage::Working)
    }
}

fn next_heartbeat(period: f64, node: usize, now: f64) -> f64 {
    let offset = (node as f64 * (5_f64.sqrt() - 1.0) / 2.0).fract();
    let mut beats = (0..).map(|beat| (f64::from(beat) + offset) * period);
    if period == 0.0 { now } else { beats.find(|&time| time >= now - super::INSTANT).unwrap() }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Client {
    Away,
    SubmitsAt(f64),
    WaitsFor(usize),
}

impl Reference<'_> {
    pub(crate) fn fates(&self) -> Vec<Fate> {
        self.jobs.iter().map(|job| job.fate).collect()
    }

    pub(super) fn jobs_in_cluster(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| !job.fate.rejected && job.fate.finish.is_none())
    }

    /// The tasks on each node, among the jobs that count.
    fn loads_of(&self, counts: impl Fn(&Job) -> bool) -> Vec<u32> {
        let mut loads = vec![0; self.nodes.len()];
        let tasks = self.jobs.iter().filter(|job| counts(job)).flat_map(|job| &job.tasks);
        tasks.filter_map(|task| task.node).for_each(|node| loads[node] += 1);
        loads
    }

    pub(super) fn loads(&self) -> Vec<u32> {
        self.loads_of(|_| true)
    }

    /// The tasks that use each node's cores.
    pub(super) fn working(&self) -> Vec<u32> {
        let mut working = vec![0; self.nodes.len()];
        self.jobs.iter().flat_map(|job| &job.tasks).filter_map(Task::works_on).for_each(|node| working[node] += 1);
        working
    }

    /// Rule 3.
    fn speeds(&self) -> Vec<f64> {
        let (cores, contention) = (f64::from(self.model.cluster.cores), self.model.cluster.contention);
        let speed = |tasks: f64| (cores / tasks).min(1.0) / (1.0 + contention * (tasks - cores).max(0.0));
        let groups = self.model.cluster.groups.iter().flat_map(|group| vec![group.speed; group.nodes as usize]);
        let nodes = groups.chain(std::iter::repeat(1.0));
        self.working().into_iter().zip(nodes).map(|(tasks, node)| node * speed(tasks.into())).collect()
    }

    pub(super) fn do_work(&mut self, seconds: f64) {
        let speeds = self.speeds();
        for task in self.jobs.iter_mut().flat_map(|job| &mut job.tasks) {
            task.left -= task.works_on().map_or(0.0, |node| seconds * speeds[node]);
        }
    }

    pub(super) fn next_job_event(&self) -> f64 {
        let speeds = self.speeds();
        let tasks = self.jobs.iter().flat_map(|job| &job.tasks);
        let finishes = tasks.filter_map(|task| match (task.node?, task.stage) {
            (node, Stage::Working) => Some(self.now + task.left / speeds[node]),
            (_, Stage::Launching(end) | Stage::Reporting(end)) => Some(end),
        });
        let setups = self.jobs.iter().filter_map(|job| job.setup_ends);
        let clients = self.clients.iter().map(|&client| if let Client::SubmitsAt(at) = client { at } else { NEVER });
        finishes.chain(setups).chain(clients).fold(self.next_open_arrival(), f64::min)
    }

    pub(super) fn finish_tasks(&mut self) {
        let speeds = self.speeds();
        let mut finished = Vec::new();
        for (number, job) in self.jobs.iter_mut().enumerate().filter(|(_, job)| !job.tasks.is_empty()) {
            job.tasks.retain_mut(|task| {
                if let Some(node) = task.works_on().filter(|&node| task.left / speeds[node] <= super::INSTANT) {
                    task.stage = Stage::Reporting(next_heartbeat(self.model.hadoop.heartbeat, node, self.now));
                }
                match task.stage {
                    Stage::Launching(end) if end <= self.now + super::INSTANT => task.stage = Stage::Working,
                    Stage::Reporting(end) if task.node.is_some() => return end > self.now + super::INSTANT,
                    _ => {}
                }
                true
            });
            if job.tasks.is_empty() {
                (job.tasks, job.reducing) = (std::mem::take(&mut job.later), true);
            }
            if job.tasks.is_empty() {
                finished.push(number);
            }
        }
        finished.sort_by_key(|&job| self.tie_order.iter().position(|&other| other == job as u64).unwrap_or(usize::MAX));
        for job in finished {
            if !self.ended {
                self.complete(job);
            }
        }
        self.release_drained_nodes();
    }

    fn complete(&mut self, job: usize) {
        (self.jobs[job].fate.finish, self.jobs[job].finished_warm) = (Some(self.now), self.warm);
        if let Some(client) = self.clients.iter_mut().find(|client| **client == Client::WaitsFor(job)) {
            *client = Client::Away;
            self.seat_clients();
        }
        let count = |counts: fn(&&Job) -> bool| self.jobs.iter().filter(counts).count() as u64;
        self.ended |= self.model.run.until == Until::Jobs(count(|job| job.finished_warm));
        self.warm |= self.model.run.warmup == Warmup::Jobs(count(|job| job.fate.finish.is_some()));
    }

    pub(super) fn end_setups(&mut self) {
        for job in 0..self.jobs.len() {
            self.jobs[job].setup_ends = self.jobs[job].setup_ends.filter(|&end| !self.is_due(end));
        }
    }

    pub(super) fn interrupt_tasks(&mut self, node: usize) {
        for task in self.jobs.iter_mut().flat_map(|job| &mut job.tasks).filter(|task| task.node == Some(node)) {
            task.node = None;
            if self.model.failures.recovery == Recovery::Restart {
                task.left = task.work;
            }
        }
    }

    /// Sets those who should be present thinking, and sends the others away unless their job is in.
    pub(super) fn seat_clients(&mut self) {
        let Arrivals::Clients { think, .. } = &self.model.workload.arrivals else { return };
        for (number, client) in (0..).zip(&mut self.clients) {
            *client = match (*client, number < self.client_count.value()) {
                (Client::Away, true) => Client::SubmitsAt(self.now + constant(think)),
                (Client::SubmitsAt(_), false) => Client::Away,
                (unchanged, _) => unchanged,
            };
        }
    }

    fn next_open_arrival(&self) -> f64 {
        match &self.model.workload.arrivals {
            Arrivals::Listed(list) => list.jobs.get(self.jobs.len()).map_or(NEVER, |job| job.at),
            Arrivals::Renewal { gap } => (self.jobs.len() + 1) as f64 * constant(gap),
            _ => NEVER,
        }
    }

    pub(super) fn submit_jobs(&mut self) {
        while self.is_due(self.next_open_arrival()) {
            self.submit();
        }
        let Arrivals::Clients { retry, .. } = &self.model.workload.arrivals else { return };
        for client in 0..self.clients.len() {
            if matches!(self.clients[client], Client::SubmitsAt(at) if self.is_due(at)) {
                self.clients[client] = match self.submit() {
                    true => Client::WaitsFor(self.jobs.len() - 1),
                    false => Client::SubmitsAt(self.now + constant(retry)),
                };
            }
        }
    }

    /// Offers the next job to the proxy, and says whether it was admitted.
    fn submit(&mut self) -> bool {
        let admitted = self.jobs_in_cluster().count() < self.max_jobs.value() as usize;
        let (class, priority, setup, works) = self.next_job();
        let total_work = (works.iter().flatten().sum::<f64>() * self.scale.value()) as f32;
        let setup = setup + constant(&self.model.hadoop.job_launch);
        let [tasks, later] = works.map(|works| {
            let scaled = works.into_iter().filter(|_| admitted).map(|work| work * self.scale.value());
            scaled.map(|work| Task { work, left: work, node: None, stage: Stage::Working }).collect()
        });
        self.jobs.push(Job {
            fate: Fate { class, arrival: self.now, rejected: !admitted, start: None, finish: None },
            arrived_warm: self.warm,
            finished_warm: false,
            setup_ends: (admitted && setup > 0.0).then_some(self.now + setup),
            reducing: false,
            priority,
            total_work,
            tasks,
            later,
        });
        admitted
    }

    /// The next job's class, its priority, its setup, and the work of its maps and of its reduces.
    fn next_job(&self) -> (usize, u32, f64, [Vec<f64>; 2]) {
        if let Arrivals::Listed(list) = &self.model.workload.arrivals {
            let job = &list.jobs[self.jobs.len()];
            let maps = (0..job.map.count()).map(|task| job.map.work(task));
            let reduces = (0..job.reduce.count()).map(|task| job.shuffle.work(task) + job.reduce.work(task));
            return (job.class, job.priority, job.setup, [maps.collect(), reduces.collect()]);
        }
        let class = &self.model.workload.jobs[0];
        let phase = |tasks, work: f64| vec![work * constant(&class.size); constant(tasks).round().max(1.0) as usize];
        let reduces = class.reduce.as_ref().map(|r| phase(&r.tasks, constant(&r.shuffle) + constant(&r.work)));
        (
            0,
            class.priority,
            constant(&class.setup),
            [phase(&class.map.tasks, constant(&class.map.work)), reduces.unwrap_or_default()],
        )
    }

    /// Rule 4.
    pub(super) fn fill_slots(&mut self) {
        while let Some((job, node)) = self.next_placement() {
            let job = &mut self.jobs[job];
            job.fate.start.get_or_insert(self.now);
            let (task, hadoop) = (job.tasks.iter_mut().find(|task| task.node.is_none()).unwrap(), &self.model.hadoop);
            let begins = next_heartbeat(hadoop.heartbeat, node, self.now) + constant(&hadoop.task_launch);
            task.node = Some(node);
            task.stage = if begins > self.now + super::INSTANT { Stage::Launching(begins) } else { Stage::Working };
        }
    }

    fn next_placement(&self) -> Option<(usize, usize)> {
        let best_nodes = [false, true].map(|reducing| self.best_node(reducing));
        let is_ready = |job: &Job| job.setup_ends.is_none() && job.tasks.iter().any(|task| task.node.is_none());
        let rank = |job: &Job| match self.model.cluster.scheduler {
            Scheduler::Fifo => 0.0,
            Scheduler::Fair => job.tasks.iter().filter(|task| task.node.is_some()).count() as f64,
            Scheduler::ReduceFirst => f64::from(!job.reducing),
            Scheduler::ShortestFirst => f64::from(job.total_work),
            Scheduler::Priority => -f64::from(job.priority),
            other => unreachable!("the reference does not know {other:?}"),
        };
        let ready = self.jobs.iter().enumerate().filter(|(_, job)| is_ready(job));
        let fitting =
            ready.filter_map(|(number, job)| Some((rank(job), number, best_nodes[usize::from(job.reducing)]?)));
        fitting.min_by(|a, b| a.partial_cmp(b).unwrap()).map(|(_, job, node)| (job, node))
    }

    fn best_node(&self, reducing: bool) -> Option<usize> {
        let loads = self.loads();
        let (taken, slots) = match self.model.cluster.slots {
            Slots::Split { map, reduce } => {
                (self.loads_of(|job| job.reducing == reducing), if reducing { reduce } else { map })
            }
            shared => (loads.clone(), shared.total()),
        };
        let free = (0..self.nodes.len()).filter(|&node| self.nodes[node].takes_tasks() && taken[node] < slots);
        free.min_by_key(|&node| (loads[node], node))
    }
}
