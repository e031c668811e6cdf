//! The lab for a host without files or sockets, such as a browser's worker.

use serde::Deserialize;
use serde_json::{Value, json};
use sim_mapreduce::experiment::Progress;

use super::{Lab, checks, complaint, limits};
use crate::Error;
use crate::scenario::lesson::Lesson;

/// A lab that starts without lessons. It takes JSON, and replies with an `answer` or an `error`.
#[derive(Default)]
pub struct EmbeddedLab(Lab);

/// A lesson's folder.
#[derive(Deserialize)]
struct Folder {
    id: String,
    /// The bytes of `lesson.ron` and `scenario.ron`.
    files: [Vec<u8>; 2],
    /// One worker tries each lesson out, and the others need not.
    is_tried: bool,
}

impl EmbeddedLab {
    /// The milliseconds after which a host should interrupt a request.
    pub const PATIENCE_MS: f64 = limits::REQUEST_TIME.as_millis() as f64;

    /// Adds a lesson. An error quotes the line at fault.
    pub fn add_lesson(&mut self, folder: &[u8]) -> Value {
        let lesson = serde_json::from_slice(folder).map_err(Error::input).and_then(|folder: Folder| {
            let checks = Some(&checks::CHECKS).filter(|_| !folder.is_tried);
            Lesson::of_files(&folder.id, folder.files.each_ref().map(Vec::as_slice), checks)
        });
        match lesson {
            Ok(lesson) => {
                self.0.add(lesson);
                json!({ "answer": null })
            }
            Err(error) => json!({ "error": { "message": error.unlabelled() } }),
        }
    }

    /// Answers a request of the page.
    pub fn answer(&self, request: &[u8], progress: &dyn Progress) -> Value {
        match self.0.answer(request, progress) {
            Ok(answer) => json!({ "answer": answer }),
            Err(error) => json!({ "error": complaint(&error) }),
        }
    }
}
