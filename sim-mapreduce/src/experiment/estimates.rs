use std::collections::BTreeMap;
use std::sync::OnceLock;

use sim_core::stats::{Estimate, Jackknife};

use super::doubts::Judgement;
use super::length::Design;
use super::rare::Split;
use super::sample::{self, Replication, Sample};
use super::warmup::Choice;
use super::{Ending, Precision, controls};
use crate::Metric;
use crate::cluster::Totals;
use crate::control::Journal;
use crate::model::draws::Draws;
use crate::model::{Model, Until, Warmup};

/// What an [`Experiment`](super::Experiment) found.
#[derive(Clone, Debug)]
pub struct Results {
    pub(super) model: Model,
    pub(super) precision: Option<Precision>,
    pub(super) design: Design,
    pub(super) sample: Sample,
    /// The metrics that were estimated by splitting.
    pub(super) splits: BTreeMap<Metric, Split>,
    pub(super) partial: bool,
    /// Why the search for the length ended, if there was one.
    pub(super) ending: Option<Ending>,
    /// Worked out when first asked for. Whoever adds to the sample clears it.
    pub(super) judgement: OnceLock<Judgement>,
}

impl Results {
    pub(super) fn new(model: &Model, precision: Option<Precision>) -> Self {
        let design = Design::plain(model.run.until, Choice::given(model.run.warmup), model.run.replications);
        Self {
            model: model.clone(),
            precision,
            design,
            sample: Sample::default(),
            splits: BTreeMap::new(),
            partial: false,
            ending: None,
            judgement: OnceLock::new(),
        }
    }

    pub(super) fn add(&mut self, replication: &Replication) {
        self.sample.add(replication);
        self.judgement.take();
    }

    /// The replications that finished.
    pub fn replications(&self) -> u32 {
        self.sample.replications
    }

    /// Whether the experiment was interrupted.
    pub fn is_partial(&self) -> bool {
        self.partial
    }

    /// The seconds that a total such as the cost is given for: what a replication measures, or if the model left that
    /// open, one cycle or the time of [`Run::USUAL_JOBS`](crate::model::Run::USUAL_JOBS).
    pub fn replication_seconds(&self) -> f64 {
        let (seen, period) = (&self.sample.measured, Draws::of(&self.model).period());
        seen.seconds / sample::spans(seen, self.replications(), period, &self.model)
    }

    /// The warm-up that was used.
    pub fn warmup(&self) -> Warmup {
        self.design.strata.map_or(self.design.warmup.length, |strata| Warmup::Time(strata.lead))
    }

    /// The totals of all replications, warm-up included.
    pub fn totals(&self) -> Totals {
        self.sample.whole
    }

    /// The totals of all replications after their warm-up. Where outages were sampled, they are weighted.
    pub fn measured(&self) -> Totals {
        self.sample.measured
    }

    /// What was simulated. Under a [`Precision`], its replications may be longer than they were given.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The controller's counters, summed over the replications with their warm-up, and its warnings.
    pub fn journal(&self) -> &Journal {
        &self.sample.journal
    }

    /// A metric with its 95% interval, unless it is undefined. The run may not support it: [`Self::marked`] says.
    pub fn estimate(&self, metric: Metric) -> Option<Estimate> {
        self.loss(metric, None).map(|loss| if metric.is_availability() { loss.complement() } else { loss })
    }

    /// A metric of one job class, by its number. Metrics of the cluster have none.
    pub fn class_estimate(&self, class: usize, metric: Metric) -> Option<Estimate> {
        let is_known = class < self.model.workload.class_names().len() && metric.is_per_class();
        let loss = is_known.then(|| self.loss(metric, Some(class)))?;
        loss.map(|loss| if metric.is_availability() { loss.complement() } else { loss })
    }

    /// Any quantile of response time, with its interval. The run may not support it: [`Self::marked_quantile`] says.
    pub fn response_quantile(&self, share: f64) -> Option<Estimate> {
        self.quantile_of(share, None)
    }

    /// A metric with each replication left out in turn, for pairing with another experiment's. It is the plain estimate
    /// unless the model left its length open.
    pub fn jackknife(&self, metric: Metric) -> Option<Jackknife> {
        match metric.quantile() {
            Some(share) => Some(self.sample.quantile(share, None)?.0),
            None => {
                let sharper = self.controlled_ratio(metric).filter(|_| self.model.chooses_length()).cloned();
                let ratio = sharper.or_else(|| self.plain_ratio(metric, None))?;
                Some(if metric.is_availability() { ratio.map(|lost| 1.0 - lost) } else { ratio })
            }
        }
    }

    /// How far a metric's interval was widened below and above, for what the run has not seen.
    #[doc(hidden)]
    pub fn allowance(&self, metric: Metric) -> [f64; 2] {
        let Judgement { controlled, plain, .. } = self.judgement();
        let [below, above] = controlled.get(&metric).or(plain.get(&metric)).copied().unwrap_or_default();
        if metric.is_availability() { [above, below] } else { [below, above] }
    }

    /// Like [`Self::estimate`], with an interval that misses only with the chance `risk`, and that allows for skew.
    #[doc(hidden)]
    pub fn estimate_at_risk(&self, metric: Metric, risk: f64) -> Option<Estimate> {
        // Paths of splitting that all lack a large branch show no sign of it, so that side reaches twice as far.
        let reach = if self.splits.contains_key(&metric) { 2.0 } else { 1.0 };
        let stretched = |it: Estimate| Estimate { high: it.high.map(|high| it.mean + reach * (high - it.mean)), ..it };
        let wide = match self.sharper_ratio(metric).map(|ratio| stretched(ratio.skewed_estimate_at(risk))) {
            Some(wide) if metric.is_availability() => wide.complement(),
            Some(wide) => wide,
            None => self.jackknife(metric)?.skewed_estimate_at(risk),
        };
        let (usual, wide) = (self.estimate(metric)?, widened(wide, self.allowance(metric)));
        let most = if metric.is_share() { 1.0 } else { f64::INFINITY };
        let low = usual.low.zip(wide.low).map(|(usual, wide)| usual.min(wide).max(0.0));
        Some(Estimate { low, high: usual.high.zip(wide.high).map(|(usual, wide)| usual.max(wide).min(most)), ..usual })
    }

    /// The best estimate of a metric, of one class or of all, with its allowances. An availability comes as its distance
    /// from 1.
    pub(super) fn loss(&self, metric: Metric, class: Option<usize>) -> Option<Estimate> {
        let (judgement, plain) = (self.judgement(), self.plain_estimate(metric, class));
        let is_of_all = class.is_none() || self.model.workload.class_names().len() == 1;
        let (estimate, allowances) = match self.sharper_estimate(metric).filter(|_| is_of_all) {
            Some(sharper) => (sharper, &judgement.controlled),
            None => (plain?, &judgement.plain),
        };
        let estimate = widened(estimate, allowances.get(&metric).copied().unwrap_or_default());
        Some(estimate.map(|value| value.clamp(0.0, self.ceiling(metric))))
    }

    /// The same from the totals of the replications alone, before the run is judged.
    pub(super) fn plain_estimate(&self, metric: Metric, class: Option<usize>) -> Option<Estimate> {
        if let Some(share) = metric.quantile() {
            return self.quantile_of(share, class);
        }
        let ratio = self.plain_ratio(metric, class)?;
        // A few long outages decide the weighted totals.
        let estimate = if self.design.strata.is_some() { ratio.skewed_estimate() } else { ratio.estimate() };
        Some(self.with_unseen(metric, class, estimate).map(|value| value.clamp(0.0, self.ceiling(metric))))
    }

    /// Sampled stretches keep no control variates, but the luck in their jobs' work can still be taken out.
    fn plain_ratio(&self, metric: Metric, class: Option<usize>) -> Option<Jackknife> {
        let ratio = self.sample.ratio(metric, class, &self.model)?;
        let is_of_all = class.is_none() || self.model.workload.jobs.len() == 1;
        let applies = self.design.strata.is_some() && metric == Metric::ResponseTime && is_of_all;
        let sharper = applies.then(|| self.sample.response_at(controls::known_work(&self.model)?)).flatten();
        Some(sharper.filter(|it| it.standard_error() < ratio.standard_error()).unwrap_or(ratio))
    }

    /// The most that a metric can be.
    pub(super) fn ceiling(&self, metric: Metric) -> f64 {
        let (least, most) = self.model.size_range();
        match (metric, self.design.until, self.warmup()) {
            // Where a draining node is not taken back, its successor comes up beside it.
            (Metric::NodesUp, ..) if least == most || self.model.departure().recalls => most.into(),
            (Metric::SloViolationTime, Until::Time(_), Warmup::Off | Warmup::Time(_)) => self.replication_seconds(),
            _ if metric.is_share() => 1.0,
            _ => f64::INFINITY,
        }
    }

    fn quantile_of(&self, share: f64, class: Option<usize>) -> Option<Estimate> {
        let (jackknife, bucket) = self.sample.quantile(share, class)?;
        // A high quantile is set by the few replications that met a long queue.
        let plain = self.with_unseen(Metric::ResponseTime, class, jackknife.skewed_estimate());
        // The interval is never narrower than what the histogram can resolve.
        let (low, high) =
            (plain.low.map(|low| low.clamp(0.0, bucket.low)), plain.high.map(|high| high.max(bucket.high)));
        Some(Estimate { low, high, ..plain })
    }

    /// The half-width of a metric as a share of its estimate. An availability counts as its distance from 1.
    pub(super) fn precision_of(&self, metric: Metric) -> Option<f64> {
        let estimate = self.loss(metric, None)?;
        estimate.half_width().map(|half_width| if half_width == 0.0 { 0.0 } else { half_width / estimate.mean })
    }

    pub(super) fn is_precise(&self) -> bool {
        let met = |precision: Precision| {
            self.precision_of(precision.metric).is_some_and(|reached| reached <= precision.relative)
        };
        !self.model.is_random() || self.precision.is_none_or(met)
    }
}

fn widened(estimate: Estimate, [below, above]: [f64; 2]) -> Estimate {
    Estimate { low: estimate.low.map(|low| low - below), high: estimate.high.map(|high| high + above), ..estimate }
}
