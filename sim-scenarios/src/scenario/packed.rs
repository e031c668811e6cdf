//! A scenario with all that it reads, for a machine that has none of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sim_mapreduce::control::{Action, ControlError, Controller, Custom, Journal, Law, Observation};

use super::{Context, LawSource, RonDocument, Scenario};
use crate::input::text::TextFile;
use crate::{Error, Result};

/// What a scenario is besides its name and text. Unpacked, it can describe results; it cannot be run
/// if its law was given from outside.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Packed {
    files: BTreeMap<String, ByteBuf>,
    notes: Vec<String>,
    /// The name of a law from outside, and whether it sets the proxy's limit.
    law: Option<(String, bool)>,
}

/// Stands in for a law that has done its work elsewhere.
struct StubController;

impl Controller for StubController {
    fn decide(&mut self, _: &Observation, _: &mut Journal) -> Result<Action, ControlError> {
        Err(ControlError::new("this law is known only by its name"))
    }
}

impl Scenario {
    /// The files that it names, by the names that they have in its text.
    pub(crate) fn named_files(&self) -> &BTreeMap<String, PathBuf> {
        &self.context.places
    }

    /// The name of a law from [`Self::with_law`], and whether it sets the proxy's limit.
    pub(crate) fn given_law(&self) -> Option<(String, bool)> {
        let LawSource::Given(law) = &self.context.law else { return None };
        Some((law.name().to_owned(), law.sets_limit(&self.model.setup())))
    }

    pub(crate) fn pack(&self) -> Result<Packed> {
        let read = |(name, path): (&String, &PathBuf)| match std::fs::read(path) {
            Ok(bytes) => Ok((name.clone(), ByteBuf::from(bytes))),
            Err(error) => Err(Error::input(format_args!("cannot read {}: {error}", path.display()))),
        };
        let files = self.named_files().iter().map(read).collect::<Result<_>>()?;
        Ok(Packed { files, notes: self.context.notes.clone(), law: self.given_law() })
    }
}

impl Packed {
    pub(crate) fn unpack(self, name: &str, text: &str) -> Result<Scenario> {
        let no_room = |error| Error::run(format_args!("cannot write a temporary file: {error}"));
        let (mut context, mut copies) = (Context::default(), Vec::new());
        for (name, bytes) in self.files {
            let copy = tempfile::NamedTempFile::new().map_err(no_room)?.into_temp_path();
            std::fs::write(&copy, bytes).map_err(no_room)?;
            context.places.insert(name, copy.to_path_buf());
            copies.push(copy);
        }
        context.law = self.law.map_or(LawSource::Awaited, |(name, sets_limit)| {
            let law = Custom::new(name, |_| StubController);
            LawSource::Given(Box::new(Law::Custom(if sets_limit { law.setting_limit() } else { law })))
        });
        let document = RonDocument::new(TextFile { name: name.to_owned(), text: text.to_owned() })?;
        let mut scenario = Scenario::read(document, context, &[])?;
        (scenario.name, scenario.context.notes) = (name.to_owned(), self.notes);
        Ok(scenario)
    }
}
