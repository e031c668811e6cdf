//! The messages of the protocol, and what is wrong with those that break it.

use serde::Serialize;
use serde_json::{Map, Value};
use sim_mapreduce::control::{Action, Limit, Observation, Setup};

use crate::error::nearest;
use crate::output::printable;

/// Goes up only if an agent written for the last one could break. New keys do not count.
const VERSION: u32 = 1;
const MAX_MARK: usize = 64;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Question<'a> {
    Start { protocol: u32, setup: &'a Setup },
    Sample { sample: u64, observation: &'a Observation },
}

/// An answer to a sample.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Answer {
    pub(super) action: Action,
    pub(super) marks: Vec<String>,
    pub(super) warning: Option<String>,
}

/// What an agent did wrong, as words that follow its name, and what to try.
#[derive(Debug)]
pub(super) struct Violation {
    pub(super) what: String,
    pub(super) help: &'static str,
}

pub(super) fn start(setup: &Setup) -> String {
    line(&Question::Start { protocol: VERSION, setup })
}

pub(super) fn sample(sample: u64, observation: &Observation) -> String {
    line(&Question::Sample { sample, observation })
}

fn line(question: &Question<'_>) -> String {
    serde_json::to_string(question).expect("the keys are text")
}

pub(super) fn read_greeting(line: &str) -> Result<(), Violation> {
    let help = r#"answer the `start` message with {"protocol": 1}"#;
    match Reply::parse(line, &["protocol"], help)?.get("protocol").and_then(whole) {
        Some(version) if version == u64::from(VERSION) => Ok(()),
        Some(version) => Err(Violation {
            what: format!("speaks protocol {version}, but this mrsim speaks only {VERSION}"),
            help: "change the agent, or install the mrsim that it was written for",
        }),
        None => Err(nonsense(line, "it gives no number as `protocol`", help)),
    }
}

pub(super) fn read_answer(line: &str, sample: u64, may_set_limit: bool) -> Result<Answer, Violation> {
    let help = r#"answer each sample once, with its number, as in {"sample": 1, "nodes": 20}"#;
    let reply = Reply::parse(line, &["sample", "nodes", "max_jobs", "marks", "warning"], help)?;
    // Without the number, one line too many would delay every later action unnoticed.
    if reply.get("sample").and_then(whole) != Some(sample) {
        return Err(nonsense(line, &format!("`sample` should be {sample}"), help));
    }
    let mut action = Action::HOLD;
    action.nodes =
        reply.read("nodes", "a whole number of at least 0", "round it, and keep it from going negative", count)?;
    action.max_jobs =
        reply.read("max_jobs", "a whole number of at least 0", r#"round it, or send "off" for no limit"#, limit)?;
    if action.max_jobs.is_some() && !may_set_limit {
        return Err(nonsense(line, "it may not set `max_jobs`", "allow that with --agent-sets-limit"));
    }
    let names = format!("a list of names of 1 to {MAX_MARK} bytes");
    let marks = reply.read("marks", &names, r#"write it as in "marks": ["saturated"]"#, marks)?;
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let warning = reply.read("warning", "text", r#"write it as in "warning": "no plan was found""#, text)?;
    Ok(Answer { action, marks: marks.unwrap_or_default(), warning })
}

struct Reply<'a> {
    line: &'a str,
    fields: Map<String, Value>,
}

impl<'a> Reply<'a> {
    fn parse(line: &'a str, keys: &[&str], help: &'static str) -> Result<Self, Violation> {
        let fields: Map<_, _> = serde_json::from_str(line).map_err(|_| {
            let help = "write one JSON object a line, with no NaN, on stdout, and all else on stderr";
            nonsense(line, "that is not a JSON object", help)
        })?;
        let Some(key) = fields.keys().find(|key| !keys.contains(&key.as_str())) else {
            return Ok(Self { line, fields });
        };
        let hint = match nearest(key, keys) {
            Some(known) => format!("did you mean `{known}`?"),
            None => format!("expected one of: {}", keys.join(", ")),
        };
        Err(nonsense(line, &format!("the key {} is unknown ({hint})", quoted(key)), help))
    }

    /// Matlab has no null: it writes its empty values as `[]` and `""`.
    fn get(&self, key: &str) -> Option<&Value> {
        self.fields
            .get(key)
            .filter(|value| !(value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty)))
    }

    fn read<T>(
        &self,
        key: &str,
        wanted: &str,
        help: &'static str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, Violation> {
        let refusal = || nonsense(self.line, &format!("`{key}` should be {wanted}"), help);
        self.get(key).map(|value| read(value).ok_or_else(refusal)).transpose()
    }
}

/// Matlab's numbers are all floating-point, so `20.0` and `2e1` count.
fn whole(value: &Value) -> Option<u64> {
    value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u64)
}

fn count(value: &Value) -> Option<u32> {
    whole(value).map(|count| count.try_into().unwrap_or(u32::MAX))
}

fn limit(value: &Value) -> Option<Limit> {
    if value == "off" { Some(Limit::Off) } else { count(value).map(Limit::Jobs) }
}

/// Matlab writes a list of one as its item.
fn marks(value: &Value) -> Option<Vec<String>> {
    let name = |item: &Value| item.as_str().filter(|name| (1..=MAX_MARK).contains(&name.len())).map(printable);
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(name).collect()
}

fn nonsense(line: &str, reason: &str, help: &'static str) -> Violation {
    Violation { what: format!("said {}, but {reason}", quoted(line)), help }
}

/// The start of an agent's text, fit for a terminal.
pub(super) fn quoted(text: &str) -> String {
    format!("`{}`", excerpt(text, 100))
}

pub(super) fn excerpt(text: &str, bytes: usize) -> String {
    let text = printable(text);
    if text.len() > bytes { format!("{}…", &text[..text.floor_char_boundary(bytes)]) } else { text }
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn answer(fields: &str) -> Result<Answer, Violation> {
        read_answer(&format!(r#"{{"sample": 7.0, {fields}}}"#), 7, true)
    }

    #[test]
    fn matlab_s_spellings_are_understood() {
        assert_eq!(answer(r#""nodes": [], "max_jobs": null, "marks": [], "warning": """#).unwrap(), Answer::default());
        let full = answer(r#""nodes": 20.0, "max_jobs": 1E+1, "marks": "hot""#).unwrap();
        assert_eq!((full.action, full.marks), (Action::resize(20).with_limit(Limit::Jobs(10)), vec!["hot".to_owned()]));
        assert_eq!(answer(r#""nodes": -0.0"#).unwrap().action, Action::resize(0));
        assert_eq!(answer(r#""nodes": 1e30"#).unwrap().action, Action::resize(u32::MAX));
        assert_eq!(answer(r#""max_jobs": "off""#).unwrap().action, Action::HOLD.with_limit(Limit::Off));
    }

    #[test]
    fn a_wrong_field_is_named() {
        for (fields, reason) in [
            (r#""nodes": 20.5"#, "`nodes` should be a whole number"),
            (r#""nodes": -1"#, "`nodes` should be a whole number"),
            (r#""nodes": "20""#, "`nodes` should be a whole number"),
            (r#""nodes": NaN"#, "not a JSON object"),
            (r#""node": 20"#, "did you mean `nodes`?"),
            (r#""max_jobs": true"#, "`max_jobs` should be"),
            (r#""marks": ["a", 1]"#, "`marks` should be"),
            (r#""warning": 1"#, "`warning` should be text"),
        ] {
            let what = answer(fields).unwrap_err().what;
            assert!(what.contains(reason) && what.contains(fields), "{what}");
        }
    }

    #[test]
    fn any_answer_is_read_or_refused_in_a_short_plain_message() {
        let key = "sample|protocol|nodes|max_jobs|marks|warning|.{0,300}";
        let scalar = r#"7|-?[0-9]{1,30}(\.[0-9])?(e-?[0-9]{1,3})?|null|true|"off"|"(\\u001b|\\ud800|\PC){0,200}""#;
        let field = format!(r#", "({key})": (({scalar})|\[({scalar})?\]|\[{{200}}|.{{0,9}})"#);
        let lines = proptest::string::string_regex(&format!(r#"\{{"sample": 7({field}){{0,3}}\}}"#)).unwrap();
        let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        proptest::proptest!(config, |(line in lines)| {
            let answer = read_answer(&line, 7, true).map_or_else(|fault| fault.what, |answer| answer.marks.concat());
            for text in read_greeting(&line).err().map(|fault| fault.what).into_iter().chain([answer]) {
                assert!(text.len() < 500 && !text.contains(char::is_control), "{text:?}");
            }
        });
    }

    #[test]
    fn the_manual_lists_every_key_that_is_sent() {
        fn keys(value: &Value) -> Vec<String> {
            let fields = value.as_object().into_iter().flatten();
            fields.flat_map(|(key, inner)| keys(inner).into_iter().chain([key.clone()])).collect()
        }
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference/agents.md")).unwrap();
        for message in [start(&Setup::new(1, 2)), sample(1, &Observation::default())] {
            for key in keys(&serde_json::from_str(&message).unwrap()) {
                assert!(manual.contains(&format!("`{key}`")), "docs/reference/agents.md lacks `{key}`");
            }
        }
    }
}
