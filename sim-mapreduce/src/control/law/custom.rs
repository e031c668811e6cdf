use std::fmt;
use std::sync::Arc;

use crate::control::{Controller, Setup};

type Make = dyn Fn(&Setup) -> Box<dyn Controller> + Send + Sync;

/// A law of one's own: a name, and a way to make a [`Controller`] for each run.
///
/// Its actions should follow from what it is shown, so that a seed fixes the results. Checking a
/// model makes no controller.
#[derive(Clone)]
pub struct Custom {
    pub(super) name: String,
    pub(super) sets_limit: bool,
    pub(super) make: Arc<Make>,
}

impl Custom {
    /// A law that sets the cluster's size only.
    pub fn new<C: Controller + 'static>(
        name: impl Into<String>,
        make: impl Fn(&Setup) -> C + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), sets_limit: false, make: Arc::new(move |setup| Box::new(make(setup))) }
    }

    /// Lets it set the proxy's limit too. A model is then checked, and its estimates are judged, as
    /// one in which jobs can be rejected.
    #[must_use]
    pub fn setting_limit(self) -> Self {
        Self { sets_limit: true, ..self }
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Custom").field("name", &self.name).finish_non_exhaustive()
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.make, &other.make) && self.sets_limit == other.sets_limit
    }
}
