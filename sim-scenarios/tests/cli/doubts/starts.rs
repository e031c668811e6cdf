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
    // Two all but regular sources drift apart in the end, and a job then finds the other's in one case of ten.
    (
        "workload.arrivals=Renewal(gap:Uniform(low:9.999,high:10.001)) run.until=Jobs(2000) \
         workload.jobs=[(map:(tasks:1,work:1)),(weight:0,arrivals:Renewal(gap:Uniform(low:9.999,high:10.001)),map:(tasks:1,work:1))]",
        "response_time",
        1.05,
    ),
    // In an overload the wait rises until a sixth of the jobs give up, which takes ln 1.2 of the mean patience.
    ("workload.arrivals.rate=1.2 workload.jobs.job.patience=Exp(mean:2000)", "response_time", 365.1),
    (
        "workload.arrivals.rate=1.2 workload.jobs.job.patience=Exp(mean:2e4) run.until=Jobs(5000) run.warmup=Jobs(500)",
        "response_time",
        3647.0,
    ),
    // Those who give up at once leave more than the node can serve, so the others wait as long as they will.
    (
        "workload.arrivals.rate=1.5 workload.jobs.job.patience=Mix([(1,1),(9,1e5)]) run.until=Jobs(5000)",
        "response_time",
        1e5,
    ),
    // Whoever gives up or is turned away comes again much later, until served.
    (
        "workload.arrivals.rate=0.5 workload.jobs.job.patience=(time:1,retries:30,pause:Exp(mean:1e4)) run.until=Jobs(5000)",
        "throughput",
        0.5,
    ),
    (
        "workload.arrivals=Sessions(rate:0.5,jobs:1,think:0,retry:Exp(mean:2000)) admission.max_jobs=1",
        "client_response_time",
        2002.0,
    ),
    // A cycle that is short against the queue's memory adds little to the 200 s of M/M/1 at its mean load.
    (
        "workload.arrivals.rate=Cycle(period:10,steps:[(0,0.795),(5,1.195)]) run.until=Jobs(10000)",
        "response_time",
        200.0,
    ),
    // So few jobs see only the quiet part of the day.
    ("workload.arrivals.rate=Cycle(period:86400,steps:[(0,0.2),(43200,0.6)]) run.until=Jobs(2000)", "throughput", 0.4),
    // A law that starts with too few nodes catches up in the end, and then has so many that no job waits.
    (
        "workload.arrivals.rate=8 cluster.boot=600 slo=(response_time:5) control=(law:Hpa(target:0.3),max_nodes:40) \
         run.until=Jobs(1000)",
        "response_time",
        1.0,
    ),
    // A law that may order no more nodes leaves an M/M/2 queue.
    (
        "workload.arrivals.rate=1.99 cluster.nodes=2 slo=(response_time:5) control=(law:Hpa,min_nodes:2,max_nodes:2) \
         run.until=Jobs(10000)",
        "response_time",
        100.25,
    ),
];

#[test]
fn what_is_shown_holds_the_long_run() {
    for &(settings, metric, truth) in CASES {
        let settings: String = settings.split_whitespace().map(|setting| format!(" --set {setting}")).collect();
        let found = &Desk::new().json(&format!("run mm1{settings}"))["metrics"][metric];
        let end = |name: &str| (!found[name].is_null()).then(|| number(&found[name]));
        let slack = end("high").zip(end("low")).map_or(0.002, |(high, low)| (high - low) / 2.0);
        let holds =
            end("low").is_none_or(|low| low - slack <= truth) && end("high").is_none_or(|high| truth <= high + slack);
        assert!(holds, "{settings}: {found} for {truth}");
    }
}
