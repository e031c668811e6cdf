use maud::{DOCTYPE, PreEscaped, html};

use super::figure::Figure;
use crate::study::Outcome;

const STYLE: &str = "\
body{font:17px/1.5 system-ui,sans-serif;color:#1b1b1b;background:#fff;max-width:50rem;margin:2rem auto;padding:0 1rem}\
h1{font-size:1.6rem;margin-bottom:.6rem;overflow-wrap:anywhere}h2{font-size:1.15rem;margin-top:2.2rem}\
.answer{font-size:1.12rem;border-left:4px solid #0072b2;padding:.1rem 1rem;background:#f2f8fc}\
.answer p{margin:.6rem 0}.warnings{border-left:4px solid #e69f00;background:#fdf7ea;padding:.6rem 1rem .6rem 2rem}\
figure{margin:2rem 0;break-inside:avoid}svg{width:100%;height:auto}figcaption,footer{color:#555;font-size:.92rem}\
pre{font-size:.78rem;overflow-x:auto;background:#f6f6f6;padding:1rem}";

/// A study's report.
#[derive(Clone, Debug)]
pub struct Page {
    title: String,
    answer: Vec<String>,
    figures: Vec<Figure>,
    numbers: String,
    warnings: Vec<String>,
    scenarios: Vec<String>,
}

impl Page {
    pub(super) fn new(
        title: String,
        outcome: &impl Outcome,
        answer: Vec<String>,
        figures: Vec<Figure>,
        scenarios: Vec<String>,
    ) -> Self {
        Self {
            title: if outcome.is_partial() { format!("{title} (partial)") } else { title },
            answer,
            figures: figures.into_iter().filter(Figure::has_content).collect(),
            numbers: outcome.to_string(),
            warnings: outcome.warnings().to_vec(),
            scenarios,
        }
    }

    /// Each figure's name and SVG.
    pub fn figures(&self) -> impl Iterator<Item = (&str, String)> {
        self.figures.iter().map(|figure| (figure.name.as_str(), figure.svg()))
    }

    /// For the Python package: the title, the answer's sentences and the figures' captions.
    #[doc(hidden)]
    pub fn words(&self) -> (&str, &[String], impl Iterator<Item = &str>) {
        (&self.title, &self.answer, self.figures.iter().map(|figure| figure.caption.as_str()))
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
                    div.answer { @for sentence in &self.answer { p { (sentence) } } }
                    @if !self.warnings.is_empty() {
                        ul.warnings aria-label="Warnings" { @for warning in &self.warnings { li { (warning) } } }
                    }
                    @for figure in &self.figures {
                        // The SVG writer escapes the text in it.
                        figure id=(figure.name) { (PreEscaped(figure.svg())) figcaption { (figure.caption) } }
                    }
                    h2 { "Numbers" }
                    pre { (self.numbers) }
                    h2 { "Scenario" }
                    @for scenario in &self.scenarios { pre { (scenario) } }
                    footer { "Made by mrsim " (env!("CARGO_PKG_VERSION")) ". Bands and bars are 95% confidence intervals, unless a caption says otherwise." }
                }
            }
        };
        page.into_string()
    }
}
