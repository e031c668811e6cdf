#!/bin/sh
# Stores a release's sample shards in a folder named after it, each study beside its result without shards.
# Run it once for each release, as `store.sh MRSIM`. `study::shard::stored` tests all the folders.
set -eu
mrsim=$(realpath "$1")
folder=$(realpath "$(dirname "$0")")/$("$mrsim" --version | cut -d ' ' -f 2)
mkdir "$folder"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

store() {
    name=$1
    shift
    mkdir "$folder/$name"
    "$mrsim" "$@" --shard 1/2 --out "$folder/$name/1.json"
    "$mrsim" "$@" --shard 2/2 --out "$folder/$name/2.json"
    # A point that fails gives 3.
    "$mrsim" "$@" --json >"$folder/$name.json" || [ $? = 3 ]
}

cat >mechanisms.ron <<'END'
(
    workload: (
        arrivals: Poisson(rate: "2/min"),
        jobs: [
            (name: "query", map: (tasks: 2, work: Exp(mean: 10))),
            (name: "report", map: (tasks: 4, work: Exp(mean: 30)), reduce: (tasks: 1, shuffle: 5, work: 10)),
        ],
    ),
    cluster: (nodes: 4, slots: Shared(2), boot: 20),
    failures: (uptime: Exp(mean: "5min"), repair: 40),
    admission: (max_jobs: 4),
    hadoop: Yarn(attempt_failure: 0.2),
    storage: Hdfs(blocks: 10, replicas: 2),
    slo: (response_time: 60),
    control: (law: EventPi, min_nodes: 3, max_nodes: 6),
    run: (until: Time("20min"), warmup: Time(60), replications: 2),
)
END
store mechanisms run mechanisms.ron

# Past 64 replications, a shard pools its histograms. The rare long gap leaves the time series without rows.
store pooled run mm1 --set 'workload.arrivals=Renewal(gap: Mix([(1e6, 2), (1, 1e10)]))' \
    --set 'run=(until: Jobs(3), warmup: Jobs(1), replications: 132)'

printf 'submit,maps,map_work\n0,4,3\n5,2,1\n' >jobs.csv
echo '(workload: (arrivals: Trace(path: "jobs.csv")), cluster: (nodes: 2))' >traced.ron
store traced run traced.ron

store sweep sweep erlang-loss --set 'run=(until: Jobs(200), replications: 3)' --vary cluster.cores=0,1,2 \
    --mode both --precision 50%

# With no `run.until`, each shard repeats the search for the length.
cat >open.ron <<'END'
(
    workload: (arrivals: Poisson(rate: 0.1), jobs: [(map: (tasks: 1, work: Uniform(low: 1, high: 2)))]),
    cluster: (nodes: 1),
    run: (replications: 2),
)
END
store chosen run open.ron

# These outages are rare and long enough to be sampled.
store outages run open.ron --set 'failures=(uptime: Exp(mean: "30days"), repair: 600, recovery: Resume)'

cat >fleet.ron <<'END'
(
    cluster: (nodes: 3, min_up: 2),
    failures: (
        uptime: Exp(mean: 100), repair: Exp(mean: 20), spares: 1,
        shocks: [(every: Exp(mean: 1000), nodes: 2)],
        master: (uptime: Exp(mean: 500), repair: 10, standbys: 1, failover: 1),
    ),
    run: (until: Time("2h"), replications: 2),
)
END
store fleet run fleet.ron

store percentiles run mm1 --set workload.arrivals.rate=0.5 \
    --set 'run=(until: Jobs(1000), replications: 2, percentiles: [90, 97.5], deadline: 4)'
