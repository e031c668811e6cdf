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
