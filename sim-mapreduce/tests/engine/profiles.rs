//! The engine is compiled for a few sets of features. Each gives what its general form gives, which a log calls for.

use proptest::prelude::*;
use sim_core::Level;
use sim_mapreduce::model::{Arrivals, Platform, Scheduler, Sensors, Slots, Spec, Until};

use crate::scenarios::{Shape, seeded};
use crate::specs::{events, fixed, listed, responses};
use crate::streams::assert_pausing_changes_nothing;

/// With and without ties.
fn any_spec() -> impl Strategy<Value = Spec> {
    prop_oneof![Shape { chance: true, ..Shape::SMALL }.spec(), Shape { grid: true, ..Shape::SMALL }.spec()]
}

/// One class of open arrivals, with so many `tasks` in each phase and nothing else of its own.
fn one_kind_of_job(tasks: u32) -> impl Strategy<Value = Spec> {
    let is_open = |spec: &Spec| matches!(spec.workload.arrivals, Arrivals::Poisson { .. } | Arrivals::Renewal { .. });
    (any_spec().prop_filter("its arrivals are open", is_open), any::<bool>()).prop_map(move |(mut spec, is_fifo)| {
        spec.workload.jobs.truncate(1);
        let class = &mut spec.workload.jobs[0];
        (class.links[0].setup, class.size) = (fixed(0.0), fixed(1.0));
        class.links[0].stages.iter_mut().for_each(|stage| stage.tasks = fixed(tasks.into()));
        spec.cluster.scheduler = if is_fifo { Scheduler::Fifo } else { Scheduler::ReduceFirst };
        (spec.workload.scale, spec.run.until) = (Level::fixed(1.0), Until::Time(100.0));
        spec
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn one_task_at_a_time(mut spec in one_kind_of_job(1)) {
        spec.cluster.slots = Slots::Shared(1);
        spec.workload.jobs[0].links[0].stages.iter_mut().for_each(|stage| stage.shuffle = fixed(0.0));
        assert_pausing_changes_nothing(&spec);
    }

    #[test]
    fn many_tasks_on_shared_nodes(spec in one_kind_of_job(4)) {
        assert_pausing_changes_nothing(&spec);
    }

    #[test]
    fn any_plain_scenario(spec in any_spec()) {
        assert_pausing_changes_nothing(&spec);
    }

    #[test]
    fn attempts_with_records(mut spec in any_spec(), is_yarn: bool) {
        spec.cluster.platform = Some(if is_yarn { Platform::Yarn } else { Platform::Kubernetes });
        assert_pausing_changes_nothing(&spec);
    }
}

#[test]
fn sensors_do_not_move_a_preemption() {
    let mut spec = listed(&[(0.0, &[30.0, 35.0]), (1.0, &[15.0, 10.0, 6.0]), (5.0, &[16.0])], 3);
    spec.cluster.scheduler = Scheduler::ShortestRemaining;
    // At 5 the last job has 16 left against the second's 19, and takes the slot of its youngest task until it ends.
    let unwatched = responses(events(&spec));
    assert_eq!(unwatched[..2], [15.0, 16.0]);
    spec.sensors.insert(Sensors::default()).period = 1.0;
    assert_eq!(responses(events(&spec)), unwatched);
}
