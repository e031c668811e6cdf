//! The README and the manual: their commands and examples work, and their links lead somewhere.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use sim_scenarios::{Scenario, Setting};

use crate::support::Desk;

pub(crate) const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[derive(Default)]
pub(crate) struct Page {
    path: PathBuf,
    /// Each block of code with its language. A whole command in the running text counts as a block.
    pub(crate) blocks: Vec<(String, String)>,
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Page {
    pub(crate) fn read(path: &Path) -> Self {
        let (markdown, mut page) =
            (std::fs::read_to_string(path).unwrap(), Self { path: path.into(), ..Self::default() });
        let (mut language, mut text) = (String::new(), String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into())
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (language, text) = (name.into(), String::new())
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((std::mem::take(&mut language), text.clone())),
                Event::Code(code) if is_whole_command(&code) => page.blocks.push(("sh".into(), code.into())),
                Event::Text(more) | Event::Code(more) => text += &more,
                _ => {}
            }
        }
        page
    }

    fn all_in(folder: &str) -> impl Iterator<Item = Self> {
        let files = walkdir::WalkDir::new(Path::new(CHECKOUT).join(folder)).sort_by_file_name().into_iter();
        let files = files.map(|entry| entry.unwrap().into_path());
        files.filter(|path| path.extension().is_some_and(|ending| ending == "md")).map(|path| Self::read(&path))
    }

    fn manual() -> impl Iterator<Item = Self> {
        Self::all_in("README.md").chain(Self::all_in("CONTRIBUTING.md")).chain(Self::all_in("docs"))
    }

    /// The tutorials have a test of their own.
    fn with_examples() -> impl Iterator<Item = Self> {
        Self::manual().filter(|page| !page.path.iter().any(|part| part == "tutorials"))
    }
}

/// As GitHub makes it of a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

/// Not a command's name and flags alone, nor a pattern such as `mrsim check FILE`.
fn is_whole_command(code: &str) -> bool {
    let is_blank = |word: &str| word.contains('…') || (word.len() > 1 && word.chars().take(2).all(char::is_uppercase));
    let has_argument = code.split(' ').skip(2).any(|word| !word.starts_with('-'));
    code.starts_with("mrsim ") && has_argument && !code.split([' ', '=']).any(is_blank)
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut checked = 0;
    for page in
        Page::manual().chain(Page::all_in("results")).filter(|page| !page.path.iter().any(|part| part == "quick"))
    {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let resolves =
                target.exists() && (anchor.is_empty() || Page::read(&target).anchors.contains(&anchor.into()));
            assert!(resolves, "{}: {link}", page.path.display());
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked}");
}

/// A desk with a small stand-in for each file of the reader's that the manual names.
fn desk() -> Desk {
    let desk = crate::formats::desk(1);
    for (name, stand_in) in [
        ("scenario.ron", "queue.ron"),
        ("monday.csv", "measured.csv"),
        ("tuesday.csv", "measured.csv"),
        ("history/monday/jobs.json", "monday.json"),
        ("history/tuesday/jobs.json", "tuesday.json"),
        ("LA-UR-05-7318-failure-data-1996-2005.csv", "outages.csv"),
        ("FB-2010_samples_24_times_1hr_0.tsv", "swim.tsv"),
    ] {
        std::fs::create_dir_all(desk.path(name).parent().unwrap()).unwrap();
        desk.write(name, desk.read(stand_in));
    }
    desk.write("taxi.ron", include_str!("../../../docs/guides/taxi.ron"));
    desk.write("nyc_taxi.csv", include_str!("../../src/reproduce/weeks/taxi.csv"));
    let rows = (1..16).map(|minute| format!("2014-09-08 00:{minute:02}:00,20,55%,{} s\n", 200 + minute));
    desk.write("cluster.csv", "Time,replicas,cpu,latency\n".to_owned() + &rows.collect::<String>());
    std::fs::create_dir(desk.path("spark-events")).unwrap();
    for (name, start) in [("spark-events/app-1", 0.0), ("spark-events/app-2", 600.0)] {
        desk.write(name, crate::spark_logs::report(name, start).text());
    }
    desk
}

/// Writes a few lines of a scenario, each a field, into a whole one.
fn completed(desk: &Desk, fields: &str) -> Scenario {
    let setting = |line: &str| {
        let (field, value) = line.trim_end_matches(',').split_once(':').unwrap();
        let section = if ["arrivals", "jobs"].contains(&field) { "workload." } else { "" };
        Setting::new(&format!("{section}{field}"), value)
    };
    // A field goes on over the lines that are indented, and the one that closes it.
    let fields = fields.replace("\n ", " ").replace("\n]", "]");
    Scenario::load(desk.path("hpa.ron"), &fields.lines().map(setting).collect::<Vec<_>>()).unwrap()
}

#[test]
fn every_scenario_and_table_runs() {
    let (desk, mut checked) = (desk(), 0);
    for (language, text) in Page::with_examples().flat_map(|page| page.blocks) {
        let (file, line) = match language.as_str() {
            "ron" if text.contains("operating_point") => (text, "linear day --plant block.ron"),
            "ron" if text.starts_with('(') => (text, "run block.ron --set run=(replications:1)"),
            "ron" => (completed(&desk, &text).text().to_owned(), "run block.ron"),
            "csv" if text.starts_with("submit") => (text, "run table.ron --set workload.arrivals.path=block.csv"),
            "csv" if text.starts_with("time") => {
                (text, "check sessions.ron --set workload.arrivals.rate=Csv(path:\"block.csv\",sum:true)")
            }
            "csv" if text.starts_with("node") => (text, "import block.csv --outages"),
            "csv" => (text, "validate mm1 --set run.until=Jobs(1000) --predictions block.csv"),
            _ => continue,
        };
        let done = desk.write(&format!("block.{language}"), &file).run(line);
        // So short a run may fail a check.
        assert!(matches!(done.code, 0 | 1), "{file}\n{}", done.stderr);
        checked += 1;
    }
    assert!(checked > 10, "{checked}");
}

/// Gives the shell blocks that `is_chosen` to a shell, each page's in a folder of its own.
#[cfg(unix)]
fn run_commands(is_chosen: impl Fn(&str) -> bool, with_agents: &str) -> usize {
    use std::process::Command;

    let metadata = Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let (targets, mut checked) = (String::from_utf8(metadata.stdout).unwrap(), 0);
    for mut page in Page::with_examples() {
        let desk = desk();
        std::os::unix::fs::symlink(Path::new(CHECKOUT).join("scenarios"), desk.path("scenarios")).unwrap();
        let mut seen = std::collections::HashSet::new();
        page.blocks.retain(|(language, text)| language == "sh" && is_chosen(text) && seen.insert(text.clone()));
        for (_, commands) in &page.blocks {
            let script = format!("{}\n{commands}", include_str!("manual.sh"));
            let tools = ["target/", ".ci/", "python benches/"].iter();
            let script =
                tools.fold(script, |script, tool| script.replace(&format!("\n{tool}"), &format!("\ntool {tool}")));
            let mut shell = Command::new("sh");
            shell.args(["-c", &script]).current_dir(desk.path(""));
            shell.env("MRSIM", env!("CARGO_BIN_EXE_mrsim")).env("CHECKOUT", CHECKOUT);
            // An agent can be mrsim itself, and is started without the shell.
            let folder = Path::new(env!("CARGO_BIN_EXE_mrsim")).parent().unwrap();
            shell.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
            shell.env("TARGETS", &targets).env("WITH_AGENTS", with_agents);
            let done = crate::support::Done::from(shell.output().unwrap());
            assert_eq!(done.code, 0, "{}:\n{commands}\n{}", page.path.display(), done.stderr);
            checked += 1;
        }
    }
    checked
}

#[cfg(unix)]
#[test]
fn every_command_runs() {
    assert!(run_commands(|_| true, "") > 30);
}

#[cfg(unix)]
#[test]
#[ignore = "needs python3 and octave"]
fn every_command_runs_with_its_agents() {
    assert!(run_commands(|commands| commands.contains("--agent"), "yes") > 0);
}
