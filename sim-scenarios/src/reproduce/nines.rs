//! Ke's model from three nines to nine, beside splitting, and what log-normal repairs do to those nines.

use sim_mapreduce::Metric::{self, ClusterAvailability, ServiceAvailability};
use sim_mapreduce::experiment::Marked;

use super::{Folder, Harness};
use crate::Result;
use crate::document::Provenance;
use crate::output::format::quote;
use crate::report::figure::{Axis, BLACK, Figure, Mark, Panel, Series, plain};
use crate::study::{Mode, Point, Sweep};

/// One way to gain nines on `ke-three-nodes`.
struct Question {
    name: &'static str,
    text: &'static str,
    metric: Metric,
    /// Ke's model of that metric.
    model: &'static str,
    /// What is varied, its label and its values.
    path: &'static str,
    label: &'static str,
    values: [u32; 7],
}

const QUESTIONS: [Question; 2] = [
    Question {
        name: "outages",
        text: "## Time with no node up\n\nThe nodes fail ever more seldom, and a repair takes 10 s on average.",
        metric: ClusterAvailability,
        model: "node-chain",
        path: "failures.uptime.mean",
        label: "mean uptime (s)",
        values: [170, 380, 830, 1800, 3900, 8400, 18_000],
    },
    Question {
        name: "rejections",
        text: "## Jobs that are rejected\n\nThe nodes last 100 s on average, and the proxy holds ever more jobs.",
        metric: ServiceAvailability,
        model: "ke-joint-chain",
        path: "admission.max_jobs",
        label: "most jobs inside",
        values: [90, 170, 260, 350, 440, 520, 610],
    },
];

/// Each with a mean of 10 s and a standard deviation of 10 s. The first is the one that Ke assumes.
const REPAIRS: [(&str, &str); 2] = [("exponential", "Exp(mean: 10)"), ("log-normal", "LogNormal(mean: 10, cv: 1)")];

impl Question {
    fn found(&self, point: &Point) -> Option<Marked> {
        point.unavailability.get(&self.metric).copied()
    }

    fn predicted(&self, point: &Point) -> f64 {
        let model = point.models.iter().find(|model| model.model == self.model);
        model.map_or(f64::NAN, |model| model.unavailability[&self.metric])
    }

    fn answer(&self, harness: &Harness<'_>, folder: &mut Folder) -> Result<()> {
        let values = &self.values[..if harness.quick { 2 } else { self.values.len() }];
        let axis = format!("{}={}", self.path, values.iter().map(u32::to_string).collect::<Vec<_>>().join(","));
        let scenario = |repair| {
            harness.scenario("ke-three-nodes", &[&format!("failures.repair={repair}"), "run.until=Jobs(1000)"])
        };
        let theory = harness.sweep(&scenario(REPAIRS[0].1)?, &[&axis], Mode::Solve)?;
        let split = |(_, repair): &(_, _)| harness.rare(&scenario(*repair)?, &[&axis], (self.metric, 0.15, 512));
        let simulated = REPAIRS.iter().map(split).collect::<Result<Vec<Sweep>>>()?;

        folder.say(self.text);
        let places = || values.iter().map(|&value| f64::from(value));
        let line = places().zip(&theory.points).map(|(place, point)| (place, plain(self.predicted(point))));
        let mut series = vec![Series::new("Ke's model", BLACK, Mark::Line, line).of(Provenance::Exact)];
        for (style, ((name, _), sweep)) in REPAIRS.iter().zip(&simulated).enumerate() {
            let points = places().zip(&sweep.points).filter_map(|(at, point)| Some((at, self.found(point)?.estimate)));
            series.push(Series::new(format!("{name} repairs"), style, Mark::Points, points).of(Provenance::Simulated));
        }
        let (x, y) = (Axis::new(self.label).log_if_wide(places()), Axis::telling(self.metric).log());
        let caption = format!("The line is `{}`. Markers are estimates by splitting, with 95% intervals.", self.model);
        folder.show(&Figure::new(self.name, caption, x, vec![Panel::new(y, series)]));

        let rows = values.iter().enumerate().map(|(at, value)| {
            let predicted = self.predicted(&theory.points[at]);
            let [exponential, other] = [0, 1].map(|repair| self.found(&simulated[repair].points[at]));
            let holds = exponential.and_then(|it| it.interval()).is_some_and(|it| (it.0..=it.1).contains(&predicted));
            let lost = other.map_or(f64::NAN, |other| (other.mean / predicted).log10());
            let [exponential, other] = [exponential, other].map(|found| quote(found, ""));
            let holds = if holds { "yes" } else { "no" }.to_owned();
            vec![value.to_string(), format!("{predicted:.2e}"), exponential, holds, other, format!("{lost:.1}")]
        });
        let header = ["Ke's model", "Exponential repairs", "Model in the interval", "Log-normal repairs", "Nines lost"];
        folder.table(&[&[self.label], &header[..]].concat(), rows);
        for ((name, _), sweep) in REPAIRS.iter().zip(simulated) {
            folder.keep(&format!("{}-{name}.csv", self.name), sweep, &[self.metric]);
        }
        Ok(())
    }
}

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let mut folder = Folder::new("From three nines to nine");
    folder.say(
        "Three nodes share one repair crew, as in `ke-three-nodes`. Ke's model takes repairs to be exponential. The \
         simulator estimates each unavailability by splitting, once with those and once with log-normal repairs of the \
         same mean and variance. *Nines lost* is the logarithm of the second estimate over the model's value.",
    );
    QUESTIONS.iter().try_for_each(|question| question.answer(harness, &mut folder))?;
    Ok(folder)
}
