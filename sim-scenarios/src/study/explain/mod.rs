//! The first replication of a run, told event by event.

mod state;
mod wording;

use serde::Serialize;
use sim_mapreduce::cluster::{Detail, Simulation};
use sim_mapreduce::experiment::{Experiment, Progress};
use sim_mapreduce::model::{Model, Until};
use state::Explainer;

use super::Outcome;
use crate::Scenario;
use crate::output::format::number;
use crate::study::argument::{EXPLAIN, EXPLAIN_EVENTS, EXPLAIN_FROM};

/// Unless a number is asked for, a story of up to `WHOLE` events is told whole, and of a longer one the `OPENING`.
const WHOLE: usize = 200;
const OPENING: usize = 40;

/// What to tell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ExplainOptions {
    pub(crate) tasks: bool,
    pub(crate) from: f64,
    pub(crate) events: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Explanation {
    #[serde(skip)]
    pub(crate) setting: String,
    /// Whether the events go on to the replication's end.
    complete: bool,
    pub(crate) events: Vec<Sentence>,
    #[serde(skip)]
    pub(crate) ending: String,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Sentence {
    pub(crate) time: f64,
    pub(crate) text: String,
}

/// The model with the warm-up that a run chooses, so that the story ends where the replication does.
fn as_run(model: &Model, progress: &dyn Progress) -> Option<Model> {
    let mut spec = model.to_spec();
    spec.run.warmup = Experiment::new(model).progress(progress).warmup()?;
    Model::new(spec).ok()
}

/// Ends the state's instant, and tells who was left waiting in it.
fn waits(state: &mut Explainer<'_>, next: f64, options: ExplainOptions) -> impl Iterator<Item = Sentence> + use<> {
    let time = state.time;
    let told = state.end_instant(next, options.tasks).into_iter().filter(move |_| time >= options.from);
    told.map(move |text| Sentence { time, text })
}

/// Simulates only as far as it tells. A run that halts is told up to there, which shows why.
pub(crate) fn explain(scenario: &Scenario, options: ExplainOptions, progress: &dyn Progress) -> Explanation {
    let model = as_run(scenario.model(), progress).unwrap_or_else(|| scenario.model().clone());
    let mut simulation = Simulation::new(&model, 0);
    simulation.record(Detail::Causes);
    let mut state = Explainer::new(&model, simulation.snapshot());
    let (setting, most) = (state.setting(), options.events.unwrap_or(WHOLE));
    let (mut events, mut halt) = (Vec::new(), None);
    while events.len() <= most && !simulation.is_over() && !progress.is_interrupted() {
        halt = simulation.advance_toward(f64::INFINITY).err();
        for event in simulation.take_events() {
            if event.time > state.time {
                events.extend(waits(&mut state, event.time, options));
            }
            if events.len() > most {
                break;
            }
            if event.time >= options.from {
                events.extend(state.tell(event.kind, options.tasks).map(|text| Sentence { time: event.time, text }));
            }
            state.follow(event.kind);
        }
    }
    // A count of jobs ends a run in mid-instant, before the free slots are filled.
    if halt.is_some() || (simulation.is_over() && !matches!(model.run.until, Until::Jobs(_))) {
        events.extend(waits(&mut state, simulation.time(), options));
    }
    let complete = events.len() <= most && simulation.is_over();
    if !complete {
        events.truncate(options.events.unwrap_or(OPENING));
    }
    let end = number(simulation.time());
    let ending = match halt {
        _ if !complete => {
            let fewer =
                if options.tasks { format!(", or leave the tasks out with {EXPLAIN}=jobs") } else { String::new() };
            format!("It goes on. See more with {EXPLAIN_EVENTS} COUNT or {EXPLAIN_FROM} TIME{fewer}.")
        }
        Some(halt) => format!("It stops at {end} s: {}.", halt.cause),
        None if events.is_empty() && options.from > 0.0 => format!("It ends at {end} s, with nothing to tell so late."),
        None => format!("It ends at {end} s."),
    };
    Explanation { setting, complete, events, ending }
}

impl Outcome for Explanation {}
