//! What each built-in lesson says, judged by the engine. The expected figures are worked from the textbook formulas.

use super::*;

struct Lesson(&'static str);

impl Lesson {
    /// Asserts which choice the lesson marks as right.
    #[track_caller]
    fn answered(id: &'static str, answer: &str) -> Self {
        let lesson = LAB.lessons.iter().find(|lesson| lesson.id == id).unwrap();
        assert_eq!(lesson.choices[lesson.answer - 1], answer);
        Self(id)
    }

    fn source(&self, case: usize, knobs: &[f64]) -> Value {
        json!({ "lesson": { "lesson": self.0, "case": case, "knobs": knobs, "seed": 1 } })
    }

    fn measure(&self, case: usize, knobs: &[f64]) -> Value {
        let request = json!({ "measure": { "source": self.source(case, knobs), "replications": 64 } });
        ask(&LAB, &request).unwrap()["metrics"].take()
    }

    fn response(&self, case: usize, knobs: &[f64]) -> Value {
        self.measure(case, knobs)["response_time"].take()
    }

    fn curves(&self, knobs: &[f64], replications: u32) -> Value {
        let request = json!({ "curves": { "at": self.source(0, knobs)["lesson"], "replications": replications } });
        ask(&LAB, &request).unwrap()["points"].take()
    }
}

/// Within two half-widths of an interval that is itself within 12%.
#[track_caller]
fn assert_near(estimate: &Value, exact: f64) {
    let half_width = (number(&estimate["high"]) - number(&estimate["low"])) / 2.0;
    let error = (number(&estimate["mean"]) - exact).abs();
    assert!(error <= 2.0 * half_width + 1e-9 && half_width <= 0.12 * exact, "{estimate} for {exact}");
}

#[track_caller]
fn assert_below(lower: &Value, higher: &Value) {
    assert!(number(&lower["high"]) < number(&higher["low"]), "{lower} against {higher}");
}

/// Erlang's B formula, by its recursion.
fn erlang_b(servers: u32, traffic: f64) -> f64 {
    (1..=servers).fold(1.0, |loss, count| traffic * loss / (f64::from(count) + traffic * loss))
}

#[test]
fn there_are_twelve_lessons() {
    assert_eq!(LAB.lessons.len(), 12, "give a new lesson a test of its claim");
}

#[test]
fn a_fifth_more_traffic_takes_four_times_as_long() {
    let lesson = Lesson::answered("01-saturation", "About 20 s");
    assert_near(&lesson.response(0, &[80.0, 1.0]), 5.0);
    assert_near(&lesson.response(0, &[95.0, 1.0]), 20.0);
    assert_near(&lesson.measure(0, &[95.0, 100.0])["waiting_time"], 19.0 * 1.01 / 2.0);
}

#[test]
fn littles_law_holds_in_every_mess() {
    let lesson = Lesson::answered("02-littles-law", "Exactly 10 s");
    let asked = lesson.measure(0, &[0.5, 200.0]);
    [("throughput", 0.5), ("jobs_in_system", 5.0), ("response_time", 10.0)]
        .into_iter()
        .for_each(|(metric, stated)| assert_near(&asked[metric], stated));
    let curves = lesson.curves(&[0.5, 150.0], 4);
    for point in curves.as_array().unwrap().iter().flat_map(|case| case.as_array().unwrap()).map(|plots| &plots[0]) {
        let product = number(&point["factors"][0]) * number(&point["factors"][1]);
        // The jobs that are left at the end of these short runs count in the area, and not in the mean time.
        assert!((product / number(&point["mean"]) - 1.0).abs() < 0.05, "{point}");
    }
}

#[test]
fn sharing_beats_shortest_first_when_jobs_are_very_uneven() {
    let lesson = Lesson::answered("03-variability", "Sharing the core among all");
    let curves = lesson.curves(&[100.0, 80.0], 64);
    let [fifo, shortest, classes, sharing] = [0, 1, 2, 3].map(|case| &curves[case][4]);
    let (short, long) = (10.0 / 109.0, 1000.0 / 109.0);
    let residual = 0.8 * (0.9 * short * short + 0.1 * long * long);
    assert_near(&fifo[0], 1.0 + residual / 0.2);
    // Cobham's formula.
    assert_near(&classes[0], 1.0 + residual / (1.0 - 0.8 * 0.9 * short) * (0.9 + 0.1 / 0.2));
    assert_near(&sharing[0], 5.0);
    [sharing, shortest, classes, fifo].windows(2).for_each(|pair| assert_below(&pair[0][0], &pair[1][0]));
    assert_near(&fifo[1], 43.0);
    assert_near(&sharing[1], 46.0);
    [0, 2, 3].into_iter().for_each(|case| assert_below(&curves[1][0][0], &curves[case][0][0]));
}

#[test]
fn sixteen_nodes_in_a_pool_hardly_wait() {
    let lesson = Lesson::answered("04-pooling", "About 1.4 s");
    let loss = erlang_b(16, 14.4);
    let waits = loss / (1.0 - 0.9 * (1.0 - loss));
    assert!((waits - 0.59).abs() < 0.005);
    assert_near(&lesson.response(0, &[16.0, 90.0]), 10.0);
    assert_near(&lesson.response(1, &[16.0, 90.0]), 1.0 + waits / 1.6);
    assert_below(&lesson.response(1, &[32.0, 95.0]), &lesson.response(0, &[1.0, 50.0]));
}

#[test]
fn a_closed_test_hides_what_open_traffic_suffers() {
    let lesson = Lesson::answered("05-open-and-closed", "About 30 s");
    // The machine-repair model, and the response time law.
    let throughput = |work: f64| (1.0 - erlang_b(10, 9.7 / work)) / work;
    let response = |work| 10.0 / throughput(work) - 9.7;
    assert!((throughput(1.0) - 0.8).abs() < 0.005 && (response(1.0) - 2.8).abs() < 0.05);
    assert!((response(1.2) - 4.0).abs() < 0.05);
    assert_near(&lesson.response(0, &[0.0]), response(1.0));
    assert_near(&lesson.response(0, &[20.0]), response(1.2));
    assert_near(&lesson.response(1, &[0.0]), 5.0);
    assert_near(&lesson.response(1, &[20.0]), 30.0);
}

#[test]
fn rejecting_three_in_a_hundred_halves_the_response_time() {
    let lesson = Lesson::answered("06-rejecting", "About 3%");
    let limited = lesson.measure(0, &[20.0, 95.0]);
    assert_near(&limited["response_time"], 8.82);
    assert_near(&limited["service_availability"], 1.0 - 0.05 * 0.95_f64.powi(20) / (1.0 - 0.95_f64.powi(21)));
    assert_near(&lesson.response(1, &[20.0, 95.0]), 20.0);
    assert_near(&lesson.measure(0, &[100.0, 120.0])["service_availability"], 5.0 / 6.0);
    assert!(lesson.curves(&[20.0, 120.0], 1)[1][0].is_null(), "waiting has no steady state in overload");
}

#[test]
fn a_job_waits_for_its_slowest_task() {
    let lesson = Lesson::answered("07-slowest-task", "About 47 s");
    assert_near(&lesson.response(0, &[64.0]), (1..=64).map(|left| 10.0 / f64::from(left)).sum());
    assert_near(&lesson.response(1, &[64.0]), 10.0);
    assert_near(&lesson.response(2, &[64.0]), 9.0 + 100.0 * (1.0 - 0.99_f64.powi(64)));
}

#[test]
fn no_spares_make_up_for_a_crew() {
    let curves = Lesson::answered("08-spares-and-crews", "A second crew").curves(&[4.0, 1.0], 32);
    assert_near(&curves[0][3][0], 1.0 / (1.0 + 3.0 + 4.5 + 4.5 + 3.375));
    assert_near(&curves[0][7][0], (-3.0_f64).exp());
    assert_near(&curves[0][7][1], 3.0);
    assert_near(&curves[1][3][0], 1.0 / 88.0);
}

#[test]
fn a_longer_window_unsettles_the_controller() {
    let lesson = Lesson::answered("09-control", "The size swings, and the SLO is broken far longer");
    let [quick, late, gentle] = [[2.0, 100.0], [10.0, 100.0], [10.0, 40.0]];
    let over = |knobs: [f64; 2]| lesson.measure(0, &knobs)["slo_violation_time"].take();
    assert!(number(&over(late)["low"]) > 3.0 * number(&over(quick)["high"]));
    assert_below(&over(gentle), &over(late));
    // The range of the size in the last 45 minutes, long after the clients came.
    let swing = |knobs: [f64; 2]| {
        let (lab, source) = (Lab::new(None).unwrap(), lesson.source(0, &knobs));
        let mut run = live::Watched::start(&lab, &source, false);
        run.advance_to(2700.0);
        let sizes: Vec<_> = (46..=90).map(|minute| number(&run.advance_to(60.0 * f64::from(minute))["size"])).collect();
        sizes.iter().copied().fold(0.0, f64::max) - sizes.iter().copied().fold(f64::MAX, f64::min)
    };
    assert!(swing(late) >= 8.0 && swing(quick) <= 3.0 && swing(gentle) <= 3.0);
}

#[test]
fn the_textbook_interval_of_one_run_misses_however_long_the_run() {
    let lesson = Lesson::answered("10-one-run", "About 10");
    for jobs in [10_000.0, 30_000.0] {
        let request = json!({ "runs": { "source": lesson.source(0, &[jobs, 90.0]), "replications": 100 } });
        let answer = ask(&LAB, &request).unwrap();
        let runs = answer["runs"].as_array().unwrap();
        let mean = |of: &dyn Fn(&Value) -> f64| runs.iter().map(of).sum::<f64>() / 100.0;
        // Daley (1968): the mean of n waits has the variance 35,900 / n, against 100 / n if they were independent.
        // So an interval is 19 times too narrow, and holds the mean with a chance of 8%.
        let covers = mean(&|run| f64::from((number(&run["low"])..number(&run["high"])).contains(&10.0)));
        let deviation = mean(&|run| (number(&run["mean"]) - 10.0).powi(2)).sqrt();
        let half_width = mean(&|run| number(&run["high"]) - number(&run["mean"]));
        assert!((0.01..=0.18).contains(&covers), "{covers}");
        assert!((14.0..25.0).contains(&(1.96 * deviation / half_width)), "{deviation} {half_width}");
        assert!((half_width * jobs.sqrt() / 19.6 - 1.0).abs() < 0.15);
        assert_near(&answer["together"], 10.0);
    }
}

#[test]
fn a_year_shows_four_nines_and_leaves_seven_in_doubt() {
    let lesson = Lesson::answered("11-nines", "Probably none");
    assert!(((-525_600.0 * 1e-7 * 7.0_f64).exp() - 0.7).abs() < 0.01);
    let curve = &lesson.curves(&[7.0, 365.0], 16)[0];
    assert_near(&curve[2][0], 1e-3);
    assert!(curve[3][0]["doubtful"].is_null() && curve[6][0]["doubtful"] == true, "{curve}");
    // Three nodes have 525,600 × 0.1³ × 3 = 1,577 outages a year, some of them in quick succession.
    assert!((number(&curve[2][0]["outages"]) / 1577.0 - 1.0).abs() < 0.15 && number(&curve[6][0]["outages"]) < 6.0);
    assert!((number(&curve[6][0]["theory"]) / 1e-7 - 1.0).abs() < 1e-6);
}

#[test]
fn retries_outlast_the_outage_that_set_them_off() {
    let lesson = Lesson::answered("12-retries", "Not until someone steps in");
    let throughput = |case, retries| lesson.measure(case, &[retries, 80.0])["throughput"].take();
    assert!(number(&throughput(0, 5.0)["high"]) < 0.3);
    [(0, 0.0), (1, 5.0), (2, 5.0)].into_iter().for_each(|(case, retries)| assert_near(&throughput(case, retries), 0.8));
}
