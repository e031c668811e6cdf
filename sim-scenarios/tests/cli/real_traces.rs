//! Other people's data, which is not part of this repository.

use std::path::Path;

use serde_json::Value;

use crate::support::Desk;

#[test]
#[ignore = "needs ../shared/traces"]
fn both_facebook_days_run_to_their_last_job() {
    let traces = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/traces");
    let facts: Value = serde_json::from_slice(&std::fs::read(traces.join("facts.json")).unwrap()).unwrap();
    for name in ["swim/FB-2009_samples_24_times_1hr_0.tsv", "swim/FB-2010_samples_24_times_1hr_0.tsv"] {
        let (desk, facts) = (Desk::new(), &facts[name]);
        let scenario = format!(
            "(workload: (arrivals: Trace(path: {:?})), cluster: (nodes: 3000), run: (replications: 1))",
            traces.join(name)
        );
        let result = desk.write("day.ron", scenario).json("run day.ron --jobs-csv jobs.csv");
        assert_eq!([&result["jobs"]["arrived"], &result["jobs"]["completed"]], [&facts["jobs"]; 2]);
        assert_eq!(result["tasks"]["map"], facts["maps_at_64MiB_min1"]);
        let rows = desk.rows("jobs.csv");
        let arrivals = [&rows[0], &rows[rows.len() - 1]].map(|row| row["arrival"].parse().ok());
        assert_eq!(arrivals, [facts["first_submit_s"].as_f64(), facts["last_submit_s"].as_f64()]);
    }
}
