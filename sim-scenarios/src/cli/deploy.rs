//! The arguments of `export` and `live`.

use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use clap::Args;

use super::arguments::GivenScenario;
use super::terminal::{Exit, show};
use crate::{Error, Result, study};

/// The longest line that `live` reads. A whole observation takes about a thousand bytes.
const MAX_LINE: u64 = 1 << 16;

#[derive(Args)]
pub(super) struct Export {
    #[command(flatten)]
    source: GivenScenario,
    /// Write the policy here [default: print it]
    #[arg(long, value_name = "FILE.yaml")]
    out: Option<PathBuf>,
}

impl Export {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        show(&study::export(&self.source.load()?, self.out.as_deref())?, json)
    }
}

#[derive(Args)]
pub(super) struct Live {
    #[command(flatten)]
    source: GivenScenario,
    /// Keep the readings here, so that the law goes on after a restart as if it had never stopped
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    measuring: super::measured::MeasuredFlags,
}

impl Live {
    pub(super) fn execute(self) -> Result<Exit> {
        let scenario = self.source.load()?;
        let mut live = study::Live::new(&scenario, self.checkpoint.as_deref())?;
        let (mut stdin, mut stdout, mut line) = (io::stdin().lock(), io::stdout().lock(), Vec::new());
        let failure = |error| Error::run(format_args!("cannot read the readings or write the orders: {error}"));
        if let Some(table) = self.measuring.table() {
            let (answers, warnings) = study::answer_table(&mut live, &scenario, &table)?;
            warnings.into_iter().for_each(super::terminal::forewarn);
            return writeln!(stdout, "{}", answers.join("\n")).map(|()| Exit::Done).map_err(failure);
        }
        while stdin.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).map_err(failure)? > 0 {
            if line.len() as u64 == MAX_LINE && !line.ends_with(b"\n") {
                stdin.skip_until(b'\n').map_err(failure)?;
            }
            if !line.trim_ascii().is_empty() {
                let answer = live.answer(&String::from_utf8_lossy(&line))?;
                writeln!(stdout, "{answer}").and_then(|()| stdout.flush()).map_err(failure)?;
            }
            line.clear();
        }
        Ok(Exit::Done)
    }
}
