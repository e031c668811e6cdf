//! The slots and the cores of each node, and when each node next finishes some work.
//!
//! Unless attempts have phases, a task takes a slot and the cores together, and the two are counted together.

use std::array::from_fn;

use sim_core::{Calendar, SharedProcessor, Speeds};

use crate::engine::ids::Pool;
use crate::engine::profile::{Features as F, Profile};
use crate::model::{Cluster, Slots};

/// What placement needs to know of a node.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    /// Slots in use in each pool.
    pub(crate) used: [u32; 2],
    /// Whether it is up, and not draining.
    pub(crate) takes_tasks: bool,
}

impl Load {
    #[inline(always)]
    pub(crate) fn tasks(self) -> u32 {
        self.used[0] + self.used[1]
    }
}

/// It fills two cache lines.
#[derive(Clone, Default)]
#[repr(align(64))]
struct Node {
    processor: SharedProcessor,
    /// Takes the processor's place where there is no sharing.
    label: u64,
    load: Load,
}

/// 1 if a node has a core that none of the tasks on its processor uses. A comparison would be compiled to a branch.
#[inline(always)]
fn spare_core(processor: &SharedProcessor, cores: u32) -> f64 {
    static FACTORS: [f64; 2] = [0.0, 1.0];
    FACTORS[(processor.tasks().wrapping_sub(cores) >> 31) as usize]
}

/// The busy slots and the busy cores, and the areas under them. As a pair they take one vector operation.
#[derive(Clone, Default)]
struct Busy {
    counts: [f64; 2],
    /// The sum of the times when each was freed, less those when it was taken.
    spans: [f64; 2],
}

impl Busy {
    #[inline(always)]
    fn add(&mut self, now: f64, change: [f64; 2]) {
        self.counts = from_fn(|kind| self.counts[kind] + change[kind]);
        self.spans = from_fn(|kind| self.spans[kind] - change[kind] * now);
    }

    #[inline(always)]
    fn until(&self, now: f64) -> [f64; 2] {
        from_fn(|kind| self.spans[kind] + self.counts[kind] * now)
    }
}

#[derive(Clone)]
pub(crate) struct Workers {
    nodes: Vec<Node>,
    /// The core-seconds that a second of work takes on each.
    slowdowns: Vec<f64>,
    finishes: Calendar,
    speeds: Speeds,
    cores: u32,
    slots: Slots,
    busy: Busy,
    /// The slots of the nodes that take tasks, and the tasks on the others.
    open_slots: u64,
    tasks_elsewhere: u32,
}

impl Workers {
    pub(crate) fn new(cluster: &Cluster) -> Self {
        Self {
            nodes: Vec::new(),
            slowdowns: Vec::new(),
            finishes: Calendar::new(0),
            speeds: Speeds::new(cluster.cores, cluster.contention),
            cores: cluster.cores,
            slots: cluster.slots,
            busy: Busy::default(),
            open_slots: 0,
            tasks_elsewhere: 0,
        }
    }

    /// Makes room for nodes `0..count`, and for as many more as makes a power of two. New ones take no tasks yet.
    pub(crate) fn grow(&mut self, count: usize, cluster: &Cluster) {
        if count > self.nodes.len() {
            self.finishes.grow(count);
            let speeds = cluster.speeds().take(count.next_power_of_two()).skip(self.nodes.len());
            self.slowdowns.extend(speeds.map(|speed| 1.0 / speed));
            self.nodes.resize_with(self.slowdowns.len(), Node::default);
        }
    }

    #[inline(always)]
    pub(crate) fn next_finish(&self) -> f64 {
        self.finishes.next_time()
    }

    #[inline(always)]
    pub(crate) fn finishes_by(&self, time: f64) -> bool {
        self.finishes.is_next_by(time)
    }

    #[inline(always)]
    pub(crate) fn slowdown(&self, p: impl Profile, node: usize) -> f64 {
        if p.has(F::SPEEDS) { self.slowdowns[node] } else { 1.0 }
    }

    #[inline(always)]
    pub(crate) fn load(&self, node: usize) -> Load {
        self.nodes[node].load
    }

    pub(crate) fn loads(&self) -> impl ExactSizeIterator<Item = Load> {
        self.nodes.iter().map(|node| node.load)
    }

    #[inline]
    pub(crate) fn has_map_slot(&self, node: usize) -> bool {
        let load = self.load(node);
        load.takes_tasks && load.used[Pool::Main as usize] < self.slots.for_maps()
    }

    pub(crate) fn running_tasks(&self) -> u32 {
        self.busy.counts[0] as u32
    }

    pub(crate) fn busy_cores(&self) -> u32 {
        self.busy.counts[1] as u32
    }

    /// The areas under the busy slots and the busy cores.
    pub(crate) fn busy_seconds(&self, now: f64) -> [f64; 2] {
        self.busy.until(now)
    }

    pub(crate) fn free_slots(&self) -> u64 {
        self.open_slots - u64::from(self.running_tasks() - self.tasks_elsewhere)
    }

    pub(crate) fn set_takes_tasks(&mut self, node: usize, takes_tasks: bool) {
        let (slots, tasks) = (u64::from(self.slots.total()), self.load(node).tasks());
        (self.open_slots, self.tasks_elsewhere) = match (self.load(node).takes_tasks, takes_tasks) {
            (false, true) => (self.open_slots + slots, self.tasks_elsewhere - tasks),
            (true, false) => (self.open_slots - slots, self.tasks_elsewhere + tasks),
            _ => return,
        };
        self.nodes[node].load.takes_tasks = takes_tasks;
    }

    /// Takes a slot with a `change` of 1, or gives one back with -1 once its task is off the processor.
    /// Returns the node's load before and after.
    #[inline(always)]
    pub(crate) fn change_slots(
        &mut self,
        p: impl Profile,
        now: f64,
        (node, pool): (usize, Pool),
        change: i32,
    ) -> [Load; 2] {
        let Node { processor, load, .. } = &mut self.nodes[node];
        let (before, cores) = (*load, if p.has(F::MANY_SLOTS) { spare_core(processor, self.cores) } else { 1.0 });
        let step = if pool == Pool::Main { [change, 0] } else { [0, change] };
        let used = match p.has(F::MANY_SLOTS) {
            true => from_fn(|pool| before.used[pool].wrapping_add_signed(step[pool])),
            false => [u32::from(change > 0), 0],
        };
        load.used = used;
        debug_assert!(load.used[0] <= self.slots.for_maps() && load.tasks() <= self.slots.total());
        debug_assert!(change < 0 || load.takes_tasks);
        if change < 0 && !load.takes_tasks {
            self.tasks_elsewhere -= 1;
        }
        let after = Load { used, ..before };
        self.busy.add(now, [change.into(), if p.has(F::PHASES) { 0.0 } else { f64::from(change) * cores }]);
        [before, after]
    }

    /// Puts so many core-seconds on a node's processor. Returns where they end on its virtual clock.
    #[inline(always)]
    pub(crate) fn start(&mut self, p: impl Profile, now: f64, node: usize, label: u64, core_seconds: f64) -> f64 {
        self.change_cores(p, now, node, 1.0);
        let Node { processor, label: only, .. } = &mut self.nodes[node];
        let (mark, next_finish) = if p.has(F::SHARING) {
            (processor.start_marked(now, &self.speeds, label, core_seconds), processor.next_finish(&self.speeds))
        } else {
            *only = label;
            (core_seconds, now + core_seconds)
        };
        self.finishes.set(node, next_finish);
        mark
    }

    /// Ends the work that is due first, and returns its node and label. [`Self::reschedule`] or [`Self::start`] follows.
    #[inline(always)]
    pub(crate) fn finish(&mut self, p: impl Profile, now: f64) -> (usize, u64) {
        let node = self.finishes.next_source();
        let Node { processor, label, .. } = &mut self.nodes[node];
        let label = if p.has(F::SHARING) { processor.finish(now) } else { *label };
        self.change_cores(p, now, node, -1.0);
        (node, label)
    }

    /// Whether, after the work that `node` just finished, no other is due by `instant_end`.
    #[inline(always)]
    pub(crate) fn finished_alone(&self, p: impl Profile, node: usize, instant_end: f64) -> bool {
        (!p.has(F::MANY_SLOTS) || self.nodes[node].processor.next_finish(&self.speeds) > instant_end)
            & (self.finishes.next_time_without(node) > instant_end)
    }

    #[inline(always)]
    pub(crate) fn reschedule(&mut self, p: impl Profile, node: usize) {
        match p.has(F::MANY_SLOTS) {
            true => self.finishes.set(node, self.nodes[node].processor.next_finish(&self.speeds)),
            false => self.finishes.clear(node),
        }
    }

    /// Takes unfinished work off a node's processor, given its mark.
    pub(crate) fn stop(&mut self, p: impl Profile, now: f64, node: usize, label: u64, mark: f64) {
        self.nodes[node].processor.take(now, &self.speeds, label, mark);
        self.change_cores(p, now, node, -1.0);
        self.reschedule(p, node);
    }

    /// The labels of the work on a node's processor, where it is shared.
    pub(crate) fn labels(&self, now: f64, node: usize) -> impl Iterator<Item = u64> {
        self.nodes[node].processor.clone().evict(now, &self.speeds).map(|(label, _)| label)
    }

    /// Takes everything off the processor of a node that has tasks, where attempts have no records. Returns each label with the work it
    /// had left. They keep their slots and are counted on the cores, until [`Self::start`] or [`Self::clear`].
    pub(crate) fn lift(&mut self, p: F, now: f64, node: usize) -> impl Iterator<Item = (u64, f64)> + use<> {
        let Node { processor, label, .. } = &mut self.nodes[node];
        let (slowdown, alone) = (
            self.slowdowns[node],
            (!p.has(F::SHARING)).then(|| (*label, (self.finishes.time_of(node) - now).max(0.0))),
        );
        processor.evict(now, &self.speeds).chain(alone).map(move |(label, left)| (label, left / slowdown))
    }

    /// Frees the slots of the tasks that were lifted off a node that takes no more.
    pub(crate) fn clear(&mut self, now: f64, node: usize) {
        let load = std::mem::take(&mut self.nodes[node].load);
        debug_assert!(!load.takes_tasks);
        self.tasks_elsewhere -= load.tasks();
        self.finishes.clear(node);
        self.busy.add(now, [-f64::from(load.tasks()), -f64::from(load.tasks().min(self.cores))]);
    }

    /// Counts work that is about to join a processor, or has just left it.
    #[inline(always)]
    fn change_cores(&mut self, p: impl Profile, now: f64, node: usize, change: f64) {
        if p.has(F::PHASES) {
            self.busy.add(now, [0.0, change * spare_core(&self.nodes[node].processor, self.cores)]);
        }
    }

    /// A node's virtual clock.
    #[inline]
    pub(crate) fn served(&self, now: f64, node: usize) -> f64 {
        self.nodes[node].processor.served_at(now, &self.speeds)
    }
}
