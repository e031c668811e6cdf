//! Control laws on the linear plant or on given readings, where no noise hides what they do.

use sim_mapreduce::control::linear::{LinearPlant, PlantModel};
use sim_mapreduce::control::{
    Adaptation, EventPi, Hpa, Journal, Law, MrCtrl, Observation, Pi, Setup, Signal, Threshold,
};

fn setup(max_nodes: u32) -> Setup {
    let mut setup = Setup::new(20, max_nodes);
    (setup.slo_response_time, setup.slo_availability) = (Some(125.0), Some(0.9));
    setup
}

/// `load` has a number of clients, and of samples, for each stretch.
fn run_on(plant: &PlantModel, law: Law, max_nodes: u32, load: &[(u32, usize)]) -> (Vec<Observation>, Journal) {
    let (setup, mut journal) = (setup(max_nodes), Journal::default());
    let clients = load.iter().flat_map(|&(clients, samples)| std::iter::repeat_n(clients, samples));
    let mut plant = LinearPlant::new(plant, &setup, 10).unwrap();
    (plant.run(law.build(&setup).unwrap().as_mut(), clients, &mut journal).unwrap(), journal)
}

fn sizes(law: Law, max_nodes: u32, load: &[(u32, usize)]) -> Vec<u32> {
    run_on(&PlantModel::default(), law, max_nodes, load).0.iter().map(|seen| seen.nodes).collect()
}

fn with_client_gain(factor: f64) -> PlantModel {
    let mut plant = PlantModel::default();
    plant.clients.numerator.iter_mut().for_each(|term| *term *= factor);
    plant
}

#[test]
fn pi_leaves_its_bound_as_soon_after_a_long_overload_as_after_a_short_one() {
    let after = |samples| sizes(Law::Pi(Pi::default()), 30, &[(25, samples), (10, 60)]).split_off(samples);
    assert_eq!(after(2000), after(200));
    assert_eq!((after(200)[0], after(200)[59] < 23), (30, true));
}

#[test]
fn designed_gains_have_their_phase_margin_and_the_presets_their_stated_ones() {
    let margin = |law: Pi| law.open_loop(30.0).margins().phase.unwrap();
    for degrees in [30.0, 60.0, 80.0] {
        assert!((margin(Pi::for_phase_margin(&PlantModel::default(), 30.0, degrees).unwrap()) - degrees).abs() < 0.1);
    }
    assert_eq!([Pi::smooth(), Pi::swapped()].map(|law| margin(law).round()), [77.0, 41.0]);
}

#[test]
fn hpa_grows_by_at_most_double_and_shrinks_after_five_minutes() {
    let mut law = Hpa::default();
    law.signal = Signal::ClientsPerNode;
    let sizes = sizes(Law::Hpa(law), 200, &[(50, 4), (52, 1), (10, 12)]);
    assert_eq!(sizes[..6], [20, 40, 80, 100, 100, 100]);
    assert_eq!(sizes[14..16], [100, 20]);
}

#[test]
fn a_threshold_waits_for_its_cool_down() {
    let mut law = Threshold::default();
    (law.signal, law.cool_down) = (Signal::ClientsPerNode, 60.0);
    assert_eq!(sizes(Law::Threshold(law), 60, &[(15, 8), (13, 3)]), [20, 24, 24, 28, 28, 32, 32, 32, 32, 30, 30]);
}

#[test]
fn mr_ctrl_leaves_no_offset_when_its_model_is_wrong() {
    let mut law = MrCtrl::default();
    law.band = 0.0;
    let (seen, _) = run_on(&with_client_gain(1.3), Law::MrCtrl(law), 60, &[(10, 5), (15, 400)]);
    let late = seen[305..].iter().map(|seen| seen.response_time.unwrap()).sum::<f64>() / 100.0;
    assert!((late - 115.0).abs() < 1.0, "{late}");
}

#[test]
fn each_guardian_keeps_its_own_objective_and_gives_up_the_other() {
    let ends = [MrCtrl::performance_guardian(), MrCtrl::availability_guardian()].map(|law| {
        let last = run_on(&PlantModel::default(), Law::MrCtrl(law), 40, &[(10, 5), (25, 200)]).0.pop().unwrap();
        (last.nodes, last.response_time.unwrap() <= 125.0, last.availability.unwrap() >= 0.9)
    });
    assert_eq!(ends, [(40, true, false), (40, false, true)]);
}

#[test]
fn a_failed_solve_holds_and_is_counted() {
    let mut law = MrCtrl::default();
    law.max_iterations = 1;
    let (seen, journal) = run_on(&PlantModel::default(), Law::MrCtrl(law), 40, &[(10, 5), (40, 2)]);
    assert_eq!((seen[6].nodes, seen[6].max_jobs, journal.counters()["failed_solves"]), (20, None, 2));
}

#[test]
fn adaptation_warns_only_when_the_model_stops_fitting() {
    let drops = |factor| {
        let mut law = Pi::default();
        law.adaptation = Some(Adaptation::default());
        !run_on(&with_client_gain(factor), Law::Pi(law), 60, &[(10, 60), (20, 100)]).1.warnings().is_empty()
    };
    assert_eq!([drops(1.0), drops(8.0)], [false, true]);
}

/// What a law orders in so many samples. `read` fills in each, whose size is the last order.
fn orders(law: Law, setup: &Setup, samples: u32, read: impl Fn(u32, &mut Observation)) -> (Vec<u32>, Journal) {
    let (mut controller, mut journal, mut nodes) = (law.build(setup).unwrap(), Journal::default(), setup.nodes);
    let order = |sample| {
        let mut seen = Observation::default();
        (seen.time, seen.nodes) = (f64::from(sample) * setup.period, nodes);
        read(sample, &mut seen);
        nodes = controller.decide(&seen, &mut journal).unwrap().nodes.unwrap_or(nodes);
        nodes
    };
    ((1..=samples).map(order).collect(), journal)
}

#[test]
fn pi_leaves_its_lower_bound_as_soon_after_a_long_lull_as_after_a_short_one() {
    let after = |lull: u32| {
        let read = |sample, seen: &mut Observation| seen.response_time = Some(if sample > lull { 130.0 } else { 60.0 });
        orders(Law::Pi(Pi::default()), &setup(60), lull + 5, read).0.split_off(lull as usize - 1)
    };
    assert_eq!(after(2000), after(200));
    assert!(after(200)[0] == 1 && after(200)[1] > 1);
}

#[test]
fn the_integral_grows_at_one_rate_whatever_the_period() {
    for (period, samples) in [(30.0, 10), (10.0, 30)] {
        let (mut law, mut setup) = (Pi::default(), setup(60));
        (law.kp, law.ki, setup.period) = (0.0, -0.1, period);
        // 10 s over the reference adds a node every 30 s.
        assert_eq!(orders(Law::Pi(law), &setup, samples, |_, seen| seen.response_time = Some(125.0)).0.pop(), Some(30));
    }
}

#[test]
fn a_constant_error_makes_an_event_at_each_timeout() {
    let (_, journal) =
        orders(Law::EventPi(EventPi::default()), &setup(60), 100, |_, seen| seen.response_time = Some(117.0));
    assert_eq!(journal.counters()["feedback_events"], 10);
}

#[test]
fn hpa_orders_no_more_while_enough_nodes_boot() {
    let order = |booting| {
        let mut law = Hpa::default();
        law.target = Some(0.5);
        let read = |_, seen: &mut Observation| {
            (seen.nodes_booting, seen.period.busy_core_seconds, seen.period.up_core_seconds) = (booting, 9.0, 9.0);
        };
        orders(Law::Hpa(law), &setup(60), 1, read).0[0]
    };
    assert_eq!([0, 5, 10].map(order), [40, 30, 20]);
}

#[test]
fn a_threshold_that_its_bound_held_back_has_no_cool_down() {
    let mut law = Threshold::default();
    law.signal = Signal::ClientsPerNode;
    let read = |sample, seen: &mut Observation| seen.clients = Some(if sample == 1 { 100 } else { 1 });
    assert_eq!(orders(Law::Threshold(law), &setup(20), 3, read).0, [20, 18, 18]);
}

#[test]
fn a_job_wakes_a_cluster_that_has_scaled_to_zero() {
    let mut setup = setup(9);
    (setup.nodes, setup.min_nodes) = (0, 0);
    for law in [Law::Threshold(Threshold::default()), Law::Hpa(Hpa::default())] {
        assert_eq!(orders(law, &setup, 2, |sample, seen| seen.jobs = sample - 1).0, [0, 1]);
    }
}
