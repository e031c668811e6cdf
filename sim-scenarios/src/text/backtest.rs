//! A back-test.

use super::words::joined;
use crate::document::{Cell, Document, Documented, Provenance, Table, display_as_document};
use crate::output::format::{counted, number, percent};
use crate::study::Backtest;
use crate::study::backtest::{Discrepancy, FittedField, Period};

/// The answer names this many quantities, the first.
const NAMED: usize = 3;

fn span(period: &Period) -> String {
    format!("{} from {} to {}", counted(period.rows as u64, "row"), period.from, period.to)
}

fn finding(error: &Discrepancy) -> Option<String> {
    let (name, off) = (error.quantity.replace('_', " "), error.error_of_mean?);
    Some(format!("{:.1}% too {} in {name}", 100.0 * off.abs(), if off < 0.0 { "low" } else { "high" }))
}

fn doubts(unknowns: &[FittedField]) -> Vec<String> {
    let code = |path: &String| format!("`{path}`");
    let doubt = |(place, unknown): (usize, &FittedField)| match &unknown.confounded_with[..] {
        _ if unknown.determined => None,
        _ if unknowns[..place].iter().any(|earlier| earlier.confounded_with.contains(&unknown.path)) => None,
        [] => Some(format!(
            "The data cannot tell {}: anything from {} to {} fits. Measure a time or a quantity that it changes.",
            code(&unknown.path),
            number(unknown.low),
            number(unknown.high)
        )),
        others => Some(format!(
            "The data cannot tell {} apart: a change in one makes up for another. Fix one, or measure more quantities.",
            joined([&unknown.path].into_iter().chain(others).map(code))
        )),
    };
    unknowns.iter().enumerate().filter_map(doubt).collect()
}

fn errors(title: &str, period: &Period) -> Table {
    let row = |error: &Discrepancy| -> [Cell; 7] {
        let share = |share: f64| format!("{:.1}%", 100.0 * share);
        [
            error.quantity.into(),
            Cell::number(number(error.measured), error.unit, Provenance::Measured),
            Cell::number(number(error.simulated), error.unit, Provenance::Simulated),
            Cell::unit(error.unit),
            error.error_of_mean.map(percent).into(),
            error.mean_absolute_error.map(share).into(),
            share(error.within_range).into(),
        ]
    };
    let headings = [title, "measured", "simulated", "", "error of the mean", "mean error of a row", "rows in range"];
    Table::new(&headings, "lrrl", period.errors.iter().map(row))
}

display_as_document!(Backtest);

impl Documented for Backtest {
    fn document(&self) -> Document {
        let known = self.unknowns.iter().filter(|unknown| unknown.determined);
        let known = joined(known.map(|unknown| format!("`{}` is {}", unknown.path, number(unknown.value))));
        let fitted = self.fitted.as_ref().filter(|_| !known.is_empty());
        let fitted = fitted.map(|period| format!("Fitted to {}, {known}.", span(period)));
        let judged = self.judged.as_ref().and_then(|period| {
            let findings = joined(period.errors.iter().filter_map(finding).take(NAMED));
            let unseen = if self.fitted.is_some() { ", which the fit did not see" } else { "" };
            (!findings.is_empty())
                .then(|| format!("Over {}{unseen}, the simulation is on average {findings}.", span(period)))
        });
        let mut document = Document::answering(fitted.into_iter().chain(doubts(&self.unknowns)).chain(judged));
        let unknowns = self.unknowns.iter().map(|unknown| {
            let between = |[low, high]: [f64; 2]| format!("{} to {}", number(low), number(high));
            let value = if unknown.determined { number(unknown.value) } else { "undetermined".to_owned() };
            [unknown.path.clone(), value, between([unknown.low, unknown.high]), between(unknown.range)]
        });
        document.show(Table::new(&["unknown", "fitted", "95% interval", "searched"], "l", unknowns));
        let judged = if self.fitted.is_some() { "rows held out" } else { "quantity" };
        for (title, period) in [(judged, &self.judged), ("rows fitted to", &self.fitted)] {
            period.iter().for_each(|period| document.show(errors(title, period)));
        }
        document.say(format_args!(
            "A row is in range if it lies between the least and the largest of {}.",
            counted(self.replications.into(), "replication")
        ));
        document
    }
}
