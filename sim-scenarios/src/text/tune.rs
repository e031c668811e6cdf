//! A tuning's fields, and how the winner fared.

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Marked;

use crate::document::{Cell, Document, Documented, Table, Value, display_as_document};
use crate::output::format::{counted, number};
use crate::study::tune::wording::{get, with_interval};
use crate::study::{Judgement, TargetResult, Tuning};

impl TargetResult {
    fn verdict(&self) -> &'static str {
        match (self.met, self.clearly_met) {
            _ if self.doubtful => "cannot tell",
            (true, true) => "met",
            (true, false) => "just met",
            (false, _) => "MISSED",
        }
    }
}

fn cell(metric: Metric, estimate: Option<Marked>) -> Cell {
    Cell { text: with_interval(estimate), ..Value::of(metric, estimate).point() }
}

impl Judgement {
    fn table(&self, shown: &[Metric]) -> Table {
        let rows = shown.iter().map(|&metric| {
            let rulings =
                self.targets.iter().filter(|ruling| ruling.target.metric == metric && ruling.target.class.is_none());
            let rulings: Vec<_> = rulings.map(|ruling| format!("{} {}", ruling.bound(), ruling.verdict())).collect();
            let [start, tuned, change] =
                [&self.start, &self.tuned, &self.difference].map(|of| cell(metric, get(of, metric)));
            [metric.to_string().into(), Cell::unit(metric.unit()), start, tuned, change, rulings.join(", ").into()]
        });
        let of_classes = self.targets.iter().filter(|ruling| ruling.target.class.is_some()).map(|ruling| {
            let (name, unit) = (ruling.target.subject().into(), Cell::unit(ruling.target.metric.unit()));
            let verdict = format!("{} {}", ruling.bound(), ruling.verdict());
            [name, unit, Cell::default(), cell(ruling.target.metric, ruling.value), Cell::default(), verdict.into()]
        });
        let title = format!("{}{}", self.name, if self.held_out { " (held out)" } else { "" });
        Table::new(&[&title, "", "start", "tuned", "difference", "target"], "llllll", rows.chain(of_classes))
    }
}

impl Tuning {
    fn curve_table(&self) -> Table {
        let metrics = [self.front_metric, self.cost];
        let names = self.fields.iter().filter_map(|field| field.path.rsplit('.').next());
        let header: Vec<_> = metrics.iter().map(|metric| metric.name()).chain(names).collect();
        let rows = self.curve.iter().map(|finalist| {
            let figures = metrics.iter().map(|&metric| Value::of(metric, finalist.metrics[&metric]).quoted());
            figures.chain(finalist.values.iter().map(|value| value.to_string().into())).collect::<Vec<_>>()
        });
        Table::new(&header, &format!("ll{}", "r".repeat(self.fields.len())), rows)
    }
}

display_as_document!(Tuning);

impl Documented for Tuning {
    fn document(&self) -> Document {
        // Where there is nothing to recommend, the reason is the answer.
        let is_chosen = self.feasible && !self.partial;
        let answer = [(!self.partial).then_some(&self.recommendation), (!is_chosen).then_some(&self.conclusion)];
        let mut document = Document::answering(answer.into_iter().flatten().cloned());
        self.assumptions.iter().filter(|_| is_chosen).for_each(|assumed| document.say_lines(assumed.sentences()));
        let tried = counted(self.candidates.len() as u64, "candidate");
        let resumed = (self.resumed > 0).then(|| format!(", {} from the checkpoint", counted(self.resumed, "result")));
        document.say(format_args!(
            "{}: {} tuned for the least {}, {tried}, seed {}{}",
            self.name,
            self.law,
            self.cost,
            self.seed,
            resumed.unwrap_or_default()
        ));
        if !self.judgements.is_empty() {
            let rows = self.fields.iter().map(|field| {
                let [start, tuned] = [field.start, field.tuned.or(field.start)]
                    .map(|value| value.map_or("default".to_owned(), |value| value.to_string()));
                [field.path.clone(), format!("{} to {}", number(field.low), number(field.high)), start, tuned]
            });
            document.show(Table::new(&["field", "range", "start", "tuned"], "llrr", rows));
            let (replications, seed) = (self.replications, self.fresh_seed);
            document.say(format_args!("{replications} replications on fresh seed {seed}, with 95% intervals:"));
            self.judgements.iter().for_each(|judgement| document.show(judgement.table(&self.shown)));
            if self.curve.len() > 1 {
                document.say("Other choices, on the same random numbers:");
                document.show(self.curve_table());
            }
        }
        let mut ending = Vec::from_iter(is_chosen.then(|| self.conclusion.clone()));
        ending.extend(self.written.iter().map(|path| format!("Wrote {}", path.display())));
        if self.written.is_empty() && !self.settings.is_empty() {
            let settings: String = self.settings.iter().map(|setting| format!(" --set '{setting}'")).collect();
            ending.push(format!("No scenario was written. To run it:{settings}"));
        }
        document.say_lines(ending);
        document
    }
}
