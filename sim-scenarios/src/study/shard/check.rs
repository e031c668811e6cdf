//! Checks that the shards are of one study, and that each is there once.

use std::collections::{BTreeMap, HashMap};

use super::Part;
use crate::output::printable;
use crate::study::argument::SHARD;
use crate::{Error, Result};

/// How many files' faults are spelt out.
const FAULTS_SHOWN: usize = 3;

/// A part, and what to call it in a message.
pub(super) struct Named {
    pub(super) name: String,
    pub(super) part: Part,
}

/// Every shard in order, or an error that names the files at fault and the shards that are missing.
pub(super) fn complete(texts: impl Iterator<Item = Result<(String, impl AsRef<str>)>>) -> Result<Vec<Named>> {
    let (mut parts, mut faults) = (Vec::new(), Vec::new());
    for text in texts {
        let (name, text) = text?;
        match Part::parse(text.as_ref()) {
            Ok(part) => parts.push(Named { name, part }),
            Err(fault) => faults.push(format!("{name} {fault}")),
        }
    }
    let Some(usual) = most_usual(&parts) else { return Err(refusal(faults, &[])) };
    let (mut present, mut files) = (BTreeMap::new(), HashMap::new());
    for Named { name, part: Part { label, partial, .. } } in &parts {
        if let Some(difference) = label.difference(&usual.part.label) {
            faults.push(format!("{name} does not match {}: {difference}", usual.name));
        } else if *partial {
            faults.push(format!("{name} was interrupted"));
        } else if let Some(other) = present.insert(label.shard, name) {
            faults.push(format!("shard {} is a duplicate, in both {other} and {name}", label.shard));
        } else {
            for (file, hash) in &label.files {
                let (first_hash, first) = *files.entry(file).or_insert((hash, name));
                if hash != first_hash {
                    faults.push(format!("{name} does not match {first}: the contents of {file} differ"));
                }
            }
        }
    }
    let missing = gaps(present.into_keys(), usual.part.label.shards);
    if !faults.is_empty() || !missing.is_empty() {
        return Err(refusal(faults, &missing));
    }
    parts.sort_by_key(|named| named.part.label.shard);
    Ok(parts)
}

/// The first part of the study that most belong to, so that the odd one gets the blame.
fn most_usual(parts: &[Named]) -> Option<&Named> {
    fn study(Named { part: Part { label, .. }, .. }: &Named) -> impl Eq + std::hash::Hash {
        (&label.version, label.shards, &label.scenario, &label.law, label.sweep.as_ref().map(|grid| &grid.settings))
    }
    let mut counts = HashMap::<_, usize>::new();
    parts.iter().for_each(|named| *counts.entry(study(named)).or_default() += 1);
    parts.iter().rev().max_by_key(|named| counts[&study(named)])
}

/// The first and last of each stretch of 1 to `count` that the sorted `present` leave out.
fn gaps(present: impl Iterator<Item = u32>, count: u32) -> Vec<[u64; 2]> {
    let marks: Vec<_> = [0].into_iter().chain(present.map(u64::from)).chain([u64::from(count) + 1]).collect();
    marks.windows(2).filter(|pair| pair[0] + 1 < pair[1]).map(|pair| [pair[0] + 1, pair[1] - 1]).collect()
}

fn refusal(mut faults: Vec<String>, missing: &[[u64; 2]]) -> Error {
    let more = faults.len().saturating_sub(FAULTS_SHOWN);
    faults.truncate(FAULTS_SHOWN);
    faults.extend((more > 0).then(|| format!("{more} more cannot be used")));
    // As Slurm's --array takes them.
    let stretch = |&[first, last]: &[u64; 2]| if first == last { first.to_string() } else { format!("{first}-{last}") };
    let list = missing.iter().map(stretch).collect::<Vec<_>>().join(",");
    let help = match missing {
        [] if faults.is_empty() => {
            return Error::input("there are no shards to merge").help(format_args!("make them with {SHARD}"));
        }
        [] => format!("give each shard of one study once, as the same command with {SHARD} wrote it"),
        _ => format!("run the same command again with {SHARD} I/N for I in {list}"),
    };
    faults.extend(match missing {
        [] => None,
        [[first, last]] if first == last => Some(format!("shard {list} is missing")),
        _ => Some(format!("shards {list} are missing")),
    });
    Error::input(format_args!("cannot merge: {}", printable(&faults.join("; ")))).help(help)
}
