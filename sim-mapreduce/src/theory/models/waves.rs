//! One job at a time, whose tasks go through the slots in waves.

use crate::Metric;
use crate::theory::job::{Kind, Phase};
use crate::theory::occupancy::Occupancy;
use crate::theory::solution::Attempt;
use crate::theory::system::{Hardware, System};

/// The slots that one phase runs on.
#[derive(Clone, Copy)]
struct Pool {
    hardware: Hardware,
    /// On each node.
    slots: u32,
}

impl Pool {
    fn size(self) -> u32 {
        self.hardware.nodes * self.slots
    }

    /// The length of a phase of equal tasks, in task times. Those of a wave start and end together.
    fn equal_tasks(self, phase: &Phase) -> f64 {
        phase.over_counts(|tasks| {
            let (full, rest) = (tasks as u32 / self.size(), tasks as u32 % self.size());
            let wave = |on_a_node| 1.0 / self.hardware.speed(on_a_node);
            f64::from(full) * wave(self.slots) + f64::from(rest > 0) * wave(rest.div_ceil(self.hardware.nodes))
        })
    }

    /// Likewise for exponential tasks: the sum of the gaps between completions, as the tasks left go from n to 1.
    /// With a core for each of k ≤ n slots, that is (n − k)/k + 1/k + 1/(k − 1) + … + 1.
    fn exponential_tasks(self, phase: &Phase) -> f64 {
        let (mut summed, mut draining, mut mean) = (0, 0.0, 0.0);
        for &(tasks, share) in &phase.counts {
            let running = tasks.min(self.size());
            draining += (summed + 1..=running).map(|left| 1.0 / self.hardware.capacity(left)).sum::<f64>();
            summed = running;
            mean += share * (f64::from(tasks - running) / self.hardware.capacity(running) + draining);
        }
        mean
    }

    /// Other tasks are placed between those two by their coefficient of variation.
    fn time(self, phase: &Phase) -> f64 {
        let (task, equal) = (phase.task(), self.equal_tasks(phase));
        match phase.has_equal_tasks() {
            true => task.mean * equal,
            false => task.mean * (equal + task.cv().min(1.0) * (self.exponential_tasks(phase) - equal)),
        }
    }

    fn has_cores_for(self, phase: &Phase) -> bool {
        self.hardware.has_cores_for(phase.most_tasks().min(self.size()))
    }

    /// Whether the work is done at the same rate however many tasks are left, so that only its total counts.
    fn is_serial(self, phase: &Phase) -> bool {
        let Hardware { nodes, cores, contention } = self.hardware;
        phase.most_tasks().min(self.size()) == 1 || (nodes, cores, contention) == (1, 1, 0.0)
    }
}

/// The mean length of one phase of a job that has `hardware` to itself.
pub(super) fn phase_time(system: &System, hardware: Hardware, kind: Kind) -> f64 {
    let pool = Pool { hardware, slots: system.nodes.slots_for(kind) };
    system.jobs.mean(|class| class.phase(kind).map_or(0.0, |phase| class.factor().mean * pool.time(phase)))
}

pub(crate) fn solve(system: &System) -> Attempt {
    let (jobs, hardware) = (&system.jobs, system.nodes.hardware);
    if system.most_jobs() != Some(1) || jobs.have_one_task_a_phase() {
        return None;
    }
    let every_phase = |holds: fn(Pool, &Phase) -> bool| {
        [Kind::Map, Kind::Reduce].into_iter().all(|kind| {
            let pool = Pool { hardware, slots: system.nodes.slots_for(kind) };
            jobs.classes.iter().filter_map(|class| class.phase(kind)).all(|phase| holds(pool, phase))
        })
    };
    system.solution_without_failures("task-waves")?.attempt(|solution| {
        solution.assume(
            every_phase(|pool, phase| {
                phase.has_equal_tasks() || phase.has_exponential_tasks() || pool.is_serial(phase)
            }),
            "task times are neither fixed nor exponential, and the model interpolates between the two",
        );
        solution.assume(
            every_phase(|pool, phase| phase.has_equal_tasks() || pool.hardware.nodes == 1 || pool.has_cores_for(phase)),
            "tasks stay on their nodes, and the model keeps them evenly spread",
        );
        let [map, reduce] = [Kind::Map, Kind::Reduce].map(|kind| phase_time(system, hardware, kind));
        let occupancy = Occupancy::solve(system, 0.0, 1, |inside| f64::from(inside) / (jobs.setup() + map + reduce))?;
        occupancy.report(system, 0.0, false, solution);
        solution.set(Metric::WaitingTime, jobs.setup());
        if every_phase(Pool::has_cores_for) {
            system.set_utilizations_at_full_speed(solution, occupancy.throughput, hardware.nodes.into());
        }
        solution.figures.extend([("map_time", map), ("reduce_time", reduce)]);
        Ok(())
    })
}
