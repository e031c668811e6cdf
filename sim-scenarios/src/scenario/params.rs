//! The `params` section, and the formulas that use it, as in `work: Exp(mean: "{50 / k}")`.

use super::document::RonDocument;
use super::formula;
use super::rewrite::strings;
use super::value::Value;
use crate::Result;

/// The formulas in `document`, each with its quotes.
pub(super) fn formulas(document: &RonDocument) -> Vec<&str> {
    strings(document).into_iter().filter(|literal| literal.starts_with("\"{")).collect()
}

/// Whether `document` has a parameter of this name.
pub(super) fn has(document: &RonDocument, name: &str) -> bool {
    document.root().child("params").and_then(|params| params.child(name)).is_some()
}

/// A copy of `document` with each formula's value in its place. None if it has no `params`.
pub(super) fn filled(document: &RonDocument, notes: &mut Vec<String>) -> Result<Option<RonDocument>> {
    let Some(section) = document.root().child("params").filter(|it| !it.is_none()) else { return Ok(None) };
    let mut params: Vec<(&str, f64)> = Vec::new();
    for (name, value) in section.named_parts().ok_or_else(|| section.expected("named numbers", "(k: 10)"))? {
        if params.iter().any(|earlier| earlier.0.eq_ignore_ascii_case(name)) {
            return Err(value.error("this parameter is given twice").help("keep one"));
        }
        let number = value.text().replace('_', "").parse().or_else(|_| value.time()).or_else(|_| value.rate());
        params.push((name, number.map_err(|_| value.expected("a number, a time or a rate", "10 or \"15min\""))?));
    }
    let formulas = formulas(document);
    let words = || formulas.iter().flat_map(|formula| formula.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let unused = params.iter().filter(|param| !words().any(|word| word == param.0));
    notes.extend(unused.map(|(name, _)| format!("no formula uses `params.{name}`, so it changes nothing")));
    let mut filled = document.clone();
    // From the last to the first, so that the earlier places stay true.
    for &literal in formulas.iter().rev() {
        let text = formula::fill("parameter", literal, &params).map_err(|cause| {
            let names = Vec::from_iter(params.iter().map(|param| param.0));
            Value::new(document, literal).error(cause).help(format_args!("`params` has {}", names.join(", ")))
        })?;
        // With a unit, as in "{k}min", it keeps its quotes.
        let number = Some(text.trim_matches('"')).filter(|bare| bare.parse::<f64>().is_ok());
        filled.replace(document.span(literal), number.unwrap_or(&text));
    }
    Ok(Some(filled))
}
