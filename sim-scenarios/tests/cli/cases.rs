//! Scenarios with exact answers. `// expect METRIC VALUE` gives a metric, and `// expect finish T…`
//! each job's finish time in the order of arrival.

use std::path::Path;

use crate::support::{Desk, assert_covers, number};

/// Calls `check` with the text of each case, saved as `case.ron`, and each of its expectations.
fn for_each_case(check: impl Fn(&Desk, &str, Vec<Vec<&str>>)) {
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").read_dir().unwrap() {
        let (path, desk) = (file.unwrap().path(), Desk::new());
        let text = std::fs::read_to_string(&path).unwrap();
        let expected: Vec<_> =
            text.lines().filter_map(|line| Some(line.strip_prefix("// expect ")?.split(' ').collect())).collect();
        assert!(!expected.is_empty());
        println!("{}", path.display());
        check(desk.write("case.ron", &text), &text, expected);
    }
}

#[test]
fn simulation_gives_the_exact_answers() {
    for_each_case(|desk, text, expected| {
        let result =
            desk.json(if text.contains("expect finish") { "run case.ron --jobs-csv jobs.csv" } else { "run case.ron" });
        for words in expected {
            if words[0] != "finish" {
                assert_covers(&result["metrics"][words[0]], words[1].parse().unwrap());
                continue;
            }
            let rows: Vec<_> = desk.rows("jobs.csv").into_iter().filter(|row| row["replication"] == "0").collect();
            assert_eq!(rows.len(), words.len() - 1);
            for (row, &word) in rows.iter().zip(&words[1..]) {
                match word.parse::<f64>() {
                    Ok(time) => {
                        assert!((row["finish"].parse::<f64>().unwrap() - time).abs() < 1e-6, "{row:?} for {time}")
                    }
                    Err(_) => assert_eq!(row["outcome"], word),
                }
            }
        }
    });
}

#[test]
fn an_exact_model_gives_the_answers_of_each_steady_state() {
    let steady = std::cell::Cell::new(0);
    for_each_case(|desk, text, expected| {
        if !text.contains("warmup: Jobs") {
            return;
        }
        steady.set(steady.get() + 1);
        let solved = desk.json("solve case.ron");
        for words in expected {
            let exact = solved["models"].as_array().unwrap().iter().filter(|model| model["exact"] == true);
            let values: Vec<_> = exact.filter_map(|model| model["metrics"].get(words[0])).map(number).collect();
            let expected: f64 = words[1].parse().unwrap();
            assert!(
                !values.is_empty() && values.iter().all(|value| (value / expected - 1.0).abs() < 1e-6),
                "{words:?}: {values:?}"
            );
        }
    });
    assert!(steady.get() > 0);
}
