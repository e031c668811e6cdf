//! The job classes, reduced to what formulas ask about them.

use sim_core::Distribution;

use super::math::distribution::{counts, is_exponential, is_spread, same};
use crate::model::{JobClass, Link, Patience, limits};

/// The mean of a time and the mean of its square.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    pub(super) mean: f64,
    pub(super) square: f64,
}

impl Moments {
    pub(super) fn of(distribution: &Distribution) -> Self {
        Self { mean: distribution.mean(), square: distribution.second_moment() }
    }

    /// Of the sum of two independent times.
    fn plus(self, other: Self) -> Self {
        Self { mean: self.mean + other.mean, square: self.square + 2.0 * self.mean * other.mean + other.square }
    }

    /// Of the product of two independent factors. Zero wins over an infinite second moment.
    fn times(self, other: Self) -> Self {
        let mean = self.mean * other.mean;
        Self { mean, square: if mean > 0.0 { self.square * other.square } else { 0.0 } }
    }

    /// Deviation over mean.
    pub(super) fn cv(self) -> f64 {
        (self.square / self.mean.powi(2) - 1.0).max(0.0).sqrt()
    }
}

/// The map tasks or the reduce tasks of a class, before `size` and `scale`.
pub(super) struct Phase<'a> {
    /// Each possible number of tasks with its probability, in rising order.
    pub(super) counts: Vec<(u32, f64)>,
    /// What one task's work is the sum of. Parts that are always zero are left out.
    pub(super) parts: Vec<&'a Distribution>,
}

impl<'a> Phase<'a> {
    fn new(tasks: &Distribution, mut parts: Vec<&'a Distribution>) -> Self {
        parts.retain(|part| part.mean() > 0.0);
        Self { counts: counts(tasks, limits::TASKS), parts }
    }

    /// The mean of a function of the number of tasks.
    pub(super) fn over_counts(&self, of: impl Fn(f64) -> f64) -> f64 {
        self.counts.iter().map(|&(count, share)| share * of(count.into())).sum()
    }

    pub(super) fn most_tasks(&self) -> u32 {
        self.counts.last().map_or(1, |last| last.0)
    }

    /// The work of one task.
    pub(super) fn task(&self) -> Moments {
        self.parts.iter().map(|part| Moments::of(part)).fold(Moments::default(), Moments::plus)
    }

    /// The work of all its tasks.
    pub(super) fn work(&self) -> Moments {
        let (task, tasks, pairs) = (self.task(), self.over_counts(|n| n), self.over_counts(|n| n * (n - 1.0)));
        Moments { mean: tasks * task.mean, square: tasks * task.square + pairs * task.mean.powi(2) }
    }

    pub(super) fn has_exponential_tasks(&self) -> bool {
        matches!(self.parts[..], [only] if is_exponential(only))
    }

    pub(super) fn has_equal_tasks(&self) -> bool {
        self.parts.iter().all(|part| part.constant().is_some())
    }
}

/// One of a job's two phases.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Map,
    Reduce,
}

pub(super) struct Class<'a> {
    pub(super) name: &'a str,
    pub(super) share: f64,
    pub(super) priority: u32,
    pub(super) setup: &'a Distribution,
    pub(super) size: &'a Distribution,
    pub(super) patience: Option<&'a Patience>,
    scale: f64,
    map: Phase<'a>,
    reduce: Option<Phase<'a>>,
}

impl<'a> Class<'a> {
    pub(super) fn phase(&self, kind: Kind) -> Option<&Phase<'a>> {
        match kind {
            Kind::Map => Some(&self.map),
            Kind::Reduce => self.reduce.as_ref(),
        }
    }

    pub(super) fn phases(&self) -> impl Iterator<Item = &Phase<'a>> {
        std::iter::once(&self.map).chain(&self.reduce)
    }

    /// The factor on all of a job's work.
    pub(super) fn factor(&self) -> Moments {
        Moments::of(self.size).times(Moments { mean: self.scale, square: self.scale.powi(2) })
    }

    fn phase_work(&self, kind: Kind) -> Moments {
        self.phase(kind).map_or(Moments::default(), Phase::work).times(self.factor())
    }

    pub(super) fn work(&self) -> Moments {
        self.phases().map(Phase::work).fold(Moments::default(), Moments::plus).times(self.factor())
    }

    /// The distribution that a job's whole work is a fixed multiple of, if there is one.
    pub(super) fn shape(&self) -> Option<&'a Distribution> {
        let mut busy = self.phases().filter(|phase| !phase.parts.is_empty());
        if self.phases().all(|phase| phase.has_equal_tasks() && phase.counts[0].0 == phase.most_tasks()) {
            return Some(self.size);
        }
        match (busy.next(), busy.next(), self.size.constant()) {
            (Some(phase), None, Some(_)) if phase.most_tasks() == 1 && phase.parts.len() == 1 => Some(phase.parts[0]),
            _ => None,
        }
    }
}

/// The classes that can be drawn.
pub(super) struct Jobs<'a> {
    pub(super) classes: Vec<Class<'a>>,
}

impl<'a> Jobs<'a> {
    pub(super) fn new(classes: &'a [JobClass], scale: f64) -> Self {
        let total: f64 = classes.iter().map(|class| class.weight).sum();
        let classes =
            classes.iter().filter(|class| class.weight > 0.0).map(|class| {
                let JobClass {
                    arrivals: _,
                    queue: _,
                    slo_response_time: _,
                    name,
                    weight,
                    priority,
                    size,
                    patience,
                    links,
                } = class;
                let Link { setup, stages } = &links[0];
                let reduce = stages.get(1).map(|it| Phase::new(&it.tasks, vec![&it.shuffle, &it.work]));
                Class {
                    name,
                    share: weight / total,
                    priority: *priority,
                    setup,
                    size,
                    patience: patience.as_ref(),
                    scale,
                    map: Phase::new(&stages[0].tasks, vec![&stages[0].work]),
                    reduce,
                }
            });
        Self { classes: classes.collect() }
    }

    /// The mean over jobs of something that depends on the class.
    pub(super) fn mean(&self, of: impl Fn(&Class) -> f64) -> f64 {
        self.classes.iter().map(|class| class.share * of(class)).sum()
    }

    fn mixed(&self, of: impl Fn(&Class) -> Moments) -> Moments {
        Moments { mean: self.mean(|class| of(class).mean), square: self.mean(|class| of(class).square) }
    }

    /// The core-seconds of a whole job.
    pub(super) fn work(&self) -> Moments {
        self.mixed(|class| class.work())
    }

    /// The core-seconds of one of its phases.
    pub(super) fn phase_work(&self, kind: Kind) -> Moments {
        self.mixed(|class| class.phase_work(kind))
    }

    pub(super) fn setup(&self) -> f64 {
        self.mean(|class| class.setup.mean())
    }

    /// Whether all jobs take the same time to set up, and so become ready in the order of their admission.
    pub(super) fn keep_their_order(&self) -> bool {
        let first = self.classes[0].setup.constant();
        first.is_some() && self.classes.iter().all(|class| class.setup.constant() == first)
    }

    pub(super) fn have_reduces(&self) -> bool {
        self.classes.iter().any(|class| class.reduce.is_some())
    }

    pub(super) fn have_one_task_a_phase(&self) -> bool {
        self.classes.iter().flat_map(Class::phases).all(|phase| phase.most_tasks() == 1)
    }

    pub(super) fn are_single_tasks(&self) -> bool {
        self.have_one_task_a_phase() && !self.have_reduces()
    }

    /// Whether the work of a whole job is exponential, with the same mean in every class.
    pub(super) fn are_exponential(&self) -> bool {
        let mean = self.work().mean;
        self.classes.iter().all(|class| class.shape().is_some_and(is_exponential) && same(class.work().mean, mean))
    }

    /// Whether the tasks of this phase are exponential, and their work says nothing about the rest of their job.
    pub(super) fn have_exponential(&self, kind: Kind) -> bool {
        let mean = self.phase_work(kind).mean;
        self.classes.iter().all(|class| {
            let is_alike = class.size.constant().is_some() && same(class.phase_work(kind).mean, mean);
            is_alike && class.phase(kind).is_some_and(Phase::has_exponential_tasks)
        })
    }

    /// Whether a task that is drawn afresh is just like one that goes on.
    pub(super) fn have_memoryless_tasks(&self) -> bool {
        let is_memoryless = |phase: &Phase| phase.parts.is_empty() || phase.has_exponential_tasks();
        self.classes.iter().all(|class| class.phases().all(is_memoryless))
    }

    /// The distribution that every job's work is the same multiple of, if there is one.
    pub(super) fn shape(&self) -> Option<&'a Distribution> {
        self.classes[0].shape().filter(|_| self.classes.len() == 1 || self.are_exponential())
    }

    /// Whether their work has a continuous part.
    pub(super) fn are_spread(&self) -> bool {
        self.classes.iter().filter(|class| class.work().mean > 0.0).any(|class| {
            is_spread(class.size) || class.phases().flat_map(|phase| &phase.parts).any(|part| is_spread(part))
        })
    }
}
