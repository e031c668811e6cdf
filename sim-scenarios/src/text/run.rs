//! A run's estimates.

use jiff::SignedDuration;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Divergence, Ending, Extent, Method, Precision};
use sim_mapreduce::model::{Estimator, Warmup};

use super::words::against_budget;
use crate::document::{Absence, Cell, Document, Documented, Table, Value, display_as_document};
use crate::input::reading::duration;
use crate::output::format::{self, count, counted, number};
use crate::study::argument::RARE;
use crate::study::run::Span;
use crate::study::{LawCounts, Run};

display_as_document!(Run);

impl Documented for Run {
    fn document(&self) -> Document {
        let mut document = Document::answering(self.answer());
        document.say_lines(self.summary());
        let row = |name: String, value: Value| {
            let [mean, interval] = value.cells();
            [name.into(), mean, Cell::unit(value.unit), interval]
        };
        let metrics = self.metrics.keys().filter(|metric| metric.applies_to(self.results.model()));
        let rows = metrics.map(|&metric| row(metric.to_string(), self.value(metric)));
        document.show(Table::new(&["metric", "estimate", "", "95% interval"], "lrll", rows));
        let rows = self.unavailability.iter().map(|(&of, &lost)| row(format::loss(of), Value::of(of, Some(lost))));
        document.show(Table::new(&["rare event", "estimate", "", "95% interval"], "lrll", rows));
        document.say_lines(self.advice_on_rare_events());
        if let Some(LawCounts { law, counters }) = self.control.as_ref().filter(|law| !law.counters.is_empty()) {
            let counts: Vec<_> = counters.iter().map(|(name, &total)| format!("{} {name}", count(total))).collect();
            document.say(format_args!("{law}, in all replications: {}", counts.join(", ")));
        }
        if self.classes.len() > 1 {
            document.show(self.class_table());
        }
        document
    }
}

impl Run {
    pub(crate) fn value(&self, metric: Metric) -> Value {
        let value = Value::of(metric, self.metrics[&metric]).as_sure_as(self.unavailability.get(&metric));
        value.unless(self.divergent.get(&metric))
    }

    /// Likewise, with an availability as its distance from 1.
    pub(crate) fn telling_value(&self, metric: Metric) -> Value {
        Value::of(metric, self.loss(metric)).unless(self.divergent.get(&metric))
    }

    /// The seconds that its totals are for.
    pub(crate) fn seconds(&self) -> f64 {
        self.results.replication_seconds()
    }

    /// As in `day under Pi`.
    pub(crate) fn subject(&self) -> String {
        self.control.as_ref().map_or(self.name.clone(), |control| format!("{} under {}", self.name, control.law))
    }

    /// Whether it keeps its promise, what it costs, and how its jobs fare.
    pub(super) fn answer(&self) -> Vec<String> {
        let mut lines: Vec<_> = [self.verdict(), self.bill(), Some(self.service())].into_iter().flatten().collect();
        let dates = self.dates();
        if self.control.is_some() || dates.is_some() {
            lines[0] = format!("{}{}: {}", self.subject(), dates.unwrap_or_default(), lines[0]);
        }
        lines.extend(self.losses());
        lines
    }

    /// The stretch that was measured, if the load has dates.
    fn dates(&self) -> Option<String> {
        let warmup = if let Warmup::Time(time) = self.results.warmup() { time } else { 0.0 };
        let date = |seconds: f64| {
            let date = self.start.as_ref()?.checked_add(SignedDuration::try_from_secs_f64(seconds.round()).ok()?);
            Some(date.ok()?.strftime("%Y-%m-%d %H:%M").to_string())
        };
        Some(format!(", from {} to {}", date(warmup)?, date(warmup + self.seconds())?))
    }

    fn verdict(&self) -> Option<String> {
        let (slo, mut time) = self.results.model().slo.zip(self.metrics[&Metric::SloViolationTime])?;
        // Too few violations for an interval still set a ceiling.
        let most = self.results.most_violation().filter(|&most| time.doubtful && most <= slo.budget * self.seconds());
        if most.is_some() {
            (time.estimate.low, time.estimate.high) = (None, most);
        }
        Some(against_budget(slo, Value::estimate(Some(time), "s"), self.seconds()))
    }

    /// Where there is a price or a law, the cost is part of the question.
    fn bill(&self) -> Option<String> {
        let model = self.results.model();
        let [node_hours, changes] = [Metric::NodeHours, Metric::Reconfigurations]
            .map(|metric| Value { unit: "", ..self.value(metric) }.brief());
        let changes = model.control.as_ref().map(|_| format!(" and {changes} reconfigurations")).unwrap_or_default();
        let hours = format::brief(self.seconds() / 3600.0, 3);
        match model.cluster.price {
            Some(_) => Some(format!(
                "In {hours} h it costs {}, for {node_hours} node-hours{changes}.",
                self.value(Metric::Cost)
            )),
            None if model.control.is_none() && model.slo.is_none() => None,
            None => Some(format!("In {hours} h it takes {node_hours} node-hours{changes}.")),
        }
    }

    pub(super) fn service(&self) -> String {
        if !self.results.model().has_jobs() {
            return format!("The mean number of nodes up is {}.", self.value(Metric::NodesUp));
        }
        let [mean, tail] = [Metric::ResponseTime, Metric::ResponseTimeP99].map(|metric| self.value(metric));
        match mean.amount {
            Ok(_) => format!("A job takes {mean} on average, and the 99th percentile is {}.", tail.brief()),
            Err(Absence::Undefined) => "No job finished after the warm-up.".to_owned(),
            Err(Absence::Unknown) => "The run cannot tell how long a job takes on average.".to_owned(),
            Err(Absence::Divergent(Divergence::NoSteadyState)) => {
                "There is no steady state: the backlog grows without end, and so does the time that a job takes."
                    .to_owned()
            }
            Err(_) => format!("The mean time that a job takes is {mean}, and the 99th percentile is {}.", tail.brief()),
        }
    }

    fn losses(&self) -> impl Iterator<Item = String> {
        let losses = [
            (Metric::ServiceAvailability, "the jobs that are rejected"),
            (Metric::ClusterAvailability, "the time with the cluster down"),
            (Metric::JobFailures, "the admitted jobs that fail"),
            (Metric::DeadlineMisses, "the jobs that miss the deadline"),
            (Metric::DataAvailability, "the data that is unavailable"),
        ];
        losses.into_iter().filter_map(|(metric, what)| {
            let lost = self.loss(metric).filter(|share| share.mean > 0.0)?;
            let share = Some(self.telling_value(metric)).filter(|share| share.amount.is_ok())?;
            Some(format!("The share of {what} is {}.", if lost.mean < 1e-4 { share } else { share.in_percent() }))
        })
    }

    /// Lines on what was simulated, and one on each estimator but the plain one.
    pub(super) fn summary(&self) -> Vec<String> {
        let warmup = match self.warmup {
            Span::Jobs(0) => "no warm-up".to_owned(),
            Span::Jobs(jobs) => format!("warm-up of {}", counted(jobs, "job")),
            Span::Time(time) => format!("warm-up of {} s", number(time)),
        };
        let lengthened = match self.lengthened {
            Some(Span::Jobs(jobs)) => format!(" lengthened to {}", counted(jobs, "job")),
            Some(Span::Time(time)) => format!(" lengthened to {} s", number(time)),
            None => String::new(),
        };
        let can_fail = self.results.model().jobs_can_fail();
        let failed = if can_fail { format!("{} failed, ", count(self.jobs.failed)) } else { String::new() };
        let heading = format!(
            "{}{}: {}{lengthened}, seed {}, {warmup}",
            self.subject(),
            if self.partial { " (partial)" } else { "" },
            counted(self.replications.into(), "replication"),
            self.seed,
        );
        let jobs = format!(
            "{}: {} completed, {} rejected, {failed}{} unfinished",
            counted(self.jobs.arrived, "job"),
            count(self.jobs.completed),
            count(self.jobs.rejected),
            count(self.jobs.unfinished),
        );
        let jobs = Some(jobs).filter(|_| self.results.model().has_jobs());
        [heading].into_iter().chain(jobs).chain(self.chosen_length()).chain(self.estimator_lines()).collect()
    }

    /// What was chosen for a scenario that leaves the length open.
    fn chosen_length(&self) -> Option<String> {
        let length = self.length?;
        let extent = match length.measured {
            Extent::Jobs(jobs) => format!("of {}", counted(jobs, "job")),
            Extent::Cycles { count, period } => format!("of {} of {}", counted(count, "whole cycle"), duration(period)),
            Extent::Outages { count } => format!("that each sample a history of {}", counted(count, "outage")),
            _ => return None,
        };
        let reached = length.precision.map(|share| format!(", which reached ±{}%", format::brief(100.0 * share, 2)));
        let ending = match length.ending {
            Ending::BudgetSpent => ", and stopped when the budget of events was spent",
            Ending::Futile => "; a longer run would not help",
            _ => "",
        };
        Some(format!("Chose replications {extent}{}{ending}", reached.unwrap_or_default()))
    }

    fn estimator_lines(&self) -> impl Iterator<Item = String> {
        let line = |(method, title)| {
            let names: Vec<_> = self.estimators.iter().filter(|it| *it.1 == method).map(|it| it.0.name()).collect();
            let was_asked = method == Method::Controlled && self.results.model().run.estimator == Estimator::Controlled;
            match names.is_empty() {
                true => was_asked.then(|| format!("{title}: none, since they are unsound here or do not help")),
                false => Some(format!("{title}: {}", names.join(", "))),
            }
        };
        let methods = [(Method::Controlled, "With control variates"), (Method::Splitting, "By splitting")];
        let is_sampled = self.estimators.values().any(|&method| method == Method::Stratified);
        let sampled =
            is_sampled.then(|| "By sampling outages: the jobs are those of the stretches that were picked".to_owned());
        methods.into_iter().filter_map(line).chain(sampled)
    }

    fn advice_on_rare_events(&self) -> Option<String> {
        let is_splittable = |&metric: &Metric| {
            let counts_a_loss = metric.is_share() || metric == Metric::DataLoss;
            counts_a_loss
                && self.metrics[&metric].is_some_and(|estimate| estimate.doubtful)
                && self.estimators.get(&metric) != Some(&Method::Splitting)
                && Precision::rare(metric, 1.0, 1).obstacle(self.results.model()).is_none()
        };
        let rare: Vec<_> = Metric::all().filter(is_splittable).map(|metric| format!("`{RARE} {metric}`")).collect();
        (!rare.is_empty()).then(|| format!("To estimate what is too rare to count, run with {}.", rare.join(" or ")))
    }

    fn class_table(&self) -> Table {
        let others = [Metric::ResponseTimeP50, Metric::ResponseTimeP99, Metric::WaitingTime, Metric::Throughput];
        let rows = self.classes.iter().map(|class| {
            let value = |metric: Metric| {
                let estimate = class.metrics[&metric];
                Value::of(metric, estimate).unless(self.divergent.get(&metric).filter(|_| estimate.is_none()))
            };
            let means = others.map(|metric| value(metric).point());
            [Cell::from(&*class.name)].into_iter().chain(value(Metric::ResponseTime).cells()).chain(means)
        });
        Table::new(&["class", "response_time", "95% interval", "p50", "p99", "waiting_time", "throughput"], "lrl", rows)
    }
}
