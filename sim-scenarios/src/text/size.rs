//! The sizes that were tried.

use sim_mapreduce::experiment::Divergence;

use super::words::{joined, limit, spoken, subject};
use crate::document::{Cell, Document, Documented, Provenance, Table, Value, display_as_document};
use crate::output::format::{counted, number};
use crate::study::{Sizing, TargetCheck};

impl TargetCheck {
    /// Its value in the terms of its target.
    pub(crate) fn value(&self) -> Value {
        let divergence = self.is_overloaded().then_some(&Divergence::NoSteadyState);
        let value = Value::of(self.target.metric, self.value).unless(divergence);
        if self.target.is_share_of_time { value.in_unit("", self.seconds).in_percent() } else { value }
    }
}

display_as_document!(Sizing);

impl Documented for Sizing {
    fn document(&self) -> Document {
        let rows = self.trials.iter().flat_map(|trial| {
            trial.targets.iter().map(|finding| {
                let ([value, interval], unit) = (finding.value().cells(), Cell::unit(finding.value().unit));
                let met = finding.met.map_or("unclear", |met| if met { "yes" } else { "no" });
                let [size, target] = [trial.size.to_string(), finding.target.to_string()].map(Cell::from);
                [size, target, met.into(), value, unit, interval, finding.source.as_str().into()]
            })
        });
        let mut document = Document::answering(self.answer());
        let header = [self.resource.plural(), "target", "met", "value", "", "95% interval", "from"];
        document.show(Table::new(&header, "rllrlll", rows));
        document
    }
}

impl Sizing {
    fn answer(&self) -> Vec<String> {
        let targets = joined(self.targets.iter().map(|target| format!("{} to be {}", subject(target), limit(target))));
        let Some(enough) = self.trials.iter().find(|trial| Some(trial.size) == self.size) else {
            return vec![format!("{}: {}", self.name, self.conclusion), format!("The aim was for {targets}.")];
        };
        let size = counted(enough.size.into(), self.resource.plural().trim_end_matches('s'));
        let findings = enough.targets.iter().map(|finding| {
            let value = spoken(finding.target.metric, finding.value());
            let by = if value.source == Provenance::Exact { "exactly, by" } else { "by" };
            format!("With {size}, {} is {value}, {by} {}.", subject(&finding.target), finding.source)
        });
        let cost = self.price.map(|price| format!(", at {} an hour,", number(price * f64::from(enough.size))));
        [format!("{}: It takes {size}{} for {targets}.", self.name, cost.unwrap_or_default())]
            .into_iter()
            .chain(findings)
            .collect()
    }
}
