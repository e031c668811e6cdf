//! The checks of a job's links and their stages. Paths are those of the scenario language.

use std::collections::HashSet;
use std::fmt::{Display, from_fn};

use sim_core::{Distribution, MAX_TIME};

use super::{Link, ListedLink, TaskList, limits};
use crate::check::{Checked, require, within};

pub(super) fn chain<L>(job: &dyn Display, links: &[L], check: fn(&dyn Display, &L) -> Checked) -> Checked {
    let Some((first, then)) = links.split_first() else { return require(false, job, "a job needs a link", "add one") };
    within(format_args!("{job}.then"), then.len() as f64, 0.0, limits::CHAIN as f64)?;
    check(job, first)?;
    then.iter().enumerate().try_for_each(|(index, link)| check(&format_args!("{job}.then[{index}]"), link))
}

pub(super) fn link(path: &dyn Display, link: &Link) -> Checked {
    graph(path, link.stages.iter().map(|stage| (stage.name.as_deref(), &stage.after[..], stage.first_wave)))?;
    link.stages.iter().enumerate().try_for_each(|(index, stage)| match stage.name {
        Some(_) => {
            task_count(&format!("{path}.stages[{index}].tasks"), &stage.tasks, "a stage needs a task", "use at least 1")
        }
        None => {
            let help = "use at least 1; for jobs without reduce tasks, leave `reduce` out";
            task_count(&format!("{path}.{}.tasks", stage.name()), &stage.tasks, "a phase needs a task", help)
        }
    })
}

fn task_count(path: &str, tasks: &Distribution, reason: &str, help: &str) -> Checked {
    require(tasks.constant() != Some(0.0), path, reason, help)?;
    let most = tasks.support().1;
    within(path, if most.is_finite() { most } else { tasks.mean() }, 0.0, limits::TASKS)
}

pub(super) fn listed_link(path: &dyn Display, link: &ListedLink) -> Checked {
    const LIST_THEM: &str = "list each task's work, such as [10, 12]";
    within(format_args!("{path}.setup"), link.setup, 0.0, MAX_TIME)?;
    graph(path, link.stages.iter().map(|stage| (stage.name.as_deref(), &stage.after[..], stage.first_wave)))?;
    link.stages.iter().enumerate().try_for_each(|(index, stage)| {
        let (tasks, shuffles) = (stage.work.count(), stage.shuffle.count());
        let work = from_fn(|f| match stage.name {
            Some(_) => write!(f, "{path}.stages[{index}].work"),
            None => write!(f, "{path}.{}", stage.name()),
        });
        require(
            shuffles == 0 || shuffles == tasks,
            format_args!("{path}.shuffle"),
            format_args!("`shuffle` lists {shuffles} tasks but `reduce` lists {tasks}"),
            "give one shuffle time for each reduce task, or none",
        )?;
        within(format_args!("{path}.stages[{index}].delay"), stage.delay, 0.0, MAX_TIME)?;
        let reason = if stage.name.is_some() { "a stage needs a task or a delay" } else { "a job needs a map task" };
        require(tasks > 0 || stage.delay > 0.0, &work, reason, LIST_THEM)?;
        task_list(&format_args!("{path}.shuffle"), &stage.shuffle)?;
        task_list(&work, &stage.work)
    })
}

fn task_list(path: &dyn Display, tasks: &TaskList) -> Checked {
    within(path, tasks.count() as f64, 0.0, limits::TASKS)?;
    let works = match tasks {
        TaskList::Equal { work, .. } => std::slice::from_ref(work),
        TaskList::Each(works) => works,
    };
    works.iter().try_for_each(|&work| within(path, work, 0.0, MAX_TIME))
}

/// Each stage is given by its name, its inputs and its first wave.
fn graph<'a>(link: &dyn Display, stages: impl Iterator<Item = (Option<&'a str>, &'a [usize], f64)> + Clone) -> Checked {
    let (path, mut names) = (&format_args!("{link}.stages"), HashSet::new());
    require(stages.clone().next().is_some(), path, "a job needs a stage", "add one")?;
    if stages.clone().all(|(name, ..)| name.is_none()) {
        return Ok(());
    }
    for (index, (name, after, first_wave)) in stages.enumerate() {
        let help = "remove one, or write the map and the reduce as two stages";
        require(name.is_some(), path, "a job has either `stages`, or `map` and `reduce`", help)?;
        let name = name.unwrap_or_default();
        let reason = format_args!("a job's stages are over the limit of {}", limits::STAGES);
        require(index < limits::STAGES, path, reason, "merge stages, or split the job")?;
        within(format_args!("{path}[{index}].first_wave"), first_wave, 0.0, MAX_TIME)?;
        let reason = format_args!("two stages are named {name:?}");
        require(names.insert(name), format_args!("{path}[{index}].name"), reason, "give each a name of its own")?;
        require(
            after.iter().all(|&earlier| earlier < index),
            format_args!("{path}[{index}].after"),
            "a stage can only come after earlier ones",
            "list each stage below those that it waits for",
        )?;
    }
    Ok(())
}
