//! Ke (2017): what its formulas give as printed, and once corrected.

use sim_mapreduce::Metric::{
    ClusterAvailability, JobsInSystem, ResponseTime, ResponseTimeP50, ResponseTimeP99, Throughput,
};
use sim_mapreduce::model::Slots;

use crate::specs::{Edit, alone, assert_close, assert_within, exact, exp, fixed, ke, solution, sound_ke};

const ARRIVAL: f64 = 3.0;
/// The rate of both phases.
const SERVICE: f64 = 3.5;
const NODES: usize = 10;
const MOST_JOBS: usize = 500;

fn busy(jobs: usize) -> f64 {
    jobs.min(NODES) as f64
}

/// P(i, 0) and P(i, 1) for each number of jobs i.
struct Shares(Vec<[f64; 2]>);

impl Shares {
    /// The recursions that follow 6.a13. Equation 6.a5 gives P(i, 1) from the rates at i − 1 and i jobs. The thesis
    /// prints those at i and i + 1, which is a `slip` of 1.
    fn by_recursion(slip: usize) -> Self {
        let first_reduce = ARRIVAL / SERVICE;
        let mut shares = vec![[1.0, 0.0], [first_reduce * (SERVICE + ARRIVAL) / SERVICE, first_reduce]];
        let rate = |jobs| busy(jobs) * SERVICE;
        for i in 2..=MOST_JOBS {
            let reduce =
                ((rate(i - 1 + slip) + ARRIVAL) * shares[i - 1][0] - ARRIVAL * shares[i - 2][0]) / rate(i + slip);
            let map = ((rate(i) + ARRIVAL) * reduce - ARRIVAL * shares[i - 1][1]) / rate(i);
            shares.push([map, reduce]);
        }
        let total: f64 = shares.iter().flatten().sum();
        Self(shares.iter().map(|pair| pair.map(|share| share / total)).collect())
    }

    fn jobs(&self) -> f64 {
        self.0.iter().enumerate().map(|(jobs, [map, reduce])| jobs as f64 * (map + reduce)).sum()
    }

    /// The thesis counts one node's completions, however many are busy.
    fn printed_throughput(&self) -> f64 {
        self.0.iter().map(|[_, reduce]| SERVICE * reduce).sum()
    }

    fn throughput(&self) -> f64 {
        self.0.iter().enumerate().map(|(jobs, [_, reduce])| busy(jobs) * SERVICE * reduce).sum()
    }
}

#[test]
fn chapter_four_follows_from_the_two_misprints_together() {
    let printed = Shares::by_recursion(1);
    // The chapter does not say how it treats the ends of the queue, so the match is close and not exact.
    assert_within(5e-4, printed.printed_throughput(), 1.7345);
    assert_within(2e-3, printed.jobs() / printed.printed_throughput(), 137.8);
}

#[test]
fn neither_misprint_alone_gives_chapter_four() {
    assert_within(5e-3, Shares::by_recursion(0).printed_throughput(), 1.37);
    assert!(Shares::by_recursion(1).throughput() > 5.0 * ARRIVAL, "more jobs leave than arrive");
}

#[test]
fn without_the_misprints_the_recursion_gives_our_answer() {
    let corrected = Shares::by_recursion(0);
    assert_close(corrected.throughput(), ARRIVAL);
    for name in ["ke-stable-states", "ke-product-form", "ke-joint-chain"] {
        let metrics = solution(&sound_ke(NODES as u32), name).metrics;
        assert_close(metrics[&Throughput], corrected.throughput());
        assert_close(metrics[&JobsInSystem], corrected.jobs());
        assert!(metrics[&ResponseTime] < 0.58);
    }
}

#[test]
fn chapter_fours_availabilities_are_out_of_reach() {
    // It reports 0.79 and more where nodes fail twice as fast as they are repaired.
    for nodes in 1..=10 {
        let small = ke(nodes, 2.0, 1.0).limit(1);
        assert!(exact(&small, "node-chain").metrics[&ClusterAvailability] < 0.394);
    }
}

#[test]
fn the_product_form_is_the_limit_of_slow_failures_and_repairs() {
    let response_time = |speed: f64, name| solution(&ke(3, 0.1 * speed, speed), name).metrics[&ResponseTime];
    let product_form = response_time(1.0, "ke-product-form");
    assert_within(1e-6, response_time(1e-11, "ke-joint-chain"), product_form);
    assert!(response_time(1.0, "ke-joint-chain") < product_form / 5.0);
}

#[test]
fn the_figures_for_each_number_of_failed_nodes_add_up_to_the_whole() {
    for name in ["ke-product-form", "ke-joint-chain", "cluster-chain"] {
        let solution = solution(&ke(3, 0.01, 0.1), name);
        let rows = &solution.by_failed_nodes;
        // Equation 5.1 at f/r = 0.1 has the weights 1, 0.3, 0.06 and 0.006.
        assert_eq!(rows.len(), 4);
        rows.iter()
            .zip([1.0, 0.3, 0.06, 0.006])
            .for_each(|(row, weight)| assert_close(row.probability, weight / 1.366));
        assert_close(rows.iter().map(|row| row.probability * row.throughput).sum(), solution.metrics[&Throughput]);
        assert_close(
            rows.iter().map(|row| row.probability * row.jobs_in_system).sum(),
            solution.metrics[&JobsInSystem],
        );
        assert_close(rows[1].turnaround.unwrap(), rows[1].jobs_in_system / rows[1].throughput);
        assert_eq!((rows[3].throughput, rows[3].turnaround), (0.0, None));
    }
}

#[test]
fn as_many_jobs_are_setting_up_however_many_nodes_are_down() {
    let spec = ke(3, 0.01, 0.1).unlimited();
    let rows = |setup| exact(&spec.clone().setup(fixed(setup)), "cluster-chain").by_failed_nodes;
    assert_eq!([rows(2.0).len(), rows(0.0).len()], [4, 4]);
    for (with, without) in rows(2.0).iter().zip(rows(0.0)) {
        assert_close(with.jobs_in_system - without.jobs_in_system, ARRIVAL * 2.0);
    }
}

#[test]
fn phase_rates_come_as_a_fluid_and_by_waves() {
    let spec = sound_ke(10).maps(8).reduces(2, exp(0.1)).node(6, Slots::Split { map: 4, reduce: 2 });
    let spec = spec.with(|spec| spec.workload.jobs[0].links[0].stages[0].work = exp(0.5));
    let figures = solution(&spec, "ke-joint-chain").figures;
    assert_close(1.0 / figures["map_rate"], 8.0 * 0.5 / 4.0);
    assert_close(1.0 / figures["reduce_rate"], 2.0 * 0.1 / 2.0);
    assert_close(1.0 / figures["map_rate_by_waves"], 0.5 * (1.0 + 25.0 / 12.0));
    assert_close(1.0 / figures["reduce_rate_by_waves"], 0.1 * 1.5);
    assert_close(figures["job_time"], 1.1);
}

#[test]
fn a_lone_jobs_time_is_hypoexponential() {
    // At the rates 1 and 2 the distribution function is (1 − exp(−t))².
    let metrics = exact(&alone(exp(1.0), 1).reduces(1, exp(0.5)), "ke-job-time").metrics;
    assert_close(metrics[&ResponseTime], 1.5);
    assert_close(metrics[&ResponseTimeP50], -(1.0 - 0.5f64.sqrt()).ln());
    // At equal rates it is Erlang's, and nearly equal ones must not cancel to noise.
    for mean in [1.0, 1.0 + 1e-13] {
        let time = exact(&alone(exp(1.0), 1).reduces(1, exp(mean)), "ke-job-time").metrics[&ResponseTimeP99];
        assert_close((-time).exp() * (1.0 + time), 0.01);
    }
}
