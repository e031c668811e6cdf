//! Every replication starts empty and new. However long that shows, no interval or bound may miss for it.

use crate::support::{Desk, number};

/// Settings of `mm1`, and a metric with its value in the long run.
const CASES: &[(&str, &str, f64)] = &[
    // What is let in is served in the end.
    ("workload.arrivals.rate=0.999 run.until=Jobs(2000)", "throughput", 0.999),
    ("workload.arrivals.rate=0.999 run.until=Time(2000) run.warmup=Time(100)", "cpu_utilization", 0.999),
    ("failures=(uptime:Exp(mean:100),repair:Exp(mean:11),recovery:Resume) run.until=Jobs(2000)", "throughput", 0.9),
    // M/M/1/300 is all but always busy.
    ("workload.arrivals.rate=1.02 admission.max_jobs=300 run.until=Jobs(1000)", "service_availability", 1.0 / 1.02),
    // Sessions last 50,000 s, and none is under way at the start.
    ("workload.arrivals=Sessions(rate:0.01,jobs:50,think:Exp(mean:1000))", "throughput", 0.5),
    (
        "workload.arrivals=Sessions(rate:0.01,jobs:50,think:Exp(mean:100)) run.until=Jobs(4000) run.warmup=Jobs(100)",
        "throughput",
        0.5,
    ),
    // The server is idle by Erlang's B formula for 1,000 erlangs on 1,000 lines.
    ("workload.arrivals=Clients(count:1000,think:Exp(mean:1000)) run.until=Jobs(500)", "throughput", 0.9752),
    // Once so many clients are out of step, their jobs are as good as a Poisson stream.
    (
        "workload.arrivals=Clients(count:5000,think:Uniform(low:9000,high:11000)) run.until=Jobs(2000)",
        "response_time",
        2.0,
    ),
];

#[test]
fn what_is_shown_holds_the_long_run() {
    for &(settings, metric, truth) in CASES {
        let settings: String = settings.split(' ').map(|setting| format!(" --set {setting}")).collect();
        let found = &Desk::new().json(&format!("run mm1{settings}"))["metrics"][metric];
        let end = |name: &str| (!found[name].is_null()).then(|| number(&found[name]));
        let slack = end("high").zip(end("low")).map_or(0.002, |(high, low)| (high - low) / 2.0);
        let holds =
            end("low").is_none_or(|low| low - slack <= truth) && end("high").is_none_or(|high| truth <= high + slack);
        assert!(holds, "{settings}: {found} for {truth}");
    }
}
