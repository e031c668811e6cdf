//! The lab without its socket. `.ci/lab` tests the page.

mod claims;
mod fuzz;
mod lessons;
mod live;
mod requests;

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::Lab;
use crate::Result;

/// Hours of work, in little memory.
pub(super) const ENDLESS: &str = "(workload: (arrivals: Poisson(rate: 0.5), jobs: [(map: (tasks: 1, work: 1))]),
    cluster: (nodes: 1), run: (until: Jobs(1e12), warmup: Off))";

/// Shared by the tests that can bear to have their sessions closed.
static LAB: LazyLock<Lab> = LazyLock::new(|| Lab::new(None).unwrap());

fn ask(lab: &Lab, request: &Value) -> Result<Value> {
    lab.answer(request.to_string().as_bytes(), &())
}

/// An M/M/1 queue at load 0.5, with settings applied.
fn queue(settings: &[&str]) -> Value {
    let text = "(workload: (arrivals: Poisson(rate: 0.5), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]),
        cluster: (nodes: 1))";
    let settings: Vec<_> = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    json!({ "text": crate::Scenario::parse(text).unwrap().with(&settings).unwrap().text() })
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}
