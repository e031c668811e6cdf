//! A lesson of the lab: a scenario, the text around it, and the knobs that change it. `docs/lab.md` has the format.

mod formula;
mod read;

use std::path::Path;

use bytesize::ByteSize;
use serde::Serialize;
use sim_mapreduce::Metric;

use super::{Scenario, Setting};
use crate::input::text::TextFile;
use crate::{Error, Result};

/// The name of each built-in lesson, its text and its scenario.
const BUILT_IN: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/lessons.rs"));
const FILES: [&str; 2] = ["lesson.ron", "scenario.ron"];
const MAX_SIZE: ByteSize = ByteSize::kib(64);
const MAX_LESSONS: usize = 100;

/// Refuses a scenario that the lab cannot show.
pub(crate) type Vet = fn(&Scenario) -> Result<()>;

/// It serialises as what the page shows.
#[derive(Serialize)]
pub(crate) struct Lesson {
    /// The name of its folder.
    pub(crate) id: String,
    title: String,
    question: String,
    pub(crate) choices: Vec<String>,
    /// The right choice, counted from 1.
    pub(crate) answer: usize,
    experiment: String,
    explanation: String,
    /// Curves are drawn against the first.
    pub(crate) knobs: Vec<Knob>,
    pub(crate) cases: Vec<Case>,
    pub(crate) plots: Vec<Plot>,
    /// Simulated seconds a second in the live picture.
    speed: f64,
    /// Whether the student can take the place of the control law.
    steer: bool,
    seed: u64,
    replications: u32,
    #[serde(skip)]
    scenario: Scenario,
}

#[derive(Serialize)]
pub(crate) struct Knob {
    name: String,
    label: String,
    unit: String,
    pub(crate) values: Vec<f64>,
    start: f64,
    /// The value that the question is about.
    pub(crate) asked: f64,
}

/// One of the things that a lesson compares.
#[derive(Serialize)]
pub(crate) struct Case {
    name: String,
    /// The lesson's settings and then its own, with their formulas.
    #[serde(skip)]
    templates: Vec<String>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Plot {
    Curve(Curve),
    /// Jobs in the cluster against throughput times response time.
    Little {
        title: String,
    },
    /// Each replication's mean response time, with the interval that takes its jobs as independent.
    Runs {
        title: String,
    },
}

/// A metric against the first knob.
#[derive(Serialize)]
pub(crate) struct Curve {
    title: String,
    pub(crate) metric: Metric,
    /// The number of the job class that it is restricted to.
    #[serde(skip)]
    pub(crate) class: Option<usize>,
    /// Whether one minus the metric is shown.
    pub(crate) complement: bool,
    log: bool,
}

impl Lesson {
    pub(crate) fn built_in(vet: Vet) -> Result<Vec<Self>> {
        let file = |id, name, text: &str| TextFile { name: format!("{id}/{name}"), text: text.to_owned() };
        let read = |&(id, lesson, scenario): &(&str, _, _)| {
            read::lesson(id, file(id.to_owned(), FILES[0], lesson), file(id.to_owned(), FILES[1], scenario), vet)
        };
        BUILT_IN.iter().map(read).collect()
    }

    /// The lessons in the folders within `folder`, by name, or the one that it is itself.
    pub(crate) fn in_folder(folder: &Path, vet: Vet) -> Result<Vec<Self>> {
        let unreadable =
            |error| Error::input(format_args!("cannot read {}: {error}", folder.display())).help("name a folder");
        let is_lesson = |folder: &Path| FILES.iter().any(|file| folder.join(file).exists());
        let mut folders = vec![folder.to_owned()];
        if !is_lesson(folder) {
            let entries = folder.read_dir().map_err(unreadable)?.map(|entry| entry.map(|entry| entry.path()));
            folders = entries.collect::<Result<_, _>>().map_err(unreadable)?;
            folders.retain(|folder| is_lesson(folder));
            folders.sort();
        }
        if !(1..=MAX_LESSONS).contains(&folders.len()) {
            let cause = format_args!("{} holds {} lessons, not 1 to {MAX_LESSONS}", folder.display(), folders.len());
            return Err(Error::input(cause).help("give each lesson a folder with lesson.ron and scenario.ron in it"));
        }
        let read = |folder: &Path| {
            let [lesson, scenario] = FILES.map(|file| TextFile::read(&folder.join(file), MAX_SIZE));
            read::lesson(&folder.file_name().unwrap_or("lesson".as_ref()).to_string_lossy(), lesson?, scenario?, vet)
        };
        folders.iter().map(|folder| read(folder)).collect()
    }

    /// The scenario of one case, with each knob at one of its values.
    pub(crate) fn scenario(&self, case: usize, values: &[f64], seed: u64) -> Result<Scenario> {
        let are_offered = values.len() == self.knobs.len()
            && self.knobs.iter().zip(values).all(|(knob, value)| knob.values.contains(value));
        let case = self.cases.get(case).filter(|_| are_offered);
        let case = case.ok_or_else(|| Error::input("the lesson has no such setting").help("reload the page"))?;
        let mut settings = settings(&case.templates, &self.knobs, values)?;
        settings.push(Setting::new("run.seed", seed));
        self.scenario.with(&settings)
    }
}

fn settings(templates: &[String], knobs: &[Knob], values: &[f64]) -> Result<Vec<Setting>> {
    let names: Vec<_> = knobs.iter().map(|knob| knob.name.as_str()).zip(values.iter().copied()).collect();
    templates.iter().map(|template| formula::fill(template, &names).map_err(Error::input)?.parse()).collect()
}
