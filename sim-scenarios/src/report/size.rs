use super::figure::{Axis, Figure, Mark, Panel, Series, plain};
use super::{Page, Report};
use crate::study::{Sizing, Target};
use crate::text::words::{limit, subject};

impl Report for Sizing {
    fn page(&self) -> Page {
        let figures = self.targets.iter().enumerate().map(|(index, target)| self.figure(index, target)).collect();
        let title = format!("{}: how many {}", self.name, self.resource.plural());
        Page::new(title, self, figures, vec![self.scenario.clone()])
    }
}

impl Sizing {
    fn figure(&self, index: usize, target: &Target) -> Figure {
        let is_loss = target.metric.is_availability();
        let values = self.trials.iter().filter_map(|trial| {
            let value = trial.targets.iter().find(|finding| finding.target == *target)?.value();
            Some((f64::from(trial.size), if is_loss { value.complement() } else { value }))
        });
        let path = values.clone().map(|(size, value)| (size, value.drawn().unwrap_or(plain(f64::NAN))));
        let mut series = vec![Series::new("", 0, Mark::Dotted, path)];
        series.extend(Series::by_source("", 0, Mark::Points, values.clone()));
        let (y, level) = match target.is_share_of_time {
            true => (Axis::percent_over_the_slo(), 100.0 * target.bound),
            false => (Axis::telling(target.metric), if is_loss { 1.0 - target.bound } else { target.bound }),
        };
        let panel = Panel {
            hlines: vec![level],
            hline_label: format!("target: {}", limit(target)),
            vlines: self.size.into_iter().map(f64::from).collect(),
            vline_label: format!("fewest {} for all targets", self.resource.plural()),
            ..Panel::fitted(y, series)
        };
        let x = Axis::new(self.resource.plural()).log_if_wide(values.map(|point| point.0));
        let caption = format!("The sizes that were tried for {} to be {}.", subject(target), limit(target));
        Figure::new(format!("target-{}", index + 1), caption, x, vec![panel])
    }
}
