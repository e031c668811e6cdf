//! The lab: its page, and the engine's answers to that page. The requests serve the page alone, and change with it.
//!
//! [`Lab::answer`] needs no socket. `server` puts it behind HTTP for `mrsim lab`, and `embedded` behind a browser's worker.

mod chain;
mod checks;
mod cluster_view;
mod embedded;
mod limits;
mod live;
mod measure;
mod path;
#[cfg(feature = "server")]
mod server;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use embedded::EmbeddedLab;
use serde::Deserialize;
use serde_json::{Value, json};
#[cfg(feature = "server")]
pub(crate) use server::Server;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{OfferedLoad, Progress};

use crate::scenario::lesson::{Lesson, Plot};
use crate::study::Header;
use crate::{Error, Example, Result, Scenario};

#[derive(Default)]
struct Lab {
    lessons: Vec<Lesson>,
    sessions: live::Sessions,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Request {
    /// The lessons, the examples and the metrics.
    Catalogue {},
    /// Reads a scenario without running it.
    Check {
        source: ScenarioSource,
    },
    /// Simulates one scenario.
    Measure {
        source: ScenarioSource,
        replications: u32,
    },
    /// Simulates each case of a lesson at each value of its first knob.
    Curves {
        at: Position,
        replications: u32,
    },
    /// One point of the curves, for a page that shares them out among its workers.
    Point {
        at: Position,
        replications: u32,
    },
    /// Gives each replication by itself.
    Runs {
        source: ScenarioSource,
        replications: u32,
    },
    /// Begins a live picture, in place of an earlier one.
    Start {
        source: ScenarioSource,
        steer: bool,
        replaces: Option<u64>,
    },
    Act {
        session: u64,
        action: live::Action,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ScenarioSource {
    Text(String),
    Lesson(Position),
}

/// A lesson, and how its controls stand.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Position {
    lesson: String,
    case: usize,
    knobs: Vec<f64>,
    seed: u64,
    /// The version of the lesson that the page shows.
    stamp: Option<String>,
}

impl Lab {
    fn new(folder: Option<&Path>) -> Result<Self> {
        let lessons = folder.map_or_else(Lesson::built_in, |folder| Lesson::in_folder(folder, &checks::CHECKS))?;
        let mut lab = Self::default();
        lessons.into_iter().for_each(|lesson| lab.add(lesson));
        Ok(lab)
    }

    fn add(&mut self, mut lesson: Lesson) {
        lesson.replications = lesson.replications.min(limits::REPLICATIONS);
        self.lessons.push(lesson);
    }

    /// Answers a request in JSON. Long work ends soon after `progress` says that it is interrupted.
    fn answer(&self, request: &[u8], progress: &dyn Progress) -> Result<Value> {
        if request.len() > limits::REQUEST_BYTES {
            return Err(limits::too_long());
        }
        let unreadable =
            |error| Error::input(format_args!("the request is not valid: {error}")).help("reload the page");
        match serde_json::from_slice(request).map_err(unreadable)? {
            Request::Catalogue {} => Ok(self.catalogue()),
            Request::Check { source } => Ok(describe(&self.scenario(&source)?)),
            Request::Measure { source, replications } => measure::all(&self.scenario(&source)?, replications, progress),
            Request::Curves { at, replications } => measure::curves(self.lesson(&at)?, &at, replications, progress),
            Request::Point { at, replications } => {
                let lesson = self.lesson(&at)?;
                let scenario = lesson.scenario(at.case, &at.knobs, at.seed)?;
                Ok(json!(measure::points(lesson, &scenario, replications, progress)?))
            }
            Request::Runs { source, replications } => measure::runs(&self.scenario(&source)?, replications, progress),
            Request::Start { source, steer, replaces } => {
                let is_about_nodes = matches!(&source, ScenarioSource::Lesson(at) if self.lesson(at)?.is_about_nodes());
                self.sessions.start(&self.scenario(&source)?, live::ViewOptions { steer, is_about_nodes }, replaces)
            }
            Request::Act { session, action } => self.sessions.act(session, action, progress),
        }
    }

    fn lesson(&self, at: &Position) -> Result<&Lesson> {
        let lesson = self.lessons.iter().find(|lesson| lesson.id == at.lesson);
        let refuse = |cause| Err(Error::input(cause).help("reload the page"));
        match lesson {
            None => refuse("there is no such lesson"),
            Some(lesson) if at.stamp.as_ref().is_some_and(|stamp| *stamp != lesson.stamp) => {
                refuse("this lesson has changed since the page was opened")
            }
            Some(lesson) => Ok(lesson),
        }
    }

    fn scenario(&self, source: &ScenarioSource) -> Result<Scenario> {
        let scenario = match source {
            // Text has no folder, so it can name no file.
            ScenarioSource::Text(text) => Scenario::parse(text)?,
            ScenarioSource::Lesson(at) => self.lesson(at)?.scenario(at.case, &at.knobs, at.seed)?,
        };
        limits::vet(&scenario).map(|()| scenario)
    }

    fn catalogue(&self) -> Value {
        let fits = |example: &&Example| self.scenario(&ScenarioSource::Text(example.text.to_owned())).is_ok();
        let plotted = self
            .lessons
            .iter()
            .flat_map(|lesson| &lesson.plots)
            .filter_map(|plot| if let Plot::Curve(curve) = plot { Some(curve.metric) } else { None });
        let metrics = Metric::all().chain(plotted).map(|metric| (metric.name().to_owned(), unit(metric).into()));
        json!({
            "version": Header::CURRENT.version,
            "lessons": self.lessons,
            "examples": Example::ALL.iter().filter(fits).collect::<Vec<_>>(),
            "units": metrics.collect::<serde_json::Map<_, _>>(),
        })
    }
}

fn unit(metric: Metric) -> &'static str {
    if metric.is_share() { "%" } else { metric.unit() }
}

fn describe(scenario: &Scenario) -> Value {
    let (model, load) = (scenario.model(), OfferedLoad::of(scenario.model()));
    let warnings =
        limits::fewer_replications(model).into_iter().chain(scenario.warnings().to_vec()).chain(load.warning());
    json!({
        "text": scenario.text(),
        "replications": model.run.replications.min(limits::REPLICATIONS),
        "load": load.offered_load,
        // A task then takes two seconds to watch.
        "speed": (load.work_per_job / load.tasks_per_job / 2.0).max(0.01),
        "warnings": warnings.collect::<Vec<_>>(),
    })
}

/// An error as the page shows it. Columns count UTF-16 units, as JavaScript does.
fn complaint(error: &Error) -> Value {
    let place = error.position().map(|(line, before, at)| {
        json!({ "line": line, "column": before.encode_utf16().count(), "length": at.encode_utf16().count() })
    });
    json!({ "message": error.on_one_line(), "place": place })
}
