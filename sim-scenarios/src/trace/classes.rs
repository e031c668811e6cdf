//! Gives listed jobs their classes.

use std::collections::HashMap;

use sim_mapreduce::model::{JobList, ListedJob};
use unicode_normalization::UnicodeNormalization;

/// Builds a list, numbering classes as they first appear.
#[derive(Default)]
pub(crate) struct ListBuilder {
    pub(crate) list: JobList,
    numbers: HashMap<String, usize>,
}

impl ListBuilder {
    /// Adds a job. Names that differ only in letter case or in how accents are stored are one class.
    pub(crate) fn push(&mut self, mut job: ListedJob, class: &str) {
        let class = if class.is_empty() { "job" } else { class };
        job.class = *self.numbers.entry(class.nfkc().flat_map(char::to_lowercase).collect()).or_insert_with(|| {
            self.list.classes.push(class.nfc().collect());
            self.list.classes.len() - 1
        });
        self.list.jobs.push(job);
    }
}

/// A class for a job known only by its bytes. Such jobs differ too much for one mean to say much.
pub(super) fn by_size(job: &ListedJob) -> &'static str {
    size_name(job.links[0].stages[0].work.count())
}

pub(crate) fn size_name(maps: usize) -> &'static str {
    match maps {
        ..=10 => "small",
        11..=1000 => "medium",
        _ => "large",
    }
}
