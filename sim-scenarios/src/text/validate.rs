//! Predictions beside a simulation.

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Trust;

use super::solve::standings;
use crate::document::{Cell, Document, Documented, Table, Value, display_as_document};
use crate::output::format::{self, number, percent};
use crate::study::{Prediction, PredictionCheck, Validation, Verdict};

impl PredictionCheck {
    /// The verdict, with the jobs that would decide it.
    pub(crate) fn describe(&self) -> String {
        match self.jobs_needed {
            Some(jobs) => format!("{} (needs about {jobs:.1e} jobs)", self.verdict),
            None => self.verdict.to_string(),
        }
    }
}

impl Validation {
    /// The error of a prediction, if the run supports an estimate to set it against.
    pub(crate) fn error(&self, check: &PredictionCheck) -> Option<f64> {
        check.error.filter(|_| self.run.telling_value(check.metric).is_point())
    }

    /// The simulation's row for `metric`, and a row for each model that predicts it.
    fn rows(&self, metric: Metric) -> Vec<[Cell; 5]> {
        let predictions = self.models.iter().filter_map(|model| {
            let check = model.checks.iter().find(|check| check.metric == metric)?;
            let value = model.unavailability.get(&metric).copied().unwrap_or(check.predicted);
            let value = Value::theory(value, metric.unit(), model.exact).point();
            Some([
                Cell::part(&model.model),
                value,
                Cell::default(),
                self.error(check).map(percent).into(),
                check.describe().into(),
            ])
        });
        let [mean, interval] = self.run.telling_value(metric).cells();
        let note = ["simulated", &interval.text].join(if interval.text.is_empty() { "" } else { ": " });
        let simulated = [format::loss(metric).into(), mean, Cell::unit(metric.unit()), Cell::default(), note.into()];
        let rows: Vec<_> = [simulated].into_iter().chain(predictions).collect();
        if rows.len() > 1 { rows } else { Vec::new() }
    }

    /// A sentence for each kind of outcome, with the models that had it.
    fn findings(&self) -> Vec<String> {
        let names = |keep: &dyn Fn(&Prediction) -> bool| {
            self.models
                .iter()
                .filter(|model| keep(model))
                .map(|model| model.model.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let differs = |model: &Prediction| model.count(Verdict::Differs) > 0;
        // Agreeing on what the run can measure says little of a model whose main claims it cannot.
        let is_open = |model: &Prediction| {
            model.count(Verdict::Agrees) == 0
                || model.checks.iter().any(|check| {
                    check.metric == Metric::ResponseTime && self.run.results.trust(check.metric) != Trust::Sound
                })
        };
        let groups = [
            ("Exact, and yet differs", names(&Prediction::is_refuted)),
            ("Agrees wherever the run can tell", names(&|model| !differs(model) && !is_open(model))),
            ("Differs", names(&|model| differs(model) && !model.exact)),
            ("Undecided", names(&|model| !differs(model) && is_open(model))),
        ];
        let sentences =
            groups.iter().filter(|group| !group.1.is_empty()).map(|(title, names)| format!("{title}: {names}."));
        sentences.collect()
    }
}

display_as_document!(Validation);

impl Documented for Validation {
    fn document(&self) -> Document {
        let mut document = match (self.models.is_empty(), self.is_brief) {
            (true, _) => self.run.document(),
            (false, true) => self.in_brief(),
            (false, false) => self.in_full(),
        };
        self.over_time.iter().for_each(|over_time| document.append(over_time.document()));
        document
    }
}

impl Validation {
    /// Each model's response time, and how many of its checks had each verdict.
    fn scores(&self) -> Table {
        let models = self.models.iter().map(|model| {
            let response = model.metrics.get(&Metric::ResponseTime).map(|&time| Value::theory(time, "s", model.exact));
            let counts = [Verdict::Agrees, Verdict::Differs, Verdict::Inconclusive]
                .map(|verdict| model.count(verdict).to_string().into());
            [model.model.as_str().into(), response.map(|time| time.point()).into()].into_iter().chain(counts).collect()
        });
        let simulated = vec!["the simulation".into(), self.run.value(Metric::ResponseTime).point()];
        Table::new(&["model", "response", "agree", "differ", "open"], "l", [simulated].into_iter().chain(models))
    }

    fn simulated_response(&self) -> String {
        let (jobs, time) = (format::count(self.run.jobs.completed), self.run.value(Metric::ResponseTime));
        if time.amount.is_ok() {
            format!("In {jobs} simulated jobs, a job took {time} on average.")
        } else {
            self.run.service()
        }
    }

    /// What fits on one screen.
    fn in_brief(&self) -> Document {
        let tolerance = number(100.0 * self.tolerance);
        let mut document = Document::answering([self.simulated_response()].into_iter().chain(self.findings()));
        document.show(self.scores());
        let mut lines = vec![format!(
            "A check agrees if it is shown to be within {tolerance}%, and is open if the run cannot tell."
        )];
        for (&metric, &estimate) in &self.run.unavailability {
            let exact = self.models.iter().filter(|model| model.exact).find_map(|it| it.unavailability.get(&metric));
            let exact = exact.map(|value| format!(" The exact value is {value:.2e}.")).unwrap_or_default();
            lines.push(format!("{} is too small to count, and was estimated by splitting:", format::loss(metric)));
            lines.push(format!("{}.{exact}", Value::of(metric, Some(estimate))));
        }
        document.say_lines(lines);
        document.say(format_args!("`mrsim validate ke-three-nodes --tolerance {tolerance}%` shows every check."));
        document
    }

    fn in_full(&self) -> Document {
        let mut document = Document::answering(self.findings().into_iter().chain([self.simulated_response()]));
        document.say_lines(self.run.summary());
        let verdict = format!("verdict at ±{}%", number(100.0 * self.tolerance));
        let checks = Metric::of(self.run.results.model()).flat_map(|metric| self.rows(metric));
        document.show(Table::new(&["metric and model", "value", "", "error", &verdict], "lrlrl", checks));
        document.show(standings(self.models.iter().map(|it| (&*it.model, it.exact, &*it.broken_assumptions))));
        document.show(self.scores());
        document
    }
}
