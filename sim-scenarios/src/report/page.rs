use maud::{DOCTYPE, PreEscaped, html};

use super::figure::Figure;
use super::table::{prose, table};
use crate::document::{Block, Document, Documented};
use crate::output::format::counted;
use crate::study::Outcome;

const STYLE: &str = include_str!("page.css");
/// A scenario of over a printed page, such as one that lists each task's work, opens only on a click.
const MOST_OPEN_LINES: usize = 70;

/// A study's report: the document that the terminal shows, with figures, warnings and scenarios.
#[derive(Clone, Debug)]
pub struct Page {
    title: String,
    document: Document,
    figures: Vec<Figure>,
    warnings: Vec<String>,
    scenarios: Vec<String>,
}

impl Page {
    pub(super) fn new(
        title: String,
        outcome: &(impl Outcome + Documented),
        figures: Vec<Figure>,
        scenarios: Vec<String>,
    ) -> Self {
        Self {
            title: if outcome.is_partial() { format!("{title} (partial)") } else { title },
            document: outcome.document(),
            figures: figures.into_iter().filter(Figure::has_content).collect(),
            warnings: outcome.warnings().to_vec(),
            scenarios,
        }
    }

    /// With these warnings in place of the outcome's.
    pub(super) fn warning_of(self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self }
    }

    /// Each figure's name and SVG.
    pub fn figures(&self) -> impl Iterator<Item = (&str, String)> {
        self.figures.iter().map(|figure| (figure.name.as_str(), figure.svg()))
    }

    /// For the Python package: the title, the answer's sentences and the figures' captions.
    #[doc(hidden)]
    pub fn words(&self) -> (&str, &[String], impl Iterator<Item = &str>) {
        (&self.title, &self.document.answer, self.figures.iter().map(|figure| figure.caption.as_str()))
    }

    /// One page that needs no other file, no script and no network.
    pub fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    h1 { (self.title) }
                    div.answer { @for sentence in &self.document.answer { p { (prose(sentence)) } } }
                    // The first screen has one warning, and says that there are others.
                    @if let [first, others @ ..] = &self.warnings[..] {
                        div.warning { p {
                            b { "Warning: " } (prose(first)) "."
                            @if !others.is_empty() { " " b { "Under the figures: " (counted(others.len() as u64, "more warning")) "." } }
                        } }
                    }
                    @for figure in &self.figures {
                        // The SVG writer escapes the text in it.
                        figure id=(figure.name) { (PreEscaped(figure.svg())) figcaption { (prose(&figure.caption)) } }
                    }
                    @if self.warnings.len() > 1 {
                        h2 { "Other warnings" }
                        ul.warnings { @for warning in &self.warnings[1..] { li { (prose(warning)) "." } } }
                    }
                    @if !self.document.body.is_empty() { h2 { "Numbers" } }
                    @for block in &self.document.body {
                        @match block {
                            Block::Lines(lines) => { p { @for (at, line) in lines.iter().enumerate() { @if at > 0 { br; } (prose(line)) } } }
                            Block::Table(rows) => { (table(rows)) }
                        }
                    }
                    @if !self.scenarios.is_empty() { h2 { "Scenario" } }
                    @for scenario in &self.scenarios {
                        @match scenario.lines().count() {
                            ..=MOST_OPEN_LINES => { pre { (scenario) } }
                            lines => { details { summary { "Its " (counted(lines as u64, "line")) " are folded away here." } pre { (scenario) } } }
                        }
                    }
                    footer { "Made by mrsim " (env!("CARGO_PKG_VERSION")) ". Bands and bars are 95% confidence intervals, unless a caption says otherwise." }
                }
            }
        };
        page.into_string()
    }
}
