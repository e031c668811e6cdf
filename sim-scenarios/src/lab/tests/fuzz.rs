//! Whatever is sent gets an answer or an error of bounded size: no panic, and no work that cannot be stopped.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::Example;
use crate::lab::checks::Countdown;

/// A fuse stands in for the time limit.
fn send(request: &[u8], patience: u32) -> Option<Value> {
    let answer = LAB.answer(request, &Countdown(patience.into())).map_err(|error| crate::lab::complaint(&error));
    let (Ok(json) | Err(json)) = &answer;
    assert!(json.to_string().len() < 1 << 20);
    answer.ok()
}

const EXTREMES: &[&str] = &[
    "0",
    "1",
    "2",
    "-1",
    "0.001",
    "0.999999",
    "1e-9",
    "1e-300",
    "8",
    "255",
    "2048",
    "9999",
    "1e6",
    "1e14",
    "1e308",
    "4294967295",
    "18446744073709551615",
];

/// `text` with some of its numbers replaced.
fn mutated(text: &str, changes: &[(Index, &str)]) -> String {
    let mut text = text.to_owned();
    for (index, extreme) in changes {
        let is_start = |at: &usize| text[*at..].starts_with(|c: char| c.is_ascii_digit());
        let starts: Vec<_> =
            text.match_indices([' ', '(', ':', '[', ',']).map(|at| at.0 + 1).filter(is_start).collect();
        let Some(&start) = (!starts.is_empty()).then(|| index.get(&starts)) else { break };
        let length = text[start..].find(|c: char| !c.is_ascii_digit() && !"._e-".contains(c)).unwrap_or(0);
        text.replace_range(start..start + length, extreme);
    }
    text
}

fn changes() -> impl Strategy<Value = Vec<(Index, &'static str)>> {
    prop::collection::vec((any::<Index>(), select(EXTREMES)), 1..4)
}

fn samples() -> [Value; 5] {
    let at = json!({ "lesson": "08-spares-and-crews", "case": 0, "knobs": [4, 1], "seed": 1 });
    [
        json!({ "curves": { "at": at, "replications": 2 } }),
        json!({ "point": { "at": at, "replications": 2 } }),
        json!({ "runs": { "source": { "lesson": at }, "replications": 2 } }),
        json!({ "start": { "source": { "lesson": at }, "steer": true, "replaces": 0 } }),
        json!({ "act": { "session": 0, "action": { "advance": 1 } } }),
    ]
}

fn requests() -> impl Strategy<Value = String> {
    select(samples().map(|request| request.to_string()).to_vec())
}

/// If they went stale, only the refusal of a request would be tried.
#[test]
fn the_samples_are_answered() {
    for request in samples() {
        ask(&LAB, &request).unwrap();
    }
}

fn actions() -> impl Strategy<Value = String> {
    let shapes = [r#"{"advance": 1}"#, r#""step""#, r#"{"fail": {"node": 0, "outage": 5}}"#, r#"{"resize": 1}"#];
    (select(shapes.to_vec()), any::<Index>(), select(EXTREMES))
        .prop_map(|(shape, index, extreme)| mutated(shape, &[(index, extreme)]))
}

fn scenarios() -> impl Strategy<Value = String> {
    let lessons = LAB.lessons.iter().map(|lesson| {
        let knobs: Vec<_> = lesson.knobs.iter().map(|knob| knob.asked).collect();
        lesson.scenario(0, &knobs, 1).unwrap().text().to_owned()
    });
    let texts: Vec<_> = Example::ALL.iter().map(|example| example.text.to_owned()).chain(lessons).collect();
    (select(texts), changes()).prop_map(|(text, changes)| mutated(&text, &changes))
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn broken_json_is_refused(request in requests(), at: Index, noise: Vec<u8>) {
        let bytes = [&request.as_bytes()[..at.index(request.len())], &noise, b"{"].concat();
        prop_assert!(send(&bytes, 0).is_none());
    }

    #[test]
    fn extreme_requests_end(request in requests(), changes in changes()) {
        send(mutated(&request, &changes).as_bytes(), 2);
    }

    #[test]
    fn extreme_scenarios_end(text in scenarios(), steer: bool, actions in prop::collection::vec(actions(), 0..5)) {
        let source = json!({ "text": text });
        send(json!({ "check": { "source": source } }).to_string().as_bytes(), 0);
        send(json!({ "measure": { "source": source, "replications": 2 } }).to_string().as_bytes(), 2);
        if let Some(started) = send(json!({ "start": { "source": source, "steer": steer } }).to_string().as_bytes(), 0) {
            for action in actions {
                let request = format!(r#"{{"act": {{"session": {}, "action": {action}}}}}"#, started["session"]);
                send(request.as_bytes(), 500);
            }
        }
    }
}
