//! The `workload` section.

use std::path::PathBuf;
use std::sync::Arc;

use sim_core::{Distribution, Level};
use sim_mapreduce::model::{Arrivals, ClassArrivals, JobClass, JobList, ListedJob, TaskList, Workload};

use super::form::{Fields, Form, Section};
use super::kind::{Case, Kind, List, OneOf, Switch, Wrapped, case};
use super::patience::TimeOrSection;
use super::quantities::{
    COUNT, COUNT_LEVEL, DRAWN_COUNT, DURATION, FACTOR, FACTOR_LEVEL, NUMBER, RATE_LEVEL, SECONDS, TEXT, TIME,
};
use super::value::Value;
use super::written::Ron;
use super::{Context, MAX_SIZE, links, recorded};
use crate::output::printable;
use crate::trace::ListBuilder;
use crate::{Error, Result};

pub(super) fn declare(form: &mut Form<'_, Workload>) {
    form.required("arrivals", |workload| &mut workload.arrivals, arrivals());
    form.field("jobs", |workload| &mut workload.jobs, List(Section(blank_class(), class)));
    form.field("scale", |workload| &mut workload.scale, FACTOR_LEVEL);
    form.when_read(|workload, _, _| {
        let several = workload.jobs.len() > 1;
        for (number, class) in workload.jobs.iter_mut().enumerate().filter(|(_, class)| class.name.is_empty()) {
            class.name = if several { format!("job{number}") } else { "job".to_owned() };
        }
        Ok(())
    });
}

fn poisson() -> impl Kind<Item = Level<f64>> {
    Fields(Level::fixed(0.0), |form| form.required("rate", |rate| rate, RATE_LEVEL))
}

fn renewal() -> impl Kind<Item = Distribution> {
    Fields(Distribution::zero(), |form| form.required("gap", |gap| gap, DURATION))
}

fn class_arrivals() -> OneOf<ClassArrivals> {
    let timetable = Fields((86_400.0, Vec::new()), |form| {
        form.field("period", |(period, _)| period, TIME);
        form.required("at", |(_, at)| at, List(TIME));
    });
    let cases = vec![
        case!("Poisson", poisson(), rate => ClassArrivals::Poisson(rate)),
        case!("Renewal", renewal(), gap => ClassArrivals::Renewal(gap)),
        case!("Timetable", timetable, (period, at) => ClassArrivals::Timetable { period, at }),
    ];
    OneOf("kind of arrivals for a class", cases)
}

fn arrivals() -> OneOf<Arrivals> {
    let clients = Fields((Level::fixed(0), Pauses::none()), |form| {
        form.required("count", |(count, _)| count, COUNT_LEVEL);
        Pauses::declare(form);
    });
    let sessions = Fields(((Level::fixed(0.0), Distribution::zero()), Pauses::none()), |form| {
        form.required("rate", |((rate, _), _)| rate, RATE_LEVEL);
        form.required("jobs", |((_, jobs), _)| jobs, DRAWN_COUNT);
        Pauses::declare(form);
    });
    let cases = vec![
        case!("Poisson", poisson(), rate => Arrivals::Poisson { rate }),
        case!("Renewal", renewal(), gap => Arrivals::Renewal { gap }),
        Case::new(
            "Clients",
            clients,
            |(count, Pauses { think, retry })| Arrivals::clients(count, think, retry),
            |arrivals| match arrivals.clone() {
                Arrivals::Clients { count, think, retry, .. } => Some((count, Pauses { think, retry })),
                _ => None,
            },
        ),
        Case::new(
            "Sessions",
            sessions,
            |((rate, jobs), Pauses { think, retry })| Arrivals::sessions(rate, jobs, think, retry),
            |arrivals| match arrivals.clone() {
                Arrivals::Sessions { rate, jobs, think, retry, .. } => Some(((rate, jobs), Pauses { think, retry })),
                _ => None,
            },
        ),
        case!("Listed", Wrapped("Listed([(at: 0, map: [10, 12])])", Jobs), list => Arrivals::Listed(list)),
        Case::read_only("Trace", |value, context| {
            context.once("jobs", value, |context| recorded::jobs(value, context).map(Arc::new)).map(Arrivals::Listed)
        }),
    ];
    OneOf("kind of arrivals", cases)
}

/// How long a client waits after a job, and after a rejection.
#[derive(Clone, PartialEq)]
struct Pauses {
    think: Distribution,
    retry: Distribution,
}

impl Pauses {
    fn none() -> Self {
        Self { think: Distribution::zero(), retry: Distribution::zero() }
    }

    fn declare<T>(form: &mut Form<'_, (T, Self)>) {
        form.field("think", |(_, pauses)| &mut pauses.think, DURATION);
        form.value.1.retry = form.value.1.think.clone();
        form.field("retry", |(_, pauses)| &mut pauses.retry, DURATION);
    }
}

fn blank_class() -> JobClass {
    JobClass::new("", Vec::new())
}

fn class(form: &mut Form<'_, JobClass>) {
    form.field("name", |class| &mut class.name, TEXT);
    form.optional("arrivals", |class| &mut class.arrivals, class_arrivals());
    if form.value.arrivals.is_some() {
        form.value.weight = 0.0;
    }
    let slo = Section(0.0, |form| form.required("response_time", |seconds| seconds, TIME));
    form.optional("slo", |class| &mut class.slo_response_time, slo);
    form.field("weight", |class| &mut class.weight, NUMBER);
    form.field("priority", |class| &mut class.priority, COUNT);
    form.optional("queue", |class| &mut class.queue, TEXT);
    form.field("size", |class| &mut class.size, FACTOR);
    form.field("patience", |class| &mut class.patience, Switch(TimeOrSection));
    form.value.links = links::declare(form, |class| &class.links);
}

/// Listed jobs, each with the name of its class.
struct Jobs;

impl Jobs {
    fn one() -> impl Kind<Item = (ListedJob, String)> {
        Section((ListedJob::default(), "job".to_owned()), |form| {
            form.required("at", |(job, _)| &mut job.at, SECONDS);
            form.field("after", |(job, _)| &mut job.after, List(Place));
            form.field("pause", |(job, _)| &mut job.pause, SECONDS);
            form.field("class", |(_, class)| class, TEXT);
            form.field("priority", |(job, _)| &mut job.priority, COUNT);
            form.value.0.links = links::declare(form, |(job, _)| &job.links);
        })
    }
}

/// A job's place in its list.
struct Place;

impl Kind for Place {
    type Item = usize;

    fn read(&self, value: Value<'_>, _: &mut Context) -> Result<usize> {
        value.count::<u32>().map(|place| place as usize)
    }

    fn write(&self, &place: &usize) -> Result<Ron> {
        COUNT.write(&(place as u32))
    }
}

impl Kind for Jobs {
    type Item = Arc<JobList>;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Self::Item> {
        let (one, mut builder) = (Self::one(), ListBuilder::default());
        value.list(|job| one.read(job, context).map(|(job, class)| builder.push(job, &class)))?;
        Ok(Arc::new(builder.list))
    }

    fn write(&self, list: &Self::Item) -> Result<Ron> {
        // A trace can stand for more tasks than memory could list. Each takes at least three bytes.
        let unnamed = list.jobs.iter().flat_map(ListedJob::stages).filter(|stage| stage.name.is_none());
        let phases = unnamed.flat_map(|stage| [&stage.shuffle, &stage.work]);
        let unlisted: usize = phases.filter(|tasks| matches!(tasks, TaskList::Equal { .. })).map(TaskList::count).sum();
        if unlisted as u64 > MAX_SIZE.as_u64() / 3 {
            return Err(Error::input(format_args!("listing these tasks would pass the size limit of {MAX_SIZE}"))
                .help("keep them in a file, and name it in `Trace`"));
        }
        let one = Self::one();
        let written = list.jobs.iter().cloned().map(|mut job| {
            let class = list.classes.get(std::mem::take(&mut job.class)).cloned();
            one.write(&(job, class.unwrap_or_default()))
        });
        written.collect::<Result<_>>().map(Ron::list)
    }
}

impl Context {
    /// The existing file that `path` names, relative to the scenario.
    pub(super) fn file(&mut self, path: Value<'_>) -> Result<PathBuf> {
        if let Some(file) = self.places.get(&path.string()?) {
            return Ok(file.clone());
        }
        let folder = self.folder.as_ref().ok_or_else(|| {
            path.error("a scenario given as text can read no file")
                .help("save it to a file for `mrsim run`, or write the data into it")
        })?;
        let written = path.string()?;
        let file = folder.join(&written);
        if !file.is_file() {
            let help = match written.contains(char::is_control) {
                true => "a backslash starts an escape, such as \\n or \\t: in paths, write / or \\\\",
                false => "a path starts at the folder of the scenario file",
            };
            return Err(path.error(format_args!("there is no file {}", printable(&file.to_string_lossy()))).help(help));
        }
        self.files.push(file.clone());
        self.places.insert(path.string()?, file.clone());
        Ok(file)
    }
}
