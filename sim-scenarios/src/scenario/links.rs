//! What a class or a listed job does. Its `map` and `reduce`, its `stages` and its `then` are all read into links.

use std::collections::HashMap;
use std::marker::PhantomData;

use sim_core::Distribution;
use sim_mapreduce::model::{Link, ListedStage, Phase, Stage, TaskList};

use super::Context;
use super::form::{Form, Section};
use super::kind::{Choice, Kind, List, unwritable};
use super::quantities::{BOOLEAN, COUNT, DRAWN_COUNT, DURATION, SECONDS, TEXT};
use super::value::Value;
use super::written::Ron;
use crate::Result;

const SLOT: Choice<Phase> = Choice("kind of slot", &[("Map", Phase::Map), ("Reduce", Phase::Reduce)]);

type LinkOf<S> = Link<<S as AnyStage>::Time, S>;

/// The fields of a job's first link, and `then` with the others. Returns the links that they stand for.
pub(super) fn declare<T, S: AnyStage>(form: &mut Form<'_, T>, links: fn(&T) -> &Vec<LinkOf<S>>) -> Vec<LinkOf<S>> {
    let mut source = form.source().map(links).cloned().unwrap_or_default().into_iter();
    let first = link::<T, S>(form, source.next());
    let next = Section(Link { setup: S::setup().0, stages: Vec::new() }, |form| {
        form.value = link::<_, S>(form, form.source().cloned());
    });
    let then = form.loose("then", unless_empty(source.collect()), List(next));
    std::iter::once(first).chain(then.unwrap_or_default()).collect()
}

fn link<T, S: AnyStage>(form: &mut Form<'_, T>, source: Option<LinkOf<S>>) -> LinkOf<S> {
    let ((zero, time), (setup, stages)) = (S::setup(), source.map(|link| (link.setup, link.stages)).unzip());
    let setup = form.loose("setup", setup.filter(|setup| *setup != zero), time).unwrap_or(zero);
    let mut unnamed = stages.unwrap_or_default();
    let named = unnamed.extract_if(.., |stage| stage.place().0.is_some()).collect();
    let named = form.loose("stages", unless_empty(named), Stages(PhantomData));
    let mut stages = S::declare_unnamed(form, &unnamed, named.is_none());
    // The model's check refuses a job that has both.
    stages.splice(..0, named.unwrap_or_default());
    Link { setup, stages }
}

fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

/// A stage of either kind.
pub(super) trait AnyStage: Clone + PartialEq {
    type Time: Clone + PartialEq;

    /// A link's `setup`: its default, and its kind.
    fn setup() -> (Self::Time, impl Kind<Item = Self::Time>);

    /// The fields of maps and reduces. If they are not `required`, a `map` without tasks is as good as none.
    fn declare_unnamed<T>(form: &mut Form<'_, T>, source: &[Self], required: bool) -> Vec<Self>;

    fn blank(name: String) -> Self;

    /// What every stage has: its name, the stages that it waits for, and its kind of slot.
    fn place(&mut self) -> (&mut Option<String>, &mut Vec<usize>, &mut Phase);

    /// The other fields of one that has a name.
    fn declare_named(form: &mut Form<'_, Self>);
}

impl AnyStage for Stage {
    type Time = Distribution;

    fn setup() -> (Distribution, impl Kind<Item = Distribution>) {
        (Distribution::zero(), DURATION)
    }

    fn declare_unnamed<T>(form: &mut Form<'_, T>, source: &[Self], required: bool) -> Vec<Self> {
        let zero = Distribution::zero;
        let fields = |form: &mut Form<'_, Self>| {
            form.required("tasks", |stage| &mut stage.tasks, DRAWN_COUNT);
            if form.value.slot == Phase::Reduce {
                form.field("shuffle", |stage| &mut stage.shuffle, DURATION);
            }
            form.required("work", |stage| &mut stage.work, DURATION);
        };
        let map = form.loose("map", source.first().cloned(), Section(Self::map(zero(), zero()), fields));
        if required && map.is_none() {
            form.missing("map");
        }
        let reduce =
            form.loose("reduce", source.get(1).cloned(), Section(Self::reduce(zero(), zero(), zero()), fields));
        map.filter(|map| required || map.tasks != zero()).into_iter().chain(reduce).collect()
    }

    fn blank(name: String) -> Self {
        Self::new(name, Distribution::zero(), Distribution::zero())
    }

    fn place(&mut self) -> (&mut Option<String>, &mut Vec<usize>, &mut Phase) {
        (&mut self.name, &mut self.after, &mut self.slot)
    }

    fn declare_named(form: &mut Form<'_, Self>) {
        form.field("delay", |stage| &mut stage.delay, DURATION);
        form.required("tasks", |stage| &mut stage.tasks, DRAWN_COUNT);
        form.required("work", |stage| &mut stage.work, DURATION);
        form.field("first_wave", |stage| &mut stage.first_wave, SECONDS);
    }
}

impl AnyStage for ListedStage {
    type Time = f64;

    fn setup() -> (f64, impl Kind<Item = f64>) {
        (0.0, SECONDS)
    }

    fn declare_unnamed<T>(form: &mut Form<'_, T>, source: &[Self], required: bool) -> Vec<Self> {
        let map = form.loose("map", source.first().map(|map| map.work.clone()), Works);
        if required && map.is_none() {
            form.missing("map");
        }
        let shuffle = source.get(1).map(|reduce| reduce.shuffle.clone()).filter(|it| *it != TaskList::default());
        let shuffle = form.loose("shuffle", shuffle, Works).unwrap_or_default();
        let reduce = form.loose("reduce", source.get(1).map(|reduce| reduce.work.clone()), Works).unwrap_or_default();
        let mut stages = Self::map_and_reduce(map.unwrap_or_default(), shuffle, reduce);
        stages.retain(|stage| required || stage.slot == Phase::Reduce || stage.work.count() > 0);
        stages
    }

    fn blank(name: String) -> Self {
        Self::new(name, TaskList::default())
    }

    fn place(&mut self) -> (&mut Option<String>, &mut Vec<usize>, &mut Phase) {
        (&mut self.name, &mut self.after, &mut self.slot)
    }

    fn declare_named(form: &mut Form<'_, Self>) {
        form.field("delay", |stage| &mut stage.delay, SECONDS);
        let (count, work) = match form.source().map(|stage| &stage.work) {
            Some(&TaskList::Equal { count, work }) => (Some(count), Some(work)),
            _ => (None, None),
        };
        // After a count of tasks, `work` is one time for them all.
        match form.loose("tasks", count, COUNT).map(|count| (count, form.loose("work", work, SECONDS))) {
            Some((count, Some(work))) => form.value.work = TaskList::Equal { count, work },
            Some((_, None)) => form.missing("work"),
            None => form.required("work", |stage| &mut stage.work, Works),
        }
        form.field("first_wave", |stage| &mut stage.first_wave, SECONDS);
        form.field("caches", |stage| &mut stage.caches, BOOLEAN);
    }
}

/// The work of each task.
struct Works;

impl Kind for Works {
    type Item = TaskList;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<TaskList> {
        Ok(TaskList::Each(List(SECONDS).read(value, context)?.into()))
    }

    fn write(&self, tasks: &TaskList) -> Result<Ron> {
        List(SECONDS).write(&(0..tasks.count()).map(|task| tasks.work(task)).collect())
    }
}

/// The stages so far. As a kind, it is the name of one of them.
#[derive(Default)]
struct EarlierStages {
    names: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl EarlierStages {
    fn next<S: AnyStage>(&self) -> impl Kind<Item = S> {
        Section(S::blank(format!("stage{}", self.names.len())), move |form| {
            form.optional("name", |stage| stage.place().0, TEXT);
            form.field("after", |stage| stage.place().1, List(self));
            form.field("slot", |stage| stage.place().2, SLOT);
            S::declare_named(form);
        })
    }

    fn add(&mut self, stage: &mut impl AnyStage) {
        let name = stage.place().0.clone().unwrap_or_default();
        self.numbers.entry(name.clone()).or_insert(self.names.len());
        self.names.push(name);
    }
}

impl Kind for &EarlierStages {
    type Item = usize;

    fn read(&self, name: Value<'_>, _: &mut Context) -> Result<usize> {
        let text = name.string()?;
        self.numbers.get(&text).copied().ok_or_else(|| {
            name.error(format_args!("no earlier stage is named {text:?}"))
                .help("check the name, and list each stage below those that it waits for")
        })
    }

    fn write(&self, &number: &usize) -> Result<Ron> {
        let name = self.names.get(number).filter(|name| self.numbers[*name] == number);
        name.map(|name| Ron::text(name)).ok_or_else(|| unwritable("a wait for a later stage, or for a namesake,"))
    }
}

/// A list of stages, in which each may name those before it.
struct Stages<S>(PhantomData<S>);

impl<S: AnyStage> Kind for Stages<S> {
    type Item = Vec<S>;

    fn read(&self, list: Value<'_>, context: &mut Context) -> Result<Vec<S>> {
        let mut earlier = EarlierStages::default();
        let stages = list.list(|value| {
            let mut stage: S = earlier.next().read(value, context)?;
            earlier.add(&mut stage);
            Ok(stage)
        })?;
        if stages.is_empty() {
            return Err(list
                .error("a job needs a stage")
                .help("add one, such as (name: \"scan\", tasks: 4, work: 10)"));
        }
        Ok(stages)
    }

    fn write(&self, stages: &Vec<S>) -> Result<Ron> {
        let mut earlier = EarlierStages::default();
        let written = stages.iter().cloned().map(|mut stage| {
            let ron = earlier.next().write(&stage);
            earlier.add(&mut stage);
            ron
        });
        written.collect::<Result<_>>().map(Ron::list)
    }
}
