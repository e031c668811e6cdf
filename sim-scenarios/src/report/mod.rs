//! Pictures of a study: one offline page, and its figures as SVG files.

pub(crate) mod closed_loop;
pub(crate) mod compare;
pub(crate) mod figure;
mod gantt;
mod history;
pub(crate) mod identify;
mod legend;
mod linear;
pub(crate) mod over_time;
mod page;
mod run;
mod scale;
mod size;
mod solve;
mod svg;
pub(crate) mod sweep;
mod tune;
mod validate;

use std::path::{Path, PathBuf};

pub use page::Page;

use crate::output::file::{self, OutputFile, check_distinct};
use crate::study::{Merged, Outcome};
use crate::{Result, Scenario};

/// An outcome that has pictures.
pub trait Report: Outcome {
    /// The answer, the figures and the numbers.
    fn page(&self) -> Page;
}

impl Report for Merged {
    fn page(&self) -> Page {
        match self {
            Self::Run(run) => run.page(),
            Self::Sweep(sweep) => sweep.page(),
        }
    }
}

/// Where a report goes. It is made before the study, so that a bad path costs no work.
pub(crate) struct Destination {
    page: Option<OutputFile>,
    figures: Option<PathBuf>,
}

impl Destination {
    /// For a `page` and a folder of `figures`, neither of which may replace what `scenarios` were
    /// read from or one of the study's `other_outputs`.
    pub(crate) fn new(
        page: Option<&Path>,
        figures: Option<&Path>,
        scenarios: &[&Scenario],
        other_outputs: &[PathBuf],
    ) -> Result<Self> {
        let (page, figures) = (page.map(Path::to_owned), figures.map(Path::to_owned));
        check_distinct(scenarios.iter().flat_map(|scenario| scenario.files()), other_outputs.iter().chain(&page))?;
        figures.as_deref().map_or(Ok(()), file::create_folder)?;
        Ok(Self { page: page.as_deref().map(OutputFile::create).transpose()?, figures })
    }

    /// Whether anything is to be written.
    pub(crate) fn is_wanted(&self) -> bool {
        self.page.is_some() || self.figures.is_some()
    }

    /// Writes the report. Its page says so if the outcome is partial.
    pub(crate) fn write(self, outcome: &impl Report) -> Result<()> {
        if !self.is_wanted() {
            return Ok(());
        }
        let page = outcome.page();
        if let Some(mut file) = self.page {
            file.write(page.html().as_bytes())?;
            file.commit()?;
        }
        let Some(folder) = self.figures else { return Ok(()) };
        page.figures().try_for_each(|(name, svg)| file::write(&folder.join(format!("{name}.svg")), svg.as_bytes()))
    }
}
