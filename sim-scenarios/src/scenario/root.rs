//! The sections of a scenario.

use sim_core::Level;
use sim_mapreduce::model::{Arrivals, Run, Spec, Tail, Workload};

use super::form::{Form, Section};
use super::quantities::{LARGE_COUNT, TEXT};
use super::{FORMAT, cluster, control, hadoop, run, workload};

/// The defaults. What has none is a placeholder.
pub(super) fn blank() -> Spec {
    Spec::new(Arrivals::Poisson { rate: Level::fixed(0.0) }, Vec::new(), Level::fixed(0))
}

/// Writes `name`, or returns the one that was read.
pub(super) fn declare(form: &mut Form<'_, Spec>, name: Option<String>) -> Option<String> {
    form.loose("format", Some(FORMAT), LARGE_COUNT);
    let name = form.loose("name", name, TEXT);
    // They were put into the text before it is read.
    form.shorthand("params", |_, _| Ok(()));
    let Spec { workload, failures, admission, .. } = blank();
    form.value.workload = Workload::none();
    form.field("workload", |spec| &mut spec.workload, Section(workload, workload::declare));
    cluster::section(form);
    form.field("failures", |spec| &mut spec.failures, Section(failures, cluster::failures));
    form.field("hadoop", |spec| &mut spec.hadoop, hadoop::mechanisms());
    form.optional("storage", |spec| &mut spec.storage, hadoop::storage());
    form.field("admission", |spec| &mut spec.admission, Section(admission, cluster::admission));
    control::declare(form);
    cluster::complete(form);

    form.value.run = Spec::new(form.value.workload.arrivals.clone(), Vec::new(), Level::fixed(0)).run;
    form.when_read(|spec, _, context| {
        spec.run = Run::new(run::default_end(spec.run.until, &context.recordings));
        Ok(())
    });
    let usual = (form.value.run, Tail::default());
    let own = form.source().map(|spec| (spec.run, spec.tail.clone())).filter(|own| *own != usual);
    if let Some(section) = form.loose("run", own, Section(usual, run::declare)) {
        (form.value.run, form.value.tail) = section;
    }
    name
}
