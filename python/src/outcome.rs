//! A study's outcome as plain data, which can be pickled.

use pyo3::prelude::*;
use sim_scenarios::report::{Page, Report};
use sim_scenarios::study;

/// `mrsim._native.Outcome`.
#[derive(IntoPyObject)]
pub(crate) struct Outcome {
    json: String,
    table: String,
    page: Option<RenderedPage>,
}

#[derive(IntoPyObject)]
struct RenderedPage {
    title: String,
    answer: Vec<String>,
    /// Each figure's name, caption and SVG.
    figures: Vec<(String, String, String)>,
    html: String,
}

impl Outcome {
    pub(crate) fn of(outcome: &impl Report, plots: bool) -> Self {
        Self { page: plots.then(|| RenderedPage::of(&outcome.page())), ..Self::plain(outcome) }
    }

    pub(crate) fn plain(outcome: &impl study::Outcome) -> Self {
        let json = serde_json::to_string(outcome).expect("outcomes have text keys");
        Self { json, table: outcome.to_string(), page: None }
    }
}

impl RenderedPage {
    fn of(page: &Page) -> Self {
        let (title, answer, captions) = page.words();
        let figures = page.figures().zip(captions).map(|((name, svg), caption)| (name.into(), caption.into(), svg));
        Self { title: title.to_owned(), answer: answer.to_vec(), figures: figures.collect(), html: page.html() }
    }
}
