//! The command line: arguments in, one study, and its outcome out.

mod agent;
mod arguments;
mod deploy;
mod design;
mod destination;
mod help;
mod histories;
mod lab;
mod measured;
mod progress;
mod run;
mod shards;
mod solve;
mod studies;
mod terminal;
mod tune;

use std::ffi::OsString;
use std::path::PathBuf;

use agent::AgentFlags;
use arguments::{GivenScenario, SettingFlags, Threads};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use terminal::{Exit, fail, show};

use crate::reproduce::reproduce;
use crate::{Result, study};

/// Runs the `mrsim` command, and gives its exit code. The first argument is the program's name.
///
/// It takes over the process: it prints, handles Ctrl-C and may exit. Call it once, and do nothing after it.
pub fn command_line(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = help::grouped(Cli::command()).get_matches_from(arguments);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    cli.execute().unwrap_or_else(|error| fail(&error)) as u8
}

/// A discrete-event simulator of a MapReduce cluster.
#[derive(Parser)]
#[command(name = "mrsim", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object instead of a table
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

const EXIT_CODES: &str = "Start with `mrsim demo` and `mrsim examples`.\n\
Exit codes: 0 done, 1 a check failed, 2 bad input, 3 the run could not finish.";

#[derive(Subcommand)]
enum Command {
    /// Simulate a scenario
    Run(run::Run),
    /// Solve the analytical models that fit a scenario
    Solve(solve::Solve),
    /// Simulate a scenario, and judge each model's predictions by it
    Validate {
        #[command(flatten)]
        source: GivenScenario,
        #[command(flatten)]
        validate: studies::Validate,
    },
    /// Simulate or solve a scenario at many settings
    Sweep(studies::Sweep),
    /// Put the shards of a run or a sweep together
    Merge(shards::Merge),
    /// Simulate scenarios on the same random numbers, and give their differences
    Compare(studies::Compare),
    /// Find the fewest nodes, repair crews or spares that meet some targets
    Size(studies::Size),
    /// Fit a linear model to step responses or measurements, and design a PI law on it
    Identify(design::Identify),
    /// Run a scenario's law on the linear plant, and give its poles and margins
    Linear(design::Linear),
    /// Make a scenario from Hadoop's histories, Spark's event logs and failure logs
    Import(histories::Import),
    /// Simulate recorded jobs, and compare their times with the measured ones
    Replay(histories::Replay),
    /// Find the settings of a control law that cost least and meet some targets
    Tune(tune::Tune),
    /// Write a scenario's law as a policy file of Kubernetes, KEDA, Dataproc or Spark
    Export(deploy::Export),
    /// Run a scenario's law on real measurements, as JSON lines on stdin and stdout
    Live(deploy::Live),
    /// Learn queueing in the browser: lessons, a live cluster and a scenario editor
    Lab(lab::Lab),
    /// Read a scenario and state its offered load, without running it
    Check {
        #[command(flatten)]
        source: GivenScenario,
        #[command(flatten)]
        steering: AgentFlags,
    },
    /// List the built-in scenarios, or print one
    Examples {
        /// The scenario to print
        name: Option<String>,
    },
    /// Print a script that has a shell complete mrsim's commands and flags
    Completions {
        /// The shell that will run it
        shell: clap_complete::Shell,
    },
    /// Rebuild the studies in results/
    Reproduce {
        /// Where to write [default: results, or results/quick with --quick]
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
        /// Only the study in the folder of this name
        #[arg(long, value_name = "STUDY")]
        only: Option<String>,
        /// Cut every run short, to try it out
        #[arg(long)]
        quick: bool,
        #[command(flatten)]
        threads: Threads,
    },
    /// Test Ke's model against millions of jobs on three failing nodes
    #[command(mut_arg("tolerance", |tolerance| tolerance.default_value("5%")))]
    Demo {
        #[command(flatten)]
        changes: SettingFlags,
        #[command(flatten)]
        validate: studies::Validate,
    },
}

impl Cli {
    fn execute(self) -> Result<Exit> {
        let json = self.json;
        match self.command {
            Command::Run(run) => run.execute(json),
            Command::Check { source, steering } => show(&study::check(&steering.load(&source)?), json),
            Command::Examples { name } => show(&study::examples(name.as_deref())?, json),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "mrsim", &mut script);
                terminal::print(String::from_utf8_lossy(&script).trim_end()).map(|()| Exit::Done)
            }
            Command::Solve(solve) => solve.execute(json),
            Command::Reproduce { out, only, quick, threads } => {
                let root = out.unwrap_or_else(|| if quick { "results/quick" } else { "results" }.into());
                show(&threads.watch(|progress| reproduce(&root, only.as_deref(), quick, progress))?, json)
            }
            Command::Validate { source, validate } => validate.execute(source.load()?, false, json),
            Command::Identify(identify) => identify.execute(json),
            Command::Linear(linear) => linear.execute(json),
            Command::Lab(lab) => lab.execute(json),
            Command::Import(import) => import.execute(json),
            Command::Replay(replay) => replay.execute(json),
            Command::Sweep(sweep) => sweep.execute(json),
            Command::Merge(merge) => merge.execute(json),
            Command::Compare(compare) => compare.execute(json),
            Command::Size(size) => size.execute(json),
            Command::Export(export) => export.execute(json),
            Command::Live(live) => live.execute(),
            Command::Tune(tune) => tune.execute(json),
            Command::Demo { changes, validate } => {
                validate.execute(changes.load("ke-three-nodes".as_ref())?, true, json)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_every_command_once() {
        let help = help::grouped(Cli::command()).render_help().to_string();
        for command in Cli::command().get_subcommands() {
            assert_eq!(help.matches(&format!("\n  {} ", command.get_name())).count(), 1, "{help}");
        }
    }

    #[test]
    fn every_argument_that_a_study_names_is_a_flag() {
        let cli = Cli::command();
        let arguments = cli.get_subcommands().chain([&cli]).flat_map(clap::Command::get_arguments);
        let flags: Vec<_> = arguments.filter_map(|argument| Some(format!("--{}", argument.get_long()?))).collect();
        for argument in study::argument::ALL {
            assert!(flags.contains(&argument.to_string()), "no command has {argument}");
        }
    }
}
