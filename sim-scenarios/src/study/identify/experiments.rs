//! Open-loop experiments on a scenario's cluster.

use rayon::prelude::*;
use sim_core::Level;
use sim_mapreduce::Metric;
use sim_mapreduce::cluster::{Detail, EventKind, Simulation};
use sim_mapreduce::control::identify::{saturation_point, window_size};
use sim_mapreduce::experiment::{Experiment, OfferedLoad, Progress};
use sim_mapreduce::model::{Arrivals, Model, Run, Sensors, Spec, Until, Warmup, limits};

use super::record::Record;
use super::{DesignAdvice, Identified, IdentifyOptions};
use crate::study::argument::SET;
use crate::{Error, Result, Scenario};

/// Throughput saturates where 1% more nodes bring less than this many percent.
const ELASTICITY: f64 = 0.75;
/// The sizes that are surveyed, as multiples of the scenario's.
const SIZES: [f64; 11] = [0.25, 0.35, 0.5, 0.65, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0];
const SURVEY_JOBS: u64 = 500;
const WINDOW_JOBS: u64 = 50_000;
const MOST_SAMPLES_A_WINDOW: f64 = 30.0;
/// An offered load at which jobs queue, and which the step of the rate does not take past 1.
const BUSY: f64 = 0.8;

/// Steps of (nodes, load, clients over the limit), each held until the cluster has settled.
type Steps = &'static [[f64; 3]];

const REST: [f64; 3] = [0.0; 3];
const MORE: [f64; 3] = [1.0, 0.0, 0.0];
/// Upwards, since fewer nodes could overload an open cluster; and often, since the effect is small.
const NODES: Steps = &[REST, MORE, REST, MORE, REST, MORE, REST, MORE, REST, MORE, REST, MORE, REST];
const LOAD: Steps = &[REST, [0., 1., 0.], REST];
const LIMIT: Steps = &[REST, [0., 0., 1.], REST];
/// Other steps, of two inputs at once.
const HELD_OUT: Steps = &[REST, [0., 0.6, 0.], [1., 0.6, 0.], [1., 0.2, 0.], [-0.5, 0., 0.], [0., 0.4, 0.]];
const EXPERIMENTS: [(&str, Steps); 4] = [("Nodes", NODES), ("Load", LOAD), ("Limit", LIMIT), ("Held out", HELD_OUT)];

/// The scenario's cluster without its law or limit, and with everything held at its starting value.
struct OpenLoop<'a> {
    spec: Spec,
    progress: &'a dyn Progress,
}

fn interrupted() -> Error {
    Error::run("interrupted before the experiments were done")
}

impl<'a> OpenLoop<'a> {
    fn new(model: &Model, progress: &'a dyn Progress) -> Result<Self> {
        let mut spec = model.to_spec();
        spec.cluster.platform = Some(model.platform());
        (spec.control, spec.slo, spec.admission.max_jobs) = (None, None, None);
        spec.failures.outages.clear();
        spec.workload.jobs.iter_mut().for_each(|class| (class.arrivals, class.slo_response_time) = (None, None));
        spec.cluster.nodes = Level::fixed(spec.cluster.nodes.initial().max(1));
        spec.workload.scale = Level::fixed(spec.workload.scale.initial());
        match &mut spec.workload.arrivals {
            Arrivals::Clients { count, .. } if count.initial() > 0 => *count = Level::fixed(count.initial()),
            Arrivals::Poisson { rate } | Arrivals::Sessions { rate, .. } if rate.initial() > 0.0 => {
                *rate = Level::fixed(rate.initial());
            }
            _ => {
                return Err(Error::input("step experiments need a load that can be stepped")
                    .help("use Clients, Poisson or Sessions, with a count or a rate that starts above 0"));
            }
        }
        Ok(Self { spec, progress })
    }

    /// A metric's mean in the steady state of so many nodes.
    fn steady(&self, nodes: u32, metric: Metric) -> Result<f64> {
        let mut spec = self.spec.clone();
        (spec.cluster.nodes, spec.sensors) = (Level::fixed(nodes), None);
        spec.run = Run::new(Until::Jobs(SURVEY_JOBS));
        (spec.run.warmup, spec.run.seed) = (Warmup::Jobs(SURVEY_JOBS / 2), self.spec.run.seed);
        let results = Experiment::new(&Model::new(spec)?).progress(self.progress).run()?;
        results.estimate(metric).filter(|_| !results.is_partial()).map(|value| value.mean).ok_or_else(interrupted)
    }

    /// Only clients who wait for their jobs submit faster to a larger cluster.
    fn throughputs(&self) -> Result<Vec<(u32, f64)>> {
        let own = f64::from(self.spec.cluster.nodes.initial());
        let mut sizes = SIZES.map(|share| (share * own).round().max(1.0) as u32).to_vec();
        sizes.dedup();
        sizes.retain(|_| matches!(self.spec.workload.arrivals, Arrivals::Clients { .. }));
        sizes.into_iter().map(|nodes| Ok((nodes, self.steady(nodes, Metric::Throughput)?))).collect()
    }

    fn shortest_window(&self, period: f64, noise: f64) -> Result<Option<f64>> {
        let mut spec = self.spec.clone();
        (spec.run.until, spec.run.warmup, spec.sensors) = (Until::Jobs(WINDOW_JOBS), Warmup::Off, None);
        let mut simulation = Simulation::new(&Model::new(spec)?, 0);
        simulation.record(Detail::Jobs);
        self.advance(&mut simulation, f64::INFINITY)?;
        let jobs = simulation.take_events().filter_map(|event| match event.kind {
            EventKind::Completed { arrival, .. } => Some((event.time, event.time - arrival)),
            _ => None,
        });
        Ok(window_size(&jobs.skip(SURVEY_JOBS as usize).collect::<Vec<_>>(), period, noise))
    }

    /// How to make the steps stand out from the noise, on no fewer than `min_nodes`.
    fn remedy(&self, min_nodes: u32) -> Result<String> {
        let runs = self.spec.run.replications.saturating_mul(4).clamp(64, limits::REPLICATIONS);
        let average = format!("average more runs with {SET} run.replications={runs}");
        let (nodes, load) = (self.spec.cluster.nodes.initial(), OfferedLoad::of(&Model::new(self.spec.clone())?));
        let Some(load) = load.offered_load else { return Ok(average) };
        let fewer = ((f64::from(nodes) * load / BUSY).ceil() as u32).max(min_nodes).max(1);
        Ok(match fewer < nodes {
            true => format!(
                "at its starting size and rate the offered load is only {load:.2}, so make jobs queue with \
                 {SET} cluster.nodes={fewer}, or {average}"
            ),
            false => average,
        })
    }

    fn advance(&self, simulation: &mut Simulation, time: f64) -> Result<()> {
        while !simulation.advance_toward(time)? {
            if self.progress.is_interrupted() {
                return Err(interrupted());
            }
        }
        Ok(())
    }

    /// The scenario for `stages` of `hold` seconds each, after one more to warm up, and each stage's inputs.
    fn stepped(&self, stages: Steps, hold: f64, response: f64) -> Result<(Spec, Vec<[Option<f64>; 3]>)> {
        fn level<T: Copy + PartialOrd>(values: &[T], hold: f64) -> Result<Level<T>> {
            let steps = values.iter().zip(1..).map(|(&value, stage)| (f64::from(stage) * hold, value));
            Level::steps([(0.0, values[0])].into_iter().chain(steps).collect()).map_err(Error::input)
        }
        let stepped = |base: u32, share: f64, input: usize| -> Vec<u32> {
            let step = (share * f64::from(base)).round().max(1.0);
            stages.iter().map(|stage| (f64::from(base) + stage[input] * step).round().max(1.0) as u32).collect()
        };
        let mut spec = self.spec.clone();
        let load = OfferedLoad::of(&Model::new(spec.clone())?);
        let (nodes, mut limits) = (stepped(spec.cluster.nodes.initial(), 0.1, 0), None);
        spec.cluster.nodes = level(&nodes, hold)?;
        let clients: Vec<f64> = match &mut spec.workload.arrivals {
            Arrivals::Clients { count, .. } => {
                let counts = stepped(count.initial(), 0.5, 1);
                limits = (stages == LIMIT).then(|| stepped(count.initial(), 0.2, 2));
                limits.iter_mut().flatten().for_each(|limit| *limit = 2 * count.initial() - *limit);
                *count = level(&counts, hold)?;
                counts.into_iter().map(f64::from).collect()
            }
            Arrivals::Poisson { rate } | Arrivals::Sessions { rate, .. } => {
                // A law counts open arrivals as clients by Little's law.
                let factors: Vec<_> = stages.iter().map(|stage| 1.0 + 0.1 * stage[1]).collect();
                *rate = level(&factors.iter().map(|factor| factor * rate.initial()).collect::<Vec<_>>(), hold)?;
                factors.iter().map(|factor| factor * load.arrival_rate.unwrap_or(0.0) * response).collect()
            }
            _ => unreachable!("the rig takes no other arrivals"),
        };
        spec.admission.max_jobs = limits.as_deref().map(|limits| level(limits, hold)).transpose()?;
        (spec.run.until, spec.run.warmup) = (Until::Time((stages.len() + 1) as f64 * hold), Warmup::Off);
        // Each experiment has noise of its own.
        spec.run.seed =
            spec.run.seed.wrapping_add(EXPERIMENTS.iter().take_while(|other| other.1 != stages).count() as u64);
        let inputs = |stage: usize| {
            [Some(nodes[stage].into()), Some(clients[stage]), limits.as_ref().map(|limits| limits[stage].into())]
        };
        Ok((spec, (0..stages.len()).map(inputs).collect()))
    }

    /// The readings under `stages`, averaged over the replications as the thesis merges its runs.
    fn record(&self, name: &str, stages: Steps, sensors: Sensors, response: f64) -> Result<Record> {
        let settling = sensors.window + self.spec.cluster.boot.mean() + 5.0 * response;
        let per_stage = (2.0 * settling / sensors.period).ceil() as usize;
        let (spec, inputs) = self.stepped(stages, per_stage as f64 * sensors.period, response)?;
        let (model, samples) = (Model::new(spec)?, per_stage * stages.len());
        self.progress.plan(model.run.replications);
        let replicate = |number| {
            let mut simulation = Simulation::new(&model, number);
            let read = |sample: usize| {
                self.advance(&mut simulation, (per_stage + sample) as f64 * sensors.period)?;
                let reading = simulation.reading().expect("a period has passed");
                Ok([reading.response_time, reading.availability.map(|share| 100.0 * share)])
            };
            (0..samples).map(read).collect::<Result<Vec<_>>>().inspect(|_| self.progress.advance(1.0))
        };
        let runs = (0..model.run.replications).into_par_iter().map(replicate).collect::<Result<Vec<_>>>()?;
        let [response, availability] = [0, 1].map(|output| {
            let mean = |sample: usize| {
                let values = || runs.iter().filter_map(|run| run[sample][output]);
                values().next().map(|_| values().sum::<f64>() / values().count() as f64)
            };
            (0..samples).map(mean).collect()
        });
        let [nodes, clients, max_jobs] =
            [0, 1, 2].map(|input| (0..samples).map(|sample| inputs[sample / per_stage][input]).collect());
        let (name, training_share) = (name.to_owned(), f64::from(stages != HELD_OUT));
        Ok(Record { name, nodes, clients, max_jobs, response, availability, training_share, ..Record::default() })
    }
}

/// Surveys a scenario's cluster, steps its inputs, fits a model, and judges that on further steps.
pub fn identify(scenario: &Scenario, options: &IdentifyOptions, progress: &dyn Progress) -> Result<Identified> {
    let destination = Identified::destination(options, scenario.files())?;
    let mut open_loop = OpenLoop::new(scenario.model(), progress)?;
    if let Some(overload) = OfferedLoad::of(&Model::new(open_loop.spec.clone())?).warning() {
        return Err(Error::input(overload).help("identify it at a size that carries its load"));
    }
    let (throughputs, mut sensors) = (open_loop.throughputs()?, open_loop.spec.sensors.unwrap_or_default());
    let saturation_nodes = saturation_point(&throughputs, ELASTICITY);
    if let Some(nodes) = saturation_nodes.filter(|_| options.adopt) {
        open_loop.spec.cluster.nodes = Level::fixed(nodes);
    }
    let suggested_window = open_loop.shortest_window(sensors.period, options.noise)?;
    sensors.window = suggested_window.filter(|_| options.adopt).unwrap_or(sensors.window);
    let response = open_loop.steady(open_loop.spec.cluster.nodes.initial(), Metric::ResponseTime)?;
    let slowest = sensors.window.max(response).max(open_loop.spec.cluster.boot.mean());
    sensors.period *= (slowest / sensors.period / MOST_SAMPLES_A_WINDOW).ceil();
    open_loop.spec.sensors = Some(sensors);

    let can_limit = matches!(&open_loop.spec.workload.arrivals, Arrivals::Clients { count, retry, .. }
        if count.initial() > 1 && retry.mean() > sim_core::RESOLUTION);
    let plans = EXPERIMENTS.into_iter().filter(|plan| plan.1 != LIMIT || can_limit);
    let records =
        plans.map(|(name, stages)| open_loop.record(name, stages, sensors, response)).collect::<Result<_>>()?;
    let longest_delay = (sensors.window / 2.0 + open_loop.spec.cluster.boot.mean() + 2.0 * response) / sensors.period;
    let sampling = (sensors.period, longest_delay.ceil() as usize);
    let remedy = open_loop.remedy(scenario.model().control.as_ref().map_or(1, |control| control.min_nodes))?;
    let mut identified = Identified::fit(scenario.name().to_owned(), records, sampling, &remedy, options)?;
    identified.survey = Some(DesignAdvice { throughputs, saturation_nodes, suggested_window, window: sensors.window });
    identified.scenario = Some(scenario.text().to_owned());
    identified.saved_to(destination)
}
