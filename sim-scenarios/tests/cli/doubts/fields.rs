//! Every field that takes a distribution, with a tail that no run can hold.

use crate::support::{Desk, number};

/// One-second jobs, one every five seconds, on one node.
const BASE: &str = "(workload: (arrivals: Poisson(rate: 0.2), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]),
    cluster: (nodes: 1), run: (until: Jobs(2000), warmup: Jobs(200), estimator: Controlled))";

/// A setting in which `X` is the draw, the draw's mean, and a metric with its true value. That depends on the mean alone.
/// With no metric, the mean wait is far beyond what any run sees.
const FIELDS: &[(&str, f64, &str, f64)] = &[
    ("workload.arrivals=Renewal(gap:X)", 10.0, "throughput", 0.1),
    ("workload.arrivals=Clients(count:1,think:X)", 4.0, "throughput", 0.2),
    ("workload.arrivals=Sessions(rate:0.01,jobs:X,think:0)", 20.0, "throughput", 0.2),
    ("workload.arrivals=Sessions(rate:0.1,jobs:2,think:X)", 4.0, "throughput", 0.2),
    // A client that is turned away from a node with room for one job waits out its pause and tries again.
    ("workload.arrivals=Sessions(rate:0.2,jobs:1,think:0,retry:X) admission.max_jobs=1", 4.0, "throughput", 0.2),
    (
        "workload.jobs=[(map:(tasks:1,work:1)),(weight:0,arrivals:Renewal(gap:X),map:(tasks:1,work:1))]",
        10.0,
        "throughput",
        0.3,
    ),
    ("workload.jobs.job.setup=X", 2.0, "response_time", 3.25),
    ("workload.jobs.job.size=X", 2.0, "", 0.4),
    ("workload.jobs.job.map.work=X", 2.0, "", 0.4),
    ("workload.jobs.job.map=(tasks:X,work:0.01)", 200.0, "", 0.4),
    ("workload.jobs.job.reduce=(tasks:1,work:X)", 1.0, "", 0.4),
    ("workload.jobs.job.reduce=(tasks:1,shuffle:X,work:0.5)", 0.5, "", 0.4),
    ("workload.jobs.job.reduce=(tasks:X,work:0.01)", 100.0, "", 0.4),
    ("workload.jobs.job.then=[(map:(tasks:1,work:X))]", 1.0, "", 0.4),
    ("workload.jobs=[(stages:[(tasks:1,work:X)])]", 2.0, "", 0.4),
    ("workload.jobs=[(stages:[(tasks:X,work:0.01)])]", 200.0, "", 0.4),
    ("workload.jobs=[(stages:[(delay:X,tasks:1,work:Exp(mean:1))])]", 2.0, "response_time", 3.25),
    ("workload.jobs.job.patience=X", 1e6, "response_time", 1.25),
    ("workload.jobs.job.patience=(time:20,retries:1,pause:X)", 2.0, "response_time", 1.25),
    ("hadoop.job_launch=X", 2.0, "response_time", 3.25),
    ("hadoop.job_cleanup=X", 2.0, "response_time", 3.25),
    ("hadoop.task_launch=X", 1.0, "", 0.4),
    ("workload.jobs.job.reduce=(tasks:1,work:0.5) hadoop.reduce_launch=X", 0.5, "", 0.4),
    ("hadoop.stragglers=(share:0.1,slowdown:X)", 11.0, "", 0.4),
    ("failures=(uptime:X,repair:Exp(mean:10))", 190.0, "nodes_up", 0.95),
    ("failures=(uptime:Exp(mean:190),repair:X)", 10.0, "nodes_up", 0.95),
    ("failures.racks=(uptime:X,repair:Exp(mean:10))", 190.0, "nodes_up", 0.95),
    ("failures.racks=(uptime:Exp(mean:190),repair:X)", 10.0, "nodes_up", 0.95),
    ("cluster=(nodes:1,price:1,spot:(price:1,lifetime:X,gone:10))", 190.0, "nodes_up", 0.95),
    ("cluster=(nodes:1,price:1,spot:(price:1,lifetime:Exp(mean:190),gone:X))", 10.0, "nodes_up", 0.95),
    ("cluster=(nodes:1,price:1,boot:X,spot:(price:1,lifetime:Exp(mean:190)))", 10.0, "nodes_up", 0.95),
    ("failures=(uptime:1e15,repair:Exp(mean:10)) cluster.groups=[(nodes:1,uptime:X)]", 190.0, "nodes_up", 0.95),
    ("failures=(uptime:Exp(mean:190),repair:1) cluster.groups=[(nodes:1,repair:X)]", 10.0, "nodes_up", 0.95),
    ("failures=(uptime:1e15,repair:10,shocks:[(every:X,nodes:1)])", 200.0, "nodes_up", 0.95),
    ("failures.master=(uptime:X,repair:Exp(mean:10))", 190.0, "cluster_availability", 0.95),
    ("failures.master=(uptime:Exp(mean:190),repair:X)", 10.0, "cluster_availability", 0.95),
    // A failover ends at the latest with the next repair of a master, which is 100 s away.
    ("failures.master=(uptime:Exp(mean:1000),repair:100,standbys:3,failover:X)", 1.0, "throughput", 0.2),
    // A lone replica is lost every 200 s of uptime, and is gone until it is written anew.
    (
        "failures=(uptime:Exp(mean:200),repair:1e-6) storage=(blocks:1,replicas:1,disk_loss:1,restore:X)",
        50.0,
        "data_availability",
        0.8,
    ),
    // Each of two replicas is lost every 100 s. A copy of 1 s is seldom overtaken, and a longer one ends with the other.
    (
        "cluster.nodes=2 failures=(uptime:Exp(mean:100),repair:1e-6) \
         storage=(blocks:1,replicas:2,disk_loss:1,restore:1e-6,re_replication:(after:0,copy:X))",
        1.0,
        "throughput",
        0.2,
    ),
];

#[test]
fn no_interval_misses_and_nothing_is_falsely_exact() {
    let (desk, mut misses) = (Desk::new(), Vec::new());
    desk.write("a.ron", BASE);
    for &(settings, mean, metric, truth) in FIELDS {
        // Half of the mean lies in one draw in a billion; or the variance is infinite.
        let rare = format!("Mix([(1e9,Uniform(low:{},high:{})),(1,{})])", 0.4 * mean, 0.6 * mean, 0.5e9 * mean);
        for draw in [rare, format!("Pareto(shape:1.3,mean:{mean})")] {
            let settings =
                settings.replace('X', &draw).split_whitespace().map(|it| format!(" --set {it}")).collect::<String>();
            let done = desk.run(&format!("run a.ron{settings} --json"));
            // A job of more tasks than the limit is refused, and that is no wrong answer.
            if done.code != 0 && done.stderr.contains("tasks") {
                continue;
            }
            let metrics = &done.json()["metrics"];
            let found = &metrics[if metric.is_empty() { "slot_utilization" } else { metric }];
            let end = |name: &str| (!found[name].is_null()).then(|| number(&found[name]));
            // Some of so many 95% intervals miss, though not by as much again as they are wide.
            let slack = end("high").zip(end("low")).map_or(0.01 * truth, |(high, low)| high - low);
            let holds = end("low").is_none_or(|low| low - slack <= truth)
                && end("high").is_none_or(|high| truth <= high + slack);
            if !holds || (metric.is_empty() && !metrics["response_time"]["high"].is_null()) {
                misses.push(format!("{settings}: {found} for {truth}, and {}", metrics["response_time"]));
            }
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}
