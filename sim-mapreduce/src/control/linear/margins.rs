use std::f64::consts::{FRAC_PI_4, PI, TAU};

use nalgebra::ComplexField;

use super::TransferFunction;

/// How far a loop is from instability.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Margins {
    /// Degrees of lag that can be added where the gain is 1. Absent if it never is.
    pub phase: Option<f64>,
    /// The frequency of that margin, in radians a sample.
    pub crossover: Option<f64>,
    /// The factor by which the gain can grow where the lag first reaches 180°. Absent if it never does.
    pub gain: Option<f64>,
}

/// A point of a Bode plot. The phase is unwrapped.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    angle: f64,
    pub(crate) gain: f64,
    pub(crate) phase: f64,
}

impl TransferFunction {
    /// The margins of this open loop under negative feedback.
    pub fn margins(&self) -> Margins {
        let crossovers = self.crossings(|point| point.gain - 1.0);
        let worst = crossovers.iter().min_by(|a, b| a.phase.total_cmp(&b.phase));
        Margins {
            phase: worst.map(|point| (PI + point.phase).to_degrees()),
            crossover: worst.map(|point| point.angle),
            gain: self.crossings(|point| point.phase + PI).first().map(|point| 1.0 / point.gain),
        }
    }

    /// The points where `excess` changes sign, by rising frequency.
    pub(crate) fn crossings(&self, excess: impl Fn(Point) -> f64) -> Vec<Point> {
        const DECADES: f64 = 8.0;
        const POINTS: u32 = 4000;
        let angle = |index| PI * 10_f64.powf(DECADES * (f64::from(index) / f64::from(POINTS) - 1.0));
        // Starting between −315° and 45° makes a wrong sign a lag of 180°, not a lead.
        let mut last = self.point(angle(0), Point { angle: 0.0, gain: 0.0, phase: FRAC_PI_4 - PI });
        let mut found = Vec::new();
        for index in 1..POINTS {
            let next = self.point(angle(index), last);
            let side = excess(last) > 0.0;
            if side != (excess(next) > 0.0) {
                let (low, _) = (0..40).fold((last, next), |(low, high), _| {
                    let middle = self.point(low.angle.midpoint(high.angle), low);
                    if side == (excess(middle) > 0.0) { (middle, high) } else { (low, middle) }
                });
                found.push(low);
            }
            last = next;
        }
        found
    }

    /// The point at `angle`, on the turn of phase that continues from `near`.
    fn point(&self, angle: f64, near: Point) -> Point {
        let value = self.at_frequency(angle);
        let expected = near.phase - self.delay as f64 * (angle - near.angle);
        let turns = ((expected - value.argument()) / TAU).round();
        Point { angle, gain: value.modulus(), phase: value.argument() + TAU * turns }
    }
}
