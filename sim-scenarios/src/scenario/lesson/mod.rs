//! A lesson of the lab: a scenario, the text around it, and the knobs that change it. `docs/guides/lab.md` has the format.

mod dry_run;
mod lints;
mod read;

use std::path::Path;

use bytesize::ByteSize;
use serde::Serialize;
use sha2::{Digest, Sha256};
use sim_mapreduce::Metric;

pub(crate) use self::dry_run::LessonChecks;
use super::{Scenario, Setting, formula, params};
use crate::input::text::TextFile;
use crate::{Error, Result};

/// The name of each built-in lesson, its text and its scenario.
const BUILT_IN: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/lessons.rs"));
const FILES: [&str; 2] = ["lesson.ron", "scenario.ron"];
const MAX_SIZE: ByteSize = ByteSize::kib(64);
const MAX_LESSONS: usize = 100;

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
    pub(crate) replications: u32,
    /// Differs between any two versions of the lesson, or of mrsim, that may give other numbers at the same setting.
    pub(crate) stamp: String,
    #[serde(skip)]
    scenario: Scenario,
}

#[derive(Serialize)]
pub(crate) struct Knob {
    name: String,
    label: String,
    unit: String,
    /// Says what it means.
    hint: String,
    pub(crate) values: Vec<f64>,
    start: f64,
    /// The value that the question is about.
    pub(crate) asked: f64,
    /// Whether the scenario has a parameter of its name, which it then sets.
    #[serde(skip)]
    is_param: bool,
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
    /// The job class that it is restricted to.
    #[serde(skip)]
    pub(crate) class: Option<String>,
    /// Whether one minus the metric is shown.
    pub(crate) complement: bool,
    log: bool,
}

impl Lesson {
    pub(crate) fn built_in() -> Result<Vec<Self>> {
        let read =
            |&(id, lesson, scenario): &(_, &str, &str)| Self::of_files(id, [lesson, scenario].map(str::as_bytes), None);
        BUILT_IN.iter().map(read).collect()
    }

    /// The lesson in the folder `id`, from the bytes of its files.
    pub(crate) fn of_files(id: &str, files: [&[u8]; 2], checks: Option<&LessonChecks>) -> Result<Self> {
        let [lesson, scenario] = [0, 1].map(|at| TextFile::decode(format!("{id}/{}", FILES[at]), files[at], MAX_SIZE));
        // The tests have tried these, so a site opens sooner without.
        let is_built_in = BUILT_IN.iter().any(|known| [known.1, known.2].map(str::as_bytes) == files);
        read::lesson(id, lesson?, scenario?, checks.filter(|_| !is_built_in))
    }

    /// The lessons in the folders within `folder`, by name, or the one that it is itself.
    pub(crate) fn in_folder(folder: &Path, checks: &LessonChecks) -> Result<Vec<Self>> {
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
            read::lesson(
                &folder.file_name().unwrap_or("lesson".as_ref()).to_string_lossy(),
                lesson?,
                scenario?,
                Some(checks),
            )
        };
        folders.iter().map(|folder| read(folder)).collect()
    }

    /// Wording, comments and layout do not count.
    fn fingerprint(&self) -> String {
        let cases: Vec<_> = self.cases.iter().map(|case| &case.templates).collect();
        let measured = |plot: &Plot| match plot {
            Plot::Curve(curve) => format!("{} {:?} {}", curve.metric, curve.class, curve.complement),
            Plot::Little { .. } => "little".to_owned(),
            Plot::Runs { .. } => "runs".to_owned(),
        };
        let plots: Vec<_> = self.plots.iter().map(measured).collect();
        let inputs = (
            env!("CARGO_PKG_VERSION"),
            self.scenario.model().to_spec(),
            params::formulas(&self.scenario.document),
            cases,
            plots,
        );
        hex::encode(&Sha256::digest(format!("{inputs:?}"))[..8])
    }

    /// Whether its first plot is about the nodes that are up.
    pub(crate) fn is_about_nodes(&self) -> bool {
        matches!(&self.plots[0], Plot::Curve(Curve { metric: Metric::ClusterAvailability | Metric::NodesUp, .. }))
    }

    /// The scenario of each case at each position of the knobs.
    pub(crate) fn scenarios(&self) -> impl Iterator<Item = Result<Scenario>> {
        positions(&self.knobs)
            .into_iter()
            .flat_map(move |values| (0..self.cases.len()).map(move |case| self.scenario(case, &values, self.seed)))
    }

    /// The scenario of one case, with each knob at one of its values.
    pub(crate) fn scenario(&self, case: usize, values: &[f64], seed: u64) -> Result<Scenario> {
        let are_offered = values.len() == self.knobs.len()
            && self.knobs.iter().zip(values).all(|(knob, value)| knob.values.contains(value));
        let case = self.cases.get(case).filter(|_| are_offered);
        let case = case.ok_or_else(|| Error::input("the lesson has no such setting").help("reload the page"))?;
        let mut settings = [params_at(&self.knobs, values), settings(&case.templates, &self.knobs, values)?].concat();
        settings.push(Setting::new("run.seed", seed));
        self.scenario.with(&settings)
    }
}

/// Every way in which the knobs can stand, the start first.
fn positions(knobs: &[Knob]) -> Vec<Vec<f64>> {
    knobs.iter().fold(vec![Vec::new()], |positions, knob| {
        let values = std::iter::once(&knob.start).chain(knob.values.iter().filter(|&&value| value != knob.start));
        values.flat_map(|&value| positions.iter().map(move |others| [others.as_slice(), &[value]].concat())).collect()
    })
}

/// What moves the scenario's parameters to these `values` of the knobs.
fn params_at(knobs: &[Knob], values: &[f64]) -> Vec<Setting> {
    let of_params = knobs.iter().zip(values).filter(|(knob, _)| knob.is_param);
    of_params.map(|(knob, value)| Setting::new(&format!("params.{}", knob.name), value)).collect()
}

fn settings(templates: &[String], knobs: &[Knob], values: &[f64]) -> Result<Vec<Setting>> {
    let names: Vec<_> = knobs.iter().map(|knob| knob.name.as_str()).zip(values.iter().copied()).collect();
    templates.iter().map(|template| formula::fill("knob", template, &names).map_err(Error::input)?.parse()).collect()
}
