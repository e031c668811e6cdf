//! A built-in law at work on measurements from outside, one line of JSON at a time.
//!
//! A law's state follows from its readings alone, so a restart shows it the stored ones again.

use std::collections::VecDeque;
use std::path::Path;

use serde_json::{Map, Value, json};
use sim_mapreduce::control::{Action, Controller, Journal, Keda, Law, Observation, Setup, Signal};

use super::checkpoint::Checkpoint;
use crate::output::file::check_distinct;
use crate::output::format::number;
use crate::{Error, Result, Scenario};

/// The readings that a restart is sure to find. The checkpoint holds up to twice as many.
const KEPT: usize = 25_000;
/// A reading this many periods after the last is more likely a slip of the clock, until the next bears it out.
const LEAP: f64 = 1000.0;
/// So is one this many periods before the last. One that is less far behind is only late.
const LATE: f64 = 10.0;
/// The largest number in a reading, and the largest count of nodes, tasks in slots or jobs.
const MOST: f64 = 1e18;
const MOST_COUNTED: u32 = 100_000_000;

/// How the warning about a reading that got no order begins.
pub(super) const UNUSED: &str = "the reading was not used: ";

/// A scenario's law, ready for the next reading.
pub struct Live {
    law: Law,
    setup: Setup,
    /// The longest time between two readings with none missed. A law that only glances may skip many of its periods.
    spacing: f64,
    /// Made at the first reading, which gives the size and the time at the start.
    controller: Option<Box<dyn Controller>>,
    journal: Journal,
    /// The time of the last reading that was used, and of one far from it that was not.
    last: f64,
    leap: Option<f64>,
    /// What is added to the readings' times, so that the law's own clock goes on when theirs is reset.
    shift: f64,
    memory: Option<ReadingLog>,
}

struct ReadingLog {
    checkpoint: Checkpoint<Observation>,
    readings: VecDeque<Observation>,
}

impl ReadingLog {
    fn add(&mut self, reading: &Observation) -> Result<()> {
        self.readings.push_back(reading.clone());
        let mut unwritten = self.readings.len() - 1;
        if self.readings.len() > 2 * KEPT {
            self.readings.drain(..self.readings.len() - KEPT);
            self.checkpoint.clear()?;
            unwritten = 0;
        }
        self.readings.range(unwritten..).try_for_each(|reading| self.checkpoint.add(reading.time.to_string(), reading))
    }
}

/// The keys without which `law` would take a missing measurement for 0, and act on that.
pub(super) fn needs(law: &Law) -> Vec<&'static str> {
    let of_signal = |signal| -> &[_] {
        match signal {
            Signal::Cpu => &["period/busy_core_seconds", "period/up_core_seconds"],
            Signal::ClientsPerNode => &["jobs"],
            Signal::QueuePerNode => &["waiting_tasks"],
            Signal::TasksPerNode => &["waiting_tasks", "running_tasks"],
            Signal::ArrivalsPerNode => &["period/arrivals"],
            Signal::Off => &[],
            _ => &["response_time"],
        }
    };
    let keys: &[_] = match law {
        Law::Threshold(law) => of_signal(law.signal),
        Law::Hpa(hpa) | Law::Keda(Keda { hpa, .. }) => {
            return hpa.triggers().iter().flat_map(|trigger| of_signal(trigger.signal)).copied().collect();
        }
        Law::Dataproc(_) => &["waiting_tasks", "running_tasks", "nodes_up"],
        Law::DynamicAllocation(_) => &["waiting_tasks", "running_tasks", "idle_nodes"],
        Law::Planner(_) => &[
            "response_time",
            "jobs",
            "queue",
            "oldest_job_age",
            "tasks",
            "running_tasks",
            "busy_cores",
            "cores_up",
            "nodes_up",
            "nodes_booting",
            "period/arrivals",
            "period/completions",
            "period/finished_tasks",
            "period/response_seconds",
            "period/work_seconds",
            "period/work_squares",
            "period/job_seconds",
            "period/busy_core_seconds",
            "period/up_core_seconds",
            "window/arrivals",
            "window/completions",
            "window/response_seconds",
            "window/work_seconds",
        ],
        Law::Off => &[],
        _ => &["response_time"],
    };
    keys.to_vec()
}

/// Gives whole numbers that were written as `20.0` their type, and tells whether all numbers are in range.
fn tidy_numbers(value: &mut Value) -> bool {
    match (value.as_f64(), value) {
        (_, Value::Object(fields)) => fields.values_mut().all(tidy_numbers),
        (Some(number), _) if !(0.0..=MOST).contains(&number) => false,
        (Some(number), value) if number.fract() == 0.0 => {
            *value = (number as u64).into();
            true
        }
        _ => true,
    }
}

impl Live {
    /// The law of `scenario`, where it was when it last wrote to the `checkpoint`.
    pub fn new(scenario: &Scenario, checkpoint: Option<&Path>) -> Result<Self> {
        let control = scenario.model().control.as_ref().ok_or_else(|| {
            Error::input("there is no control law to run").help("add `control: (law: Hpa, max_nodes: …)`")
        })?;
        if scenario.policy().is_some_and(|policy| policy.needs_calendar) {
            return Err(Error::input(
                "the policy's cron triggers need weekdays or a time zone, and readings have neither",
            )
            .help("leave them to KEDA, or use triggers that are the same each day in UTC"));
        }
        let (law, setup, journal) = (control.law.clone(), scenario.model().setup(), Journal::default());
        let spacing = scenario.model().active_sensors().map_or(setup.period, |sensors| sensors.period);
        let mut live = Self {
            law,
            setup,
            spacing,
            controller: None,
            journal,
            last: f64::NEG_INFINITY,
            leap: None,
            shift: 0.0,
            memory: None,
        };
        if let Some(path) = checkpoint {
            check_distinct(scenario.files(), &[path.to_owned()])?;
            let mut checkpoint = Checkpoint::<Observation>::open(path, "live")?;
            let readings = checkpoint.take_points();
            readings.iter().try_for_each(|reading| live.decide(reading).map(drop))?;
            live.memory = Some(ReadingLog { checkpoint, readings: readings.into() });
        }
        Ok(live)
    }

    /// The order for one line, as a line. One that cannot be used gets a `warning`, and no order.
    ///
    /// The line is an observation, or a message of the agents' protocol, which is answered in kind.
    pub fn answer(&mut self, line: &str) -> Result<String> {
        let mut message: Value = serde_json::from_str(line.trim_start_matches('\u{feff}')).unwrap_or_default();
        if message["type"] == "start" {
            return Ok(json!({"protocol": 1}).to_string());
        }
        let is_sample = message["type"] == "sample";
        let label = if is_sample { "sample" } else { "time" };
        let mut answer = Map::from_iter(message.get(label).map(|value| (label.to_owned(), value.clone())));
        let warning = match self.read(if is_sample { message["observation"].take() } else { message }) {
            Ok(reading) => {
                let missed = ((reading.time - self.last) / self.spacing - 1.0).round();
                let known = self.journal.warnings().len();
                self.memory.iter_mut().try_for_each(|memory| memory.add(&reading))?;
                let Action { nodes, max_jobs, .. } = self.decide(&reading)?;
                let nodes = self.setup.nearest_size(nodes.unwrap_or(reading.nodes).into());
                answer.insert("nodes".into(), nodes.into());
                answer
                    .extend(max_jobs.map(|limit| ("max_jobs".into(), limit.jobs().map_or("off".into(), Value::from))));
                let gap =
                    (missed.is_finite() && missed > 0.0).then(|| format!("readings missed before this one: {missed}"));
                self.journal.warnings().get(known).cloned().or(gap)
            }
            Err(fault) => Some(format!("{UNUSED}{fault}")),
        };
        answer.extend(warning.map(|warning| ("warning".into(), warning.into())));
        Ok(Value::Object(answer).to_string())
    }

    /// The observation in `message`, or why the law must not see it.
    fn read(&mut self, mut message: Value) -> Result<Observation, String> {
        if !message.is_object() {
            return Err("it is not a JSON object on one line".into());
        }
        let lacks = |key: &&str| message.pointer(&format!("/{key}")).is_none();
        let missing: Vec<_> = ["time", "nodes"].into_iter().chain(needs(&self.law)).filter(lacks).collect();
        if !missing.is_empty() {
            return Err(format!("{} needs {}", self.law.name(), missing.join(", ").replace('/', ".")));
        }
        let is_in_range = tidy_numbers(&mut message);
        let mut seen: Observation = serde_json::from_value(message).map_err(|error| error.to_string())?;
        let counts = [seen.nodes, seen.nodes_up, seen.nodes_booting, seen.nodes_draining, seen.nodes_down, seen.jobs];
        if !is_in_range || counts.iter().any(|&count| count > MOST_COUNTED) {
            return Err("a number is negative, or far too large".into());
        }
        let since_last = (seen.time - self.last).clamp(self.setup.period, self.spacing);
        for (span, usual) in [(&mut seen.period, since_last), (&mut seen.window, self.setup.window)] {
            span.duration = if span.duration > 0.0 { span.duration } else { usual };
        }
        let period = self.setup.period;
        let (soonest, latest) = (period / 2.0, LEAP * self.spacing);
        let follows = |earlier: f64| (soonest..=latest).contains(&(seen.time - earlier));
        let is_borne_out = self.leap.take().is_some_and(follows);
        if self.last.is_infinite() || follows(self.last) || is_borne_out {
            return Ok(seen);
        }
        if (-LATE * self.spacing..soonest).contains(&(seen.time - self.last)) {
            return Err(format!(
                "it is late, or too soon after the one at {}; the period is {} s",
                self.last,
                number(period)
            ));
        }
        self.leap = Some(seen.time);
        let side = if seen.time > self.last { "ahead of" } else { "behind" };
        Err(format!("its time is far {side} the last; the law goes on if the next reading agrees"))
    }

    fn decide(&mut self, reading: &Observation) -> Result<Action> {
        if reading.time < self.last {
            // A timetable must follow the new clock, so only a law without one can keep its memory.
            let has_timetable =
                self.setup.min_schedule.is_some() || matches!(&self.law, Law::Keda(law) if law.timetable.is_some());
            self.controller.take_if(|_| has_timetable);
            self.shift += self.last + self.setup.period - reading.time;
        }
        let controller = match &mut self.controller {
            Some(controller) => controller,
            None => {
                (self.setup.start_time, self.shift) = (reading.time - self.setup.period, 0.0);
                if self.law != Law::Off {
                    self.setup.nodes = self.setup.nearest_size(reading.nodes.into());
                }
                self.controller.insert(self.law.build(&self.setup)?)
            }
        };
        self.last = reading.time;
        let mut seen = reading.clone();
        seen.time += self.shift - self.setup.start_time;
        controller.decide(&seen, &mut self.journal).map_err(Error::run)
    }
}
