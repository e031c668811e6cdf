//! What theory predicts.

use std::collections::BTreeSet;

use sim_mapreduce::Metric;
use sim_mapreduce::theory::{Chain, Sensitivity, Solution};

use super::words::{spoken, the};
use crate::document::{Cell, Document, Documented, Provenance, Table, Value, display_as_document};
use crate::output::format::{self, count, number};
use crate::study::Solved;

pub(crate) const ELASTICITY: &str =
    "The percentage by which a metric changes as a rate rises by 1%. The rate of a time is one over its mean.";

/// The most rows of figures by failed nodes that the table shows.
const FAILED_NODE_ROWS: usize = 12;

/// For each model's name, exactness and broken assumptions: that it is exact, or a line for each reason why not.
pub(super) fn standings<'a>(models: impl Iterator<Item = (&'a str, bool, &'a [String])>) -> Table {
    let mut rows = Vec::new();
    for (name, exact, broken) in models {
        let standing = Provenance::of_model(exact).name();
        let unstated = if exact { "" } else { "it does not claim to be exact" };
        rows.push([name, standing, broken.first().map_or(unstated, String::as_str)]);
        rows.extend(broken.iter().skip(1).map(|reason| ["", "", reason]));
    }
    Table::new(&["model", "here", "because"], "lll", rows)
}

display_as_document!(Solved);

impl Documented for Solved {
    fn document(&self) -> Document {
        // The course over time is given only if it was asked for, so it is the question.
        let mut document = self.over_time.as_ref().map(Documented::document).unwrap_or_default();
        let over_time = std::mem::take(&mut document.body);
        document.append(self.long_run());
        if !self.sensitivities.is_empty() {
            document.say(ELASTICITY);
            document.show(self.elasticities());
        }
        document.body.extend(over_time);
        document
    }
}

impl Solved {
    /// The metrics that some rate moves.
    pub(crate) fn sensitive_metrics(&self) -> impl Iterator<Item = Metric> {
        let moves = |metric, of: &Sensitivity| of.elasticities.get(&metric).is_some_and(|&value| value != 0.0);
        Metric::all().filter(move |&metric| self.sensitivities.iter().any(|of| moves(metric, of)))
    }

    /// Each rate in words, with the elasticity of `metric` to it. The largest comes first, whatever its sign.
    pub(crate) fn elasticities_of(&self, metric: Metric) -> Vec<(String, f64)> {
        let named = |of: &Sensitivity| {
            let is_rate = of.rate.ends_with(".rate") || of.rate.contains("leaving state");
            Some((
                if is_rate { of.rate.clone() } else { format!("rate of {}", of.rate) },
                *of.elasticities.get(&metric)?,
            ))
        };
        let mut rates = Vec::from_iter(self.sensitivities.iter().filter_map(named));
        rates.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        rates
    }

    /// The metric that the answer is about.
    pub(crate) fn chief_metric(&self) -> Metric {
        let has_jobs = self.solutions.models.iter().any(|model| model.metrics.contains_key(&Metric::ResponseTime));
        if has_jobs { Metric::ResponseTime } else { Metric::NodesUp }
    }

    /// What kind of number the generated chain gives.
    pub(crate) fn chain_source(&self) -> Provenance {
        Provenance::of_model(self.solutions.get(Chain::NAME).is_some_and(|chain| chain.exact))
    }

    fn elasticities(&self) -> Table {
        let rows = self.sensitive_metrics().flat_map(|metric| {
            let moving = self.elasticities_of(metric).into_iter().filter(|entry| entry.1 != 0.0);
            let of_rates =
                moving.map(|(rate, value)| [Cell::part(rate), Value::plain(value, "", self.chain_source()).point()]);
            [[format::loss(metric).into(), Cell::default()]].into_iter().chain(of_rates)
        });
        Table::new(&["metric and rate", "elasticity"], "l", rows)
    }

    /// What the best model that has `metric` says of it.
    fn best(&self, metric: Metric) -> Option<String> {
        let (model, &value) = self.solutions.models.iter().find_map(|it| Some((it, it.metrics.get(&metric)?)))?;
        let standing = if model.exact { "which is exact here" } else { "which is only approximate here" };
        let value = spoken(metric, Value::theory(value, metric.unit(), model.exact));
        Some(format!("By {}, {standing}, {} is {value}.", model.model, the(metric)))
    }

    fn long_run(&self) -> Document {
        let models = &self.solutions.models;
        let overload = self.overload.map(|load| {
            format!(
                "There is no steady state: work arrives {} times as fast as the cluster can do it.",
                format::brief(load, 3)
            )
        });
        if models.is_empty() {
            let none = format!("{}: no model has an answer; `mrsim run` simulates it", self.name);
            return Document::answering([overload.unwrap_or(none)]);
        }
        let is_lost = |metric: &Metric| models.iter().any(|it| it.unavailability.get(metric).is_some_and(|&x| x > 0.0));
        let of_data = (self.chief_metric() == Metric::NodesUp).then_some(Metric::DataAvailability);
        let losses = [Metric::ClusterAvailability].into_iter().chain(of_data).filter(is_lost);
        let told = [self.chief_metric()].into_iter().chain(losses);
        let mut document = Document::answering(overload.into_iter().chain(told.filter_map(|metric| self.best(metric))));
        document.say(format_args!("{}: the long run, in theory", self.name));
        document.show(self.metric_table());
        if let Some(model) = models.iter().find(|model| model.by_failed_nodes.len() > 1) {
            document.say(format_args!("By failed nodes, from {} (--json has every row and model):", model.model));
            document.show(by_failed_nodes(model));
        }
        if let Some(Solution { figures, .. }) = self.solutions.get(Chain::NAME) {
            let cut = figures.get("backlog_cut").zip(figures.get("backlog_cut_probability")).map(|(cut, &share)| {
                format!(" Its backlog is cut at {cut} jobs, where it is for {} of the time.", number(share))
            });
            let states = count(figures["states"] as u64);
            document.say(format_args!("{} has {states} states.{}", Chain::NAME, cut.unwrap_or_default()));
        }
        document.show(standings(models.iter().map(|model| (model.model, model.exact, &*model.broken_assumptions))));
        document
    }

    fn metric_table(&self) -> Table {
        let (models, mut rows) = (&self.solutions.models, Vec::new());
        let mut row = |name: Cell, unit: &'static str, value: &dyn Fn(&Solution) -> Option<f64>| {
            let cell = |model: &Solution| Some(Value::theory(value(model)?, unit, model.exact).point());
            let cells: Vec<_> = models.iter().map(cell).collect();
            if cells.iter().any(Option::is_some) {
                rows.push([Some(name), Some(Cell::unit(unit))].into_iter().chain(cells));
            }
        };
        for metric in BTreeSet::from_iter(models.iter().flat_map(|model| model.metrics.keys().copied())) {
            row(metric.to_string().into(), metric.unit(), &|model| model.metrics.get(&metric).copied());
            row(Cell::part("unavailability"), "", &|model| model.unavailability.get(&metric).copied());
            for class in models.iter().flat_map(|model| model.by_class.keys()).collect::<BTreeSet<_>>() {
                let name = Cell::part(format!("of {class}"));
                row(name, metric.unit(), &|model| model.by_class.get(class)?.get(&metric).copied());
            }
        }
        let figures = models.iter().filter(|model| model.model != Chain::NAME).flat_map(|model| model.figures.keys());
        for figure in figures.collect::<BTreeSet<_>>() {
            row((*figure).into(), "", &|model| model.figures.get(figure).copied());
        }
        let header: Vec<_> = ["metric", ""].into_iter().chain(models.iter().map(|model| model.model)).collect();
        Table::new(&header, "ll", rows)
    }
}

fn by_failed_nodes(model: &Solution) -> Table {
    let rows = model.by_failed_nodes.iter().take(FAILED_NODE_ROWS).map(|row| {
        let figures = [Some(row.probability), Some(row.throughput), Some(row.jobs_in_system), row.turnaround];
        let cells = figures.into_iter().zip(["", "jobs/s", "", "s"]);
        let cells = cells.map(|(figure, unit)| Some(Value::theory(figure?, unit, model.exact).point()));
        [Some(row.failed.to_string().into())].into_iter().chain(cells)
    });
    Table::new(&["failed nodes", "share of time", "throughput", "jobs", "turnaround"], "", rows)
}
