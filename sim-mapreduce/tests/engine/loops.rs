//! What the random scenarios add on top: bursts, sessions, every control law, and a person who meddles.

use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use sim_core::Level;
use sim_mapreduce::cluster::Simulation;
use sim_mapreduce::control::{Action, EventPi, Hpa, Law, Limit, MrCtrl, Pi, Planner, Threshold};
use sim_mapreduce::model::{Arrivals, Control, Sensors, Slo, Spec, Statistic};

use crate::specs::{exp, fixed, own_law};

/// Orders that jump about, also past the bounds.
fn erratic() -> Law {
    own_law(|seen| {
        let dice = (seen.time * seen.time) as u32 / 7 + seen.jobs;
        Action::resize(dice % 10).with_limit(if dice % 3 == 1 { Limit::Off } else { Limit::Jobs(dice % 7) })
    })
}

fn law() -> impl Strategy<Value = Law> {
    let (mut threshold, mut hpa) = (Threshold::default(), Hpa::default());
    (threshold.cool_down, hpa.stabilization) = (4.0, 4.0);
    let built_in = vec![
        Law::Pi(Pi::swapped()),
        Law::EventPi(EventPi::default()),
        Law::MrCtrl(MrCtrl::default()),
        Law::Threshold(threshold),
        Law::Hpa(hpa),
        Law::Planner(Planner::default()),
    ];
    prop_oneof![2 => select(built_in), 1 => Just(erratic())]
}

pub(crate) fn statistic() -> impl Strategy<Value = Statistic> {
    select(&[Statistic::Mean, Statistic::TrimmedMean(0.25), Statistic::Percentile(75.0)])
}

fn switching<T: Copy + PartialOrd>(level: &Level<T>, other: T) -> Level<T> {
    Level::markov(&[(6.0, level.initial()), (3.0, other)]).unwrap()
}

fn add_bursts(spec: &mut Spec, [load, sessions, scale, size, limit]: [bool; 5]) {
    let workload = &mut spec.workload;
    match &mut workload.arrivals {
        Arrivals::Poisson { rate } if load => *rate = switching(rate, 0.5),
        Arrivals::Clients { count, .. } if load => *count = switching(count, 4),
        _ => {}
    }
    if sessions && !matches!(workload.arrivals, Arrivals::Listed(_)) {
        let rate = Level::markov(&[(9.0, 0.2), (9.0, 0.0)]).unwrap();
        workload.arrivals = Arrivals::sessions(rate, exp(2.0), fixed(1.0), exp(9.0));
    }
    if scale {
        workload.scale = switching(&workload.scale, 0.25);
    }
    if size {
        spec.cluster.nodes = switching(&spec.cluster.nodes, 3);
    }
    if limit {
        spec.admission.max_jobs = Some(switching(&Level::fixed(5), 1));
    }
}

fn add_control(spec: &mut Spec, law: Law, (least, spare, period, statistic): (u32, u32, f64, Statistic)) {
    let (mut sensors, mut slo, nodes) = (Sensors::default(), Slo::default(), spec.cluster.nodes.initial());
    // The cost of a predictive law grows with the samples in its horizon.
    if !matches!(law, Law::MrCtrl(_)) {
        (sensors.period, sensors.window) = (period, 2.5 * period);
    }
    (sensors.statistic, slo.response_time, slo.availability) = (statistic, Some(9.0), Some(0.9));
    (spec.sensors, spec.slo, spec.cluster.nodes) = (Some(sensors), Some(slo), Level::fixed(nodes));
    spec.admission.max_jobs = spec.admission.max_jobs.as_ref().map(|limit| Level::fixed(limit.initial()));
    spec.control.insert(Control::new(law, nodes + spare)).min_nodes = least.min(nodes);
}

pub(crate) fn with_loops(spec: impl Strategy<Value = Spec>) -> impl Strategy<Value = Spec> {
    let settings = (0..=2_u32, 1..=4_u32, select(&[2.0, 5.0]), statistic());
    let bursts = [(); 5].map(|()| proptest::bool::weighted(0.3));
    (spec, bursts, option::weighted(0.7, (law(), settings))).prop_map(|(mut spec, bursts, control)| {
        add_bursts(&mut spec, bursts);
        if let Some((law, settings)) = control {
            add_control(&mut spec, law, settings);
        }
        spec
    })
}

/// What is done by hand at each pause: perhaps a node is failed, and perhaps a size is ordered.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Meddling(Option<u32>, Option<u32>);

impl Meddling {
    pub(crate) fn any() -> impl Strategy<Value = Self> {
        (option::of(0..4_u32), option::of(0..6_u32)).prop_map(|(node, size)| Self(node, size))
    }

    pub(crate) fn apply(self, simulation: &mut Simulation, spec: &Spec) {
        self.0.into_iter().for_each(|node| simulation.fail_node(node, 3.0));
        self.1.into_iter().for_each(|size| simulation.set_size(size.min(spec.size_range().1)));
    }
}
