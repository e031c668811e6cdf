//! Control laws on the linear plant, where no noise hides what they do.

use sim_mapreduce::control::linear::{LinearPlant, PlantModel};
use sim_mapreduce::control::{Adaptation, Hpa, Journal, Law, MrCtrl, Observation, Pi, Setup, Signal, Threshold};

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
