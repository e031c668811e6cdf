//! A generated chain in the formats of other tools. `docs/guides/chains.md` describes them.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use sim_mapreduce::experiment::Progress;
use sim_mapreduce::theory::{Chain, Rewards};

use super::file::OutputFile;
use crate::{Error, Result};

/// States are written this many at a time.
const BATCH: usize = 4096;

#[derive(Clone, Copy)]
enum Format {
    /// A table of the states.
    States,
    MatrixMarket,
    /// Storm's explicit format.
    Drn,
    /// The PRISM language, which Storm reads too.
    Prism,
    /// PRISM's explicit files.
    Transitions,
    Variables,
    Labels,
    Reward(usize),
}

/// A file that a chain is to be written to.
#[derive(Clone)]
pub(crate) struct Export {
    pub(crate) path: PathBuf,
    format: Format,
}

impl Export {
    pub(crate) fn states(path: &Path) -> Self {
        Self { path: path.to_owned(), format: Format::States }
    }

    /// The file at `path` in the format of its extension, and those that go with it.
    pub(crate) fn of(path: &Path) -> Result<Vec<Self>> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut beside = Vec::new();
        let format = match &*extension {
            "csv" => Format::States,
            "mtx" => Format::MatrixMarket,
            "drn" => Format::Drn,
            "prism" | "sm" => Format::Prism,
            "tra" => {
                beside.extend([("sta".to_owned(), Format::Variables), ("lab".to_owned(), Format::Labels)]);
                beside.extend((0..).zip(Rewards::NAMES).map(|(at, name)| (format!("{name}.srew"), Format::Reward(at))));
                Format::Transitions
            }
            _ => {
                return Err(Error::input(format_args!("{} names no format of a chain", path.display())).help(
                    "end it in .drn (Storm), .prism or .tra (PRISM), .mtx (SciPy, Matlab) or .csv (the states)",
                ));
            }
        };
        let beside =
            beside.into_iter().map(|(extension, format)| Self { path: path.with_extension(extension), format });
        Ok([Self { path: path.to_owned(), format }].into_iter().chain(beside).collect())
    }

    /// Fills `file`, which the caller then commits.
    pub(crate) fn write(&self, chain: &Chain, file: &mut OutputFile, progress: &dyn Progress) -> Result<()> {
        let initial = chain.initial();
        let first = (0..initial.len()).min_by(|&a, &b| initial[b].total_cmp(&initial[a])).unwrap_or(0);
        let writer = Writer { chain, format: self.format, initial, first };
        let sections = if let Format::Prism = self.format { 1 + Rewards::NAMES.len() } else { 1 };
        progress.plan(1);
        for section in 0..sections {
            file.write(fmt::from_fn(|out| writer.heading(section, out)).to_string().as_bytes());
            for start in (0..chain.states()).step_by(BATCH) {
                let states = start..chain.states().min(start + BATCH);
                let text = fmt::from_fn(|out| states.clone().try_for_each(|state| writer.state(section, state, out)));
                file.write(text.to_string().as_bytes());
                progress.advance(states.len() as f64 / (sections * chain.states()) as f64);
                if progress.is_interrupted() {
                    return Err(Error::run(format_args!("interrupted before {} was written", self.path.display())));
                }
            }
        }
        file.write(if let Format::Prism = self.format { b"endrewards\n" } else { b"" });
        Ok(())
    }
}

const LABELS: [&str; 4] = ["init", "empty", "outage", "rejecting"];

struct Writer<'a> {
    chain: &'a Chain,
    format: Format,
    initial: Vec<f64>,
    /// The likeliest state at time 0.
    first: usize,
}

fn joined(items: impl IntoIterator<Item: Display>, between: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(between)
}

impl Writer<'_> {
    /// The numbers of a state's labels.
    fn labels(&self, state: usize, rewards: Rewards) -> impl Iterator<Item = usize> {
        let holds = [state == self.first, rewards.jobs == 0.0, rewards.is_outage, rewards.rejections > 0.0];
        (0..LABELS.len()).filter(move |&label| holds[label])
    }

    fn heading(&self, section: usize, out: &mut Formatter<'_>) -> fmt::Result {
        let (chain, states) = (self.chain, self.chain.states());
        match self.format {
            Format::States => writeln!(out, "state,probability,initial,{},line,nodes,source", Rewards::NAMES.join(",")),
            Format::MatrixMarket => {
                writeln!(out, "%%MatrixMarket matrix coordinate real general")?;
                writeln!(out, "{states} {states} {}", states + chain.transitions())
            }
            Format::Drn => {
                writeln!(out, "@type: CTMC\n@parameters\n\n@reward_models\n{}", Rewards::NAMES.join(" "))?;
                writeln!(out, "@nr_states\n{states}\n@nr_choices\n{states}\n@model")
            }
            Format::Prism if section == 0 => {
                writeln!(out, "ctmc\n")?;
                for (label, name) in LABELS.iter().enumerate().skip(1) {
                    let holds = |&state: &usize| self.labels(state, chain.rewards(state)).any(|own| own == label);
                    writeln!(out, "label \"{name}\" = {};", any_of(&(0..states).filter(holds).collect::<Vec<_>>()))?;
                }
                writeln!(out, "\nmodule cluster\n  s : [0..{}] init {};", states.max(2) - 1, self.first)
            }
            Format::Prism => {
                let end = if section == 1 { "endmodule" } else { "endrewards" };
                writeln!(out, "{end}\n\nrewards \"{}\"\n  true : 0;", Rewards::NAMES[section - 1])
            }
            Format::Transitions => writeln!(out, "{states} {}", chain.transitions()),
            Format::Variables => writeln!(out, "(s,jobs,waiting,reducing,nodes_up)"),
            Format::Labels => {
                writeln!(out, "{}", joined((0..).zip(LABELS).map(|(at, name)| format!("{at}=\"{name}\"")), " "))
            }
            Format::Reward(reward) => {
                let earning = (0..states).filter(|&state| chain.rewards(state).values()[reward] != 0.0);
                writeln!(out, "# Reward structure \"{}\"\n# State rewards", Rewards::NAMES[reward])?;
                writeln!(out, "{states} {}", earning.count())
            }
        }
    }

    fn state(&self, section: usize, state: usize, out: &mut Formatter<'_>) -> fmt::Result {
        let (rewards, mut rates) = (self.chain.rewards(state), self.chain.rates(state));
        let (values, leaving) = (rewards.values(), rates.clone().map(|entry| entry.1).sum::<f64>());
        match self.format {
            Format::States => {
                let numbers = [state.to_string(), format!("{:?}", self.chain.probabilities()[state])];
                let rest = [self.initial[state]].into_iter().chain(values).map(|value| value.to_string());
                let row = super::csv([numbers.into_iter().chain(rest).chain(self.chain.describe(state))]);
                out.write_str(&String::from_utf8_lossy(&row))
            }
            Format::MatrixMarket => [(state, -leaving)]
                .into_iter()
                .chain(rates)
                .try_for_each(|(to, rate)| writeln!(out, "{} {} {rate:?}", state + 1, to + 1)),
            Format::Drn => {
                let labels = joined(self.labels(state, rewards).map(|label| format!(" {}", LABELS[label])), "");
                writeln!(out, "state {state} !{leaving:?} [{}]{labels}\n\taction 0", joined(values, ", "))?;
                rates.try_for_each(|(to, rate)| writeln!(out, "\t\t{to} : {rate:?}"))
            }
            Format::Prism if section > 0 => match values[section - 1] {
                0.0 => Ok(()),
                value => writeln!(out, "  s={state} : {value};"),
            },
            Format::Prism if leaving == 0.0 => Ok(()),
            Format::Prism => {
                writeln!(
                    out,
                    "  [] s={state} -> {};",
                    joined(rates.map(|(to, rate)| format!("{rate:?} : (s'={to})")), " + ")
                )
            }
            Format::Transitions => rates.try_for_each(|(to, rate)| writeln!(out, "{state} {to} {rate:?}")),
            Format::Variables => writeln!(out, "{state}:({state},{})", joined(&values[..4], ",")),
            Format::Labels => match joined(self.labels(state, rewards), " ") {
                labels if labels.is_empty() => Ok(()),
                labels => writeln!(out, "{state}: {labels}"),
            },
            Format::Reward(reward) if values[reward] == 0.0 => Ok(()),
            Format::Reward(reward) => writeln!(out, "{state} {}", values[reward]),
        }
    }
}

/// A PRISM expression for a set of states. It is a balanced tree, since parsers recurse on a long chain of terms.
fn any_of(states: &[usize]) -> String {
    match *states {
        [] => "false".to_owned(),
        [state] => format!("s={state}"),
        [first, .., last] if last - first < states.len() => format!("(s>={first} & s<={last})"),
        _ => format!("({} | {})", any_of(&states[..states.len() / 2]), any_of(&states[states.len() / 2..])),
    }
}
