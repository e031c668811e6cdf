//! Requests that are chains of jobs, worked by hand.

use sim_mapreduce::experiment::OfferedLoad;
use sim_mapreduce::model::{ListedLink, ListedStage, Scheduler, Until};

use super::*;
use crate::specs::{assert_close, exp, fixed, mm1, model, one_task, until};

fn one_map(work: f64) -> ListedLink {
    ListedLink { setup: 0.0, stages: vec![ListedStage::map(TaskList::Equal { count: 1, work })] }
}

#[test]
fn each_job_of_a_chain_is_launched_and_queues_anew() {
    let mut spec = listed(&[(0.0, &[10.0]), (1.0, &[5.0, 5.0])], 1);
    let Arrivals::Listed(list) = &mut spec.workload.arrivals else { unreachable!() };
    Arc::make_mut(list).jobs[0].links.push(one_map(3.0));
    spec.hadoop.job_launch = fixed(2.0);
    // The chain's second job is ready at 14, behind the other request, which runs from 12 to 22.
    assert_times(completions(&spec), &[22.0, 25.0]);
}

#[test]
fn the_jobs_of_a_chain_draw_their_own_work_and_add_to_the_load() {
    let mut spec = mm1(0.2, 1);
    spec.workload.jobs[0].links = vec![one_task("", exp(1.0)).links[0].clone(); 3];
    assert_close(OfferedLoad::of(&model(&spec)).offered_load.unwrap(), 0.6);
    let work = |event: Event| match event.kind {
        EventKind::TaskStarted { run, work } if run.job == 0 => Some(work.to_bits()),
        _ => None,
    };
    let works = events(&until(spec, Until::Time(200.0))).into_iter().filter_map(work);
    assert_eq!(works.collect::<std::collections::BTreeSet<_>>().len(), 3);
}

#[test]
fn each_job_of_a_chain_is_ranked_by_its_own_work() {
    let mut spec = listed(&[(0.0, &[1.0]), (0.5, &[5.0])], 1);
    let Arrivals::Listed(list) = &mut spec.workload.arrivals else { unreachable!() };
    Arc::make_mut(list).jobs[0].links.push(one_map(10.0));
    spec.cluster.scheduler = Scheduler::ShortestFirst;
    assert_times(completions(&spec), &[6.0, 16.0]);
}
