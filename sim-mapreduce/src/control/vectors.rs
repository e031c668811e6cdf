//! The reference values in `tests/data` that concern the laws before rounding, or their inner parts.
//! Each file states its own method and tolerance.

use nalgebra::{Matrix3, Vector3};
use serde_json::Value;

use super::adaptation::Rls;
use super::identify::{Experiment, Search, arx};
use super::linear::PlantModel;
use super::{EventPi, Feedforward, Journal, Observation, Pi, Setup};

pub(super) fn vector(name: &str) -> Value {
    let path = format!("{}/tests/data/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

pub(super) fn cases(file: &Value) -> impl Iterator<Item = (&String, &Value)> {
    file["cases"].as_object().unwrap().iter()
}

pub(super) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// All the numbers of a list, or of a list of lists.
pub(super) fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![number(value)], |items| items.iter().flat_map(numbers).collect())
}

#[track_caller]
pub(super) fn assert_close(name: &str, got: &[f64], expected: &Value, tolerance: &Value) {
    let expected = numbers(expected);
    assert_eq!(got.len(), expected.len(), "{name}");
    for (index, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!((got - expected).abs() <= number(tolerance), "{name}[{index}] is {got}, not {expected}");
    }
}

/// The operating point, far from any bound.
const NODES: u32 = 1000;
const CLIENTS: u32 = 10;
const RESPONSE: f64 = 115.0;

fn unbounded() -> Setup {
    Setup { slo_response_time: Some(125.0), ..Setup::new(NODES, 2 * NODES) }
}

fn pi(case: &Value, feedforward: Feedforward) -> Pi {
    Pi { kp: number(&case["kp"]), ki: number(&case["ki"]), feedforward, ..Pi::default() }
}

/// Runs a case's step of clients with fractions of nodes, after one sample at rest, and compares.
fn check_loop(name: &str, case: &Value, tolerance: &Value, mut demand: impl FnMut(&Observation) -> f64) {
    let model = PlantModel::default();
    let (mut by_nodes, mut by_clients) = (model.nodes.one_ahead().settled(0.0), model.clients.one_ahead().settled(0.0));
    let (mut responses, mut sizes) = (Vec::new(), Vec::new());
    for sample in -1..numbers(&case["y"]).len() as i32 {
        let step = if sample < 0 { 0.0 } else { number(&case["c_step"]) };
        let response = by_nodes.output() + by_clients.output();
        let seen = Observation {
            time: 30.0 * f64::from(sample),
            response_time: Some(RESPONSE + response),
            clients: Some(CLIENTS + step as u32),
            ..Observation::default()
        };
        let wanted = demand(&seen);
        let nodes = if case["rounded"] == true { unbounded().nearest_size(wanted).into() } else { wanted };
        by_nodes.step(nodes - f64::from(NODES));
        by_clients.step(step);
        responses.push(response);
        sizes.push(nodes - f64::from(NODES));
    }
    assert_close(name, &responses[1..], &case["y"], tolerance);
    assert_close(name, &sizes[1..], &case["n"], tolerance);
    if let Some(changes) = case["reconfigurations"].as_u64() {
        assert_eq!(sizes.windows(2).filter(|pair| pair[0] != pair[1]).count() as u64, changes, "{name}");
    }
}

#[test]
fn pi_matches_with_each_feedforward() {
    let kinds =
        [("pi", Feedforward::Off), ("pi_static_ff", Feedforward::Static), ("pi_dynamic_ff", Feedforward::Dynamic)];
    for (file, feedforward) in kinds {
        let file = vector(file);
        for (name, case) in cases(&file) {
            let anticipation = case["d"].as_f64().map_or(0.0, |delay| 30.0 * (3.0 - delay));
            let mut law = Pi { anticipation, ..pi(case, feedforward) }.build(&unbounded()).unwrap();
            check_loop(name, case, &file["abs_tol"], |seen| law.demand(seen, &mut Journal::default()));
        }
    }
}

#[test]
fn feedforward_alone_matches() {
    let file = vector("pi_static_ff");
    assert_close("gain", &[PlantModel::default().nodes_per_client()], &file["gain"], &file["abs_tol"]);
    let file = vector("pi_dynamic_ff");
    for (name, case) in cases(&file) {
        let anticipation = 30.0 * (3.0 - number(&case["d"]));
        let law = Pi { anticipation, feedforward: Feedforward::Dynamic, ..Pi::default() };
        let mut law = law.build(&unbounded()).unwrap();
        let mut added = |step: f64| {
            let seen = Observation { clients: Some(CLIENTS + step as u32), ..Observation::default() };
            law.demand(&seen, &mut Journal::default()) - f64::from(NODES)
        };
        assert_eq!(added(0.0), 0.0);
        let nodes: Vec<_> = numbers(&case["f"]).iter().map(|_| added(number(&case["c_step"]))).collect();
        assert_close(name, &nodes, &case["f"], &file["abs_tol"]);
    }
}

#[test]
fn event_pi_matches() {
    let file = vector("event_pi");
    for (name, case) in cases(&file) {
        let law = EventPi {
            kp: number(&case["kp"]),
            ki: 30.0 * number(&case["ki_per_s"]),
            forgetting: number(&case["alpha_per_s"]),
            timeout: case["h_max"].as_f64(),
            ..EventPi::default()
        };
        let (mut law, mut journal) = (law.build(&unbounded()).unwrap(), Journal::default());
        journal.keep_marks();
        check_loop(name, case, &file["abs_tol"], |seen| law.demand(seen, &mut journal));
        let events: Vec<_> = journal.marks()[1..].iter().map(|mark| mark.time / 30.0).collect();
        assert_eq!(events, numbers(&case["events"]), "{name}");
    }
}

#[test]
fn recursive_least_squares_matches() {
    let file = vector("rls");
    let (u, y) = (numbers(&file["u"]), numbers(&file["y"]));
    for (name, case) in cases(&file) {
        let mut rls = Rls { parameters: Vector3::zeros(), covariance: Matrix3::identity() * 1000.0 };
        let mut estimates = Vec::new();
        for k in 6..y.len() {
            rls.update(Vector3::new(-y[k - 1], u[k - 5], u[k - 6]), y[k], number(&case["forgetting"]));
            estimates.extend(rls.parameters.iter());
        }
        assert_close(name, &estimates, &case["theta"], &file["abs_tol"]);
        assert_close(name, rls.covariance.as_slice(), &case["p_final"], &file["abs_tol"]);
    }
}

#[test]
fn step_responses_and_gains_match() {
    let (file, model) = (vector("step_responses"), PlantModel::default());
    let channels = [
        ("y_nodes", "nodes", model.nodes),
        ("y_clients", "clients", model.clients),
        ("av_excess", "excess", model.availability),
    ];
    for (response, gain, channel) in channels {
        assert_close(response, &channel.respond([1.0; 100]), &file[response], &file["abs_tol"]);
        assert_close(gain, &[channel.gain()], &file["dc_gain"][gain], &file["abs_tol"]);
    }
}

#[test]
fn closed_loop_poles_match() {
    let file = vector("poles");
    for (name, case) in cases(&file) {
        let law = pi(case, Feedforward::Off);
        let closed = law.open_loop(30.0).closed();
        let poles: Vec<_> = closed.poles().unwrap().iter().flat_map(|pole| [pole.re, pole.im]).collect();
        assert_close(name, &closed.denominator, &case["poly"], &file["abs_tol"]);
        assert_close(name, &poles, &case["poles"], &file["abs_tol"]);
        assert_eq!(super::Law::Pi(law).instability(&unbounded()).is_none(), case["stable"], "{name}");
    }
}

#[test]
fn the_state_space_matches() {
    let (file, system) = (vector("mpc"), PlantModel::default().state_space());
    let (moves, load) = (system.b.columns(0, 2).into_owned(), system.b.columns(2, 1).into_owned());
    for (name, matrix) in [("a", system.a), ("b", moves), ("e", load), ("c_out", system.c)] {
        assert_close(name, matrix.transpose().as_slice(), &file[name], &file["abs_tol"]);
    }
}

#[test]
fn identification_matches() {
    let file = vector("identification");
    let tolerance = &file["abs_tol"];
    let record = |output: &str, rest: &[Option<f64>]| {
        let signal = |name: &str| numbers(&file[name]).into_iter().map(Some);
        let input = rest.iter().map(|_| Some(0.0)).chain(signal("u")).collect();
        Experiment::new(vec![input], rest.iter().copied().chain(signal(output)).collect()).unwrap()
    };
    for output in ["y_arx", "y_oe"] {
        let fit = arx(&record(output, &[]), 0, 5, [0.0; 2]).unwrap();
        let parameters = [fit.denominator[1], fit.numerator[0], fit.numerator[1]];
        assert_close(output, &parameters, &file[format!("arx_on_{output}")], &tolerance["arx"]);
    }
    let records = [record("y_oe", &[None])];
    let best = |delays| Search { delays, level: Some(0.0), order: 1 }.fit(&records).unwrap();
    let (fit, expected) = (best(0..=10), &file["pem"]);
    let channel = &fit.channels[0];
    assert_eq!(channel.delay, expected["d"]);
    assert_close("pole", &[-channel.denominator[1]], &expected["p"], &tolerance["pem_parameters"]);
    assert_close("b", &channel.numerator[..1], &expected["b"], &tolerance["pem_parameters"]);
    assert_close("fit", &[fit.percent(&records).unwrap()], &expected["fit_percent"], &tolerance["sse_and_fit"]);
    let errors: Vec<_> = (0..=10).map(|delay| best(delay..=delay).squared_error(&records)).collect();
    assert_close("errors", &errors, &file["pem_sse_by_delay"], &tolerance["sse_and_fit"]);
}
