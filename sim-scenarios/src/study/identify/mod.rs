//! A linear model of a cluster from step experiments or from measurements (Berekmeri, 5.6).

mod experiments;
mod measurements;
mod record;

use std::path::PathBuf;

pub use experiments::identify;
pub use measurements::identify_from_csv;
pub(crate) use record::Record;
use serde::Serialize;
use sim_mapreduce::control::identify::{Experiment, Fit, FitError, Search};
use sim_mapreduce::control::linear::{OperatingPoint, PlantModel};
use sim_mapreduce::control::{Law, Pi};

use super::linear::{Analysis, Channel};
use super::{Header, Outcome};
use crate::error::keeping;
use crate::output::file::{OutputFile, check_distinct};
use crate::output::format::number;
use crate::output::printable;
use crate::scenario::plant_model;
use crate::study::argument::{ADOPT, ORDER, SEED, SET};
use crate::{Error, Result};

/// Below this fit, in percent, a model explains less than three quarters of the variance.
pub(crate) const POOR_FIT: f64 = 50.0;

/// How to identify, and what to design.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IdentifyOptions {
    /// The poles for each input in the model that is kept, from 1 to 4.
    pub order: usize,
    /// The phase margin of the PI law, in degrees.
    pub phase_margin: f64,
    /// The deviation of the readings, as a share of their mean, that the suggested window allows.
    pub noise: f64,
    /// Experiment at the suggested size and window, in place of the scenario's own.
    pub adopt: bool,
    /// Write the model here.
    pub out: Option<PathBuf>,
}

impl Default for IdentifyOptions {
    fn default() -> Self {
        Self { order: 1, phase_margin: 60.0, noise: 0.05, adopt: false, out: None }
    }
}

impl IdentifyOptions {
    /// The one scenario that `sources` name, or None if they are all tables of measurements. `is_changed` says whether
    /// settings came with them.
    pub fn scenario_among<'a>(&self, sources: &'a [PathBuf], is_changed: bool) -> Result<Option<&'a PathBuf>> {
        let is_table = |path: &PathBuf| {
            path.extension().is_some_and(|end| ["csv", "tsv", "txt"].iter().any(|it| end.eq_ignore_ascii_case(it)))
        };
        match (sources, sources.iter().all(is_table)) {
            (_, true) if self.adopt || is_changed => {
                Err(Error::input(format_args!("{SET}, {SEED} and {ADOPT} are for a scenario")).help("leave them out"))
            }
            (_, true) => Ok(None),
            ([scenario], false) => Ok(Some(scenario)),
            _ => Err(Error::input("a model describes one cluster").help("name one scenario, or only tables")),
        }
    }
}

/// A fitted model, how well it predicts, and a PI law for it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Identified {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The scenario's name, or the files'.
    pub name: String,
    pub(crate) survey: Option<DesignAdvice>,
    /// The model of the order that was asked for.
    pub model: PlantModel,
    pub(crate) channels: [Channel; 3],
    pub(crate) fits: Vec<OrderFit>,
    pub(crate) order: usize,
    pub(crate) pi: Option<Analysis>,
    /// Reasons for doubt.
    pub warnings: Vec<String>,
    /// The scenario's text, if there is one.
    pub scenario: Option<String>,
    #[serde(skip)]
    is_delay_capped: bool,
    /// Where the model was saved.
    #[serde(skip)]
    pub(crate) written: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) records: Vec<Record>,
}

/// What the thesis's rules suggest, and the window that was used.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct DesignAdvice {
    /// Sizes, and the jobs a second at each.
    pub(crate) throughputs: Vec<(u32, f64)>,
    pub(crate) saturation_nodes: Option<u32>,
    pub(crate) suggested_window: Option<f64>,
    pub(crate) window: f64,
}

/// The fit of one order, in percent.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct OrderFit {
    pub(crate) order: usize,
    pub(crate) training: Option<f64>,
    pub(crate) held_out: Option<f64>,
    /// The root of the mean squared error on the held-out data, in seconds.
    pub(crate) held_out_error: Option<f64>,
}

fn explain(error: FitError) -> Error {
    let help = "hold the cluster steady, step one input at a time, and let it settle after each step";
    match error {
        FitError::ConstantInput(input) | FitError::EmptyInput(input) => Error::input(format_args!(
            "the {} never change in the samples that are fitted, so their effect cannot be measured",
            ["nodes", "clients"][input.min(1)]
        )),
        FitError::CollinearInputs(..) => {
            Error::input("nodes and clients always move together, so their effects cannot be told apart")
        }
        other => Error::input(other),
    }
    .help(help)
}

/// The fitting part and the judging part of each record.
fn divide(records: &[Record], of: impl Fn(&Record) -> Result<Experiment, FitError>) -> Result<[Vec<Experiment>; 2]> {
    let mut parts = [Vec::new(), Vec::new()];
    for record in records {
        let whole = of(record).map_err(explain)?;
        let (training, held_out) = whole.split(record.training_share);
        parts[0].extend((record.training_share > 0.0).then_some(training));
        parts[1].push(if record.training_share > 0.0 { held_out } else { whole });
    }
    Ok(parts)
}

/// The longest dead time to try, in samples.
fn delay_reach(longest_delay: usize, records: &[Record]) -> usize {
    records.iter().map(|record| record.response.len() / 3).fold(longest_delay, usize::min).max(1)
}

fn search(order: usize, training: &[Experiment], longest_delay: usize, records: &[Record]) -> Result<Fit> {
    let mut search = Search::default();
    (search.order, search.delays) = (order, 1..=delay_reach(longest_delay, records));
    search.fit(training).map_err(explain)
}

impl Identified {
    /// Makes the output file first, so that a bad path costs no work.
    fn destination<'a>(
        options: &'a IdentifyOptions,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Option<OutputFile>> {
        check_distinct(inputs, &options.out)?;
        options.out.as_deref().map(OutputFile::create).transpose()
    }

    /// Fits every order to `records`, which are `period` apart, trying delays up to `longest_delay` samples.
    /// `remedy` tells the user how to get records with less noise.
    fn fit(
        name: String,
        mut records: Vec<Record>,
        (period, longest_delay): (f64, usize),
        remedy: &str,
        options: &IdentifyOptions,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let has_load = records.iter().any(Record::steps_the_load);
        let [training, _] = divide(&records, |record| record.response_experiment(has_load))?;
        let rough = search(1, &training, longest_delay, &records)?;
        for record in &mut records {
            let dropped =
                record.drop_unsettled_start(&rough.predict(&record.response_experiment(has_load).map_err(explain)?));
            warnings.extend((dropped > 0).then(|| {
                format!(
                    "{} does not start in a steady state, so the response of its first {} s is left out",
                    printable(&record.name),
                    number(dropped as f64 * period)
                )
            }));
        }
        let [training, held_out] = divide(&records, |record| record.response_experiment(has_load))?;
        let held_out_samples: usize = records.iter().map(Record::held_out_samples).sum();
        let orders = (1..=options.order.max(2)).map(|order| search(order, &training, longest_delay, &records));
        let fits = orders.collect::<Result<Vec<_>>>()?;
        let scores = fits.iter().zip(1..).map(|(fit, order)| OrderFit {
            order,
            training: fit.percent(&training),
            held_out: fit.percent(&held_out),
            held_out_error: (held_out_samples > 0)
                .then(|| (fit.squared_error(&held_out) / held_out_samples as f64).sqrt()),
        });
        let (scores, order) = (scores.collect::<Vec<_>>(), options.order.max(1));
        if scores[order - 1].held_out.is_none_or(|percent| percent < POOR_FIT) {
            warnings.push(format!(
                "the model predicts the held-out data poorly; noise may outweigh the steps there, or the cluster is \
                 far from linear; {remedy}, or raise {ORDER}"
            ));
        }
        if scores[order - 1].training.is_none_or(|percent| percent < POOR_FIT) {
            warnings.push("the model fits even its own data poorly, so do not trust its gains".to_owned());
        }
        if records.iter().any(Record::is_restless) {
            warnings.push(
                "the size changes all the time; if an autoscaler set it, feedback hides much of its effect and the \
                 gains are too low, so record steps with the autoscaler off"
                    .to_owned(),
            );
        }
        let reach = delay_reach(longest_delay, &records);
        let is_delay_capped = fits[order - 1].channels.iter().any(|channel| channel.delay == reach);
        if is_delay_capped {
            warnings.push(format!(
                "a dead time is the longest that was tried, {} s, so the model and its margins may be far off; \
                 record for longer",
                number(reach as f64 * period)
            ));
        }
        let mut model = response_model(&fits[order - 1], &records[0], period, remedy, &mut warnings)?;
        if records.iter().any(Record::steps_the_excess) {
            let [training, _] = divide(&records, Record::availability_experiment)?;
            let mut measured = model.clone();
            measured.availability = search(1, &training, longest_delay, &records)?.channels.remove(0);
            model = if measured.check().is_ok() { measured } else { model };
        }
        if model.availability == PlantModel::default().at_period(period).availability {
            warnings.push(
                "no effect of the proxy's limit was measured, so the model of availability is the thesis's".into(),
            );
        }
        let pi = Pi::for_phase_margin(&model, period, options.phase_margin);
        warnings.extend(pi.as_ref().err().map(|error| format!("{}; {}", error.reason, error.help)));
        records.iter_mut().for_each(|record| record.predict(&model));
        Ok(Self {
            header: Header::CURRENT,
            name,
            survey: None,
            channels: Channel::all(&model, period),
            fits: scores,
            order,
            pi: pi.ok().and_then(|law| Analysis::of(&Law::Pi(law), &model, period)),
            model,
            warnings,
            scenario: None,
            written: options.out.clone(),
            is_delay_capped,
            records,
        })
    }

    fn saved_to(self, file: Option<OutputFile>) -> Result<Self> {
        let Some(file) = file else { return Ok(self) };
        keeping(file.finish(plant_model::text(&self.model)?.as_bytes()), self)
    }

    /// The fit of the model that was kept.
    pub(crate) fn score(&self) -> OrderFit {
        self.fits[self.order - 1]
    }
}

/// Where the load never changed, its effect is that on a saturated cluster, by Little's law.
fn response_model(
    fit: &Fit,
    first: &Record,
    period: f64,
    remedy: &str,
    warnings: &mut Vec<String>,
) -> Result<PlantModel> {
    let clients = first.admitted().find_map(|clients| clients).unwrap_or(1.0);
    if clients.min(fit.origin[0]).min(fit.level) <= 0.0 {
        return Err(Error::input("the first record starts with no clients, no nodes or no response time")
            .help("start it at the load and the size that the model should be for"));
    }
    let point = OperatingPoint { nodes: fit.origin[0], clients, response_time: fit.level };
    let by_clients = fit.channels.get(1).cloned().unwrap_or_else(|| {
        warnings.push("the clients never change, so response is taken to be in proportion to them".to_owned());
        let mut channel = fit.channels[0].clone();
        let factor = fit.level / clients / channel.gain();
        channel.numerator.iter_mut().for_each(|term| *term *= factor);
        channel
    });
    let model = PlantModel::new(period, point, fit.channels[0].clone(), by_clients);
    let Err(error) = model.check() else { return Ok(model) };
    let cause = match error.path.as_str() {
        "nodes" => "more nodes did not shorten the response, so noise hides their effect, if they have any",
        "clients" => "more load did not lengthen the response, so noise hides its effect, if it has any",
        _ => return Err(Error::run(error.reason).within(&error.path).help(error.help)),
    };
    Err(Error::run(format_args!("no model fits: {cause}")).help(remedy))
}

impl Outcome for Identified {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
