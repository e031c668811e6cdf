//! What is tuned in each built-in law when no field is named.

use sim_mapreduce::control::{Detection, Hpa, Keda, Law, Signal};
use sim_mapreduce::model::{Model, Platform};

use super::range::PARAMETERS;
use super::space::Field;
use crate::{Scenario, Setting};

const DOWN_WINDOW: &str = "behavior.scaleDown.stabilizationWindowSeconds";

/// Whether shuffle output keeps an idle executor from leaving.
pub(super) fn tracks_shuffles(model: &Model) -> bool {
    model.platform() == Platform::Spark && !model.cluster.shuffle_service
}

/// The usual fields of the law in `scenario`. Those that are response times follow `slo`, and are
/// left out without one. A value that the scenario leaves to the law is sought `near` the law's choice.
pub(super) fn fields(scenario: &Scenario, law: &Law, slo: Option<f64>, is_first_release: bool) -> Vec<Field> {
    let setup = scenario.model().setup();
    let own =
        |name: &str, low, high, start: Option<f64>| Some(Field::new(&format!("control.law.{name}"), low, high, start));
    let of_slo = |name, low: f64, high: f64, start| slo.and_then(|slo| own(name, low * slo, high * slo, start));
    // One that was designed for open arrivals may lie lower.
    let reference = |start: Option<f64>| {
        let designed = start.filter(|_| !scenario.gives("control.law.reference"));
        let low = designed.zip(slo).map_or(0.6, |(start, slo)| (0.8 * start / slo).min(0.6));
        Some(of_slo("reference", low, 1.0, start)?.near(0.92 * slo?))
    };
    let window = Some(Field::new("sensors.window", 60.0, 1800.0, Some(setup.window)));
    // Gains that were designed for another cluster than the thesis's may lie outside its ranges.
    let gain = |name, low: f64, high: f64, start: f64| match start < 0.0 {
        true => own(name, low.min(3.0 * start), high.max(start / 3.0), Some(start)),
        false => own(name, low, high, Some(start)),
    };
    let gains = |kp, ki| match scenario.number_at("control.law.phase_margin") {
        None => [gain("kp", -1.0, -0.01, kp), gain("ki", -0.2, -0.001, ki)],
        margin => [own("phase_margin", 20.0, 89.0, margin), None],
    };
    let level = |name, signal, start, share: f64| match signal {
        Signal::Cpu => Some(own(name, if is_first_release { 0.5 } else { 0.2 }, 1.0, start)?.near(0.92 * share)),
        Signal::ResponseTime => Some(of_slo(name, 0.5, 1.0, start)?.near(0.92 * share * slo?)),
        Signal::QueuePerNode | Signal::TasksPerNode => {
            let slots = f64::from(setup.slots);
            // A file's own target may be on another scale.
            let most = (slots * 10.0).max(2.0 * start.unwrap_or(0.0));
            Some(own(name, slots / 10.0, most, start)?.near(slots * share))
        }
        Signal::ArrivalsPerNode => own(name, start? / 4.0, start? * 4.0, start),
        Signal::Off => None,
        _ => Some(own(name, 0.05, 5.0, start)?.near(0.5 * share)),
    };
    let window_of = |signal| window.clone().filter(|_| signal == Signal::ResponseTime);
    let hpa = |law: &Hpa, target| {
        let window = if scenario.gives(&format!("control.law.{DOWN_WINDOW}")) { DOWN_WINDOW } else { "stabilization" };
        vec![
            level(target, law.signal, law.target, 1.0),
            own("tolerance", 0.01, 0.3, Some(law.tolerance)),
            own(window, 30.0, 3600.0, Some(law.stabilization)),
            window_of(law.signal),
        ]
    };
    let fields = match law {
        Law::Pi(law) => {
            let [kp, ki] = gains(law.kp, law.ki);
            vec![reference(law.reference), kp, ki, window]
        }
        Law::EventPi(law) => {
            let [kp, ki] = gains(law.kp, law.ki);
            let detection = match law.level {
                Detection::Fixed(level) => of_slo("level", 0.01, 0.25, Some(level)),
                Detection::Noise(multiple) => own("level.0", 0.5, 8.0, Some(multiple)),
                _ => None,
            };
            let timeout = law.timeout.and(own("timeout", 60.0, 3600.0, law.timeout));
            vec![reference(law.reference), kp, ki, detection, timeout, window]
        }
        Law::MrCtrl(law) => vec![
            reference(law.reference),
            own("resize_weight", 0.1, 1e4, Some(law.resize_weight)),
            own("limit_weight", 0.1, 1e8, Some(law.limit_weight)),
            own("band", 0.0, 0.2, Some(law.band)),
            own("offset_time", 60.0, 3600.0, Some(law.offset_time)),
        ],
        Law::Threshold(law) => vec![
            level("high", law.signal, law.high, 1.0),
            level("low", law.signal, law.low, 0.85),
            own("add", 1.0, 16.0, Some(law.add.into())),
            own("remove", 1.0, 8.0, Some(law.remove.into())),
            own("cool_down", 30.0, 1800.0, Some(law.cool_down)),
            window_of(law.signal),
        ],
        Law::Hpa(law) => hpa(law, "target"),
        Law::Planner(law) => vec![
            own("caution", 0.2, 20.0, Some(law.caution)),
            own("patience", 0.02, 1.0, Some(law.patience)),
            own("margin", 0.0, 0.2, Some(law.margin)),
            own("horizon", 0.5, 3.0, Some(law.horizon)),
        ],
        Law::Keda(law) => hpa(&law.hpa, "threshold"),
        Law::Dataproc(law) => vec![
            own("cooldownPeriod", 120.0, 3600.0, Some(law.cooldown_period)),
            own("scaleUpFactor", 0.01, 1.0, Some(law.scale_up_factor)),
            own("scaleDownFactor", 0.01, 1.0, Some(law.scale_down_factor)),
            own("scaleUpMinWorkerFraction", 0.0, 0.5, Some(law.scale_up_min_worker_fraction)),
            own("scaleDownMinWorkerFraction", 0.0, 0.5, Some(law.scale_down_min_worker_fraction)),
        ],
        Law::DynamicAllocation(law) => vec![
            own("schedulerBacklogTimeout", 1.0, 600.0, Some(law.scheduler_backlog_timeout)),
            own("executorIdleTimeout", 5.0, 7200.0, Some(law.executor_idle_timeout)),
            own("executorAllocationRatio", 0.05, 1.0, Some(law.executor_allocation_ratio)),
            // By default output holds an executor for so long that the idle timeout hardly matters.
            own("shuffleTrackingTimeout", 5.0, 7200.0, law.shuffle_tracking_timeout)
                .map(|field| field.near(law.executor_idle_timeout))
                .filter(|_| tracks_shuffles(scenario.model())),
        ],
        Law::Off => {
            let bounds =
                scenario.model().control.iter().map(|control| [control.min_nodes, control.max_nodes].map(f64::from));
            bounds.map(|[low, high]| Some(Field::new("cluster.nodes", low, high, Some(setup.nodes.into())))).collect()
        }
        _ => {
            // Nothing is known of a parameter but its starting value.
            let around = |(name, &start): (&String, &f64)| {
                let [low, high] = if start > 0.0 { [start / 4.0, start * 4.0] } else { [start * 4.0, start / 4.0] };
                (start != 0.0).then(|| Field::new(&format!("{PARAMETERS}{name}"), low, high, Some(start)))
            };
            setup.parameters.iter().map(around).collect()
        }
    };
    fields.into_iter().flatten().collect()
}

/// The unit of the field at `path`, which has this `value` in `scenario`.
pub(super) fn unit(scenario: &Scenario, path: &str, value: f64) -> &'static str {
    let signal = match scenario.model().control.as_ref().map(|control| &control.law) {
        Some(Law::Hpa(law) | Law::Keda(Keda { hpa: law, .. })) => Some(law.signal),
        Some(Law::Threshold(law)) => Some(law.signal),
        _ => None,
    };
    match (path.rsplit('.').next().unwrap_or(path), signal) {
        _ if path.starts_with(PARAMETERS) => "",
        ("min_nodes" | "max_nodes" | "nodes" | "add" | "remove", _) => "nodes",
        ("kp", _) => "nodes for each second of error",
        ("ki", _) => "nodes for each second of error, every 30 s",
        ("phase_margin", _) => "degrees",
        ("target" | "threshold" | "high" | "low", Some(signal)) => match signal {
            Signal::Cpu => "of the CPU",
            Signal::ResponseTime => "s",
            Signal::ClientsPerNode => "clients a node",
            Signal::ArrivalsPerNode => "jobs a second on each node",
            _ => "tasks a node",
        },
        // Only the scenario's reader knows which fields are times.
        _ if scenario.with(&[Setting::new(path, format_args!("\"{value}s\""))]).is_ok() => "s",
        _ => "",
    }
}

/// The steps to a unit in which a policy file can hold the field at `path`, so that the winner can be deployed as it is.
pub(super) fn deployable_steps(scenario: &Scenario, law: &Law, path: &str) -> Option<f64> {
    let name = path.strip_prefix("control.law.").filter(|_| Platform::of(law).is_some())?;
    let of_file = scenario.policy().filter(|_| name == "target" || name.to_lowercase().ends_with("threshold"));
    let is_time =
        ["stabilization", "period", "interval", "timeout"].iter().any(|word| name.to_lowercase().contains(word));
    Some(of_file.and_then(|policy| policy.target_steps(law)).unwrap_or(if is_time { 1.0 } else { 100.0 }))
}
