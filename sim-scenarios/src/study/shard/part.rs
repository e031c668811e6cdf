//! A shard's file: JSON that says what it is, around the work in a form that keeps every bit.
//!
//! That form is CBOR, which has the infinite numbers that JSON lacks, in gzip, whose checksum shows
//! any damage, in Base64.
//!
//! CBOR names each field, so the names of all that [`Work`] holds are part of the format, private
//! ones too. A new field needs a default, and a metric made from it must be undefined for older
//! shards. `stored.rs` tests the shards that each release left.

use std::io::{BufWriter, Read};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sim_mapreduce::experiment::Batch;

use super::label::Label;
use crate::scenario::Packed;
use crate::study::recording::PlotData;
use crate::study::{Outcome, Point};

const KIND: &str = "mrsim shard";
const FORMAT: u32 = 1;

/// What one shard found. Its JSON is for [`merge`](super::merge()).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    kind: String,
    format: u32,
    #[serde(flatten)]
    pub(crate) label: Label,
    pub(super) partial: bool,
    warnings: Vec<String>,
    data: String,
    #[serde(skip)]
    pub(crate) summary: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Work {
    Replications {
        /// In the first shard only.
        scenario: Option<Packed>,
        /// None if there were more shards than replications.
        batch: Option<Batch>,
        pictures: Box<PlotData>,
    },
    Points(Vec<Point>),
}

/// What is read first, since another file or a newer format may have anything else.
#[derive(Deserialize)]
struct Head {
    kind: String,
    format: u32,
}

impl Part {
    pub(super) fn new(label: Label, work: Work, summary: String, warnings: Vec<String>) -> Self {
        const IN_MEMORY: &str = "memory can be written";
        let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(3)));
        // With the label under the checksum too, a shard cannot be passed off as another.
        ciborium::into_writer(&(&label, work), &mut writer).expect(IN_MEMORY);
        let data = BASE64_STANDARD.encode(writer.into_inner().expect(IN_MEMORY).finish().expect(IN_MEMORY));
        Self { kind: KIND.to_owned(), format: FORMAT, label, partial: false, warnings, data, summary }
    }

    pub(super) fn interrupted(label: Label, checkpoint: Option<&Path>) -> Self {
        let resumes = checkpoint.map(|path| format!(", and it resumes from {}", path.display())).unwrap_or_default();
        let warnings = vec![format!("interrupted: this shard cannot be merged; run it again{resumes}")];
        let (data, summary) = (String::new(), "interrupted".to_owned());
        Self { kind: KIND.to_owned(), format: FORMAT, label, partial: true, warnings, data, summary }
    }

    /// The text of its file.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the keys are text") + "\n"
    }

    /// The error completes a sentence about the file.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        match serde_json::from_str::<Head>(text) {
            _ if text.trim().is_empty() => Err("is empty".to_owned()),
            Err(error) if error.is_eof() => Err("is cut short".to_owned()),
            Ok(Head { kind, format }) if kind == KIND && format > FORMAT => {
                Err(format!("is in format {format}, from a newer mrsim"))
            }
            Ok(Head { kind, .. }) if kind == KIND => serde_json::from_str(text)
                .ok()
                .filter(|part: &Self| (1..=part.label.shards).contains(&part.label.shard))
                .ok_or_else(|| "is damaged".to_owned()),
            Err(error) if text.contains(KIND) => Err(format!("is damaged, or holds more than a shard ({error})")),
            _ => Err("is not a shard".to_owned()),
        }
    }

    /// None if it is not as it was written.
    pub(super) fn work(&self) -> Option<Work> {
        let (label, work): (Label, Work) = self.decode()?;
        (label == self.label).then_some(work)
    }

    pub(super) fn decode<T: DeserializeOwned>(&self) -> Option<T> {
        let mut bytes = Vec::new();
        GzDecoder::new(BASE64_STANDARD.decode(&self.data).ok()?.as_slice()).read_to_end(&mut bytes).ok()?;
        ciborium::from_reader(bytes.as_slice()).ok()
    }
}

impl Outcome for Part {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn is_partial(&self) -> bool {
        self.partial
    }
}
