//! The four models of Ke's cluster against values that were computed apart, by sparse LU on the whole generator.

use serde_json::Value;
use sim_mapreduce::Metric;
use sim_mapreduce::model::{Scheduler, Spec};

use crate::specs::{Edit, assert_within, exp, poisson, queue, solve};

fn spec(params: &Value) -> Spec {
    let number = |name: &str| params[name].as_f64().unwrap();
    let (count, time) = (|name| number(name) as u32, |name| exp(1.0 / number(name)));
    let spec = queue(poisson(number("lam")), time("mu_m"), count("S")).reduces(1, time("mu_r"));
    let spec = spec.limit(count("m")).scheduler(Scheduler::ReduceFirst);
    if number("f") > 0.0 { spec.failing(time("f"), time("r"), Some(count("crews"))) } else { spec }
}

#[test]
fn every_reference_value_is_met() {
    let vectors: Value = serde_json::from_str(include_str!("../data/availability.json")).unwrap();
    let cases = vectors["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let solutions = solve(&spec(&case["params"]));
        for name in ["ke-stable-states", "ke-product-form", "ke-joint-chain", "cluster-chain"] {
            let expected = case[name].as_object().unwrap();
            // An empty entry stands for a model that has no answer.
            assert_eq!(solutions.skipped.iter().any(|skipped| skipped.model == name), expected.is_empty());
            for (metric, value) in expected {
                println!("{}: {name}: {metric}", case["params"]);
                let actual = solutions.get(name).unwrap().metrics[&Metric::from_name(metric).unwrap()];
                assert_within(1e-6, actual, value.as_f64().unwrap());
            }
        }
    }
}
