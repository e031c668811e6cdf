//! What was read from files, kept for a study that reads one scenario many times over.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::value::Value;
use super::{Context, Scenario};
use crate::Result;

/// A value, and all else that reading it found.
type CacheEntry = (Box<dyn Any + Send>, Context);

/// By the value's kind and text.
#[derive(Debug, Default)]
pub(super) struct FileCache(Mutex<HashMap<(&'static str, String), CacheEntry>>);

impl Context {
    /// What `read` makes of a `value` of some `kind`, which names a file. A scenario that remembers opens that only the first time.
    pub(super) fn once<T: Any + Clone + Send>(
        &mut self,
        kind: &'static str,
        value: Value<'_>,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(memory) = self.memory.clone() else { return read(self) };
        let mut memory = memory.0.lock().expect("reading does not panic");
        let key = (kind, value.text().to_owned());
        if !memory.contains_key(&key) {
            let mut alone = Self { folder: self.folder.clone(), ..Self::default() };
            memory.insert(key.clone(), (Box::new(read(&mut alone)?), alone));
        }
        let (item, found) = &memory[&key];
        for (name, file) in &found.places {
            self.files.extend(self.places.insert(name.clone(), file.clone()).is_none().then(|| file.clone()));
        }
        let unseen: Vec<_> = found.recordings.iter().filter(|one| !self.recordings.contains(one)).cloned().collect();
        self.recordings.extend(unseen);
        self.readings.extend(found.readings.iter().cloned());
        self.notes.extend(found.notes.iter().cloned());
        Ok(item.downcast_ref::<T>().expect("a kind has one type").clone())
    }
}

impl Scenario {
    /// The same scenario, whose variants read each of its tables and traces only once between them.
    #[cfg(feature = "tuning")]
    pub(crate) fn remembering(&self) -> Self {
        let mut scenario = self.clone();
        scenario.context.memory = Some(Arc::default());
        scenario
    }
}

pub(super) type SharedCache = Option<Arc<FileCache>>;
