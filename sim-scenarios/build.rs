//! Lists the built-in scenarios and lessons for `include_str!`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, error::Error, fs};

fn sorted_entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn main() -> Result<(), Box<dyn Error>> {
    // `scenarios` links to the workspace's folder so that `cargo package` takes a copy. A checkout
    // on Windows may hold the link as a plain file.
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let root = package.join(if package.join("scenarios").is_dir() { "scenarios" } else { "../scenarios" });
    println!("cargo::rerun-if-changed={}", root.display());
    let mut list = String::new();
    for topic in sorted_entries(&root)?.into_iter().filter(|path| path.is_dir()) {
        for file in sorted_entries(&topic)?.into_iter().filter(|path| path.extension().is_some_and(|end| end == "ron"))
        {
            let [topic, name] = [&topic, &file].map(|path| path.file_stem().unwrap_or_default());
            writeln!(list, "Example {{ topic: {topic:?}, name: {name:?}, text: include_str!({file:?}) }},")?;
        }
    }
    let mut lessons = String::new();
    for folder in sorted_entries(&root.join("lessons"))?.into_iter().filter(|path| path.is_dir()) {
        let name = folder.file_name().unwrap_or_default();
        let [lesson, scenario] = ["lesson.ron", "scenario.ron"].map(|file| folder.join(file));
        writeln!(lessons, "({name:?}, include_str!({lesson:?}), include_str!({scenario:?})),")?;
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("lessons.rs"), format!("&[{lessons}]"))?;
    Ok(fs::write(out.join("examples.rs"), format!("&[{list}]"))?)
}
