//! Rule 9: a run that can never end stops, and says why.

use sim_core::Level;
use sim_mapreduce::cluster::{Halt, HaltCause, Simulation};
use sim_mapreduce::experiment::Experiment;
use sim_mapreduce::model::{Arrivals, Patience, PatientUntil, Recovery, Sensors, Spec, Until, limits};

use crate::specs::*;

fn halt(spec: &Spec) -> Halt {
    let mut simulation = Simulation::new(&model(spec), 0);
    let halt = simulation.advance_to(f64::INFINITY).unwrap_err();
    assert!(simulation.is_over());
    halt
}

#[test]
fn a_backlog_past_the_limit() {
    let halt = halt(&queue(Arrivals::Renewal { gap: fixed(1.0) }, fixed(1e9), 1));
    assert_eq!((halt.cause, halt.time), (HaltCause::Backlog, f64::from(limits::BACKLOG + 1)));
}

#[test]
fn a_job_with_too_many_tasks() {
    let mut spec = mm1(0.5, 100);
    spec.workload.jobs[0].links[0].stages[0].tasks = exp(limits::TASKS.into());
    spec.workload.jobs[0].links[0].stages[0].work = fixed(1e6);
    assert_eq!(halt(&spec).cause, HaltCause::TooManyTasks);
}

#[test]
fn arrivals_that_end_too_soon() {
    let halt = halt(&until(listed(&[(0.0, &[1.0]), (5.0, &[2.0])], 1), Until::Jobs(3)));
    assert_eq!((halt.cause, halt.time, halt.completed), (HaltCause::ArrivalsOver, 7.0, 2));
}

#[test]
fn a_cluster_that_shrinks_to_nothing() {
    let mut spec = mm1(0.5, 1000);
    spec.cluster.nodes = steps(&[(0.0, 1), (50.0, 0)]);
    assert_eq!(halt(&spec).cause, HaltCause::NoNodes);
    assert_eq!(Experiment::new(&model(&spec)).run().unwrap_err().cause, HaltCause::NoNodes);
}

#[test]
fn a_proxy_that_closes_for_good() {
    let mut spec = mm1(0.5, 1000);
    spec.admission.max_jobs = Some(steps(&[(0.0, 10), (50.0, 0)]));
    assert_eq!(halt(&spec).cause, HaltCause::ProxyClosed);
}

#[test]
fn a_task_that_outlasts_every_uptime_unless_it_resumes() {
    let mut spec = listed(&[(0.0, &[10.0])], 1);
    spec.failures.breakdowns = breakdowns(fixed(4.0), fixed(1.0));
    assert_eq!(halt(&spec).cause, HaltCause::Stuck);
    spec.failures.recovery = Recovery::Resume;
    assert_eq!(events(&spec).last().unwrap().time, 12.0);
}

#[test]
fn clients_that_take_no_time() {
    let halt = halt(&until(queue(clients(1, fixed(0.0)), fixed(0.0), 1), Until::Time(1.0)));
    assert_eq!((halt.cause, halt.time), (HaltCause::Stalled, 0.0));
}

#[test]
fn a_run_to_a_time_needs_neither_nodes_nor_an_open_proxy() {
    let mut spec = until(queue(poisson(1.0), exp(1.0), 0), Until::Time(100.0));
    assert_eq!(results(&spec).totals().seconds, 1600.0);
    spec.admission.max_jobs = Some(Level::fixed(0));
    let jobs = results(&spec).totals().jobs;
    assert!(jobs.rejected > 0 && jobs.rejected == jobs.arrived);
}

#[test]
fn rejected_retries_that_never_pause() {
    let mut spec = until(queue(Arrivals::Renewal { gap: fixed(1.0) }, fixed(1.0), 1), Until::Time(2.0));
    let patience = spec.workload.jobs[0].patience.insert(Patience::new(fixed(0.5)));
    (patience.until, patience.retries) = (PatientUntil::Finish, u32::MAX);
    spec.admission.max_jobs = Some(steps(&[(0.0, 1), (1.2, 0)]));
    assert_eq!(halt(&spec).cause, HaltCause::Stalled);
}

#[test]
fn readings_during_a_long_task_are_no_lack_of_progress() {
    let mut spec = listed(&[(0.0, &[1.1e7])], 1);
    spec.failures.breakdowns = breakdowns(fixed(1e9), fixed(1.0));
    let sensors = spec.sensors.insert(Sensors::default());
    (sensors.period, sensors.window) = (1.0, 1.0);
    let mut simulation = Simulation::new(&model(&spec), 0);
    simulation.advance_to(f64::INFINITY).unwrap();
    assert_eq!(simulation.time(), 1.1e7);
}
