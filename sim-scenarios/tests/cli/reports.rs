//! Pages, figures and `reproduce`.

use crate::support::Desk;

const SHORT: &str = "--set run.until=Jobs(2000)";

#[test]
fn every_study_writes_one_offline_page_and_its_figures() {
    for (command, figures) in [
        (format!("run ke-three-nodes {SHORT}"), &["time-series", "response-distribution", "gantt"][..]),
        ("solve ke-three-nodes".to_owned(), &["models", "by-failed-nodes"]),
        (format!("validate mm1 {SHORT} --tolerance 50%"), &["models", "errors", "gantt"]),
        (format!("sweep mm1 {SHORT} --vary cluster.nodes=1..3 --mode both"), &["response-time"]),
        (format!("compare mm1 {SHORT} --vary cluster.nodes=1,2"), &["differences", "time-series"]),
        ("size mm1 --target response_time<=1.1".to_owned(), &["target-1"]),
        (
            "compare load-step --set run.replications=2 --vary control.law=Pi,EventPi".to_owned(),
            &["ranking", "time-series"],
        ),
        ("linear guardians".to_owned(), &["time-series"]),
    ] {
        let desk = Desk::new();
        desk.json(&format!("{command} --report page.html --figures figures"));
        let page = desk.read("page.html");
        assert!(
            page.find("class=\"answer\"").unwrap() < page.find("<svg").unwrap() && !page.contains("NaN"),
            "{command}"
        );
        assert!(["<script", "src=", "href="].iter().all(|outside| !page.contains(outside)), "{command}");
        for figure in figures {
            assert!(page.contains(&desk.read(&format!("figures/{figure}.svg"))), "{command}: {figure}");
        }
    }
}

/// The page of a short sweep of `mm1`.
fn sweep(desk: &Desk, flags: &str) -> String {
    let short = "--set run.until=Jobs(300) --set run.replications=2";
    desk.json(&format!("sweep mm1 {short} {flags} --report page.html --figures figures"));
    desk.read("page.html")
}

fn caption<'a>(page: &'a str, figure: &str) -> &'a str {
    let rest = page.split_once(&format!("<figure id=\"{figure}\">")).unwrap().1;
    rest.split_once("<figcaption>").unwrap().1.split_once("</figcaption>").unwrap().0
}

/// Where the round markers are along the horizontal axis.
fn circles(svg: &str, filled: bool) -> Vec<f64> {
    let circles = svg.lines().filter(|line| line.starts_with("<circle") && line.contains("fill=\"none\"") != filled);
    circles.map(|line| line.split('"').nth(1).unwrap().parse().unwrap()).collect()
}

#[test]
fn a_sweep_over_times_has_a_true_axis_in_words() {
    let desk = Desk::new();
    let page = sweep(&desk, "--set workload.arrivals.rate=0.01 --vary workload.jobs[0].map.work.mean=5s,10s,20s");
    let svg = desk.read("figures/response-time.svg");
    assert!(svg.contains("mean work of a map (s)") && !svg.contains("workload."));
    let [_legend, five, ten, twenty] = circles(&svg, true)[..] else { panic!("{svg}") };
    assert!(((twenty - ten) / (ten - five) - 2.0).abs() < 0.01);
    assert_eq!(caption(&page, "response-time"), "Filled markers are simulated. Dotted lines only join them.");
}

#[test]
fn a_sweeps_caption_tells_of_what_is_drawn_and_theory_has_no_filled_marker() {
    let rates = "--vary workload.arrivals.rate=0.2,0.5,0.8";
    for (flags, expected) in [
        (format!("{rates} --mode solve"), "Solid lines are exact theory. “mg1” coincides with “mmck”."),
        (
            format!("{rates} --mode both --vary cluster.nodes=2,3"),
            "Filled markers are simulated. Solid lines are exact theory.",
        ),
        ("--vary cluster.scheduler=Fifo,Fair --mode solve".to_owned(), "Hollow markers are theory."),
    ] {
        let desk = Desk::new();
        assert_eq!(caption(&sweep(&desk, &flags), "response-time"), expected);
        let svg = desk.read("figures/response-time.svg");
        assert_eq!(!circles(&svg, true).is_empty() || svg.contains("<polygon"), flags.contains("both"), "{flags}");
        assert_eq!(svg.contains("arrival rate (jobs/s)"), flags.contains(rates));
    }
}

#[test]
fn a_right_model_of_ones_own_is_not_hidden_by_the_exact_one() {
    let desk = Desk::new();
    desk.write("mine.csv", "workload.arrivals.rate,response_time\n0.2,1.25\n0.5,2\n");
    desk.run("validate mm1 --set run.until=Jobs(2000) --predictions mine.csv --figures figures");
    let svg = desk.read("figures/response-time.svg");
    // The lines in the order in which they are drawn, each with its colour and whether it is a mere dash.
    let lines = svg.lines().filter(|line| line.starts_with("<polyline") && line.contains("stroke-width=\"7\""));
    let lines = lines.map(|line| {
        let field = |name: &str| line.split_once(name).unwrap().1.split('"').next().unwrap();
        let xs = field("points=\"").split_whitespace().map(|at| at.split(',').next().unwrap().parse::<i32>().unwrap());
        (field("stroke=\""), xs.clone().max().unwrap() - xs.min().unwrap() < 50)
    });
    let lines: Vec<_> = lines.collect();
    let ((colour, is_dash), solid) = (lines[lines.len() - 1], lines.iter().rfind(|line| !line.1).unwrap());
    assert!(is_dash && colour != solid.0, "{lines:?}");
}

#[test]
fn a_sweep_drops_no_curve_and_draws_no_zero_for_what_it_never_saw() {
    let desk = Desk::new();
    sweep(&desk, "--vary admission.max_jobs=1..10 --vary workload.arrivals.rate=0.1..1.2:0.1 --mode solve");
    let both = desk.read("figures/response-time.svg") + &desk.read("figures/response-time-2.svg");
    assert!((1..=10).all(|limit| both.contains(&format!("limit on the jobs inside = {limit}\n"))));
    sweep(&desk, "--vary admission.max_jobs=1,2,200 --mode both");
    assert_eq!(circles(&desk.read("figures/service-availability.svg"), true).len(), 1 + 2);
    assert!(desk.read("figures/service-availability.svg").contains("\nbound\n"));
}

#[test]
fn a_sweep_over_two_numbers_has_a_heat_map() {
    let desk = Desk::new();
    sweep(&desk, "--vary workload.arrivals.rate=0.5,0.75,1.5 --vary cluster.nodes=1,2 --mode solve");
    let svg = desk.read("figures/response-time-map.svg");
    // M/M/1 at two loads and beyond its capacity, and M/M/2 at a load of 0.75.
    assert!(["\n2\n", "\n4\n", "\nno steady state\n", "\n2.29\n"].iter().all(|text| svg.contains(text)), "{svg}");
    assert!(!sweep(&desk, "--vary cluster.scheduler=Fifo,Fair --vary cluster.nodes=1,2 --mode solve").contains("-map"));
}

#[test]
fn theory_is_solved_between_the_points_of_a_sweep() {
    let desk = Desk::new();
    sweep(&desk, "--vary workload.arrivals.rate=0.2,0.8 --mode solve");
    let svg = desk.read("figures/response-time.svg");
    let lines = svg.lines().filter_map(|line| line.split_once("points=\"")?.1.split_once('"'));
    let corners = lines.map(|line| Vec::from_iter(line.0.split_whitespace())).max_by_key(Vec::len).unwrap();
    let height = |at: usize| corners[at].split_once(',').unwrap().1.parse::<f64>().unwrap();
    // Half way, 1 / (1 − ρ) has risen by a fifth of all that it does.
    let risen = (height(corners.len() / 2) - height(0)) / (height(corners.len() - 1) - height(0));
    assert!(corners.len() > 20 && (risen - 0.2).abs() < 0.01, "{corners:?}");
}

#[test]
fn a_long_scenario_is_folded_away_whole() {
    let desk = Desk::new();
    for (jobs, is_folded) in [(3, false), (100, true)] {
        let listed: String = (0..jobs).map(|at| format!("(at: {at}, map: [0.5]),\n")).collect();
        desk.write("a.ron", format!("(workload: (arrivals: Listed([{listed}])), cluster: (nodes: 1))"));
        desk.json("run a.ron --report page.html");
        let page = desk.read("page.html");
        assert_eq!((page.contains("<details>"), page.contains(&listed)), (is_folded, true));
    }
}

#[test]
fn a_comparison_names_its_scenario_and_slo_and_opens_with_one_warning() {
    let desk = Desk::new();
    desk.json("compare load-step --set run.replications=2 --vary control.law=Pi,EventPi --report page.html");
    let page = desk.read("page.html");
    assert!(page.contains("<h1>load-step: 2 variants compared, with an SLO of 125 s</h1>"), "{}", &page[..3000]);
    let (words, _scenarios) = page.split_once("<pre>").unwrap();
    assert!(!words.contains('`') && words.contains("<table>"));
    assert_eq!(words.split_once("<figure").unwrap().0.matches("Warning:").count(), 1);
}

#[test]
fn a_report_changes_no_number() {
    let desk = Desk::new();
    for run in [format!("run ke-three-nodes {SHORT}"), "run load-step --set run.replications=2".to_owned()] {
        assert_eq!(desk.json(&format!("{run} --report page.html")), desk.json(&run));
    }
}

#[test]
fn names_stay_text_in_a_page() {
    let desk = Desk::new();
    desk.json(&format!("compare mm1 {SHORT} --vary name=<script>x</script>,&<blink> --report page.html"));
    let page = desk.read("page.html");
    assert!(!page.contains("<script") && !page.contains("<blink>") && page.contains("&lt;script&gt;"));
}

#[test]
fn a_quick_study_is_marked_and_kept_apart_from_the_results() {
    let desk = Desk::new();
    desk.json("reproduce --quick --only ke-figures");
    assert!(desk.read("results/quick/ke-figures/README.md").contains("quick run"));
    desk.run("reproduce --only ke-figure").assert_fails(2, &["`ke-figures`"]);
}
