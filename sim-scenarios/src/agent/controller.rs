//! An agent at work on one replication.

use std::process::Command;

use sim_mapreduce::control::{Action, ControlError, Controller, Journal, Observation, Setup};

use super::Agent;
use super::process::{MAX_LINE, Process, ReadFailure};
use super::protocol::{self, Answer, Violation, excerpt, quoted};
use crate::output::format::number;

/// An agent that words each one anew must not fill the memory, or the terminal.
const MAX_COUNTERS: usize = 100;
const MAX_WARNINGS: usize = 5;

pub(super) struct AgentController {
    agent: Agent,
    setup: Setup,
    /// Started at the first sample, where a failure can be reported.
    process: Option<Process>,
    samples: u64,
}

impl AgentController {
    pub(super) fn new(agent: Agent, setup: Setup) -> Self {
        Self { agent, setup, process: None, samples: 0 }
    }

    fn start(&mut self) -> Result<(), Violation> {
        let mut command = Command::new(&self.agent.program);
        command.args(&self.agent.arguments);
        self.process = Some(Process::start(command).map_err(|error| Violation {
            what: format!("could not start {}: {error}", quoted(&self.agent.program)),
            help: "no shell is run: name a program on the PATH or by its path, as in \"python3 pi.py\" or \"./agent\"",
        })?);
        protocol::read_greeting(&self.ask(protocol::start(&self.setup))?)
    }

    fn ask(&self, question: String) -> Result<String, Violation> {
        let (process, timeout) = (self.process.as_ref().expect("it was started"), self.agent.timeout);
        process.ask(question, timeout).map_err(|silence| {
            let keep_going = "it must answer every line, until its input ends";
            let (what, help) = match silence {
                ReadFailure::Exited(Some(status)) => (format!("ended without an answer ({status})"), keep_going),
                ReadFailure::Exited(None) => ("ended without an answer".to_owned(), keep_going),
                ReadFailure::ClosedOutput => ("closed its stdout".to_owned(), keep_going),
                ReadFailure::TimedOut => (
                    format!("did not read and answer within {} s", number(timeout.as_secs_f64())),
                    "end each answer with a newline and flush stdout, or raise --agent-timeout",
                ),
                ReadFailure::Flooded(start) => (
                    format!("wrote over {MAX_LINE} bytes without ending an answer: {}", quoted(&start)),
                    "end each answer with a newline, and write all else on stderr",
                ),
            };
            Violation { what, help }
        })
    }

    fn consult(&mut self, observation: &Observation, journal: &mut Journal) -> Result<Action, Violation> {
        let line = self.ask(protocol::sample(self.samples, observation))?;
        let Answer { action, marks, warning } = protocol::read_answer(&line, self.samples, self.agent.sets_limit)?;
        marks.iter().for_each(|mark| journal.mark(mark, observation.time));
        if journal.counters().len() > MAX_COUNTERS {
            return Err(Violation {
                what: format!("used over {MAX_COUNTERS} names in `marks`, the last in {}", quoted(&line)),
                help: "a mark names a kind of event, so leave times and values out of it",
            });
        }
        if let Some(warning) = warning.filter(|_| journal.warnings().len() < MAX_WARNINGS) {
            journal.warn(&format!("the agent says: {}", excerpt(&warning, 300)));
        }
        Ok(action)
    }

    fn fail(&mut self, when: &str, Violation { what, help }: Violation) -> ControlError {
        let message = format!("{when} sample {}, {} {what}", self.samples, excerpt(&self.agent.name, 120));
        let error = ControlError::new(message).with_help(help);
        match self.process.take().map(Process::kill).filter(|tail| !tail.is_empty()) {
            Some(tail) => error.with_note(format!("its stderr ends with:\n{tail}")),
            None => error,
        }
    }
}

impl Controller for AgentController {
    fn decide(&mut self, observation: &Observation, journal: &mut Journal) -> Result<Action, ControlError> {
        self.samples += 1;
        if self.process.is_none() {
            self.start().map_err(|fault| self.fail("before", fault))?;
        }
        self.consult(observation, journal).map_err(|fault| self.fail("at", fault))
    }
}
