"""Spreads a sweep over Dask. On a real cluster, give `Client` the scheduler's address instead."""

from distributed import Client, LocalCluster

import mrsim

# The workers import this file.
if __name__ == "__main__":
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        result = mrsim.sweep(
            "erlang-loss",
            {"admission.max_jobs": [6, 8, 10], "workload.arrivals.rate": [1, 2]},
            set={"run.replications": 4},
            executor=client.get_executor(),
        )

    table = result.to_pandas().query("metric == 'service_availability'")
    print(table.pivot(index="admission.max_jobs", columns="workload.arrivals.rate", values="value").round(4))
