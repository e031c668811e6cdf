//! Why no model of the jobs fits a scenario.

use super::math::distribution::is_exponential;
use super::system::Nodes;
use crate::model::{Arrivals, Model};

/// What keeps every model of the jobs from fitting `model`, given that none does.
pub fn obstacle(model: &Model) -> String {
    let Some(nodes) = Nodes::of(model) else { return "the cluster has no nodes".to_owned() };
    let (workload, stages) = (&model.workload, || model.workload.stages());
    let is_silent = match &workload.arrivals {
        _ if workload.has_class_arrivals() => return "a class has arrivals of its own".to_owned(),
        Arrivals::Listed(_) => return "the jobs are listed one by one, and the models need them drawn".to_owned(),
        Arrivals::Sessions { .. } => {
            return "the jobs come in `Sessions`, which only a small generated chain covers".to_owned();
        }
        Arrivals::Poisson { rate } => rate.mean(f64::INFINITY) == 0.0,
        Arrivals::Clients { count, .. } => count.mean(f64::INFINITY) < 0.5,
        Arrivals::Renewal { .. } => false,
    };
    if is_silent {
        return "in the long run no jobs arrive".to_owned();
    } else if model.admission.max_jobs.as_ref().is_some_and(|limit| limit.mean(f64::INFINITY) < 0.5) {
        return "`admission.max_jobs` lets no job in".to_owned();
    } else if stages().all(|stage| stage.mean_work() == 0.0) {
        return "the jobs have no work".to_owned();
    }
    let (slots, down) = (u64::from(nodes.count()) * u64::from(nodes.slots.total()), nodes.down_share());
    let is_wide = slots > 1 && stages().any(|stage| stage.tasks.support().1 >= 1.5);
    let features = [
        (is_wide, format!("jobs of several tasks at a time on {slots} slots")),
        (workload.has_named_stages(), "jobs of `stages`".to_owned()),
        (stages().any(|stage| !is_exponential(&stage.work)), "work that is not exponential".to_owned()),
        (
            matches!(&workload.arrivals, Arrivals::Renewal { gap } if !is_exponential(gap)),
            "arrivals that are not Poisson".to_owned(),
        ),
        (
            matches!(&workload.arrivals, Arrivals::Clients { count, .. } if count.max() > 1),
            "several clients".to_owned(),
        ),
        (down > 0.0, format!("nodes that are down {:.1}% of the time", 100.0 * down)),
        (nodes.slots.total() > nodes.slots.for_maps(), "split slots".to_owned()),
        (model.can_reject(), "a limit on the jobs".to_owned()),
    ];
    let features: Vec<_> = features.into_iter().filter(|feature| feature.0).map(|feature| feature.1).collect();
    format!("none covers all that this scenario has: {}", features.join(", "))
}
