/// The area under a quantity that changes in steps. It starts at 0, at time 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimeIntegral {
    value: f64,
    since: f64,
    area: f64,
}

impl TimeIntegral {
    /// The quantity's current value.
    #[inline]
    pub fn value(&self) -> f64 {
        self.value
    }

    /// Gives the quantity a new value from `now` on.
    #[inline]
    pub fn set(&mut self, now: f64, value: f64) {
        *self = Self { value, since: now, area: self.until(now) };
    }

    /// Changes the quantity by `change` from `now` on.
    #[inline]
    pub fn add(&mut self, now: f64, change: f64) {
        self.set(now, self.value + change);
    }

    /// The area up to `now`, which is not before the last change.
    #[inline]
    pub fn until(&self, now: f64) -> f64 {
        self.area + self.value * (now - self.since)
    }
}
