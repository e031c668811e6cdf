#!/usr/bin/env bash
# Tunes the manual's taxi example with two builds of mrsim, and prints the CPU seconds and the answer of each.
# Usage: benches/tune_beside.sh NYC_TAXI_CSV RELEASED_MRSIM MRSIM. Build both with the same profile.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cp "$1" "$folder/nyc_taxi.csv"
cp "$(dirname "$0")/../docs/guides/taxi.ron" "$folder"

# Both run on the terms of release 0.2, which had no platforms and needs its slots and its period spelt out.
tune() {
    local mrsim=$1 TIMEFORMAT='%U CPU seconds'
    shift
    time "$mrsim" tune "$folder/taxi.ron" --dates 2014-09-08..2014-09-11 --hold-out-dates 2014-09-15..2014-09-22 \
        --set 'cluster.slots=Shared(2)' --set sensors.period=15 "$@" | sed -n 1p
}
tune "$3" --set cluster.platform=Ideal 2>&1 | tee "$folder/new"
tune "$2" 2>&1 | tee "$folder/old"
awk '/ CPU seconds$/ { time[n++] = $1 } END { printf "The new build takes %.2f of the time.\n", time[0] / time[1] }' \
    "$folder/new" "$folder/old"
