//! A comparison, and its ranking.

use std::fmt::{self, Display};

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Marked;

use super::words::{joined, spoken, the};
use crate::document::{Cell, Document, Documented, Table, Value, display_as_document};
use crate::output::format::{counted, percent};
use crate::study::ranking::CRITERIA;
use crate::study::{Comparison, Difference, Run, Standing};

/// The answer tells what this many scenarios change.
const TOLD: usize = 7;

/// What the interval of a difference shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Higher,
    Lower,
    Same,
    Unclear,
}

impl Direction {
    fn of(difference: Option<Marked>) -> Self {
        match difference.filter(|difference| !difference.doubtful).and_then(|difference| difference.interval()) {
            Some((low, _)) if low > 0.0 => Self::Higher,
            Some((_, high)) if high < 0.0 => Self::Lower,
            Some((0.0, 0.0)) => Self::Same,
            _ => Self::Unclear,
        }
    }

    fn name(self) -> &'static str {
        ["higher", "lower", "same", "unclear"][self as usize]
    }
}

display_as_document!(Comparison);

impl Documented for Comparison {
    fn document(&self) -> Document {
        let Some(baseline) = self.runs.first() else { return Document::default() };
        let answer = self.recommendation.clone().map_or_else(|| self.what_changes(), |choice| vec![choice]);
        let mut document = Document::answering(answer);
        self.assumptions.iter().for_each(|assumed| document.say_lines(assumed.sentences()));
        let partial = if self.partial { " (partial)" } else { "" };
        let replications = counted(baseline.replications.into(), "replication");
        document.say(format_args!("{replications} of each, paired on seed {}{partial}", self.seed));
        self.pairs().for_each(|(run, difference)| document.show(differences(baseline, run, difference)));
        document.show(ranking(&self.ranking));
        document
    }
}

impl Comparison {
    fn pairs(&self) -> impl Iterator<Item = (&Run, &Difference)> {
        self.runs[1..].iter().zip(&self.differences)
    }

    /// A sentence for each scenario that differs from the first, and one for those that tie with it.
    fn what_changes(&self) -> Vec<String> {
        let baseline = &self.runs[0];
        let (mut sentences, mut tied) = (Vec::new(), Vec::new());
        for (run, difference) in self.pairs() {
            let change = |metric: Metric| {
                let direction = Direction::of(difference.metrics[&metric]);
                let verb = if direction == Direction::Higher { "raises" } else { "lowers" };
                let [before, after] = [baseline, run].map(|run| run.spoken(metric).brief());
                matches!(direction, Direction::Higher | Direction::Lower)
                    .then(|| format!("{verb} {} from {before} to {after}", the(metric)))
            };
            let has_price = [baseline, run].iter().all(|run| run.results.model().cluster.price.is_some());
            let has_fixed_length = run.seconds() == baseline.seconds();
            let totals = [Metric::SloViolationTime, if has_price { Metric::Cost } else { Metric::NodeHours }];
            let chief = [Metric::ResponseTime, Metric::ServiceAvailability, Metric::ClusterAvailability];
            let chief = chief.into_iter().chain(totals.into_iter().filter(|_| has_fixed_length || has_price));
            let mut changes: Vec<_> = chief.filter_map(change).collect();
            if changes.is_empty() {
                changes.extend(Metric::all().filter(|metric| !metric.is_total()).filter_map(change).take(2));
            }
            let response = difference.metrics[&Metric::ResponseTime];
            if !changes.is_empty() {
                sentences.push(format!("Against {}, {} {}.", baseline.name, run.name, joined(changes)));
            } else if response.is_some_and(|change| !change.doubtful) {
                tied.push(run.name.clone());
            } else {
                sentences.push(format!("The runs cannot tell how {} differs from {}.", run.name, baseline.name));
            }
        }
        let untold = sentences.len().saturating_sub(TOLD);
        sentences.truncate(TOLD);
        sentences.extend((untold > 0).then(|| format!("The tables have {untold} more.")));
        sentences.extend((!tied.is_empty()).then(|| {
            let names = joined([baseline.name.clone()].into_iter().chain(tied));
            format!("{names} tie: the runs show no difference between them.")
        }));
        sentences
    }
}

impl Run {
    /// In percent of the time.
    pub(crate) fn share_over_the_slo(&self) -> Value {
        self.value(Metric::SloViolationTime).in_unit("", self.seconds()).in_percent()
    }

    /// A metric for a sentence that names it.
    fn spoken(&self, metric: Metric) -> Value {
        match metric {
            Metric::SloViolationTime => self.share_over_the_slo(),
            _ => spoken(metric, self.value(metric)),
        }
    }
}

fn differences(baseline: &Run, run: &Run, difference: &Difference) -> Table {
    let rows =
        difference.metrics.iter().filter(|(metric, _)| baseline.metrics[metric].or(run.metrics[metric]).is_some());
    let rows = rows.map(|(&metric, &change)| {
        let [before, after] = [baseline, run].map(|run| run.value(metric).point());
        let [mean, interval] = Value::of(metric, change).cells();
        let relative = change
            .zip(baseline.metrics[&metric])
            .filter(|_| Value::of(metric, change).is_point() && baseline.value(metric).is_point())
            .map(|(change, base)| change.mean / base.mean)
            .filter(|share| share.is_normal());
        let (unit, direction) = (Cell::unit(metric.unit()), Direction::of(change).name());
        [metric.to_string().into(), before, after, mean, unit, interval, relative.map(percent).into(), direction.into()]
    });
    Table::new(&["metric", &baseline.name, &run.name, "difference", "", "95% interval", "", ""], "lrrrllrl", rows)
}

impl Display for Standing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [minutes, node_hours, changes] = self.figures().map(|figure| Value::estimate(figure, "").brief());
        write!(
            out,
            "{}: {minutes} minutes over the SLO, {node_hours} node-hours, {changes} reconfigurations",
            self.name
        )?;
        self.rejected().map_or(Ok(()), |share| write!(out, ", {share} rejected"))
    }
}

fn ranking(standings: &[Standing]) -> Table {
    let rows = standings.iter().map(|standing| {
        let figures = CRITERIA.into_iter().zip(standing.figures());
        let cells = figures.flat_map(|(metric, figure)| {
            [format!("#{}", standing.ranks[&metric]).into(), Value::estimate(figure, "").quoted()]
        });
        [Cell::from(&*standing.name)].into_iter().chain(cells).chain([
            if standing.within_budget { "kept" } else { "missed" }.into(),
            standing.rejected().into(),
            standing.beaten_by.join("; ").into(),
        ])
    });
    let header = [
        "ranking",
        "",
        "minutes over SLO",
        "",
        "node-hours",
        "",
        "reconfigurations",
        "budget",
        "rejected",
        "beaten by",
    ];
    Table::new(&header, "lrlrlrllrl", rows)
}
